"""Training, teaching, and choosing among learners."""

"""Comparing learners, and choosing one for the data."""

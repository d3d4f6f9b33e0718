"""Explanations that several families of learners share."""

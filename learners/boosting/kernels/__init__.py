"""The compiled loops of boosting."""

CALLS_PER_TRAINING = 100
"""One training calls a kernel hundreds of times. Its `work` is multiplied by this, so that it is compiled at once."""

"""The compiled loops of boosting."""

CALLS = 100
"""A training calls its kernels hundreds of times, so their `work` counts this many calls and they compile at once."""

"""The kernels of the rule learners."""

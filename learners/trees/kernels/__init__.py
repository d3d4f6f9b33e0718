"""The kernels of the tree learners, and the arrays that they work on."""

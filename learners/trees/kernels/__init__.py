"""Compiled code. Importing a module of this package loads numba."""

"""Utilities that know nothing of learning: persistence, arrays, errors, threads and compilation."""

"""What knows nothing of learning: persistence, arrays, errors, threads and compilation."""

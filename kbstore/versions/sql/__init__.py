"""Writing an expression over a model's columns in SQL."""

"""Sentence embeddings: the models that make them, and those that a version stores."""

"""Sentences to deep forms: the linguistic analysis of the first paper."""

"""Classifiers as persistent objects. Nothing here knows of storages, files or terminals."""

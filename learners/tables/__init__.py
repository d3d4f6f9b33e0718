"""Rows as the user gave them."""

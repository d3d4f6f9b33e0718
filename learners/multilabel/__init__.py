"""Models whose rows have several labels: one yes-or-no head for each label, over one set of instances."""

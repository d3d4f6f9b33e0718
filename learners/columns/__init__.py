"""The columns of a model: what the user says about them, what their cells suggest, and how they are read."""

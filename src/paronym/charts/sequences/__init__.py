"""Charts of sequences."""

"""Hyperparameter tuning on held-out rows."""

"""Scorers: the fitted form of a measure, which computes its distances."""

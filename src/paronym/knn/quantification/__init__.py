"""Quantification: estimating the class distribution of a group."""

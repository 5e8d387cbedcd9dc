"""Cluster validation: quality indices and bootstrap stability."""

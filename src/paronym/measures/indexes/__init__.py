"""Exact indexes for range queries and k-nearest-neighbor queries."""

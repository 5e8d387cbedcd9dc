"""Clustering algorithms on `Edges` or `AllPairs`, and cluster validation."""

from paronym.cluster.evaluation import quality
from paronym.cluster.hierarchical import linkage
from paronym.cluster.result import Clustering

"""Deduplication of input rows into weighted nodes, on which every function computes its result."""

from paronym.nodes.factorize import assign_block_ids
from paronym.nodes.model import Nodes
from paronym.nodes.reading import Comparison, read_nodes, read_sides, read_texts, resolve_measure

"""The distance graph of a table's values: sparse `Edges`, or `AllPairs` with distances computed on demand."""

from paronym.graph.edges import Edges, Graph
from paronym.graph.in_memory import find_edges
lazy from paronym.graph.all_pairs import AllPairs
lazy from paronym.graph.builder import Estimate, estimate
lazy from paronym.graph.edge_store import read_edges
lazy from paronym.graph.pairwise import distance
lazy from paronym.graph.precomputed import from_matrix

"""Similarity search: queries, a cost-based planner, and the routes that generate and score candidate pairs.

This package depends on no specific measure, only on the indexes, keys, sets and radii that a measure provides.
"""

from paronym.search.plan import Plan
from paronym.search.planner import plan_search
from paronym.search.query import Execution, Neighborhood, SearchQuery

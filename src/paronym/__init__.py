"""Exact similarity joins, clusters and predictions for tables of names and sequences.

Every public name is imported on first use, so `import paronym` loads no other library.
"""

import os
lazy from importlib import metadata

lazy from paronym import charts, datasets, pages, sequences
lazy from paronym.cluster import Clustering, linkage, quality
lazy from paronym.cluster.dbscan import dbscan
lazy from paronym.cluster.discrepancy import discrepancy
lazy from paronym.cluster.evaluation import silhouettes
lazy from paronym.cluster.kmedoids.fitting import kmedoids
lazy from paronym.cluster.representatives import representatives
lazy from paronym.duckdb_functions import connect, register
lazy from paronym.errors import (
    DamagedStoreError,
    InvalidDataError,
    InvalidParameterError,
    LimitExceededError,
    MissingColumnError,
    MissingFileError,
    ParonymError,
    WriteError,
)
lazy from paronym.graph import AllPairs, Edges, distance, estimate, from_matrix, read_edges
lazy from paronym.graph.alignment import alignment
lazy from paronym.graph.all_pairs import all_pairs
lazy from paronym.graph.builder import edges
lazy from paronym.io.reading import read_table
lazy from paronym.io.writing import write_table
lazy from paronym.joins.index import Index
lazy from paronym.joins.similarity_join import join
lazy from paronym.joins.thresholds import limits
lazy from paronym.knn import KNN, evaluate, popular, shares, split, vote
lazy from paronym.measures import OM, Hamming, OMSpell, OMTransitions
lazy from paronym.normalization import Rules, legal_form, normalize, phonetic
lazy from paronym.pages import Page, dashboard, review
lazy from paronym.record_linkage import MatchModel
lazy from paronym.record_linkage.deduplication import dedupe
lazy from paronym.record_linkage.evaluation import precision_recall
lazy from paronym.record_linkage.matching import match
lazy from paronym.record_linkage.type_report import infer_types
lazy from paronym.spatial import affixes, coherence

_IMPORT_PID = os.getpid()  # Distinguishes a forked child from its parent.

__all__ = [
    "KNN",
    "OM",
    "AllPairs",
    "Clustering",
    "DamagedStoreError",
    "Edges",
    "Hamming",
    "Index",
    "InvalidDataError",
    "InvalidParameterError",
    "LimitExceededError",
    "MatchModel",
    "MissingColumnError",
    "MissingFileError",
    "OMSpell",
    "OMTransitions",
    "Page",
    "ParonymError",
    "Rules",
    "WriteError",
    "affixes",
    "alignment",
    "all_pairs",
    "charts",
    "coherence",
    "connect",
    "dashboard",
    "datasets",
    "dbscan",
    "dedupe",
    "discrepancy",
    "distance",
    "edges",
    "estimate",
    "evaluate",
    "from_matrix",
    "infer_types",
    "join",
    "kmedoids",
    "legal_form",
    "limits",
    "linkage",
    "match",
    "normalize",
    "pages",
    "phonetic",
    "popular",
    "precision_recall",
    "quality",
    "read_edges",
    "read_table",
    "register",
    "representatives",
    "review",
    "sequences",
    "shares",
    "silhouettes",
    "split",
    "vote",
    "write_table",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return metadata.version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

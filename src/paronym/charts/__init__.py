"""Charts of paronym's results. Each function returns an Altair chart, which can be restyled or composed."""

from paronym.charts.clusters import cluster_sizes, scores
from paronym.charts.dendrograms import dendrogram
from paronym.charts.edit_operations import alignment
from paronym.charts.export import save
from paronym.charts.geo.point_maps import affix_map, cluster_map, lookalike_map
from paronym.charts.knn import accuracy_by_k, calibration, confusion, probabilities
from paronym.charts.neighbors import matches_by_limit, nearest_distances, neighborhood
from paronym.charts.record_linkage import evidence, match_weights
from paronym.charts.sequences.index_plots import frequent_sequences, index_plot, representative_sequences
from paronym.charts.sequences.maps import place_heat, routes
from paronym.charts.sequences.summaries import (
    entropy_by_position,
    modal_states,
    state_distribution,
    time_per_state,
    transitions,
)
from paronym.charts.style import Style

__all__ = [
    "Style",
    "accuracy_by_k",
    "affix_map",
    "alignment",
    "calibration",
    "cluster_map",
    "cluster_sizes",
    "confusion",
    "dendrogram",
    "entropy_by_position",
    "evidence",
    "frequent_sequences",
    "index_plot",
    "lookalike_map",
    "match_weights",
    "matches_by_limit",
    "modal_states",
    "nearest_distances",
    "neighborhood",
    "place_heat",
    "probabilities",
    "representative_sequences",
    "routes",
    "save",
    "scores",
    "state_distribution",
    "time_per_state",
    "transitions",
]

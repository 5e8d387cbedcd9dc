"""Assignment of nodes, or of new values, to their nearest medoid."""

from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.cluster.partition import NOISE
from paronym.errors import InvalidParameterError
from paronym.graph.all_pairs import compute_distance_matrix
from paronym.graph.distributed import DistanceMatrixFunction
from paronym.graph.edges import Edges, Graph, require_radius_graph
from paronym.graph.precomputed import Precomputed
from paronym.io.interchange import ColumnLike
from paronym.nodes import Comparison, Nodes, read_nodes
from paronym.pairs import TOLERANCE
from paronym.tables import On, Table, TableLike, is_table, to_series

ASSIGNMENT_BATCH_CELLS = 4_000_000


class MedoidAssignment(NamedTuple):
    labels: np.ndarray  # The index of the nearest medoid (the lowest on ties), or NOISE.
    distances: np.ndarray
    tied: np.ndarray


def find_nearest_medoids(to_medoids: np.ndarray, radius: float) -> MedoidAssignment:
    """Reduce a (medoids, nodes) distance matrix. A node with no medoid within `radius` is noise."""
    distance = to_medoids.min(axis=0, initial=np.inf)
    is_nearest = to_medoids <= distance + TOLERANCE
    is_member = distance <= radius
    nearest = is_nearest.argmax(axis=0) if len(to_medoids) else NOISE
    return MedoidAssignment(np.where(is_member, nearest, NOISE), distance, is_member & (is_nearest.sum(axis=0) > 1))


def assign_nodes(source: Graph, distances: DistanceMatrixFunction, medoids: np.ndarray) -> MedoidAssignment:
    node_count = len(source.sources)
    batches = np.array_split(np.arange(node_count), len(medoids) * node_count // ASSIGNMENT_BATCH_CELLS + 1)
    results = [find_nearest_medoids(distances(medoids, batch), get_member_radius(source)) for batch in batches]
    return MedoidAssignment(*map(np.concatenate, zip(*results, strict=True)))


def get_member_radius(source: Graph, max_distance: float | None = None) -> float:
    """Return the distance from its medoid beyond which a node is noise."""
    if max_distance is not None:
        return max_distance + TOLERANCE
    if isinstance(source, Edges):
        return require_radius_graph(source, "kmedoids") + TOLERANCE
    return source.measure.maximum - TOLERANCE


def read_new_values(source: Graph, values: TableLike | ColumnLike, on: On | None) -> Nodes:
    """Read `values` with the measure and normalization of the clustered nodes."""
    nodes = source.sources
    if isinstance(source.measure, Precomputed):
        raise InvalidParameterError("assign requires a measure, but the clusters were built from a precomputed matrix")
    if nodes.blocks.width or nodes.qualifiers is not None:
        raise InvalidParameterError('assign does not support clusters built with by or numbers="match"')
    if is_table(values) or isinstance(values, str):
        table = Table.from_source(values)
    else:
        table = Table(to_series(values, "value").to_frame())
    if on is None and table.frame.width > 1:
        on = nodes.on  # If this is None too, `read_nodes` raises.
    return read_nodes(table, Comparison(on=on, measure=source.measure, normalize=nodes.normalize))


def assign_rows(source: Graph, medoids: np.ndarray, new_nodes: Nodes, radius: float) -> pl.DataFrame:
    clusters = np.argsort(medoids)  # Ties go to the smallest node, as in the fit.
    scorer = source.scorer.with_sources(new_nodes.columns).swap_sides()
    to_medoids = compute_distance_matrix(scorer, medoids[clusters], np.arange(len(new_nodes)))
    nearest = find_nearest_medoids(to_medoids, radius)
    cluster = np.append(clusters, NOISE)[nearest.labels]  # NOISE (-1) indexes the last entry.
    distance = pl.Series(np.where(nearest.labels == NOISE, np.nan, nearest.distances), nan_to_null=True)
    columns: dict[str, np.ndarray | pl.Series] = {"cluster": cluster, "distance": distance, "tied": nearest.tied}
    return pl.DataFrame([new_nodes.expand_to_rows(values, name) for name, values in columns.items()])

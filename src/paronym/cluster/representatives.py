"""`pn.representatives`: greedy selection by neighborhood density (Gabadinho and Ritschard, 2013)."""

import numpy as np
import polars as pl

from paronym.cluster.labeled_points import LabeledPoints, read_row_labels
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.cluster.result import Clustering, resolve_graph_and_labels
from paronym.errors import InvalidParameterError, check_non_negative, check_positive_int
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph
from paronym.io.interchange import ColumnLike
from paronym.options import add_option_docs
from paronym.pairs import TOLERANCE

REPRESENTATIVE_SAMPLE_SIZE = 2_000
_SCHEMA = {"point": int, "density": float, "assigned_weight": float, "covered_weight": float, "coverage": float}


@add_option_docs
def representatives(
    source: Graph | Clustering,
    labels: Clustering | ColumnLike | None = None,
    coverage: float = 0.25,
    radius: float = 0.1,
    *,
    sample: int = 5_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Select representative values of a table, or of each of its groups, as TraMineR's `seqrep` does.

    A value's density is the total weight within `radius` of it. Values are selected by descending density,
    skipping any within `radius` of an earlier one, until they cover the share `coverage` of the weight.

    Parameters
    ----------
    source : Clustering, Edges or AllPairs
        The table's nodes. A clustering gives representatives of each cluster.
    labels : Clustering or column, optional
        A group for each row. Noise (-1) and nulls are excluded.
    coverage : float
        The share of the weight to cover.
    radius : float
        The neighborhood radius, as a share of the maximum distance in the whole table.
    sample : int
        A group with more distinct values than this is estimated from a sample of 2,000 at most.
    {shared}

    Returns
    -------
    polars.DataFrame
        With groups, the `cluster`. Then `rank` from 1; `row`, the position in the input from 0; `value`; `density`;
        the `assigned_weight` that is nearest to it, and the `covered_weight` of that within the radius; the
        group's `coverage`; and whether it is `estimated`.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Hanna", "Zacharias"]}, measure="levenshtein")
    >>> pn.representatives(pairs, radius=0.2).select("row", "value", "coverage").rows()
    [(1, 'Anna', 0.75)]
    """
    for name, share in {"coverage": coverage, "radius": radius}.items():
        check_non_negative(name, share)
        if not 0 < share <= 1:
            raise InvalidParameterError(f"{name}={share} must be above 0 and at most 1")
    check_positive_int("sample", sample)
    graph, labels = resolve_graph_and_labels(source, labels, "representatives")
    nodes = graph.sources
    row_labels = pl.zeros(len(nodes.row_nodes), eager=True) if labels is None else read_row_labels(nodes, labels)
    points = LabeledPoints.from_labels(nodes, row_labels)
    diameter_sample, _ = _sample_if_large(np.ones(len(nodes)), sample, seed)
    radius_distance = radius * get_distance_submatrix(graph, diameter_sample).max(initial=0)

    frames, clusters = [pl.DataFrame(schema=_SCHEMA | {"estimated": bool})], points.label_codes
    order = np.lexsort((points.first_rows, clusters))  # Input order breaks ties in density.
    for members in np.split(order, np.cumsum(np.bincount(clusters))[:-1]):
        sampled, weights = _sample_if_large(points.weights[members], sample, seed)
        if len(sampled):
            distances = get_distance_submatrix(graph, points.nodes[members[sampled]])
            selected = _select_representatives(distances, weights, radius_distance, coverage)
            is_estimated = len(diameter_sample) < len(nodes) or len(sampled) < np.count_nonzero(points.weights[members])
            point = members[sampled][selected["point"]]
            frames.append(selected.with_columns(point=point, estimated=bool(is_estimated)))

    result = pl.concat(frames)
    point = result["point"].to_numpy()
    keys = {"cluster": points.labels.gather(point), "row": points.first_rows[point].astype(np.int64)}
    result = pl.DataFrame(keys | {"value": nodes.get_spellings(points.nodes[point])}).hstack(result.drop("point"))
    result = result.insert_column(1, (pl.int_range(pl.len()).over("cluster") + 1).alias("rank"))
    return result.drop("cluster") if labels is None else result


def _sample_if_large(weights: np.ndarray, max_size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    size = max_size if len(weights) <= max_size else min(max_size, REPRESENTATIVE_SAMPLE_SIZE)
    return sample_by_weight(weights, size, seed)


def _select_representatives(distances: np.ndarray, weights: np.ndarray, radius: float, coverage: float) -> pl.DataFrame:
    """Select greedily. As in TraMineR, a value at exactly `radius` is neither covered nor eligible for selection."""
    is_near = distances < max(radius - TOLERANCE, TOLERANCE)
    density = np.array([weights[row].sum() for row in is_near])
    selected, is_covered, is_eligible = [], np.zeros(len(weights), bool), np.ones(len(weights), bool)
    for point in np.argsort(-(density / weights.sum()).round(12), kind="stable"):
        if is_eligible[point]:
            selected.append(point)
            is_eligible &= distances[point] > radius + TOLERANCE
            is_covered |= is_near[point]
            if weights[is_covered].sum() >= (coverage - 1e-12) * weights.sum():
                break
    nearest = distances[selected].round(9).argmin(axis=0)
    assigned, covered = (np.bincount(nearest, values, len(selected)) for values in (weights, weights * is_covered))
    columns = [selected, density[selected], assigned, covered, np.full(len(selected), covered.sum() / weights.sum())]
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA)

"""Deduplication by leader clustering: each value is within `max_distance` of its leader, so clusters cannot chain.

The leader is the canonical value. `_assign_leaders` and its helpers identify a node by its rank in priority order.
"""

from itertools import pairwise

import numpy as np
import polars as pl

from paronym.errors import advise_on_pair_limit
from paronym.graph.distributed import find_edges_on_executor
from paronym.nodes import Comparison, Nodes, read_nodes
from paronym.nodes.row_labels import rank_by_size
from paronym.normalization.qualifiers import has_qualifier_conflict
from paronym.pairs import Pairs, mark_run_starts, select_k_nearest, sort_by_distance
from paronym.search import Execution, Neighborhood, SearchQuery
from paronym.tables import Table

DEDUPE_PAIR_BYTES = 100  # Peak usage while the pairs are oriented and sorted.


def dedupe_by_distance(
    table: Table, comparison: Comparison, max_distance: float, execution: Execution
) -> list[pl.Series]:
    """Return the columns `cluster`, `canonical`, `distance` and `cluster_size`."""
    nodes = read_nodes(table, comparison)
    query = SearchQuery.from_nodes(nodes, nodes, Neighborhood(max_distance), execution)
    with advise_on_pair_limit("increase memory_limit, decrease max_distance, or partition the rows with by"):
        edges = find_edges_on_executor(query, pair_bytes=DEDUPE_PAIR_BYTES)
    pairs = edges.collect()

    order = _sort_by_priority(nodes, pairs)
    rank = np.argsort(order).astype(np.uint32)
    qualifiers = None if nodes.qualifiers is None else nodes.qualifiers[order]
    ranked_pairs = Pairs(rank[pairs.source], rank[pairs.target], pairs.distance)
    leader, distance = _assign_leaders(len(nodes), ranked_pairs, qualifiers)
    leader, distance = leader[rank], distance[rank]

    canonical = nodes.expand_to_rows(nodes.get_spellings(order[leader]), "canonical")
    if nodes.row_nodes.has_nulls() and nodes.on is not None:
        canonical = canonical.zip_with(nodes.row_nodes.is_not_null(), table.read_values(nodes.on).cast(canonical.dtype))
    cluster, cluster_size = label_clusters_by_size(nodes, leader)
    return [cluster, canonical, nodes.expand_to_rows(distance, "distance").fill_null(0), cluster_size]


def label_clusters_by_size(nodes: Nodes, groups: np.ndarray) -> tuple[pl.Series, pl.Series]:
    """Return each row's `cluster` and `cluster_size`. `groups` holds an ID below `len(nodes)` for each node."""
    # Each row without a node is a singleton group, numbered after the nodes' groups.
    null_rows = nodes.row_nodes.is_null().arg_true()
    singleton_ids = np.arange(len(nodes), len(nodes) + len(null_rows))
    group = nodes.expand_to_rows(groups, "group").scatter(null_rows, singleton_ids).to_numpy()
    sizes = np.bincount(groups, nodes.weights, len(nodes)).astype(nodes.weights.dtype)
    sizes = np.concatenate([sizes, nodes.row_weights.gather(null_rows).to_numpy()])
    is_empty = np.bincount(group, minlength=len(sizes)) == 0
    cluster_ids = rank_by_size(sizes, is_empty)
    return pl.Series("cluster", cluster_ids[group]), pl.Series("cluster_size", sizes[group])


def _sort_by_priority(nodes: Nodes, pairs: Pairs) -> np.ndarray:
    """Order the nodes by descending weight, then by word frequency, then by centrality."""
    endpoints, neighbors = np.concatenate([pairs.source, pairs.target]), np.concatenate([pairs.target, pairs.source])
    neighbor_weights = np.bincount(endpoints, nodes.weights[neighbors], len(nodes)).round(9)
    neighbor_distances = np.bincount(endpoints, np.tile(pairs.distance, 2), len(nodes)).round(9)
    word_frequencies = _compute_min_word_frequency(nodes, np.flatnonzero(np.bincount(endpoints)))
    keys = pl.DataFrame([-nodes.weights, -word_frequencies, -neighbor_weights, neighbor_distances], orient="col")
    return keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series().to_numpy()


def _compute_min_word_frequency(nodes: Nodes, subset: np.ndarray) -> np.ndarray:
    """Return the frequency of the rarest word of each node in `subset`. A misspelled word tends to be rare."""
    frequencies, names = np.zeros(len(nodes)), nodes.concat_text_columns()
    if names is not None and len(subset):
        words = names.to_frame("name").lazy().with_row_index("node").select("node", word=pl.col("name").str.split(" "))
        counts = words.select(pl.col("word").explode()).group_by("word").len()
        word_counts = words.filter(pl.col("node").is_in(subset)).explode("word").join(counts, on="word")
        node, count = word_counts.group_by("node").agg(pl.col("len").min()).collect()
        frequencies[node.to_numpy()] = count.to_numpy()
    return frequencies


def _assign_leaders(node_count: int, pairs: Pairs, qualifiers: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's leader and its distance to that leader."""
    is_leader = _select_leaders(node_count, pairs)
    leader, distance = np.arange(node_count), np.zeros(node_count)
    is_unassigned = ~is_leader
    if qualifiers is not None:
        is_qualified = is_unassigned & (qualifiers[:, 0] != 0)
        links = sort_by_distance(_select_directed_pairs(pairs, is_qualified, is_leader | is_qualified))
        _assign_qualified_nodes(links, qualifiers, leader, distance)
        is_leader |= is_qualified & (leader == np.arange(node_count))
        is_unassigned &= ~is_qualified
    nearest = select_k_nearest(_select_directed_pairs(pairs, is_unassigned, is_leader), 1, "first", None)
    leader[nearest.source], distance[nearest.source] = nearest.target, nearest.distance
    return leader, distance


def _select_leaders(node_count: int, pairs: Pairs) -> np.ndarray:
    """Mark as a leader each node that has no leader among its higher-priority neighbors."""
    earlier, later = np.minimum(pairs.source, pairs.target), np.maximum(pairs.source, pairs.target)
    order = np.argsort(earlier)
    earlier, later = earlier[order], later[order]
    is_leader = np.ones(node_count, bool)
    for rank, start, stop in _find_runs(earlier):
        if is_leader[rank]:
            is_leader[later[start:stop]] = False
    return is_leader


def _assign_qualified_nodes(links: Pairs, qualifiers: np.ndarray, leader: np.ndarray, distance: np.ndarray) -> None:
    """Assign each source to the nearest leader with no conflicting member, or make it a leader.

    ROBERT F and ROBERT J have no edge, but each has one to ROBERT, and only one of them may join it.
    """
    pending = set(np.unique(links.source).tolist())
    members: dict[int, list[list[int]]] = {}
    for rank, start, stop in _find_runs(links.source):
        qualifier = qualifiers[rank].tolist()
        for offset, target in enumerate(links.target[start:stop].tolist(), start):
            is_leader = target not in pending and leader[target] == target
            if is_leader and not any(has_qualifier_conflict(qualifier, other) for other in members.get(target, ())):
                leader[rank], distance[rank] = target, links.distance[offset]
                if qualifier not in members.setdefault(target, []):
                    members[target].append(qualifier)
                break
        pending.remove(rank)


def _select_directed_pairs(pairs: Pairs, is_source: np.ndarray, is_target: np.ndarray) -> Pairs:
    """Select the pairs between an `is_source` node and an `is_target` node, oriented in that direction."""
    directions = (pairs, pairs.swap_endpoints())
    return Pairs.from_batches(arcs.select_rows(is_source[arcs.source] & is_target[arcs.target]) for arcs in directions)


def _find_runs(values: np.ndarray) -> list[tuple[int, int, int]]:
    """Return (value, start, stop) for each run of equal values."""
    starts = np.flatnonzero(mark_run_starts(values))
    bounds = pairwise([*starts.tolist(), len(values)])
    return [(value, start, stop) for value, (start, stop) in zip(values[starts].tolist(), bounds, strict=True)]

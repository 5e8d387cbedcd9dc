"""Expansion of matched node pairs into a table of matched rows, shared by `join` and `match`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.errors import check_flags
from paronym.graph import Edges
from paronym.graph.in_memory import check_pair_memory
from paronym.io.interchange import append_columns
from paronym.nodes import Nodes
from paronym.options import How, MemoryLimit, check_option
from paronym.pairs import Pairs, compute_ranks, concat_ranges, label_tie_groups
from paronym.search import Neighborhood
lazy from paronym.joins.transportation import solve_transportation_problem

ROW_MATCH_BYTES = 64  # The overhead per output row, excluding its data.


class NodeMatches(NamedTuple):
    """The pairs of `edges`, sorted by source and distance, with per-pair data."""

    edges: Edges
    pairs: Pairs
    match_counts: np.ndarray  # How many of its target's rows each pair matches.
    extra_columns: dict[str, np.ndarray]


class RowMatches(NamedTuple):
    """Matched rows in output order, each with the index of its node pair."""

    left_rows: np.ndarray
    right_rows: np.ndarray
    pair_indices: np.ndarray


@dataclass(frozen=True, kw_only=True)
class JoinOptions:
    """The options that select output rows and columns, as documented in paronym.options."""

    how: How = "inner"
    one_to_one: bool = False
    suffix: str = "_right"
    memory_limit: MemoryLimit = None

    def __post_init__(self) -> None:
        check_flags(one_to_one=self.one_to_one)
        check_option("how", self.how)

    def join_rows(self, left: pl.DataFrame, right: pl.DataFrame, node_matches: NodeMatches) -> pl.DataFrame:
        edges, pairs, match_counts, extra_columns = node_matches
        if self.one_to_one:
            matches = _match_one_to_one(edges, pairs, match_counts > 0)
            is_matched = np.bincount(matches.left_rows, minlength=left.height) > 0
        else:
            has_match = np.bincount(pairs.source, match_counts, len(edges.sources) + 1) > 0
            is_matched = has_match[edges.sources.get_row_node_array()]
        if self.how in ("semi", "anti"):
            return left.filter(is_matched if self.how == "semi" else ~is_matched)
        if not self.one_to_one:
            row_bytes = sum(side.estimated_size() / max(side.height, 1) for side in (left, right))
            row_count = edges.sources.row_counts[pairs.source] @ match_counts
            check_pair_memory(row_count, self.memory_limit, row_bytes + ROW_MATCH_BYTES)
            matches = expand_row_matches(edges, pairs, match_counts)
        unmatched = np.flatnonzero(~is_matched) if self.how == "left" else None
        return _build_joined_frame(left, right, matches, extra_columns, unmatched, self.suffix)


def count_right_matches(pairs: Pairs, targets: Nodes, neighborhood: Neighborhood) -> np.ndarray:
    """Count the rows of its target that each pair matches."""
    row_counts = targets.row_counts[pairs.target]
    if neighborhood.k is None:
        return row_counts
    remaining = (neighborhood.k - compute_ranks(pairs, row_counts, neighborhood.ties)).clip(0)
    if neighborhood.ties == "first":
        return np.minimum(row_counts, remaining)
    return np.where(remaining > 0, row_counts, 0)


def expand_row_matches(edges: Edges, pairs: Pairs, match_counts: np.ndarray) -> RowMatches:
    """Pair each row of a source with the first `match_counts` rows of each of its targets."""
    # List the matches of each source node, ordered by distance and right row.
    rows_by_target, row_starts = edges.targets.rows_by_node
    pair = np.arange(len(match_counts)).repeat(match_counts)
    right_rows = rows_by_target[concat_ranges(row_starts[pairs.target], match_counts)]
    order = np.argsort(label_tie_groups(pairs)[pair] << 32 | right_rows)
    # Repeat that list for each row of the source node.
    sizes = np.bincount(pairs.source[pair], minlength=len(edges.sources) + 1)
    source = edges.sources.get_row_node_array()
    copies = order[concat_ranges((np.cumsum(sizes) - sizes)[source], sizes[source])]
    return RowMatches(np.arange(len(source)).repeat(sizes[source]), right_rows[copies], pair[copies])


def _match_one_to_one(edges: Edges, pairs: Pairs, is_allowed: np.ndarray) -> RowMatches:
    assert edges.max_distance is not None
    flows = np.zeros(len(is_allowed), np.int64)
    flows[is_allowed] = solve_transportation_problem(
        pairs.select_rows(is_allowed), edges.max_distance, edges.sources.row_counts, edges.targets.row_counts
    )
    pair = np.arange(len(flows)).repeat(flows)
    left_rows = _assign_node_rows(edges.sources, pairs.source[pair], pairs.distance[pair])
    right_rows = _assign_node_rows(edges.targets, pairs.target[pair], pairs.distance[pair])
    order = np.argsort(left_rows)
    return RowMatches(left_rows[order], right_rows[order], pair[order])


def _assign_node_rows(nodes: Nodes, node: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Assign each match a distinct row of its node, with the earliest rows going to the nearest matches."""
    rows_by_node, row_starts = nodes.rows_by_node
    rows = np.empty(len(node), np.int64)
    match_counts = np.bincount(node, minlength=len(nodes))
    rows[np.lexsort((distance, node))] = rows_by_node[concat_ranges(row_starts, match_counts)]
    return rows


def _build_joined_frame(
    left: pl.DataFrame,
    right: pl.DataFrame,
    matches: RowMatches,
    extra_columns: dict[str, np.ndarray],
    unmatched: np.ndarray | None,
    suffix: str,
) -> pl.DataFrame:
    """Concatenate the left, right and extra columns, keeping the `unmatched` left rows in input order."""
    extras = {name: values[matches.pair_indices] for name, values in extra_columns.items()}
    pair_frame = pl.DataFrame(extras, nan_to_null=True).with_columns(left=matches.left_rows, right=matches.right_rows)
    if unmatched is not None:
        pair_frame = pl.concat([pair_frame, pl.DataFrame({"left": unmatched})], how="diagonal_relaxed")
        pair_frame = pair_frame.sort("left", maintain_order=True)
    # The extra columns are appended first, so that a right column named `distance` takes the suffix.
    with_extras = append_columns(left[pair_frame["left"]], pair_frame.drop("left", "right"))
    columns = append_columns(with_extras, right.select(pl.all().gather(pair_frame["right"])), suffix).get_columns()
    return pl.DataFrame(columns[: left.width] + columns[with_extras.width :] + columns[left.width : with_extras.width])

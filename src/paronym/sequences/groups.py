"""Sequences grouped by cluster or by covariate: the input of every summary table and sequence chart."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from paronym.cluster import Clustering
from paronym.cluster.partition import NOISE
from paronym.errors import InvalidDataError, InvalidParameterError, check_choice
from paronym.graph import AllPairs, Graph
from paronym.io.interchange import ColumnLike, append_columns, get_original_name
from paronym.io.text_casts import replace_na_with_null
from paronym.measures import Texts
from paronym.measures.sequences.states import EncodedSequences, StateCounts
from paronym.nodes import Comparison, Nodes, read_nodes
from paronym.nodes.model import build_named_frame
from paronym.options import make_docstring_decorator
from paronym.runtime.memory import check_memory
from paronym.tables import By, On, Table, TableLike, ensure_list, to_series
from paronym.tables.numbers import rank_natural_order

Sequences = Clustering | Graph | TableLike
GroupBy = By | ColumnLike | Clustering
Weight = str | ColumnLike | None

GROUP_PARAMETERS_DOC = """source : table, Clustering or AllPairs
    A table with a column of sequences, or the result of a function on one. A clustering gives a group for each cluster.
on : str or list of str
    The table's column of sequences. Several columns are the channels of one sequence. For a multichannel
    clustering, it selects one channel.
by : str, list of str, column or Clustering, optional
    The grouping keys: columns of the table, or a value for each row.
weight : str or column, optional
    The row weights: a column of the table, or a number for each row. A clustering has its own."""
with_group_docs = make_docstring_decorator("{groups}", GROUP_PARAMETERS_DOC)


class SequenceGroup(NamedTuple):
    """The distinct sequences of one group, in sorted order."""

    nodes: np.ndarray
    weights: np.ndarray  # Of each node, within this group.
    row_count: int

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def sample_systematic(self, count: int) -> np.ndarray:
        """Sample `count` nodes at equal intervals of cumulative weight, which keeps similar sequences adjacent."""
        ends = np.cumsum(self.weights)
        return self.nodes[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])]

    def format_size(self) -> str:
        """Format the row count, and the weight if it differs, as weights may sum to 1 or to a population."""
        rows = "1 sequence" if self.row_count == 1 else f"{self.row_count:,} sequences"
        if np.isclose(self.weight, self.row_count, rtol=1e-9):
            return rows
        weight = f"{self.weight:,.0f}" if self.weight >= 100 else f"{round(self.weight, 200):.3g}"
        return f"{rows}, weight {weight}"


@dataclass(frozen=True)
class SequenceGroups:
    graph: Graph  # Its nodes have the requested row weights.
    sequences: Texts  # One per node.
    labels: pl.Series  # Each row's group, as an index into `items`.
    keys: pl.DataFrame  # A row for each group. With no `by`, it has no columns.
    items: list[SequenceGroup]

    @property
    def states(self) -> pl.Series:
        return pl.Series(dtype=pl.String) if self.sequences.states is None else self.sequences.states

    def count_states(self, group: SequenceGroup) -> StateCounts:
        return StateCounts.from_texts(self.sequences, group.weights, len(self.states), group.nodes)

    def sum_weights_by_position(self, group: SequenceGroup, length: int, column_of_state: np.ndarray) -> np.ndarray:
        """Return a matrix of weights with `length` rows, in which state s counts toward `column_of_state[s]`."""
        column_count = int(column_of_state.max(initial=0)) + 1
        description = f"a table of {length:,} positions by {column_count:,} states"
        check_memory(8 * length * column_count, None, description, "merge states")
        weights = np.zeros((length, column_count))
        for span, batch in self.sequences.iter_batches(group.nodes):
            encoded = EncodedSequences.from_texts(batch)
            cells = encoded.compute_positions() * column_count + column_of_state[encoded.states]
            sums = np.bincount(cells, group.weights[span].repeat(batch.lengths), weights.size)
            weights += sums[: weights.size].reshape(weights.shape)
        return weights

    def concat_with_keys(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        """Concatenate one frame per group, and prepend the key columns."""
        combined = pl.concat(frames)
        if not self.keys.width:
            return combined
        return append_columns(self.keys[np.arange(len(frames)).repeat([frame.height for frame in frames])], combined)


def read_sequence_groups(
    source: Sequences, on: On = "sequence", by: GroupBy = None, weight: Weight = None
) -> SequenceGroups:
    table, graph = _resolve_source(source, on)
    if weight is not None:
        (column,) = _resolve_columns(weight, "weight", table, graph.sources)
        weight_table = Table(column.to_frame(), table.name if table else "the weights")
        weights = weight_table.read_weights(get_original_name(column))
        graph = replace(graph, sources=replace(graph.sources, row_weights=weights))
    nodes = graph.sources
    keys, labels = _assign_groups(source if by is None and isinstance(source, Clustering) else by, table, nodes)
    rows = pl.DataFrame({"group": labels, "node": nodes.row_nodes, "weight": nodes.row_weights}).drop_nulls()
    cells = rows.group_by("group", "node").agg(pl.sum("weight"), pl.len()).sort("group", "node")
    groups = [  # The epsilon gives a group of zero weight well-defined shares.
        SequenceGroup(group["node"].to_numpy(), group["weight"].to_numpy() + 1e-300, int(group["len"].sum()))
        for group in cells.partition_by("group")
    ]
    return SequenceGroups(graph, get_node_sequences(nodes, None if table else on), labels, keys, groups)


def _resolve_source(source: Sequences, on: On) -> tuple[Table | None, Graph]:
    if isinstance(source, Clustering):
        return None, source.source
    if isinstance(source, Graph):
        return None, source
    table = Table.from_source(source)
    return table, AllPairs(read_nodes(table, Comparison(on=on)))


def _assign_groups(by: GroupBy, table: Table | None, nodes: Nodes) -> tuple[pl.DataFrame, pl.Series]:
    """Return the sorted group keys and each row's group index. Noise and rows with no sequence form no group."""
    is_included = nodes.row_nodes.is_not_null()
    keys = [] if by is None else _resolve_columns(by.labels if isinstance(by, Clustering) else by, "by", table, nodes)
    if isinstance(by, Clustering):
        is_included &= (keys[0] != NOISE).fill_null(False)
    else:  # A level with zero total weight has undefined shares.
        is_included &= nodes.row_weights > 0
    if not keys:
        return pl.DataFrame(), pl.zeros(len(is_included), pl.UInt32, eager=True)
    rows = pl.DataFrame({str(n): replace_na_with_null(key) for n, key in enumerate(keys)})
    distinct = rows.filter(is_included).unique()
    distinct = distinct.sort([pl.lit(rank_natural_order(key)) for key in distinct], nulls_last=True)
    numbered = distinct.with_row_index("group")
    labels = rows.join(numbered, on=rows.columns, how="left", nulls_equal=True, maintain_order="left")["group"]
    return build_named_frame(distinct.get_columns(), [get_original_name(key) for key in keys]), labels


def get_node_sequences(nodes: Nodes, on: On | None = None) -> Texts:
    """Return each node's sequence, or its channel `on`. The list columns of a blended measure are channels."""
    if on is not None and on not in ("sequence", nodes.on):
        return _select_channel(nodes, on)
    texts = [column for column in nodes.columns if isinstance(column, Texts)]
    channels = [column for column in texts if column.states is not None or not len(nodes)]
    if not channels:
        advice = "pass a list column, not text" if texts else "pass their table, and the clustering as by="
        raise InvalidParameterError(f"this function requires sequences; {advice}")
    if len(channels) == 1:
        return channels[0]
    lists = nodes.get_values().struct.unnest().select(pl.selectors.list())
    return replace(Texts.from_series(Table(lists).read_values(lists.columns)), channels=len(channels))


def _select_channel(nodes: Nodes, on: On) -> Texts:
    channel_names = ensure_list(nodes.on)
    blended = [column.name for column in nodes.measure.columns if column.name and column.max_degrees is None]
    check_choice("column of sequences", on, [*channel_names, *blended])
    assert isinstance(on, str)
    if on in blended:
        return nodes.columns.get_texts(on)
    return nodes.texts.extract_channel(channel_names.index(on)) if nodes.texts.channels > 1 else nodes.texts


def _resolve_columns(spec: GroupBy | Weight, parameter: str, table: Table | None, nodes: Nodes) -> list[pl.Series]:
    """Resolve `spec`, the argument of `parameter`, as columns of `table` or as one value per row."""
    names = list(spec) if isinstance(spec, list | tuple) else [spec]
    are_names = all(isinstance(name, str | pl.Expr) for name in names)
    if are_names and table is not None and isinstance(spec, list | tuple) and len(names) == len(nodes.row_nodes):
        are_names = all(isinstance(name, pl.Expr) or table.has_column(str(name)) for name in names)  # Else row values.
    if table is not None and are_names:
        return table.read_keys(cast(By, names))
    if isinstance(spec, str | pl.Expr):
        raise InvalidParameterError(f'a clustering stores no other columns; pass {parameter}=table["{spec}"]')
    column = to_series(cast(ColumnLike, spec), getattr(spec, "name", None) or parameter)
    if len(column) != len(nodes.row_nodes):
        raise InvalidDataError(f"{parameter} has {len(column):,} values for {len(nodes.row_nodes):,} rows")
    return [column]

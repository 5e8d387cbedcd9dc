"""Construction of nodes from a table: read the columns, normalize them, and merge duplicates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError, LimitExceededError
from paronym.measures import Columns, Measure, Texts, choose_default_measure, parse_measure
from paronym.measures.columns import ColumnSpec
from paronym.measures.texts import MAX_VALUE_LENGTH
from paronym.nodes.factorize import rank_distinct_keys
from paronym.nodes.model import Nodes, build_named_frame
from paronym.normalization import Normalization, build_pipeline, normalize
from paronym.normalization.qualifiers import extract_numbers
from paronym.options import Numbers, check_option
from paronym.tables import By, On, Table, TableLike, align_key_columns

MIN_ROWS_TO_DEDUPLICATE = 10_000  # Above this, normalizing only the distinct values is faster.

Normalizer = Callable[[pl.Series, Normalization], pl.Series]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The parameters that define a comparison. `paronym.options` describes each field."""

    on: On | None = None
    right_on: On | None = None
    measure: str | Measure | None = None
    normalize: Normalization = "fold"
    by: By = None
    weight: str | None = None
    numbers: Numbers = "ignore"

    def __post_init__(self) -> None:
        check_option("numbers", self.numbers)
        build_pipeline(self.normalize)


def read_nodes(table: TableLike, comparison: Comparison) -> Nodes:
    table = Table.from_source(table)
    measure = resolve_measure(table, comparison.on, comparison.measure)
    on = resolve_on_columns(table, comparison.on) if ColumnSpec() in measure.columns else comparison.on
    spellings = None if on is None else table.read_values(on)
    row_columns = Columns({spec.name: _read_column(table, spec, spellings, comparison) for spec in measure.columns})

    blocks = table.read_keys(comparison.by)
    if comparison.numbers == "match":
        names = [column.text for column in row_columns if isinstance(column, Texts) and column.states is None]
        blocks += [extract_numbers(column).alias("numbers") for column in names]
    row_nodes, first_rows = rank_distinct_keys([*blocks, *row_columns.to_sort_keys(measure.columns)])

    row_counts = np.bincount(row_nodes.drop_nulls().to_numpy(), minlength=len(first_rows))
    row_weights = table.read_weights(comparison.weight).alias("weight")
    weights = row_counts if comparison.weight is None else _sum_node_weights(row_weights, row_nodes, len(first_rows))
    return Nodes(
        measure=measure,
        normalize=comparison.normalize,
        numbers=comparison.numbers,
        on=on,
        columns=row_columns.take_nodes(first_rows),
        blocks=build_named_frame([block.gather(first_rows) for block in blocks], [block.name for block in blocks]),
        weights=weights,
        row_counts=row_counts,
        row_nodes=row_nodes,
        row_weights=row_weights,
        row_spellings=None if spellings is None or spellings.dtype == pl.List else spellings,
    )


def read_sides(table: TableLike, right: TableLike | None, comparison: Comparison) -> tuple[Nodes, Nodes]:
    """Read the source and target nodes, which are the same object if `right` is None."""
    if right is None:
        nodes = read_nodes(table, comparison)
        return nodes, nodes
    table, right = Table.from_source(table), Table.from_source(right, "the right table")
    blocks, right_blocks = table.read_keys(comparison.by), right.read_keys(comparison.by)
    for index, (left_key, right_key) in enumerate(zip(blocks, right_blocks, strict=True)):
        blocks[index], right_blocks[index] = align_key_columns(left_key, right_key)
    sources = read_nodes(table, replace(comparison, by=blocks))
    on = comparison.on if comparison.right_on is None else comparison.right_on
    weight = comparison.weight if comparison.weight and right.has_column(comparison.weight) else None
    right_comparison = replace(comparison, on=on, measure=sources.measure, by=right_blocks, weight=weight)
    return sources, read_nodes(right, right_comparison)


def resolve_measure(table: Table, on: On | None, measure: str | Measure | None) -> Measure:
    if measure is not None:
        return parse_measure(measure)
    return parse_measure(choose_default_measure(table.read_values(resolve_on_columns(table, on))))


def read_texts(table: Table, column: pl.Series, rules: Normalization, normalizer: Normalizer | None = None) -> Texts:
    """Normalize `column`. A value that becomes empty is null."""
    texts = Texts.from_series(column)
    text = texts.text if texts.states is not None else (normalizer or _normalize_names)(texts.text, rules)
    text = text.rechunk()  # Gathering from several chunks takes eight times as long.
    byte_lengths = text.str.len_bytes()
    if (byte_lengths > MAX_VALUE_LENGTH).any():
        is_too_long = text.str.len_chars() > MAX_VALUE_LENGTH
        cause = f"exceeds the maximum length of {MAX_VALUE_LENGTH:,}"
        table.raise_on_invalid_rows(column, is_too_long, cause, LimitExceededError)
    return Texts(text.replace("", None) if (byte_lengths == 0).any() else text, texts.states)


def resolve_on_columns(table: Table, on: On | None) -> On:
    if on is None and table.frame.width != 1:
        raise InvalidParameterError(f"{table.name} has {table.frame.width} columns; specify which with on= (--on)")
    return table.frame.columns[0] if on is None else on


def with_channel_count(texts: Texts, on: On | None) -> Texts:
    """Record the number of channels of sequences that were read from several `on` columns."""
    return replace(texts, channels=len(on)) if texts.states is not None and isinstance(on, list | tuple) else texts


def _read_column(
    table: Table, column: ColumnSpec, on_values: pl.Series | None, comparison: Comparison
) -> Texts | np.ndarray:
    rules = comparison.normalize
    if column.name is None:
        return with_channel_count(read_texts(table, cast(pl.Series, on_values), rules), comparison.on)
    if column.max_degrees is None:
        return read_texts(table, table.read_values(column.name), rules)
    return table.read_degrees(column.name, column.max_degrees).to_numpy()


def _normalize_names(names: pl.Series, rules: Normalization) -> pl.Series:
    has_repeats = rules != "none" and len(names) > max(MIN_ROWS_TO_DEDUPLICATE, 2 * cast(int, names.approx_n_unique()))
    distinct = names.unique() if has_repeats else names
    normalized = distinct.to_frame("name").lazy().select(normalize("name", rules)).collect().to_series()
    return names.replace_strict(distinct, normalized) if has_repeats else normalized


def _sum_node_weights(row_weights: pl.Series, row_nodes: pl.Series, node_count: int) -> np.ndarray:
    """Sum the weights per node in sorted order, so that rounding does not depend on the row order."""
    weights, node_ids = row_weights.filter(row_nodes.is_not_null()).to_numpy(), row_nodes.drop_nulls().to_numpy()
    order = np.argsort(weights)
    return np.bincount(node_ids[order], weights[order], node_count).astype(weights.dtype)

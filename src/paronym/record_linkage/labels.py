"""Clerical review labels: pairs of rows labeled as matches or non-matches."""

import warnings

import numpy as np
import polars as pl

from paronym.pairs import Pairs
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.label_rows import check_rows_have_not_moved
from paronym.record_linkage.spreadsheet_cells import BOOLEANS
from paronym.tables import Table, TableLike

SCHEMA = {"a": pl.Int64, "b": pl.Int64, "same": pl.Boolean, "with_copies": pl.Boolean}
_ANSWERS = BOOLEANS | {"same": True, "different": False}


def read_labels(labels: TableLike | None, tables: list[Table]) -> pl.DataFrame:
    """Read the pairs with a non-null label. `tables` has the one or two input tables, with their original cells."""
    if labels is None:
        return pl.DataFrame(schema=SCHEMA)
    table = Table.from_source(labels, "the labels")
    rows = {name: table.read_numbers(name) for name in ("a", "b")}
    for column in rows.values():
        table.raise_on_invalid_rows(column, (column % 1 != 0).fill_null(True), "is not a row index")
    marked = pl.DataFrame(rows).cast(pl.Int64)
    check_rows_have_not_moved(table, marked, tables)
    same = _parse_boolean_column(table, "same", "is neither true (same) nor false (different)")
    has_copies = table.has_column("with_copies")
    with_copies = has_copies and _parse_boolean_column(table, "with_copies", "is neither true nor false")
    return marked.with_columns(same=same, with_copies=pl.lit(with_copies).fill_null(False)).drop_nulls()


def warn_of_overruled(pairs: pl.DataFrame, cause: str) -> None:
    """Warn that `pairs`, although labeled as matches, are not matched because of `cause`."""
    if pairs.height:
        a, b = pairs["a", "b"].row(0)
        conflict = f"{pairs.height:,} of the pairs labeled as the same cannot be matched, e.g. rows {a} and {b}"
        warnings.warn(f"{conflict}: {cause}", stacklevel=3)


def _parse_boolean_column(table: Table, name: str, cause: str) -> pl.Series:
    texts = table.read_values(name).str.strip_chars().str.to_lowercase().replace("", None)
    booleans = texts.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean)
    table.raise_on_invalid_rows(texts, booleans.is_null() & texts.is_not_null(), cause)
    return booleans


def find_pair_labels(labels: Pairs, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each pair's label: 1 for a match, 0 for a non-match, and NULL if it has none."""
    pair_labels = np.full(len(sources), NULL, np.int8)
    if len(labels.source):
        keys, label_keys = (a.astype(np.int64) << 32 | b for a, b in ((sources, targets), labels[:2]))
        for label in (0, 1):
            pair_labels[np.isin(keys, label_keys[1 - labels.distance == label])] = label
    return pair_labels

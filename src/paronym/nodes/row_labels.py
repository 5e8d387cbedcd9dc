"""Cluster labels of input rows: reading them from an argument, and numbering clusters by size."""

from typing import cast

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError
from paronym.io.interchange import ColumnLike
from paronym.tables import to_series


def read_label_column(labels: object, name: str, row_count: int, table_name: str = "the table") -> pl.Series:
    """Read one label per row from a `Clustering` or a column."""
    column = to_series(cast(ColumnLike, getattr(labels, "labels", labels)), name)
    if len(column) != row_count:
        raise InvalidDataError(f"there are {len(column):,} labels for the {row_count:,} rows of {table_name}")
    return column


def rank_by_size(sizes: np.ndarray, tie_breakers: np.ndarray) -> np.ndarray:
    """Number clusters from 0 by descending size, then by ascending tie breaker, then by index."""
    return np.argsort(np.lexsort((tie_breakers, -sizes)))

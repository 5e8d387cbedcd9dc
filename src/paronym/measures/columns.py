"""The table columns that a measure reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.measures.texts import Texts


class ColumnSpec(NamedTuple):
    """A column that a measure requires. `name=None` denotes the function's `on` column."""

    name: str | None = None
    max_degrees: int | None = None  # 90 for latitudes, 180 for longitudes, and None for text or lists.


@dataclass(frozen=True, eq=False)
class Columns:
    """The values of the required columns, one per node."""

    _by_name: dict[str | None, Texts | np.ndarray]

    @classmethod
    def from_texts(cls, texts: Texts) -> Columns:
        """Wrap `texts` as the `on` column."""
        return cls({None: texts})

    def get_texts(self, name: str | None = None) -> Texts:
        column = self._by_name[name]
        assert isinstance(column, Texts)
        return column

    def get_numbers(self, name: str) -> np.ndarray:
        column = self._by_name[name]
        assert isinstance(column, np.ndarray)
        return column

    def take_nodes(self, nodes: np.ndarray) -> Columns:
        return Columns({name: column[nodes] for name, column in self._by_name.items()})

    def to_sort_keys(self, columns: tuple[ColumnSpec, ...]) -> list[pl.Series]:
        """Convert `columns` to series with the same equality and order as their values."""
        arrays = (self._by_name[column.name] for column in columns)
        return [column.text if isinstance(column, Texts) else pl.Series(column, nan_to_null=True) for column in arrays]

    def __iter__(self) -> Iterator[Texts | np.ndarray]:
        return iter(self._by_name.values())

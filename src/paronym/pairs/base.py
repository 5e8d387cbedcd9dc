"""`Pairs`: an edge list in coordinate (COO) format."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

TOLERANCE = 1e-9  # Two distances that differ by less are equal.
MAX_TOP_K = 200  # Above this k, insertion into a sorted top-k list is slower than sorting.
MAX_NODES = 2**31 - 1  # Node ids have 32 bits, which SciPy reads as signed.


class Pairs(NamedTuple):
    """Source and target node ids, and the distance of each pair."""

    source: np.ndarray
    target: np.ndarray
    distance: np.ndarray

    @classmethod
    def make_empty(cls, size: int = 0) -> Pairs:
        """Allocate `size` uninitialized pairs."""
        return cls(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size))

    @classmethod
    def from_batches(cls, batches: Iterable[Pairs]) -> Pairs:
        batches = [cls.make_empty(), *batches]
        return cls(
            np.concatenate([batch.source for batch in batches], dtype=np.uint32, casting="unsafe"),
            np.concatenate([batch.target for batch in batches], dtype=np.uint32, casting="unsafe"),
            np.concatenate([batch.distance for batch in batches], dtype=np.float64),
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Pairs:
        return cls(*(frame[name].to_numpy(writable=True) for name in cls._fields))

    def take_first(self, size: int) -> Pairs:
        return Pairs(self.source[:size], self.target[:size], self.distance[:size])

    def select_rows(self, selector: np.ndarray) -> Pairs:
        """Select by an index array or a boolean mask."""
        if selector.dtype == bool:
            if selector.all():
                return self
            selector = np.flatnonzero(selector)
        return Pairs(*(column.take(selector) for column in self))

    def filter_by_radius(self, radius: float | np.ndarray) -> Pairs:
        return self.select_rows(self.distance <= radius)

    def swap_endpoints(self) -> Pairs:
        return Pairs(self.target, self.source, self.distance)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(self._asdict())

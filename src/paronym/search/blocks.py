"""Blocks of candidate pairs: large blocks are scored as dense tiles, small ones pair by pair."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from paronym import cost_model
from paronym.measures import Scorer
from paronym.measures.access_methods import PairFilter
from paronym.pairs import Pairs, concat_ranges, mark_run_starts

SPARSE_PAIR_BATCH_SIZE = 1 << 17
MIN_TILE_WIDTH = 512
UPPER_TRIANGLE_FRACTION = 0.55  # Of a block, scored in a triangular self-join: tiles overlap the diagonal.


class BlockShapes(NamedTuple):
    """The offset and count of the sources and of the targets, for each block that has sources."""

    first_source: np.ndarray
    height: np.ndarray
    first_target: np.ndarray
    width: np.ndarray


class Blocks(NamedTuple):
    """The candidates of a source in block b are `targets[starts[b]:starts[b + 1]]`."""

    sources: np.ndarray  # Grouped by block and ascending within each, as are `targets`.
    block_ids: np.ndarray
    targets: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_labels(
        cls, sources: np.ndarray, source_labels: np.ndarray, targets: np.ndarray, target_labels: np.ndarray
    ) -> Self:
        """Pair each source with the targets that have its label. Both sides must be sorted by label."""
        labels = np.arange(int(source_labels.max(initial=0)) + 2, dtype=target_labels.dtype)
        return cls(sources, source_labels, targets, np.searchsorted(target_labels, labels))

    def filter_sources(self, is_selected: np.ndarray) -> Self:
        indices = np.flatnonzero(is_selected[self.sources])
        return self._replace(sources=self.sources[indices], block_ids=self.block_ids[indices])

    def compute_shapes(self) -> BlockShapes:
        first = np.flatnonzero(mark_run_starts(self.block_ids))
        start, stop = self.starts[self.block_ids[first]], self.starts[self.block_ids[first] + 1]
        return BlockShapes(first, np.diff(first, append=len(self.block_ids)), start, stop - start)

    def estimate_source_costs(self, scorer: Scorer, pair_filter: PairFilter, radius: float) -> np.ndarray:
        _, height, _, width = self.compute_shapes()
        source_costs = np.minimum(*estimate_block_costs(scorer, pair_filter, radius, height, width)) / height
        return np.bincount(self.sources, source_costs.repeat(height), pair_filter.source_count)

    def score_candidates(
        self, scorer: Scorer, pair_filter: PairFilter, radii: np.ndarray, capacity: float = np.inf
    ) -> Iterator[Pairs]:
        """Yield the candidates within their source's radius, in batches of at most about `capacity` pairs."""
        shapes = self.compute_shapes()
        max_radius = radii[self.sources].max(initial=0)
        tile_costs, pair_costs = estimate_block_costs(scorer, pair_filter, max_radius, shapes.height, shapes.width)
        is_dense = (tile_costs < pair_costs) | (shapes.width > SPARSE_PAIR_BATCH_SIZE)
        for row, height, col, width in zip(*(column[is_dense].tolist() for column in shapes), strict=True):
            sources, targets = (self.sources[row : row + height], self.targets[col : col + width])
            yield from _score_tiles(scorer, pair_filter, sources, targets, radii, capacity)
        for rows, cols in self._iter_sparse_pairs(shapes, ~is_dense):
            mask = pair_filter.compute_mask(rows, cols)
            rows, cols = rows[mask], cols[mask]
            yield Pairs(rows, cols, scorer.score_pairs(rows, cols, radii[rows])).filter_by_radius(radii[rows])

    def _iter_sparse_pairs(self, shapes: BlockShapes, is_sparse: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        indices = np.flatnonzero(is_sparse.repeat(shapes.height))
        starts, widths = shapes.first_target.repeat(shapes.height)[indices], shapes.width.repeat(shapes.height)[indices]
        batch_starts = np.flatnonzero(mark_run_starts(np.cumsum(widths) // SPARSE_PAIR_BATCH_SIZE))
        for batch in np.split(np.arange(len(indices)), batch_starts[1:]):
            rows = self.sources[indices[batch]].repeat(widths[batch])
            yield rows, self.targets[concat_ranges(starts[batch], widths[batch])]


def estimate_block_costs(
    scorer: Scorer, pair_filter: PairFilter, radius: float, height: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the seconds to score each `height` by `width` block: as tiles, and pair by pair."""
    per_cell, per_pair = scorer.estimate_cost(radius)
    cell_count = height * width.astype(np.float64) * (UPPER_TRIANGLE_FRACTION if pair_filter.is_triangular else 1)
    overhead = len(scorer.measure.terms) * (cost_model.TILE_OVERHEAD_SECONDS + width * cost_model.TILE_COLUMN_SECONDS)
    return overhead + cell_count * per_cell, cell_count * per_pair


def _score_tiles(
    scorer: Scorer,
    pair_filter: PairFilter,
    sources: np.ndarray,
    targets: np.ndarray,
    radii: np.ndarray,
    capacity: float,
) -> Iterator[Pairs]:
    height, width = scorer.tile_shape
    width = int(min(width, max(capacity / height, MIN_TILE_WIDTH)))  # Every cell may be a match.
    if len(sources) > height:
        sources = sources[np.lexsort((radii[sources], scorer.get_tile_sort_keys(sources)))]
    width *= max(height // len(sources), 1)
    for row_start in range(0, len(sources), height):
        rows = sources[row_start : row_start + height]
        first = np.searchsorted(targets, rows.min(), "right") if pair_filter.is_triangular else 0
        for start in range(first, len(targets), width):
            yield pair_filter.filter_pairs(scorer.find_pairs_within(rows, targets[start : start + width], radii[rows]))

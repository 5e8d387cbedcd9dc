"""Great-circle distance, and a k-d tree index for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from scipy.spatial import KDTree
lazy from scipy.spatial.distance import cdist

from paronym import cost_model
from paronym.errors import InvalidParameterError, check_non_negative
from paronym.measures.access_methods import IndexBuilder, PairFilter
from paronym.measures.base import Measure, PairCost, Radii, Scorer
from paronym.measures.columns import Columns, ColumnSpec
from paronym.pairs import Pairs

EARTH_RADIUS_KM = 6371.0088
KD_TREE_BATCH_SIZE = 1024


def to_unit_vectors(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Convert degrees to 3D unit vectors, which have no discontinuity at the antimeridian."""
    lat, lon = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def compute_great_circle_km(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _convert_chords_to_km(np.sqrt(sum((a[..., axis] - b[..., axis]) ** 2 for axis in range(3))))


def _convert_chords_to_km(chords: np.ndarray) -> np.ndarray:
    """Convert in place, because scoring a tile is memory-bound."""
    chords *= 0.5
    np.arcsin(np.minimum(chords, 1, out=chords), out=chords)
    chords *= 2 * EARTH_RADIUS_KM
    return chords


@dataclass(frozen=True, repr=False)
class Geo(Measure):
    """The great-circle distance divided by `km`, clipped at 1."""

    name = "geo"
    lat: str = "lat"
    lon: str = "lon"
    km: float = 200

    def __post_init__(self) -> None:
        check_non_negative("km", self.km)
        if not self.km:
            raise InvalidParameterError(f"geo requires km > 0, got km={self.km}")
        if self.on is not None:
            raise InvalidParameterError(f"geo does not accept on={self.on}; name its columns with lat and lon")

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return GeoScorer(self, self.read_unit_vectors(targets))

    def read_unit_vectors(self, columns: Columns) -> np.ndarray:
        return to_unit_vectors(columns.get_numbers(self.lat), columns.get_numbers(self.lon))

    @property
    def maximum(self) -> float:
        return 1.0

    @property
    def columns(self) -> tuple[ColumnSpec, ...]:
        return ColumnSpec(self.lat, 90), ColumnSpec(self.lon, 180)

    @property
    def knn_radii(self) -> Sequence[float]:
        return (np.geomspace(0.01, 20_000, 16) / self.km).tolist()

    def list_index_builders(self, scorer: GeoScorer, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        # Clipping puts every pair within 1, so the tree supports only smaller radii.
        return [partial(KDTreeIndex, scorer, scope, radius)] if radius < 1 - 1e-6 else []


class GeoScorer(Scorer[np.ndarray]):
    measure: Geo

    def encode_sources(self, sources: Columns) -> np.ndarray:
        return self.measure.read_unit_vectors(sources)

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        return self._scale_and_clip(compute_great_circle_km(self.sources[rows], self.targets[cols]))

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self._scale_and_clip(_convert_chords_to_km(cdist(self.sources[rows], self.targets[cols])))

    def _scale_and_clip(self, km: np.ndarray) -> np.ndarray:
        km /= self.measure.km
        return np.minimum(km, 1, out=km)

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        return PairCost(cost_model.GEO_CELL_SECONDS, cost_model.GEO_PAIR_SECONDS)


class KDTreeIndex:
    """A k-d tree of unit vectors, queried with the chord length that corresponds to the radius."""

    def __init__(self, scorer: GeoScorer, pair_filter: PairFilter, radius: float) -> None:
        self.scorer, self.pair_filter, self.radius = scorer, pair_filter, radius
        self.tree = scorer.get_or_build("tree", lambda: _build_kd_tree(scorer.targets, pair_filter.target_blocks))
        angle = min(radius * scorer.measure.km / EARTH_RADIUS_KM, np.pi)
        self.chord = 2 * np.sin(angle / 2) + 1e-12

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        for batch in np.array_split(sources, len(sources) // KD_TREE_BATCH_SIZE + 1):
            tree = _build_kd_tree(self.scorer.sources[batch], self.pair_filter.source_blocks[batch])
            matches = tree.sparse_distance_matrix(self.tree, self.chord, output_type="ndarray")
            rows, cols = batch[matches["i"]], matches["j"].astype(np.uint32)
            pairs = Pairs(rows, cols, self.scorer.score_pairs(rows, cols))
            yield self.pair_filter.filter_pairs(pairs.filter_by_radius(self.radius))

    def estimate_cost(self, sources: np.ndarray) -> float:
        pair_count = sum(len(pairs.source) for pairs in self.iter_pairs(sources))
        return cost_model.KD_TREE_SOURCE_SECONDS * len(sources) + cost_model.KD_TREE_PAIR_SECONDS * pair_count


def _build_kd_tree(points: np.ndarray, blocks: np.ndarray) -> KDTree:
    # No chord exceeds 2, so a fourth axis with spacing 3 separates the blocks.
    return KDTree(np.column_stack([points, 3.0 * blocks]))

"""`latitude` and `longitude`: one position, compared by great-circle distance."""

from functools import cached_property

import numpy as np
import polars as pl

from paronym.measures.geo import compute_great_circle_km, to_unit_vectors
from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import ColumnComparison, ColumnSample, Level, LevelMasks, compute_mean
from paronym.record_linkage.comparisons.number import parse_numbers

GRID_CELLS_PER_DEGREE = (100, 10)  # Cells of about 1 km and 10 km.
_MAX_KILOMETERS = {"within 50 m": 0.05, "within 500 m": 0.5, "within 2 km": 2, "within 10 km": 10, "within 50 km": 50}


class CoordinatesComparison(ColumnComparison):
    type_name = "coordinates"
    typical_cardinality = 1_000
    is_near_unique = True
    is_text = False
    levels = (
        Level("equal", 0.3, 0.0002),
        Level("within 50 m", 0.2, 0.0002),
        Level("within 500 m", 0.2, 0.001),
        Level("within 2 km", 0.17, 0.003),
        Level("within 10 km", 0.08, 0.01, is_agreement=False),
        Level("within 50 km", 0.03, 0.04, is_agreement=False),
        Level("different", 0.02, 0.9456, is_agreement=False),
    )

    @classmethod
    def combine_columns(cls, columns: list[pl.Series]) -> pl.Series:
        latitude, longitude = (_parse_degrees(column) for column in columns)
        # 0, 0 is the placeholder of geocoders.
        is_valid = (latitude.abs() <= 90) & (longitude.abs() <= 360) & ((latitude != 0) | (longitude != 0))
        return pl.select(pl.when(is_valid).then(pl.concat_str(latitude, longitude, separator=","))).to_series()

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        return cells

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        kilometers = compute_great_circle_km(self._unit_vectors[a], self._unit_vectors[b])
        return {level: kilometers <= limit for level, limit in _MAX_KILOMETERS.items()}

    def build_blocking_keys(self) -> pl.Series:
        # Each grid has a second, shifted copy, for neighbors on the two sides of a boundary.
        cells = [
            pl.format(f"{scale}/{shift}/{{}}/{{}}", *((axis * scale + shift).floor() for axis in self._degrees))
            for scale in GRID_CELLS_PER_DEGREE
            for shift in (0, 0.5)
        ]
        return pl.select(pl.concat_str(cells, separator=" ")).to_series()

    @cached_property
    def _degrees(self) -> list[pl.Series]:
        return [self.values.str.split(",").list.get(axis).cast(pl.Float64) for axis in (0, 1)]

    @cached_property
    def _unit_vectors(self) -> np.ndarray:
        return to_unit_vectors(*(axis.to_numpy() for axis in self._degrees))


def classify_coordinate(sample: ColumnSample) -> str | None:
    """Return "latitude" or "longitude" if the header says so and the values are degrees."""
    degrees = _parse_degrees(sample.cells).abs()
    for type_name, pattern, limit in [
        ("latitude", r"LAT|LATITUDE?", 90),
        ("longitude", "LON|LNG|LONG|LONGITUDE?", 360),
    ]:
        if sample.has_header(pattern) and compute_mean((degrees <= limit).fill_null(False)) > 0.5:
            return type_name
    return None


def has_precise_degrees(sample: ColumnSample) -> bool:
    return sample.compute_share(r"^-?(?:1[0-8]\d|\d{1,2})[.,]\d{3,}$") > 0.7


def _parse_degrees(cells: pl.Series) -> pl.Series:
    degrees = parse_numbers(cells.str.replace(",", "."))
    return degrees * cells.str.contains(r"\d\W*[SW]$").replace_strict({True: -1, False: 1}, default=1)

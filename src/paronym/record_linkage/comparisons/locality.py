"""`locality`: a town, a region, a country or a postal code."""

from functools import cached_property

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    MIN_TYPE_SHARE,
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    encode_keys,
    is_same_key,
    normalize_cells,
)

_POSTCODE_PATTERN = r"(?i)^(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} [A-Z]{2}|\d{5}-\d{4})$"


class LocalityComparison(ColumnComparison):
    type_name = "locality"
    header_pattern = (
        r"CITY|TOWN|SUBURB|VILLAGE|COUNTY|DISTRICT|PARISH|STATE|PROVINCE|REGION|COUNTRY|LOCALITY|\w*PLACE|ZIP\w*|"
        r"POST ?CODE|POSTAL\w*|PIN ?CODE|PLZ|CP|CEP|CAP|(?:WOHN|GEBURTS)?ORT|STADT|VILLE|COMMUNE|PAYS|CIUDAD|MUNICIPIO|"
        r"PROVINCIA|CIDADE|CITTA|COMUNE|MIASTO|ГОРОД|ИНДЕКС|城市|郵便番号"
    )
    presets = ("fr_places",)
    typical_cardinality = 20
    swap_group = "text"
    levels = (
        Level("equal", 0.82, 0.02),
        Level("swapped", 0.005, 0.0005),
        Level("one edit", 0.06, 0.005, variant_count=10),
        Level("shortened", 0.03, 0.002, variant_count=2),
        Level("two edits", 0.02, 0.01, variant_count=10),
        Level("same beginning", 0.015, 0.01, is_agreement=False),
        Level("different", 0.05, 0.9525, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        return sample.has_header(cls.header_pattern) or sample.compute_share(_POSTCODE_PATTERN) >= MIN_TYPE_SHARE

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        localities = normalize_cells(cells, rules).str.replace(r"^0+(\d|$)", "$1")  # Sheets drop leading zeros.
        return localities.str.replace(r"^SAINTE?\b", "ST")

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        edits, min_length = self.count_edits(a, b), np.minimum(self.lengths[a], self.lengths[b])
        is_last_word = (self._last_words[a] == self._last_words[b]) & (self._is_one_word[a] | self._is_one_word[b])
        return {
            "one edit": (edits == 1) & (min_length > 2),
            "shortened": (self.is_prefix(a, b) | is_last_word) & (min_length > 2),
            "two edits": (edits == 2) & (min_length > 4),
            "same beginning": is_same_key(self._beginnings[a], self._beginnings[b]),
        }

    def build_blocking_keys(self) -> pl.Series:
        return self.unspaced

    @cached_property
    def _last_words(self) -> np.ndarray:
        return encode_keys(self.values.str.extract(r"(\S+)$"))

    @cached_property
    def _is_one_word(self) -> np.ndarray:
        return ~self.values.str.contains(" ").to_numpy()

    @cached_property
    def _beginnings(self) -> np.ndarray:
        return encode_keys(self.unspaced.str.head(3))

"""What given names and family names have in common: titles, generational suffixes and the name lexicons."""

from functools import cache, cached_property
from typing import ClassVar

import numpy as np
import polars as pl
lazy from nicknames import name_triplets

from paronym.datasets import surnames
from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    encode_keys,
    is_same_key,
    normalize_cells,
    remove_spaces,
)

MIN_NAME_COUNT = 20  # A large column with fewer distinct values is a category, such as April, May and June.
SUFFIX_LEVEL = "other suffix"
_SUFFIX_PATTERN = r"(?i)\S[\s,]+(JN?R|SN?R|JUNIOR|SENIOR|III|II|IV)\b\.?\s*(?:,|$)"
# The "people" preset drops only English and French titles at the start, and not those of "Linke, Dr. M.".
_TITLE_PATTERN = r"(?i)(^|,\s*)(?:(?:DR|PROF|MRS?|MS|REV|HERR|FRAU|DHR|MEVR|DOTT)\.?\s+)+"
_PARSED_SUFFIX_PATTERN = " (?:JR|SR|II|III|IV)$"


class NameComparison(ColumnComparison):
    swap_group = "name"
    presets: ClassVar[tuple[str, ...]] = ("people",)

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        return parse_names(cells, rules)

    @cached_property
    def base_names(self) -> pl.Series:
        """The values without their suffixes."""
        return self.values.str.replace(_PARSED_SUFFIX_PATTERN, "")

    @cached_property
    def _base_name_keys(self) -> np.ndarray:
        return encode_keys(remove_spaces(self.base_names))

    def has_same_base_name(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return is_same_key(self._base_name_keys[a], self._base_name_keys[b])

    def encode_part(self, pattern: str) -> np.ndarray:
        """Encode the first group of `pattern` in each base name, for `is_same_key`."""
        return encode_keys(self.base_names.str.extract(pattern))


def parse_names(cells: pl.Series, rules: Normalization) -> pl.Series:
    """Drop titles and degrees, but keep a generational suffix, which distinguishes a father from his son."""
    if rules == "none":
        return normalize_cells(cells, rules)
    suffixes = cells.str.extract(_SUFFIX_PATTERN).str.to_uppercase().str.replace(r"^([JS]).*", "${1}R")
    cells = cells.str.replace(r"(?i)(\S)[\s,]+(?:JUNIOR|SENIOR|II|IV)\s*$", "$1").str.replace(_TITLE_PATTERN, "$1")
    names = normalize_cells(cells, _add_preset(rules))
    return names + (" " + suffixes).fill_null("")


def _add_preset(rules: Normalization) -> Normalization:
    return "people" if rules == "fold" else rules


def compute_name_shape_share(sample: ColumnSample) -> float:
    """Compute the share of cells that have only letters, in at most six words."""
    return sample.compute_share(r"^[^\d\s@]+(?:\s+[^\d\s@]+){0,5}$")


@cache
def load_nicknames() -> pl.DataFrame:
    """Load English given names, as `name` and `nickname`."""
    pairs = [(row.name1, row.name2) for row in name_triplets() if row.relationship == "has_nickname"]
    return pl.DataFrame(pairs, ["name", "nickname"], orient="row").select(pl.all().str.to_uppercase())


def is_given_name(words: pl.Series) -> pl.Series:
    return words.is_in(pl.concat(load_nicknames()).implode())


@cache
def _load_surnames() -> pl.Series:
    return surnames()["name"]


def is_surname(words: pl.Series, max_rank: int | None = None) -> pl.Series:
    """Test for a surname of the US census, optionally among the `max_rank` most frequent."""
    lexicon = _load_surnames()[:max_rank]
    return words.is_in(lexicon.filter(lexicon.is_in(words.implode())).implode())

"""The interface of a comparison: everything that record linkage knows about one type of column."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from paronym.measures import Columns, Scorer, Texts, parse_measure
from paronym.normalization import Normalization, normalize

EQUAL, NULL = 0, -1  # Level indices. NULL selects the entry that callers append to a per-level array.
MIN_TYPE_SHARE, MIN_HINTED_TYPE_SHARE = 0.8, 0.5  # Of a column's cells, without and with a matching header.

LevelMasks = dict[str, np.ndarray]


class Level(NamedTuple):
    """A degree of agreement, with its prior probability among matches (`m`) and among random pairs (`u`)."""

    name: str
    m: float
    u: float
    is_agreement: bool = True
    # The effective number of variants of one value at this level. If nonzero, the level weighs less for frequent
    # values: MARY and MARK are one edit apart, but both are common.
    variant_count: float = 0


@dataclass(frozen=True)
class ColumnSample:
    """What type inference reads of a column. No attribute depends on the row order."""

    header: str  # Upper-case words.
    cells: pl.Series  # A sample of the non-null cells.
    words: pl.Series  # `cells`, folded.
    distinct_count: int
    filled_count: int

    @property
    def distinct_share(self) -> float:
        return self.distinct_count / max(self.filled_count, 1)

    @property
    def mean_word_count(self) -> float:
        return compute_mean(self.words.str.count_matches(" ") + 1)

    def compute_share(self, pattern: str) -> float:
        return compute_mean(self.cells.str.contains(pattern))

    def has_header(self, pattern: str) -> bool:
        return bool(pattern and re.search(rf"\b(?:{pattern})\b", self.header))


class ColumnComparison:
    """Compares the distinct, parsed `values` of one field. A subclass defines one type."""

    type_name: ClassVar[str]
    levels: ClassVar[tuple[Level, ...]]  # From "equal" to "different", in order of precedence.
    header_pattern: ClassVar[str] = ""
    presets: ClassVar[tuple[str, ...]] = ()  # The presets of `normalize` that are specific to this type.
    # The typical number of distinct values. It smooths term frequencies, so that a tiny table has evidence too.
    typical_cardinality: ClassVar[float] = 10
    is_near_unique: ClassVar[bool] = False  # If true, an outlying frequency identifies a placeholder.
    is_text: ClassVar[bool] = True
    swap_group: ClassVar[str | None] = None  # Values can be swapped between the fields of one group.

    def __init__(self, values: pl.Series) -> None:
        self.values = values

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        min_share = MIN_HINTED_TYPE_SHARE if sample.has_header(cls.header_pattern) else MIN_TYPE_SHARE
        return cls.compute_valid_share(sample) >= min_share

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        """Compute the share of cells that look like this type."""
        return 0.0

    @classmethod
    def combine_columns(cls, columns: list[pl.Series]) -> pl.Series:
        """Combine the columns of one field, such as a year, a month and a day, into the input of `parse_cells`."""
        return columns[0]

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        """Convert the distinct cells of one table to canonical text. A placeholder becomes null or empty."""
        return normalize_cells(cells, rules)

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        """Test unequal values, given by index, for each level. A pair that passes no test is "different"."""
        raise NotImplementedError

    def build_blocking_keys(self) -> pl.Series:
        """Return each value's blocking keys, separated by spaces."""
        return self.values

    def build_fallback_keys(self) -> pl.Series | None:
        """Return more keys, for values whose blocking keys have an error. Pairs of keys are formed from these last."""
        return None

    @classmethod
    def get_level_index(cls, name: str) -> int:
        return [level.name for level in cls.levels].index(name)

    def compute_levels(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        masks = self.compare_values(a, b)
        indices = [np.int8(self.get_level_index(name)) for name in masks]
        return np.select(list(masks.values()), indices, np.int8(len(self.levels) - 1))

    @cached_property
    def unspaced(self) -> pl.Series:
        return remove_spaces(self.values)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.unspaced.str.len_chars().to_numpy().astype(np.int32)

    @cached_property
    def _edit_scorer(self) -> Scorer:
        return build_text_scorer("osa", self.unspaced)

    def count_edits(self, a: np.ndarray, b: np.ndarray, max_edits: int = 2) -> np.ndarray:
        """Compute the OSA distance, ignoring spaces. It is exact up to `max_edits`."""
        return self._edit_scorer.score_pairs(a, b, max_edits)

    def is_prefix(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Test whether either value is a prefix of the other, ignoring spaces."""
        x, y = pl.lit(self.unspaced.gather(a)), pl.lit(self.unspaced.gather(b))
        return pl.select(x.str.starts_with(y) | y.str.starts_with(x)).to_series().to_numpy()


def build_text_scorer(measure: str, values: pl.Series) -> Scorer:
    """Fit `measure` on `values`, which must not contain nulls."""
    return parse_measure(measure).fit_scorer(Columns.from_texts(Texts(values.replace("", " "))), np.ones(len(values)))


def normalize_cells(cells: pl.Series, rules: Normalization) -> pl.Series:
    return cells.to_frame("cell").lazy().select(normalize("cell", rules)).collect().to_series()


def remove_spaces(values: pl.Series) -> pl.Series:
    return values.str.replace_all(" ", "", literal=True)


def contains_pairwise(texts: pl.Series, parts: pl.Series) -> pl.Series:
    return pl.select(pl.lit(texts).str.contains(pl.lit(parts), literal=True)).to_series()


def encode_keys(keys: pl.Series) -> np.ndarray:
    """Hash `keys` for `is_same_key`. A null or empty key becomes 0."""
    return np.where(keys.fill_null("") == "", np.uint64(0), keys.hash())


def is_same_key(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a == b) & (a != 0)


def is_different_key(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a != b) & (a != 0) & (b != 0)


def set_null(values: pl.Series, mask: pl.Series) -> pl.Series:
    return values.set(mask.fill_null(False), None)


def compute_mean(values: pl.Series) -> float:
    return float(np.mean(values.drop_nulls().to_numpy())) if values.count() else 0.0

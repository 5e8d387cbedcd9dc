"""`number`: a quantity, such as a price, a weight or an age, compared by its relative difference."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import ColumnComparison, ColumnSample, Level, LevelMasks
from paronym.tables.numbers import strip_thousands_separators

_NUMBER_PATTERN = r"(-?(?:\d[\d.,]*\d|\d|\.\d+)(?:[eE][-+]?\d+)?)"


class NumberComparison(ColumnComparison):
    type_name = "number"
    header_pattern = (
        r"PRICE|COST|AMOUNT|TOTAL|\w*WEIGHT|HEIGHT|LENGTH|DURATION|QTY|QUANTITY|POPULATION|REVENUE|SALARY|"
        r"PRIX|PREIS|PRECIO"
    )
    is_text = False
    levels: ClassVar[tuple[Level, ...]] = (
        Level("equal", 0.6, 0.02),
        Level("within 1%", 0.08, 0.01),
        Level("within 5%", 0.08, 0.04, is_agreement=False),
        Level("within 20%", 0.1, 0.13, is_agreement=False),
        Level("within 50%", 0.08, 0.3, is_agreement=False),
        Level("different", 0.06, 0.5, is_agreement=False),
    )

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        if sample.has_header(cls.header_pattern):
            return sample.compute_share(r"^\D{0,4}\d[\d.,\s']*\D{0,8}$")
        # Long integers of one length, or with leading zeros, are codes.
        lengths = sample.cells.str.len_chars()
        is_code = sample.compute_share(r"^\d{4,}$") > 0.8 and (lengths == lengths.median()).sum() > 0.8 * len(lengths)
        if is_code or sample.compute_share(r"^0\d") > 0.02:
            return 0.0
        return sample.compute_share(r"^[-+$€£]?\s?\d+(?:[,.\s']\d{3})*(?:[.,]\d+)?(?:[eE][-+]?\d+)?\s?[€%]?$")

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        return parse_numbers(cells).cast(pl.String)

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        x, y = self._numbers[a], self._numbers[b]
        difference = np.abs(x - y) / np.maximum(np.abs(x), np.abs(y))
        return {f"within {percent}%": difference <= percent / 100 for percent in (1, 5, 20, 50)}

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.values.cast(pl.Float64).to_numpy()


def parse_numbers(cells: pl.Series) -> pl.Series:
    """Parse the first number of each cell, ignoring its unit. A cell with none becomes null."""
    text = cells.str.replace("−", "-").str.replace_all(r"(\d)[\s'’](\d{3})", "$1$2").str.extract(_NUMBER_PATTERN)
    if (ungrouped := strip_thousands_separators(text)) is not None:
        text = ungrouped
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(False), None).replace(-0.0, 0.0)

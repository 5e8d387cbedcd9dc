"""`phone`: a telephone number, parsed to its national digits."""

from functools import cache, cached_property

import numpy as np
import polars as pl
lazy from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    encode_keys,
    is_same_key,
    set_null,
)

SUBSCRIBER_DIGITS = 7
MIN_FORMATTED_SHARE = 0.2  # Without a header, unformatted digits are an identifier.
_PLACEHOLDER_PATTERN = r"^(?:\d{0,4}|1234567\d*|" + "|".join(f"{digit}+" for digit in range(10)) + ")$"
_FORMATTED_PATTERN = r"^\s*(?:\+|\(\d|0\d{1,4}[ ./-]\d|\d{3}[ ./-]+\d{3}[ ./-]\d{3,4}\s*$)"


class PhoneComparison(ColumnComparison):
    type_name = "phone"
    header_pattern = (
        r"\w*PHONES?|TEL|TELEFON\w*|MOBILE?|MOVIL|CELL|CELULAR|HANDY|PORTABLE|FAX|ТЕЛЕФОН|\w*[电電][话話]\w*|手机\w*"
    )
    typical_cardinality = 10_000
    is_near_unique = True
    is_text = False
    levels = (
        Level("equal", 0.7, 0.0001),
        Level("prefix omitted", 0.02, 0.00001),
        Level("one edit", 0.03, 0.00005),
        Level("different", 0.25, 0.99984, is_agreement=False),
    )

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        if not sample.has_header(cls.header_pattern) and sample.compute_share(_FORMATTED_PATTERN) < MIN_FORMATTED_SHARE:
            return 0.0
        return sample.compute_share(r"(?i)^[+(]*(?:\d[\s()./-]*){7,15}(?:(?:x|ext).*)?$")

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        digits = cells.str.replace(r"(?i)\.0$|(\d)\s*,?\s*(?:x|ext|#).*$", "$1").str.replace_all(r"[^\d+]", "")
        if digits.str.contains(r"^(?:\+|00)").any():
            digits = digits.str.replace(_build_country_code_pattern(), "")
        digits = digits.str.replace_all("+", "", literal=True).str.strip_chars_start("0")  # The trunk prefix.
        digits = digits.str.replace(r"^[18](\d{10})$", "$1")  # That of North America and of Russia.
        return set_null(digits, digits.str.contains(_PLACEHOLDER_PATTERN))

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        edits, length_gap = self.count_edits(a, b, 1), np.abs(self.lengths[a] - self.lengths[b])
        has_same_subscriber = is_same_key(self._subscribers[a], self._subscribers[b])
        return {"prefix omitted": has_same_subscriber & (length_gap > 0), "one edit": edits == 1}

    def build_blocking_keys(self) -> pl.Series:
        return self.values.str.tail(SUBSCRIBER_DIGITS)

    @cached_property
    def _subscribers(self) -> np.ndarray:
        return encode_keys(self.build_blocking_keys())


@cache
def _build_country_code_pattern() -> str:
    """Build the pattern of an international prefix. No country code is a prefix of another."""
    return rf"^(?:\+|00)(?:{'|'.join(map(str, COUNTRY_CODE_TO_REGION_CODE))})"

"""`identifier`: a code, such as a customer number, a tax number or a model number."""

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    normalize_cells,
    remove_spaces,
    set_null,
)

MIN_TYPO_LENGTH = 5  # In a shorter code, one edit gives another valid code.
_PLACEHOLDER_PATTERN = r"^(?:X{3,}|9{6,}|1{6,}|123456789)$"


class IdentifierComparison(ColumnComparison):
    type_name = "identifier"
    header_pattern = r"ID|SSN|SKU|ISBN|DOI|EAN|UPC|GTIN|VAT|IBAN|CODE|MODEL ?(?:NO|NUMBER)?|NO|NR|\w*NUMMER|NUMERO"
    presets = ("codes",)
    typical_cardinality = 1_000
    is_near_unique = True
    is_text = False
    levels = (
        Level("equal", 0.75, 0.001),
        Level("one edit", 0.05, 0.001),
        Level("shortened", 0.02, 0.0005),
        Level("two edits", 0.02, 0.005, is_agreement=False),
        Level("different", 0.16, 0.9925, is_agreement=False),
    )

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        is_spaced = sample.has_header(cls.header_pattern) or sample.compute_share(r"\p{L}{4}") < 0.1
        separators = r"[\w./#:-]" if not is_spaced else r"[\w./#: -]"
        return sample.compute_share(rf"^(?:{separators}*\d{separators}{{2,}}|{separators}{{2,}}\d{separators}*)$")

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        codes = remove_spaces(normalize_cells(cells, rules)).str.replace(r"^0+(\d*)$", "$1")  # Sheets drop zeros.
        return set_null(codes, codes.str.contains(_PLACEHOLDER_PATTERN))

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        edits, is_long = self.count_edits(a, b), np.minimum(self.lengths[a], self.lengths[b]) >= MIN_TYPO_LENGTH
        return {
            "one edit": is_long & (edits == 1),
            "shortened": is_long & self.is_prefix(a, b),
            "two edits": is_long & (edits == 2),
        }

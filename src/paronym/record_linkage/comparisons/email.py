"""`email`: an email address.

A similar mailbox earns no credit. It usually derives from the person's name, and would only count that name twice.
"""

from functools import cached_property

import numpy as np
import polars as pl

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

_PLACEHOLDER_PATTERN = r"^(?:no|none|na|n/a|null|no[-_.]?(?:e?mail|reply)|unknown|test|dummy|x+)@"


class EmailComparison(ColumnComparison):
    type_name = "email"
    header_pattern = "E?MAILS?|COURRIEL|CORREO"
    typical_cardinality = 10_000
    is_near_unique = True
    is_text = False
    levels = (
        Level("equal", 0.7, 0.0001),
        Level("typo in domain", 0.01, 0.00001),
        Level("different", 0.29, 0.99989, is_agreement=False),
    )

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        return sample.compute_share(r"^[^@]{0,80}\S@[^\s@]+$")

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        addresses = cells.str.to_lowercase().str.extract(r"([^\s<:;,]+@[^\s>;,]+)")
        addresses = addresses.str.replace(r"\+[^@]*@", "@")  # A subaddress reaches the same mailbox.
        return set_null(addresses, addresses.str.contains(_PLACEHOLDER_PATTERN))

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        is_typo = is_same_key(self._mailboxes[a], self._mailboxes[b])
        if is_typo.any():
            is_typo[is_typo] = self.count_edits(a[is_typo], b[is_typo], 1) == 1
        return {"typo in domain": is_typo}

    def build_fallback_keys(self) -> pl.Series:
        return self.values.str.extract("^([^@]*@)")

    @cached_property
    def _mailboxes(self) -> np.ndarray:
        return encode_keys(self.build_fallback_keys())

"""`text`: any other column, such as a category or a description."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from paronym.measures import Scorer
from paronym.normalization.qualifiers import encode_qualifiers, extract_numbers, has_qualifier_conflict
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    build_text_scorer,
    encode_keys,
    is_different_key,
    set_null,
)


class TextComparison(ColumnComparison):
    type_name = "text"
    header_pattern = (
        "JOB|ROLE|POSITION|OCCUPATION|SEX|GENDER|SALUTATION|SUFFIX|STATUS|TYPE|CATEGORY|GENRE|COLOU?R|BRAND|"
        "MANUFACTURER|VENUE|JOURNAL|PUBLISHER|NOTES?|COMMENTS?|LANGUAGE|FATHERS?|MOTHERS?|PARENT|SPOUSE|GUARDIAN"
    )
    swap_group = "text"
    levels: ClassVar[tuple[Level, ...]] = (
        Level("equal", 0.6, 0.01),
        Level("swapped", 0.01, 0.002),
        Level("one edit", 0.12, 0.01),
        Level("two edits", 0.05, 0.02),
        Level("very similar", 0.04, 0.002),
        Level("shortened", 0.04, 0.005, is_agreement=False),
        Level("similar", 0.03, 0.005, is_agreement=False),
        Level("partly similar", 0.03, 0.01, is_agreement=False),
        Level("slightly similar", 0.03, 0.03, is_agreement=False),
        Level("different", 0.05, 0.906, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        return True

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        edits, cosine = self.count_edits(a, b), 1 - self._gram_scorer.score_pairs(a, b)
        return {
            "different": self._has_conflict(a, b, edits <= 2),
            "one edit": (edits == 1) & (np.maximum(self.lengths[a], self.lengths[b]) > 1),
            "two edits": (edits == 2) & (np.minimum(self.lengths[a], self.lengths[b]) > 3),
            "very similar": cosine >= 0.8,
            "shortened": self.is_prefix(a, b) | self._is_abbreviated_to_initial(a, b),
            "similar": cosine >= 0.6,
            "partly similar": cosine >= 0.4,
            "slightly similar": cosine >= 0.2,
        }

    def _has_conflict(self, a: np.ndarray, b: np.ndarray, is_close: np.ndarray) -> np.ndarray:
        """Test the pairs `is_close` for conflicting numbers or qualifiers, as in FUND II and FUND III."""
        # Only numbers among words can conflict. In a code, a different digit is a typo.
        has_conflict = is_close & (self._has_words[a] | self._has_words[b])
        if not has_conflict.any():
            return has_conflict
        ids, (x, y) = np.unique([a[has_conflict], b[has_conflict]], return_inverse=True)
        texts = set_null(self.values.gather(ids), pl.Series(~self._has_words[ids])).fill_null("")
        numbers, qualifiers = encode_keys(extract_numbers(texts)), encode_qualifiers(texts, texts)
        numbers_differ = is_different_key(numbers[x], numbers[y])
        has_conflict[has_conflict] = numbers_differ | has_qualifier_conflict(qualifiers[x].T, qualifiers[y].T)
        return has_conflict

    def _is_abbreviated_to_initial(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        abbreviations, has_initial = self._initials
        return (abbreviations[a] == abbreviations[b]) & (has_initial[a] | has_initial[b])

    @cached_property
    def _gram_scorer(self) -> Scorer:
        return build_text_scorer("tfidf(q=3, pad=true)", self.values)

    @cached_property
    def _has_words(self) -> np.ndarray:
        return self.values.str.contains(r"\p{L}{3}.* |.* .*\p{L}{3}").to_numpy()

    @cached_property
    def _initials(self) -> tuple[np.ndarray, np.ndarray]:
        abbreviations = self.values.str.replace(r"^(\S).* ", "$1 ")  # ROBERT OKAFOR becomes R OKAFOR.
        return encode_keys(abbreviations), self.values.str.contains(r"(?:^| )\p{L} ").to_numpy()

"""`age`: a person's age in years, which distinguishes relatives as a birth date does."""

import numpy as np

from paronym.record_linkage.comparisons.base import ColumnSample, Level, LevelMasks
from paronym.record_linkage.comparisons.number import NumberComparison

_MAX_YEAR_GAPS = {"within 1 year": 1, "within 2 years": 2, "within 5 years": 5, "within 12 years": 12}


class AgeComparison(NumberComparison):
    type_name = "age"
    header_pattern = "AGE|ALTER|EDAD|IDADE|ETA|LEEFTIJD|ВОЗРАСТ|年[龄齢]"
    typical_cardinality = 60
    # Two records of one person may have been made years apart.
    levels = (
        Level("equal", 0.5, 0.015),
        Level("within 1 year", 0.25, 0.03),
        Level("within 2 years", 0.1, 0.03, is_agreement=False),
        Level("within 5 years", 0.09, 0.09, is_agreement=False),
        Level("within 12 years", 0.055, 0.19, is_agreement=False),
        Level("different", 0.005, 0.645, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        return sample.has_header(cls.header_pattern) and super().is_type_of(sample)

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        gaps = np.abs(self._numbers[a] - self._numbers[b])
        return {level: gaps <= limit for level, limit in _MAX_YEAR_GAPS.items()}

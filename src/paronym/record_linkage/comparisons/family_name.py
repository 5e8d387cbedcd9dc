"""`family_name`: a surname, which may be compound or have a generational suffix."""

from functools import cached_property
from string import ascii_uppercase

import numpy as np
import polars as pl

from paronym.record_linkage.comparisons.base import (
    ColumnSample,
    Level,
    LevelMasks,
    compute_mean,
    encode_keys,
    is_same_key,
    remove_spaces,
)
from paronym.record_linkage.comparisons.name import SUFFIX_LEVEL, NameComparison, compute_name_shape_share, is_surname

MIN_LEXICON_SHARE = 0.7


class FamilyNameComparison(NameComparison):
    type_name = "family_name"
    header_pattern = (
        "(?:LAST|FAMILY|MAIDEN|SUR|L) ?(?:NAMES?|NM)|^LAST$|^FAMILY$|NOM DE (?:FAMILLE|NAISSANCE)|NACHNAME|"
        "FAMILIENNAME|APELLIDOS?|[PM]ATERNO|COGNOME|SOBRENOME|ACHTERNAAM|EFTERNAMN|ETTERNAVN|NAZWISKO|SUKUNIMI|ФАМИЛИЯ|姓"
    )
    presets = ("people", "surnames")
    typical_cardinality = 2_000
    levels = (
        Level("equal", 0.82, 0.001),
        Level("swapped", 0.01, 0.0003),
        Level(SUFFIX_LEVEL, 0.0005, 0.00001, variant_count=1),
        Level("one edit", 0.08, 0.0005, variant_count=10),
        Level("one name omitted", 0.02, 0.0002, variant_count=1),
        Level("two edits", 0.02, 0.003, variant_count=10),
        Level("shortened", 0.01, 0.0005, variant_count=3),
        Level("similar", 0.01, 0.005, is_agreement=False),
        Level("different", 0.0295, 0.98949, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        if sample.has_header(cls.header_pattern):
            return compute_name_shape_share(sample) > 0.5
        is_one_word = sample.mean_word_count < 1.5
        return is_one_word and compute_mean(is_surname(remove_spaces(sample.words))) >= MIN_LEXICON_SHARE

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        whole, first, last, skeleton = self._parts
        edits, min_length = self.count_edits(a, b), np.minimum(self.lengths[a], self.lengths[b])
        is_contained = [is_same_key(whole[x], part[y]) for x, y in ((a, b), (b, a)) for part in (first, last)]
        shares_name = [is_same_key(x[a], y[b]) for x in (first, last) for y in (first, last)]
        return {
            SUFFIX_LEVEL: self.has_same_base_name(a, b),
            "one edit": (edits == 1) & (np.maximum(self.lengths[a], self.lengths[b]) > 2),
            "one name omitted": np.any(is_contained, axis=0),
            "two edits": (edits == 2) & (min_length > 3),
            "shortened": self.is_prefix(a, b),
            "similar": is_same_key(skeleton[a], skeleton[b]) | np.any(shares_name, axis=0),
        }

    def build_blocking_keys(self) -> pl.Series:
        return self._skeletons.str.to_lowercase()

    def build_fallback_keys(self) -> pl.Series:
        return self.base_names + " " + self.base_names.str.head(3) + " -" + self.base_names.str.tail(4)

    @cached_property
    def _skeletons(self) -> pl.Series:
        """The initial and the next three consonants, which most respellings preserve."""
        names = remove_spaces(self.base_names)
        consonants = names.str.slice(1).str.replace_many({letter * 2: letter for letter in ascii_uppercase})
        return names.str.head(1) + consonants.str.replace_all("[AEIOUYHW]", "").str.head(3)

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        words = [self.encode_part(pattern) for pattern in (r"^(\S+)$", r"^(\S{4,}) ", r" (\S{3,})$")]
        return [*words, encode_keys(self._skeletons)]

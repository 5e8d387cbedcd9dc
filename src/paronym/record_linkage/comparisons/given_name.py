"""`given_name`: a first or middle name, which may be a nickname or an initial."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import ColumnSample, Level, LevelMasks, compute_mean, is_same_key, set_null
from paronym.record_linkage.comparisons.name import (
    MIN_NAME_COUNT,
    SUFFIX_LEVEL,
    NameComparison,
    compute_name_shape_share,
    is_given_name,
    load_nicknames,
)

MIN_LEXICON_SHARE = 0.4
# A title with no name, or an abbreviation for "no middle name" or "first name unknown".
_PLACEHOLDER_PATTERN = "^(?:MRS?|MS|MISS|DR|PROF|REV|SIR|DAME|LADY|LORD|RT|HON|REVEREND|MME|MLLE|NMN|NMI|FNU)$"


class GivenNameComparison(NameComparison):
    type_name = "given_name"
    header_pattern = (
        "(?:FIRST|GIVEN|MIDDLE|MIDL?|CHRISTIAN|FORE|F|M) ?(?:NAMES?|NM|INITIAL)|^FIRST$|^GIVEN$|^MIDDLE$|"
        "PRENOMS?|VORNAME|VOORNAAM|FORNAMN|FORNAVN|IMIE|ETUNIMI|ИМЯ|ОТЧЕСТВО|名"
    )
    typical_cardinality = 200
    levels = (
        Level("equal", 0.78, 0.005),
        Level("swapped", 0.01, 0.0003),
        Level(SUFFIX_LEVEL, 0.0005, 0.00001, variant_count=1),
        Level("nickname", 0.05, 0.002, variant_count=1),
        Level("one name omitted", 0.03, 0.0005, variant_count=1),
        Level("other middle name", 0.002, 0.0005, is_agreement=False, variant_count=1),
        Level("initial", 0.03, 0.002, variant_count=1),
        Level("shortened", 0.02, 0.001, variant_count=2),
        Level("one edit", 0.06, 0.002, variant_count=10),
        Level("two edits", 0.012, 0.008, variant_count=10),
        Level("related name", 0.005, 0.005, variant_count=3),
        Level("same initial", 0.0025, 0.06, is_agreement=False),
        Level("different", 0.003, 0.91869, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        if sample.has_header(cls.header_pattern):
            return compute_name_shape_share(sample) > 0.5
        is_diverse = sample.words.n_unique() >= min(MIN_NAME_COUNT, sample.filled_count / 2)
        return is_diverse and compute_mean(is_given_name(sample.words)) >= MIN_LEXICON_SHARE

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        names = super().parse_cells(cells, rules)
        return set_null(names, names.str.contains(_PLACEHOLDER_PATTERN))

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        (initial, stem, first, last, middle_initial), nicknames = self._parts, encode_nickname_pairs()
        edits, min_length = self.count_edits(a, b), np.minimum(self.lengths[a], self.lengths[b])
        has_same_initial, has_same_first = initial[a] == initial[b], is_same_key(first[a], first[b])
        has_middle_names = (middle_initial[a] != 0) & (middle_initial[b] != 0)
        is_called_by_middle_name = is_same_key(first[a], last[b]) | is_same_key(last[a], first[b])
        return {
            SUFFIX_LEVEL: self.has_same_base_name(a, b),
            "other middle name": has_same_first & has_middle_names & (middle_initial[a] != middle_initial[b]),
            "one name omitted": has_same_first | is_called_by_middle_name,
            "initial": has_same_initial & self._is_initial[a] | has_same_initial & self._is_initial[b],
            "nickname": np.isin(first[a] ^ first[b], nicknames.pairs),
            "one edit": (edits == 1) & (min_length > 1) & (self._is_alphabetic[a]),
            "shortened": self.is_prefix(a, b),
            "two edits": (edits == 2) & (min_length > 3),
            "related name": is_same_key(stem[a], stem[b]) | np.isin(first[a] ^ first[b], nicknames.siblings),
            "same initial": has_same_initial,
        }

    def build_blocking_keys(self) -> pl.Series:
        # One key, so that pairs of keys span two fields. A nickname usually begins as its name does.
        return self.base_names.str.extract(r"^(\S{1,3})")

    def build_fallback_keys(self) -> pl.Series:
        return self.base_names

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        return [self.encode_part(pattern) for pattern in (r"^(.)", r"^(\S{4})", r"^(\S+)", r" (\S{2,})$", r" (\S)")]

    @cached_property
    def _is_initial(self) -> np.ndarray:
        return self.values.str.contains(r"^[\p{Lu}\p{Ll}](?: |$)").to_numpy()

    @cached_property
    def _is_alphabetic(self) -> np.ndarray:
        """False for Chinese characters and the like, where one edit gives another name."""
        return ~self.values.str.contains(r"[\p{Han}\p{Hangul}]").to_numpy()


class NicknameKeys(NamedTuple):
    names: np.ndarray  # The hash of every name and nickname.
    pairs: np.ndarray  # The XOR of the hashes of each name and its nickname, which is symmetric.
    siblings: np.ndarray  # Likewise, for two nicknames of one name: BOB and ROBBY.


@cache
def encode_nickname_pairs() -> NicknameKeys:
    names, nicknames = (column.hash().to_numpy() for column in load_nicknames())
    siblings = load_nicknames().join(load_nicknames(), on="name").drop("name").select(pl.all().hash()).to_numpy()
    return NicknameKeys(np.union1d(names, nicknames), names ^ nicknames, np.unique(siblings[:, 0] ^ siblings[:, 1]))

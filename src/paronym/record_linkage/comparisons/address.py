"""`address`: a street address, or a part of one. Its numbers identify a dwelling, so they must agree exactly."""

from functools import cached_property

import numpy as np
import polars as pl

from paronym.measures import Scorer
from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    build_text_scorer,
    compute_mean,
    encode_keys,
    is_same_key,
    normalize_cells,
)

MIN_STREET_SHARE = 0.5
MIN_STREET_COSINE, MIN_PARTIAL_COSINE = 0.6, 0.35
_STREET_TYPES = {
    "STREET": "ST", "STRASSE": "STR", "AVENUE": "AVE", "AVENIDA": "AVE", "AV": "AVE", "ROAD": "RD", "DRIVE": "DR",
    "LANE": "LN", "COURT": "CT", "PLACE": "PL", "BOULEVARD": "BLVD", "BD": "BLVD", "CRESCENT": "CRES", "CIRCLE": "CIR",
    "CIRCUIT": "CCT", "CLOSE": "CL", "HIGHWAY": "HWY", "PARKWAY": "PKWY", "SQUARE": "SQ", "TERRACE": "TER",
    "CHEMIN": "CHE", "ULICA": "UL", "УЛИЦА": "УЛ",
}  # fmt: skip
_UNABBREVIATED_STREET_TYPES = ["WAY", "RUE", "CALLE", "VIA", "RUA", "JALAN"]
_STREET_SUFFIX_PATTERN = r"\w(?:STRASSE|STR|WEG|GASSE|PLATZ|ALLEE|RING|STRAAT|LAAN|GATAN|VEJ) \d|\d[丁号]"
_DIRECTIONS = {"NORTH": "N", "SOUTH": "S", "EAST": "E", "WEST": "W", "SAINT": "ST"}
_UNIT_WORD_PATTERN = r"\b(?:APT|APARTMENT|UNIT|SUITE|STE|FLAT|NO|NR)\b"
_NUMBER_PATTERN = r"\d+(?:[A-Z]\b)?"


class AddressComparison(ColumnComparison):
    type_name = "address"
    header_pattern = (
        r"\w*ADDR(?:ESS)?|ADRESSE?|ADRES|STREET|STRASSE|HAUSNUMMER|HOUSE (?:NO|NUMBER)|RUE|CALLE|DIRECCION|DOMICILIO|"
        r"INDIRIZZO|ENDERECO|ULICA|АДРЕС|住所|地址"
    )
    typical_cardinality = 5_000
    is_near_unique = True
    swap_group = "text"
    levels = (
        Level("equal", 0.78, 0.0002),
        Level("swapped", 0.01, 0.0001),
        Level("street respelled", 0.1, 0.0002, variant_count=3),
        Level("number omitted", 0.04, 0.0002),
        Level("other unit", 0.01, 0.0002),
        Level("other number", 0.02, 0.002),
        Level("partly similar", 0.02, 0.005, is_agreement=False),
        Level("different", 0.02, 0.9921, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        if sample.has_header(cls.header_pattern):
            return True
        street_types = "|".join([*_STREET_TYPES, *_STREET_TYPES.values(), *_UNABBREVIATED_STREET_TYPES])
        has_street_type = sample.words.str.contains(rf"\b(?:{street_types})\b|{_STREET_SUFFIX_PATTERN}")
        return compute_mean(has_street_type & sample.words.str.contains(r"[ \d]")) >= MIN_STREET_SHARE

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        addresses = normalize_cells(cells, rules).str.replace_all(r"STRASSE\b", "STR")
        addresses = addresses.str.replace_all(r"(\d)(?:ST|ND|RD|TH)\b", "$1").str.replace_all(_UNIT_WORD_PATTERN, "")
        abbreviations = {f" {word} ": f" {short} " for word, short in (_STREET_TYPES | _DIRECTIONS).items()}
        padded = " " + addresses.str.replace_all(" ", "  ", literal=True) + " "  # Each word has its own two spaces.
        return padded.str.replace_many(abbreviations).str.replace_all(" +", " ").str.strip_chars()

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        numbers, first, last, count = self._numbers
        edits, cosine = self.count_edits(a, b), 1 - self._street_scorer.score_pairs(a, b)
        has_streets = self._has_street[a] & self._has_street[b]
        has_same_numbers = numbers[a] == numbers[b]
        is_typo = (edits <= 2) & (np.minimum(self.lengths[a], self.lengths[b]) > 3 * edits)
        is_same_street = has_streets & (cosine >= MIN_STREET_COSINE)
        shares_number = np.any([is_same_key(x[a], y[b]) for x in (first, last) for y in (first, last)], axis=0)
        lacks_number = (count[a] != count[b]) & (shares_number | (np.minimum(count[a], count[b]) == 0))
        return {
            "street respelled": has_same_numbers & (is_same_street | is_typo | (cosine >= 0.45) & (count[a] > 0)),
            "number omitted": is_same_street & lacks_number,
            "other unit": is_same_street & shares_number,
            "other number": is_same_street | (~has_streets & (edits == 1)),
            "partly similar": has_streets & (cosine >= MIN_PARTIAL_COSINE),
        }

    @cached_property
    def _streets(self) -> pl.Series:
        return self.values.str.replace_all(_NUMBER_PATTERN, "").str.replace_all(" ", "", literal=True)

    @cached_property
    def _has_street(self) -> np.ndarray:
        return (self._streets != "").to_numpy()

    @cached_property
    def _street_scorer(self) -> Scorer:
        return build_text_scorer("tfidf(q=3, pad=true)", self._streets)

    @cached_property
    def _numbers(self) -> list[np.ndarray]:
        """Each address's numbers in sorted order, its first and last number, and their count."""
        numbers = self.values.str.replace_all(r"(\d) ([A-D])\b", "$1$2").str.extract_all(_NUMBER_PATTERN).list
        keys = numbers.sort().list.join(" "), numbers.first(), numbers.last()
        return [*map(encode_keys, keys), numbers.len().to_numpy()]

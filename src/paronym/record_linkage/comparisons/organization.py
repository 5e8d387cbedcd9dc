"""`organization`: the name of a company or an institution."""

from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from paronym.record_linkage.comparisons.base import (
    ColumnSample,
    Level,
    LevelMasks,
    compute_mean,
    encode_keys,
    is_same_key,
    normalize_cells,
    remove_spaces,
)
from paronym.record_linkage.comparisons.text import TextComparison

MIN_KEYWORD_SHARE = 0.3
MAX_MEAN_WORD_COUNT = 12
_KEYWORD_PATTERN = (
    r"\b(?:INC|INCORPORATED|CORP|CORPORATION|CO|COMPANY|LTD|LIMITED|LLC|LLP|L ?P|PLC|GMBH|AG|KG|S ?A|SAS|SARL|SRL|SPA|"
    r"[BN] ?V|OY|PTY|BHD|ООО|GROUP|HOLDINGS?|FUND|TRUST|BANK|PARTNERS|ASSOCIATION|FOUNDATION|UNIVERSITY|INSTITUTE|"
    r"COLLEGE|SCHOOL|ACADEMY|HOSPITAL|CLINIC|CENTER|CENTRE)\b|会社|公司"
)
_LONG_LEGAL_FORMS = ["CORPORATION", "INCORPORATED", "LIMITED", "COMPANY"]
_ACRONYM_STOP_WORD_PATTERN = r"\b(?:OF|AND|THE|FOR|DE|DES|DU|LA|ET|UND|FUR)\b"


class OrganizationComparison(TextComparison):
    type_name = "organization"
    header_pattern = (
        "COMPANY|ORG|ORGANI[SZ]ATION|EMPLOYER|SUPPLIER|VENDOR|PAYEE|BUSINESS|FIRMA?|AFFILIATION|INSTITUTION|"
        "ENTREPRISE|SOCIETE|RAISON SOCIALE|EMPRESA|RAZON SOCIAL|RAGIONE SOCIALE|UNTERNEHMEN"
    )
    presets = ("companies",)
    typical_cardinality = 1_000
    levels = (
        Level("equal", 0.55, 0.001),
        Level("swapped", 0.005, 0.0001),
        Level("other legal form", 0.1, 0.0002, variant_count=2),
        Level("acronym", 0.02, 0.0002, variant_count=2),
        Level("one edit", 0.06, 0.0003, variant_count=20),
        Level("two edits", 0.03, 0.001, variant_count=20),
        Level("very similar", 0.05, 0.0005),
        Level("shortened", 0.04, 0.001, is_agreement=False),
        Level("similar", 0.04, 0.002, is_agreement=False),
        Level("partly similar", 0.03, 0.005, is_agreement=False),
        Level("slightly similar", 0.025, 0.02, is_agreement=False),
        Level("different", 0.05, 0.9687, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        if sample.has_header(cls.header_pattern):
            return sample.compute_share(r"^\D*$|\p{L}{2}.*\s|\p{L}{5}") > 0.5
        has_keywords = compute_mean(sample.words.str.contains(_KEYWORD_PATTERN)) >= MIN_KEYWORD_SHARE
        return has_keywords and sample.mean_word_count <= MAX_MEAN_WORD_COUNT

    @cached_property
    def base_names(self) -> pl.Series:
        """The values without their legal forms."""
        return normalize_cells(_correct_legal_forms(self.values), "companies").replace("", None).fill_null(self.values)

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        names, acronyms = self._keys
        is_acronym = is_same_key(names[a], acronyms[b]) | is_same_key(names[b], acronyms[a])
        return {"other legal form": names[a] == names[b], "acronym": is_acronym} | super().compare_values(a, b)

    def build_blocking_keys(self) -> pl.Series:
        return self.base_names + " " + build_acronyms(self.base_names).fill_null("")

    @cached_property
    def _keys(self) -> tuple[np.ndarray, np.ndarray]:
        return encode_keys(remove_spaces(self.base_names)), encode_keys(build_acronyms(self.base_names))


def _correct_legal_forms(names: pl.Series) -> pl.Series:
    """Correct one typo in a final CORPORATION or the like, so that it is dropped as the right spelling is."""
    last_words = names.str.extract(r" (\S{6,13})$")
    distinct = last_words.drop_nulls().unique()
    distances = process.cdist(distinct.to_list(), _LONG_LEGAL_FORMS, scorer=OSA.distance, score_cutoff=1)
    rows, forms = np.nonzero(distances == 1)
    corrections = last_words.replace_strict(
        distinct[rows], pl.Series(_LONG_LEGAL_FORMS)[forms], default=None, return_dtype=pl.String
    )
    return (names.str.strip_suffix(last_words) + corrections).fill_null(names)


def build_acronyms(names: pl.Series) -> pl.Series:
    """Return the initials of each name that has from two to eight significant words, and otherwise null."""
    initials = names.str.replace_all(_ACRONYM_STOP_WORD_PATTERN, "").str.replace_all(r"\s*(\S)\S*\s*", "$1")
    return initials.str.extract(r"^(\p{L}{2,8})$")

"""Qualifiers: the numbers and marks that distinguish two names although they differ by only a character or two.

A *number* is a run of digits or a Roman numeral. Names of one entity have the same numbers, so these are a blocking
key. A *mark* is less reliable: an initial, the letter of 14A, an OCR digit inside a word, or a numeral that is also an
initial or a name (V, LI). Marks conflict if each name has one that the other lacks, or if an enumerator is missing
(FUND V, 14A).
"""

from typing import Any

import numpy as np
import polars as pl

from paronym.normalization.expression import legal_form
from paronym.normalization.legal_forms import LEGAL_FORMS
from paronym.normalization.steps import WORD_CHARACTERS

# Below 400, which excludes MIX and DI. C with one more letter is an abbreviation (CV), not a numeral.
_ROMAN_UNITS_PATTERN, _ROMAN_TENS_PATTERN = "(?:IX|IV|V?I{0,3})", "(?:XC|XL|L?X{0,3})"
_ROMAN_NUMERAL_PATTERN = f"^C{{0,3}}{_ROMAN_TENS_PATTERN}{_ROMAN_UNITS_PATTERN}$"
_NOT_NUMERALS = ["L", "C", "CI", "CV", "CX", "CL", "CC"]
_AMBIGUOUS_NUMERALS = ["I", "V", "X", "VI", "XI", "LI", "LV", "LX", "XL", "LIV"]
_SUFFIXES = ["JR", "SR", "BIS", "TER"]  # Of a person, or of a house number.

# After one of these, a mark is an enumerator, which cannot be omitted.
_ENUMERATION_WORDS = """ACT ASSOCIATES BLOCK BOOK BUILDING CAPITAL CHAPTER CLASS FINANCE FINANCING FUND FUNDING GRADE
HOLDINGS INVESTMENTS INVESTORS LEVEL PART PARTNERS PHASE PORTFOLIO PROPERTIES SECTION SERIES STAGE TIER TITLE TRUST
TYPE UNIT VENTURES VOL VOLUME"""
_COMPANY_SUFFIXES = ["INC", "CORP", "CO", "LTD", "LLC", "LLP", "LLLP", "LP", "PLC", "GMBH"]

_CASED_LETTER_PATTERN = r"[\p{Lu}\p{Ll}]"  # A single Chinese character is a word, not an initial.
_MARK_PATTERN = rf"(?:{_CASED_LETTER_PATTERN}|[IVXLCivxlc]+\p{{L}}?|(?i:{'|'.join(_SUFFIXES)}))"
_PREFILTER_PATTERN = rf"\d|(?:^|[^{WORD_CHARACTERS}]){_MARK_PATTERN}(?:[^{WORD_CHARACTERS}]|$)"
_word = pl.col("word")


def extract_numbers(names: pl.Series) -> pl.Series:
    """Return each name's numbers in order, joined by spaces."""
    is_numeral = _is_numeral(_word) & ~_word.is_in(_AMBIGUOUS_NUMERALS)
    digits = _word.str.extract_all(r"\d+").list.join(" ")
    number = pl.when(is_numeral).then(_word).when(_word.str.contains(r"\d") & ~_is_ocr_error()).then(digits)
    numbers = _tokenize_names(names).select("name", number=number).drop_nulls()
    joined = numbers.group_by("name").agg(pl.col("number").str.join(" ")).collect()
    return pl.repeat("", len(names), eager=True).scatter(joined["name"], joined["number"])


def encode_qualifiers(names: pl.Series, spellings: pl.Series) -> np.ndarray:
    """Encode each name as three bitsets for `has_qualifier_conflict`. `spellings` are the names before normalization.

    The bitsets hold its marks, the marks that a matching name must also have, and the initials to which its other
    words could be abbreviated (John to J, BV to B. V.).
    """
    is_ambiguous, has_digit = _word.is_in(_AMBIGUOUS_NUMERALS), _word.str.contains(r"\d")
    is_letter = _word.str.contains(f"^{_CASED_LETTER_PATTERN}$")
    short_runs = _word.str.replace_all(r"\p{L}{3,}", "")
    digit_affixes = pl.when(_is_ocr_error()).then(short_runs).otherwise(short_runs.str.replace_all(r"\d", ""))
    marks = (
        pl.when(is_ambiguous | is_letter | _word.is_in(_SUFFIXES))
        .then(pl.concat_list(_word))
        .when(has_digit)
        .then(digit_affixes.str.split(""))
    )

    letters = pl.when(_word.str.len_chars() <= 3).then(_word).otherwise(_word.str.head(1))
    initials = pl.when(~(is_ambiguous | is_letter | has_digit)).then(letters.str.split(""))
    required = pl.when(_is_enumerator(is_ambiguous, is_letter)).then(marks)

    words = _tokenize_names(_restore_legal_form(names, spellings))
    lists = words.select("name", marks=marks, required=required, initials=initials).collect()
    return np.stack([_build_bitsets(lists["name"], column, len(names)) for column in lists.drop("name")], axis=1)


def has_qualifier_conflict[Bits: (np.ndarray, list[int])](a: Bits, b: Bits) -> Any:
    """Test two rows of `encode_qualifiers`, or many rows transposed, for a conflict. Kernels also compile this."""
    marks, required, initials = 0, 1, 2
    only_a = a[marks] & ~b[marks] & ~(b[initials] & ~a[initials])
    only_b = b[marks] & ~a[marks] & ~(a[initials] & ~b[initials])
    missing = (only_a & a[required]) | (only_b & b[required])
    return ((only_a != 0) & (only_b != 0)) | (missing != 0)


def _tokenize_names(names: pl.Series) -> pl.LazyFrame:
    """Return (`name`, `word`) rows in order, where `name` is an index. A zero among letters is read as an O."""
    upper = pl.col("text").str.to_uppercase().str.replace_all(r"\b([VX]*III?)([A-H])\b", "$1 $2")  # FUND IIA
    words = upper.str.extract_all(f"[{WORD_CHARACTERS}]+")
    rows = names.to_frame("text").lazy().with_row_index("name")
    rows = rows.filter(pl.col("text").str.contains(_PREFILTER_PATTERN)).select("name", word=words).explode("word")
    has_only_zeros = _word.str.contains(r"^0*(?:\p{L}0*){3,}$")
    return rows.with_columns(word=pl.when(has_only_zeros).then(_word.str.replace_all("0", "O")).otherwise(_word))


def _restore_legal_form(names: pl.Series, spellings: pl.Series) -> pl.Series:
    """Restore a legal form that was stripped after an ambiguous numeral, since it disambiguates the numeral."""
    rows = names.str.contains(f" (?:{'|'.join(_AMBIGUOUS_NUMERALS)})$").arg_true()
    if spellings.dtype != pl.String or not len(rows):
        return names
    forms = pl.select(legal_form(pl.lit(spellings.gather(rows)))).to_series()
    return names.clone().scatter(rows, names.gather(rows) + " " + forms.fill_null(""))


def _is_enumerator(is_ambiguous: pl.Expr, is_letter: pl.Expr) -> pl.Expr:
    """Test whether a mark numbers an item of a series, as in FUND V, ACME V LLC, 14A, FUND III A and CLASS B."""
    previous, following = (_word.shift(n).over("name").fill_null("") for n in (1, -1))
    follows_keyword = previous.is_in(_ENUMERATION_WORDS.split())
    precedes_legal_form = following.is_in(_COMPANY_SUFFIXES) & (previous.str.len_chars() > 1)
    follows_number = previous.str.contains(r"\d$") | (_is_numeral(previous) & (previous.str.len_chars() > 1))
    begins_legal_form = (_word + following).is_in([*LEGAL_FORMS, "LL", "CV", "GP"])  # The L of L.P.
    is_suffix = _word.str.contains(r"\d\p{L}$") & ~_is_ocr_error()
    return (
        (is_ambiguous & (follows_keyword | previous.is_in(list(LEGAL_FORMS)) | precedes_legal_form))
        | (is_letter & (follows_keyword | follows_number) & ~begins_legal_form)
        | is_suffix
    )


def _is_numeral(word: pl.Expr) -> pl.Expr:
    return word.str.contains(_ROMAN_NUMERAL_PATTERN) & ~word.is_in(_NOT_NUMERALS)


def _is_ocr_error() -> pl.Expr:
    """Test for a word such as APP1E: single digits between letters, with at least four letters per digit."""
    is_among_letters = _word.str.contains(r"^\p{L}+(?:\d\p{L}+)+$")
    return is_among_letters & (_word.str.len_chars() >= 5 * _word.str.count_matches(r"\d"))


def _build_bitsets(name_indices: pl.Series, marks: pl.Series, name_count: int) -> np.ndarray:
    """Return the union of each name's `marks` as a bitset. No two marks of one alphabet share a bit."""
    exploded = pl.DataFrame({"name": name_indices, "mark": marks}).explode("mark").drop_nulls()
    distinct = exploded["mark"].unique()
    masks = pl.Series([1 << _get_bit_index(mark) for mark in distinct], dtype=pl.UInt64)
    bits = exploded["mark"].replace_strict(distinct, masks)
    bitsets = np.zeros(name_count, np.uint64)
    np.bitwise_or.at(bitsets, exploded["name"].to_numpy(), bits.cast(pl.UInt64).to_numpy())
    return bitsets


def _get_bit_index(mark: str) -> int:
    if len(mark) == 1:
        return ord(mark) % 64
    return 32 + (_AMBIGUOUS_NUMERALS + _SUFFIXES).index(mark)  # Between Z (bit 26) and the digits (48 up).

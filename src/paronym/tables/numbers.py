"""Numbers in text: decimal and thousands separators, numeric keys, and natural sort order."""

import polars as pl

from paronym.io.text_casts import cast_to_text

_COMMA_THOUSANDS_PATTERN = r"^[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$"
_POINT_THOUSANDS_PATTERN = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
AMBIGUOUS_COMMA_PATTERN = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_AMBIGUOUS_POINT_PATTERN = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


def find_ambiguous_points(text: pl.Series, is_semicolon_separated: bool) -> pl.Series:
    """Mark values such as "1.700" in a column whose other values are all integers.

    Unless `is_semicolon_separated`, one of those integers must be nonzero.
    """
    is_ambiguous = text.str.contains(_AMBIGUOUS_POINT_PATTERN)
    other_values = text.filter(~is_ambiguous)
    has_evidence = is_semicolon_separated or other_values.str.contains("[1-9]").any()
    return is_ambiguous & (other_values.str.contains(r"^[+-]?\d+$").all() and has_evidence)


def strip_thousands_separators(text: pl.Series) -> pl.Series | None:
    """Remove the thousands separators. Return None if `text` does not determine which character that is."""
    has_comma, point_counts = text.str.contains(","), text.str.count_matches(".", literal=True)
    commas_group_digits = (text.str.contains(_COMMA_THOUSANDS_PATTERN) | (~has_comma & (point_counts <= 1))).all()
    points_group_digits = (text.str.contains(_POINT_THOUSANDS_PATTERN) | (point_counts == 0)).all()
    if commas_group_digits and not (points_group_digits and has_comma.any()):
        return text.str.replace_all(",", "")
    if points_group_digits and not commas_group_digits:
        return text.str.replace_all(".", "", literal=True)
    return None


def align_key_columns(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Convert two key columns to a common form, so that "01" from a CSV file equals 1 from a sheet.

    Text is compared with numbers by value. Two text columns are compared by value only if one has no leading zeros,
    as after a spreadsheet import, and stripping them merges no two keys of the other.
    """
    if pl.String not in (left.dtype, right.dtype):
        return left, right
    if left.dtype.is_numeric() or right.dtype.is_numeric():
        return _normalize_number_text(cast_to_text(left)), _normalize_number_text(cast_to_text(right))
    texts = strip_float_suffix(cast_to_text(left)), strip_float_suffix(cast_to_text(right))
    stripped = _strip_leading_zeros(texts[0]), _strip_leading_zeros(texts[1])
    is_one_unpadded = any(a.equals(b) for a, b in zip(texts, stripped, strict=True))
    keys_stay_distinct = all(a.n_unique() == b.n_unique() for a, b in zip(texts, stripped, strict=True))
    return stripped if is_one_unpadded and keys_stay_distinct else texts


def strip_float_suffix(text: pl.Series) -> pl.Series:
    """Strip the ".0" that pandas appends to every integer in a column with a null, as in 75001.0."""
    pattern = r"^-?\d+\.0$"
    is_candidate = text.has_nulls() and text.drop_nulls().head(1).str.contains(pattern).all()
    return text.str.strip_suffix(".0") if is_candidate and text.str.contains(pattern).all() else text


def rank_natural_order(values: pl.Series) -> pl.Series:
    """Return dense ranks in natural sort order, in which R2 precedes R10."""
    if values.dtype == pl.String:
        values = values.str.replace_all(r"\d+", "0" * 12 + "$0").str.replace_all(r"0*(\d{13})", "${1}") + "\0" + values
    return values.rank("dense")


def _strip_leading_zeros(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^0+(\d+)$", "$1")


def _normalize_number_text(text: pl.Series) -> pl.Series:
    """Canonicalize 007 to 7 and 2,50 to 2.5. The result stays text, because a float would round a long ID."""
    stripped = text.str.replace(r"^\+?(-?)0*(\d+(?:[.,]\d+)?)$", "${1}${2}")
    stripped = stripped.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
    return stripped.str.replace(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", "${1}${2}")

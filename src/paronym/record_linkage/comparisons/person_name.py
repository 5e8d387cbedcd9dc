"""`person_name`: a full name. In a table of people it is split into a given name and a family name."""

import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import ColumnSample, compute_mean
from paronym.record_linkage.comparisons.name import compute_name_shape_share, is_given_name, is_surname, parse_names
from paronym.record_linkage.comparisons.text import TextComparison

MIN_LEXICON_SHARE = 0.4
COMMON_SURNAME_RANK = 1_000
MIN_ORDER_MARGIN = 0.1  # A smaller difference between the lexicon scores of the two ends is inconclusive.
MIN_CARDINALITY_RATIO = 1.5
# These name a person who is an attribute of the row's entity, such as the contact at a supplier.
ROLE_HEADER_PATTERN = "CONTACT|AUTHORS?|OWNER|DIRECT(?:OR|ED)|WRITER|MANAGER|ARTIST|EDITORS?|ANSPRECHPARTNER|CONTACTO"
_PARTICLE_PATTERN = "^(?:DE|DEL|DELLA|DI|DA|DOS|DU|LA|LE|VAN|VON|DER|DEN|TER|AL|EL|BIN|BINTI|MC|MAC|ST)$"
_UNSPACED_NAME_PATTERN = r"^(\p{Han}{2}\B|[\p{Han}\p{Hangul}])([\p{Han}\p{Hangul}]{2})$|^([\p{Han}\p{Hangul}])(\S)$"


class PersonNameComparison(TextComparison):
    type_name = "person_name"
    header_pattern = "FULL ?NAME|PERSON|PATIENT|NOM PRENOM|NOM COMPLET|NOMBRE COMPLETO|ФИО|姓名|氏名|이름|성명"
    presets = ("people",)
    typical_cardinality = 10_000

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        if compute_name_shape_share(sample) < 0.8:
            return False
        if sample.has_header(cls.header_pattern):
            return True
        names = parse_names(sample.cells, "fold")
        first, last = _extract_end_words(names)
        has_given_name = (is_given_name(first) | is_given_name(last)) & names.str.contains(" ")
        if compute_mean(has_given_name) < MIN_LEXICON_SHARE or compute_mean(names.str.count_matches(" ")) > 2.5:
            return False
        # In JOHN DEERE TRACTOR, the other end is no surname.
        return compute_mean(is_given_name(first) & is_surname(last) | is_given_name(last) & is_surname(first)) >= 0.3

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        return parse_names(cells, rules)


def split_person_names(cells: pl.Series, rules: Normalization) -> pl.DataFrame:
    """Split the distinct names of one table into the columns `given` and `family`."""
    names = parse_names(cells, rules).fill_null("").str.replace(_UNSPACED_NAME_PATTERN, "$1$3 $2$4")
    suffixes = names.str.extract("( (?:JR|SR|II|III|IV))$").fill_null("")
    names = names.str.strip_suffix(suffixes)

    # The words before a comma are the family name, unless only a suffix or a degree follows it.
    word_counts = names.str.count_matches(" ") + 1
    comma_offsets = parse_names(cells.str.extract("^([^,]+),"), rules).str.strip_suffix(suffixes).str.count_matches(" ")
    has_comma = (comma_offsets + 1 < word_counts).fill_null(False)
    is_unspaced_script = names.str.contains(r"^[\p{Han}\p{Hangul}]")
    is_family_first = is_unspaced_script | _is_family_first(names.filter(~has_comma))

    rows = pl.DataFrame({"word": names.str.split(" "), "comma": comma_offsets.set(~has_comma, None)})
    words = rows.with_columns(is_family_first=is_family_first).with_row_index("name").explode("word")
    word, is_family = pl.col("word"), pl.col("is_family")
    parts = {"given": word.filter(~is_family).str.join(" "), "family": word.filter(is_family).str.join(" ")}
    frame = _mark_family_words(words).group_by("name").agg(**parts).sort("name")
    return frame.select("given", family=pl.col("family") + suffixes)


def _mark_family_words(words: pl.DataFrame) -> pl.DataFrame:
    """Add `is_family`. A middle word is a family name if the table has it more often in that position."""
    offset, last_offset = pl.int_range(pl.len()).over("name"), pl.len().over("name") - 1
    family_offset = pl.when("is_family_first").then(0).otherwise(last_offset)
    words = words.with_columns(
        before_comma=offset <= pl.col("comma"),
        is_family_end=offset == family_offset,
        is_given_end=offset == last_offset - family_offset,
    )
    family_count, given_count = (
        (pl.col(end) & pl.col("comma").is_null()).sum().over("word") for end in ("is_family_end", "is_given_end")
    )
    is_likely_family = (family_count > given_count) & (pl.col("word").str.len_chars() > 1)
    is_middle_family = ~pl.col("is_given_end") & (is_likely_family | pl.col("word").str.contains(_PARTICLE_PATTERN))
    is_family_end = pl.col("is_family_end") & (~pl.col("is_given_end") | (family_count > given_count))
    return words.with_columns(is_family=pl.coalesce("before_comma", is_family_end | is_middle_family))


def _is_family_first(names: pl.Series) -> bool:
    """Decide the order by the lexicons, or else by cardinality: family names are usually the more diverse."""
    first, last = _extract_end_words(names)
    first_score, last_score = (
        compute_mean(is_given_name(words)) - compute_mean(is_surname(words, COMMON_SURNAME_RANK)) / 2
        for words in (first, last)
    )
    if abs(first_score - last_score) > MIN_ORDER_MARGIN:
        return last_score > first_score
    return first.n_unique() > MIN_CARDINALITY_RATIO * last.n_unique()


def _extract_end_words(names: pl.Series) -> tuple[pl.Series, pl.Series]:
    return names.str.extract(r"^(\S+)"), names.str.extract(r"(\S+)$")

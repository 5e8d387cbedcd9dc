"""`date` and `birth_date`: a date or a year, in any format, or in separate columns for year, month and day.

A parsed value is YYYYMMDD, with zeros for an unknown month or day. It need not exist: 31/02/1990 is a typo of a date.
"""

from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.comparisons.base import (
    ColumnComparison,
    ColumnSample,
    Level,
    LevelMasks,
    compute_mean,
    set_null,
)

DatePart = Literal["year", "month", "day"]

CENTURY_PIVOT = 30  # A smaller two-digit year is after 2000. The level "reformatted" allows for a wrong guess.
MIN_BIRTH_YEAR_SPREAD = 15  # The interquartile range, in years, above which dates are probably birth dates.
MAX_DATE_LETTER_COUNT = 6  # Beside the month, as in "Tue 3rd May 1990". "1990 World Cup" is no date.
_SERIAL_EPOCH = pl.date(1899, 12, 30)  # Day 0 of spreadsheets.
_PLACEHOLDER_PATTERN = r"^(?:000[01]|9999)|^(?:19000101|1899123[01]|18000101|17530101)$"
_TIME_PATTERN = r"[T ]\s*\d{1,2}:\d\d.*$"
# The beginning of each month's name in English, French, German, Spanish, Portuguese, Italian and Dutch.
_MONTH_PATTERNS = (
    "JAN|JÄN|ENE|GEN", "FEB|F[EÉ]V", "M[AÄ]R|MAA|MRT|MRZ", "APR|AVR|ABR", "MA[YIG]|MEI", "JUN|JUIN|GIU",
    "JUL|JUIL|LUG", "AUG|AO[UÛ]|AGO", "SEP|SET", "O[CKTU]T", "NOV", "D[EÉI][CZ]",
)  # fmt: skip


class DateComparison(ColumnComparison):
    type_name = "date"
    header_pattern = r"DATE|\w*DATUM|FECHA|DATA|ДАТА|YEAR|YR|JAHR|ANNEE|ANO|ANNO|TIMESTAMP|CREATED|UPDATED|RELEASED"
    typical_cardinality = 30
    is_text = False
    levels: ClassVar[tuple[Level, ...]] = (
        Level("equal", 0.7, 0.02),
        Level("reformatted", 0.01, 0.0002),
        Level("less precise", 0.02, 0.002),
        Level("one edit", 0.02, 0.002),
        Level("other year", 0.01, 0.003, is_agreement=False),
        Level("two edits", 0.01, 0.02, is_agreement=False),
        Level("within 1 year", 0.1, 0.08, is_agreement=False),
        Level("within 2 years", 0.04, 0.06, is_agreement=False),
        Level("within 5 years", 0.04, 0.15, is_agreement=False),
        Level("within 10 years", 0.03, 0.2, is_agreement=False),
        Level("different", 0.04, 0.4858, is_agreement=False),
    )

    @classmethod
    def compute_valid_share(cls, sample: ColumnSample) -> float:
        is_prose = _replace_month_names(sample.cells).str.count_matches(r"\p{L}") > MAX_DATE_LETTER_COUNT
        dates = set_null(_parse_dates(sample.cells), is_prose)
        if not sample.has_header(cls.header_pattern):  # Many other numbers parse as years or serial dates.
            is_plausible = dates.str.contains(r"^(?:1[6-9]\d|20[0-3])\d(?:0\d|1[0-2])(?:[0-2]\d|3[01])$")
            dates = dates.set(~is_plausible.fill_null(False) | sample.cells.str.contains(r"^\d{5}(?:\.\d+)?$"), None)
        return compute_mean(dates.is_not_null())

    @classmethod
    def combine_columns(cls, columns: list[pl.Series]) -> pl.Series:
        if len(columns) == 1:
            return columns[0]
        year, *month_and_day = (column.str.strip_chars().str.strip_suffix(".0") for column in columns)
        year = year.str.replace(r"^(\d\d)$", "19$1")
        parts = [year, *(part.fill_null("0") for part in month_and_day)]
        return pl.select(pl.concat_str(parts, separator="-")).to_series()

    @classmethod
    def parse_cells(cls, cells: pl.Series, rules: Normalization) -> pl.Series:
        dates = _parse_dates(cells)
        return set_null(dates, dates.str.contains(_PLACEHOLDER_PATTERN))

    def compare_values(self, a: np.ndarray, b: np.ndarray) -> LevelMasks:
        year, month, day = self._parts
        year_gap, are_complete = np.abs(year[a] - year[b]), (day[a] > 0) & (day[b] > 0)
        edits = self.count_edits(a, b)
        has_same_day = (month[a] == month[b]) & (day[a] == day[b])
        is_transposed = (month[a] == day[b]) & (day[a] == month[b])
        # January 1 often stands for an unknown day.
        has_only_year = (month <= 1) & (day <= 1)
        is_compatible = has_only_year[a] | has_only_year[b] | ((month[a] == month[b]) & ~are_complete)
        return {
            "reformatted": are_complete & (year_gap % 100 == 0) & (has_same_day | is_transposed),
            "less precise": (year_gap == 0) & is_compatible,
            "one edit": are_complete & (edits == 1),
            "other year": has_same_day & are_complete & ~has_only_year[a],
            "two edits": are_complete & (edits == 2),
            "within 1 year": year_gap <= 1,
            "within 2 years": year_gap <= 2,
            "within 5 years": year_gap <= 5,
            "within 10 years": year_gap <= 10,
        }

    def build_fallback_keys(self) -> pl.Series:
        return self.values.str.head(4) + "0000"

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        digits = self.values.cast(pl.Int32).to_numpy()
        return digits // 10_000, digits // 100 % 100, digits % 100


class BirthDateComparison(DateComparison):
    type_name = "birth_date"
    header_pattern = (
        r"\w*BIRTH\w*|DOB|YOB|BORN|BDAY|GEB\w*|NAISSANCE|DDN|NAC(?:IMIENTO)?|NASC\w*|URODZENIA|"
        r"РОЖДЕНИЯ|生年月日|出生\w*"
    )
    typical_cardinality = 1_000
    is_near_unique = True
    levels = (
        Level("equal", 0.86, 0.001),
        Level("reformatted", 0.02, 0.00005),
        Level("less precise", 0.02, 0.0002),
        Level("one edit", 0.04, 0.001),
        Level("other year", 0.01, 0.003, is_agreement=False),
        Level("two edits", 0.005, 0.02, is_agreement=False),
        Level("within 1 year", 0.035, 0.04, is_agreement=False),
        Level("within 2 years", 0.012, 0.03, is_agreement=False),
        Level("within 5 years", 0.007, 0.09, is_agreement=False),
        Level("within 10 years", 0.003, 0.14, is_agreement=False),
        Level("different", 0.003, 0.69775, is_agreement=False),
    )

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        """Require a header. Without one, `infer_types` tests the dates with `has_birth_year_spread`."""
        return sample.has_header(cls.header_pattern) and super().is_type_of(sample)


def has_birth_year_spread(sample: ColumnSample) -> bool:
    years = _parse_dates(sample.cells).drop_nulls().str.head(4).cast(pl.Int32).to_numpy()
    return len(years) > 0 and np.ptp(np.quantile(years, [0.25, 0.75])) >= MIN_BIRTH_YEAR_SPREAD


def classify_date_part(sample: ColumnSample) -> DatePart | None:
    """Return the part of a date that a column could hold on its own."""
    numbers = _replace_month_names(sample.cells).str.strip_chars("m ").cast(pl.Float64, strict=False)
    if compute_mean(numbers.is_between(1_000, 2_100).fill_null(False)) > 0.8:
        return "year"
    if compute_mean(numbers.is_between(0, 31).fill_null(False)) < 0.8:
        return None
    if sample.has_header("DAY|DD|TAG|JOUR|DIA") or compute_mean(numbers > 12) > 0.2:
        return "day"
    return "month"


def _parse_dates(cells: pl.Series) -> pl.Series:
    """Parse each cell on its own. Only the order of day and month is decided for the whole column."""
    text = _replace_month_names(cells.str.replace(_TIME_PATTERN, "").str.strip_chars()).alias("text")
    cell, numbers = pl.col("text"), pl.col("text").str.extract_all(r"\d+")
    first, second, third = (pl.col(name) for name in ("first", "second", "third"))
    frame = text.to_frame().with_columns(
        **{name: numbers.list.get(index, null_on_oob=True) for index, name in enumerate(("first", "second", "third"))},
        count=numbers.list.len(),
    )

    x, y, z = (part.cast(pl.Int64, strict=False) for part in (first, second, third))
    is_year_first, has_three = first.str.len_chars() == 4, pl.col("count") == 3
    is_numeric_year_last = has_three & ~is_year_first & ~cell.str.contains("m")
    day_first_votes = ((x > 12).cast(pl.Int32) - (y > 12).cast(pl.Int32)).filter(is_numeric_year_last).sum()
    is_day_first_column = (day_first_votes > 0) | ((day_first_votes == 0) & ~cell.str.contains("/"))
    is_month_first = (
        pl.when(cell.str.contains("m"))
        .then(cell.str.contains(r"^\D*m"))
        .otherwise((y > 12) | ((x <= 12) & ~is_day_first_column))
    )
    full_year = z + pl.when(z < CENTURY_PIVOT).then(2000).otherwise(1900)
    year = pl.when(third.str.len_chars() == 2).then(full_year).when(third.str.len_chars() == 4).then(z)

    serial = (_SERIAL_EPOCH + pl.duration(days=x.clip(0, 99_999))).dt.strftime("%Y%m%d").cast(pl.Int64)
    is_serial = cell.str.contains(r"^\d{5}(?:\.\d+)?$")
    is_small_serial = cell.str.contains(r"^\d{1,4}$") & (is_serial.mean() > 0.5)
    is_compact = cell.str.contains(r"^\d{8}$")
    is_compact_year_last = (is_compact & ~cell.str.contains("^(?:1[5-9]|20)")).sum() > is_compact.sum() / 2
    digits = (
        pl.when(is_serial | is_small_serial)
        .then(serial)
        .when(is_compact & is_compact_year_last)
        .then(_join_parts(x % 10_000, x // 10_000 % 100, x // 1_000_000))
        .when(is_compact)
        .then(x)
        .when(is_year_first & (pl.col("count") <= 3))
        .then(_join_parts(x, y.fill_null(0), z.fill_null(0)))
        .when(has_three & is_month_first)
        .then(_join_parts(year, x, y))
        .when(has_three)
        .then(_join_parts(year, y, x))
        .when((pl.col("count") == 2) & (second.str.len_chars() == 4))
        .then(_join_parts(y, x, pl.lit(0)))
    )
    return frame.select(digits.cast(pl.String).str.zfill(8)).to_series()


def _join_parts(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    return pl.when((month < 40) & (day < 100)).then(year * 10_000 + month * 100 + day)


def _replace_month_names(cells: pl.Series) -> pl.Series:
    """Convert to upper case, and replace each month's name by "m" and its number."""
    cells = cells.str.to_uppercase()
    if cells.str.contains("[A-Z]{3}").any():
        for number, pattern in enumerate(_MONTH_PATTERNS, 1):
            cells = cells.str.replace(rf"(^|\P{{L}})(?:{pattern})\p{{L}}{{0,7}}", f"${{1}} m{number} ")
    return cells

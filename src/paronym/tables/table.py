"""`Table`: column lookup, and validated conversion of columns to the types that functions require."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isclose
from reprlib import Repr
from typing import Self, TypeGuard, cast

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError, MissingColumnError, ParonymError, format_suggestion
from paronym.io import interchange
from paronym.io.input_file import InputFile
from paronym.io.reading import read_input_table
from paronym.io.text_casts import cast_to_text, replace_missing_with_null
from paronym.runtime.fork import check_not_forked
from paronym.tables.dates import parse_datetimes
from paronym.tables.multicolumn import combine_channels, join_with_spaces
from paronym.tables.numbers import (
    AMBIGUOUS_COMMA_PATTERN,
    find_ambiguous_points,
    strip_float_suffix,
    strip_thousands_separators,
)

_TOTAL_ROW_PATTERN = r"(?i)^\s*(grand |sub-?)?(totals?|totale|sum|summe|gesamt)\b"
# Without "Sum", which is a surname, and without further words, as in "Total Energies".
_TOTAL_LABEL_PATTERN = r"(?i)^\s*(grand |sub-?)?(totals?|totale|summe|gesamt)( général)?\s*(:|\(.*\))?\s*$"
_JSON_LIST_PATTERN = r"(?s)^\s*\[.*\]\s*$"

On = str | Sequence[str]
By = str | pl.Expr | Iterable[str | pl.Expr | pl.Series] | None
type TableLike = interchange.FrameLike | str | os.PathLike[str] | Table


@dataclass(frozen=True)
class Table:
    """An input table, with the `name` that error messages use for it."""

    frame: pl.DataFrame
    name: str = "the table"
    # Whether to decode a column that contains only JSON lists, which is how CSV and Excel store sequences.
    json_lists: bool = False
    is_semicolon_separated: bool = False

    def __post_init__(self) -> None:
        check_not_forked()

    @classmethod
    def from_source(cls, source: TableLike, name: str = "the table") -> Self:
        if isinstance(source, cls):
            return source
        if isinstance(source, str | os.PathLike):
            return cls.from_file(InputFile(os.fspath(source)))
        return cls(interchange.convert_to_frame(source), name)

    @classmethod
    def from_file(cls, source: InputFile, *, json_lists: bool = True) -> Self:
        frame, is_semicolon_separated = read_input_table(source)
        return cls(frame, str(source), json_lists, is_semicolon_separated)

    def get_column(self, name: str | pl.Expr | pl.Series) -> pl.Series:
        """Look up a column, ignoring case and surrounding whitespace if needed, or evaluate an expression."""
        if isinstance(name, pl.Series):
            return name
        if isinstance(name, pl.Expr):
            for root in name.meta.root_names():
                self.get_column(root)
            values = self.frame.with_columns(name.alias("\0")).get_column("\0")
            return interchange.normalize_column(values).alias(name.meta.output_name())
        if not isinstance(name, str):
            raise InvalidParameterError(f"a column name must be a string, not {name!r}")
        columns = self.frame.columns
        matches = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
        if name not in columns and len(matches) != 1:
            hint = self._format_missing_column_hint(name)
            raise MissingColumnError(f'column "{name}" not found in {self.name}; {hint}')
        return interchange.normalize_column(self.frame.get_column(name if name in columns else matches[0]))

    def _format_missing_column_hint(self, name: str) -> str:
        """Search the first rows for `name`, in case a title was parsed as the header."""
        first_cells = [cell for row in self.frame.select(pl.col(pl.String)).head(5).rows() for cell in row if cell]
        if any(name.casefold() in re.split(r"\s*[;|:]\s*", cell.casefold().strip()) for cell in first_cells):
            return "it occurs below the first row, so remove the title above the header"
        if "," in name and all(self.has_column(part) for part in name.split(",")):
            return "pass several columns as a list, or repeat the option for each"
        return format_suggestion(name, self.frame.columns)

    def has_column(self, name: str) -> bool:
        try:
            self.get_column(name)
        except ParonymError:
            return False
        return True

    def get_columns(self, names: By) -> list[pl.Series]:
        return [self.get_column(name) for name in ensure_list(names)]

    def read_keys(self, names: By) -> list[pl.Series]:
        """Read columns for equality comparison, with surrounding whitespace stripped."""
        return [key.str.strip_chars() if key.dtype == pl.String else key for key in self.get_columns(names)]

    def read_values(self, on: On) -> pl.Series:
        """Read the names or sequences of one column, or of several columns combined.

        Text is concatenated with spaces, skipping nulls; numbers and dates are cast to text. List columns become
        the channels of one sequence, with states such as "work+home".
        """
        columns = self._get_on_columns(on)
        if self.json_lists:
            columns = [_try_decode_json_lists(column) for column in columns]
        if not columns:
            raise InvalidParameterError(f"the list of columns to compare is empty; specify a column of {self.name}")
        list_columns = [column for column in columns if column.dtype == pl.List]
        text_columns = [column for column in columns if column.dtype != pl.List]
        if list_columns and text_columns:
            raise InvalidDataError(
                f'column "{list_columns[0].name}" of {self.name} contains lists and "{text_columns[0].name}" does not; '
                "compare only lists, or only text"
            )
        if len(columns) == 1:
            return list_columns[0] if list_columns else self._read_text(text_columns[0])
        texts = [self._read_text(column) for column in text_columns]
        joined = self._read_channels(list_columns) if list_columns else join_with_spaces(texts)
        return joined.alias(" + ".join(interchange.get_original_name(column) for column in columns))

    def _get_on_columns(self, on: On) -> list[pl.Series]:
        return self.get_columns(on) if isinstance(on, list | tuple) else [self.get_column(on)]  # type: ignore[arg-type]

    def _read_text(self, column: pl.Series) -> pl.Series:
        if column.dtype in (pl.Struct, pl.Binary, pl.Object):
            expected = "expected text, numbers, dates or lists"
            raise InvalidDataError(f'column "{column.name}" of {self.name} has the type {column.dtype}; {expected}')
        return strip_float_suffix(cast_to_text(column))

    def _read_channels(self, channels: list[pl.Series]) -> pl.Series:
        first = channels[0]
        lengths = first.list.len()
        for channel in channels[1:]:
            if (differs := channel.list.len().ne_missing(lengths)).any():
                raise InvalidDataError(
                    f'the sequences in columns "{first.name}" and "{channel.name}" of {self.name} differ in length '
                    f"in row {differs.arg_true()[0] + 1}; channels need a state for each position"
                )
        return combine_channels(channels)

    def decode_json_lists(self, on: On) -> Self:
        """Return the table with the `on` columns decoded from JSON to lists. Raise on any other text."""
        frame = self.frame
        for column in self._get_on_columns(on):
            if column.dtype == pl.List:
                continue
            text = cast_to_text(column)
            self.raise_on_invalid_rows(text, ~text.str.contains(_JSON_LIST_PATTERN), "is not a JSON list")
            if (lists := _try_decode_json_lists(text)).dtype != pl.List:
                raise InvalidDataError(f'column "{column.name}" of {self.name} does not contain JSON lists of one type')
            frame = frame.with_columns(lists.alias(interchange.get_original_name(column)))
        return replace(self, frame=frame)

    def read_numbers(self, name: str | pl.Series, *, thousands: bool = True, may_be_counts: bool = False) -> pl.Series:
        """Read a numeric column, parsing text with either decimal separator.

        With `thousands`, raise on "1,234" unless another cell disambiguates the comma, and on "1.700" among integers.
        With `may_be_counts`, also raise on "1.234" among integers.
        """
        column = self.get_column(name)
        if column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Int64)
        if column.dtype.is_numeric():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype != pl.String:
            raise InvalidDataError(
                f'column "{column.name}" of {self.name} has the type {column.dtype}; expected numbers'
            )
        text = replace_missing_with_null(column.str.replace_all(r"[\s'’]", "").str.replace("−", "-"))
        if thousands:
            is_ambiguous = find_ambiguous_points(text, self.is_semicolon_separated)
            # No number format yields both a decimal with a trailing zero and an integer without a point.
            is_ambiguous &= text.str.ends_with("0") | may_be_counts
            cause = "could be thousands or decimals; write thousands with no separator, or add a decimal digit 0"
            self.raise_on_invalid_rows(column, is_ambiguous, cause)
            if (ungrouped := strip_thousands_separators(text)) is not None:
                text = ungrouped
            else:
                self.raise_on_invalid_rows(column, text.str.contains(AMBIGUOUS_COMMA_PATTERN), cause)
        numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        self.raise_on_invalid_rows(column, numbers.is_null() & text.is_not_null(), "is not a number")
        integers = text.cast(pl.Int64, strict=False)
        return integers if integers.null_count() == text.null_count() else numbers.fill_nan(None)

    def read_weights(self, name: str | None) -> pl.Series:
        if name is None:
            return pl.repeat(1, self.frame.height, dtype=pl.Int64, eager=True)
        weights = self.read_numbers(name, may_be_counts=True)
        is_valid = (weights.is_finite() & (weights >= 0)).fill_null(False)
        self.raise_on_invalid_rows(self.get_column(name), ~is_valid, "is not a finite, non-negative number")
        self._reject_total_row(weights)
        return weights

    def _reject_total_row(self, weights: pl.Series) -> None:
        """Raise if the last row is a spreadsheet total, which would double the total weight."""
        if _ends_with_sum(weights):
            for cell in self.frame.select(pl.col(pl.String)).tail(1).iter_columns():
                if cell.str.contains(_TOTAL_ROW_PATTERN).any():
                    raise InvalidDataError(f'the last row of {self.name} is a total ("{cell[0]}"); remove it')

    def check_no_total_row(self, keys: Iterable[pl.Series]) -> None:
        """Raise if the last row is a total, by its label in `keys` or in the first column.

        A label that also occurs in an earlier row is a value.
        """
        if self.frame.height < 2:
            return
        for column in map(interchange.normalize_column, [*keys, self.frame.to_series()]):
            label = column.tail(1)
            has_total_prefix = column.dtype == pl.String and label.str.contains(_TOTAL_ROW_PATTERN).any()
            if not has_total_prefix or label[0] in column.head(-1):
                continue
            candidates = (other for other in self.frame if other.dtype == pl.String or other.dtype.is_numeric())
            if label.str.contains(_TOTAL_LABEL_PATTERN).any() or any(map(_ends_with_sum, candidates)):
                raise InvalidDataError(
                    f'the last row of {self.name} is a total ("{label[0]}"); remove it, or move it up if it is a record'
                )

    def read_degrees(self, name: str, max_degrees: int) -> pl.Series:
        """Read latitudes (`max_degrees=90`) or longitudes (`max_degrees=180`)."""
        degrees = self.read_numbers(name, thousands=False).cast(pl.Float64)
        self.raise_on_invalid_rows(degrees, degrees.abs() > max_degrees, f"is not within ±{max_degrees} degrees")
        return degrees

    def read_datetimes(self, name: str, date_format: str | None = None) -> pl.Series:
        return parse_datetimes(self.get_column(name), date_format, self.name)

    def raise_on_invalid_rows(
        self, column: pl.Series, is_invalid: pl.Series, cause: str, error_class: type[ParonymError] = InvalidDataError
    ) -> None:
        """Raise with the value and number of the first row where `is_invalid` is true, if any."""
        if is_invalid.any():
            row = is_invalid.arg_true()[0]
            value = "an empty cell" if column[row] is None else Repr(maxstring=60).repr(column[row])
            raise error_class(f'{value} in column "{column.name}" of {self.name} (row {row + 1}) {cause}')


def ensure_list[T: str | pl.Expr | pl.Series](names: T | Iterable[T] | None) -> list[T]:
    if names is None:
        return []
    return [cast(T, names)] if isinstance(names, str | pl.Expr) else list(cast(Iterable[T], names))


def _ends_with_sum(column: pl.Series) -> bool:
    """Return whether the last value is the sum of the others, within a tolerance for rounding."""
    numbers = column.cast(pl.Float64, strict=False)
    return len(numbers) > 2 and bool(numbers[-1]) and isclose(numbers[-1], numbers.head(-1).sum(), rel_tol=0.02)


def _try_decode_json_lists(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String or not column.str.contains(_JSON_LIST_PATTERN).all():
        return column
    try:
        lists = column.str.json_decode(infer_schema_length=None)
    except pl.exceptions.PolarsError:  # Such as "[unknown]".
        return column
    return lists if lists.dtype == pl.List else column


def to_series(values: interchange.ColumnLike | TableLike, name: str) -> pl.Series:
    if isinstance(values, str):
        raise InvalidParameterError(f'{name} must be a list of values, not the single string "{values}"')
    check_not_forked()
    if is_table(values):
        frame = Table.from_source(values).frame
        if frame.width != 1:
            raise InvalidDataError(f"{name} must have one column, but has {frame.width}")
        values = frame.to_series()
    return interchange.convert_to_series(values, name)


def is_table(source: object) -> TypeGuard[TableLike]:
    return isinstance(source, pl.LazyFrame | os.PathLike | Table) or hasattr(source, "columns")

"""Header detection in the first rows of a CSV file or a sheet."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_high

import polars as pl

from paronym.errors import InvalidDataError
from paronym.io.input_file import InputFile
from paronym.io.text_casts import replace_missing_with_null

MAX_HEADER_SCAN_ROWS = 200

CellRow = Sequence[str | None]


def find_header(rows: Sequence[CellRow], source: InputFile, line_numbers: Sequence[int] = ()) -> int:
    """Return the index of the first row that is not a title. Raise if a title could also be the header.

    `line_numbers` has the line of each row of a text file, and is empty for a sheet.
    """
    filled_columns = [[index for index, cell in enumerate(row) if cell and cell.strip()] for row in rows]
    nonempty_rows = [columns for columns in filled_columns if columns]
    if not nonempty_rows:
        raise InvalidDataError(f"{source} is empty")
    median_width = median_high(len(columns) for columns in nonempty_rows)
    last_column = median_high(columns[-1] for columns in nonempty_rows)

    def is_title_candidate(index: int) -> bool:
        columns = filled_columns[index]
        if columns == list(range(columns[0], last_column + 1)):  # pandas and R leave their index unnamed.
            return False
        is_next_row_blank = not any(filled_columns[index + 1 : index + 2])
        return 2 * len(columns) <= median_width or (len(columns) < median_width and is_next_row_blank)

    header = next(index for index, columns in enumerate(filled_columns) if columns and not is_title_candidate(index))

    def is_title(index: int) -> bool:
        row, columns = rows[index], filled_columns[index]
        precedes_blank_row = not all(filled_columns[index:header])
        spans_table = columns[0] == filled_columns[header][0] and columns[-1] >= last_column
        is_phrase = len(columns) == 1 and " " in str(row[columns[0]]).strip()
        return (
            (precedes_blank_row and not spans_table)
            or (is_phrase and median_width > 2 and not is_split_phrase(rows[header]))
            or (len(row) == 1 and source.separator is not None)
            or starts_with_header(rows[header:])
        )

    for index in range(header):
        if filled_columns[index] and not is_title(index):
            location = f"line {line_numbers[index]}" if line_numbers else f"row {index + 1}"
            raise InvalidDataError(_describe_ambiguous_row(rows[index], location, source))
    return header


def is_split_phrase(row: CellRow) -> bool:
    """Return whether a space follows every separator, as in "Customers, March 2026"."""
    return len(row) > 1 and all(cell and cell.startswith(" ") for cell in row[1:])


def starts_with_header(rows: Sequence[CellRow]) -> bool:
    """Return whether some column has no digit in its first row and a digit in every other row."""
    for column in zip_longest(*filter(any, rows)):
        name, *values = replace_missing_with_null(pl.Series(column, dtype=pl.String).str.strip_chars())
        has_digit = [bool(re.search(r"\d", value)) for value in values if value]
        if name and not re.search(r"\d", name) and has_digit and all(has_digit):
            return True
    return False


def _describe_ambiguous_row(row: CellRow, location: str, source: InputFile) -> str:
    text = " ".join(cell.strip() for cell in row if cell)
    advice = "if it is the header, name every column"
    if len(row) == 1:
        advice = f'if it is the header of a single column, {source.format_hint("separator")} as a tab, "\\t"'
    return f'{location} of {source} ("{text:.60}") could be a title or the header; remove any title, or {advice}'


def apply_header(names: CellRow, rows: pl.DataFrame, source: InputFile) -> pl.DataFrame:
    """Name the columns of `rows`. Drop empty rows, and columns that have neither a name nor a value."""
    columns: dict[str, pl.Series] = {}
    for position, (name, column) in enumerate(zip(names, _drop_empty_rows(rows), strict=True), 1):
        if not name and column.null_count() == len(column):
            continue
        name = name or f"column_{position}"
        if name in columns:
            raise InvalidDataError(f'the header of {source} has two columns named "{name}"; rename one')
        columns[name] = column
    return pl.DataFrame(columns)


def _drop_empty_rows(rows: pl.DataFrame) -> pl.DataFrame:
    is_nonempty = pl.repeat(False, rows.height, eager=True)
    for column in rows:
        is_nonempty |= column.cast(pl.String).str.contains(r"\S").fill_null(False)
        if is_nonempty.all():  # Usually true after the first column.
            return rows
    return rows.filter(is_nonempty)

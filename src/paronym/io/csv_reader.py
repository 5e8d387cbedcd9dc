"""Reader for CSV, TSV and other delimited text. Every cell is read as a string.

Python's `csv` validates the quoting and parses the first rows, because it tracks line numbers. Arrow parses the body.
"""

import csv
import io
import re
from dataclasses import replace
from itertools import islice
from typing import Final
lazy from _csv import Reader

import polars as pl
lazy import pyarrow as pa
lazy from pyarrow import csv as arrow_csv

from paronym.errors import InvalidDataError, InvalidParameterError, ParonymError
from paronym.io.formula_injection import strip_formula_escapes
from paronym.io.header import MAX_HEADER_SCAN_ROWS, apply_header, find_header, is_split_phrase, starts_with_header
from paronym.io.input_file import FileContent, InputFile

# In tie-breaking order: cell text contains commas far more often than tabs.
SEPARATORS = "\t;|,"
_SINGLE_COLUMN_SEPARATOR = "\x1f"
MERGED_ROWS_PATTERN = r"(?s).*(?:\t.*[\r\n]|[\r\n].*\t)"  # A cell with both a tab and a line break.


def read_delimited(text: str, source: InputFile) -> FileContent:
    if re.match('[^"]?\0[^"]\0', text):
        raise InvalidDataError(f"{source} contains NUL bytes; if it is UTF-16, {source.format_hint('encoding')}")
    if text.startswith(('{"', '[{"')):
        raise InvalidDataError(f"{source} contains JSON, which is read only from a .json or .jsonl file")
    separator = source.separator or _detect_separator(text)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InvalidParameterError(f'separator={separator!r} for {source} must be one ASCII character, such as ";"')
    is_quoted = '"' in text and _has_valid_quoting(text, separator, source)

    reader = _make_csv_reader(text, separator, is_quoted)
    head = [(reader.line_num, row) for row in islice(reader, MAX_HEADER_SCAN_ROWS)]
    rows = [row for _, row in head]
    if separator == "," and re.match(r'[^"\r\n]+[\r\n]', text):
        rows[0] = _join_split_title(rows[0], rows[1:], source)
    if separator == "\t":  # A cell seldom contains a tab, so this separator is as reliable as an explicit one.
        source = replace(source, separator=separator)
    # R's header for one column is as short as a title.
    may_be_from_r = rows and (len(rows[0]) > 1 or source.separator or text.startswith('"'))
    if may_be_from_r and _has_row_names(rows[0], rows[1:], is_quoted=False):
        header_index = 0
    else:
        header_index = find_header(rows, source, [line_number for line_number, _ in head])
    names, body = rows[header_index], [row for row in rows[header_index + 1 :] if any(row)]
    if _has_row_names(names, body, is_quoted=text.startswith('"')):
        names = ["", *names]

    cells = _parse_cells(
        text, separator, is_quoted, skip_lines=head[header_index][0], width=max(map(len, [names, *body]))
    )
    if cells is None or any(column.is_not_null().any() for column in cells[:, len(names) :]):
        reader = _make_csv_reader(text, separator, is_quoted)
        line_number = next(reader.line_num for row in islice(reader, header_index + 1, None) if len(row) > len(names))
        raise InvalidDataError(
            f"line {line_number} of {source} has more cells than its header; "
            f"quote any cell that contains {separator!r}, remove any title, or {source.format_hint('separator')}"
        )
    columns = [strip_formula_escapes(column) for column in cells[:, : len(names)]]
    frame = apply_header(strip_formula_escapes(pl.Series(names)).to_list(), pl.DataFrame(columns), source)
    return FileContent(frame, separator == ";")


def _detect_separator(text: str) -> str:
    """Return the separator that occurs unquoted in the most lines, provided that the header contains it."""
    lines = re.split(r"\r\n?|\n", re.sub('"[^"]*"', '""', text[:100_000]).lstrip("\r\n"))[:MAX_HEADER_SCAN_ROWS]
    if re.fullmatch(r'""( "")*', lines[0]) and any(line.startswith('"" ') for line in lines):
        return " "  # The default of R's write.table.
    separator = max(SEPARATORS, key=lambda candidate: sum(candidate in line for line in lines))
    first_index = next((index for index, line in enumerate(lines) if separator in line), None)
    if first_index is None or (first_index > 0 and not _is_title(lines[:first_index], lines[first_index:], separator)):
        return _SINGLE_COLUMN_SEPARATOR
    return separator


def _is_title(above: list[str], below: list[str], separator: str) -> bool:
    """Return whether the lines `above` the first separator may be a title, rather than single-column data."""
    if 2 * sum(separator in line for line in below) <= sum(map(bool, below)):
        return False
    if separator == "\t" or not above[-1].strip():
        return True
    # A header has no "Smith, John". `find_header` rejects the cases that remain ambiguous.
    return f"{separator} " not in below[0] or below[0].count(separator) > 1


def _join_split_title(first_row: list[str], later_rows: list[list[str]], source: InputFile) -> list[str]:
    """Return `first_row` as one cell if it is a title such as "Customers, March 2026", and otherwise unchanged."""
    next_row = next(filter(any, later_rows), None)
    if next_row is None or not is_split_phrase(first_row) or is_split_phrase(next_row):
        return first_row
    if len(first_row) >= len(next_row):
        if not starts_with_header(later_rows):
            return first_row
        if any(later_rows[0]):
            raise InvalidDataError(
                f'line 1 of {source} ("{",".join(first_row):.60}") could be a title or the header; '
                "remove any title, or if it is the header, remove the spaces after its commas"
            )
    return [",".join(first_row)]


def _make_csv_reader(text: str, separator: str, is_quoted: bool) -> Reader:
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    quoting: Final = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)


def _has_valid_quoting(text: str, separator: str, source: InputFile) -> bool:
    """Return False for a stray quote in TSV, which is often unquoted. For any other `separator`, raise."""
    # Two stray quotes merge the rows between them into one cell. Such a cell is valid only under a quoted header.
    may_merge_rows = separator == "\t" and not text.startswith('"')
    reader, start_line = _make_csv_reader(text, separator, is_quoted=True), 1
    try:
        for row in reader:
            if (
                may_merge_rows
                and reader.line_num > start_line
                and any(re.match(MERGED_ROWS_PATTERN, cell) for cell in row)
            ):
                raise _make_unclosed_quote_error(start_line, source)
            start_line = reader.line_num + 1
    except csv.Error as error:
        if separator != "\t":
            raise _make_unclosed_quote_error(start_line, source) from error
        return False
    return True


def _make_unclosed_quote_error(line_number: int, source: InputFile) -> ParonymError:
    return InvalidDataError(
        f"line {line_number} of {source} has a quote that is not closed at the end of its cell; "
        'enclose the cell in quotes and double its inner quotes, as in """Big"" Joe"'
    )


def _has_row_names(names: list[str], body: list[list[str]], is_quoted: bool) -> bool:
    """Detect the row numbers or quoted row names of R's write.table, for which the header has no cell."""
    has_extra_cell = any(names) and all(len(row) == len(names) + 1 for row in body) and any(row[-1] for row in body)
    return has_extra_cell and (is_quoted or all(row[0].isdecimal() for row in body))


def _parse_cells(text: str, separator: str, is_quoted: bool, skip_lines: int, width: int) -> pl.DataFrame | None:
    """Parse the cells below the header, padding short rows with nulls. Return None if a row exceeds `width`."""
    names = [str(index) for index in range(width)]
    read_options = arrow_csv.ReadOptions(column_names=names, skip_rows=skip_lines, block_size=2**26)
    parse_options = arrow_csv.ParseOptions(
        delimiter=separator, quote_char='"' if is_quoted else False, newlines_in_values=True, pad_short_rows=True
    )
    convert_options = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    buffer = pa.BufferReader(text.encode() + b"\n\n")
    try:
        return pl.DataFrame(arrow_csv.read_csv(buffer, read_options, parse_options, convert_options))
    except pa.ArrowInvalid:
        return None

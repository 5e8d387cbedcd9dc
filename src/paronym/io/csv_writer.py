"""Writer for CSV and TSV, whose output the reader parses without ambiguity."""

from collections.abc import Iterable
from typing import IO

import polars as pl

from paronym.io.csv_reader import MERGED_ROWS_PATTERN, SEPARATORS
from paronym.io.formula_injection import escape_formulas
from paronym.io.interchange import flatten_column


def write_delimited(batches: Iterable[pl.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    """Stream `batches`, the parts of one table, to `file` under a single header."""
    quote_pattern = _build_quote_pattern(separator)
    for batch_index, batch in enumerate(batches):
        cells = pl.DataFrame([flatten_column(column).alias(str(i)) for i, column in enumerate(batch)])
        if batch_index == 0:
            quote_all = separator == "\t" and _needs_quoted_header(cells, batch.columns)
            header = pl.DataFrame({str(i): [name] for i, name in enumerate(batch.columns)})
            # Unquoted, a name with a leading space would be parsed as part of a title.
            file.write(_encode_rows(header, separator, quote_pattern="" if quote_all else f"^ |{quote_pattern}"))
        for rows in cells.iter_slices(100_000):
            file.write(_encode_rows(rows, separator, quote_pattern))


def format_csv_lines(frame: pl.DataFrame) -> pl.Series:
    """Format each row of a frame of strings as `write_delimited` would."""
    cells = _escape_cells(frame, _build_quote_pattern(",")).fill_null("")
    return cells.select(pl.concat_str(pl.all(), separator=",")).to_series()


def _build_quote_pattern(separator: str) -> str:
    """Match the cells to quote. The reader detects the separator, so CSV quotes every candidate separator."""
    return f'[{SEPARATORS if separator == "," else separator}"\r\n\0\x1f\ufeff]'


def _encode_rows(cells: pl.DataFrame, separator: str, quote_pattern: str) -> bytes:
    escaped = _escape_cells(cells, quote_pattern)
    return escaped.write_csv(include_header=False, separator=separator, quote_style="never").encode()


def _escape_cells(cells: pl.DataFrame, quote_pattern: str) -> pl.DataFrame:
    text = escape_formulas(pl.col(pl.String))
    quoted = ('"' + text.str.replace_all('"', '""', literal=True) + '"').name.keep()
    return cells.with_columns(pl.when(text.str.contains(quote_pattern)).then(quoted).otherwise(text).name.keep())


def _needs_quoted_header(cells: pl.DataFrame, names: list[str]) -> bool:
    """Detect a cell with both a tab and a line break, which the reader accepts only under a quoted header."""
    texts = [pl.Series(names), *cells.select(pl.col(pl.String))]
    return any(text.str.contains(MERGED_ROWS_PATTERN).any() for text in texts)

"""Writer for .xlsx workbooks. A value that Excel cannot represent exactly is written as text."""

import io
import math
import os
from datetime import datetime
from decimal import Decimal

import polars as pl
lazy import xlsxwriter
lazy from xlsxwriter.worksheet import Worksheet

from paronym.errors import LimitExceededError
from paronym.io.interchange import flatten_column

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_CHARACTERS, MAX_CELL_DIGITS = 2**20, 2**14, 2**15 - 1, 15
MIN_SHEET_DATE = datetime(1900, 3, 1)  # Excel has no earlier year, and treats 1900 as a leap year.


def build_workbook(table: pl.DataFrame, path: str | os.PathLike[str]) -> bytes:
    if table.height >= MAX_SHEET_ROWS or table.width > MAX_SHEET_COLUMNS:
        shape = f"{table.height:,} rows of {table.width:,} columns"
        raise LimitExceededError(f"cannot write {path}: {shape} do not fit in a sheet; write Parquet or CSV")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for column_index, column in enumerate(table):
            for row, cell in enumerate([column.name, *_cast_for_excel(flatten_column(column))]):
                if not _write_cell(sheet, row, column_index, cell):
                    raise LimitExceededError(
                        f'cannot write {path}: row {row} of "{column.name:.60}" is too long for an Excel cell '
                        f"({MAX_CELL_CHARACTERS:,} UTF-16 code units); write Parquet or CSV"
                    )
    return content.getvalue()


def _write_cell(sheet: Worksheet, row: int, column: int, value: object) -> bool:
    """Write `value`, and return whether it was stored untruncated. xlsxwriter reports failure by a return code."""
    if not isinstance(value, str) and _is_excel_representable(value):
        return sheet.write(row, column, value) == 0
    text = str(value)
    code_unit_count = len(text.encode("utf-16-le")) // 2
    # `write` would treat "=…" as a formula.
    return code_unit_count <= MAX_CELL_CHARACTERS and sheet.write_string(row, column, text) == 0


def _cast_for_excel(column: pl.Series) -> pl.Series:
    """Format as ISO text the values that Excel would alter: times, and too early, too precise or zoned dates."""
    if column.dtype not in (pl.Date, pl.Datetime, pl.Time):
        return column
    column = column.alias("cell")  # Polars treats a name such as "^a$" as a regex.
    if column.dtype == pl.Time:
        return column.dt.to_string("iso")
    times = column if column.dtype == pl.Datetime else column.cast(pl.Datetime("ms"))
    if getattr(times.dtype, "time_zone", None):
        return column.dt.to_string("iso")
    is_representable = (times >= MIN_SHEET_DATE) & (times.dt.year() <= 9999) & (times.dt.nanosecond() % 10**6 == 0)
    return column if is_representable.all() else column.dt.to_string("iso")


def _is_excel_representable(value: object) -> bool:
    if isinstance(value, int | Decimal):
        return abs(value) < 10**MAX_CELL_DIGITS and value == Decimal(f"{value:.{MAX_CELL_DIGITS}g}")
    return not isinstance(value, float) or math.isfinite(value)

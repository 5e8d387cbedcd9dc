"""Reader for Excel and OpenDocument sheets that preserves the displayed cell values."""

import io
import re
lazy import zipfile

import polars as pl
lazy import fastexcel
lazy from fastexcel import DTypeMap, ExcelReader, ExcelSheet

from paronym.errors import InvalidDataError, InvalidParameterError, format_suggestion, get_first_line
from paronym.io.header import MAX_HEADER_SCAN_ROWS, apply_header, find_header
from paronym.io.input_file import InputFile
from paronym.io.text_casts import MAX_EXACT_FLOAT_INTEGER

_CELL_ERROR_LABELS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
}
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^>]*?\bt=)["']e["']""")


def read_sheet(source: InputFile) -> pl.DataFrame:
    try:
        book, sheet = _open_sheet(source)
        text_cells, error_dtypes = _read_cells_as_text(book, sheet)
        header_index = find_header(text_cells.head(MAX_HEADER_SCAN_ROWS).rows(), source)
        rows = text_cells[header_index + 1 :]
        if rows.height:
            # Unlike CSV, a sheet has typed cells, so numeric and date columns keep their types.
            typed = book.load_sheet(
                sheet.name, header_row=None, skip_rows=header_index + 1, schema_sample_rows=None, dtypes=error_dtypes
            )
            rows = pl.DataFrame([_choose_typed_or_text(*pair) for pair in zip(typed.to_polars(), rows, strict=True)])
    except fastexcel.FastExcelError as error:
        raise InvalidDataError(f"{source} cannot be read as a workbook: {get_first_line(error)}") from error
    return apply_header(text_cells.row(header_index), rows, source)


def _open_sheet(source: InputFile) -> tuple[ExcelReader, ExcelSheet]:
    book = fastexcel.read_excel(source.path)
    try:
        return book, _choose_sheet(book, source)
    except fastexcel.CalamineError as error:
        # calamine rejects a whole sheet for one error value that it does not know, such as #SPILL!.
        if "Unsupported cell error value" not in str(error):
            raise
    book = fastexcel.read_excel(_convert_error_cells_to_text(source.path))
    return book, _choose_sheet(book, source)


def _convert_error_cells_to_text(path: str) -> bytes:
    """Return a copy of an .xlsx file in which each cell of type "e" (error) has the type "str"."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(copy, "w") as converted:
        for name in original.namelist():
            content = original.read(name)
            converted.writestr(name, _ERROR_CELL.sub(rb'\1"str"', content) if name.endswith(".xml") else content)
    return copy.getvalue()


def _choose_sheet(book: ExcelReader, source: InputFile) -> ExcelSheet:
    if source.sheet is not None and source.sheet not in book.sheet_names:
        suggestion = format_suggestion(source.sheet, book.sheet_names)
        raise InvalidParameterError(f'sheet "{source.sheet}" not found in {source}; {suggestion}')
    names = [source.sheet] if source.sheet else book.sheet_names
    sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
    candidates = [sheet for sheet in sheets if sheet.height and sheet.visible == "visible"]
    if len(candidates) > 1:
        quoted_names = ", ".join(f'"{sheet.name}"' for sheet in candidates)
        raise InvalidDataError(f"{source} has the sheets {quoted_names}; {source.format_hint('sheet')}")
    return (candidates or sheets)[0]


def _read_cells_as_text(book: ExcelReader, sheet: ExcelSheet) -> tuple[pl.DataFrame, DTypeMap]:
    """Return every cell as text, and a string dtype for each column with an error value such as #NAME?."""
    batch, errors = sheet.to_arrow_with_errors()
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = [_restore_precision(*pair) for pair in zip(pl.DataFrame(batch), numbers, strict=True)]
    labels_by_column: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else []:
        row, column = error.offset_position
        error_name = "".join(re.findall(r"Error\((\w+)\)", error.detail))
        labels_by_column.setdefault(column, {})[row] = _CELL_ERROR_LABELS.get(error_name, "#VALUE!")
    for column, label_by_row in labels_by_column.items():
        columns[column] = columns[column].scatter(list(label_by_row), list(label_by_row.values()))
    return pl.DataFrame(columns), {columns[column].name: "string" for column in labels_by_column}


def _restore_precision(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Correct fastexcel's text, which has only nine decimals and writes TRUE in lowercase."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    is_boolean = text.is_in(["true", "false"]).fill_null(False) & numbers.is_not_null()
    digits = pl.Series([f"{number:.15g}" for number in numbers.filter(is_rounded)], dtype=pl.String)
    text = text.clone().scatter(is_rounded.arg_true(), digits)
    return text.zip_with(~is_boolean, text.str.to_uppercase())


def _choose_typed_or_text(typed: pl.Series, text: pl.Series) -> pl.Series:
    """Return `typed` only if every cell has its type, because fastexcel drops an NA among numbers."""
    if typed.dtype == pl.String or typed.null_count() > text.null_count():
        return text
    if not typed.dtype.is_float():
        return typed
    if text.is_in(["TRUE", "FALSE"]).any():
        return text
    is_integer = (typed == typed.round()) & (typed.abs() < MAX_EXACT_FLOAT_INTEGER)
    return typed.cast(pl.Int64) if is_integer.all() else typed

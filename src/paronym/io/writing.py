"""Writing a table in the format of the file extension."""

import os
from pathlib import Path

import polars as pl

from paronym.errors import InvalidParameterError
from paronym.io.atomic_write import check_output_path, open_atomic_writer
from paronym.io.csv_writer import write_delimited
from paronym.io.excel_writer import build_workbook
from paronym.io.interchange import convert_to_frame
from paronym.io.reading import PARQUET_SUFFIXES

WRITABLE_SUFFIXES = (*PARQUET_SUFFIXES, ".csv", ".tsv", ".xlsx")


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table atomically, in the format of the file extension.

    Text stays text when a spreadsheet opens the file. In CSV and TSV, a value that looks like a formula
    is prefixed with an apostrophe, which `read_table` removes.

    Parameters
    ----------
    table : polars.DataFrame
        The rows to write. Outside Parquet, lists and structs become JSON text.
    path : str or path
        Ends in .parquet, .csv, .tsv or .xlsx. A replaced file keeps its mode, and a symbolic link is followed.

    Examples
    --------
    >>> from pathlib import Path
    >>> import polars as pl
    >>> import paronym as pn
    >>> pn.write_table(pl.DataFrame({"name": ["=1+1", "-HEIM"]}), "names.csv")
    >>> Path("names.csv").read_text().split()
    ['name', "'=1+1", '-HEIM']
    """
    check_writable(path)
    table = convert_to_frame(table)
    suffix = Path(path).suffix.lower()
    with open_atomic_writer(path) as file:
        if suffix in PARQUET_SUFFIXES:
            table.write_parquet(file)
        elif suffix == ".xlsx":
            file.write(build_workbook(table, path))
        else:
            write_delimited([table], file, "\t" if suffix == ".tsv" else ",")


def check_writable(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in WRITABLE_SUFFIXES:
        raise InvalidParameterError(f"unknown file extension in {path}; use one of {', '.join(WRITABLE_SUFFIXES)}")
    check_output_path(path)

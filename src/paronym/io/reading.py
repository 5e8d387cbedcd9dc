"""Reading a table from a path or a glob, in the format of the file extension."""

import glob
import io
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
lazy import pyarrow as pa

from paronym.errors import InvalidDataError, InvalidParameterError, MissingFileError
from paronym.io.csv_reader import read_delimited
from paronym.io.excel_reader import read_sheet
from paronym.io.input_file import STANDARD_INPUT, FileContent, InputFile
from paronym.io.overwrite_guard import validate_input_path
from paronym.runtime.fork import check_not_forked

PARQUET_SUFFIXES = (".parquet", ".pq")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xz")
COMPRESSION_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def read_table(
    path: str | os.PathLike[str], *, encoding: str | None = None, separator: str | None = None, sheet: str | None = None
) -> pl.DataFrame:
    """Read a Parquet, CSV, TSV, JSON or Excel file, or all the files that match a glob.

    Every CSV cell is read as text, so "01", NA and TRUE are preserved. A title above the header
    and empty rows are skipped. Functions parse numbers and dates from the columns that they use.

    Parameters
    ----------
    path : str or path
        The extension selects the format. An unknown extension and "-" (standard input) are read as CSV.
        A text file may be compressed as .gz, .bz2 or .zst.
    encoding : str, optional
        The encoding of a text file, such as "cp1252" or "utf-16". By default, UTF-8.
    separator : str, optional
        The field separator. By default, a tab in .tsv, and otherwise detected from the first lines.
    sheet : str, optional
        The name of a sheet, required if the workbook has several non-empty sheets.

    Returns
    -------
    polars.DataFrame
        The rows below the header. An unnamed column is named by its position: `column_1`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import paronym as pn
    >>> _ = Path("towns.csv").write_text("name;code\\nAmbérieu;01\\n", "cp1252")
    >>> pn.read_table("towns.csv", encoding="cp1252").rows()
    [('Ambérieu', '01')]
    """
    return read_input_table(InputFile(os.fspath(path), encoding, separator, sheet)).frame


def read_input_table(source: InputFile) -> FileContent:
    check_not_forked()
    if source.path == STANDARD_INPUT:
        validate_input_path("/dev/stdin")  # The shell may have redirected it from the output file.
        return read_delimited(_decode_text(sys.stdin.buffer.read(), source), source)
    contents = [_read_file(replace(source, path=name)) for name in _expand_glob(source.path)]
    frames = [content.frame for content in contents]
    if len({frozenset(frame.columns) for frame in frames}) > 1:
        raise InvalidDataError(f"the files that match {source} do not have the same columns")
    frame = frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal_relaxed")
    return FileContent(frame, any(content.is_semicolon_separated for content in contents))


def read_parquet(file: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(file, glob=False)
    except FileNotFoundError as error:
        raise MissingFileError(f"file {file} not found") from error
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InvalidDataError(f"{file} is damaged or is not a Parquet file: {error}") from error


def _expand_glob(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise InvalidParameterError(f"{path} is a directory; specify a file, or a glob such as {path}/*.parquet")
    paths = [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not paths:
        raise MissingFileError(f"file {path} not found")
    return paths


def _read_file(source: InputFile) -> FileContent:
    file = validate_input_path(source.path)
    if not file.exists():  # A glob also matches a broken symbolic link.
        raise MissingFileError(f"file {file} not found")
    suffix = file.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return FileContent(read_parquet(file))
    if suffix in ARCHIVE_SUFFIXES:
        raise InvalidDataError(f"{source} is an archive; extract it, and specify the extracted file")
    if suffix in EXCEL_SUFFIXES:
        return FileContent(read_sheet(source))
    if suffix in COMPRESSION_BY_SUFFIX:
        content = _read_compressed(file, COMPRESSION_BY_SUFFIX[suffix])
        suffix = Path(file.stem).suffix.lower()
    else:
        content = file.read_bytes()
    text = _decode_text(content, source)
    if suffix in JSON_LINES_SUFFIXES:
        return FileContent(_read_json(text, source))
    if suffix == ".tsv":
        source = replace(source, separator=source.separator or "\t")
    return read_delimited(text, source)


def _read_compressed(file: Path, compression: str) -> bytes:
    try:
        with pa.input_stream(file, compression) as stream:
            return stream.read()
    except OSError as error:
        raise InvalidDataError(f"{file} cannot be decompressed as {compression}: {error}") from error


def _decode_text(content: bytes, source: InputFile) -> str:
    encoding = source.encoding or "utf-8"
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InvalidDataError(
            f"{source} is not {encoding} text ({error}); decompress it if it is compressed, save it as UTF-8, "
            f'or {source.format_hint("encoding")}, such as "cp1252" or "utf-16"'
        ) from error


def _read_json(text: str, source: InputFile) -> pl.DataFrame:
    is_array = re.match(r"\s*\[", text)
    try:
        return (pl.read_json if is_array else pl.read_ndjson)(io.StringIO(text), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        expected = "a JSON array of objects" if is_array else "JSON lines, with one object per line"
        raise InvalidDataError(f"{source} is not {expected}: {error}") from error

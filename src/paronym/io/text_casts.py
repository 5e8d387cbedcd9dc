"""Casts of any dtype to text, and the strings that denote a missing value."""

import polars as pl

from paronym.errors import InvalidDataError

MAX_EXACT_FLOAT_INTEGER = 2**53
# The markers of R, databases and spreadsheets. In a column of names they are values: NA is Namibia.
_MISSING_VALUE_PATTERN = (
    r"(?i)^(|NA|N/A|NaN|NULL|None|#N/A|#GETTING_DATA"
    r"|#(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|EXTERNAL|TIMEOUT)!)$"
)


def cast_to_text(column: pl.Series) -> pl.Series:
    """Format values as a spreadsheet does: 12.0 becomes "12", NaN null, and a datetime at midnight its date."""
    values = column.alias("value")
    if values.dtype.is_float():
        values = values.fill_nan(None)
        is_integer = (values == values.round()) & (values.abs() < MAX_EXACT_FLOAT_INTEGER)
        digits = values.cast(pl.Int64, strict=False).cast(pl.String)
        text = digits.zip_with(is_integer.fill_null(False), values.cast(pl.String))
    elif values.dtype == pl.Datetime:
        text = values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    elif values.dtype == pl.Duration:
        text = values.dt.to_string("iso")
    elif values.dtype == pl.Binary:
        text = values.bin.encode("hex")
    elif values.dtype == pl.Object:
        text = pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    elif isinstance(values.dtype, pl.BaseExtension):
        raise InvalidDataError(f'column "{column.name}" has the type {values.dtype}, which has no text form; cast it')
    elif values.dtype.is_nested():
        text = _encode_json(values)
    else:
        text = values.cast(pl.String)
    return text.alias(column.name)


def replace_missing_with_null(text: pl.Series) -> pl.Series:
    """Replace NA, #N/A and similar markers with null, in text to be parsed as numbers or dates."""
    return text.set(text.str.contains(_MISSING_VALUE_PATTERN).fill_null(False), None)


def replace_na_with_null(column: pl.Series) -> pl.Series:
    """Replace the missing values of R with null in a categorical column, where "None" can be a level."""
    return column.replace(["", "NA"], None) if column.dtype == pl.String else column


def _encode_json(values: pl.Series) -> pl.Series:
    # Polars encodes only structs, so each value is wrapped in one and the wrapper is stripped.
    objects = values.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)

"""State columns: missing-value codes, and multiple channels."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from paronym.errors import InvalidParameterError
from paronym.io.text_casts import cast_to_text
from paronym.tables import Table

Missing = str | float | Iterable[str | float]

DEFAULT_MISSING_CODES = ("NA", "NaN")  # As R and pandas write a missing cell.
MISSING_STATE_SENTINEL = "\x1f?"  # An explicitly missing state. It fills slots, whereas a null does not.
_COMBINATION_PREFIX = "\x1f"  # Avoids collisions with a user's `gap` or `pad` state.


def replace_missing_codes(column: pl.Series, missing: Missing, replacement: str | None = None) -> pl.Series:
    """Replace the `missing` codes, and DEFAULT_MISSING_CODES unless `missing` is empty, with `replacement`.

    Codes are compared as text. A file may write one number as both 1 and 1.0, which are the same state.
    """
    user_codes = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else list(missing)
    all_codes = [str(code).strip() for code in (*user_codes, *DEFAULT_MISSING_CODES)] if user_codes else []
    codes = _strip_zero_decimals(pl.Series(all_codes, dtype=pl.String))
    distinct = column.unique().drop_nulls()
    text = _strip_zero_decimals(cast_to_text(distinct)).replace("", None)
    is_coded = text.is_in(codes.implode()).fill_null(False)
    if column.dtype == pl.String or (replacement and is_coded.any()):
        recoded = text.set(is_coded, replacement)
    else:
        recoded = distinct.set(is_coded | text.is_null(), None) if len(distinct) else distinct
    if recoded.equals(distinct):
        return column
    return column.replace_strict(distinct, recoded, default=None, return_dtype=recoded.dtype)


def _strip_zero_decimals(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^(-?\d+)(?:\.0+|,00?)$", "${1}")


def read_states(
    table: Table, state: str | Iterable[str], missing: Missing, replacement: str | None = None
) -> list[pl.Series]:
    if not (columns := table.read_keys(state)):
        raise InvalidParameterError(f"{state=} must name at least one column")
    return [replace_missing_codes(column, missing, replacement) for column in columns]


class Channels(NamedTuple):
    """One column of states, or several encoded as one until the sequences are built."""

    states: pl.Series
    combinations: pl.DataFrame | None = None  # With several channels, the channel values of each code in `states`.

    @classmethod
    def from_columns(cls, columns: list[pl.Series]) -> Channels:
        if len(columns) == 1:
            return cls(columns[0])
        rows = pl.DataFrame([cast_to_text(column) for column in columns])
        has_state = pl.any_horizontal(pl.all().is_not_null())
        code = pl.when(has_state).then(_COMBINATION_PREFIX + pl.struct(pl.all()).rank("dense").cast(pl.String))
        coded = rows.with_columns(code.alias(_COMBINATION_PREFIX))
        return cls(coded[_COMBINATION_PREFIX], coded.unique().drop_nulls(_COMBINATION_PREFIX))

    def split_sequences(self, sequences: pl.Series) -> list[pl.Series]:
        """Decode `sequences` into a column named after each channel, or `sequence` if there is only one."""
        if self.combinations is None:
            return [sequences.alias("sequence")]
        *channels, codes = self.combinations
        texts = sequences.cast(pl.List(pl.String))
        return [texts.list.eval(pl.element().replace(codes, channel)).alias(channel.name) for channel in channels]

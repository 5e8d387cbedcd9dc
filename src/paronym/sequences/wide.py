"""`from_wide`: convert a column per position to one column of sequences."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, pairwise

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError, MissingColumnError
from paronym.io.interchange import append_columns, get_original_name
from paronym.io.text_casts import cast_to_text
from paronym.sequences.states import DEFAULT_MISSING_CODES, Missing, replace_missing_codes
from paronym.tables import Table, TableLike

MIN_OVERLAP_CHECK_ROWS = 8
MAX_INSPECTED_ROWS = 2_000  # For comparing the values of adjacent columns.


def from_wide(
    table: TableLike,
    *,
    columns: str | Iterable[str] | pl.Expr | None = None,
    id: str | Iterable[str] | None = None,
    missing: Missing = DEFAULT_MISSING_CODES,
) -> pl.DataFrame:
    """Convert a table with a column for each position to one with a column of sequences.

    Trailing missing cells shorten a sequence. Any other missing cell is a null state.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file, with a row for each sequence.
    columns : str, list of str, or a Polars selector, optional
        The columns of states, in order, or their range as "first:last". By default, all but `id`; an error is raised
        if some differ from the majority, as weights and covariates do.
    id : str or list of str, optional
        Columns that are not states.
    missing : state or list of states
        Codes for the missing state, such as -9. "NA" and "NaN" are added, unless this is an empty list.

    Returns
    -------
    polars.DataFrame
        The other columns, and `sequence`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.from_wide({"id": [1], "jan": ["A"], "feb": ["NA"], "mar": ["B"]}, columns="jan:mar").rows()
    [(1, ['A', None, 'B'])]
    """
    table = Table.from_source(table)
    names = _resolve_state_columns(table, columns, id)
    states = [replace_missing_codes(column, missing) for column in table.read_keys(names)]
    if not states:
        raise MissingColumnError(f"{table.name} has no columns of states")
    table.check_no_total_row(table.read_keys(id))
    if columns is None:
        _check_homogeneous_columns(states, table.name)
    wide = pl.DataFrame({str(n): column for n, column in enumerate(_cast_to_common_type(states))})
    lengths_if_last = [pl.when(pl.nth(n).is_not_null()).then(n + 1).otherwise(0) for n in range(wide.width)]
    sequence = wide.select(sequence=pl.concat_list(pl.all()).list.head(pl.max_horizontal(lengths_if_last)))
    state_names = {get_original_name(column) for column in states}
    others = [column for column in table.frame if column.name not in state_names]
    return append_columns(pl.DataFrame(others), sequence) if others else sequence


def _resolve_state_columns(
    table: Table, columns: str | Iterable[str] | pl.Expr | None, id: str | Iterable[str] | None
) -> list[str]:
    if isinstance(columns, pl.Expr):
        return table.frame.select(columns).columns
    if columns is None:
        ids = {get_original_name(column) for column in table.get_columns(id)}
        return [name for name in table.frame.columns if name not in ids]
    ranges = [columns] if isinstance(columns, str) else columns
    return [name for text in ranges for name in _expand_column_range(table, text)]


def _expand_column_range(table: Table, text: str) -> list[str]:
    """Expand a name or a "first:last" range. Names may contain colons, as in "08:00:17:30"."""
    if not isinstance(text, str) or table.has_column(text) or ":" not in text:
        return [text]
    splits = [(text[: colon.start()], text[colon.end() :]) for colon in re.finditer(":", text)]
    bounds = next((split for split in splits if all(map(table.has_column, split))), splits[0])
    first, last = (table.frame.columns.index(get_original_name(table.get_column(bound))) for bound in bounds)
    if first > last:
        raise InvalidParameterError(f'column "{bounds[0]}" of {table.name} comes after "{bounds[1]}"; use first:last')
    return table.frame.columns[first : last + 1]


def _cast_to_common_type(states: list[pl.Series]) -> list[pl.Series]:
    """Cast all columns to text if any is text: "NA" makes a numeric column text, and its 1 must equal 1.0 elsewhere."""
    if any(column.dtype == pl.String and column.count() for column in states):
        return [cast_to_text(column) for column in states]
    return [column if column.count() else column.cast(pl.Null) for column in states]


def _check_homogeneous_columns(columns: list[pl.Series], table_name: str) -> None:
    """Raise unless the columns share a name pattern, such as t1 or Sep.93, or else have similar values."""
    columns = [column for column in columns if column.count()]
    patterns = [re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", column.name.strip())) for column in columns]
    if "0" in str(_find_majority(patterns)):
        features: list[Sequence[Hashable]] = [patterns]
    else:
        texts = [cast_to_text(column.head(MAX_INSPECTED_ROWS)).drop_nulls() for column in columns]
        features = [[bool(text.str.contains(r"^-?[\d.,]+$").all()) for text in texts]]
        if columns and len(columns[0]) >= MIN_OVERLAP_CHECK_ROWS:
            features.append(list(accumulate((not _has_value_overlap(a, b) for a, b in pairwise(texts)), initial=0)))
    outliers: set[int] = set()
    for values in features:
        if (majority := _find_majority(values)) is not None:
            outliers.update(n for n, value in enumerate(values) if value != majority)
    if outliers:
        names = ", ".join(f'"{columns[n].name}"' for n in sorted(outliers)[:4]) + (", …" if len(outliers) > 4 else "")
        inliers = [column.name for n, column in enumerate(columns) if n not in outliers] or ["first", "last"]
        raise InvalidDataError(
            f"some columns of {table_name} do not look like states ({names}); list the state columns, "
            f'as in columns="{inliers[0]}:{inliers[-1]}" (--columns)'
        )


def _find_majority(values: Sequence[Hashable]) -> Hashable:
    return next((value for value, count in Counter(values).items() if 2 * count > len(values)), None)


def _has_value_overlap(a: pl.Series, b: pl.Series) -> bool:
    return all(4 * left.is_in(right.implode()).sum() >= len(left) for left, right in ((a, b), (b, a)))

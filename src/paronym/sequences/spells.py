"""`from_spells`: expand run-length encoded spells to one sequence per id."""

from collections.abc import Iterable
from typing import Literal

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError, LimitExceededError, check_choice
from paronym.io.interchange import append_columns
from paronym.measures.texts import MAX_VALUE_LENGTH
from paronym.options import MemoryLimit, add_option_docs
from paronym.sequences.batching import check_state_memory, iter_sequence_batches
from paronym.sequences.events import read_integer_column
from paronym.sequences.states import DEFAULT_MISSING_CODES, Channels, Missing, read_states
from paronym.tables import Table, TableLike


@add_option_docs
def from_spells(
    table: TableLike,
    *,
    id: str | Iterable[str],
    state: str | Iterable[str],
    start: str | None = None,
    end: str | None = None,
    duration: str | None = None,
    origin: Literal["common", "first"] = "common",
    keep: str | Iterable[str] = (),
    missing: Missing = DEFAULT_MISSING_CODES,
    memory_limit: MemoryLimit = None,
) -> pl.DataFrame:
    """Convert spells, which are runs of one state, to a sequence for each id. For timestamps, use `align`.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file, with a row for each spell.
    id : str or list of str
        The columns that identify the subject of each spell.
    state : str or list of str
        The column of states. Several are channels, and each gives a column of sequences under its own name.
    start : str, optional
        The column of first positions, as integers. Positions that no spell covers are a null state, and
        where spells overlap the later one wins. Without it, spells follow in the order of the rows.
    end : str, optional
        The column of last positions, inclusive. It requires `start`.
    duration : str, optional
        The column of spell durations in positions, as an alternative to `end`.
    origin : "common" or "first"
        Where a sequence begins: at the table's earliest `start`, which gives all ids one time axis, or at the id's own.
    keep : str or list of str
        Columns to copy from each id's first row.
    missing : state or list of states
        Codes for the missing state. "NA" and "NaN" are added, unless this is an empty list.
    {shared}

    Returns
    -------
    polars.DataFrame
        A row for each id: the id, the `keep` columns and `sequence`.

    Examples
    --------
    >>> import paronym as pn
    >>> jobs = {"id": [1, 1], "job": ["A", "B"], "months": [2, 1]}
    >>> pn.sequences.from_spells(jobs, id="id", state="job", duration="months").rows()
    [(1, ['A', 'A', 'B'])]
    """
    if (duration is None) == (end is None) or (end is not None and start is None):
        raise InvalidParameterError("from_spells requires either duration, or start and end")
    check_choice("origin", origin, ("common", "first"))
    table = Table.from_source(table)
    ids, channels = table.read_keys(id), Channels.from_columns(read_states(table, state, missing))
    table.check_no_total_row(ids)
    spells = _compute_spell_offsets(_read_spells(table, ids, channels.states, start, end, duration), origin)
    advice = '; use origin="first" for a time axis per id' if start and origin == "common" else ""
    problem = f"has a sequence longer than the limit of {MAX_VALUE_LENGTH:,}{advice}"
    table.raise_on_invalid_rows(ids[0], spells["end"] > MAX_VALUE_LENGTH, problem, LimitExceededError)
    spells = spells.sort("owner", "start", maintain_order=True)
    sizes = spells.group_by("owner", maintain_order=True).agg(
        length=pl.col("end").max(), covered=(pl.col("end") - pl.col("start")).sum()
    )
    advice = "use a coarser time unit, or convert fewer ids per call"
    check_state_memory(int(sizes["length"].sum()), spells["state"], memory_limit, advice)
    spells = spells.with_columns(sequence_index=pl.col("owner").rle_id())
    batches = [
        _expand_spells(batch, sizes[owners])
        for owners, batch in iter_sequence_batches(spells, "sequence_index", sizes["length"] + sizes["covered"])
    ]
    first_rows = pl.DataFrame([column.gather(sizes["owner"]) for column in ids + table.get_columns(keep)])
    return append_columns(first_rows, channels.split_sequences(pl.concat(batches, rechunk=False)))


def _read_spells(
    table: Table, ids: list[pl.Series], states: pl.Series, start: str | None, end: str | None, duration: str | None
) -> pl.DataFrame:
    """Return `owner` (the id's first row), `count`, `state` and, if that parameter is set, `start`."""
    keys = {f"id{n}": column for n, column in enumerate(ids)}
    names = {"start": start, "end": end, "count": duration}
    if start and table.read_values(start).head(1).str.contains(r"\d[-/Q]\d").any():
        raise InvalidDataError(f'column "{start}" of {table.name} contains dates, not integers; use align (--time)')
    numbers = {role: read_integer_column(table, name) for role, name in names.items() if name}
    spells = pl.DataFrame(keys | numbers | {"state": states}).with_row_index("row")
    if end:
        spells = spells.with_columns(count=pl.col("end") - pl.col("start") + 1)
    length_column = table.get_column(end or duration or "")
    table.raise_on_invalid_rows(length_column, spells["count"] < 0, "gives a spell a negative length")
    return spells.with_columns(owner=pl.col("row").min().over(*keys))


def _compute_spell_offsets(spells: pl.DataFrame, origin: str) -> pl.DataFrame:
    """Return `owner`, zero-based `start`, exclusive `end` and `state`."""
    start, count = pl.col("start"), pl.col("count")
    if "start" not in spells:
        begin = (count.cum_sum() - count).over("owner")
    else:
        begin = start - (start.min() if origin == "common" else start.min().over("owner"))
    return spells.select("owner", start=begin, end=begin + count, state="state")


def _expand_spells(spells: pl.DataFrame, sizes: pl.DataFrame) -> pl.Series:
    """Expand sorted `spells` to a sequence for each owner in `sizes`."""
    cells = spells.select("owner", "state", position=pl.int_ranges("start", "end")).explode("position")
    grid = sizes.select("owner", position=pl.int_ranges("length")).explode("position")
    latest = cells.unique(["owner", "position"], keep="last")
    cells = grid.join(latest, on=["owner", "position"], how="left", maintain_order="left")
    sequences = sizes.join(cells.group_by("owner").agg(sequence="state"), on="owner", how="left", maintain_order="left")
    return sequences["sequence"].fill_null([])

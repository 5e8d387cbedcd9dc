"""Reading the compared columns as text, with placeholders such as "unknown" replaced by nulls."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from paronym.errors import InvalidParameterError
from paronym.io.text_casts import cast_to_text, replace_missing_with_null
from paronym.nodes.reading import resolve_on_columns
from paronym.record_linkage.comparisons.base import ColumnSample, compute_mean, normalize_cells, set_null
from paronym.runtime.parallel import map_parallel
from paronym.tables import On, Table, ensure_list

LIST_SEPARATOR = "\x1e"
MAX_COLUMNS = 39
MAX_CELL_LENGTH = 500  # Text beyond this length adds more noise than evidence.
MAX_LIST_LENGTH = 50
SAMPLE_SIZE = 1_000
MIN_MARKER_COUNT, MIN_MARKER_SHARE = 5, 0.005  # From these, NULL is too frequent in a column to be a surname.

_PLACEHOLDER_PATTERN = (
    r"(?i)^[(<\[]?(?:unknown|unk|n[./ ]a\.?|<na>|nat|\\n|blank|empty|undefined|unspecified|tbd|tba|#name\?|xxx+|"
    r"(?:not|none|no) (?:known|available|applicable|provided|given|stated|specified|listed|recorded|name|data)|"
    r"inconnue?|non renseign[eé]e?|unbekannt|k\.\s?a\.|desconocid[oa]|onbekend|"
    r"sconosciuto|неизвестно|不明|未知)[)>\]]?$"
)
# These mark a missing value too, but are also names: NULL is a surname, and NA is Namibia.
_AMBIGUOUS_MARKERS = ("NA", "NULL", "NONE", "NAN", "NAT", "NIL", "MISSING", "BLANK")


@dataclass(frozen=True)
class Column:
    """One compared column, with a series for each table. The elements of a list are joined by LIST_SEPARATOR."""

    names: list[str]
    original_cells: list[pl.Series]
    cells: list[pl.Series]  # Without placeholders.

    @property
    def name(self) -> str:
        return self.names[0]

    @cached_property
    def is_list(self) -> bool:
        return any(map(has_lists, self.cells))

    @cached_property
    def samples(self) -> list[ColumnSample]:
        """A sample for each table in which the column has a value."""
        header = " ".join(_split_header(name) for name in dict.fromkeys(self.names))
        return [_sample_cells(header, cells) for cells in self.cells if cells.count()]


def read_columns(tables: list[Table], on: list[On | None], null_values: Sequence[str]) -> list[Column]:
    """Read the columns `on[i]` of `tables[i]`, paired by position."""
    names = [ensure_list(resolve_on_columns(table, side)) for table, side in zip(tables, on, strict=False)]
    if len(names[0]) != len(names[-1]):
        raise InvalidParameterError(f"{len(names[0])} left columns cannot be paired with {len(names[-1])} right ones")
    if not 1 <= len(names[0]) <= MAX_COLUMNS:
        raise InvalidParameterError(f"on must name from 1 to {MAX_COLUMNS} columns, not {len(names[0])}")
    columns = []
    for side_names in zip(*names, strict=True):
        cells = [_read_cells(table, name) for table, name in zip(tables, side_names, strict=True)]
        columns.append(Column(list(side_names), cells, cells))
    return _remove_placeholders(columns, null_values)


def find_column(columns: list[Column], name: str) -> int | None:
    """Return the index of the column `name` of either table, preferring the left table and then the exact case."""
    matches = [
        (side, other != name, index)
        for index, column in enumerate(columns)
        for side, other in enumerate(column.names)
        if other.strip().casefold() == str(name).strip().casefold()
    ]
    return min(matches)[-1] if matches else None


def has_lists(cells: pl.Series) -> bool:
    return bool(cells.str.contains(LIST_SEPARATOR, literal=True).any())


def split_lists(cells: pl.Series) -> pl.Series:
    return cells.str.split(LIST_SEPARATOR)


def _read_cells(table: Table, name: str) -> pl.Series:
    cells = table.read_values(name)
    if cells.dtype != pl.List:
        return cells.str.replace_all("[\x1e\x1f]", " ").alias("cell")
    return _transform_lists(cells.list.head(MAX_LIST_LENGTH), cast_to_text)


def map_elements(cells: pl.Series, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `function` to the cells, or to their elements if they are lists."""
    return _transform_lists(split_lists(cells), function) if has_lists(cells) else function(cells)


def _transform_lists(lists: pl.Series, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `function` to all the elements. Join each list's distinct, non-null results in sorted order."""
    elements = lists.to_frame("element").with_row_index().explode("element")
    elements = elements.with_columns(element=function(elements["element"])).drop_nulls()
    joined = elements.group_by("index").agg(pl.col("element").unique().sort().str.join(LIST_SEPARATOR))
    return pl.Series("cell", dtype=pl.String).clear(len(lists)).scatter(joined["index"], joined["element"])


def _remove_placeholders(columns: list[Column], null_values: Sequence[str]) -> list[Column]:
    # A marker that several columns have is how the file writes its nulls.
    markers = [{marker for side in column.cells for marker in _find_ambiguous_markers(side)} for column in columns]
    shared_markers = {marker for own in markers for marker in own if sum(marker in other for other in markers) > 1}
    clean_cells = partial(_set_placeholders_null, null_values=null_values, shared_markers=shared_markers)
    cleaned = map_parallel(lambda column: [map_elements(side, clean_cells) for side in column.cells], columns)
    return [replace(column, cells=cells) for column, cells in zip(columns, cleaned, strict=True)]


def _find_ambiguous_markers(cells: pl.Series) -> pl.Series:
    return cells.filter(cells.str.contains(f"(?i)^(?:{'|'.join(_AMBIGUOUS_MARKERS)})$")).unique()


def _set_placeholders_null(cells: pl.Series, null_values: Sequence[str], shared_markers: set[str]) -> pl.Series:
    cells = cells.str.strip_chars().str.head(MAX_CELL_LENGTH)
    is_placeholder = replace_missing_with_null(cells).is_null() | cells.str.contains(_PLACEHOLDER_PATTERN)
    for marker in _find_ambiguous_markers(cells):
        is_marker = cells == marker
        is_frequent = is_marker.sum() >= max(MIN_MARKER_COUNT, MIN_MARKER_SHARE * len(cells))
        is_missing = not _is_plausible_value(marker, cells.filter(~is_marker), is_frequent or marker in shared_markers)
        is_placeholder = is_placeholder.set(is_marker.fill_null(False), is_missing)
    if null_values:
        is_placeholder |= cells.str.to_lowercase().is_in([value.strip().lower() for value in null_values])
    return set_null(cells, is_placeholder)


def _is_plausible_value(marker: str, other_cells: pl.Series, is_suspect: bool) -> bool:
    if len(marker) == 2 and compute_mean(other_cells.str.contains("^[A-Z]{2}$")) > 0.9:
        return True  # A column of country codes.
    return not is_suspect and compute_mean(other_cells.str.contains(r"[\d@]")) < 0.5


def _split_header(name: str) -> str:
    """Convert "firstName" and "first_name2" to upper-case words, as in FIRST NAME 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|_", " ", name)
    return normalize_cells(pl.Series([spaced]), "fold").item() or ""


def _sample_cells(header: str, cells: pl.Series) -> ColumnSample:
    filled = cells.drop_nulls()
    counts = filled.alias("cell").value_counts().sort("cell")
    # Evenly spaced rows of the sorted column, so that the sample does not depend on the row order.
    offsets = pl.int_range(0, len(filled), -(-len(filled) // SAMPLE_SIZE), eager=True)
    sample = counts["cell"].gather(counts["count"].cum_sum().search_sorted(offsets, side="right"))
    sample = split_lists(sample).list.first()
    return ColumnSample(header, sample, normalize_cells(sample, "fold"), counts.height, len(filled))

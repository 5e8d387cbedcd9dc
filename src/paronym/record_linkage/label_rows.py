"""Verify that the row indices of a label file still refer to the rows whose values it stores."""

from functools import cached_property

import polars as pl
lazy from rapidfuzz.distance import Indel

from paronym.errors import InvalidDataError
from paronym.io.formula_injection import strip_formula_escapes
from paronym.io.text_casts import cast_to_text
from paronym.normalization import normalize
from paronym.record_linkage.spreadsheet_cells import is_reformatted, may_be_reformatted
from paronym.tables import Table

MAX_CELL_LENGTH = 1_000  # The review page truncates longer cells.
DISPLAY_LIST_SEPARATOR = "; "
MIN_CORRECTION_SIMILARITY = 0.5  # Below this, a cell was replaced rather than edited.


def format_stored_cells(values: pl.Series) -> pl.Series:
    """Format text or lists as the review page shows and stores them."""
    if values.dtype == pl.List:
        values = values.cast(pl.List(pl.String)).list.join(DISPLAY_LIST_SEPARATOR)
    return values.str.head(MAX_CELL_LENGTH)


class _StoredColumn:
    """A column of an input table, and the values that the label file stores for its `rows`, one for each label."""

    def __init__(self, stored: pl.Series, rows: pl.Series, table: Table, name: str) -> None:
        stored = strip_formula_escapes(cast_to_text(stored)).str.replace_all("\r\n", "\n")
        self.name = stored.name
        self.stored_texts = stored.str.head(MAX_CELL_LENGTH).fill_null("")
        self.stored_keys = _compute_keys(self.stored_texts)
        # Label files of paronym 0.2 store a file's JSON lists undecoded.
        is_json = stored.str.starts_with("[").all()
        values = cast_to_text(table.get_column(name)) if is_json else table.read_values(name)
        self.texts = format_stored_cells(values).fill_null("")
        self.current_texts = self.texts.gather(rows)
        self.current_keys = _compute_keys(self.current_texts)

    @cached_property
    def keys(self) -> pl.Series:
        return _compute_keys(self.texts)

    @cached_property
    def is_row_number(self) -> bool:
        return self.texts.cast(pl.Int64, strict=False).diff().slice(1).eq_missing(1).all()

    def is_verbatim(self, label: int) -> bool:
        return self.stored_keys[label] == self.current_keys[label]

    def is_unchanged(self, label: int) -> bool:
        return self.is_verbatim(label) or is_reformatted(self.stored_texts[label], self.current_texts[label])

    def is_minor_edit(self, label: int) -> bool:
        old, new = self.stored_keys[label], self.current_keys[label]
        return not old or not new or Indel.normalized_similarity(old, new) >= MIN_CORRECTION_SIMILARITY

    def needs_parsing(self, label: int) -> bool:
        return not self.is_verbatim(label) and may_be_reformatted(self.stored_texts[label])

    def filter_rows(self, rows: pl.Series, label: int) -> pl.Series:
        """Return those of `rows` that have the value stored for `label`."""
        is_match = self.keys.gather(rows) == self.stored_keys[label]
        if self.needs_parsing(label):
            texts, stored = self.texts.gather(rows), self.stored_texts[label]
            is_match |= texts.is_in([text for text in texts.unique() if is_reformatted(stored, text)])
        return rows.filter(is_match)


class _StoredSide:
    """The stored columns of side "a" or "b", which is the name of `rows`."""

    def __init__(self, labels: Table, rows: pl.Series, table: Table) -> None:
        self.labels_name, self.table = labels.name, table
        in_range = rows.is_between(0, table.frame.height - 1)  # `read_records` reports the others.
        self.rows = rows.filter(in_range)
        columns_by_name = {}
        for stored_name in labels.frame.columns:
            name, _, side = stored_name.rpartition("_")
            if side.strip().lower() == rows.name and table.has_column(name):
                stored = labels.get_column(stored_name).filter(in_range)
                columns_by_name[table.get_column(name).name] = _StoredColumn(stored, self.rows, table, name)
        self.columns = list(columns_by_name.values())
        # An answer from an earlier page is downloaded without values, so it cannot be verified.
        self.changed_columns = {
            label: [column for column in self.columns if not column.is_unchanged(label)]
            for label in range(len(self.rows))
            if any(column.stored_keys[label] for column in self.columns)
        }

    def list_unchanged_rows(self) -> list[int]:
        return [self.rows[label] for label, changed in self.changed_columns.items() if not changed]

    def check_changed_rows(self, unchanged_rows: list[int]) -> None:
        if not any(self.changed_columns.values()):
            return
        rows = pl.int_range(self.table.frame.height, eager=True)
        candidate_rows = rows.filter(~rows.is_in(unchanged_rows))
        for label, changed in self.changed_columns.items():
            if changed and not self._is_correction(label, candidate_rows):
                raise self._create_error(label, changed[0])

    def _is_correction(self, label: int, candidate_rows: pl.Series) -> bool:
        """Return whether the row of `label` had one cell corrected, as opposed to being another row."""
        changed, *also_changed = self.changed_columns[label]
        unchanged = [column for column in self.columns if column is not changed]
        if also_changed or not any(column.stored_keys[label] for column in unchanged):
            return False
        # A relative also differs in only one cell, but then the stored row is at another index.
        # Row numbers are excluded, because they may have been assigned after sorting.
        content = [column for column in unchanged if not column.is_row_number]
        if len(_find_rows([changed, *content], label, candidate_rows)):
            return False
        # After a replacement, the other cells must identify the row: a shared country is no evidence.
        return changed.is_minor_edit(label) or (
            changed.keys.gather(_find_rows(unchanged, label, candidate_rows)).n_unique() <= 1
        )

    def _create_error(self, label: int, column: _StoredColumn) -> InvalidDataError:
        old_value, new_value = column.stored_texts[label], column.current_texts[label]
        return InvalidDataError(
            f"{self.labels_name} refers to row {self.rows[label]} of {self.table.name}, which was {old_value!r:.80} "
            f"and is now {new_value!r:.80}; restore the row order used for the review, or if that row was only "
            f'edited, update or drop the column "{column.name}" of the labels'
        )


def check_rows_have_not_moved(labels: Table, pairs: pl.DataFrame, tables: list[Table]) -> None:
    """Raise unless the rows `a` and `b` of `pairs` have the values in `labels`, apart from one corrected cell each."""
    sides = [_StoredSide(labels, pairs["a"], tables[0]), _StoredSide(labels, pairs["b"], tables[-1])]
    for side in sides:
        same_table_sides = sides if len(tables) == 1 else [side]
        side.check_changed_rows([row for other in same_table_sides for row in other.list_unchanged_rows()])


def _find_rows(columns: list[_StoredColumn], label: int, rows: pl.Series) -> pl.Series:
    """Return those of `rows` that have the values stored for `label` in all `columns`."""
    for column in sorted(columns, key=lambda column: column.needs_parsing(label)):  # Parsing is slow, so it is last.
        rows = column.filter_rows(rows, label)
    return rows


def _compute_keys(texts: pl.Series) -> pl.Series:
    """Fold `texts`. A text of only symbols would fold to nothing, so it loses only spaces and formula escapes."""
    symbols = pl.col("text").str.strip_chars().str.strip_chars_start("'")
    return texts.to_frame("text").select(normalize("text").replace("", None).fill_null(symbols)).to_series()

"""Cost specifications, and validation of a user's cost table and its conversion to a matrix."""

from typing import Literal

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError
from paronym.io.text_casts import cast_to_text
from paronym.tables import Table

CostSpec = float | str | pl.DataFrame  # A constant, one of COST_METHODS, or a cost table.
IndelSpec = float | Literal["auto"] | None  # None selects the per-state indel costs of the CostSpec.

COST_METHODS = ("trate", "indelslog", "future")


def has_state_indels(costs: CostSpec) -> bool:
    return CostTable(costs).has_indels if isinstance(costs, pl.DataFrame) else costs == "indelslog"


class CostTable:
    """Costs from a long table (`from_state`, `to_state`, `cost`), or a square one with states in its first column."""

    def __init__(self, frame: pl.DataFrame) -> None:
        if "cost" not in frame.columns and frame.width == frame.height + 1:
            frame = frame.rename({frame.columns[0]: "from_state"})
            frame = frame.unpivot(index="from_state", variable_name="to_state", value_name="cost")
        self.table = Table(frame, "the cost table")

    @property
    def has_indels(self) -> bool:
        return self.table.has_column("indel")

    def get_column_max(self, column: str) -> float:
        return self.table.read_weights(column).to_numpy().max(initial=0)

    def contains_states(self, alphabet: list[object]) -> bool:
        """Return whether the table has every non-missing state of `alphabet`."""
        names = _to_state_names(pl.Series(alphabet, strict=False)).drop_nulls()
        return names.is_in(pl.concat(self._read_state_columns()).implode()).all()

    def build_substitution_matrix(self, alphabet: list[object]) -> np.ndarray:
        """Build the symmetric matrix. If the table omits the missing state, that state gets the maximum cost."""
        states, indices, (a, b) = self._index_states(alphabet)
        is_listed, is_used = np.isin(np.arange(len(states)), [a, b]), (a >= 0) & (b >= 0)
        a, b, cost = a[is_used], b[is_used], self.table.read_weights("cost").to_numpy()[is_used]
        matrix = np.full((len(states), len(states)), np.nan)
        if None in states and not is_listed[missing := states.index(None)]:
            is_listed[missing] = True
            matrix[missing] = matrix[:, missing] = self.get_column_max("cost")
            matrix[missing, missing] = 0
        matrix[b, a] = cost  # The table may list a pair in one direction only.
        matrix[a, b] = cost

        def raise_on_invalid(is_invalid: np.ndarray, message: str) -> None:
            if len(cells := np.argwhere(is_invalid)):
                raise InvalidDataError("the cost table " + message.format(*(states[i] for i in cells[0])))

        raise_on_invalid(~is_listed, "lacks the state {!r}")
        raise_on_invalid(matrix.diagonal() > 0, "has a nonzero cost from {!r} to itself; set it to 0")
        np.fill_diagonal(matrix, 0)
        raise_on_invalid(np.isnan(matrix), "lacks the cost between {!r} and {!r}")
        raise_on_invalid(abs(matrix - matrix.T) > 1e-9, "is asymmetric: {0!r} to {1!r} differs from {1!r} to {0!r}")
        if len(conflicts := np.flatnonzero(matrix[a, b] != cost)):
            i, j = a[conflicts[0]], b[conflicts[0]]
            raise InvalidDataError(f"the cost table has two costs from {states[i]!r} to {states[j]!r}")
        return np.minimum(matrix, matrix.T)[np.ix_(indices, indices)]

    def build_indel_vector(self, alphabet: list[object]) -> np.ndarray:
        """Return each state's `indel`, or the maximum for a state that is never a `from_state`."""
        states, indices, (a, _) = self._index_states(alphabet)
        a, row_indels = a[a >= 0], self.table.read_weights("indel").to_numpy()[a >= 0]
        indels = np.full(len(states), float(self.get_column_max("indel")))
        indels[a] = row_indels
        if len(conflicts := np.flatnonzero(indels[a] != row_indels)):
            raise InvalidDataError(f"the cost table has two indels for {states[a[conflicts[0]]]!r}")
        return indels[indices]

    def _read_state_columns(self) -> list[pl.Series]:
        return [_to_state_names(self.table.get_column(name)) for name in ("from_state", "to_state")]

    def _index_states(self, alphabet: list[object]) -> tuple[list[str | None], np.ndarray, list[np.ndarray]]:
        """Return the distinct names, and indices into them for `alphabet` and the state columns (-1 if absent)."""
        names = _to_state_names(pl.Series(alphabet, strict=False))
        distinct = names.unique(maintain_order=True)
        codes, columns = pl.int_range(len(distinct), eager=True), (names, *self._read_state_columns())
        indices, *endpoints = (column.replace_strict(distinct, codes, default=-1).to_numpy() for column in columns)
        return distinct.to_list(), indices, endpoints


def _to_state_names(states: pl.Series) -> pl.Series:
    """Cast to text, as files store states, and strip whitespace, as `align` does."""
    return cast_to_text(states).str.strip_chars()

"""Hard and soft labels as one sparse matrix of class shares, of shape (rows, classes)."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.io.interchange import ColumnLike
from paronym.runtime.parallel import raise_if_cancelled
from paronym.tables import Table, TableLike, is_table, to_series

LabelsLike = ColumnLike | TableLike  # A label for each row, or a column of shares for each class.

PROBABILITY_BATCH_CELLS = 1_000_000
MAX_DECIMAL_CLASSES = 20  # Allows, e.g., ratings in steps of 0.5.
MAX_ARGMAX_RANKS = 10  # Up to this n, repeated argmax is faster than sorting.


def iter_row_slices(row_count: int, class_count: int) -> Iterator[slice]:
    """Yield at least one slice of rows, each small enough for a dense (rows, classes) matrix."""
    step = max(PROBABILITY_BATCH_CELLS // class_count, 1)
    for start in range(0, max(row_count, 1), step):
        raise_if_cancelled()
        yield slice(start, min(start + step, row_count))


class GroundTruth(NamedTuple):
    """Each row's share in each class. An unlabeled row is all 0."""

    classes: pl.Series
    shares: sparse.csr_array

    @classmethod
    def from_labels(cls, y: LabelsLike | None, row_count: int | None = None) -> Self:
        """Parse a column of labels or a table of class shares, which must have `row_count` rows if that is given."""
        if y is None:
            raise InvalidParameterError("y is missing; pass a label per row, or a table of class shares")
        truth = cls(*_parse_labels(y))
        if row_count is not None and truth.shares.shape[0] != row_count:
            raise InvalidDataError(f"y has {truth.shares.shape[0]:,} rows, for {row_count:,} values")
        if not truth.shares.nnz:
            raise InvalidDataError("no row has a label: y is empty or all null")
        return truth

    @property
    def has_label(self) -> np.ndarray:
        return np.diff(self.shares.indptr) > 0

    @property
    def is_one_hot(self) -> bool:
        return bool((np.diff(self.shares.indptr) <= 1).all())

    def reject_continuous_labels(self) -> None:
        """Raise if the labels look like a regression target, where every distinct value would become a class."""
        classes, row_count = self.classes, int(self.has_label.sum())
        is_text = classes.dtype == pl.String  # Numbers read from a file, or codes such as 250.01.
        if not self.is_one_hot or not (is_text or classes.dtype.is_numeric()):
            return
        numbers = (classes.str.replace(",", ".") if is_text else classes).cast(pl.Float64, strict=False)
        non_integers = classes.filter(numbers % 1 != 0)
        are_mostly_unique = len(classes) > max(row_count / 2, 2)
        has_too_many_classes = not is_text and len(classes) > MAX_DECIMAL_CLASSES
        if len(non_integers) and not numbers.has_nulls() and (are_mostly_unique or has_too_many_classes):
            raise InvalidDataError(
                f"the labels are {len(classes):,} distinct numbers, e.g. {non_integers[0]}, but KNN predicts "
                "classes, not continuous values; bin them, or pass a column of shares per class"
            )

    def select_rows(self, rows: np.ndarray) -> Self:
        return self._replace(shares=self.shares[rows])

    def mask_rows(self, is_dropped: np.ndarray) -> Self:
        """Remove the labels of the rows where `is_dropped` is true, keeping the rows."""
        shares = sparse.csr_array(self.shares.multiply(~is_dropped[:, None]))
        shares.eliminate_zeros()
        if not shares.nnz:
            raise InvalidDataError("no row has both a label and a prediction")
        return self._replace(shares=shares)

    def align_to_classes(self, classes: pl.Series) -> sparse.csr_array:
        """Return the shares with `classes` as their columns, dropping other classes."""
        return self.reorder_columns(find_class_indices(self.classes, classes), len(classes))

    def reorder_columns(self, indices: np.ndarray, width: int) -> sparse.csr_array:
        """Return the shares with class i in column `indices[i]` of `width` columns, or dropped if that is -1."""
        retained = np.flatnonzero(indices >= 0)
        selection = sparse.csr_array(
            (np.ones(len(retained)), (retained, indices[retained])), shape=(len(indices), width)
        )
        return self.shares @ selection


def _parse_labels(y: LabelsLike) -> tuple[pl.Series, sparse.csr_array]:
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] > 1:
        return pl.int_range(y.shape[1], eager=True), _read_shares(Table(pl.DataFrame(y, orient="row"), "y"))
    if is_table(y) or isinstance(y, dict):
        y = Table.from_source(y, "y")
        if y.frame.width > 1:
            return pl.Series(y.frame.columns), _read_shares(y)
    return _encode_one_hot(to_series(y, "y"))


def _encode_one_hot(labels: pl.Series) -> tuple[pl.Series, sparse.csr_array]:
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
    elif labels.dtype == pl.Null:
        labels = labels.cast(pl.String)
    classes = labels.drop_nulls().unique().sort()
    rows = labels.is_not_null().arg_true().to_numpy()
    columns = classes.search_sorted(labels.drop_nulls()).to_numpy()
    return classes, sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(labels), len(classes)))


def read_numeric_column(table: Table, name: str, thousands: bool) -> pl.Series:
    """Read a column as floats, accepting percent signs as in "12.5%"."""
    column = table.get_column(name)
    if column.dtype == pl.String and column.str.contains("%").any():
        column, thousands = column.str.replace(r"%\s*$", ""), False
    return table.read_numbers(column, thousands=thousands).cast(pl.Float64)


def _read_shares(table: Table) -> sparse.csr_array:
    """Read fractions or percentages. Null cells, such as suppressed census cells, split the row's remainder equally."""
    if {name.strip().lower() for name in table.frame.columns} & {"lat", "latitude"}:
        raise InvalidDataError(f"{table.name} holds coordinates, not shares; KNN predicts a class, such as a region")
    columns = [read_numeric_column(table, name, thousands=False) for name in table.frame.columns]
    for column in columns:
        table.raise_on_invalid_rows(column, column < 0, "is a negative share")
    cells = pl.DataFrame(columns).to_numpy()
    sums, is_missing = np.nansum(cells, axis=1), np.isnan(cells)

    are_percentages = (sums > 1.5).sum() * 2 >= (sums > 0).sum()
    expected_sum = 100 if are_percentages else 1
    if len(excess_rows := np.flatnonzero(sums > 1.05 * expected_sum)):
        row = excess_rows[0]
        raise InvalidDataError(
            f"the shares in row {row + 1} of {table.name} sum to {sums[row]:g}, not {expected_sum}; "
            "pass only the share columns, all as fractions or all as percentages"
        )

    complete_sums = sums[(sums > 0) & ~is_missing.any(axis=1)]
    if len(complete_sums) and (
        np.median(complete_sums) < 0.9 * expected_sum or (complete_sums < expected_sum / 2).mean() > 0.02
    ):
        raise InvalidDataError(
            f"the columns of {table.name} do not cover all classes: many rows sum to less than {expected_sum}, "
            f"e.g. {complete_sums.min():g}; pass a column for every class, including one for any remainder"
        )

    fill_values = (expected_sum - sums).clip(0) / is_missing.sum(axis=1).clip(1)
    fill_values[is_missing.all(axis=1)] = 0  # An all-null row is unlabeled.
    cells = np.where(is_missing, fill_values[:, None], cells)
    return sparse.csr_array(normalize_rows(cells))


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1, leaving rows of zeros unchanged."""
    totals = matrix.sum(axis=1, keepdims=True)
    return np.divide(matrix, totals, out=np.zeros_like(matrix), where=totals != 0)


def find_class_indices(labels: pl.Series, classes: pl.Series) -> np.ndarray:
    """Return the index of each label in `classes`, or -1.

    Labels match by value across types: 1, 1.0 and a column named "1.0" are one class. Two strings match only if they
    are identical, since "01" and "1" may be different codes.
    """
    by_text = {text: index for index, text in enumerate(format_class_names(classes))}
    by_value = {}
    if any(side.dtype.is_numeric() or side.dtype == pl.Boolean for side in (labels, classes)):
        by_value = {_parse_label_value(text): index for text, index in by_text.items()}
    indices = [by_text.get(text, by_value.get(_parse_label_value(text), -1)) for text in format_class_names(labels)]
    return np.array(indices, np.int64)


def format_class_names(classes: pl.Series) -> list[str]:
    # Converting Float32 to Python floats would add spurious digits.
    return [str(name) for name in (classes.to_numpy() if classes.dtype == pl.Float32 else classes)]


def _parse_label_value(text: str) -> Decimal | str:
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.lower(), text))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def compute_tie_order(classes: pl.Series, totals: np.ndarray) -> np.ndarray:
    """Return the class indices in tie-breaking order: by descending total, then by label."""
    return np.lexsort((classes.rank().to_numpy(), -totals.round(9)))


def select_top_classes(probabilities: np.ndarray, order: np.ndarray, n: int = 1) -> np.ndarray:
    """Return each row's `n` most probable classes, breaking ties by `order`."""
    scores = probabilities.take(order, axis=1).round(12)
    if n > MAX_ARGMAX_RANKS:
        return order[np.argsort(-scores, kind="stable")[:, :n]]
    top_classes = np.empty((len(scores), min(n, len(order))), np.intp)
    for rank in range(top_classes.shape[1]):
        top_classes[:, rank] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), top_classes[:, rank]] = -np.inf
    return order[top_classes]

"""Prior probability shift: Bayes' rule for a target population whose class distribution is not the training one.

Assuming that P(name | class) is the same in both populations,
    P(class | name, target) ∝ P(class | name, training) · P(class | target) / P(class | training).
"""

import warnings
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from paronym.errors import InvalidDataError, InvalidParameterError, MissingColumnError
from paronym.knn.labels import find_class_indices, format_class_names, normalize_rows, read_numeric_column
from paronym.knn.model import KNNModel, ProbabilityBatches
from paronym.nodes import Nodes
from paronym.tables import Table, TableLike, align_key_columns, is_table

RatesLike = TableLike | Mapping[str, float] | ArrayLike  # A column for each class: counts, fractions or percentages.


def require_population(model: KNNModel) -> np.ndarray:
    """Return the class distribution of the training population, or raise if it is unknown."""
    if model.population is None:
        raise InvalidParameterError(
            "the class distribution of the training population is unknown, because y has shares without counts; "
            "fit with each name's count as sample_weight= (--sample-weight), or pass population= (--population)"
        )
    return model.population


def compute_likelihoods(probabilities: np.ndarray, population: np.ndarray) -> np.ndarray:
    """Compute P(name | class), up to a constant factor per row."""
    return np.divide(probabilities, population, out=np.zeros(probabilities.shape), where=population > 0)


class BaseRates(NamedTuple):
    """Each row's prior class distribution."""

    shares: np.ndarray  # All 0 for a row without base rates.
    population: np.ndarray
    has_value: np.ndarray

    @classmethod
    def from_rates(cls, rates: RatesLike | None, model: KNNModel, queries: Nodes) -> Self | None:
        if rates is None:
            return None
        population, row_count = require_population(model), len(queries.row_nodes)
        shares = read_class_rates(rates, model.training.classes, "base_rates")
        if len(shares) not in (1, row_count):
            raise InvalidDataError(
                f"base_rates has {len(shares):,} rows, for {row_count:,} values; pass one row, or one per value, "
                "e.g. by a left join with a table of areas (--area)"
            )
        has_value = queries.row_nodes.is_not_null().to_numpy()
        return cls(np.broadcast_to(shares, (row_count, len(population))), population, has_value)

    def adjust_probabilities(self, batches: ProbabilityBatches) -> ProbabilityBatches:
        """Apply Bayes' rule in place. A row is unchanged if it has no base rates or its posterior would be all 0."""
        for rows, probabilities in batches:
            likelihoods = np.where(self.has_value[rows, None], compute_likelihoods(probabilities, self.population), 1)
            joint = likelihoods * self.shares[rows]
            totals = joint.sum(axis=1, keepdims=True)
            yield rows, np.divide(joint, totals, out=probabilities, where=totals > 0)


def align_rates_by_position(rates: Table, people: Table, classes: pl.Series) -> Table:
    """Return `rates`, after checking by the columns it shares with `people` that their rows are in the same order."""
    if rates.frame.height == people.frame.height:
        ignored = {*format_class_names(classes), "label", "probability", "neighbors"}  # Prediction output.
        for name in (name for name in rates.frame.columns if name in people.frame.columns and name not in ignored):
            rate_keys, person_keys = align_key_columns(rates.read_keys(name)[0], people.read_keys(name)[0])
            message = f"differs from {people.name}; put the rows of both tables in the same order"
            rates.raise_on_invalid_rows(rate_keys, rate_keys.ne_missing(person_keys), message)
    return rates


def join_rates_by_area(areas: Table, people: Table, area: str, classes: pl.Series) -> pl.DataFrame:
    """Left-join the rates in `areas` to `people` on the column `area`, and warn of unmatched areas."""
    shares = pl.DataFrame(read_class_rates(areas, classes, areas.name), format_class_names(classes), orient="row")
    person_keys, area_keys = align_key_columns(people.read_keys(area)[0], areas.read_keys(area)[0])
    is_duplicate = ~area_keys.is_first_distinct() & area_keys.is_not_null()
    areas.raise_on_invalid_rows(area_keys, is_duplicate, "is a duplicate; each area must have one row")
    area_rows = area_keys.to_frame("area").with_row_index()
    rows = person_keys.to_frame("area").join(area_rows, on="area", how="left", maintain_order="left")
    if unmatched := rows.filter(pl.col("index").is_null() & pl.col("area").is_not_null())["area"].to_list():
        message = f'{len(unmatched):,} rows of {people.name} have an area not in {areas.name}, e.g. "{unmatched[0]}"'
        if rows["index"].null_count() == rows.height:
            raise InvalidDataError(f"{message}, and no row has a matching area")
        warnings.warn(f"{message}; they are predicted from the name alone", stacklevel=2)
    return shares.select(pl.all().gather(rows["index"]))


def find_blank_rows(queries: Nodes, base_rates: BaseRates | None) -> np.ndarray:
    """Return a mask of the rows with neither a value nor base rates."""
    has_no_value = queries.row_nodes.is_null().to_numpy()
    return has_no_value if base_rates is None else has_no_value & ~base_rates.shares.any(axis=1)


def read_class_rates(rates: RatesLike, classes: pl.Series, name: str) -> np.ndarray:
    """Read the class columns, normalized to sum to 1 per row. Other columns are ignored; a null row is all 0."""
    table = _to_rates_table(rates, classes, name)
    columns = [read_numeric_column(table, column, thousands=True) for column in _find_class_columns(table, classes)]
    is_empty = pl.select(pl.all_horizontal(column.is_null() for column in columns)).to_series()
    for column in columns:
        table.raise_on_invalid_rows(column, column.is_null() & ~is_empty, "is a missing rate; use 0 for a zero rate")
        table.raise_on_invalid_rows(column, (column < 0) | column.is_infinite(), "is negative or infinite")
    return normalize_rows(np.column_stack([column.fill_null(0).to_numpy() for column in columns]))


def _to_rates_table(rates: RatesLike, classes: pl.Series, name: str) -> Table:
    if isinstance(rates, Mapping):
        columns = {str(key): rate if isinstance(rate, Iterable) else [rate] for key, rate in rates.items()}
        return Table.from_source(columns, name)
    if is_table(rates) or isinstance(rates, str):
        return Table.from_source(rates, name)
    if hasattr(rates, "to_dict"):  # A pandas Series, e.g. from value_counts.
        return _to_rates_table(rates.to_dict(), classes, name)
    matrix = np.atleast_2d(np.asarray(rates))
    class_names = format_class_names(classes)
    # Class order can differ between models, so a column index identifies a class only if the classes are 0 to n - 1.
    if class_names != [str(index) for index in range(matrix.shape[1])]:
        raise InvalidParameterError(f"{name} must have a named column per class; pass a frame, as from `probabilities`")
    return Table(pl.DataFrame(matrix, class_names, orient="row"), name)


def _find_class_columns(table: Table, classes: pl.Series) -> list[str]:
    columns, class_names = table.frame.columns, format_class_names(classes)
    indices = find_class_indices(classes, pl.Series(columns))
    names = [columns[index] if index >= 0 else name for index, name in zip(indices, class_names, strict=True)]
    if missing := [name for name in names if not table.has_column(name)]:
        raise MissingColumnError(f'{table.name} has no column for class "{missing[0]}"; expected {class_names[:20]}')
    return names

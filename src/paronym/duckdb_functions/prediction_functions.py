"""The UDFs that sql/prediction_functions.sql calls.

A label is identified by the position of a training row that has it or, for soft labels, of its column.
"""

from typing import Any

import polars as pl

import paronym as pn
from paronym.duckdb_functions.udf import POSITION, define_table_udf
from paronym.duckdb_functions.value_functions import read_value_keys, select_distinct_values
from paronym.tables import On, Table


@define_table_udf(a=POSITION, b=POSITION, probability=float)
def run_pn_predict(table: Table, training: Table, on: On, n: int | str | None = None, **options: Any) -> pl.DataFrame:
    model, labels = _fit_model(training, **options)
    keys = read_value_keys(table, on, {})
    queries = select_distinct_values(keys, value=keys["value"])
    predictions = model.top(queries["value"], _resolve_label_count(n, model))
    label_positions = _find_label_positions(predictions["label"], labels)
    return predictions.select("probability", a=queries["a"].gather(predictions["row"]), b=label_positions)


@define_table_udf(a=POSITION, b=POSITION, probability=float)
def run_pn_predict_rows(
    table: Table, training: Table, on: On, n: int | str | None = None, base_rates: On | None = None, **options: Any
) -> pl.DataFrame:
    model, labels = _fit_model(training, **options)
    rates = None if base_rates is None else Table(pl.DataFrame(table.get_columns(base_rates)), "base_rates")
    predictions = model.top(table.read_values(on), _resolve_label_count(n, model), rates)
    return predictions.select("probability", a=pl.col("row") + 1, b=_find_label_positions(predictions["label"], labels))


@define_table_udf(a=POSITION, b=POSITION, share=float, low=float, high=float, unseen=float)
def run_pn_group_shares(
    table: Table, training: Table, on: On, by: On | None = None, weight: str | None = None, **options: Any
) -> pl.DataFrame:
    """Estimate the class distribution of each group, identified by the position `a` of its first row."""
    model, labels = _fit_model(training, **options)
    keys = pl.DataFrame({f"key{i}": key for i, key in enumerate(table.read_keys(by))})
    shares = model.group_shares(table.read_values(on), keys if by else None, table.read_weights(weight))
    if by:
        first_rows = keys.with_row_index("a", 1).unique(keys.columns, keep="first")
        shares = shares.join(first_rows, on=keys.columns, nulls_equal=True, maintain_order="left")
    return shares.with_columns(b=_find_label_positions(shares["label"], labels))


def fit_knn(training: Table, on: On, labels: Table, sample_weight: str | None = None, **options: Any) -> pn.KNN:
    """Fit a model from the options of SQL or the command line, where `prior="none"` stands for None."""
    if options.get("prior") == "none":
        options["prior"] = None
    population = options.pop("population", None)
    weights = training.read_weights(sample_weight) if sample_weight else None
    return pn.KNN(**options).fit(training.read_values(on), labels, weights, population=population)


def _fit_model(training: Table, training_on: On, label: On, **options: Any) -> tuple[pn.KNN, pl.Series]:
    """Return the fitted model, and the labels that label positions index into."""
    options.setdefault("prior", None)  # The macros default to 'auto', so an absent prior was an explicit NULL.
    if isinstance(options.get("candidates"), dict):
        options["candidates"] = tuple(options["candidates"].values())
    labels = pl.DataFrame(training.get_columns(label))
    model = fit_knn(training, training_on, Table(labels, "y"), **options)
    return model, pl.Series(labels.columns) if labels.width > 1 else labels.to_series()


def _resolve_label_count(n: Any, model: pn.KNN) -> int:
    return len(model.classes_) if n in (None, "all") else n


def _find_label_positions(predicted: pl.Series, labels: pl.Series) -> pl.Series:
    positions = select_distinct_values(labels.to_frame("value"), label=labels)
    return predicted.replace_strict(positions["label"], positions["a"], default=None, return_dtype=POSITION)

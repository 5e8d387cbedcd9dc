"""`paronym predict` and `paronym group-shares`."""

from pathlib import Path
from typing import Any

import click
lazy import polars as pl

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.options import add_column_option
from paronym.cli.session import Session, define_table_command
from paronym.errors import InvalidParameterError
lazy from paronym.duckdb_functions.prediction_functions import fit_knn
lazy from paronym.io.interchange import append_columns
lazy from paronym.io.overwrite_guard import validate_input_path
lazy from paronym.knn.base_rates import align_rates_by_position, join_rates_by_area
lazy from paronym.knn.prediction import Prediction
lazy from paronym.tables import On, Table


def _parse_class_shares(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> object:
    try:
        return {name: float(share) for name, _, share in (text.rpartition("=") for text in texts)} or None
    except ValueError as error:
        raise click.BadParameter(f"each of {list(texts)} must be CLASS=SHARE, such as white=61.6") from error


training_options = shared.combine_options(
    click.argument("table"),
    click.argument("training"),
    shared.add_option("on"),
    shared.add_option("measure", 'The distance, such as "levenshtein". By default, auto, which selects one.'),
    shared.add_option("normalize"),
    shared.lists_option,
    shared.add_on_option("--training-on", "The column of values in TRAINING, if it differs from --on."),
    add_column_option("--label", "The label column of TRAINING. Repeat it for soft labels.", multiple=True),
    click.option("-k", callback=shared.parse_int_ranges, help="The number of neighbors, or a list to tune: 3,5,25."),
    click.option("--weights", metavar="auto|uniform|distance", help="The weighting of the neighbors' votes."),
    click.option("--candidates", type=(str, float), metavar="MEASURE RADIUS", help="Search only within this radius."),
    click.option("--prior", metavar="auto|ngram|none", help="Whether to blend an n-gram model with the vote."),
    add_column_option("--sample-weight", "The frequency weight of each row of TRAINING."),
    click.option(
        "--population",
        metavar="CLASS=SHARE",
        multiple=True,
        callback=_parse_class_shares,
        help="A class's population share, if TRAINING has soft labels and no counts. Repeat it for each class.",
    ),
    shared.add_option("seed"),
    click.option("--save", metavar="DIRECTORY", help="Save the model, for later use as TRAINING."),
    shared.add_read_options("table", "TABLE"),
    shared.add_read_options("training", "TRAINING"),
)


@define_table_command
@training_options
@click.option("-n", type=int, help="Output the n most probable labels of each row, one per output row.")
@shared.add_flag("--probabilities", "Add a column for each class. The default for soft labels, unless -n is passed.")
@click.option("--base-rates", metavar="FILE", help="A column for each class, and a row for each area or row of TABLE.")
@add_column_option("--area", "The key that joins TABLE to --base-rates.")
@shared.add_read_options("base-rates", "the base rates")
def run_predict(
    session: Session,
    table: str,
    training: str,
    on: On | None = None,
    n: int | None = None,
    probabilities: bool = False,
    base_rates: str | None = None,
    area: str | None = None,
    **options: Any,
) -> None:
    """Add the columns label, probability and neighbors to TABLE. TRAINING is a table or a saved model.

    \b
    Examples:
      paronym predict new.csv communes.csv --on name --label dept_name
      paronym predict people.csv census.model --on surname --base-rates areas.csv --area zip
    """
    on, queries = _read_query_table(session, table, on)
    values = queries.read_values(on)
    if area and not base_rates:
        raise InvalidParameterError(f"--area {area} requires --base-rates; pass a table with a row for each area")
    rate_table = session.read_input(base_rates, role="base-rates") if base_rates else None
    model = _load_or_fit_model(session, training, on, **options).model_
    classes = model.training.classes
    rates: pl.DataFrame | Table | None = None
    if rate_table and area:
        rates = join_rates_by_area(rate_table, queries, area, classes)
    elif rate_table:
        rates = align_rates_by_position(rate_table, queries, classes)
    prediction = Prediction(model, values, rates)
    top_labels = prediction.to_top_labels_frame(1 if n is None else n)
    columns = top_labels.drop("row", "value", *["rank"] * (n in (None, 1))).get_columns()
    if probabilities or (n is None and (model.training.has_soft_labels or len(options.get("label", ())) > 1)):
        columns += prediction.to_probability_frame()[top_labels["row"]].get_columns()
    session.write_result(append_columns(queries.frame[top_labels["row"]], columns))


@define_table_command
@training_options
@shared.add_option("by", "Estimate separately for each group of TABLE's rows in this column.")
@shared.add_option("weight", "The frequency weight of each row of TABLE.")
def run_group_shares(session: Session, table: str, training: str, on: On | None = None, **options: Any) -> None:
    """Estimate the class distribution of TABLE from its names. TRAINING is a table or a saved model.

    \b
    Example:
      paronym group-shares loans.csv census.model --on surname --by branch
    """
    on, queries = _read_query_table(session, table, on)
    by, weight = options.pop("by", ()), options.pop("weight", None)
    values, keys, weights = queries.read_values(on), queries.read_keys(by), queries.read_weights(weight)
    if weight is None:
        queries.check_no_total_row([values, *keys])
    model = _load_or_fit_model(session, training, on, **options)
    session.write_result(model.group_shares(values, pl.DataFrame(keys) if by else None, weights))


def _read_query_table(session: Session, table: str, on: On | None) -> tuple[On, Table]:
    if on is None:
        raise InvalidParameterError("--on is required; pass the column to predict from")
    return on, session.read_input(table, on, "table")


def _load_or_fit_model(session: Session, training: str, on: On, save: str | None = None, **options: Any) -> pn.KNN:
    on = options.pop("training_on", on)
    if Path(training).is_dir():
        if options:
            raise InvalidParameterError(f"TRAINING={training} is a fitted model; omit the options {list(options)}")
        model = pn.KNN.load(validate_input_path(training))
    else:
        if "label" not in options:
            raise InvalidParameterError(f"--label is required; pass the column of {training} to learn")
        table = session.read_input(training, on, "training")
        labels = Table(pl.DataFrame(table.read_keys(options.pop("label"))), table.name)
        model = fit_knn(table, on, labels, **options)
    if save:
        model.save(save)
    return model

"""`paronym match`, `paronym dedupe`, `paronym review` and `paronym infer-types`."""

from typing import Any

import click

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.options import add_on_option
from paronym.cli.session import Session, define_command, define_table_command
from paronym.errors import InvalidParameterError
from paronym.options import OPTIONS
lazy from paronym.io.atomic_write import check_output_path
lazy from paronym.io.overwrite_guard import validate_input_path
lazy from paronym.tables import Table

FIT_OPTION_NAMES = ("right_on", "normalize", "by", "labels", "memory_limit", "executor")

match_model_options = shared.combine_options(
    shared.column_type_options,
    shared.add_options("must_agree", "min_probability", "labels"),
    shared.add_option("model", "A directory written by --save, whose match weights are used without fitting."),
    click.option("--save", metavar="DIRECTORY", help="Save the fitted match weights, for later use as --model."),
    shared.add_option("memory_limit"),
    shared.scheduler_option,
)


@define_table_command
@click.argument("left")
@click.argument("right")
@add_on_option("--on", "A column to compare.")
@shared.add_options("left_on", "right_on", "normalize")
@click.option("-k", type=int, help="The maximum number of matches per left row.")
@shared.add_options("how", "by", "one_to_one", "suffix")
@match_model_options
@shared.two_table_options
def run_match(session: Session, left: str, right: str, **options: Any) -> None:
    """Link the records of LEFT and RIGHT that refer to the same entity, with match probabilities.

    \b
    Example:
      paronym match customers.csv leads.xlsx --on name --on city --on born --out matched.csv
    """
    tables = session.read_inputs(left, right, options)
    session.write_result(pn.match(*tables, **_resolve_model_options(session, tables, options)))


@define_table_command
@click.argument("table")
@add_on_option("--on", "A column to compare.")
@shared.add_options("normalize", "by", "weight")
@match_model_options
@shared.add_option("max_distance", "Cluster within this distance of a canonical spelling, instead of by probability.")
@shared.add_options("measure", "route")
@shared.add_option("numbers", f"{OPTIONS['numbers'].description} By default, match.")
@shared.lists_option
def run_dedupe(session: Session, table: str, **options: Any) -> None:
    """Assign each row of TABLE to a cluster of duplicates.

    \b
    Examples:
      paronym dedupe customers.csv --on name --on street --on born
      paronym dedupe suppliers.csv --on name --normalize companies --max-distance 0.15
    """
    rows = session.read_input(table, options.get("on"))
    session.write_result(pn.dedupe(rows, **_resolve_model_options(session, [rows], options)))


@define_command
@click.argument("table")
@click.argument("right", required=False)
@add_on_option("--on", "A column to compare.")
@shared.add_options("left_on", "right_on", "normalize", "by")
@match_model_options
@click.option("-n", type=int, help="The maximum number of pairs on the page. By default, 1,000.")
@shared.add_column_option("--show", "Another column to show, such as an id. May be repeated.", multiple=True)
@click.option("--out", "-o", metavar="FILE", default="review.html", help="By default, review.html.")
@shared.two_table_options
def run_review(session: Session, table: str, right: str | None = None, **options: Any) -> None:
    """Write a self-contained HTML page for labeling the uncertain pairs of TABLE, or of TABLE and RIGHT.

    \b
    Example:
      paronym review customers.csv --on name --on street
      paronym dedupe customers.csv --on name --on street --labels labels.csv
    """
    check_output_path(str(session.output_path))
    tables = session.read_inputs(table, right, options)
    click.echo(pn.review(*tables, **_resolve_model_options(session, tables, options)).save(str(session.output_path)))


@define_table_command
@click.argument("table")
@click.argument("right", required=False)
@add_on_option("--on", "A column to compare. By default, all the columns of TABLE.")
@shared.add_options("right_on", "normalize")
@shared.column_type_options
@shared.two_table_options
def run_infer_types(session: Session, table: str, right: str | None = None, **options: Any) -> None:
    """List the type by which match and dedupe would compare each column of TABLE, or of TABLE and RIGHT.

    \b
    Example:
      paronym infer-types customers.csv --on name --on tel
      paronym dedupe customers.csv --on name --on tel --type tel=phone
    """
    session.write_result(pn.infer_types(*session.read_inputs(table, right, options), **options))


def _resolve_model_options(session: Session, tables: list[Table], options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` with `model` loaded from --model, or fitted and saved for --save."""
    options = session.resolve_executor(options)
    if "model" in options:
        options["model"] = pn.MatchModel.load(validate_input_path(options["model"]))
    if output_directory := options.pop("save", None):
        if "model" in options or "max_distance" in options:
            raise InvalidParameterError(f"--save {output_directory} fits a model; omit --model and --max-distance")
        fit_options = {name: options[name] for name in FIT_OPTION_NAMES if name in options}
        # The model stores these two, so they are not passed again beside it.
        fit_options |= {name: options.pop(name) for name in ("types", "null_values") if name in options}
        fit_options.setdefault("right_on", options.get("on"))
        options["model"] = pn.MatchModel.fit(*tables, on=options.get("left_on", options.get("on")), **fit_options)
        options["model"].save(output_directory)
    return options

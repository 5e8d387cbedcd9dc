"""`paronym dashboard` and `paronym demo`."""

import io
import runpy
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import click

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.options import add_column_option
from paronym.cli.session import Session, define_command
from paronym.errors import InvalidParameterError
from paronym.runtime import resources
lazy from paronym.io.atomic_write import check_output_path
lazy from paronym.runtime.parallel import progress_disabled

DEMO_NAMES = ("toponyms", "trips", "surnames")


@define_command
@click.argument("table")
@shared.comparison_options
@shared.add_option("max_distance")
@shared.cluster_count_option
@shared.add_option("weight")
@shared.add_option("lat", "The column of latitudes, in degrees. With --lon, the page includes maps.")
@shared.add_option("lon", "The column of longitudes, in degrees.")
@shared.add_option("outline")
@add_column_option("--label", "The label column to predict from the values.")
@click.option("--title", help="The main heading.")
@click.option("--out", "-o", metavar="FILE", default="dashboard.html", help="By default, dashboard.html.")
def run_dashboard(session: Session, table: str, on: str | list[str] | None = None, **options: Any) -> None:
    """Write a self-contained HTML page for exploring a column of names or sequences.

    \b
    Example:
      paronym dashboard towns.csv --on name --lat lat --lon lon --label region
    """
    if on is None:
        raise InvalidParameterError("--on is required; pass the column to explore")
    check_output_path(str(session.output_path))
    page = pn.dashboard(session.read_input(table, on), on=on, **options)
    click.echo(page.save(str(session.output_path)))


@click.command("demo", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[toponyms|trips|surnames] [FILE] [OPTIONS]")
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
def run_demo(arguments: tuple[str, ...], quiet: bool) -> None:
    """Run one of the three studies, on its bundled data or on FILE, and write its page.

    The default is toponyms. `paronym demo STUDY --help` lists a study's options.

    \b
    Examples:
      paronym demo
      paronym demo toponyms towns.csv --on name --label region
      paronym demo surnames people.csv --on surname --label group
      paronym demo trips visits.csv --id tourist --time start --state town
    """
    context = click.get_current_context()
    study, study_arguments = DEMO_NAMES[0], list(arguments)
    if study_arguments[:1] in (["-h"], ["--help"]):
        click.echo(context.get_help())
        return
    if study_arguments and not study_arguments[0].startswith("-"):
        study = study_arguments.pop(0)
    click.Choice(DEMO_NAMES).convert(study, None, None)
    quiet = quiet or context.find_root().params["quiet"]
    context.call_on_close(partial(progress_disabled.reset, progress_disabled.set(quiet)))
    with redirect_stdout(io.StringIO() if quiet else sys.stdout):
        script = runpy.run_path(str(resources.RESOURCE_ROOT / "dashboards" / f"{study}.py"))
        script["main"](study_arguments)

"""`paronym sequences`."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import click

import paronym as pn
from paronym.cli.options import add_column_option, add_flag
from paronym.cli.session import Session, define_table_command


@define_table_command
@click.argument("table")
@add_column_option("--id", "The sequence identifier. May be repeated.", multiple=True)
@add_column_option(
    "--state", "The state, such as an activity or location. Repeat it for several channels.", multiple=True
)
@add_column_option("--time", "For events: the timestamp.")
@add_column_option("--start", "For spells: the first position, as an integer.")
@add_column_option("--end", "The end of each event or spell.")
@add_column_option("--duration", "For spells: the length, in positions.")
@click.option("--columns", metavar="FIRST:LAST", multiple=True, help="A wide table's state columns. May be repeated.")
@click.option(
    "--missing",
    metavar="CODE",
    multiple=True,
    help="A missing-state code, besides NA in spells and wide tables. May be repeated.",
)
@click.option(
    "--resolution", metavar="DURATION", help="The slot width: 6h, 1d, 1mo, or 1 for ages. By default, a slot per event."
)
@click.option("--origin", metavar="first|midnight|week|common", help="The start of the first slot.")
@click.option("--gap", metavar="previous|drop|STATE", help='The fill for empty slots; "" is the missing state.')
@click.option("--length", type=int, help="Truncate or pad to this many slots.")
@click.option("--pad", metavar="STATE", help="The state that pads a sequence to --length.")
@click.option("--split-after", metavar="DURATION", help="Begin a new sequence after a gap longer than this.")
@add_flag("--collapse", "Merge consecutive repeats of a state.")
@add_column_option("--keep", "Copy this column to the output. May be repeated.", multiple=True)
@click.option("--time-zone", help="A time zone name, such as Europe/Rome.")
@click.option("--date-format", help='A format such as "%d/%m/%Y %H:%M", if it cannot be inferred.')
def run_sequences(session: Session, table: str, **options: Any) -> None:
    """Build a sequence for each id of TABLE, which holds events, spells, or a column for each position.

    \b
    Examples:
      paronym sequences visits.csv --id tourist --time start --state town --resolution 6h --out trips.parquet
      paronym sequences jobs.csv --id person --start from --end to --state job --out careers.parquet
      paronym sequences survey.csv --columns Sep.93:Jun.99 --missing -9 --out lives.parquet
    """
    converters: dict[str, Callable[..., Any]] = {
        "events": pn.sequences.align,
        "spells": pn.sequences.from_spells,
        "a wide table": pn.sequences.from_wide,
    }
    input_format = _infer_input_format(options)
    parameters = signature(converters[input_format]).parameters
    if unsupported := [name for name in options if name not in parameters]:
        raise click.UsageError(f"--{unsupported[0].replace('_', '-')} does not apply to {input_format}")
    if input_format != "a wide table" and (missing := [name for name in ("id", "state") if name not in options]):
        raise click.UsageError(f"{input_format} need --{missing[0]}")
    if options.get("gap") == "":
        options["gap"] = None
    session.write_result(converters[input_format](session.read_input(table), **options))


def _infer_input_format(options: dict[str, Any]) -> str:
    if "time" in options:
        return "events"
    if "start" in options or "duration" in options:
        return "spells"
    if "state" in options:
        raise click.UsageError("--state requires --time for events, or --start or --duration for spells")
    return "a wide table"

"""`paronym join` and `paronym limits`."""

from typing import Any

import click

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.session import Session, define_table_command
from paronym.options import OPTIONS


@define_table_command
@click.argument("left")
@click.argument("right")
@shared.comparison_options
@shared.add_options("left_on", "right_on", "max_distance")
@click.option("-k", type=int, help="The number of nearest matches per left row; 1 without --max-distance.")
@shared.add_options("how", "ties", "by", "numbers")
@shared.add_flag("--details", "Add the columns rank, ties, margin and mutual.")
@shared.add_options("mutual", "one_to_one", "suffix")
@shared.route_options
@shared.add_option("memory_limit")
@shared.two_table_options
def run_join(session: Session, left: str, right: str, **options: Any) -> None:
    """Match the rows of LEFT to the nearest rows of RIGHT.

    \b
    Example:
      paronym join invoices.csv suppliers.xlsx --left-on payee --right-on name --max-distance 0.3 -k 1
    """
    session.write_result(pn.join(*session.read_inputs(left, right, options), **options))


@define_table_command
@click.argument("table")
@click.argument("right", required=False)
@shared.comparison_options
@shared.add_options("right_on", "by")
@shared.add_option("numbers", f"{OPTIONS['numbers'].description} By default, match for one table, ignore for two.")
@shared.add_option("seed")
@shared.two_table_options
def run_limits(session: Session, table: str, right: str | None = None, **options: Any) -> None:
    """Tabulate candidate values of --max-distance, each with its match rate and an example pair.

    \b
    Example:
      paronym limits invoices.csv suppliers.csv --on name
    """
    session.write_result(pn.limits(*session.read_inputs(table, right, options), **options))

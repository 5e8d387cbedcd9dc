"""`paronym edges`."""

from pathlib import Path
from typing import Any

import click

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.session import Session, define_command
lazy from paronym.io.writing import WRITABLE_SUFFIXES


@define_command
@click.argument("table")
@click.argument("right", required=False)
@shared.comparison_options
@shared.add_options("right_on", "max_distance")
@click.option("-k", type=int, help="The number of nearest neighbors per value.")
@shared.add_options("ties", "by", "weight", "numbers")
@shared.route_options
@shared.add_option("memory_limit")
@shared.scheduler_option
@shared.add_flag("--estimate", "Print the estimated run time and pair count, and exit.")
@shared.add_option("overwrite")
@click.option("--out", "-o", metavar="PATH", help="A directory for resumable Parquet parts, or a table file.")
@shared.two_table_options
def run_edges(session: Session, table: str, right: str | None = None, estimate: bool = False, **options: Any) -> None:
    """Find all pairs of similar values, within TABLE or between TABLE and RIGHT.

    \b
    Example:
      paronym edges communes.csv --on name --measure toponym --max-distance 0.6 --out edges/
    """
    tables = session.read_inputs(table, right, options)
    if estimate:
        options.pop("scheduler", None)
        click.echo(pn.estimate(*tables, **options))
        return
    if session.output_path and Path(session.output_path).suffix.lower() not in WRITABLE_SUFFIXES:  # A directory.
        edges = pn.edges(*tables, out=session.output_path, **session.resolve_executor(options))
    else:
        session.check_output_path()
        edges = pn.edges(*tables, **session.resolve_executor(options))
        session.write_result(edges.named(pairs.to_frame()) for pairs in edges.batches())
    session.print_status(edges)

"""The `paronym` command. Heavy dependencies are imported only when a command runs."""

import os
import sys
import warnings
from contextlib import suppress

import click
lazy import duckdb
lazy import polars as pl

from paronym.cli import cluster, graph, joins, knn, pages, record_linkage, sequences, sql
from paronym.errors import ParonymError


class _CommandGroup(click.Group):
    def invoke(self, context: click.Context) -> None:
        # A closed pipe, as with `| head`, is not an error, but click would exit with a nonzero status.
        with suppress(BrokenPipeError):
            try:
                super().invoke(context)
            finally:
                _flush_output()


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:  # Python would flush again at exit, and print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="paronym", message="paronym %(version)s")
@click.option("-q", "--quiet", is_flag=True, help="Print only results and errors.")
def paronym(quiet: bool) -> None:
    """Fuzzy matching, deduplication, clustering and classification of names and sequences.

    \b
    Example:
      paronym join invoices.csv suppliers.xlsx --on name --out matched.csv
    """


paronym.add_command(cluster.run_cluster)
paronym.add_command(cluster.run_discrepancy)
paronym.add_command(cluster.run_representatives)
paronym.add_command(graph.run_edges)
paronym.add_command(joins.run_join)
paronym.add_command(joins.run_limits)
paronym.add_command(knn.run_group_shares)
paronym.add_command(knn.run_predict)
paronym.add_command(pages.run_dashboard)
paronym.add_command(pages.run_demo)
paronym.add_command(record_linkage.run_dedupe)
paronym.add_command(record_linkage.run_infer_types)
paronym.add_command(record_linkage.run_match)
paronym.add_command(record_linkage.run_review)
paronym.add_command(sequences.run_sequences)
paronym.add_command(sql.run_sql)


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. An error is reported as one line on standard error."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
            # A glob is one table, so click must not expand it on Windows.
            status = paronym.main(arguments, "paronym", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        return _report_error(error.format_message(), 2)
    except click.Abort, KeyboardInterrupt:
        return 130
    except (ParonymError, OSError) as error:
        return _report_error(str(error), 1)
    except MemoryError:
        return _report_error("out of memory; request fewer pairs, or decrease --memory-limit", 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, duckdb.Error) as error:
        # This clause is last because evaluating it imports both libraries.
        return _report_error(str(error).partition("\n\n")[0], 1)
    return status or 0


def _report_error(message: str, status: int) -> int:
    click.echo("paronym: " + " ".join(message.splitlines()), err=True)
    return status

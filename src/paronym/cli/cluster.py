"""`paronym cluster`, `paronym discrepancy` and `paronym representatives`."""

from pathlib import Path
from typing import Any

import click

import paronym as pn
from paronym.cli import options as shared
from paronym.cli.options import add_column_option
from paronym.cli.session import Session, define_table_command
lazy from paronym.cluster.pipelines import find_representatives, run_clustering, run_discrepancy_analysis
lazy from paronym.io.interchange import append_columns
lazy from paronym.io.overwrite_guard import validate_input_path
lazy from paronym.tables import Table


@define_table_command
@click.argument("table")
@shared.comparison_options
@shared.add_option("max_distance")
@shared.cluster_count_option
@click.option("--method", help="kmedoids (the default with -k), dbscan (without), single, complete, average or ward.")
@click.option("--far", type=float, help="For kmedoids, the distance assigned to pairs beyond --max-distance.")
@click.option("--eps", type=float, help="For dbscan, the radius. By default, --max-distance.")
@click.option("--min-size", type=float, help="For dbscan, the minimum neighborhood weight of a core point.")
@shared.add_options("by", "weight", "seed", "memory_limit")
@shared.scheduler_option
@click.option("--shared", metavar="DIRECTORY", help="With --scheduler, a directory that the workers can read.")
def run_cluster(session: Session, table: str, **options: Any) -> None:
    """Cluster TABLE, or a directory of edges, and add the columns cluster, medoid and distance.

    \b
    Example:
      paronym cluster communes.csv --on name --measure toponym --max-distance 0.6 -k 18
    """
    source: pn.Edges | Table
    if Path(table).is_dir():
        source = pn.read_edges(validate_input_path(table))
        rows = source.sources.expand_to_rows(source.spellings, "value").to_frame()
    else:
        source = session.read_input(table, options.get("on"))
        rows = source.frame
    result = run_clustering(source, **session.resolve_executor(options))
    medoids = result.sizes["medoid"].gather(result.labels.replace(-1, None))
    session.write_result(append_columns(rows, [result.labels, medoids, result.rows["distance"]]))
    session.print_status(result)


@define_table_command
@click.argument("table")
@shared.comparison_options
@add_column_option("--covariate", "An explanatory variable. May be repeated.", multiple=True, required=True)
@click.option("--permutations", type=int, help="The number of permutations for the p-value. By default, 999.")
@shared.add_options("weight", "seed")
def run_discrepancy(session: Session, table: str, covariate: tuple[str, ...], **options: Any) -> None:
    """Test how much of the discrepancy among TABLE's values each covariate explains.

    \b
    Example:
      paronym discrepancy lives.parquet --on sequence --measure "om(costs=trate)" --covariate sex --covariate region
    """
    session.write_result(run_discrepancy_analysis(session.read_input(table, options.get("on")), covariate, **options))


@define_table_command
@click.argument("table")
@shared.comparison_options
@add_column_option("--by", "Select within each group of this column, such as cluster.")
@click.option("--coverage", type=float, help="The fraction of the total weight to cover. By default, 0.25.")
@click.option("--radius", type=float, help="The radius, as a fraction of the maximum distance. By default, 0.1.")
@shared.add_options("weight", "seed")
def run_representatives(session: Session, table: str, **options: Any) -> None:
    """Select representative rows of TABLE, whose neighborhoods cover many others.

    \b
    Example:
      paronym representatives clusters.parquet --on sequence --by cluster
    """
    rows = session.read_input(table, options.get("on"))
    selection = find_representatives(rows, **options).drop("cluster", "value", strict=False)
    session.write_result(append_columns(rows.frame[selection["row"]], selection))

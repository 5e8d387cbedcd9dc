"""`pn.edges`, and `pn.estimate`, which predicts its cost."""

import os
import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from paronym.errors import advise_on_pair_limit
from paronym.graph.distributed import find_edges_on_executor
from paronym.graph.edge_store import store_edges
from paronym.graph.edges import Edges
from paronym.measures import Measure
from paronym.nodes import Comparison, read_sides
from paronym.normalization import Rules
from paronym.options import MemoryLimit, Numbers, Route, Ties, add_option_docs
from paronym.runtime.memory import format_bytes
from paronym.runtime.parallel import ExecutorLike, get_thread_count
from paronym.search import Execution, Neighborhood, SearchQuery, plan_search
from paronym.search.plan import EDGE_BYTES, NARROW_SEARCH_HINT
from paronym.tables import By, On, TableLike


@add_option_docs
def edges(
    table: TableLike,
    right: TableLike | None = None,
    *,
    on: On | None = None,
    right_on: On | None = None,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    max_distance: float | None = None,
    k: int | None = None,
    ties: Ties = "all",
    by: By = None,
    weight: str | None = None,
    numbers: Numbers = "ignore",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
    route: Route = "auto",
    approximate: bool = False,
    seed: int = 0,
) -> Edges:
    """Find every pair of values within `max_distance`, each value's `k` nearest, or both.

    Rows with the same normalized value form one node, and the pairs are between nodes.

    Parameters
    ----------
    table : table
        A Polars, pandas, Arrow or DuckDB table, a dict of columns, or a file path.
    right : table, optional
        A second table. Pairs then go from `table` to `right`; without it, they are within `table`.
    k : int, optional
        The number of nearest neighbors to find for each node.
    out : path, optional
        A directory to which the pairs are streamed as Parquet, so that they can exceed memory.
        After an interruption, the same call computes the missing parts.
    {shared}

    Returns
    -------
    Edges
        The nodes and their pairs, as input for the clustering functions, `pn.vote` and the charts.

    Examples
    --------
    >>> import paronym as pn
    >>> towns = {"name": ["Lyon", "Lion", "Nice"]}
    >>> pn.edges(towns, on="name", measure="levenshtein", max_distance=1).named().rows()
    [('Lion', 'Lyon', 1.0)]
    """
    query = _build_query(locals())
    if out is not None:
        with advise_on_pair_limit(NARROW_SEARCH_HINT):
            return store_edges(query, Path(out).expanduser().absolute(), overwrite=overwrite)
    with advise_on_pair_limit(f"stream to a directory with out=, increase memory_limit, {NARROW_SEARCH_HINT}"):
        return find_edges_on_executor(query, pair_bytes=EDGE_BYTES)


def _build_query(arguments: dict[str, Any]) -> SearchQuery:
    """Build the query from the arguments of `edges` or `estimate`, which have the same parameters."""
    comparison_names = ("on", "right_on", "measure", "normalize", "by", "weight", "numbers")
    comparison = Comparison(**{name: arguments[name] for name in comparison_names})
    neighborhood = Neighborhood(arguments["max_distance"], arguments["k"], arguments["ties"])
    execution = Execution(**{field.name: arguments[field.name] for field in fields(Execution)})
    sides = read_sides(arguments["table"], arguments["right"], comparison)
    return SearchQuery.from_nodes(*sides, neighborhood, execution)


@dataclass(frozen=True)
class Estimate:
    """The estimated cost of a search. Each attribute can also be read by key, as in `estimate["pairs"]`.

    Attributes
    ----------
    route : str
        The route that the planner would choose.
    seconds : float
        The time on all cores.
    pairs : int
        The number of pairs.
    bytes : int
        Their size in memory. Parquet is smaller.
    """

    route: str
    seconds: float
    pairs: int
    bytes: int

    def __getitem__(self, name: str) -> str | float:
        return vars(self)[name]

    def __repr__(self) -> str:
        size = format_bytes(self.bytes)
        return f"About {self.pairs:,} pairs ({size}) in {self.seconds:.2g} s, by the {self.route} route"


@add_option_docs
def estimate(
    table: TableLike,
    right: TableLike | None = None,
    *,
    on: On | None = None,
    right_on: On | None = None,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    max_distance: float | None = None,
    k: int | None = None,
    ties: Ties = "all",
    by: By = None,
    weight: str | None = None,
    numbers: Numbers = "ignore",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
    route: Route = "auto",
    approximate: bool = False,
    seed: int = 0,
) -> Estimate:
    """Estimate from a sample the cost of `pn.edges` with the same arguments.

    Parameters
    ----------
    table, right : table
        The table to search, and optionally a second table to match it against.
    k : int, optional
        The number of nearest neighbors to find for each node.
    out, overwrite, executor : optional
        Ignored. They are accepted so that the arguments of `pn.edges` can be passed unchanged.
    {shared}

    Returns
    -------
    Estimate
        The route, and the estimated seconds, pairs and bytes.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.estimate({"name": ["Lyon", "Lion", "Nice"]}, measure="levenshtein", max_distance=1).pairs
    1
    """
    start = time.perf_counter()
    query = _build_query(locals())
    plan = plan_search(query)
    # A job that is too small to be sampled is run in full.
    pair_count = round(plan.pairs) if plan.seconds else len(plan.find_pairs(query, plan.get_part_sources(0)).source)
    seconds = time.perf_counter() - start + plan.seconds / min(get_thread_count(), len(plan.parts))
    return Estimate(plan.route, seconds, pair_count, pair_count * EDGE_BYTES)

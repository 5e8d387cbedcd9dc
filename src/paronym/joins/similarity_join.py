"""`pn.join`: a similarity join, computed between distinct values and expanded to rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError, advise_on_pair_limit, check_flags
from paronym.graph import find_edges
from paronym.joins.index import Index, get_fitted_table
from paronym.joins.row_matches import JoinOptions, NodeMatches, count_right_matches
from paronym.measures import Measure
from paronym.nodes import Comparison, Nodes, read_sides
from paronym.normalization import Rules
from paronym.options import How, MemoryLimit, Numbers, Route, Ties, add_option_docs
from paronym.pairs import TOLERANCE, Pairs, compute_ranks, label_tie_groups, mark_run_starts, sort_by_distance
from paronym.search import Execution, Neighborhood, SearchQuery
from paronym.search.plan import NARROW_SEARCH_HINT
from paronym.tables import By, On, Table, TableLike

LIMIT_ADVICE = f"increase memory_limit, {NARROW_SEARCH_HINT}"
JOIN_PAIR_BYTES = 80  # Peak usage while the node pairs are sorted and ranked.
# The default of `normalize`: "fold" for a table, and an Index's own rules for an Index.
DEFAULT_RULES = sentinel("DEFAULT_RULES", repr="'fold'")


@add_option_docs
def join(
    left: TableLike,
    right: TableLike | Index,
    *,
    on: On | None = None,
    left_on: On | None = None,
    right_on: On | None = None,
    measure: str | Measure | None = None,
    normalize: str | Rules | DEFAULT_RULES = DEFAULT_RULES,
    max_distance: float | None = None,
    k: int | None = None,
    ties: Ties = "all",
    how: How = "inner",
    by: By = None,
    numbers: Numbers = "ignore",
    details: bool = False,
    mutual: bool = False,
    one_to_one: bool = False,
    suffix: str = "_right",
    memory_limit: MemoryLimit = None,
    route: Route = "auto",
    approximate: bool = False,
    seed: int = 0,
) -> pl.DataFrame:
    """Match each left row to the right rows within `max_distance`, to its `k` nearest, or both.

    Parameters
    ----------
    left : table
        A frame of Polars, pandas, Arrow or DuckDB, a dict of columns, or the path of a file.
    right : table or Index
        Another table, or a `pn.Index` of one. An index supplies its own columns, `measure`, `normalize` and `by`.
    k : int, optional
        The number of nearest right rows per left row. It defaults to 1 if `max_distance` is not set.
    details : bool
        Add `rank` (1 + the nearer right rows), `ties` (the rows at this distance), `margin` (how much
        farther the next candidate is) and `mutual` (whether no left row is nearer to the right row).
    {shared}

    Returns
    -------
    polars.DataFrame
        The left columns, the right columns and `distance`, ordered by left row, distance and right row.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.join({"name": ["Marseile"]}, {"name": ["Lyon", "Marseille"]}, on="name", measure="levenshtein").rows()
    [('Marseile', 'Marseille', 1.0)]
    """
    options = JoinOptions(how=how, one_to_one=one_to_one, suffix=suffix, memory_limit=memory_limit)
    check_flags(details=details, mutual=mutual)
    if one_to_one and max_distance is None:
        raise InvalidParameterError("one_to_one=True requires max_distance, the cost of leaving two rows unmatched")
    left_on = on if left_on is None else left_on
    if right_on is None and not isinstance(right, Index):
        right_on = on
    rules = "fold" if normalize is DEFAULT_RULES else normalize
    comparison = Comparison(on=left_on, right_on=right_on, measure=measure, normalize=rules, by=by, numbers=numbers)
    neighborhood = Neighborhood(max_distance, 1 if max_distance is None and k is None else k, ties)
    execution = Execution(route=route, approximate=approximate, seed=seed, memory_limit=memory_limit)
    left = Table.from_source(left, "the left table")

    search_neighborhood = neighborhood
    if details and neighborhood.k:  # The margin needs one candidate more than k.
        search_neighborhood = replace(neighborhood, k=neighborhood.k + 1, ties="all")
    if isinstance(right, Index):
        fitted = get_fitted_table(right, comparison, has_rules=normalize is not DEFAULT_RULES)
        right, query = fitted.table, fitted.build_query(left, comparison, search_neighborhood, execution)
    else:
        right = Table.from_source(right, "the right table")
        sources, targets = read_sides(left, right, comparison)
        query = SearchQuery.from_nodes(sources, targets, search_neighborhood, execution, k_counts_rows=True)
    with advise_on_pair_limit(LIMIT_ADVICE):
        edges = find_edges(query, pair_bytes=JOIN_PAIR_BYTES)
    pairs = edges.collect() if edges.k else sort_by_distance(edges.collect())

    extra_columns = {"distance": pairs.distance}
    match_counts = count_right_matches(pairs, edges.targets, neighborhood)
    if details or mutual:
        is_mutual = _is_mutual(query, pairs)
        if details:
            extra_columns |= _compute_detail_columns(pairs, edges.targets) | {"mutual": is_mutual}
        if mutual:
            match_counts = np.where(is_mutual, match_counts, 0)
    with advise_on_pair_limit(LIMIT_ADVICE):
        return options.join_rows(left.frame, right.frame, NodeMatches(edges, pairs, match_counts, extra_columns))


def _compute_detail_columns(pairs: Pairs, targets: Nodes) -> dict[str, np.ndarray]:
    row_counts, group = targets.row_counts[pairs.target], label_tie_groups(pairs)
    ties = np.bincount(group, row_counts).astype(np.int64)[group]
    gap = np.diff(pairs.distance, append=np.nan)
    gap[np.roll(mark_run_starts(pairs.source), -1)] = np.nan  # The last candidate has no next.
    return {"rank": compute_ranks(pairs, row_counts, "all") + 1, "ties": ties, "margin": np.where(ties > 1, 0.0, gap)}


def _is_mutual(query: SearchQuery, pairs: Pairs) -> np.ndarray:
    """Return, per pair, whether its source is a nearest source of its target."""
    competing = pairs
    if query.neighborhood.k and len(pairs.source):  # A nearer source may have had k nearer targets of its own.
        reverse_query = query.swap_sides(Neighborhood(pairs.distance.max(), k=1, ties="first"))
        competing = find_edges(reverse_query, sources=np.unique(pairs.target)).collect().swap_endpoints()
    nearest = np.full(len(query.targets), np.inf)
    np.minimum.at(nearest, competing.target, competing.distance)
    return pairs.distance <= nearest[pairs.target] + TOLERANCE

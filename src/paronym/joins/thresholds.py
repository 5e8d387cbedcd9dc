"""`pn.limits`: the distribution of nearest-neighbor distances, for choosing `max_distance`."""

import numpy as np
import polars as pl

from paronym.errors import check_positive_int, check_seed
from paronym.graph import Edges, find_edges
from paronym.measures import Measure
from paronym.nodes import Comparison, read_sides
from paronym.normalization import Rules
from paronym.options import Numbers, add_option_docs
from paronym.pairs import TOLERANCE, Pairs
from paronym.search import Neighborhood, SearchQuery
from paronym.tables import By, On, TableLike

MAX_THRESHOLD_STEPS = 20
THRESHOLD_STEP_SIZES = np.outer(10.0 ** np.arange(-4, 6), [1, 2, 5]).ravel()
MAX_DISTANCE_QUANTILE = 0.995  # Excludes outliers, which would inflate the step size.


@add_option_docs
def limits(
    table: TableLike,
    right: TableLike | None = None,
    *,
    on: On | None = None,
    right_on: On | None = None,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    by: By = None,
    numbers: Numbers | None = None,
    sample: int = 5_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Show what each `max_distance` would match, to help in choosing one.

    Read down the example pairs, and stop where they are no longer the same thing.

    Parameters
    ----------
    table : table
        The values to find matches for.
    right : table, optional
        The table to search. By default, the other values of `table`.
    numbers : "ignore" or "match", optional
        By default as in `pn.dedupe` ("match") for one table, and as in `pn.join` ("ignore") for two.
    sample : int
        The maximum number of distinct values to query. Each is compared with all the others.
    {shared}

    Returns
    -------
    polars.DataFrame
        For each `limit`: the share of values `matched` within it, the `share` that it adds to the previous
        limit, and one of the pairs that it adds (`a`, `b`).

    Examples
    --------
    >>> import paronym as pn
    >>> towns = {"name": ["Lyon", "Lion", "Nice", "Nancy"]}
    >>> pn.limits(towns, measure="levenshtein").select("limit", "matched").rows()
    [(0.0, 0.0), (1.0, 0.5), (2.0, 0.5), (3.0, 1.0)]
    """
    check_positive_int("sample", sample)
    check_seed(seed)
    if numbers is None:
        numbers = "match" if right is None else "ignore"
    comparison = Comparison(on=on, right_on=right_on, measure=measure, normalize=normalize, by=by, numbers=numbers)
    sources, targets = read_sides(table, right, comparison)
    rng = np.random.default_rng(seed)
    sampled = np.sort(rng.permutation(len(sources))[:sample]).astype(np.uint32)
    edges = find_edges(SearchQuery.from_nodes(sources, targets, Neighborhood(k=1, ties="first")), sources=sampled)
    nearest = edges.collect()

    max_distance = float(np.quantile(nearest.distance, MAX_DISTANCE_QUANTILE)) if edges.count else 0.0
    step = _choose_step_size(max_distance, is_integer=bool((nearest.distance % 1 == 0).all()))
    bins = np.ceil((nearest.distance - TOLERANCE) / step).astype(np.int64)
    bin_ids = np.arange(min(bins.max(initial=-1), int(np.ceil(max_distance / step))) + 1)
    share = np.bincount(bins, minlength=len(bin_ids))[: len(bin_ids)] / max(len(sampled), 1)
    thresholds = (bin_ids * step).round(10)
    frame = pl.DataFrame({"bin": bin_ids, "limit": thresholds, "matched": np.cumsum(share), "share": share})
    examples = _sample_example_pairs(edges, nearest, bins, rng)
    return frame.join(examples, on="bin", how="left", maintain_order="left").drop("bin")


def _choose_step_size(max_distance: float, is_integer: bool) -> float:
    min_step = max(max_distance / MAX_THRESHOLD_STEPS, 1) if is_integer else max_distance / MAX_THRESHOLD_STEPS
    return THRESHOLD_STEP_SIZES[np.argmax(min_step <= THRESHOLD_STEP_SIZES)]


def _sample_example_pairs(edges: Edges, nearest: Pairs, bins: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    """Draw one random pair from each non-empty bin."""
    order = rng.permutation(len(bins))
    bin_ids, first_indices = np.unique(bins[order], return_index=True)
    return edges.named(nearest.select_rows(order[first_indices]).to_frame()).select("a", "b", bin=bin_ids)

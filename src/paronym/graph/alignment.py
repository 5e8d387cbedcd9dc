"""`pn.alignment`: the edit script of one distance, by Wagner-Fischer dynamic programming with traceback."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, LimitExceededError
from paronym.graph.pairwise import RowDistance, Value
from paronym.io.interchange import ColumnLike
from paronym.io.text_casts import cast_to_text
from paronym.measures import Measure
from paronym.measures.base import EditCosts
from paronym.normalization import Rules
from paronym.options import add_option_docs
from paronym.pairs import TOLERANCE
from paronym.tables import to_series

MAX_ALIGNMENT_CELLS = 25_000_000


class AlignmentStep(NamedTuple):
    a: int | None  # An index, or None for a gap.
    b: int | None
    operation: str
    cost: float


@add_option_docs
def alignment(
    a: Value,
    b: Value,
    *,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    fit: ColumnLike | None = None,
) -> pl.DataFrame:
    """Compute the minimum-cost edit script that transforms one name or sequence into another.

    Parameters
    ----------
    a, b : str or list
        Two names or two sequences.
    measure : str or Measure, optional
        An edit distance: "levenshtein" (the default for names), "osa", "lcs" (the default for sequences),
        "hamming", "dhd", "om", "om_spell" or "om_transitions", with any of their options.
    fit : column, optional
        The values to learn costs from, for a measure that learns them.
    {shared}

    Returns
    -------
    polars.DataFrame
        One row per step: the item that it consumes from `a` and from `b`, or null; its `operation`, which is
        "match", "substitute", "delete", "insert" or "swap"; and its `cost`. The costs sum to the distance.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.alignment("Lyon", "Lions").filter(operation="substitute").rows()
    [('Y', 'I', 'substitute', 1.0)]
    """
    measure = measure or ("levenshtein" if isinstance(a, str) else "lcs")
    row_distance = RowDistance(measure, normalize, None if fit is None else to_series(fit, "fit"))
    rows, texts = row_distance.read_pairs(to_series([a], "a"), to_series([b], "b"))
    if not len(rows):
        raise InvalidDataError(f"a={a!r} or b={b!r} is null or empty after normalization; pass two values")
    if (cell_count := texts.lengths.prod()) > MAX_ALIGNMENT_CELLS:
        raise LimitExceededError(f"len(a) * len(b) is {cell_count:,}, over the limit of {MAX_ALIGNMENT_CELLS:,}")
    scorer = row_distance.build_scorer(texts)
    costs = scorer.compute_edit_costs(0, 1)
    steps = list(_align_by_position(costs)) if costs.is_positional else list(_iter_traceback(costs))[::-1]
    edits = pl.DataFrame(steps, {"a": int, "b": int, "operation": str, "cost": float}, orient="row")

    values = texts.to_series()
    items = values.str.split("") if texts.states is None else values
    item_columns = [
        _format_spells(items[side], costs.durations and costs.durations[side]).gather(edits[name]).alias(name)
        for side, name in enumerate("ab")
    ]
    scale = 1.0
    if getattr(scorer.measure, "norm", "none") != "none":  # Normalization scales every edit equally.
        scale = scorer.score_pairs(np.array([0]), np.array([1]))[0] / (edits["cost"].sum() or 1)
    return edits.with_columns(*item_columns, pl.col("cost") * scale)


def _format_spells(states: pl.Series, durations: np.ndarray | None) -> pl.Series:
    """Format spells as "work ×3", or return `states` if there are no `durations`."""
    if durations is None:
        return states
    labels = cast_to_text(states.gather(np.cumsum(durations) - 1)).fill_null("?")
    return labels + " ×" + pl.Series(durations).cast(pl.String)


def _align_by_position(costs: EditCosts) -> Iterator[AlignmentStep]:
    m, n = costs.are_equal.shape
    for i in range(min(m, n)):
        yield AlignmentStep(i, i, "match" if costs.are_equal[i, i] else "substitute", costs.substitute[i, i])
    yield from (AlignmentStep(i, None, "delete", costs.delete[i]) for i in range(n, m))
    yield from (AlignmentStep(None, i, "insert", costs.insert[i]) for i in range(m, n))


def _iter_traceback(costs: EditCosts) -> Iterator[AlignmentStep]:
    """Yield the steps from last to first. Among steps of equal cost, prefer a match or substitution."""
    matrix = _compute_cost_matrix(costs)
    i, j = len(costs.delete), len(costs.insert)

    def is_optimal(a_step: int, b_step: int, cost: float) -> bool:
        return matrix[i - a_step, j - b_step] + cost <= matrix[i, j] + TOLERANCE

    while i or j:
        if i and j and is_optimal(1, 1, cost := costs.substitute[i - 1, j - 1]):
            i, j = i - 1, j - 1
            yield AlignmentStep(i, j, "match" if costs.are_equal[i, j] else "substitute", cost)
        elif i > 1 and j > 1 and _find_transpositions(costs, i)[j - 2] and is_optimal(2, 2, 1):
            i, j = i - 2, j - 2
            yield from (AlignmentStep(i + 1, j + 1, "swap", 0.5), AlignmentStep(i, j, "swap", 0.5))
        elif j and (not i or is_optimal(0, 1, costs.insert[j - 1])):
            j -= 1
            yield AlignmentStep(None, j, "insert", costs.insert[j])
        else:
            i -= 1
            yield AlignmentStep(i, None, "delete", costs.delete[i])


def _compute_cost_matrix(costs: EditCosts) -> np.ndarray:
    """Compute the minimum cost of transforming each prefix of a into each prefix of b."""
    insertion_costs = np.append(0, np.cumsum(costs.insert))
    matrix = np.empty((len(costs.delete) + 1, len(insertion_costs)))
    matrix[0] = insertion_costs
    for i in range(1, len(matrix)):
        row = matrix[i - 1] + costs.delete[i - 1]
        row[1:] = np.minimum(row[1:], matrix[i - 1, :-1] + costs.substitute[i - 1])
        if i > 1:
            row[2:] = np.minimum(row[2:], np.where(_find_transpositions(costs, i), matrix[i - 2, :-2] + 1, np.inf))
        matrix[i] = insertion_costs + np.minimum.accumulate(row - insertion_costs)  # Runs of insertions.
    return matrix


def _find_transpositions(costs: EditCosts, i: int) -> np.ndarray:
    """Mark each adjacent pair of items in b that equals `a[i - 2 : i]` reversed."""
    return costs.are_equal[i - 1, :-1] & costs.are_equal[i - 2, 1:] & costs.has_transpositions

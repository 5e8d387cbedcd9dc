"""Convert pairwise log-odds to match probabilities, normalized over the candidates that share a record.

Within one table every pair stands alone. Between two tables, a record matches one entity, so its candidates compete
unless they are duplicates of each other.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from paronym.pairs import mark_run_starts
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.labels import find_pair_labels
from paronym.record_linkage.records import Records, find_conflicts

MAX_LOG_ODDS = 100.0  # Only labeled and conflicting pairs exceed this.
MIN_COMPETING_ODDS = 0.05  # A weaker candidate is not tested for being a duplicate of the best one.
ITERATION_COUNT = 4
SECOND_MATCH_PSEUDOCOUNT = 0.2

DuplicateTest = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Whether pairs of records are duplicates.


def compute_match_probabilities(
    records: Records,
    sources: np.ndarray,
    targets: np.ndarray,
    log_odds: np.ndarray,
    are_duplicates: DuplicateTest | None,
) -> np.ndarray:
    """`are_duplicates` finds the duplicates among the targets. None assumes that there are none."""
    labels = find_pair_labels(records.labels, sources, targets)
    if len(records.fields) == 1:  # A value is its own entity, so equal rows match.
        labels[(sources == targets) & (labels == NULL)] = 1
    labels[find_conflicts(records.constraints, sources, targets)] = 0
    log_odds = np.where(labels == NULL, log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS), (labels * 4 - 2.0) * MAX_LOG_ODDS)
    if records.is_one_table or not len(log_odds):
        return np.where(labels == NULL, expit(log_odds), labels)

    odds = np.exp(log_odds)
    source_odds = _sum_competing_odds(sources, odds)
    probability = odds / (1 + odds + source_odds)
    if are_duplicates is not None:
        probability = _share_among_duplicates(sources, targets, odds, probability, are_duplicates)
        # Noisy duplicates can each resemble the source but not each other. Where duplicates are common, allow for them.
        for _ in range(ITERATION_COUNT):
            max_odds = _estimate_second_match_odds(sources, probability, pseudocount=0)
            probability = np.maximum(probability, odds / (1 + odds + np.minimum(source_odds, max_odds)))
    if records.schema.title is None:  # The title network has the competition for a target among its features.
        probability = _apply_target_competition(targets, odds, probability)
    return np.where(labels == NULL, probability, labels)


def _share_among_duplicates(
    sources: np.ndarray, targets: np.ndarray, odds: np.ndarray, probability: np.ndarray, are_duplicates: DuplicateTest
) -> np.ndarray:
    """Let each target that duplicates a source's best target match whenever that one does."""
    order = np.lexsort((-odds, sources))
    is_best = mark_run_starts(sources[order])
    best = np.empty(len(odds), np.int64)
    best[order] = order[is_best][np.cumsum(is_best) - 1]
    competitors = np.flatnonzero((best != np.arange(len(odds))) & (odds > MIN_COMPETING_ODDS))
    if not len(competitors):
        return probability
    duplicates = competitors[are_duplicates(targets[best[competitors]], targets[competitors])]
    members = np.union1d(duplicates, best[duplicates])
    totals = np.bincount(best[members], probability[members], len(odds))
    shared = probability.copy()
    shared[members] = np.minimum(totals[best[members]], odds[members] / (1 + odds[members]))
    return shared


def _apply_target_competition(targets: np.ndarray, odds: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Lower the probability of a target's second source, as far as the tables show second sources to be rare."""
    target_odds, result = _sum_competing_odds(targets, odds), probability
    for _ in range(ITERATION_COUNT):
        max_odds = _estimate_second_match_odds(targets, result, SECOND_MATCH_PSEUDOCOUNT)
        result = np.minimum(probability, odds / (1 + odds + np.minimum(target_odds, max_odds)))
    return result


def _estimate_second_match_odds(records: np.ndarray, probability: np.ndarray, pseudocount: float) -> float:
    """Estimate the odds that a record's second match needs, which increase as second matches get rarer."""
    match_counts = np.bincount(records, probability)
    second_match_count = (match_counts - 1).clip(0).sum().round(6) + pseudocount
    return float(((match_counts.sum() + 1) / second_match_count) ** 2) if second_match_count else np.inf


def _sum_competing_odds(records: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Sum, for each pair, the odds of the other pairs with the same record."""
    maxima = np.zeros(records.max() + 1)
    np.maximum.at(maxima, records, odds)
    is_max = odds == maxima[records]
    # The maxima are summed separately, so that rounding does not absorb the smaller odds.
    remainder, max_counts = np.bincount(records, np.where(is_max, 0, odds)), np.bincount(records, is_max)
    return (
        np.where(is_max, (max_counts - 1)[records] * odds, (max_counts * maxima)[records] - odds) + remainder[records]
    )

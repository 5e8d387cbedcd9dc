"""Substitution and indel costs: constant, read from a table, or estimated from sequences."""

from typing import NamedTuple, cast

import numpy as np
import polars as pl
from scipy import sparse

from paronym.errors import LimitExceededError
from paronym.measures.sequences.cost_tables import CostSpec, CostTable, IndelSpec, has_state_indels
from paronym.measures.sequences.states import StateCounts, compute_symmetric_rates, compute_transition_rates
from paronym.measures.texts import Texts
from paronym.tables.multicolumn import split_combined_state

MAX_COST_MATRIX_STATES = 16_000  # A 2 GB matrix.
DEFAULT_SUBSTITUTION_COST = 2.0  # TraMineR's cost for the missing state, and for "trate" with no transitions.


class MaxCosts(NamedTuple):
    """Upper bounds on the edit costs, used to normalize distances."""

    indel: float
    substitution: float


class StateCosts(NamedTuple):
    substitution: np.ndarray
    indels: np.ndarray
    max_costs: MaxCosts  # Over all states, including unseen ones.


def fit_costs(
    costs: CostSpec, indel: IndelSpec, fitted: Texts, weights: np.ndarray, alphabet: list[object]
) -> StateCosts:
    """Compute costs for `alphabet`, which may extend that of `fitted`. Costs are summed over channels."""
    check_cost_matrix_size(len(alphabet))
    counts = StateCounts.from_texts(fitted, weights, len(alphabet)) if isinstance(costs, str) else None
    if fitted.channels == 1 or not alphabet:
        return _fit_channel_costs(costs, indel, alphabet, counts)
    if isinstance(costs, pl.DataFrame) and CostTable(costs).contains_states(alphabet):  # It lists combined states.
        return _fit_channel_costs(costs, indel * fitted.channels if isinstance(indel, float) else indel, alphabet, None)

    substitution, indels, max_costs = np.zeros((len(alphabet), len(alphabet))), np.zeros(len(alphabet)), np.zeros(2)
    for states in zip(*(split_combined_state(cast(str, state), fitted.channels) for state in alphabet), strict=True):
        codes: dict[object, int] = {}
        indices = np.array([codes.setdefault(state, len(codes)) for state in states])
        channel = _fit_channel_costs(costs, indel, list(codes), counts and counts.merge_states(indices))
        substitution += channel.substitution[np.ix_(indices, indices)]
        indels += channel.indels[indices]
        max_costs += channel.max_costs
    return StateCosts(substitution, indels, MaxCosts(*max_costs))


def check_cost_matrix_size(state_count: int) -> None:
    if state_count > MAX_COST_MATRIX_STATES:
        raise LimitExceededError(
            f"{state_count:,} states exceed the cost matrix limit of {MAX_COST_MATRIX_STATES:,}; merge states"
        )


def _fit_channel_costs(
    costs: CostSpec, indel: IndelSpec, alphabet: list[object], counts: StateCounts | None
) -> StateCosts:
    size = len(alphabet)
    if isinstance(costs, pl.DataFrame):
        base = _read_table_costs(CostTable(costs), alphabet)
    elif counts is not None:
        base = _learn_costs(str(costs), alphabet, counts)
    else:
        base = StateCosts(np.full((size, size), float(costs)), np.zeros(0), MaxCosts(0, float(costs)))
    np.fill_diagonal(base.substitution, 0)
    if indel is None or (indel == "auto" and has_state_indels(costs)):
        return base
    if indel == "auto":
        max_cost = base.max_costs.substitution
        if counts is not None:  # Use observed states only, so that an unseen state changes no other distance.
            max_cost = base.substitution[np.ix_(counts.states > 0, counts.states > 0)].max(initial=0)
        indel = max_cost / 2 or 1.0
    return StateCosts(base.substitution, np.full(size, indel), MaxCosts(indel, base.max_costs.substitution))


def _read_table_costs(table: CostTable, alphabet: list[object]) -> StateCosts:
    max_costs = MaxCosts(table.get_column_max("indel") if table.has_indels else 0, table.get_column_max("cost"))
    substitution = table.build_substitution_matrix(alphabet)
    return StateCosts(substitution, table.build_indel_vector(alphabet) if table.has_indels else np.zeros(0), max_costs)


def _learn_costs(method: str, alphabet: list[object], counts: StateCounts) -> StateCosts:
    if method == "indelslog":  # TraMineR includes the padding after each sequence in the total.
        indels = np.log(2 / (1 + counts.states / max(counts.padded_total, 1e-300)))
        return StateCosts(indels[:, None] + indels, indels, MaxCosts(np.log(2), 2 * np.log(2)))
    if method == "trate":
        substitution = DEFAULT_SUBSTITUTION_COST - compute_symmetric_rates(counts.transitions, alphabet).toarray()
    else:
        substitution = _compute_future_costs(counts.transitions, alphabet)
    return StateCosts(substitution, np.zeros(0), MaxCosts(0, DEFAULT_SUBSTITUTION_COST))


def _compute_future_costs(transitions: sparse.csr_array, alphabet: list[object]) -> np.ndarray:
    """Compute the chi-squared distance between the next-state distributions of each pair of states."""
    is_non_null = np.array([state is not None for state in alphabet], bool)
    rates = compute_transition_rates(transitions)[is_non_null][:, is_non_null]
    futures = rates @ sparse.diags_array(1 / np.sqrt(np.maximum(rates.sum(axis=0), 1e-300)))
    products = (futures @ futures.T).toarray()
    squares = products.diagonal()[:, None] + products.diagonal() - (products + products.T)
    substitution = np.full(transitions.shape, DEFAULT_SUBSTITUTION_COST)
    substitution[np.ix_(is_non_null, is_non_null)] = np.sqrt(squares.clip(0))
    return substitution

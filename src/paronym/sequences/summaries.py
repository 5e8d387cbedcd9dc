"""Cross-sectional summary tables of sequences. As in TraMineR, each excludes the missing state."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import entr

from paronym.measures.sequences.states import compute_transition_rates
from paronym.runtime.memory import check_memory
from paronym.sequences.groups import (
    GroupBy,
    SequenceGroup,
    SequenceGroups,
    Sequences,
    Weight,
    read_sequence_groups,
    with_group_docs,
)
from paronym.sequences.substitution_costs import to_long_format
from paronym.tables import On


@with_group_docs
def state_shares(source: Sequences, *, on: On = "sequence", weight: Weight = None, by: GroupBy = None) -> pl.DataFrame:
    """Compute the share of each state at each position, among the sequences that have a state there.

    Parameters
    ----------
    {groups}

    Returns
    -------
    polars.DataFrame
        Any `by` columns, `position` (from 1), `state`, `share`, and the position's `entropy`, which is 1 if all
        states are equally common.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.state_shares({"sequence": [["A", "B"], ["A", "A"], ["A", "B"], ["A", "B"]]})["share"].to_list()
    [1.0, 0.0, 0.25, 0.75]
    """
    return _summarize_groups(read_sequence_groups(source, on, by, weight), compute_state_shares)


@with_group_docs
def modal(source: Sequences, *, on: On = "sequence", weight: Weight = None, by: GroupBy = None) -> pl.DataFrame:
    """Find the most frequent state at each position. Ties go to the first state in sorted order.

    Parameters
    ----------
    {groups}

    Returns
    -------
    polars.DataFrame
        Any `by` columns, `position` (from 1), `state` and its `share`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.modal({"sequence": [["A", "B"], ["A", "A"], ["A", "B"], ["A", "B"]]}).rows()
    [(1, 'A', 1.0), (2, 'B', 0.75)]
    """
    return _summarize_groups(read_sequence_groups(source, on, by, weight), compute_modal_states)


@with_group_docs
def mean_time(source: Sequences, *, on: On = "sequence", weight: Weight = None, by: GroupBy = None) -> pl.DataFrame:
    """Compute the mean number of positions that a sequence spends in each state.

    Parameters
    ----------
    {groups}

    Returns
    -------
    polars.DataFrame
        Any `by` columns, `state` and `mean_time`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.mean_time({"sequence": [["A", "B"], ["A", "A"], ["A", "B"], ["A", "B"]]}).rows()
    [('A', 1.25), ('B', 0.75)]
    """
    return _summarize_groups(read_sequence_groups(source, on, by, weight), _compute_mean_time)


@with_group_docs
def transition_rates(
    source: Sequences, *, on: On = "sequence", weight: Weight = None, by: GroupBy = None
) -> pl.DataFrame:
    """Compute the transition rate between every two states, including from a state to itself.

    Parameters
    ----------
    {groups}

    Returns
    -------
    polars.DataFrame
        Any `by` columns, `from_state`, `to_state`, and `rate`, the probability of `to_state` after `from_state`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.transition_rates({"sequence": [["A", "B"], ["A", "A"], ["A", "B"], ["A", "B"]]}).head(2).rows()
    [('A', 'A', 0.25), ('A', 'B', 0.75)]
    """
    return _summarize_groups(read_sequence_groups(source, on, by, weight), _build_transition_table)


def _summarize_groups(
    groups: SequenceGroups, summarize: Callable[[SequenceGroups, SequenceGroup], pl.DataFrame]
) -> pl.DataFrame:
    if not groups.items:
        return summarize(groups, SequenceGroup(np.zeros(0, np.uint32), np.zeros(0), 0)).clear()
    first = summarize(groups, groups.items[0])
    size = first.estimated_size() * len(groups.items)
    check_memory(size, None, f"a table for {len(groups.items):,} groups", "use fewer groups")
    return groups.concat_with_keys([first, *(summarize(groups, group) for group in groups.items[1:])])


def _find_non_null_states(groups: SequenceGroups) -> np.ndarray:
    return groups.states.is_not_null().arg_true().to_numpy()


def _compute_observed_shares(groups: SequenceGroups, group: SequenceGroup) -> tuple[np.ndarray, np.ndarray]:
    """Return the one-based positions that have any non-null state, and a row of shares for each."""
    length = int(groups.sequences.lengths[group.nodes].max(initial=0))
    weights = groups.sum_weights_by_position(group, length, np.arange(len(groups.states)))
    weights = weights[:, _find_non_null_states(groups)]
    totals = weights.sum(axis=1)
    observed = np.flatnonzero(totals)
    return observed + 1, weights[observed] / totals[observed, None]


def compute_state_shares(groups: SequenceGroups, group: SequenceGroup) -> pl.DataFrame:
    (positions, shares), codes = _compute_observed_shares(groups, group), _find_non_null_states(groups)
    entropy = entr(shares).sum(axis=1) / np.log(max(len(codes), 2))
    states = groups.states.gather(np.tile(codes, len(positions)))
    frame = pl.DataFrame({"position": positions.repeat(len(codes)), "state": states, "share": shares.ravel()})
    return frame.with_columns(entropy=entropy.repeat(len(codes)))


def compute_modal_states(groups: SequenceGroups, group: SequenceGroup) -> pl.DataFrame:
    positions, shares = _compute_observed_shares(groups, group)
    modes = shares.round(12).argmax(axis=1) if shares.size else positions
    states = groups.states.gather(_find_non_null_states(groups)[modes])
    return pl.DataFrame({"position": positions, "state": states, "share": shares.max(axis=1, initial=0)})


def _compute_mean_time(groups: SequenceGroups, group: SequenceGroup) -> pl.DataFrame:
    mean_times = groups.count_states(group).states / (group.weight or 1)
    return pl.DataFrame({"state": groups.states, "mean_time": mean_times.round(14)}).drop_nulls()


def _build_transition_table(groups: SequenceGroups, group: SequenceGroup) -> pl.DataFrame:
    codes = _find_non_null_states(groups)
    check_memory(40 * len(codes) ** 2, None, f"a table of rates between {len(codes):,} states", "merge states")
    rates = np.zeros(0)
    if len(codes):
        rates = compute_transition_rates(groups.count_states(group).transitions[codes][:, codes]).toarray()
    return to_long_format(groups.states.gather(codes), rates, "rate")

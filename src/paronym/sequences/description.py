"""TraMineR's longitudinal indicators for each sequence, and a text description of each cluster."""

import numpy as np
import polars as pl

from paronym.cluster import Clustering
from paronym.io.interchange import append_columns
from paronym.kernels.jit import compile_inline, compile_kernel
from paronym.measures import Texts
from paronym.measures.sequences.states import EncodedSequences, get_state_alphabet
from paronym.nodes import Comparison, read_nodes
from paronym.sequences.formatting import format_spells
from paronym.sequences.groups import SequenceGroup, SequenceGroups, read_sequence_groups
from paronym.tables import On, Table, TableLike

INDICATOR_NAMES = ("length", "entropy", "turbulence", "complexity", "transitions")


def indicators(table: TableLike, *, on: On = "sequence") -> pl.DataFrame:
    """Add TraMineR's indicators of the diversity within each sequence.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file.
    on : str or list of str
        The column of sequences. Several columns are the channels of one sequence.

    Returns
    -------
    polars.DataFrame
        The table with `length`, `entropy` (1 if time is spread evenly over all the table's states), `turbulence`
        (Elzinga's), `complexity` (Gabadinho's) and `transitions` (changes of state). Missing states are
        skipped, as in TraMineR, so that A, null, A is one spell. A sequence with no other state gets nulls.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.indicators({"sequence": [["A", "A", "B", "B"]]}).select("entropy", "transitions").rows()
    [(1.0, 1)]
    """
    table = Table.from_source(table)
    nodes = read_nodes(table, Comparison(on=on))
    values = _build_indicator_frame(nodes.texts)
    return append_columns(table.frame, (nodes.expand_to_rows(column, column.name) for column in values))


def _build_indicator_frame(sequences: Texts) -> pl.DataFrame:
    is_non_null = np.array([state is not None for state in get_state_alphabet(sequences)], bool)
    values = _compute_indicators(EncodedSequences.from_texts(sequences), is_non_null)
    frame = pl.DataFrame(values, INDICATOR_NAMES, orient="row").fill_nan(None)
    return frame.with_columns(pl.col("length", "transitions").cast(pl.Int64))


@compile_kernel
def _compute_indicators(sequences: EncodedSequences, is_non_null: np.ndarray) -> np.ndarray:
    result = np.full((len(sequences.starts) - 1, 5), np.nan)
    durations, bits_before = np.zeros(len(is_non_null)), np.zeros(len(is_non_null))
    max_entropy = np.log(max(is_non_null.sum(), 2))
    for row in range(len(result)):
        states = sequences.states[sequences.starts[row] : sequences.starts[row + 1]]
        sequence = states[is_non_null[states]]
        if not len(sequence):
            continue
        spell_count, squares, bits = _accumulate_spell_statistics(sequence, durations, bits_before)
        entropy = _compute_entropy_and_reset(sequence, durations) / max_entropy
        mean = len(sequence) / spell_count
        variance = squares / spell_count - mean**2
        max_variance = (spell_count - 1) * (1 - mean) ** 2
        turbulence = bits + np.log2((max_variance + 1) / (variance + 1))
        complexity = np.sqrt(entropy * (spell_count - 1) / max(len(states) - 1, 1))
        result[row] = (float(len(states)), entropy, turbulence, complexity, spell_count - 1.0)
    return result


@compile_inline
def _accumulate_spell_statistics(
    sequence: np.ndarray, durations: np.ndarray, bits_before: np.ndarray
) -> tuple[int, float, float]:
    """Return the spell count, the sum of squared durations, and log2 of the number of distinct subsequences.

    Each spell doubles that number, minus its value before the previous spell of the same state (`bits_before`).
    Each state's duration is added to `durations`.
    """
    spell_count, squares, bits = 0, 0.0, 0.0
    duration = 0
    for position, state in enumerate(sequence):
        duration += 1
        if position + 1 == len(sequence) or sequence[position + 1] != state:
            repeated = 2 ** (bits_before[state] - bits) if durations[state] else 0.0
            bits_before[state] = bits
            bits += np.log2(2 - repeated)
            durations[state] += duration
            spell_count += 1
            squares += duration**2
            duration = 0
    return spell_count, squares, bits


@compile_inline
def _compute_entropy_and_reset(sequence: np.ndarray, durations: np.ndarray) -> float:
    """Return the Shannon entropy of `durations`, and zero them for the next sequence."""
    length, entropy = len(sequence), 0.0
    for state in sequence:
        if durations[state]:
            entropy += durations[state] / length * np.log(length / durations[state])
            durations[state] = 0
    return entropy


def describe(clustering: Clustering) -> pl.DataFrame:
    """Describe each cluster of sequences in words.

    Parameters
    ----------
    clustering : Clustering
        Clusters of sequences, from `pn.kmedoids`, `pn.dbscan` or `pn.linkage`.

    Returns
    -------
    polars.DataFrame
        Each `cluster`, with a `description` of its size, its members' mean length and number of changes,
        its three most frequent states and its medoid.

    Examples
    --------
    >>> import paronym as pn
    >>> groups = pn.kmedoids(pn.all_pairs({"sequence": [["A", "A", "B"]] * 2}), k=1)
    >>> print(pn.sequences.describe(groups)["description"][0])
    2 sequences (100%), on average 3.0 states long with 1.0 changes. Mostly in A (67%), B (33%). Typical: A ×2 → B.
    """
    groups = read_sequence_groups(clustering)
    total_weight = clustering.source.sources.weights.sum() or 1
    medoids = groups.sequences[clustering.medoids].to_series().to_list()
    descriptions = [
        f"{group.format_size()} ({group.weight / total_weight:.0%}), {_describe_mean_indicators(groups, group)}. "
        f"Mostly in {_describe_top_states(groups, group)}. Typical: {format_spells(medoid)}."
        for group, medoid in zip(groups.items, medoids, strict=True)
    ]
    return clustering.sizes.select("cluster", description=pl.Series(descriptions, dtype=pl.String))


def _describe_mean_indicators(groups: SequenceGroups, group: SequenceGroup) -> str:
    sequences = groups.sequences[group.nodes]
    length = np.average(sequences.lengths, weights=group.weights)
    changes = np.average(_build_indicator_frame(sequences)["transitions"].fill_null(0), weights=group.weights)
    return f"on average {length:.1f} states long with {changes:.1f} changes"


def _describe_top_states(groups: SequenceGroups, group: SequenceGroup) -> str:
    durations = groups.count_states(group).states * groups.states.is_not_null().to_numpy()
    top_codes = [code for code in np.argsort(-durations, kind="stable")[:3].tolist() if durations[code]]
    shares = [f"{groups.states[code]} ({durations[code] / durations.sum():.0%})" for code in top_codes]
    return ", ".join(shares) or "no known state"

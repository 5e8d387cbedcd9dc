"""SVRspell (Elzinga and Studer, 2015): the distance between subsequence vector representations.

A vector has an entry for every string of states: the total duration of its embeddings in the sequence's spells. The
vectors are too long to materialize, but one dynamic programming pass over the spell pairs gives their dot product.
"""

from typing import NamedTuple

import numpy as np

from paronym import cost_model
from paronym.errors import LimitExceededError
from paronym.kernels.jit import compile_kernel, compile_no_alloc_kernel
from paronym.measures.base import PairCost
from paronym.measures.sequences.scorer import SequenceScorer
from paronym.measures.sequences.states import EncodedSequences
from paronym.measures.texts import Texts

MAX_SVR_SPELLS = 400  # Each spell can multiply a product by four, and float64 overflows near 4**512.
_LANE_COUNT = 32  # Pairs per SIMD pass.

# A set of embeddings has four moments: its count, and the sums of its durations in x, of those in y, and of their
# products. Each moment occupies _LANE_COUNT entries of a row.
MOMENT_COUNT = 4
X_SUM_OFFSET, Y_SUM_OFFSET, PRODUCT_SUM_OFFSET = _LANE_COUNT, 2 * _LANE_COUNT, 3 * _LANE_COUNT


class SpellSequences(NamedTuple):
    starts: np.ndarray
    states: np.ndarray
    durations: np.ndarray
    squared_norms: np.ndarray


class SubsequenceScorer(SequenceScorer[SpellSequences]):
    def encode_texts(self, texts: Texts) -> SpellSequences:
        encoded, durations = EncodedSequences.from_texts(texts).to_spells()
        if (spell_count := encoded.lengths.max(initial=0)) > MAX_SVR_SPELLS:
            raise LimitExceededError(
                f"a sequence has {spell_count:,} spells, over the svr_spell limit of {MAX_SVR_SPELLS}; use om_spell"
            )
        spells = SpellSequences(encoded.starts, encoded.states, durations.astype(np.uint16), np.empty(len(texts)))
        _fill_squared_norms(spells)
        return spells

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return _compute_svr_tile(self.sources, self.targets, rows.astype(np.int64), cols.astype(np.int64))

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        m, n = (len(side.states) / max(len(side.squared_norms), 1) for side in (self.sources, self.targets))
        per_cell = cost_model.OM_CELL_SECONDS + cost_model.CELL_PER_SPELL_PAIR_SECONDS * m * n
        return PairCost(per_cell, cost_model.OM_PAIR_SECONDS + per_cell)


@compile_kernel
def _fill_squared_norms(spells: SpellSequences) -> None:
    order = np.argsort(spells.starts[1:] - spells.starts[:-1])  # Lanes are padded to the longest sequence.
    sums, products = np.empty((MAX_SVR_SPELLS + 1, MOMENT_COUNT * _LANE_COUNT)), np.empty(_LANE_COUNT)
    for first in range(0, len(order), _LANE_COUNT):
        lanes = order[first : first + _LANE_COUNT]
        packed = _pack_lanes(spells, lanes)
        _compute_dot_products(packed, packed, sums, products)
        spells.squared_norms[lanes] = products[: len(lanes)]


@compile_kernel
def _compute_svr_tile(
    sources: SpellSequences, targets: SpellSequences, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    result = np.empty((len(rows), len(cols)))
    sums, products = np.empty((MAX_SVR_SPELLS + 1, MOMENT_COUNT * _LANE_COUNT)), np.empty(_LANE_COUNT)
    order = np.argsort(targets.starts[cols + 1] - targets.starts[cols])
    block_starts = range(0, len(cols), _LANE_COUNT)
    blocks = [_pack_lanes(targets, cols[order[first : first + _LANE_COUNT]]) for first in block_starts]
    for i, row in enumerate(rows):
        broadcast = _pack_lanes(sources, np.full(_LANE_COUNT, row))
        for n, block in enumerate(blocks):
            _compute_dot_products(broadcast, block, sums, products)
            for lane, j in enumerate(order[n * _LANE_COUNT : (n + 1) * _LANE_COUNT]):
                square = sources.squared_norms[row] + targets.squared_norms[cols[j]] - 2 * products[lane]
                result[i, j] = np.sqrt(max(square, 0.0))
    return result


@compile_kernel
def _pack_lanes(spells: SpellSequences, lanes: np.ndarray) -> np.ndarray:
    """Build a row per spell: the lanes' states, then their durations. The padding is NaN, which equals no state."""
    packed = np.zeros(((spells.starts[lanes + 1] - spells.starts[lanes]).max(), 2 * _LANE_COUNT))
    packed[:, :_LANE_COUNT] = np.nan
    for lane, row in enumerate(lanes):
        for j, offset in enumerate(range(spells.starts[row], spells.starts[row + 1])):
            packed[j, lane], packed[j, _LANE_COUNT + lane] = spells.states[offset], spells.durations[offset]
    return packed


@compile_no_alloc_kernel
def _compute_dot_products(x: np.ndarray, y: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    """For each lane, sum (duration in x) * (duration in y) over all embeddings of common subsequences.

    Row j of `sums` holds the moments of the embeddings that end at spell j of y. The last row holds those of the
    embeddings that end before the current spell, including the empty one.
    """
    prefix = sums[-1]
    sums[: len(y)] = 0.0
    for i in range(len(x)):
        prefix[:] = 0.0
        prefix[:_LANE_COUNT] = 1.0
        for j in range(len(y)):
            _accumulate_spell_pair(x[i], y[j], prefix, sums[j])
    products[:] = 0.0
    for j in range(len(y)):
        for lane in range(_LANE_COUNT):
            products[lane] += sums[j, PRODUCT_SUM_OFFSET + lane]


@compile_no_alloc_kernel
def _accumulate_spell_pair(x: np.ndarray, y: np.ndarray, prefix: np.ndarray, current: np.ndarray) -> None:
    """Extend every embedding in `prefix` by spells x and y, in the lanes where their states are equal."""
    for lane in range(_LANE_COUNT):
        s, t = x[_LANE_COUNT + lane], y[_LANE_COUNT + lane]
        is_match = 1.0 if x[lane] == y[lane] else 0.0
        count, product = prefix[lane], prefix[PRODUCT_SUM_OFFSET + lane]
        x_sum, y_sum = prefix[X_SUM_OFFSET + lane], prefix[Y_SUM_OFFSET + lane]
        prefix[lane] += current[lane]
        prefix[X_SUM_OFFSET + lane] += current[X_SUM_OFFSET + lane]
        prefix[Y_SUM_OFFSET + lane] += current[Y_SUM_OFFSET + lane]
        prefix[PRODUCT_SUM_OFFSET + lane] += current[PRODUCT_SUM_OFFSET + lane]
        current[lane] += is_match * count
        current[X_SUM_OFFSET + lane] += is_match * (x_sum + count * s)
        current[Y_SUM_OFFSET + lane] += is_match * (y_sum + count * t)
        current[PRODUCT_SUM_OFFSET + lane] += is_match * (product + x_sum * t + y_sum * s + count * s * t)

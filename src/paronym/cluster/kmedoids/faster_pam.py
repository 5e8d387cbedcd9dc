"""Weighted FasterPAM (Schubert and Rousseeuw, 2021), for dense and for sparse distances.

Rows are candidate medoids and columns are the points to cluster; they need not be the same nodes.
A pair absent from a sparse row has distance `far` (Lenssen and Schubert, Sparse Partitioning Around
Medoids), so evaluating a candidate reads only its own row.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

import numpy as np

from paronym.cluster.priority_sampling import draw_priorities
from paronym.kernels.intrinsics import prefetch
from paronym.kernels.jit import compile_fastmath_kernel, compile_inline
from paronym.runtime.parallel import cancel_event, get_thread_count, map_parallel, raise_if_cancelled

ACCUMULATOR_COUNT = 4  # A power of 2, because a bit mask selects the accumulator.
# The fraction of candidates that is swept before a full pass: initially, and once they are ranked by cost delta.
INITIAL_SUBSET_DIVISOR, RANKED_SUBSET_DIVISOR = 8, 12
RESTART_BUDGET_CELLS = 4e7  # The distances to read over all restarts, of which there are 4 to 48.
SWAP_BATCH_CELLS = 5e7  # A kernel cannot be interrupted, so it returns once its swaps have read this many.


class DistanceRows(NamedTuple):
    """The candidate-to-point distances in CSR layout."""

    starts: np.ndarray
    points: np.ndarray  # Empty if every row holds every point.
    distances: np.ndarray
    far: float

    @classmethod
    def from_dense(cls, matrix: np.ndarray) -> DistanceRows:
        starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        return cls(starts, np.zeros(0, np.uint32), matrix.ravel(), np.inf)


class FasterPAMCache(NamedTuple):
    """The state between swaps. A slot is an index into the k medoids, and slot k means no medoid."""

    nearest_slots: np.ndarray  # Per point. 32 bits suffice, as for node indices.
    nearest_distances: np.ndarray
    second_distances: np.ndarray
    removal_losses: np.ndarray  # Per slot, the cost of removing its medoid.
    point_savings: np.ndarray  # The part of that loss that a candidate recovers, per point of its row.
    slot_savings: np.ndarray  # The same per slot, in several accumulators so that additions can be pipelined.

    @classmethod
    def allocate_buffers(cls, point_count: int, k: int) -> FasterPAMCache:
        first, second, savings = np.empty((3, point_count))
        slot_savings = np.empty((ACCUMULATOR_COUNT, k + 1))
        return cls(np.empty(point_count, np.uint32), first, second, np.empty(k + 1), savings, slot_savings)


# Offsets are unsigned throughout, so that numba omits its check for negative indices in every loop.


@compile_inline
def _get_point(rows: DistanceRows, start: np.uint64, n: int, is_dense: bool) -> int | np.uint64:
    return n if is_dense else np.uint64(rows.points[start + n])


@compile_inline
def _add_medoid(rows: DistanceRows, cache: FasterPAMCache, medoid: int, slot: int, is_dense: bool) -> None:
    start, first, second = np.uint64(rows.starts[medoid]), cache.nearest_distances, cache.second_distances
    for n in range(np.uint64(rows.starts[medoid + 1]) - start):
        point, distance = _get_point(rows, start, n, is_dense), rows.distances[start + n]
        second[point] = _select_min(second[point], _select_max(distance, first[point]))
        cache.nearest_slots[point] = np.uint32(slot) if distance < first[point] else cache.nearest_slots[point]
        first[point] = _select_min(first[point], distance)


@compile_inline
def _find_best_swap(
    rows: DistanceRows, weights: np.ndarray, cache: FasterPAMCache, candidate: int, next_candidate: int, is_dense: bool
) -> tuple[float, int]:
    """Return the cost delta and slot of the best swap for `candidate`, prefetching the row of `next_candidate`."""
    start, next_start = np.uint64(rows.starts[candidate]), np.uint64(rows.starts[next_candidate])
    size = np.uint64(rows.starts[candidate + 1]) - start
    accumulator_count = ACCUMULATOR_COUNT if is_dense else 1
    gain = _compute_addition_gain(rows, weights, cache, start, size, is_dense)
    cache.slot_savings[:accumulator_count] = 0.0
    for n in range(size):
        prefetch(rows.distances, next_start + n)
        slot = cache.nearest_slots[_get_point(rows, start, n, is_dense)]
        cache.slot_savings[n & np.uint64(accumulator_count - 1), slot] += cache.point_savings[n]
    loss, best_slot = _find_min_loss_slot(cache, accumulator_count)
    return loss - gain, best_slot


@compile_inline
def _compute_addition_gain(
    rows: DistanceRows, weights: np.ndarray, cache: FasterPAMCache, start: np.uint64, size: np.uint64, is_dense: bool
) -> float:
    """Return the gain from adding a candidate without removing a medoid, and fill `cache.point_savings`."""
    gain = 0.0
    for n in range(size):
        point, distance = _get_point(rows, start, n, is_dense), rows.distances[start + n]
        first, second, weight = cache.nearest_distances[point], cache.second_distances[point], weights[point]
        gain += weight * _select_max(first - distance, 0.0)
        cache.point_savings[n] = weight * _select_max(second - _select_max(distance, first), 0.0)
    return gain


@compile_inline
def _find_min_loss_slot(cache: FasterPAMCache, accumulator_count: int) -> tuple[float, int]:
    """Return the minimum removal loss after adding the candidate, and its slot."""
    min_loss, best_slot = np.inf, 0
    for slot in range(len(cache.removal_losses) - 1):
        loss = cache.removal_losses[slot]
        for accumulator in range(accumulator_count):
            loss -= cache.slot_savings[accumulator, slot]
        if loss < min_loss:
            min_loss, best_slot = loss, slot
    return min_loss, best_slot


@compile_inline
def _select_min(a: float, b: float) -> float:
    return a if a < b else b  # One SIMD instruction, unlike min(), which handles NaN.


@compile_inline
def _select_max(a: float, b: float) -> float:
    return a if a > b else b


@compile_fastmath_kernel
def _fill_cache(rows: DistanceRows, weights: np.ndarray, medoids: np.ndarray, cache: FasterPAMCache) -> float:
    """Fill `cache` for `medoids`, and return their cost."""
    nearest, first, second, losses, _, _ = cache
    nearest[:] = len(medoids)
    first[:] = rows.far
    second[:] = rows.far
    losses[:] = 0.0
    for slot, medoid in enumerate(medoids):
        if len(rows.points):  # Two calls, so that each is specialized for its row layout.
            _add_medoid(rows, cache, medoid, slot, False)
        else:
            _add_medoid(rows, cache, medoid, slot, True)
    cost = 0.0
    for point in range(len(weights)):
        losses[nearest[point]] += weights[point] * (second[point] - first[point])
        cost += weights[point] * first[point]
    return cost


@compile_fastmath_kernel
def _run_swap_batch(
    rows: DistanceRows,
    weights: np.ndarray,
    medoids: np.ndarray,
    order: np.ndarray,
    cache: FasterPAMCache,
    deltas: np.ndarray,
    swaps_left: int,
) -> tuple[float, int]:
    """Try the candidates in `order` until `swaps_left` reaches 0. Return the cost and the number tried."""
    cost = _fill_cache(rows, weights, medoids, cache)
    for tried_count, candidate in enumerate(order):
        if not swaps_left:
            return cost, tried_count
        next_candidate = order[min(tried_count + 1, len(order) - 1)]
        if len(rows.points):
            deltas[candidate], slot = _find_best_swap(rows, weights, cache, candidate, next_candidate, False)
        else:
            deltas[candidate], slot = _find_best_swap(rows, weights, cache, candidate, next_candidate, True)
        tolerance = 1e-12 * (cost + cache.removal_losses[slot])
        if deltas[candidate] < -tolerance and candidate not in medoids:
            medoids[slot] = candidate
            cost = _fill_cache(rows, weights, medoids, cache)
            swaps_left -= 1
    return cost, len(order)


def run_swap_pass(
    rows: DistanceRows,
    weights: np.ndarray,
    medoids: np.ndarray,
    order: np.ndarray,
    cache: FasterPAMCache,
    deltas: np.ndarray,
) -> float:
    """Try each candidate once, swapping eagerly, and record its change in cost in `deltas`. Return the cost."""
    cells_per_swap = len(weights) + len(medoids) * len(rows.distances) / len(rows.starts)
    max_swaps = max(int(SWAP_BATCH_CELLS / cells_per_swap), 20)
    while True:
        raise_if_cancelled()
        cost, tried_count = _run_swap_batch(rows, weights, medoids, order, cache, deltas, max_swaps)
        order = order[tried_count:]
        if not len(order):
            return cost


class LocalOptimum(NamedTuple):
    cost: float
    medoids: np.ndarray


def run_faster_pam(rows: DistanceRows, weights: np.ndarray, medoids: np.ndarray, order: np.ndarray) -> LocalOptimum:
    """Swap from the initial `medoids` to a local optimum, trying the candidates in `order`."""
    medoids = medoids.astype(np.int64)
    if len(medoids) == 1 and rows.far == np.inf:  # With k=1, the second-nearest distance must still be finite.
        rows = rows._replace(far=float(rows.distances.max()))
    cache = FasterPAMCache.allocate_buffers(len(weights), len(medoids))
    deltas = np.empty(len(rows.starts))
    cost, promising = np.inf, order[: len(order) // INITIAL_SUBSET_DIVISOR]
    while True:
        # Most swaps come from the few candidates with the lowest deltas, so converge on those first.
        while (new_cost := run_swap_pass(rows, weights, medoids, promising, cache, deltas)) < cost:
            cost = new_cost
        if (new_cost := run_swap_pass(rows, weights, medoids, order, cache, deltas)) >= cost:
            return LocalOptimum(new_cost, np.sort(medoids))
        cost = new_cost
        promising = order[np.argsort(deltas[order], kind="stable")[: len(order) // RANKED_SUBSET_DIVISOR]]


def run_faster_pam_restarts(
    rows: DistanceRows, weights: np.ndarray, init_weights: np.ndarray, k: int, seed: int
) -> list[np.ndarray]:
    """Return the medoids of several restarts by ascending cost. Initial medoids are drawn by `init_weights`."""

    def run_restart(restart: int) -> LocalOptimum:
        rng = np.random.default_rng([seed, k, restart])
        initial_medoids = np.argsort(-draw_priorities(init_weights + 1e-300, rng))[:k]
        return run_faster_pam(rows, weights, initial_medoids, rng.permutation(len(init_weights)))

    restart_count = int(np.clip(RESTART_BUDGET_CELLS / (len(rows.distances) + 10 * k * len(weights)), 4, 48))
    stop_event = Event()  # A restart can take minutes, so Ctrl-C must also cancel the running ones.
    with ThreadPoolExecutor(get_thread_count(), initializer=cancel_event.set, initargs=(stop_event,)) as pool:
        try:
            optima = map_parallel(run_restart, range(restart_count), executor=pool, label="k-medoids")
        finally:
            stop_event.set()
    return [optimum.medoids for optimum in sorted(optima, key=lambda optimum: optimum.cost)]

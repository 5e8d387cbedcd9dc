"""One-to-one matching as a transportation problem, solved by successive shortest paths.

A name on 10,000 rows is one vertex. SciPy's sparse assignment has no capacities, and would need a pair per two rows.
"""

import heapq
from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import to_int64
from paronym.kernels.jit import compile_inline, compile_kernel
from paronym.pairs import Pairs
from paronym.runtime.parallel import raise_if_cancelled

AUGMENT_BATCH_SIZE = 10_000_000  # Pairs scanned: about a tenth of a second.
MAX_GAIN = 2**44  # The integer gain of a match at distance 0.
MATCH_BONUS, EXACT_MATCH_BONUS = 16, 256  # In the same units, so they only break ties.
UNREACHED_LENGTH = 2**62

# No dual or explored path length exceeds the largest gain, and a relaxation sums three of them.
assert 4 * MAX_GAIN < UNREACHED_LENGTH < 2**63, "path lengths must fit in int64"


class FlowNetwork(NamedTuple):
    """A bipartite graph with one edge per pair. The source vertices precede the target vertices."""

    source: np.ndarray
    target: np.ndarray
    gains: np.ndarray  # Per pair, the gain of one unit of flow (one matched row).
    starts: np.ndarray  # CSR offsets: for a source into the pairs, for a target into `target_order` plus len(gains).
    target_order: np.ndarray  # Pair indices sorted by target.
    source_count: int


class FlowState(NamedTuple):
    """Invariant: the duals of a pair's vertices sum to at least its gain, with equality where its flow is positive."""

    flows: np.ndarray  # The rows matched along each pair.
    residuals: np.ndarray  # Each source's unprocessed rows, and each target's unmatched rows.
    duals: np.ndarray  # Each source's profit, and each target's price.


class ShortestPaths(NamedTuple):
    """Per vertex, the length and the last pair of the shortest path found so far."""

    lengths: np.ndarray
    predecessors: np.ndarray


def solve_transportation_problem(pairs: Pairs, radius: float, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """Return the flow along each of `pairs` (sorted by source) that maximizes the total of `radius` - distance."""
    # Beyond the maximum total distance, a larger radius does not change the optimum.
    radius = min(radius, float(pairs.distance.max(initial=0) * min(supply.sum(), demand.sum())) + 1)
    # Integer gains keep the search exact. Among equal totals, prefer exact matches, then more matches.
    unit = max(radius, 1e-3) / MAX_GAIN
    gains = np.round((radius - pairs.distance).clip(0) / unit).astype(np.int64) + MATCH_BONUS
    gains += EXACT_MATCH_BONUS * (pairs.distance <= 1e-12)
    source, target = pairs.source.astype(np.int64), pairs.target.astype(np.int64) + len(supply)
    residuals = np.concatenate([supply, demand], dtype=np.int64)
    target_order = np.argsort(target, kind="stable")
    starts = np.append(0, np.bincount(np.append(source, target), minlength=len(residuals)).cumsum())
    network = FlowNetwork(source, target, gains, starts, target_order, len(supply))
    state = FlowState(np.zeros(len(gains), np.int64), residuals, np.zeros(len(residuals), np.int64))
    np.maximum.at(state.duals, source, gains)
    # Process sources by descending best gain, then ascending degree, which reduces later reassignments.
    order = np.lexsort((np.diff(starts)[: len(supply)], -state.duals[: len(supply)]))
    paths, next_index = ShortestPaths(np.full(len(residuals), UNREACHED_LENGTH), np.zeros(len(residuals), np.int64)), 0
    while next_index < len(supply):  # Ctrl-C is handled only between kernel calls.
        raise_if_cancelled()
        next_index = _run_augmentations(network, state, paths, order, next_index, AUGMENT_BATCH_SIZE)
    return state.flows


@compile_kernel
def _find_shortest_path(network: FlowNetwork, state: FlowState, paths: ShortestPaths, start: int) -> tuple[int, int]:
    """Run Dijkstra's algorithm from `start`. Return the path's end vertex and the number of pairs scanned.

    A path reaches a target along any pair, and a source only along a pair with flow. It ends at a target with residual
    capacity, or at a source that releases a match and loses its profit. An edge's length is its pair's slack.
    Most slacks are 0, so ties are broken in FIFO order, which reaches the nearest end first.
    """
    source, target, gains, starts, target_order, source_count = network
    flows, residuals, duals = state
    lengths, predecessors = paths
    lengths[start] = 0
    visited, heap = [start], [(np.int64(0), 0, start)]
    shortest, end, scan_count = UNREACHED_LENGTH, start, 0
    while heap and heap[0][0] < shortest:
        length, _, vertex = heapq.heappop(heap)
        if length > lengths[vertex]:  # A stale heap entry.
            continue
        is_source, base_length = vertex < source_count, length + duals[vertex]
        if is_source and base_length < shortest:
            shortest, end = base_length, vertex
        scan_count += starts[vertex + 1] - starts[vertex]
        for offset in range(starts[vertex], starts[vertex + 1]):
            # Unsigned, because numba's negative-index check measured 10% slower.
            pair = np.uint64(offset if is_source else target_order[offset - len(gains)])
            neighbor = np.uint64(target[pair] if is_source else source[pair])
            new_length = base_length + duals[neighbor] - gains[pair]
            if (is_source or flows[pair]) and new_length < min(lengths[neighbor], shortest):
                if lengths[neighbor] == UNREACHED_LENGTH:
                    visited.append(to_int64(neighbor))
                lengths[neighbor], predecessors[neighbor] = new_length, pair
                if is_source and residuals[neighbor]:
                    shortest, end = new_length, to_int64(neighbor)
                else:
                    heapq.heappush(heap, (new_length, scan_count, to_int64(neighbor)))
    _update_duals(duals, lengths, visited, shortest, source_count)
    return end, scan_count


@compile_inline
def _update_duals(duals: np.ndarray, lengths: np.ndarray, visited: list[int], shortest: int, source_count: int) -> None:
    """Update `duals` so that the shortest path has zero slack and no slack is negative, and reset `lengths`."""
    for vertex in visited:
        change = max(shortest - lengths[vertex], 0)
        duals[vertex] += -change if vertex < source_count else change
        lengths[vertex] = UNREACHED_LENGTH


@compile_inline
def _push_flow(network: FlowNetwork, state: FlowState, predecessors: np.ndarray, start: int, end: int) -> None:
    """Augment by the path's bottleneck capacity: add flow on forward edges, and subtract it on backward edges."""
    source, target, _, _, _, source_count = network
    flows, residuals, _ = state
    flow, vertex = residuals[start], end
    if end >= source_count:
        flow = min(flow, residuals[end])
    while vertex != start:
        pair = predecessors[vertex]
        if vertex < source_count:
            flow, vertex = min(flow, flows[pair]), target[pair]
        else:
            vertex = source[pair]

    residuals[start] -= flow
    if end >= source_count:
        residuals[end] -= flow
    vertex = end
    while vertex != start:
        pair = predecessors[vertex]
        if vertex < source_count:
            flows[pair], vertex = flows[pair] - flow, target[pair]
        else:
            flows[pair], vertex = flows[pair] + flow, source[pair]


@compile_kernel
def _run_augmentations(
    network: FlowNetwork, state: FlowState, paths: ShortestPaths, order: np.ndarray, first_index: int, max_scans: int
) -> int:
    """Augment from each source in `order[first_index:]`. After `max_scans` pairs, return the index to resume at."""
    scan_count = 0
    for n in range(first_index, len(order)):
        start = order[n]
        while state.residuals[start] and network.starts[start] < network.starts[start + 1]:
            if scan_count > max_scans:
                return n
            end, path_scans = _find_shortest_path(network, state, paths, start)
            _push_flow(network, state, paths.predecessors, start, end)
            scan_count += path_scans
    return len(order)

"""Brute-force k-nearest-neighbor search for several blends of the same terms, scoring each term once per pair."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import clear_lowest_bit, count_trailing_zeros
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel
from paronym.kernels.simd import WordOrVector, count_lanes, load_vector, make_zero_vector, mask_less_than
from paronym.measures import Measure
from paronym.nodes import Nodes
from paronym.pairs import TOLERANCE, Pairs
from paronym.pairs.top_k import insert_top_k
from paronym.runtime.parallel import map_parallel

TILE_ROW_COUNT, TILE_COLUMN_COUNT = 128, 1_024
FLOAT32_LANE_COUNT = count_lanes(32)
EMPTY_TARGET = -1
FLOAT32_SAFETY_FACTOR = 1.0001  # Widens the radii, so that float32 rounding in the filter loses no pair.


class BlendState(NamedTuple):
    """The search state. The first axis of each array is the measure."""

    weights: np.ndarray  # Per term.
    canonical_nodes: np.ndarray
    max_distances: np.ndarray  # Exclusive: pairs at a measure's maximum distance are never neighbors.
    distances: np.ndarray  # Per node, the k smallest distances so far.
    targets: np.ndarray  # The neighbors at those distances.
    radii: np.ndarray  # Per node, a float32 upper bound on the kth distance.


def find_neighbors_by_blend(
    nodes: Nodes, measures: list[Measure], canonical_nodes: list[np.ndarray], k: int
) -> list[Pairs]:
    """Find the `k` nearest neighbors of every node under each of `measures`, with `ties="first"`.

    Nodes that differ only in columns that a measure ignores are equivalent under it. `canonical_nodes` maps each node
    to the first of its class, for each measure; only canonical nodes are returned as neighbors.
    """
    terms = list(dict.fromkeys(term for measure in measures for _, term in measure.terms))
    scorers = [nodes.fit_scorer(term) for term in terms]
    weights = [[sum(w for w, other in measure.terms if other == term) for term in terms] for measure in measures]
    max_distances = np.array([measure.maximum - TOLERANCE for measure in measures])
    # Pad to a multiple of the SIMD width by repeating the last node.
    padded_count = -(-len(nodes) // FLOAT32_LANE_COUNT) * FLOAT32_LANE_COUNT
    indices = np.arange(padded_count, dtype=np.uint32).clip(max=len(nodes) - 1)
    shape = len(measures), len(nodes), k
    distances, targets = np.full(shape, np.inf), np.full(shape, EMPTY_TARGET)
    radii = np.full((len(measures), padded_count), np.inf, np.float32)
    state = BlendState(np.array(weights, float), np.array(canonical_nodes), max_distances, distances, targets, radii)
    radius_chunks, state_lock = radii.reshape(len(measures), -1, FLOAT32_LANE_COUNT), Lock()

    def search_tile(origin: tuple[int, int]) -> None:
        row, column = origin
        rows = indices[row : min(row + TILE_ROW_COUNT, len(nodes))]
        tiles = tuple(scorer.score_tile(rows, indices[column : column + TILE_COLUMN_COUNT]) for scorer in scorers)
        tile_chunks = np.array(tiles, np.float32).reshape(len(tiles), -1, FLOAT32_LANE_COUNT)
        with state_lock:
            _update_neighbors(tiles, tile_chunks, state, radius_chunks, row, column)

    row_starts = range(0, len(nodes), TILE_ROW_COUNT)
    origins = [(row, column) for row in row_starts for column in range(row, len(nodes), TILE_COLUMN_COUNT)]
    # Nodes adjacent in sort order are often similar, so scoring the diagonal first shrinks the radii early.
    map_parallel(search_tile, sorted(origins, key=lambda origin: origin[1] - origin[0]), label="neighbors")
    sources = indices[: len(nodes)].repeat(k)
    return [
        Pairs(sources, neighbors.astype(np.uint32), distances[blend].ravel()).select_rows(neighbors != EMPTY_TARGET)
        for blend, neighbors in enumerate(map(np.ravel, targets))
    ]


@compile_inline
def _compute_blend_distance(tiles: tuple[np.ndarray, ...], weights: np.ndarray, row: int, column: int) -> float:
    distance = 0.0
    for term in range(len(tiles)):
        if weights[term]:
            distance += weights[term] * tiles[term][row, column]
    return distance


@compile_inline
def _insert_neighbor(state: BlendState, blend: int, source: int, target: int, distance: float) -> None:
    canonical = state.canonical_nodes[blend]
    is_within_radius = distance < min(state.max_distances[blend], state.radii[blend, source])
    if is_within_radius and canonical[target] == target and target != canonical[source]:
        rounded = np.rint(distance / TOLERANCE) * TOLERANCE  # Mathematically equal sums must tie.
        insert_top_k(state.distances[blend], state.targets[blend], source, rounded, target)
        state.radii[blend, source] = state.distances[blend, source, -1] * FLOAT32_SAFETY_FACTOR + TOLERANCE


@compile_inline
def _filter_by_radius(
    tile_chunks: np.ndarray, weights: np.ndarray, chunk: int, radius: np.float32, radii: WordOrVector
) -> np.uint64:
    """Return a bitmask of the pairs in `chunk` that may be within the row's `radius` or their column's `radii`."""
    distances = zeros = make_zero_vector(np.float32(0))
    for term in range(len(weights)):
        if weights[term]:
            distances = distances + load_vector(tile_chunks[term], chunk, zeros) * np.float32(weights[term])
    return mask_less_than(distances, zeros + radius) | mask_less_than(distances, radii)


@compile_no_alloc_kernel
def _update_neighbors(
    tiles: tuple[np.ndarray, ...],
    tile_chunks: np.ndarray,
    state: BlendState,
    radii: np.ndarray,
    first_source: int,
    first_target: int,
) -> None:
    """Update both nodes of each pair above the diagonal, for each blend.

    `tile_chunks` is `tiles`, and `radii` is `state.radii`, as float32 split into SIMD-width chunks.
    """
    chunk_count, zeros = tiles[0].shape[1] // FLOAT32_LANE_COUNT, make_zero_vector(np.float32(0))
    for row in range(len(tiles[0])):
        for blend in range(len(state.weights)):
            source, weights = first_source + row, state.weights[blend]
            for chunk in range(chunk_count):
                radius = state.radii[blend, source]
                target_radii = load_vector(radii[blend], first_target // FLOAT32_LANE_COUNT + chunk, zeros)
                mask = _filter_by_radius(tile_chunks, weights, row * chunk_count + chunk, radius, target_radii)
                while mask:
                    column, mask = chunk * FLOAT32_LANE_COUNT + count_trailing_zeros(mask), clear_lowest_bit(mask)
                    if source < first_target + column < state.distances.shape[1]:
                        distance = _compute_blend_distance(tiles, weights, row, column)
                        _insert_neighbor(state, blend, source, first_target + column, distance)
                        _insert_neighbor(state, blend, first_target + column, source, distance)

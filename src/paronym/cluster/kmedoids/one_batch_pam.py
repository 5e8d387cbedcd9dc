"""OneBatchPAM (de Mathelin et al., 2025): k-medoids in subquadratic memory.

Sampled candidates are scored on one weighted batch. Each cluster's most central nodes then form a shortlist,
which is scored on as many nodes as `memory_limit` allows.
"""

import numpy as np

from paronym.cluster.assignment import find_nearest_medoids
from paronym.cluster.kmedoids.faster_pam import DistanceRows, run_faster_pam, run_faster_pam_restarts
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.graph.distributed import DistanceMatrixFunction

MEDOID_CANDIDATE_COUNT = 1_500
MAX_PAM_BATCH_SIZE, MIN_PAM_BATCH_SIZE = 4_000, 1_000
REFINED_OPTIMUM_COUNT = 4
MEDOID_NEIGHBOR_COUNT, CANDIDATES_PER_CLUSTER = 600, 24  # For each cluster.
MAX_REFINEMENT_CELLS = 20_000_000


def run_one_batch_pam(
    distances: DistanceMatrixFunction, weights: np.ndarray, ks: list[int], seed: int, memory_limit: int
) -> list[np.ndarray]:
    """Return the medoids for each k. All values of k share the candidate-by-batch matrix."""
    max_cells = memory_limit // 8
    candidates, _ = sample_by_weight(weights + 1e-300, max(MEDOID_CANDIDATE_COUNT, 4 * ks[-1]), seed)
    batch_size = max(min(MAX_PAM_BATCH_SIZE, max_cells // len(candidates)), MIN_PAM_BATCH_SIZE)
    batch, batch_weights = sample_by_weight(weights, batch_size, seed + 1)
    rows = DistanceRows.from_dense(distances(candidates, batch))
    medoid_sets = []
    for k in ks:
        optima = run_faster_pam_restarts(rows, batch_weights, weights[candidates], k, seed)[:REFINED_OPTIMUM_COUNT]
        starts = [candidates[medoids] for medoids in optima]
        sample_size = min(MAX_REFINEMENT_CELLS, max_cells) // ((CANDIDATES_PER_CLUSTER + len(starts)) * k)
        points, point_weights = sample_by_weight(weights, max(sample_size, len(batch)), seed + 2)
        medoid_sets.append(_refine_medoids(distances, starts, points, point_weights, seed + 3))
    return medoid_sets


def _refine_medoids(
    distances: DistanceMatrixFunction, starts: list[np.ndarray], points: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """Run FasterPAM on a shortlist of candidates from each of `starts`, and return the best medoids."""
    central = _find_central_nodes(distances, starts[0], points, weights, seed)
    shortlist = np.unique(np.concatenate([*starts, *central]))
    rows, order = DistanceRows.from_dense(distances(shortlist, points)), np.arange(len(shortlist))
    optima = [run_faster_pam(rows, weights, np.searchsorted(shortlist, start), order) for start in starts]
    return shortlist[min(optima, key=lambda optimum: optimum.cost).medoids]


def _find_central_nodes(
    distances: DistanceMatrixFunction, medoids: np.ndarray, nodes: np.ndarray, weights: np.ndarray, seed: int
) -> list[np.ndarray]:
    """Return, per cluster, the medoid's neighbors with the lowest total distance to a sample of the members."""
    nearest = find_nearest_medoids(distances(medoids, nodes), np.inf)
    shortlists = []
    for label in np.unique(nearest.labels):
        members = np.flatnonzero(nearest.labels == label)
        by_distance = members[np.argsort(nearest.distances[members], kind="stable")]
        neighbors = nodes[by_distance[:MEDOID_NEIGHBOR_COUNT]]
        sample, sample_weights = sample_by_weight(weights[members], MAX_PAM_BATCH_SIZE // len(medoids) + 200, seed)
        totals = distances(neighbors, nodes[members[sample]]) @ sample_weights
        shortlists.append(neighbors[np.argsort(totals, kind="stable")[:CANDIDATES_PER_CLUSTER]])
    return shortlists

"""Holdout sets for tuning: a stratified leave-one-out sample of the training rows, or a user's validation set."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paronym.errors import InvalidDataError
from paronym.knn.labels import GroundTruth, LabelsLike
from paronym.knn.model import KNNModel, ValuesLike, extract_input_values
from paronym.knn.ngram_model import NgramModel
from paronym.knn.training_set import sum_by_node
from paronym.knn.voting import QueryRows
from paronym.nodes import Nodes
from paronym.pairs import Pairs

MAX_TUNING_ROWS = 4_000
MAX_CALIBRATION_ROWS = 16_000  # Estimates the mean of a 5% class with about 1% relative error.
MAX_HOLDOUT_CELLS = 8_000_000  # Rows times classes, since the probability matrix is dense.
MIN_HOLDOUT_ROWS = 30  # No parameter is fitted on fewer rows.


class HoldoutSet(NamedTuple):
    truth: GroundTruth
    weights: np.ndarray
    logits: np.ndarray | None  # From a prior that was not trained on these rows.
    find_neighbors: Callable[[KNNModel, int], tuple[QueryRows, Pairs]]  # Takes a model and k.


def sample_holdout_sets(
    model: KNNModel, truth: GroundTruth, with_prior: bool
) -> tuple[NgramModel | None, list[HoldoutSet]]:
    """Fit the prior, and sample leave-one-out sets: the first for tuning, and any second for calibration only."""
    training, nodes = model.training, model.training.nodes
    size = min(_get_max_holdout_rows(model), MAX_TUNING_ROWS)
    if with_prior:  # The holdout prior is trained without the sample, yet must resemble the full prior.
        size = min(_get_max_holdout_rows(model), MAX_CALIBRATION_ROWS, len(nodes) // 8 + 1)
    row_nodes = nodes.get_row_node_array()
    sample = _sample_stratified_rows(nodes, truth, np.flatnonzero(row_nodes < len(nodes)), size, model.seed)

    prior, holdout_prior = None, None
    if with_prior:
        is_training = np.isin(np.arange(len(row_nodes)), sample, invert=True)
        training_votes = sum_by_node(nodes, training.row_votes.multiply(is_training[:, None]).tocsr())
        prior, holdout_prior = NgramModel.fit_models(nodes.texts, [training.node_votes, training_votes], model.seed)

    def build_holdout(rows: np.ndarray) -> HoldoutSet:
        # With soft labels a row is a name. Unseen names are rare ones, so rows are not weighted by frequency.
        weights = np.ones(len(rows)) if training.has_soft_labels else training.row_votes[rows].sum(axis=1)
        logits = None if holdout_prior is None else holdout_prior.compute_logits(nodes.texts[row_nodes[rows]])
        labels = truth.select_rows(rows)
        return HoldoutSet(labels, weights, logits, lambda model, k: model.find_leave_one_out_neighbors(rows, k))

    tuning_rows = _sample_stratified_rows(nodes, truth, sample, MAX_TUNING_ROWS, model.seed)
    calibration_rows = sample[np.isin(sample, tuning_rows, invert=True)]
    return prior, [build_holdout(rows) for rows in (tuning_rows, calibration_rows) if len(rows)]


def read_holdout_sets(
    model: KNNModel, X: ValuesLike, y: LabelsLike, with_prior: bool
) -> tuple[NgramModel | None, list[HoldoutSet]]:
    """Fit the prior, and read the validation rows that have a value and a label, subsampled if there are too many."""
    nodes = model.read_queries(extract_input_values(X, model.columns))
    truth = GroundTruth.from_labels(y, len(nodes.row_nodes))
    usable = np.flatnonzero(truth.has_label & nodes.row_nodes.is_not_null().to_numpy())
    if not len(usable):
        raise InvalidDataError("no row of validation has both a value and a label")
    usable = _sample_stratified_rows(nodes, truth, usable, _get_max_holdout_rows(model), model.seed)
    queries = model.read_queries(nodes.get_spellings().gather(nodes.row_nodes.gather(usable)))

    prior = None
    if with_prior:
        (prior,) = NgramModel.fit_models(model.training.nodes.texts, [model.training.node_votes], model.seed)
    logits = replace(model, prior=prior).compute_prior_logits(queries, queries.get_row_node_array())
    labels, weights = truth.select_rows(usable), np.ones(len(usable))
    return prior, [HoldoutSet(labels, weights, logits, lambda model, k: model.find_neighbors(queries, k))]


def _get_max_holdout_rows(model: KNNModel) -> int:
    return max(MAX_HOLDOUT_CELLS // len(model.training.classes), MIN_HOLDOUT_ROWS)


def _sample_stratified_rows(nodes: Nodes, truth: GroundTruth, rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Sample up to `size` of the labeled `rows`, stratified by class and independent of row order."""
    shares = truth.shares[rows]
    label_keys = shares @ np.sqrt(np.arange(shares.shape[1]) + 2)
    shuffled = np.random.default_rng(seed).permutation(np.lexsort((label_keys, nodes.get_row_node_array()[rows])))

    max_share = np.maximum.reduceat(shares.data, shares.indptr[:-1])
    is_max = shares.data == max_share.repeat(np.diff(shares.indptr))
    majority_class = np.maximum.reduceat(shares.indices * is_max, shares.indptr[:-1])
    by_class = shuffled[np.lexsort((max_share[shuffled], majority_class[shuffled]))]

    size = min(size, len(rows))
    evenly_spaced = ((np.arange(size) + 0.5) * len(rows) / size).astype(np.int64)
    return rows[by_class[evenly_spaced]].astype(np.int64)

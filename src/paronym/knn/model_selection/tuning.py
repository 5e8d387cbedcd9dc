"""Selection of the measure, k and the vote weights on holdout rows, followed by calibration."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import log_softmax

from paronym.knn.calibration import Calibration
from paronym.knn.evaluation import PredictionOutcomes, compute_outcomes
from paronym.knn.model import KNNModel
from paronym.knn.model_selection.holdout import MIN_HOLDOUT_ROWS, HoldoutSet
from paronym.knn.ngram_model import NgramModel
from paronym.knn.voting import DOMINANT_WEIGHT, QueryRows, Weighting, WeightScheme
from paronym.pairs import TOLERANCE, Pairs
from paronym.runtime.blas import limit_blas_threads
from paronym.runtime.parallel import map_parallel

# Bounds on each field of `Weighting`, as log(value / initial value).
LOG_FACTOR_BOUNDS = {
    "decay": (-2, 2),
    "sharpness": (-2, 2),
    "damping": (-4, np.log(2)),
    "strength": (-8, 8),
    "exact": (-8, 8),
}


class HoldoutEvaluator(NamedTuple):
    """Holdout rows with their neighbors under one model, to evaluate any `Weighting` without a new search."""

    holdout: HoldoutSet
    rows: QueryRows
    pairs: Pairs
    expected: np.ndarray  # The true shares, aligned to the training classes.

    @classmethod
    def from_holdout(cls, holdout: HoldoutSet, model: KNNModel, k: int) -> Self:
        expected = holdout.truth.align_to_classes(model.training.classes).toarray()
        return cls(holdout, *holdout.find_neighbors(model, k), expected)

    def predict_probabilities(self, weighting: Weighting) -> np.ndarray:
        return self.rows.compute_probabilities([self.pairs], weighting, self.holdout.logits)

    def compute_outcomes(self, weighting: Weighting) -> PredictionOutcomes:
        training, batches = self.rows.training, [(slice(0, None), self.predict_probabilities(weighting))]
        return compute_outcomes(self.holdout.truth, training.classes, training.tie_order, batches)

    def compute_squared_error(self, weighting: Weighting) -> float:
        """Compute the weighted Brier score, a proper scoring rule."""
        squared_errors = ((self.predict_probabilities(weighting) - self.expected) ** 2).sum(axis=1)
        return float((squared_errors * self.holdout.weights).sum())


def tune_hyperparameters(
    models: list[KNNModel], k_grid: list[int], prior: NgramModel | None, holdouts: list[HoldoutSet]
) -> KNNModel:
    """Tune `models`, which differ only in their neighbor search, and return the best on `holdouts[0]`."""
    if prior is not None:
        prior, holdouts = _apply_class_smoothing(prior, holdouts, models[0].training.classes)
    evaluators = [HoldoutEvaluator.from_holdout(holdouts[0], model, k_grid[-1]) for model in models]
    tuned = map_parallel(partial(_select_k, k_grid=k_grid, weights=models[0].weighting.weights), evaluators)
    for model, (weighting, scores) in zip(models, tuned, strict=True):
        model.prior, model.weighting, model.scores = prior, weighting, scores
    best, evaluator = min(
        zip(models, evaluators, strict=True), key=lambda pair: pair[1].compute_squared_error(pair[0].weighting)
    )

    row_count, class_count = sum(len(holdout.weights) for holdout in holdouts), len(best.training.classes)
    if prior is not None and Calibration.can_fit(row_count, class_count):
        extra_evaluators = [HoldoutEvaluator.from_holdout(holdout, best, k_grid[-1]) for holdout in holdouts[1:]]
        best.calibration = _fit_calibration([evaluator, *extra_evaluators], best.weighting)
    return best


def _apply_class_smoothing(
    prior: NgramModel, holdouts: list[HoldoutSet], classes: pl.Series
) -> tuple[NgramModel, list[HoldoutSet]]:
    logits, truth = holdouts[0].logits, holdouts[0].truth
    smoothing = None if logits is None else _fit_class_smoothing(logits, truth.align_to_classes(classes).toarray())
    if smoothing is None:
        return prior, holdouts
    holdouts = [
        holdout._replace(logits=holdout.logits @ smoothing) for holdout in holdouts if holdout.logits is not None
    ]
    return prior._replace(coefficients=prior.coefficients @ smoothing), holdouts


def _fit_class_smoothing(logits: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """Return a matrix that mixes the logits of correlated classes, such as adjacent regions.

    Return None unless it reduces the log loss on the holdout `shares`.
    """
    row_count, class_count = logits.shape
    if not 8 <= class_count <= min(row_count / 4, 1_000):
        return None
    with np.errstate(all="ignore"):
        similarity = np.nan_to_num(np.corrcoef(logits.T)).clip(0) ** 4
    np.fill_diagonal(similarity, 0)
    smoothing = np.eye(class_count) + 0.5 * similarity / np.maximum(similarity.sum(axis=0), 1e-12)

    def compute_log_loss(scores: np.ndarray) -> float:
        """Minimize over the sharpness, which is fitted afterwards."""
        return min(-(shares * log_softmax(factor * scores, axis=1)).sum() for factor in np.geomspace(0.4, 1.6, 13))

    return smoothing.astype(np.float32) if compute_log_loss(logits @ smoothing) < compute_log_loss(logits) else None


def _fit_calibration(evaluators: list[HoldoutEvaluator], weighting: Weighting) -> Calibration | None:
    """Fit on the holdout rows whose value is unseen in training, or return None if there are too few."""
    is_unseen = np.concatenate([evaluator.rows.are_unseen(evaluator.pairs) for evaluator in evaluators])
    weights = np.concatenate([evaluator.holdout.weights for evaluator in evaluators])
    is_used = is_unseen & (weights > 0)
    if not Calibration.can_fit(int(is_used.sum()), evaluators[0].expected.shape[1]):
        return None
    probabilities = np.concatenate([evaluator.predict_probabilities(weighting) for evaluator in evaluators])
    logits = np.concatenate([evaluator.holdout.logits for evaluator in evaluators])
    shares = np.concatenate([evaluator.expected for evaluator in evaluators])
    return Calibration.fit_coefficients(probabilities[is_used], logits[is_used], shares[is_used], weights[is_used])


def _select_k(evaluator: HoldoutEvaluator, k_grid: list[int], weights: WeightScheme) -> tuple[Weighting, pl.DataFrame]:
    """Return the weighting with the most accurate k (the smallest on a tie), and each k's accuracy and RMSE."""
    weightings = [_fit_weighting(evaluator, k, weights) for k in k_grid]
    rows = []
    for weighting in weightings:
        outcomes = evaluator.compute_outcomes(weighting)
        rows.append((weighting.k, outcomes.compute_accuracy(), outcomes.compute_rmse()))
    scores = pl.DataFrame(rows, ["k", "accuracy", "rmse"], orient="row")
    return weightings[scores["accuracy"].arg_max() or 0], scores


def _fit_weighting(evaluator: HoldoutEvaluator, k: int, weights: WeightScheme) -> Weighting:
    """Minimize the Brier score at a fixed `k`."""
    default, initial = Weighting.from_scheme(k, weights), _compute_initial_values(evaluator, k, weights)
    has_too_few_rows = evaluator.holdout.logits is None and len(evaluator.expected) < MIN_HOLDOUT_ROWS
    if not initial or has_too_few_rows:
        return replace(default, decay=initial.get("decay", default.decay))

    def build_weighting(log_factors: np.ndarray) -> Weighting:
        values = {name: float(initial[name] * np.exp(log)) for name, log in zip(initial, log_factors, strict=True)}
        if weights == "uniform":
            values["exact"] = values["strength"]
        return replace(default, **values)  # type: ignore[arg-type]

    def compute_loss(log_factors: np.ndarray) -> float:
        return evaluator.compute_squared_error(build_weighting(log_factors))

    bounds = [LOG_FACTOR_BOUNDS[name] for name in initial]
    with limit_blas_threads():
        solution = minimize(compute_loss, np.zeros(len(initial)), bounds=bounds, options={"ftol": 1e-5, "maxiter": 15})
    return build_weighting(solution.x)


def _compute_initial_values(evaluator: HoldoutEvaluator, k: int, weights: WeightScheme) -> dict[str, float]:
    """Select the fields of `Weighting` to optimize, and return their initial values."""
    rows = evaluator.rows
    distances = rows.select_k_nearest(evaluator.pairs, k).distance
    inexact = distances[distances > TOLERANCE]
    median_distance = float(np.median(inexact)) if len(inexact) else 1.0

    initial = {}
    if weights == "auto":
        initial["decay"] = 5 / median_distance
        node_weights = rows.training.node_weights
        if node_weights.std() > node_weights.mean():  # Name frequencies are highly skewed.
            initial["damping"] = 0.5
    if evaluator.holdout.logits is not None:
        initial["strength"] = {"auto": 1.0, "distance": median_distance, "uniform": 1 / k}[weights]
        initial["sharpness"] = 1.0
    # Exact matches dominate the vote, unless there are enough of them to fit their weight.
    exact_count = len(distances) - len(inexact)
    if rows.left_out is not None:
        exact_count += int((rows.training.counts[rows.sources] > 1).sum())
    if weights == "auto" and exact_count >= MIN_HOLDOUT_ROWS:
        initial["exact"] = initial.get("strength", DOMINANT_WEIGHT)
    return initial

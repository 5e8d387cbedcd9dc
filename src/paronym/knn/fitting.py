"""Fitting a `KNNModel`: validate the hyperparameters, resolve those that are "auto", and tune them."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from paronym.errors import (
    InvalidDataError,
    InvalidParameterError,
    check_choice,
    check_non_negative,
    validate_positive_ints,
)
from paronym.io.interchange import ColumnLike
from paronym.knn.base_rates import RatesLike, read_class_rates
from paronym.knn.labels import GroundTruth, LabelsLike
from paronym.knn.model import (
    CandidateFilter,
    KNNModel,
    ValuesLike,
    extract_input_values,
    get_input_columns,
    read_value_nodes,
)
from paronym.knn.model_selection.holdout import read_holdout_sets, sample_holdout_sets
from paronym.knn.model_selection.tuning import tune_hyperparameters
from paronym.knn.ngram_model import MAX_COEFFICIENTS
from paronym.knn.training_set import TrainingSet, read_sample_weights
from paronym.knn.voting import Weighting, WeightScheme
from paronym.measures import Measure, choose_default_measure, parse_measure
from paronym.normalization import Rules
from paronym.tables import Table, is_table

PriorKind = Literal["auto", "ngram"]

# Defaults for "auto".
DEFAULT_KNN_NAME_MEASURE = "tfidf(q=2, pad=true)"
DEFAULT_CANDIDATE_RADIUS = 0.5  # By the measure above, for reranking with Levenshtein.
DEFAULT_K_GRID = [1, 3, 5, 10, 25]
DEFAULT_LEARNED_WEIGHTS_K = 25
MIN_NODES_FOR_PRIOR = 300
MIN_NODES_FOR_RERANKING = 5_000
# People per row of shares without a count: enough to disable shrinkage, but finite because it is saved as JSON.
UNCOUNTED_ROW_WEIGHT = 1e9


@dataclass(frozen=True)
class Hyperparameters:
    """The constructor parameters of `KNN`, which documents them."""

    k: int | Iterable[int] | Literal["auto"]
    measure: str | Measure
    normalize: str | Rules
    weights: WeightScheme
    candidates: tuple[str | Measure, float] | None
    prior: PriorKind | None
    approximate: bool
    seed: int

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, get_args(WeightScheme))
        if self.prior is not None:
            check_choice("prior", self.prior, get_args(PriorKind))

    def fit_model(
        self,
        X: ValuesLike,
        y: LabelsLike,
        sample_weight: ColumnLike | None,
        validation: tuple[ValuesLike, LabelsLike] | None,
        population: RatesLike | None,
    ) -> KNNModel:
        k_grid = self._resolve_k_grid()
        if is_table(X):
            X = Table.from_source(X, "X")  # Collect a file or lazy frame only once.
        columns = get_input_columns(X)
        values = extract_input_values(X, columns)
        truth = GroundTruth.from_labels(y, len(values))
        measure = self._resolve_measure(values)
        labeled_values = values.to_frame().select(pl.when(pl.Series(truth.has_label)).then(values.name)).to_series()
        nodes = read_value_nodes(labeled_values, measure, self.normalize)
        if not len(nodes):
            raise InvalidDataError("no row has both a value in X and a label in y")

        weights = read_sample_weights(sample_weight, truth)
        training, are_names = TrainingSet.from_ground_truth(nodes, truth, weights), values.dtype != pl.List
        has_counts = sample_weight is not None or truth.is_one_hot
        model = KNNModel(
            training=training,
            normalize=self.normalize,
            measure=measure,
            candidates=self._parse_candidates(),
            approximate=bool(self.approximate),
            seed=self.seed,
            weighting=Weighting.from_scheme(k_grid[0], self.weights),
            ignores_spacing=are_names and self.measure == "auto" and self.normalize != "none",
            population=_resolve_population(training, population, has_counts),
            people_per_row=max(float(weights[truth.has_label].mean()), 1.0) if has_counts else UNCOUNTED_ROW_WEIGHT,
            columns=columns,
        )
        models = [model]
        can_rerank = self.measure == "auto" and self.candidates is None
        if can_rerank and are_names and len(nodes) >= MIN_NODES_FOR_RERANKING:
            candidates = CandidateFilter(measure, DEFAULT_CANDIDATE_RADIUS)
            models.append(replace(model, measure=parse_measure("levenshtein"), candidates=candidates))

        with_prior = self._should_fit_prior(training)
        if not (with_prior or len(k_grid) > 1 or len(models) > 1 or self.weights == "auto"):
            return model
        with ThreadPoolExecutor(1) as executor:
            scorer_future = executor.submit(training.get_scorer, measure)  # Overlaps with fitting the prior.
            if validation is None:
                prior, holdouts = sample_holdout_sets(model, truth, with_prior)
            else:
                prior, holdouts = read_holdout_sets(model, *validation, with_prior)
            scorer_future.result()
        return tune_hyperparameters(models, k_grid, prior, holdouts)

    def _resolve_k_grid(self) -> list[int]:
        if isinstance(self.k, str) and self.k == "auto":
            return [DEFAULT_LEARNED_WEIGHTS_K] if self.weights == "auto" else DEFAULT_K_GRID
        return validate_positive_ints("k", self.k)

    def _resolve_measure(self, values: pl.Series) -> Measure:
        if self.measure == "auto":
            is_sequence = values.dtype == pl.List
            return parse_measure(choose_default_measure(values) if is_sequence else DEFAULT_KNN_NAME_MEASURE)
        measure = parse_measure(self.measure)
        if not measure.uses_only_on_column:
            raise InvalidParameterError(f"measure={measure} refers to other columns, but KNN compares only X")
        return measure

    def _should_fit_prior(self, training: TrainingSet) -> bool:
        node_count = len(training.nodes)
        if self.prior == "auto":
            return node_count >= MIN_NODES_FOR_PRIOR and node_count * len(training.classes) <= 4 * MAX_COEFFICIENTS
        return self.prior == "ngram" and node_count > 1

    def _parse_candidates(self) -> CandidateFilter | None:
        if self.candidates is None:
            return None
        if isinstance(self.candidates, str) or len(self.candidates) != 2:
            raise InvalidParameterError(f"candidates={self.candidates!r} must be a pair of (measure, radius)")
        measure, radius = self.candidates
        check_non_negative("the radius of candidates", radius)
        return CandidateFilter(parse_measure(measure), float(radius))


def _resolve_population(training: TrainingSet, population: RatesLike | None, has_counts: bool) -> np.ndarray | None:
    """Return the class distribution of the training population, or None for soft labels without counts."""
    if population is None:
        return training.overall_shares if has_counts else None
    shares = read_class_rates(population, training.classes, "population")
    if len(shares) != 1 or not shares.all():
        raise InvalidParameterError(f"population={shares.tolist()} must have one positive number per class")
    return shares[0]

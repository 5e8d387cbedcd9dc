"""Predictions in each output format: class probabilities, top labels, and the neighbors that voted."""

from functools import cached_property

import numpy as np
import polars as pl

from paronym.errors import check_positive_int
from paronym.io.interchange import ColumnLike
from paronym.knn.base_rates import BaseRates, RatesLike, find_blank_rows
from paronym.knn.evaluation import PredictionOutcomes, compute_outcomes
from paronym.knn.labels import GroundTruth, LabelsLike, format_class_names
from paronym.knn.model import KNNModel, ProbabilityBatches, ValuesLike, extract_input_values
from paronym.knn.voting import QueryRows
from paronym.pairs import Pairs
from paronym.runtime.memory import check_memory

TOP_ROW_BYTES = 80


class Prediction:
    """Query values with their cached neighbors, so that all output formats share one search."""

    def __init__(self, model: KNNModel, X: ValuesLike, base_rates: RatesLike | None = None) -> None:
        self.model, self.values = model, extract_input_values(X, model.columns)
        self.queries = model.read_queries(self.values)
        self.base_rates = BaseRates.from_rates(base_rates, model, self.queries)
        self.is_blank = find_blank_rows(self.queries, self.base_rates)

    @cached_property
    def _neighbors(self) -> tuple[QueryRows, Pairs]:
        return self.model.find_neighbors(self.queries)

    def iter_batches(self) -> ProbabilityBatches:
        batches = self.model.iter_probabilities(self.queries, *self._neighbors)
        yield from batches if self.base_rates is None else self.base_rates.adjust_probabilities(batches)

    def compute_outcomes(self, y: LabelsLike, sample_weight: ColumnLike | None) -> PredictionOutcomes:
        truth, training = GroundTruth.from_labels(y, len(self.values)), self.model.training
        return compute_outcomes(truth, training.classes, training.tie_order, self.iter_batches(), sample_weight)

    def to_matrix(self) -> np.ndarray:
        return self.model.concat_probabilities(len(self.values), self.iter_batches())

    def to_probability_frame(self) -> pl.DataFrame:
        matrix = self.to_matrix()
        matrix[self.is_blank] = np.nan
        return pl.DataFrame(matrix, format_class_names(self.model.training.classes), orient="row").fill_nan(None)

    def to_top_labels_frame(self, n: int) -> pl.DataFrame:
        check_positive_int("n", n)
        training, row_count = self.model.training, len(self.values)
        rank_count = min(n, len(training.classes))
        check_memory(TOP_ROW_BYTES * row_count * rank_count, None, f"the top {n:,} of {row_count:,} rows", "decrease n")
        top_classes = np.empty((row_count, rank_count), np.intp)
        probability = np.empty(top_classes.shape)
        for batch, probabilities in self.iter_batches():
            top_classes[batch] = training.select_top_classes(probabilities, n)
            probability[batch] = np.take_along_axis(probabilities, top_classes[batch], axis=1)

        rows, pairs = self._neighbors
        voter_counts = np.bincount(pairs.source, training.counts[pairs.target], len(self.queries) + 1).astype(np.int64)
        row, rank = np.divmod(np.arange(top_classes.size), rank_count)
        frame = pl.DataFrame(
            {
                "row": row,
                "value": self.values.gather(row),
                "rank": rank + 1,
                "label": training.classes.gather(top_classes.ravel()),
                "probability": probability.ravel(),
                "neighbors": voter_counts[rows.sources[row]],
            }
        )
        has_prediction = pl.lit(pl.Series(~self.is_blank[row]))
        frame = frame.with_columns(pl.when(has_prediction).then(pl.col("label", "probability")))
        return frame.filter(has_prediction | (pl.col("rank") == 1))

    def to_neighbor_frame(self) -> pl.DataFrame:
        training, (rows, pairs) = self.model.training, self._neighbors
        label, share = training.find_majority_classes(pairs.target)
        neighbors = pl.DataFrame(
            {
                "node": pairs.source,
                "neighbor": training.nodes.get_spellings(pairs.target),
                "distance": pairs.distance,
                "rows": training.counts[pairs.target],
                "weight": self.model.compute_vote_shares(pairs).round(15),
                "label": training.classes.gather(label),
                "share": share,
            }
        )
        queries = pl.DataFrame({"row": np.arange(len(self.values)), "value": self.values, "node": rows.sources})
        return queries.join(neighbors, on="node", how="left", maintain_order="left_right").drop("node")

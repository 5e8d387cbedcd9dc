"""The fitted state of a k-nearest-neighbor classifier, and its neighbor search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.graph import Edges, find_edges
from paronym.io.interchange import ColumnLike
from paronym.knn.calibration import Calibration
from paronym.knn.ngram_model import NgramModel
from paronym.knn.spacing_index import SpacingIndex
from paronym.knn.training_set import TrainingSet
from paronym.knn.voting import QueryRows, Weighting
from paronym.measures import Measure, Scorer
from paronym.nodes import Comparison, Nodes, read_nodes
from paronym.normalization import Normalization
from paronym.pairs import TOLERANCE, Pairs, select_k_nearest
from paronym.pairs.top_k import prune_to_top_k
from paronym.search import Execution, Neighborhood, SearchQuery
from paronym.tables import Table, TableLike, is_table, to_series

ValuesLike = ColumnLike | TableLike  # One column, or a table whose columns form one value.
ProbabilityBatches = Iterator[tuple[slice, np.ndarray]]  # Row slices with their probabilities.


def get_input_columns(X: ValuesLike) -> list[str] | None:
    """Return the column names of `X` if it is a table with more than one column."""
    if not is_table(X):
        return None
    frame = Table.from_source(X, "X").frame
    if frame.width <= 1:
        return None
    if all(dtype.is_numeric() for dtype in frame.dtypes):
        raise InvalidDataError("X is all numeric, but KNN compares names or sequences; cast codes to strings")
    return frame.columns


def extract_input_values(X: ValuesLike, columns: list[str] | None) -> pl.Series:
    """Return `X` as one Series, concatenating `columns` if it is a table."""
    if columns is not None and is_table(X):
        return Table.from_source(X, "X").read_values(columns).alias("X")
    return to_series(X, "X")


def read_value_nodes(values: pl.Series, measure: Measure, normalize: Normalization) -> Nodes:
    return read_nodes(Table(values.to_frame(), "the arguments"), Comparison(measure=measure, normalize=normalize))


class CandidateFilter(NamedTuple):
    """Restricts neighbors to those within `radius` by `measure`."""

    measure: Measure
    radius: float


@dataclass
class KNNModel:
    training: TrainingSet
    normalize: Normalization
    measure: Measure
    candidates: CandidateFilter | None
    approximate: bool
    seed: int
    weighting: Weighting
    ignores_spacing: bool  # Whether a query matches a training name that differs only in spacing.
    population: np.ndarray | None  # The class distribution of the training population, if known.
    people_per_row: float  # The mean sample weight, before `training` rescales it to 1.
    prior: NgramModel | None = None
    calibration: Calibration | None = None
    scores: pl.DataFrame | None = None
    columns: list[str] | None = None  # Set only if X had several columns.

    @property
    def measures(self) -> list[Measure]:
        """The ranking measure, followed by the candidate measure if there is one."""
        return [self.measure] if self.candidates is None else [self.measure, self.candidates.measure]

    @property
    def _scorers(self) -> list[Scorer]:
        return [self.training.get_scorer(measure) for measure in self.measures]

    @cached_property
    def _spacing_index(self) -> SpacingIndex:
        return SpacingIndex.from_training_set(self.training)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def read_queries(self, values: pl.Series) -> Nodes:
        """Read `values` as nodes, replacing spacing variants with their training spelling if `ignores_spacing`."""
        queries = read_value_nodes(values, self.measure, self.normalize)
        if not self.ignores_spacing or queries.row_spellings is None or not len(queries):
            return queries
        variants = self._spacing_index.find_spacing_variants(queries)
        if variants.null_count() == len(variants):
            return queries
        variant_spellings = self.training.nodes.get_spellings().gather(variants)
        respelled = variant_spellings.gather(queries.row_nodes).fill_null(queries.row_spellings)
        return read_value_nodes(respelled, self.measure, self.normalize)

    def find_nearest_edges(self, queries: Nodes, k: int) -> Edges:
        """Find the nodes that contain each query's `k` nearest rows, including ties, sorted by distance."""
        nodes = self.training.nodes
        execution = Execution(approximate=self.approximate, seed=self.seed)
        if self.candidates is None:
            query = SearchQuery.from_nodes(
                queries, nodes, Neighborhood(k=k), execution, scorer=self._scorers[0], k_counts_rows=True
            )
            return find_edges(query)

        ranking_scorer, candidate_scorer = self._scorers
        scorer = ranking_scorer.with_sources(queries.columns)

        def refine_candidates(candidates: Pairs) -> Pairs:
            pairs = scorer.rescore_pairs(candidates)
            related = pairs.select_rows(pairs.distance < self.measure.maximum - TOLERANCE)
            return select_k_nearest(prune_to_top_k(related, k), k, "all", nodes.row_counts)

        neighborhood = Neighborhood(self.candidates.radius)
        query = SearchQuery.from_nodes(queries, nodes, neighborhood, execution, scorer=candidate_scorer)
        return find_edges(query, refine=refine_candidates)

    def find_neighbors(self, queries: Nodes, k: int | None = None) -> tuple[QueryRows, Pairs]:
        """Return the query rows and the pairs to their `k` nearest neighbors. `k` defaults to the model's."""
        edges = self.find_nearest_edges(queries, k or self.weighting.k or 1)
        return QueryRows.from_queries(self.training, queries), edges.collect()

    def find_leave_one_out_neighbors(self, training_rows: np.ndarray, k: int) -> tuple[QueryRows, Pairs]:
        """Find neighbors for `training_rows`, excluding each row from its own vote."""
        rows = QueryRows.from_training_rows(self.training, training_rows)
        sources = np.unique(rows.sources[rows.sources < rows.source_count])
        queries = self.training.nodes.take_subset(sources)
        pairs = self.find_nearest_edges(queries, k + 1).collect()  # Each query also matches itself.
        pairs = pairs._replace(source=sources[pairs.source])
        return rows, pairs.select_rows(pairs.source != pairs.target)

    def compute_prior_logits(self, queries: Nodes, sources: np.ndarray) -> np.ndarray | None:
        """Compute the prior's logits for the query nodes `sources`. They are arbitrary for a row with a null value."""
        if self.prior is None or not len(queries):
            return None
        unique_sources, inverse = np.unique(np.minimum(sources, len(queries) - 1), return_inverse=True)
        texts = queries.texts[unique_sources].align_alphabet(self.training.nodes.texts)
        return self.prior.compute_logits(texts)[inverse]

    def iter_probabilities(self, queries: Nodes, rows: QueryRows, pairs: Pairs) -> ProbabilityBatches:
        """Yield probabilities in batches, since the full (rows, classes) matrix may not fit in memory."""
        for row_slice, batch, batch_pairs in rows.iter_batches(pairs):
            logits = self.compute_prior_logits(queries, batch.sources)
            result = batch.compute_probabilities([batch_pairs], self.weighting, logits)
            if (
                self.calibration is not None
                and logits is not None
                and (is_unseen := batch.are_unseen(batch_pairs)).any()
            ):
                result[is_unseen] = self.calibration.calibrate_probabilities(result[is_unseen], logits[is_unseen])
            yield row_slice, result

    def compute_vote_shares(self, pairs: Pairs) -> np.ndarray:
        """Compute each pair's fraction of its source's total vote, in which the prior has weight 1."""
        weights = self.weighting.compute_weights(pairs, self.training) * self.training.node_weights[pairs.target]
        return weights / (1 + np.bincount(pairs.source, weights)[pairs.source])

    def concat_probabilities(self, row_count: int, batches: ProbabilityBatches) -> np.ndarray:
        self.training.check_output_memory(row_count)
        result = np.empty((row_count, len(self.training.classes)))
        for batch, probabilities in batches:
            result[batch] = probabilities
        return result

    def predict_leave_one_out(self) -> ProbabilityBatches:
        if self.prior is not None:
            raise InvalidParameterError("leave-one-out requires prior=None; refit, or hold out rows with pn.split")
        nodes = self.training.nodes
        rows, pairs = self.find_leave_one_out_neighbors(np.arange(len(nodes.row_nodes)), self.weighting.k or 1)
        yield from self.iter_probabilities(nodes, rows, pairs)

"""`pn.discrepancy`: an analysis of variance on distances (Studer, Ritschard, Gabadinho and Müller, 2011).

With distances D, weights W and a design matrix X centered on its weighted means, the model explains
-trace((X'WX)⁺ X'WDWX) / 2 of the discrepancy. A permutation therefore requires only the product of D with a few
columns, and many permutations are batched into one matrix product.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
lazy from scipy import sparse

from paronym.cluster.covariates import is_covariate_table, read_covariates
from paronym.cluster.labeled_points import are_frequency_weights, read_row_labels
from paronym.cluster.result import Clustering, resolve_graph_and_labels
from paronym.errors import InvalidDataError, LimitExceededError, check_positive_int, check_seed
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph
from paronym.io.interchange import ColumnLike, get_original_name
from paronym.options import add_option_docs
from paronym.runtime.parallel import raise_if_cancelled
from paronym.tables import TableLike

MAX_COVARIATE_LEVELS = 300
MAX_FLOAT_CATEGORIES = 12  # pandas casts integer codes to float if one is missing.
MAX_ROWS_PER_VALUE = 10  # The cost of a permutation grows with the rows, not only the distinct values.
PERMUTATION_BATCH_CELLS = 4_000_000

DiscrepancyResult = dict[str, float | int | bool | None]


@add_option_docs
def discrepancy(
    source: Graph | Clustering,
    labels: Clustering | ColumnLike | TableLike,
    permutations: int = 999,
    seed: int = 0,
    *,
    sample: int = 5_000,
) -> DiscrepancyResult | pl.DataFrame:
    """Test how much of the variation among values a covariate explains, as TraMineR's `dissassoc` and `dissmfacw` do.

    Parameters
    ----------
    source : AllPairs, Edges or Clustering
        The table's nodes and weights. The true distances are used, not squared.
    labels : column, Clustering or table
        One covariate, or a table of several to test in one model. Floats are continuous, unless they are at most
        12 distinct integers. Other values are categorical. Rows with a null are excluded.
    permutations : int
        The number of permutations of the covariates among the rows. Each weight stays with its value.
    sample : int
        With more distinct values than this, or ten times as many rows, the test uses this many random rows.
    {shared}

    Returns
    -------
    dict or polars.DataFrame
        The pseudo `F`; `R2`, the explained share of the discrepancy; `p`, the share of permutations, including the
        identity, whose F is at least as high; the degrees of freedom `df`; the number of `rows` tested; and whether
        they are a sample (`estimated`). For a table, one row per `term` with its marginal effect, then the "total".

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"] * 3}, measure="levenshtein")
    >>> test = pn.discrepancy(pairs, ["f", "f", "m", "m"] * 3)
    >>> round(test["R2"], 2), test["p"] < 0.01
    (0.75, True)
    """
    check_positive_int("permutations", permutations)
    check_positive_int("sample", sample)
    check_seed(seed)
    graph, _ = resolve_graph_and_labels(source, labels, "discrepancy")
    nodes, rng = graph.sources, np.random.default_rng(seed)
    covariates = [read_row_labels(nodes, labels)] if isinstance(labels, Clustering) else read_covariates(nodes, labels)

    is_complete = np.all([column.is_not_null().to_numpy() for column in (nodes.row_nodes, *covariates)], axis=0)
    usable_rows = rows = np.flatnonzero(is_complete & (nodes.row_weights > 0).to_numpy())
    if len(rows) > MAX_ROWS_PER_VALUE * sample or nodes.row_nodes.gather(rows).n_unique() > sample:
        rows = np.sort(rng.choice(rows, sample, replace=False))
    model = DesignMatrix.from_covariates([column.gather(rows) for column in covariates])
    anova = DistanceAnova(graph, rows)
    if anova.sample_size <= (column_count := model.columns.shape[1]) + 1:
        raise InvalidDataError(f"{len(rows):,} rows are too few for {column_count} model columns; merge levels")

    batches = _iter_permutations(model, permutations, rng)
    (r2, f, df), *permuted = (anova.compute_statistics(model, batch) for batch in batches)
    exceedances = sum((permuted_f >= f * (1 - 1e-9)).sum(axis=0) for _, permuted_f, _ in permuted)
    p_values = np.where(np.isnan(f[0]), np.nan, (1 + exceedances) / (1 + permutations))
    tests = pl.DataFrame({"F": f[0], "R2": r2[0], "p": p_values, "df": df[0].astype(np.int64)}).fill_nan(None)
    tests = tests.with_columns(rows=pl.lit(len(rows), pl.Int64), estimated=len(rows) < len(usable_rows))
    if not is_covariate_table(labels):
        return tests.row(-1, named=True)
    return tests.insert_column(0, pl.Series("term", [*map(get_original_name, covariates), "total"]))


class DesignMatrix(NamedTuple):
    columns: np.ndarray  # One per continuous covariate, and one per categorical level except the first.
    column_terms: np.ndarray

    @classmethod
    def from_covariates(cls, covariates: list[pl.Series]) -> DesignMatrix:
        terms = [_encode_covariate(covariate) for covariate in covariates]
        return cls(np.hstack(terms), np.arange(len(terms)).repeat([term.shape[1] for term in terms]))


def _encode_covariate(covariate: pl.Series) -> np.ndarray:
    level_count = covariate.n_unique()
    if level_count < 2:
        raise InvalidDataError(f'covariate "{covariate.name}" has fewer than 2 distinct values in the tested rows')
    if covariate.dtype.is_float() and (level_count > MAX_FLOAT_CATEGORIES or (covariate % 1 != 0).any()):
        quantity = covariate.to_numpy()
        return ((quantity - quantity.mean()) / quantity.std())[:, None]
    if level_count > MAX_COVARIATE_LEVELS:
        raise LimitExceededError(
            f'covariate "{covariate.name}" has {level_count:,} levels, and the limit is {MAX_COVARIATE_LEVELS}; '
            "merge levels, or cast it to float if it is continuous"
        )
    return covariate.rank("dense").to_numpy()[:, None] == np.arange(2, level_count + 1)


def _iter_permutations(model: DesignMatrix, permutations: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the identity permutation, then batches of random permutations."""
    rows = np.arange(len(model.columns))
    yield rows[None]
    batch_size = max(PERMUTATION_BATCH_CELLS // model.columns.size, 1)
    for start in range(0, permutations, batch_size):
        raise_if_cancelled()
        yield rng.permuted(np.tile(rows, (min(batch_size, permutations - start), 1)), axis=1)


class DistanceAnova:
    """The distances among `rows`, stored once per distinct value."""

    def __init__(self, graph: Graph, rows: np.ndarray) -> None:
        nodes, row_nodes = np.unique(graph.sources.row_nodes.gather(rows).to_numpy(), return_inverse=True)
        weights = graph.sources.row_weights.gather(rows).to_numpy()
        self.sample_size = float(weights.sum()) if are_frequency_weights(weights) else len(rows)
        self.weights = weights / weights.sum()
        self.node_membership = sparse.csr_array((self.weights, (row_nodes, np.arange(len(rows)))))
        self.distances = get_distance_submatrix(graph, nodes)
        node_weights = self.node_membership.sum(axis=1)
        self.total_discrepancy = node_weights @ self.distances @ node_weights / 2

    def compute_statistics(self, model: DesignMatrix, permutations: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return R2, F and df, with a row per permutation, and a column per term plus one for the total."""
        x = model.columns[permutations.T].astype(np.float64)  # Shape (rows, permutations, columns).
        x -= np.tensordot(self.weights, x, 1)
        by_node = self.node_membership @ x.reshape(len(x), -1)
        sides = (side.reshape(len(side), *x.shape[1:]) for side in (by_node, self.distances @ by_node))
        distance_products = -_compute_cross_products(*sides) / 2
        variances = _compute_cross_products(x, x * self.weights[:, None, None])

        def compute_explained(is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return the explained discrepancy and its degrees of freedom, which is the rank of the used columns."""
            covariance, products = (array[:, is_used][:, :, is_used] for array in (variances, distance_products))
            inverse = np.linalg.pinv(covariance, rcond=1e-10, hermitian=True)
            return (inverse * products).sum(axis=(1, 2)), (inverse * covariance).sum(axis=(1, 2)).round()

        terms = model.column_terms
        full, full_df = (array[:, None] for array in compute_explained(terms >= 0))
        reduced_models = [compute_explained(terms != term) for term in range(terms[-1] + 1)]
        reduced_models.append(compute_explained(terms < 0))  # The empty model, for the total.
        reduced, reduced_df = (np.transpose(array) for array in zip(*reduced_models, strict=True))
        with np.errstate(all="ignore"):
            residual = np.maximum(self.total_discrepancy - full, 0) / (self.sample_size - full_df - 1)
            added = np.where(full_df > reduced_df, full - reduced, 0)
            df = full_df - reduced_df
            return added / self.total_discrepancy, added / df / residual, df


def _compute_cross_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute a'b for each permutation."""
    return np.ascontiguousarray(a.transpose(1, 2, 0)) @ np.ascontiguousarray(b.transpose(1, 0, 2))

"""`pn.from_matrix`: a graph of precomputed distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.spatial.distance import squareform

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.graph.all_pairs import AllPairs
from paronym.graph.edges import Edges
from paronym.io.interchange import ColumnLike
from paronym.measures import Columns, Measure, Scorer
from paronym.measures.base import Radii
from paronym.measures.columns import ColumnSpec
from paronym.nodes import Nodes
from paronym.pairs import TOLERANCE, Pairs
from paronym.search import Neighborhood
from paronym.tables import Table, is_table, to_series

ROW_COLUMN = "row"
MATRIX_ROW_BATCH_SIZE = 512
ROUNDING_TOLERANCE = 1e-6  # The rounding error allowed in a matrix, such as 1 - cosine in float32.


@dataclass(frozen=True, repr=False, eq=False)
class Precomputed(Measure):
    """A measure whose values are row indices of `matrix`."""

    name = "a given matrix"
    matrix: np.ndarray

    @property
    def columns(self) -> tuple[ColumnSpec, ...]:
        return (ColumnSpec(ROW_COLUMN),)

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return PrecomputedScorer(self, targets.get_numbers(ROW_COLUMN))

    def __repr__(self) -> str:
        return self.name


class PrecomputedScorer(Scorer[np.ndarray]):
    measure: Precomputed

    def encode_sources(self, sources: Columns) -> np.ndarray:
        return sources.get_numbers(ROW_COLUMN)

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        return self.measure.matrix[self.sources[rows], self.targets[cols]]

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.measure.matrix[np.ix_(self.sources[rows], self.targets[cols])]


def from_matrix(matrix: Any, weight: ColumnLike | None = None) -> AllPairs:
    """Wrap a precomputed distance matrix, for any clustering function, quality index or test.

    Parameters
    ----------
    matrix : array or table
        The distance between every two rows: square and symmetric, with zeros on its diagonal; or a condensed
        vector, in the order of SciPy's `pdist` and R's `dist`.
    weight : column, optional
        The weight of each row.

    Returns
    -------
    AllPairs
        Each row is a node, whose value is its zero-based index.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.kmedoids(pn.from_matrix([[0, 1, 5], [1, 0, 5], [5, 5, 0]]), k=2).labels.to_list()
    [0, 0, 1]
    """
    square = _validate_and_symmetrize(_to_square_matrix(matrix))
    weights = pl.repeat(1, len(square), dtype=pl.Int64, eager=True)
    if weight is not None:
        weights = Table(to_series(weight, "weight").alias("weight").to_frame(), "the weights").read_weights("weight")
    if len(weights) != len(square):
        raise InvalidDataError(f"weight has {len(weights):,} values, but matrix has {len(square):,} rows")
    return build_precomputed_graph(square, weights.to_numpy(writable=True))


def build_precomputed_graph(square: np.ndarray, weights: np.ndarray) -> AllPairs:
    rows = pl.int_range(len(square), dtype=pl.UInt32, eager=True).alias("node")
    nodes = Nodes(
        measure=Precomputed(square),
        normalize="none",
        numbers="ignore",
        on=None,
        columns=Columns({ROW_COLUMN: np.arange(len(square))}),
        blocks=pl.DataFrame(),
        weights=weights,
        row_counts=np.ones(len(square), np.int64),
        row_nodes=rows,
        row_weights=pl.Series("weight", weights),
    )
    return AllPairs(nodes, cached_matrix=square)


def extract_radius_edges(source: AllPairs, radius: float) -> Edges:
    square, parts = source.node_matrix(), []
    for start in range(0, len(square) or 1, MATRIX_ROW_BATCH_SIZE):
        rows, cols = np.nonzero(np.triu(square[start : start + MATRIX_ROW_BATCH_SIZE] <= radius + TOLERANCE, start + 1))
        parts.append(Pairs((rows + start).astype(np.uint32), cols.astype(np.uint32), square[rows + start, cols]))
    pair_count = sum(len(part.source) for part in parts)
    return Edges(source.sources, source.sources, Neighborhood(radius), False, "exhaustive", parts, pair_count)


def _to_square_matrix(matrix: Any) -> np.ndarray:
    if hasattr(matrix, "toarray"):
        raise InvalidParameterError("matrix is sparse, so some distances are undefined; pass a dense one or the edges")
    if is_table(matrix) or isinstance(matrix, str):
        table = Table.from_source(matrix)
        names = table.frame.columns[table.frame.width == table.frame.height + 1 :]  # Skip a column of row names.
        matrix = np.transpose([table.read_numbers(name).to_numpy() for name in names])
    try:
        numbers = np.array(matrix, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidDataError(f"matrix must be a square array of numbers: {error}") from error
    side = round((1 + np.sqrt(1 + 8 * numbers.size)) / 2)
    if numbers.ndim == 1 and side * (side - 1) == 2 * numbers.size:
        return squareform(numbers, checks=False)
    if numbers.ndim != 2 or numbers.shape[0] != numbers.shape[1]:
        raise InvalidDataError(f"matrix must be square or a condensed vector, but has the shape {numbers.shape}")
    return numbers


def _validate_and_symmetrize(square: np.ndarray) -> np.ndarray:
    """Validate `square`, and remove its rounding errors in place: asymmetry, and slightly negative cells."""
    for start in range(0, len(square), MATRIX_ROW_BATCH_SIZE):
        rows = slice(start, start + MATRIX_ROW_BATCH_SIZE)
        block, transposed = square[rows], square[:, rows].T
        is_distance = np.isfinite(block) & (block >= -ROUNDING_TOLERANCE)
        is_nonzero_diagonal = np.eye(len(block), len(square), start, bool) & (block > ROUNDING_TOLERANCE)
        is_asymmetric = abs(block - transposed) > ROUNDING_TOLERANCE * (1 + block)
        for is_invalid, requirement in (
            (~is_distance, "distances must be finite and non-negative"),
            (is_nonzero_diagonal, "the diagonal must be 0; for similarities, pass 1 - matrix"),
            (is_asymmetric, "the matrix must be symmetric"),
        ):
            if is_invalid.any():
                row, col = np.argwhere(is_invalid)[0]
                raise InvalidDataError(f"matrix[{start + row}, {col}] is {block[row, col]:g}, but {requirement}")
        block[:] = transposed[:] = np.minimum(block, transposed).clip(0)
    np.fill_diagonal(square, 0)
    return square

"""`AllPairs`: a complete graph whose distances are computed on demand."""

from dataclasses import dataclass

import numpy as np

from paronym.graph.edges import Graph
from paronym.measures import Measure, Scorer
from paronym.nodes import Comparison, read_nodes
from paronym.normalization import Rules
from paronym.options import MemoryLimit, add_option_docs
from paronym.runtime.memory import check_memory, get_memory_budget
from paronym.runtime.parallel import get_thread_count, map_parallel
from paronym.tables import On, TableLike


@dataclass(eq=False, repr=False)
class AllPairs(Graph):
    """Every pair of a table's nodes. `pn.all_pairs` creates these."""

    memory_limit: MemoryLimit = None
    cached_matrix: np.ndarray | None = None  # The result of `node_matrix`, once computed.

    def matrix(self) -> np.ndarray:
        """Compute the distance between every two rows.

        Returns
        -------
        numpy.ndarray
            A square matrix in the order of the rows. A row with no value is NaN against every other.
        """
        rows = self.sources.row_nodes
        check_matrix_fits(self, len(rows) ** 2 + len(self.sources) ** 2, f"{len(rows):,} rows")
        if not len(self.sources):
            return np.full((len(rows), len(rows)), np.nan)
        nodes, is_missing = rows.fill_null(0).to_numpy().astype(np.intp), rows.is_null().to_numpy()
        node_matrix, matrix = self.node_matrix(), np.empty((len(rows), len(rows)))

        def fill_rows(start: int) -> None:
            node_matrix[nodes[start : start + 64]].take(nodes, axis=1, out=matrix[start : start + 64], mode="clip")

        map_parallel(fill_rows, range(0, len(rows), 64))
        matrix[is_missing], matrix[:, is_missing] = np.nan, np.nan
        return matrix

    def node_matrix(self) -> np.ndarray:
        """Compute the distance between every two nodes.

        Returns
        -------
        numpy.ndarray
            A square matrix in the order of `nodes`. It is cached, and later calls return the same array.
        """
        if self.cached_matrix is None:
            check_matrix_fits(self, len(self.sources) ** 2, f"{len(self.sources):,} distinct values")
            self.cached_matrix = compute_distance_matrix(self.scorer, np.arange(len(self.sources)))
        return self.cached_matrix

    def __repr__(self) -> str:
        return f"AllPairs: {len(self.sources):,} nodes from {len(self.sources.row_nodes):,} rows; {self.measure}"


@add_option_docs
def all_pairs(
    table: TableLike,
    *,
    on: On | None = None,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    weight: str | None = None,
    memory_limit: MemoryLimit = None,
) -> AllPairs:
    """Prepare a table for the clustering functions that need arbitrary distances, not only those of close pairs.

    Parameters
    ----------
    table : table
        A Polars, pandas, Arrow or DuckDB table, a dict of columns, or a file path.
    {shared}

    Returns
    -------
    AllPairs
        The nodes, with the measure fitted on them. Distances are computed on demand.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.all_pairs({"name": ["Lyon", "Lion"]}, measure="levenshtein").matrix().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    get_memory_budget(memory_limit, 0)  # Validates `memory_limit`.
    nodes = read_nodes(table, Comparison(on=on, measure=measure, normalize=normalize, weight=weight))
    result = AllPairs(nodes, memory_limit)
    _ = result.scorer  # Fit now, so that an invalid cost table is reported here.
    return result


def check_matrix_fits(source: AllPairs, cell_count: int, description: str) -> None:
    advice = "increase memory_limit in pn.all_pairs, use a sample, or avoid the matrix with pn.kmedoids or pn.edges"
    check_memory(8 * cell_count, source.memory_limit, f"a matrix of {description}", advice)


def get_distance_submatrix(graph: Graph, rows: np.ndarray, cols: np.ndarray | None = None) -> np.ndarray:
    """Return the distances from `rows` to `cols`, from the graph's cached matrix if it has one."""
    if isinstance(graph, AllPairs) and graph.cached_matrix is not None:
        return graph.cached_matrix[rows].take(rows if cols is None else cols, axis=1)
    return compute_distance_matrix(graph.scorer, rows, cols)


def compute_distance_matrix(scorer: Scorer, rows: np.ndarray, cols: np.ndarray | None = None) -> np.ndarray:
    """Compute the distances from `rows` to `cols` in parallel; without `cols`, among `rows`, each pair once."""
    targets = rows if cols is None else cols
    result = np.empty((len(rows), len(targets)))
    height = 256
    width = max(height, min(4096, len(targets) // (4 * get_thread_count()))) if len(rows) < height else height

    def fill_tile(corner: tuple[int, int]) -> None:
        row_slice, column_slice = slice(corner[0], corner[0] + height), slice(corner[1], corner[1] + width)
        result[row_slice, column_slice] = tile = scorer.score_tile(rows[row_slice], targets[column_slice])
        if cols is None:
            result[column_slice, row_slice] = tile.T

    corners = [
        (row_start, column_start)
        for row_start in range(0, len(rows), height)
        for column_start in range(row_start if cols is None else 0, len(targets), width)
    ]
    map_parallel(fill_tile, corners, label="distances")
    return result

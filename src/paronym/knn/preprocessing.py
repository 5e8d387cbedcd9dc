"""Training data preparation: aggregating labels by name, and a grouped train/test split without name leakage."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError
from paronym.io.interchange import append_columns
from paronym.knn.labels import GroundTruth, format_class_names
from paronym.knn.training_set import sum_by_node
from paronym.nodes import Comparison, read_nodes
from paronym.normalization import Rules
from paronym.options import add_option_docs
from paronym.runtime.memory import check_memory
from paronym.tables import On, Table, TableLike


@add_option_docs
def shares(
    table: TableLike, *, on: On, label: str, weight: str | None = None, normalize: str | Rules = "fold"
) -> pl.DataFrame:
    """Aggregate a table of people into a table of names, with each name's share in each class.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file, with a row for each person.
    label : str
        The column of classes. Rows where it is null are ignored.
    {shared}

    Returns
    -------
    polars.DataFrame
        A row for each normalized name: its most frequent spelling, its `count`, and a column for each class.

    Examples
    --------
    >>> import paronym as pn
    >>> people = {"name": ["Li", "Li", "Ng"], "group": ["a", "b", "b"]}
    >>> pn.shares(people, on="name", label="group").rows()
    [('Li', 2, 0.5, 0.5), ('Ng', 1, 0.0, 1.0)]
    """
    table = Table.from_source(table)
    table = Table(table.frame.filter(table.get_column(label).is_not_null()), table.name)
    truth = GroundTruth.from_labels(table.get_column(label))
    nodes = read_nodes(table, Comparison(on=on, normalize=normalize, weight=weight))
    description = f"a table of {len(nodes):,} names by {len(truth.classes):,} classes"
    check_memory(8 * len(nodes) * len(truth.classes), None, description, "fit pn.KNN on the labels directly")

    node_shares = sum_by_node(nodes, truth.shares * nodes.row_weights.to_numpy()[:, None]).toarray(order="F")
    node_shares /= np.maximum(nodes.weights, 1e-300)[:, None]
    columns = list(map(pl.Series, format_class_names(truth.classes), node_shares.T, strict=True))
    representative_rows = nodes.find_representative_rows()
    names = pl.DataFrame([column.gather(representative_rows) for column in table.get_columns(on)])
    return append_columns(append_columns(names, [pl.Series("count", nodes.weights)]), columns)


@add_option_docs
def split(
    table: TableLike,
    *,
    on: On,
    fractions: Sequence[float] = (0.8, 0.1, 0.1),
    normalize: str | Rules = "fold",
    seed: int = 0,
) -> tuple[pl.DataFrame, ...]:
    """Split a table at random, keeping all rows of a name in the same part.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file.
    fractions : list of float
        Each part's share of the distinct normalized names. They must sum to 1.
    {shared}

    Returns
    -------
    tuple of polars.DataFrame
        A part for each fraction, with its rows in input order. Rows with a null name go to the first part.

    Examples
    --------
    >>> import paronym as pn
    >>> train, test = pn.split({"name": ["Li", "Ng", "LI", "NG"]}, on="name", fractions=(0.5, 0.5))
    >>> train["name"].to_list(), test["name"].to_list()
    (['Li', 'LI'], ['Ng', 'NG'])
    """
    if min(fractions, default=-1) < 0 or not np.isclose(sum(fractions), 1):
        raise InvalidParameterError(f"fractions={fractions} must be non-negative and sum to 1")
    table = Table.from_source(table)
    nodes = read_nodes(table, Comparison(on=on, normalize=normalize))
    boundaries = np.round(np.cumsum(fractions[:-1]) * len(nodes))
    shuffled = np.random.default_rng(seed).permutation(len(nodes))
    row_parts = nodes.expand_to_rows(np.searchsorted(boundaries, shuffled, "right"), "part").fill_null(0)
    return tuple(table.frame.filter(row_parts == part) for part in range(len(fractions)))

"""Weighted random sampling without replacement (Efraimidis and Spirakis)."""

import numpy as np
import polars as pl

from paronym.errors import check_positive_int
from paronym.options import add_option_docs
from paronym.tables import Table, TableLike


@add_option_docs
def sample(table: TableLike, *, n: int, weight: str | None = None, seed: int = 0) -> pl.DataFrame:
    """Sample rows without replacement, with probability proportional to their weight.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file.
    n : int
        The sample size. Rows of weight 0 are never sampled, so the result may be smaller.
    {shared}

    Returns
    -------
    polars.DataFrame
        The sampled rows, in the table's order.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.sample({"id": [1, 2, 3], "w": [5, 0, 1]}, n=2, weight="w")["id"].to_list()
    [1, 3]
    """
    check_positive_int("n", n)
    table = Table.from_source(table)
    weights = table.read_weights(weight).to_numpy()
    keys = weights / np.random.default_rng(seed).exponential(size=len(weights))
    indices = np.argsort(-keys)[: min(n, np.count_nonzero(weights))]
    return table.frame[np.sort(indices)]

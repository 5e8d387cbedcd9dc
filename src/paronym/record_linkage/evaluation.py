"""Pairwise precision, recall and F1 of matches or clusters, against ground-truth entity IDs."""

import polars as pl

from paronym.errors import InvalidParameterError, MissingColumnError
from paronym.tables import Table, TableLike, align_key_columns


def precision_recall(
    result: TableLike,
    *,
    truth: str,
    left: TableLike | None = None,
    right: TableLike | None = None,
    suffix: str = "_right",
) -> dict[str, float]:
    """Compute the pairwise precision and recall of matches or clusters against true entity IDs.

    Parameters
    ----------
    result : table
        The output of `pn.dedupe`, with its `cluster` column, or of `pn.match` or `pn.join`.
    truth : str
        The column of true entity IDs. Rows where it is null are ignored.
    left, right : table, optional
        The two tables that were matched. They determine the number of true pairs.
    suffix : str
        The suffix of the right table's `truth` column in `result`.

    Returns
    -------
    dict
        `precision` (the fraction of predicted pairs that are true), `recall` (the fraction of true pairs that
        were predicted), and their harmonic mean `f1`. A ratio with a denominator of 0 is 1.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.precision_recall({"cluster": [0, 0, 1], "person": ["a", "a", "a"]}, truth="person")
    {'precision': 1.0, 'recall': 0.3333333333333333, 'f1': 0.5}
    """
    result = Table.from_source(result, "the result")
    if left is None and right is None:
        if not result.has_column("cluster"):
            raise MissingColumnError('result has no column "cluster"; to score matches, pass left= and right=')
        cluster = result.get_column("cluster_pn" if result.has_column("cluster_pn") else "cluster")
        rows = pl.DataFrame({"cluster": cluster, "truth": result.get_column(truth)}).drop_nulls()
        correct = _count_pairs_within(rows, ["cluster", "truth"])
        predicted, actual = _count_pairs_within(rows, ["cluster"]), _count_pairs_within(rows, ["truth"])
    elif left is None or right is None:
        raise InvalidParameterError("to score matches, pass both left= and right=")
    else:
        left_ids = result.get_column(truth)
        left_ids, right_ids = align_key_columns(left_ids, result.get_column(left_ids.name + suffix))
        correct, predicted = int((left_ids == right_ids).sum()), (left_ids == right_ids).count()
        table_ids = [Table.from_source(table).get_column(truth) for table in (left, right)]
        actual = _count_pairs_between(*align_key_columns(*table_ids))
    return {
        "precision": correct / predicted if predicted else 1.0,
        "recall": correct / actual if actual else 1.0,
        "f1": 2 * correct / (predicted + actual) if predicted + actual else 1.0,
    }


def _count_pairs_within(rows: pl.DataFrame, by: list[str]) -> int:
    sizes = rows.group_by(by).len()["len"].cast(pl.Int64)
    return int((sizes * (sizes - 1) // 2).sum())


def _count_pairs_between(left: pl.Series, right: pl.Series) -> int:
    counts = [side.alias("id").drop_nulls().value_counts().cast({"count": pl.Int64}) for side in (left, right)]
    joined = counts[0].join(counts[1], on="id")
    return int((joined["count"] * joined["count_right"]).sum())

"""Maximum likelihood estimation of each group's class distribution from its names.

Unlike the mean of the predicted probabilities, the estimate is not biased toward the training distribution.
"""

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, LimitExceededError
from paronym.io.interchange import ColumnLike, append_columns
from paronym.knn.base_rates import compute_likelihoods, require_population
from paronym.knn.model import KNNModel, ValuesLike, extract_input_values
from paronym.knn.quantification.mixture import NameLikelihoods, estimate_mixture, extend_estimate
from paronym.nodes import Nodes
from paronym.pairs import TOLERANCE
from paronym.runtime.blas import limit_blas_threads
from paronym.runtime.parallel import raise_if_cancelled
from paronym.tables import Table, TableLike, is_table, to_series

GroupKeysLike = str | list[str] | ColumnLike | TableLike | None

MAX_QUANTIFICATION_CLASSES = 1_000  # The intervals require a (classes, classes) matrix.
SHRINKAGE_PSEUDOCOUNT = 5  # Shares observed on this many people count as half imputed.


def estimate_group_shares(
    model: KNNModel, X: ValuesLike, by: GroupKeysLike, weight: str | ColumnLike | None
) -> pl.DataFrame:
    values, by, weights = _read_grouped_values(model, X, by, weight)
    classes = model.training.classes
    if len(classes) > MAX_QUANTIFICATION_CLASSES:
        raise LimitExceededError(
            f"group_shares supports at most {MAX_QUANTIFICATION_CLASSES:,} classes, but the model has {len(classes):,}"
        )
    queries = model.read_queries(values)
    names, is_unseen = _compute_name_likelihoods(model, queries)

    keys = {f"key{index}": column for index, column in enumerate(by)}
    groups = _aggregate_by_group(pl.DataFrame({"node": queries.row_nodes, "people": weights} | keys), list(keys))
    estimates, unseen_shares = [np.empty((0, 3))], []
    with limit_blas_threads():
        for nodes, node_weights in zip(groups["node"], groups["people"], strict=True):
            raise_if_cancelled()
            node_ids = nodes.to_numpy()
            unseen_shares.append(np.average(is_unseen[node_ids], weights=node_weights) if len(node_ids) else None)
            group_names = names.select_rows(node_ids)._replace(counts=node_weights.to_numpy())
            estimates.append(_estimate_group(model, group_names, is_unseen[node_ids]))

    group, label = np.divmod(np.arange(groups.height * len(classes)), len(classes))
    intervals = pl.DataFrame(np.concatenate(estimates), ["share", "low", "high"], orient="row").fill_nan(None)
    result = intervals.insert_column(0, classes.gather(label).alias("label"))
    result = result.with_columns(unseen=pl.Series(unseen_shares, dtype=pl.Float64).gather(group))
    key_columns = [groups[key].gather(group).alias(column.name) for key, column in keys.items()]
    return append_columns(pl.DataFrame(key_columns), result) if key_columns else result


def _read_grouped_values(
    model: KNNModel, X: ValuesLike, by: GroupKeysLike, weight: str | ColumnLike | None
) -> tuple[pl.Series, list[pl.Series], pl.Series]:
    """Return each row's value, group keys and weight."""
    if is_table(X) or isinstance(X, dict):  # `by` and `weight` may name columns; the others form the value.
        table, used_columns = Table.from_source(X, "X"), []
        if isinstance(by, str) or (isinstance(by, list) and all(name in table.frame.columns for name in by)):
            by = pl.DataFrame(table.get_columns(by))
            used_columns += by.columns
        if isinstance(weight, str):
            weight = table.get_column(weight)
            used_columns.append(weight.name)
        X = table if model.columns else table.frame.drop(used_columns)
        if isinstance(X, pl.DataFrame) and X.width > 1:
            raise InvalidDataError(
                f"X has several value columns, {X.columns}; select one, or pass separate columns, as in "
                'group_shares(people["surname"], by=people["town"])'
            )
    values = extract_input_values(X, model.columns)

    if by is None:
        keys = []
    elif is_table(by) or isinstance(by, dict):
        keys = (groups := Table.from_source(by, "by")).read_keys(groups.frame.columns)
    else:
        keys = [to_series(by, "by").alias(getattr(by, "name", None) or "group")]
    counts = pl.ones(len(values), eager=True) if weight is None else to_series(weight, "weight")
    for parameter, column in [*(("by", key) for key in keys), ("weight", counts)]:
        if len(column) != len(values):
            raise InvalidDataError(f"{parameter} has {len(column):,} rows, for {len(values):,} values")
    columns = {f"label{index}": column for index, column in enumerate([values, *keys])}
    people = Table(pl.DataFrame(columns | {"weight": counts}), "the arguments")
    if weight is None:
        people.check_no_total_row(keys)
    return values, keys, people.read_weights("weight")


def _compute_name_likelihoods(model: KNNModel, queries: Nodes) -> tuple[NameLikelihoods, np.ndarray]:
    """Return the likelihoods of the distinct names, and a mask of those that are unseen in training."""
    population, name_count = require_population(model), len(queries)
    distinct = queries.take_subset(np.arange(name_count))
    rows, pairs = model.find_neighbors(distinct)
    probabilities = model.concat_probabilities(name_count, model.iter_probabilities(distinct, rows, pairs))

    is_exact = pairs.distance <= TOLERANCE
    exact_pairs = pairs.select_rows(is_exact)
    exact_shares = np.bincount(exact_pairs.source, model.compute_vote_shares(pairs)[is_exact], name_count)
    person_counts = (
        np.bincount(exact_pairs.source, model.training.node_weights[exact_pairs.target], name_count)
        * model.people_per_row
    )
    imputed = np.maximum(1 - exact_shares, SHRINKAGE_PSEUDOCOUNT / (SHRINKAGE_PSEUDOCOUNT + person_counts))
    likelihoods = compute_likelihoods(probabilities, population)
    return NameLikelihoods(likelihoods, queries.row_counts, imputed), rows.are_unseen(pairs)


def _aggregate_by_group(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Return one row per group, sorted by `keys`, with lists of its nodes and their weights."""
    totals = rows.group_by(*keys, "node").agg(pl.col("people").sum().cast(pl.Float64)).sort("node")
    columns = pl.col("node", "people").filter(pl.col("node").is_not_null() & (pl.col("people") > 0))
    return totals.group_by(keys).agg(columns).sort(keys, nulls_last=True) if keys else totals.select(columns.implode())


def _estimate_group(model: KNNModel, names: NameLikelihoods, is_unseen: np.ndarray) -> np.ndarray:
    """Return each class's share and its lower and upper bounds, or NaN if there are no names."""
    if not len(names.counts):
        return np.full((names.likelihoods.shape[1], 3), np.nan)
    if not is_unseen.any() or _is_training_representative(model):
        return estimate_mixture(names).compute_intervals()
    seen, unseen = names.select_rows(~is_unseen), names.select_rows(is_unseen)
    if len(seen.counts):
        return extend_estimate(estimate_mixture(seen), seen.counts.sum(), unseen).compute_intervals()
    return estimate_mixture(unseen)._replace(errors=np.ones(1)).compute_intervals()  # The error is unbounded.


def _is_training_representative(model: KNNModel) -> bool:
    """Check that the class distribution over training names is that over people.

    Imputed probabilities are learned per name. In a census, rare names have a different class distribution from the
    population, so treating imputations as evidence could bias a share by tens of percentage points.
    """
    training = model.training
    return not training.has_soft_labels or np.allclose(training.unweighted_shares, require_population(model), rtol=0.02)

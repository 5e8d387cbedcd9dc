"""Probabilistic linkage of two tables, which needs no distance threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from paronym.errors import InvalidParameterError, advise_on_pair_limit, check_non_negative
from paronym.graph import Edges
from paronym.joins.row_matches import JoinOptions, NodeMatches, count_right_matches
from paronym.nodes import Comparison
from paronym.normalization import Rules
from paronym.options import How, MemoryLimit, add_option_docs
from paronym.pairs import sort_by_distance
from paronym.record_linkage import MatchModel
from paronym.record_linkage.labels import warn_of_overruled
from paronym.record_linkage.model import apply_model
from paronym.record_linkage.pipeline import LinkageOptions, score_tables
from paronym.record_linkage.records import Records
from paronym.runtime.parallel import ExecutorLike
from paronym.search import Execution, Neighborhood
from paronym.tables import By, On, Table, TableLike


@add_option_docs
def match(
    left: TableLike,
    right: TableLike,
    *,
    on: On | None = None,
    left_on: On | None = None,
    right_on: On | None = None,
    types: Mapping[str, str] | None = None,
    null_values: Sequence[str] = (),
    must_agree: On = (),
    normalize: str | Rules = "fold",
    min_probability: float = 0.5,
    k: int | None = None,
    how: How = "inner",
    by: By = None,
    one_to_one: bool = False,
    suffix: str = "_right",
    model: MatchModel | None = None,
    labels: TableLike | None = None,
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
) -> pl.DataFrame:
    """Find the rows of two tables that are the same person, company or product.

    It needs no threshold, rule or labeled example: the weight of agreement in each column is learned from the
    tables. A null contributes no evidence, and agreement on a rare value weighs more than on a frequent one.

    Parameters
    ----------
    left, right : table
        Frames of Polars, pandas, Arrow or DuckDB, dicts of columns, or paths of files.
    on : str or list of str
        The columns to compare, one by one. `left_on` and `right_on` are paired by position.
    k : int, optional
        The maximum number of matches per left row.
    {shared}

    Returns
    -------
    polars.DataFrame
        The left columns, the right columns and `probability`, sorted by left row, then most probable first.

    Examples
    --------
    >>> import paronym as pn
    >>> invoices = {"payee": ["Acme Tols Inc", "Zenith Travel"]}
    >>> suppliers = {"name": ["Apex Foods", "ACME TOOLS, INC."]}
    >>> pn.match(invoices, suppliers, left_on="payee", right_on="name").select("payee", "name").rows()
    [('Acme Tols Inc', 'ACME TOOLS, INC.')]
    """
    check_min_probability(min_probability)
    left_on, right_on = on if left_on is None else left_on, on if right_on is None else right_on
    comparison = Comparison(on=left_on, right_on=right_on, normalize=normalize, by=by)
    options = apply_model(model, LinkageOptions(comparison, types, null_values, must_agree, labels))
    neighborhood = Neighborhood(1 - min_probability, k, "first")
    join_options = JoinOptions(how=how, one_to_one=one_to_one, suffix=suffix, memory_limit=memory_limit)
    tables = [Table.from_source(left, "the left table"), Table.from_source(right, "the right table")]

    scored, records, _ = score_tables(tables, options, Execution(memory_limit=memory_limit, executor=executor))
    pairs = sort_by_distance(scored.select_rows((1 - scored.distance >= min_probability) & (scored.distance < 1)))
    edges = Edges(records.sources, records.targets, neighborhood, True, "sql", [pairs], len(pairs.source))
    right_counts = count_right_matches(pairs, records.targets, neighborhood)
    matches = NodeMatches(edges, pairs, right_counts, {"probability": 1 - pairs.distance})
    with advise_on_pair_limit("increase memory_limit or min_probability, set k, or partition the rows with by"):
        cause = "must_agree forbids them, or k or one_to_one allows fewer matches than are labeled for a row"
        warn_of_overruled(_find_overruled_labels(records, matches, join_options), cause)
        return join_options.join_rows(tables[0].frame, tables[1].frame, matches)


def _find_overruled_labels(records: Records, matches: NodeMatches, join_options: JoinOptions) -> pl.DataFrame:
    """Find the pairs that are labeled as the same, but whose records the join does not match."""
    same = records.row_labels.filter("same").unique(["a", "b"], maintain_order=True)
    if same.is_empty():
        return same
    sources, targets = records.sources.row_nodes.to_frame("source"), records.targets.row_nodes.to_frame("target")
    matched = replace(join_options, how="inner").join_rows(sources, targets, matches)
    labeled = same.hstack(sources[same["a"]]).hstack(targets[same["b"]])
    return labeled.join(matched, on=["source", "target"], how="anti", maintain_order="left")


def check_min_probability(min_probability: float) -> None:
    check_non_negative("min_probability", min_probability)
    if min_probability > 1:
        raise InvalidParameterError(f"min_probability={min_probability} must be between 0 and 1")

"""`pn.Index`: a table that is prepared once, for many lookups and joins."""

import os
from collections.abc import Hashable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from paronym.errors import DamagedStoreError, InvalidDataError, InvalidParameterError
from paronym.graph import Edges
from paronym.io.interchange import append_columns, convert_to_series
from paronym.joins.fitted_table import FittedTable
from paronym.joins.row_matches import count_right_matches, expand_row_matches
from paronym.measures import Measure, parse_measure
from paronym.measures.parser import collect_cost_tables
from paronym.nodes import Comparison
from paronym.normalization import Rules
from paronym.options import Ties, add_option_docs
from paronym.pairs import TOLERANCE, Pairs, sort_by_distance
from paronym.search import Execution, Neighborhood, SearchQuery, plan_search
from paronym.search.routes import PlanStep, get_or_build_route
from paronym.storage import serialization
from paronym.storage.manifests import MANIFEST_FILENAME, StoreFormat
from paronym.tables import By, On, Table, TableLike, ensure_list
lazy from paronym.storage.atomic_directory import load_model, write_model_directory

INDEX_FORMAT = StoreFormat(
    "paronym.index",
    1,
    serialization.RULES_SCHEMA | {"on": serialization.COLUMN_NAMES, "by": [str], "measure": str, "json_lists": bool},
)

LookupValue = str | float | Sequence[object] | np.ndarray | pl.Series | Mapping[str, object] | None


@add_option_docs
class Index:
    """A table prepared for lookups: normalized, fitted and indexed once.

    `nearest` looks up one value, and `pn.join(left, index)` a whole table. Both return what `pn.join` returns
    with the table itself. Several threads may use one index concurrently.

    Parameters
    ----------
    table : table
        A frame of Polars, pandas, Arrow or DuckDB, a dict of columns, or the path of a file.
    {shared}

    Examples
    --------
    >>> import paronym as pn
    >>> suppliers = {"id": [1, 2, 3], "name": ["Acme Tools", "Zenith", "Apex Foods"]}
    >>> index = pn.Index(suppliers, on="name", measure="levenshtein")
    >>> index.nearest("Acme Tols").rows()
    [(1, 'Acme Tools', 1.0)]
    >>> pn.join({"payee": ["ZENIT"]}, index, left_on="payee").rows()
    [('ZENIT', 2, 'Zenith', 1.0)]
    """

    def __init__(
        self,
        table: TableLike,
        *,
        on: On | None = None,
        measure: str | Measure | None = None,
        normalize: str | Rules = "fold",
        by: By = None,
    ) -> None:
        table = Table.from_source(table, "the index")
        table = replace(table, frame=table.frame.rechunk())  # A new frame, which the caller cannot change in place.
        self._rules, self._by = normalize, ensure_list(by)
        self._fitted = FittedTable(table, Comparison(on=on, measure=measure, normalize=normalize, by=self._by))
        # As in a join, a column of the table that is called `distance` takes a suffix.
        distances = pl.DataFrame({"distance": np.zeros(len(self))})
        self._rows = append_columns(distances, table.frame, "_right").drop("distance")

    @property
    def table(self) -> pl.DataFrame:
        """The rows that were indexed."""
        return self._fitted.table.frame.clone()

    @property
    def measure(self) -> Measure:
        """The measure, whose `str` is its text form."""
        return self._fitted.nodes.measure

    def __len__(self) -> int:
        return self._fitted.table.frame.height

    def __repr__(self) -> str:
        return f"Index of {len(self):,} rows by {self.measure}"

    @add_option_docs
    def nearest(
        self,
        query: LookupValue,
        k: int | None = None,
        *,
        max_distance: float | None = None,
        ties: Ties = "all",
        by: object = None,
    ) -> pl.DataFrame:
        """Find the rows within `max_distance` of one value, its `k` nearest, or both.

        Parameters
        ----------
        query : str, list or dict
            A name, or a sequence as a list of states. For a measure that reads other columns, a dict from
            each column to its value. A null or empty query finds nothing.
        k : int, optional
            The number of nearest rows. It defaults to 1 if `max_distance` is not set.
        by : value or tuple of values
            The block to search, if the index has `by`: a value for each of its columns, in order.
        {shared}

        Returns
        -------
        polars.DataFrame
            The table's columns and `distance`, ordered by distance and row.

        Examples
        --------
        >>> import paronym as pn
        >>> towns = {"name": ["Paris", "Paris", "Parma"], "country": ["FR", "US", "IT"]}
        >>> pn.Index(towns, on="name", measure="osa", by="country").nearest("Pairs", by="US").rows()
        [('Paris', 'US', 1.0)]
        """
        neighborhood = Neighborhood(max_distance, 1 if max_distance is None and k is None else k, ties)
        search_query = self._build_query(query, self._parse_block_key(by), self._to_knn_neighborhood(neighborhood))
        pairs = _search_single_source(search_query)
        edges = Edges(search_query.sources, search_query.targets, neighborhood, False, "", [pairs], len(pairs.source))
        matches = expand_row_matches(edges, pairs, count_right_matches(pairs, search_query.targets, neighborhood))
        rows = self._rows[pl.Series(matches.right_rows.astype(np.uint32))]
        return rows.hstack([pl.Series("distance", pairs.distance[matches.pair_indices])])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to a directory, as Parquet and JSON. It holds every row and column of the table.

        Parameters
        ----------
        path : path
            A directory that is new or empty, or that holds an earlier index, which is replaced.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.Index({"name": ["Lyon", "Nice"]}).save("towns.index")
        """
        table = self._fitted.table
        if not all(isinstance(column, str) for column in self._by):
            raise InvalidParameterError(
                f"cannot save the expression in by={list(map(str, self._by))}; add it as a column, and pass its name"
            )
        if object_columns := [column.name for column in table.frame if column.dtype == pl.Object]:
            raise InvalidDataError(
                f'cannot save the Python objects in column "{object_columns[0]}"; drop it or cast to text'
            )
        entries = {
            "on": self._fitted.nodes.on,
            "by": self._by,
            "measure": str(self.measure),
            "json_lists": table.json_lists,
            **serialization.serialize_rules(self._rules),
        }
        frames = {"table": table.frame} | serialization.build_cost_frames(self.measure)
        write_model_directory(path, INDEX_FORMAT, entries, frames)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved index, and prepare its table again. No code is run from the directory.

        Parameters
        ----------
        path : path
            A directory that `save` wrote.

        Returns
        -------
        Index
            An index that returns the same results as the one that was saved.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.Index({"name": ["Lyon", "Nice"]}, measure="osa").save("towns.index")
        >>> pn.Index.load("towns.index").nearest("Lion").rows()
        [('Lyon', 1.0)]
        """
        store = load_model(path, INDEX_FORMAT)
        manifest = store.manifest
        with store.report_inconsistency():
            table = Table(store.read_table("table"), "the index", manifest["json_lists"])
            measure, rules = serialization.read_measure(store, manifest["measure"]), serialization.parse_rules(manifest)
            if not isinstance(rules, str | Rules):
                raise DamagedStoreError(f'{store.directory / MANIFEST_FILENAME} is damaged: the key "fold" must be 2')
            return cls(table, on=manifest["on"], measure=measure, normalize=rules, by=manifest["by"])

    def _parse_block_key(self, by: object) -> tuple[Hashable, ...]:
        """Return the block's value for each `by` column."""
        if not self._by:
            if by is not None:
                raise InvalidParameterError(f"by={by!r} requires an index that was built with by; omit it")
            return ()
        values = by if isinstance(by, tuple | list) else [by]
        if by is None or len(values) != len(self._by) or not all(isinstance(value, Hashable) for value in values):
            columns = ", ".join(f'"{key.name}"' for key in self._fitted.keys)
            raise InvalidParameterError(f"by={by!r} does not identify a block; pass one scalar for each of {columns}")
        return tuple(values)

    def _to_knn_neighborhood(self, neighborhood: Neighborhood) -> Neighborhood:
        """Add an unreachable k, so that one k-NN index serves every radius instead of one index per radius."""
        max_distance, measure = neighborhood.max_distance, self.measure
        if neighborhood.k or max_distance is None or not measure.index_supports_knn:
            return neighborhood
        if max_distance + 2 * TOLERANCE >= measure.maximum:  # Values with nothing in common are never "nearest".
            return neighborhood
        return Neighborhood(max_distance, k=len(self) + 1)

    def _build_query(self, query: LookupValue, key: tuple[Hashable, ...], neighborhood: Neighborhood) -> SearchQuery:
        fitted = self._fitted
        if isinstance(query, str) and (search_query := fitted.build_name_query(query, key, neighborhood)):
            return search_query
        row, on = self._to_query_table(query)
        keys = [_to_key_series(column, value) for column, value in zip(fitted.keys, key, strict=True)]
        return fitted.build_query(row, Comparison(on=on, by=keys), neighborhood, Execution())

    def _to_query_table(self, query: LookupValue) -> tuple[Table, On | None]:
        """Return `query` as a one-row table, and the columns to compare."""
        nodes = self._fitted.nodes
        if isinstance(query, Mapping):
            return Table.from_source({name: [value] for name, value in query.items()}, "the query"), nodes.on
        if _is_blank(query):
            return Table(self._fitted.table.frame.clear(1)), nodes.on
        if not self.measure.uses_only_on_column:
            raise InvalidParameterError(f"{self.measure} reads columns by name; pass query as a dict of their values")
        if isinstance(query, np.ndarray | pl.Series | tuple):
            query = convert_to_series(query, "query").to_list()
        return Table.from_source({"query": [query]}, "the query"), "query"


def get_fitted_table(index: Index, comparison: Comparison, *, has_rules: bool) -> FittedTable:
    """Return the index's table, rejecting conflicting options. `has_rules` is whether `normalize` was passed."""
    fitted, on = index._fitted, index._fitted.nodes.on
    right_on, measure, by = comparison.right_on, comparison.measure, comparison.by
    conflicts = {
        "right_on": right_on is not None and ensure_list(right_on) != ensure_list(on),
        "measure": measure is not None and not _is_same_measure(parse_measure(measure), index.measure),
        "normalize": has_rules and comparison.normalize != index._rules,
        "by": by is not None and not _are_same_columns(ensure_list(by), index._by),
    }
    indexed = {"right_on": on, "measure": index.measure, "normalize": index._rules, "by": index._by or None}
    for name, is_different in conflicts.items():
        if is_different:
            raise InvalidParameterError(
                f"{name}={getattr(comparison, name)!r} conflicts with the index, which has {indexed[name]!r}; "
                f"omit {name}, or build another index"
            )
    return fitted


def _is_same_measure(a: Measure, b: Measure) -> bool:
    cost_tables = zip(collect_cost_tables(a), collect_cost_tables(b), strict=True)
    return str(a) == str(b) and all(x.equals(y) for x, y in cost_tables)


def _are_same_columns(a: list[str | pl.Expr | pl.Series], b: list[str | pl.Expr | pl.Series]) -> bool:
    def is_same_column(x: object, y: object) -> bool:
        if isinstance(x, pl.Expr) and isinstance(y, pl.Expr):
            return x.meta.eq(y)
        return isinstance(x, str) and isinstance(y, str) and x == y

    return len(a) == len(b) and all(map(is_same_column, a, b, strict=False))


def _is_blank(query: LookupValue) -> bool:
    """Return whether `query` is None, NaN (pandas' null) or empty."""
    if isinstance(query, Sized):
        return len(query) == 0
    return query is None or query != query


def _to_key_series(column: pl.Series, value: object) -> pl.Series:
    """Wrap `value` in a series named after `column`. A null also takes its dtype."""
    return column.clear(1) if value is None else convert_to_series([value], column.name)


def _search_single_source(query: SearchQuery) -> Pairs:
    """Search with at most one source. The pairs are sorted by distance, and may extend beyond the kth."""
    sources = np.arange(len(query.sources), dtype=np.uint32)
    if not len(sources) or not len(query.targets):
        return Pairs.make_empty()
    if query.scorer.measure.index_supports_knn:  # Planning would cost more than the search.
        index = get_or_build_route(query, PlanStep("index", query.radius))
        pairs = Pairs.from_batches(index.iter_pairs(sources))
    else:
        pairs = plan_search(query).find_pairs(query, sources)
    return sort_by_distance(pairs) if len(pairs.source) > 1 else pairs

"""A table that is read and fitted once, and the queries that reuse it.

A scorer's indexes store the targets' block IDs. An ordinary search assigns IDs over both sides together, so they
would change with the sources. Here the targets' IDs are fixed, and source keys are mapped onto them.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from paronym.measures import Columns, Texts
from paronym.measures.access_methods import PairFilter
from paronym.measures.texts import MAX_VALUE_LENGTH
from paronym.nodes import Comparison, Nodes, assign_block_ids, read_nodes
from paronym.nodes.factorize import rank_distinct_keys
from paronym.nodes.model import build_named_frame
from paronym.normalization import LegacyRules
from paronym.normalization.scalar import normalize_scalar
from paronym.search import Execution, Neighborhood, SearchQuery
from paronym.tables import Table, align_key_columns


class BlockIdQuery(SearchQuery):
    """A query between nodes whose block keys, if any, are already block IDs."""

    @cached_property
    def pair_filter(self) -> PairFilter:
        return PairFilter(_get_block_ids(self.sources), _get_block_ids(self.targets), k=self.neighborhood.k)


def _get_block_ids(nodes: Nodes) -> np.ndarray:
    if not nodes.blocks.width:
        return np.zeros(len(nodes), np.uint32)
    return nodes.blocks.to_series().to_numpy(writable=True)


class FittedTable:
    def __init__(self, table: Table, comparison: Comparison) -> None:
        self.table, self.comparison = table, comparison
        self.keys: list[pl.Series] = []  # The values of each `by` column, with one entry for each block.
        self.key_blocks = pl.Series(dtype=pl.UInt32)  # Each entry's block ID; null if any of its keys is null.
        row_blocks = []
        if keys := table.read_keys(comparison.by):
            row_blocks = [rank_distinct_keys(keys)[0]]
            distinct = pl.DataFrame({str(n): key for n, key in enumerate(keys)}).to_struct().is_first_distinct()
            self.keys, self.key_blocks = [key.filter(distinct) for key in keys], row_blocks[0].filter(distinct)
        self.nodes = read_nodes(table, replace(comparison, by=row_blocks))
        self.scorer = self.nodes.fit_scorer()

    def build_query(
        self, left: Table, requested: Comparison, neighborhood: Neighborhood, execution: Execution
    ) -> SearchQuery:
        """Build the query for the rows of `left`. Only `on`, `by` and `numbers` are read from `requested`."""
        on = self.nodes.on if requested.on is None and left.frame.width > 1 else requested.on
        keys = left.read_keys(self.comparison.by if requested.by is None else requested.by)
        comparison = replace(self.comparison, measure=self.nodes.measure, numbers=requested.numbers)
        if requested.numbers == "ignore" and (blocks := self._find_row_blocks(keys)) is not None:
            sources = read_nodes(left, replace(comparison, on=on, by=blocks))
            return self._build_node_query(sources, neighborhood, execution)
        # The indexed blocks do not apply to this query, so the targets are read again.
        key_pairs = [align_key_columns(*pair) for pair in zip(keys, self.table.read_keys(comparison.by), strict=True)]
        sources = read_nodes(left, replace(comparison, on=on, by=[source_keys for source_keys, _ in key_pairs]))
        targets = read_nodes(self.table, replace(comparison, by=[target_keys for _, target_keys in key_pairs]))
        return SearchQuery.from_nodes(sources, targets, neighborhood, execution, k_counts_rows=True)

    def build_name_query(self, name: str, key: tuple[object, ...], neighborhood: Neighborhood) -> SearchQuery | None:
        """Build the query for `name` without reading a table, or None unless it is plain text in a known block."""
        rules, block = self.comparison.normalize, self._block_id_by_key.get(key)
        assert not isinstance(rules, LegacyRules)
        if self._template_node is None or (key and block is None):
            return None
        normalized = normalize_scalar(name, rules)
        if not 0 < len(normalized) <= MAX_VALUE_LENGTH:
            return None
        source = replace(self._template_node, columns=Columns.from_texts(Texts(pl.Series([normalized]))))
        if key:
            source.blocks = pl.Series([block], dtype=pl.UInt32).to_frame()
        return self._build_node_query(source, neighborhood, Execution())

    def _build_node_query(self, sources: Nodes, neighborhood: Neighborhood, execution: Execution) -> SearchQuery:
        scorer = self.scorer
        return BlockIdQuery.from_nodes(sources, self.nodes, neighborhood, execution, scorer=scorer, k_counts_rows=True)

    def _find_row_blocks(self, keys: list[pl.Series]) -> list[pl.Series] | None:
        """Map `keys` to a column of block IDs, with null for a block that the targets lack.

        Return None if aligning the key types merges target blocks, as an integer key does "1" and "01".
        """
        if not keys:
            return []
        key_pairs = [align_key_columns(*pair) for pair in zip(keys, self.keys, strict=True)]
        sides = (build_named_frame(list(side), [key.name for key in keys]) for side in zip(*key_pairs, strict=True))
        source_ids, target_ids = (pl.Series(ids, nan_to_null=True) for ids in assign_block_ids(*sides))
        is_block = target_ids.is_not_null()
        target_ids, blocks = target_ids.filter(is_block), self.key_blocks.filter(is_block)
        if target_ids.is_duplicated().any():
            return None
        return [source_ids.replace_strict(target_ids, blocks, default=None, return_dtype=pl.UInt32)]

    @cached_property
    def _block_id_by_key(self) -> dict[tuple[object, ...], int | None]:
        if not self.keys or any(key.dtype.is_nested() for key in self.keys):
            return {}
        return dict(zip(zip(*self.keys, strict=True), self.key_blocks, strict=True))

    @cached_property
    def _template_node(self) -> Nodes | None:
        """A single node to copy for each queried name; None unless the measure compares only names."""
        nodes = self.nodes
        if len(nodes) and nodes.measure.uses_only_on_column and nodes.texts.states is None:
            return nodes.take_subset(np.zeros(1, np.uint32))
        return None

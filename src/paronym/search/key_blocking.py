"""Key-based blocking in DuckDB: a measure's SQL maps values to keys, and sql/blocks.sql groups the nodes by key."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
lazy from duckdb import DuckDBPyConnection

from paronym.measures.access_methods import BlockingKeys, PairFilter
from paronym.pairs import Pairs
from paronym.runtime import resources
from paronym.runtime.memory import get_memory_budget, open_temporary_database
from paronym.search.blocks import Blocks
from paronym.search.query import SearchQuery

NODE_KEY_BYTES = 2_000  # The approximate size of one node's keys in DuckDB.


class BlockingRoute:
    """A route over precomputed blocks of candidates."""

    def __init__(self, query: SearchQuery, radius: float, blocks: Blocks) -> None:
        self.query, self.radius, self.blocks = query, radius, blocks

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        is_selected = np.zeros(self.query.pair_filter.source_count, bool)
        is_selected[sources] = True
        blocks, radii = self.blocks.filter_sources(is_selected), np.full(len(is_selected), self.radius)
        return blocks.score_candidates(self.query.scorer, self.query.pair_filter, radii, self.query.pair_capacity)

    def estimate_cost(self, sources: np.ndarray) -> float:
        return float(self._cost_by_source[sources].sum())

    @cached_property
    def _cost_by_source(self) -> np.ndarray:
        return self.blocks.estimate_source_costs(self.query.scorer, self.query.pair_filter, np.inf)


def build_key_blocks(query: SearchQuery, key_sets: list[BlockingKeys]) -> Blocks:
    """Build a block for each key that a source and a target share."""
    pair_filter = query.pair_filter
    required_bytes = NODE_KEY_BYTES * (pair_filter.source_count + pair_filter.target_count)
    with open_temporary_database(get_memory_budget(query.execution.memory_limit, required_bytes)) as connection:
        blocks = pl.concat(_run_blocking_query(connection, pair_filter, keys) for keys in key_sets)
    sources, targets = (blocks[side].explode().to_numpy() for side in ("sources", "targets"))
    if not pair_filter.is_self_join:  # In DuckDB, source ids follow the target ids.
        sources = sources - np.uint32(pair_filter.target_count)
    block_ids = np.arange(blocks.height).repeat(blocks["sources"].list.len().to_numpy())
    starts = np.concatenate([[0], np.cumsum(blocks["targets"].list.len().to_numpy(), dtype=np.int64)])
    return Blocks(sources, block_ids, targets, starts)


def _run_blocking_query(connection: DuckDBPyConnection, pair_filter: PairFilter, keys: BlockingKeys) -> pl.DataFrame:
    def build_side(values: pl.Series, blocks: np.ndarray, is_source: bool, is_target: bool) -> pl.DataFrame:
        return pl.DataFrame({"block": blocks, "value": values}).with_columns(is_source=is_source, is_target=is_target)

    nodes = build_side(keys.targets, pair_filter.target_blocks, pair_filter.is_self_join, True)
    if not pair_filter.is_self_join:
        nodes = pl.concat([nodes, build_side(keys.sources, pair_filter.source_blocks, True, False)])
    for name, table in {"nodes": nodes.with_row_index("node"), **keys.tables}.items():
        connection.register(name, table)
    connection.execute(resources.read_sql_scripts(*keys.sql_steps, "blocks"))
    return connection.sql(f"WITH keys AS ({keys.query}) FROM pn_blocks('keys')", params=keys.parameters).pl()

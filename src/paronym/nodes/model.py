"""`Nodes`: a table's distinct normalized values, numbered in sorted order, and the mapping to its rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from paronym.measures import Columns, Measure, Scorer, Texts
from paronym.normalization import Normalization
from paronym.normalization.qualifiers import encode_qualifiers
from paronym.options import Numbers
from paronym.tables import On


@dataclass(eq=False)
class Nodes:
    measure: Measure
    normalize: Normalization
    numbers: Numbers
    on: On | None  # None if the measure names all its columns, or if an edge store omits it.

    # Per node.
    columns: Columns
    blocks: pl.DataFrame  # It has no columns if there is one block.
    weights: np.ndarray
    row_counts: np.ndarray

    # Per input row.
    row_nodes: pl.Series  # Null for a row with no node.
    row_weights: pl.Series
    row_spellings: pl.Series | None = None

    _spellings: pl.Series | None = None  # Per node. Computed lazily, because most jobs display none.

    def __len__(self) -> int:
        return len(self.row_counts)

    @property
    def texts(self) -> Texts:
        """The names or sequences of the `on` column."""
        return self.columns.get_texts()

    def get_values(self, nodes: np.ndarray | None = None) -> pl.Series:
        """Return the normalized values of `nodes` (default: all), as structs if the measure reads several columns."""
        columns = self.columns if nodes is None else self.columns.take_nodes(nodes)
        series = [column.to_series() if isinstance(column, Texts) else pl.Series(column) for column in columns]
        if len(series) == 1:
            return series[0].alias("value")
        on = self.on if isinstance(self.on, str) else " + ".join(self.on or ["value"])
        return build_named_frame(series, [column.name or on for column in self.measure.columns]).to_struct("value")

    def get_spellings(self, nodes: np.ndarray | None = None) -> pl.Series:
        """Return the most frequent original spelling of `nodes` (default: all), for display."""
        if self._spellings is None and self.row_spellings is not None:
            self._spellings = _find_modal_spellings(self.row_spellings, self.row_nodes, self.row_weights)
        if self._spellings is None:
            return self.get_values(nodes)
        return self._spellings if nodes is None else self._spellings.gather(nodes)

    def concat_text_columns(self) -> pl.Series | None:
        """Concatenate each node's text columns. Return None if there are only sequences or coordinates."""
        names = [column.text for column in self.columns if isinstance(column, Texts) and column.states is None]
        return pl.select(pl.concat_str(names, separator=" ")).to_series() if names else None

    @cached_property
    def qualifiers(self) -> np.ndarray | None:
        """Each node's result of `encode_qualifiers`, or None unless `numbers="match"`."""
        if self.numbers == "ignore" or (names := self.concat_text_columns()) is None:
            return None
        return encode_qualifiers(names, self.get_spellings())

    @cached_property
    def frame(self) -> pl.DataFrame:
        frame = pl.DataFrame({"value": self.get_values(), "weight": self.weights}).with_row_index("node")
        return frame.with_columns(self.blocks.to_struct("block")) if self.blocks.width else frame

    def fit_scorer(self, measure: Measure | None = None) -> Scorer:
        """Fit `measure` (default: `self.measure`), which must read the same columns, on the nodes."""
        return (measure or self.measure).fit_scorer(self.columns, self.weights.astype(np.float64))

    def take_subset(self, nodes: np.ndarray) -> Nodes:
        """Return `nodes` as the sources of a search, each with one row of weight 1."""
        ones = np.ones(len(nodes), np.int64)
        return replace(
            self,
            columns=self.columns.take_nodes(nodes),
            blocks=self.blocks[nodes] if self.blocks.width else self.blocks,
            weights=ones,
            row_counts=ones,
            row_nodes=pl.int_range(len(nodes), dtype=pl.UInt32, eager=True),
            row_weights=pl.Series(ones),
            row_spellings=None,
            _spellings=None,
        )

    def expand_to_rows(self, node_values: np.ndarray | pl.Series, name: str) -> pl.Series:
        return pl.Series(name, node_values).gather(self.row_nodes)

    def get_row_node_array(self) -> np.ndarray:
        """Return each row's node ID, with `len(self)` for a row that has no node."""
        row_nodes = self.row_nodes.fill_null(len(self)) if self.row_nodes.has_nulls() else self.row_nodes
        return row_nodes.to_numpy()

    @cached_property
    def rows_by_node(self) -> tuple[np.ndarray, np.ndarray]:
        """The row indices, stably sorted by node, and each node's start offset in them."""
        return np.argsort(self.get_row_node_array(), kind="stable"), np.cumsum(self.row_counts) - self.row_counts

    def find_representative_rows(self) -> np.ndarray:
        """Return, for each node, the first row with its most frequent spelling."""
        rows = self.row_nodes.to_frame().with_row_index()
        if self.row_spellings is not None and self.row_counts.max(initial=0) > 1:
            rows = rows.filter(self.row_spellings.eq_missing(self.get_spellings().gather(self.row_nodes)))
        row_indices, node_ids = (column.to_numpy() for column in rows.drop_nulls())
        first_rows = np.full(len(self), len(self.row_nodes), np.uint32)
        np.minimum.at(first_rows, node_ids, row_indices)
        return first_rows


def build_named_frame(columns: list[pl.Series], names: list[str]) -> pl.DataFrame:
    """Build a frame with `names`, appending the column index to a duplicate name."""
    unique_names = [f"{name}_{index}" if name in names[:index] else name for index, name in enumerate(names)]
    return pl.DataFrame(dict(zip(unique_names, columns, strict=True)))


def _find_modal_spellings(spellings: pl.Series, row_nodes: pl.Series, weights: pl.Series) -> pl.Series:
    occurrences = pl.LazyFrame({"node": row_nodes, "spelling": spellings, "weight": weights}).drop_nulls("node")
    totals = occurrences.group_by("node", "spelling").agg(pl.col("weight").sum())
    ranked = totals.sort("node", "weight", "spelling", descending=[False, True, False], nulls_last=True)
    return ranked.filter(pl.col("node").is_first_distinct()).collect()["spelling"]

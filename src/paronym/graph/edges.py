"""`Edges`: the close pairs of a table's nodes, in memory or in Parquet parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
lazy from html import escape

import numpy as np
import polars as pl
lazy from scipy import sparse

from paronym.errors import InvalidParameterError
from paronym.measures import Measure, Scorer
from paronym.nodes import Nodes
from paronym.normalization import LegacyRules, Rules
from paronym.pairs import TOLERANCE, Pairs
from paronym.runtime.fork import check_not_forked
from paronym.search import Neighborhood
from paronym.storage.edge_parts import read_part


@dataclass(eq=False, repr=False)
class Graph:
    """A table's nodes and their measure: the base class of `Edges` and `AllPairs`."""

    sources: Nodes

    @property
    def measure(self) -> Measure:
        """The measure, whose `str` is its text form."""
        return self.sources.measure

    @property
    def normalize(self) -> str | Rules:
        """The rules by which the names were normalized."""
        rules = self.sources.normalize
        return rules.rules if isinstance(rules, LegacyRules) else rules

    @property
    def nodes(self) -> pl.DataFrame:
        """`node`, `value` (normalized) and `weight`; with `by`, also `block`."""
        return self.sources.frame

    @property
    def rows(self) -> pl.DataFrame:
        """Each input row's `node`, which is null if the row has no value."""
        return self.sources.row_nodes.to_frame()

    @property
    def spellings(self) -> pl.Series:
        """Each node's most frequent original spelling."""
        return self.sources.get_spellings()

    @cached_property
    def scorer(self) -> Scorer:
        """The measure, fitted on the nodes."""
        return self.sources.fit_scorer()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>{self.preview()._repr_html_()}"

    def preview(self, n: int = 10) -> pl.DataFrame:
        """Return the first `n` nodes or, for `Edges`, the first `n` pairs in their original spelling.

        Parameters
        ----------
        n : int
            The number of rows.

        Returns
        -------
        polars.DataFrame
            One row per node or pair.
        """
        return self.nodes.head(n)


@dataclass(eq=False, repr=False)
class Edges(Graph):
    """Pairs of nodes with their distance. `pn.edges` and `pn.read_edges` create these.

    Attributes
    ----------
    count : int
        The number of pairs.
    route : str
        The routes that found them, such as "index" or "index+exhaustive".
    approximate : bool
        Whether pairs may be missing, because MinHash was used.
    """

    targets: Nodes
    neighborhood: Neighborhood
    approximate: bool
    route: str
    parts: Sequence[Pairs | Path]
    count: int

    @property
    def max_distance(self) -> float | None:
        """The requested maximum distance, if any."""
        return self.neighborhood.max_distance

    @property
    def k(self) -> int | None:
        """The requested number of nearest neighbors, if any."""
        return self.neighborhood.k

    @property
    def pairs(self) -> pl.LazyFrame:
        """`source`, `target` and `distance`, sorted by source."""
        files = [part for part in self.parts if isinstance(part, Path)]
        if files:
            return pl.scan_parquet(files, glob=False)
        return pl.concat((part.to_frame() for part in self.batches()), rechunk=False).lazy()

    @property
    def right_nodes(self) -> pl.DataFrame | None:
        """The nodes to which `target` refers, or None within one table."""
        return None if self.targets is self.sources else self.targets.frame

    @property
    def right_rows(self) -> pl.DataFrame | None:
        """Each right row's `node`, or None within one table."""
        return None if self.targets is self.sources else self.targets.row_nodes.to_frame()

    def named(self, pairs: pl.DataFrame | None = None) -> pl.DataFrame:
        """Return the pairs in their original spelling.

        Parameters
        ----------
        pairs : polars.DataFrame, optional
            Some rows of `self.pairs`. By default, all of them.

        Returns
        -------
        polars.DataFrame
            `a`, `b` and `distance`, where a node is shown by its most frequent spelling.
        """
        pairs = self.pairs.collect() if pairs is None else pairs
        a = self.sources.get_spellings(pairs["source"].to_numpy())
        b = self.targets.get_spellings(pairs["target"].to_numpy())
        return pl.DataFrame({"a": a, "b": b, "distance": pairs["distance"]})

    def to_scipy(self) -> sparse.csr_array:
        """Return the distances as a sparse matrix.

        Returns
        -------
        scipy.sparse.csr_array
            A row for each source and a column for each target. Within one table, a `max_distance` alone
            fills both triangles. A distance of 0 is an explicit zero, which sparse arithmetic would drop.
        """
        rows, cols, distances = Pairs.from_batches(self.both_ways())
        shape = (len(self.sources), len(self.targets))
        return sparse.csr_array((distances, (rows.view(np.int32), cols.view(np.int32))), shape=shape)

    def batches(self, radius: float | None = None) -> Iterator[Pairs]:
        """Read the pairs one part at a time, so that they need not fit in memory.

        Parameters
        ----------
        radius : float, optional
            Omit the pairs beyond this distance.

        Yields
        ------
        Pairs
            The NumPy arrays `source`, `target` and `distance`. All of a source's pairs are in one part.
        """
        for part in self.parts:
            pairs = read_part(part, self.k) if isinstance(part, Path) else part
            yield pairs if radius is None else pairs.filter_by_radius(radius + TOLERANCE)

    def both_ways(self) -> Iterator[Pairs]:
        """Read the pairs as `batches` does, but in both directions if each is stored only once.

        Yields
        ------
        Pairs
            Each part, followed by the same part with `source` and `target` swapped.
        """
        for pairs in self.batches():
            yield pairs
            if self.targets is self.sources and self.k is None:
                yield pairs.swap_endpoints()

    def collect(self) -> Pairs:
        """Read all the pairs at once.

        Returns
        -------
        Pairs
            The NumPy arrays `source`, `target` and `distance`.
        """
        return Pairs.from_batches(self.batches())

    def preview(self, n: int = 10) -> pl.DataFrame:
        return self.named(self.pairs.head(n).collect())

    def __repr__(self) -> str:
        nodes = f"{len(self.sources):,}"
        if self.targets is not self.sources:
            nodes += f" and {len(self.targets):,}"
        details = [str(self.measure)]
        if self.max_distance is not None:
            details.append(f"within {self.max_distance:g}")
        if self.k is not None:
            details.append(f"{self.k} nearest")
        if self.approximate:
            details.append("approximate")
        return f"Edges: {self.count:,} pairs of {nodes} nodes; {', '.join(details)}"


def require_radius_graph(edges: Edges, caller: str, option: str = "", radius: float | None = None) -> float:
    """Return `edges.max_distance`, or raise unless `edges` contain every pair of one table within `radius`."""
    require_single_table(edges, caller)
    if edges.k is not None or edges.max_distance is None:
        raise InvalidParameterError(f"{caller} requires edges built with max_distance and no k, not k={edges.k}")
    if radius is not None and radius > edges.max_distance + TOLERANCE:
        raise InvalidParameterError(
            f"{option}={radius} exceeds the edges' max_distance={edges.max_distance}; "
            f"rebuild them with max_distance={radius}"
        )
    return edges.max_distance


def require_single_table(source: object, caller: str) -> Graph:
    check_not_forked()
    if not isinstance(source, Graph):
        raise InvalidParameterError(
            f"{caller} requires the result of pn.edges, pn.all_pairs or pn.from_matrix, not {type(source).__name__}"
        )
    if isinstance(source, Edges) and source.targets is not source.sources:
        raise InvalidParameterError(f"{caller} requires edges within one table; build them with right=None")
    return source

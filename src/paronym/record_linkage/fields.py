"""`Field`: one compared value of every record, with its term frequencies."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.pairs import concat_ranges, mark_run_starts
from paronym.record_linkage.columns import has_lists, split_lists
from paronym.record_linkage.comparisons import EQUAL, NULL, ColumnComparison
from paronym.record_linkage.schema import FieldSpec

MAX_LOOKUP_SIZE = 4_000_000  # With at most this many pairs of values, each distinct pair is compared once.
REPEAT_PSEUDOCOUNT = 20


class FieldVectors(NamedTuple):
    """One field's comparison of some pairs of records."""

    levels: np.ndarray
    log_frequencies: np.ndarray  # The log probability of this agreement by chance; -inf if the level has none.


class Field:
    """Comparisons run on the distinct values. A record has one value, or none, or several if the column has lists."""

    def __init__(self, spec: FieldSpec, cells: pl.Series, cell_ids: np.ndarray) -> None:
        """`cells` is sorted and distinct. `cell_ids` has each record's index in it, or -1 for null."""
        self.spec, self.cells, self.cell_ids = spec, cells, cell_ids
        self.is_filled = cell_ids >= 0
        self.is_list = has_lists(cells)

    def __reduce__(self) -> tuple[type, tuple[FieldSpec, pl.Series, np.ndarray]]:
        return Field, (self.spec, self.cells, self.cell_ids)  # A worker rebuilds the cached attributes.

    @cached_property
    def comparison(self) -> ColumnComparison:
        values = self._elements.unique().sort() if self.is_list else self.cells
        return self.spec.comparison_class(values)

    @cached_property
    def _elements(self) -> pl.Series:
        return split_lists(self.cells).explode()

    @cached_property
    def _element_index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The value ID of every element, and each cell's offset and length in those."""
        lengths = split_lists(self.cells).list.len().to_numpy().astype(np.int64)
        return self._elements.rank("dense").to_numpy() - 1, np.cumsum(lengths) - lengths, lengths

    def list_values(self, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each value of `records`, which must be filled: its index in `records`, and its value ID."""
        cell_ids = self.cell_ids[records]
        if not self.is_list:
            return np.arange(len(records)), cell_ids
        value_ids, offsets, lengths = self._element_index
        indices = np.arange(len(records)).repeat(lengths[cell_ids])
        return indices, value_ids[concat_ranges(offsets[cell_ids], lengths[cell_ids])]

    def gather_text(self, texts: pl.Series | None = None) -> pl.Series:
        """Return each record's text. `texts` has one for each value, and defaults to the values themselves."""
        texts = self.comparison.values if texts is None else texts
        if self.is_list:
            value_ids, _, lengths = self._element_index
            elements = pl.DataFrame({"cell": np.arange(len(lengths)).repeat(lengths), "text": texts.gather(value_ids)})
            texts = elements.group_by("cell", maintain_order=True).agg(pl.col("text").str.join(" "))["text"]
        return texts.gather(pl.Series(self.cell_ids).replace(-1, None))

    @cached_property
    def value_hashes(self) -> np.ndarray:
        """Equal for values that differ only in spaces, in any field."""
        return self.comparison.unspaced.hash().to_numpy()

    @cached_property
    def record_hashes(self) -> np.ndarray:
        """Each record's entry of `value_hashes`; 0 for a null or a list."""
        return (
            np.zeros(len(self.cell_ids), np.uint64)
            if self.is_list
            else np.append(self.value_hashes, np.uint64(0))[self.cell_ids]
        )

    @cached_property
    def value_counts(self) -> np.ndarray:
        """The number of records that have each value, ignoring spaces."""
        _, value_ids = self.list_values(np.flatnonzero(self.is_filled))
        counts = pl.DataFrame(
            {"hash": self.value_hashes, "n": np.bincount(value_ids, minlength=len(self.value_hashes))}
        )
        return counts.select(pl.sum("n").over("hash")).to_series().to_numpy()

    @cached_property
    def _smoothed_count(self) -> float:
        """The number of filled records, increased where the table is too small to show how rare its values are."""
        filled_count = int(self.is_filled.sum())
        distinct_share = min(len(self.value_counts) / max(filled_count, 1), 1)
        return filled_count + max(self.comparison.typical_cardinality * distinct_share**2, 1)

    @cached_property
    def information(self) -> float:
        """The mean surprisal of the records' values, in which a null counts as 0."""
        frequencies = (self.value_counts - 1).clip(1) / self._smoothed_count
        return float(self.value_counts @ -np.log(frequencies) / max(len(self.cell_ids), 1))

    def compute_repeat_share(self) -> float:
        """Compute the share of values that another record has too.

        It scales the term frequencies, as in Good-Turing smoothing: if nearly every email address is unique, then two
        records are far less likely to share one by chance than its frequency suggests.
        """
        counts = self.value_counts
        return float((counts[counts > 1].sum() + REPEAT_PSEUDOCOUNT) / (counts.sum() + REPEAT_PSEUDOCOUNT))

    def compare_records(self, sources: np.ndarray, targets: np.ndarray) -> FieldVectors:
        """Compare pairs of records. Two lists get the best level of any two of their elements."""
        vectors = FieldVectors(np.full(len(sources), NULL, np.int8), np.full(len(sources), -np.inf, np.float16))
        filled = np.flatnonzero(self.is_filled[sources] & self.is_filled[targets])
        if not len(filled):
            return vectors
        source_indices, a = self.list_values(sources[filled])
        target_indices, b = self.list_values(targets[filled[source_indices]])
        pairs, a = filled[source_indices[target_indices]], a[target_indices]
        levels = self._compute_levels(a, b)
        if self.is_list:
            order = np.lexsort((self.value_counts[a], levels, pairs))
            best = order[mark_run_starts(pairs[order])]
            pairs, a, b, levels = pairs[best], a[best], b[best], levels[best]
        vectors.levels[pairs] = levels
        self._fill_log_frequencies(vectors.log_frequencies, pairs, a, b, levels)
        return vectors

    def _compute_levels(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        levels = np.full(len(a), EQUAL, np.int8)
        unequal = np.flatnonzero(self.value_hashes[a] != self.value_hashes[b])
        if not len(unequal):
            return levels
        a, b, value_count = a[unequal], b[unequal], len(self.value_hashes)
        if value_count**2 > min(MAX_LOOKUP_SIZE, 20 * len(a)):
            levels[unequal] = self.comparison.compute_levels(a, b)
            return levels
        keys, lookup = a * value_count + b, np.zeros(value_count**2, np.int8)
        lookup[keys] = 1
        distinct = np.flatnonzero(lookup)
        lookup[distinct] = self.comparison.compute_levels(*np.divmod(distinct, value_count))
        levels[unequal] = lookup[keys]
        return levels

    def _fill_log_frequencies(
        self, out: np.ndarray, pairs: np.ndarray, a: np.ndarray, b: np.ndarray, levels: np.ndarray
    ) -> None:
        """A near match is as likely by chance as the commoner value, or as the rarer one times its variant count."""
        variant_counts = np.array([1, *(level.variant_count for level in self.comparison.levels[1:])])[levels]
        weighted = np.flatnonzero(variant_counts)
        x, y = self.value_counts[a[weighted]] - 1, self.value_counts[b[weighted]] - 1
        counts = np.maximum(np.maximum(x, y), variant_counts[weighted] * np.minimum(x, y))
        out[pairs[weighted]] = np.log(np.minimum(counts.clip(1) / self._smoothed_count, 1))

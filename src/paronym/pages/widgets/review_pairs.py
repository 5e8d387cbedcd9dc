"""The payload of a review page: the selected pairs, their text diffs, and their CSV lines for download."""

import hashlib
import json
import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from paronym.charts import theme
from paronym.io.csv_writer import format_csv_lines
from paronym.nodes import Nodes
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.evidence import BIT, MIN_ADJUSTMENT_BITS, explain_columns
from paronym.record_linkage.label_rows import format_stored_cells
from paronym.record_linkage.labels import find_pair_labels
from paronym.record_linkage.pipeline import ScoredPairs
from paronym.tables import Table

MIN_REVIEW_PROBABILITY = 0.01
MAX_PAYLOAD_BYTES = 10_000_000  # Keeps the page small enough for mobile browsers.
MIN_DIFF_SIMILARITY = 0.4  # Below this, shared characters are coincidental, so the diff is by word.

DiffSegments = list[str]  # Alternating unchanged and changed substrings, starting with an unchanged one.
PairPayload = dict[str, Any]


class ReviewSide(NamedTuple):
    """The table on one side of the pairs. `key` is the column of its row indices, "a" or "b"."""

    key: str
    table: Table
    nodes: Nodes
    columns: list[str]  # The compared columns, then the display-only columns.

    def find_stored_columns(self) -> dict[str, int]:
        """Map the label file's headers to indices in `columns`. A column that is compared twice is stored once."""
        names = [self.table.get_column(name).name if self.table.has_column(name) else name for name in self.columns]
        return {f"{self.columns[index]}_{self.key}": index for index in map(names.index, names)}

    def gather_values(self, pairs: pl.DataFrame) -> pl.DataFrame:
        rows = Table(self.table.frame[pairs[self.key]], self.table.name)
        nulls = pl.Series(dtype=pl.String).clear(pairs.height)
        columns = [
            format_stored_cells(rows.read_values(name)) if rows.has_column(name) else nulls for name in self.columns
        ]
        return pl.DataFrame({f"{self.key}{i}": column for i, column in enumerate(columns)})

    def gather_nodes(self, pairs: pl.DataFrame) -> np.ndarray:
        return self.nodes.row_nodes.gather(pairs[self.key]).to_numpy()


class ReviewPairs:
    """A figure for `Page.section`: the `n` unlabeled pairs nearest to `min_probability`, then the labeled pairs."""

    def __init__(self, scored: ScoredPairs, a: ReviewSide, b: ReviewSide, min_probability: float, n: int) -> None:
        records, probability = scored.records, 1 - scored.pairs.distance
        is_unlabeled = find_pair_labels(records.labels, *scored.scorer.vectors[:2]) == NULL
        candidates = np.flatnonzero(is_unlabeled & (probability >= min(MIN_REVIEW_PROBABILITY, min_probability)))
        selected = candidates[np.argsort(abs(probability[candidates] - min_probability), kind="stable")[:n]]
        unlabeled = _truncate_payload(_serialize_candidates(scored, selected, a, b))

        self.candidate_count = len(candidates)
        self.match_count = int((probability[candidates] >= min_probability).sum())
        self.included_count, self.labeled_count = len(unlabeled), records.row_labels.height

        header = ["a", "b", "same", "with_copies", *a.find_stored_columns(), *b.find_stored_columns()]
        row_hashes = b"".join(
            side.row_spellings.hash().to_numpy().tobytes() for side in records.sides if side.row_spellings is not None
        )
        # Read by review.js. The browser stores the labels under `id`, a fingerprint of the input rows.
        self.payload: dict[str, object] = {
            "id": hashlib.sha256(row_hashes).hexdigest()[:32],
            "header": format_csv_lines(pl.DataFrame([header], orient="row"))[0],
            "csvColumnCount": len(header),
            "tables": [] if records.is_one_table else [a.table.name, b.table.name],
            "columns": [x if x == y else f"{x} / {y}" for x, y in zip(a.columns, b.columns, strict=True)],
            "pairs": unlabeled + _serialize_pairs(records.row_labels, a, b),
        }


def _serialize_candidates(scored: ScoredPairs, indices: np.ndarray, a: ReviewSide, b: ReviewSide) -> list[PairPayload]:
    """Serialize the pairs at `indices` with their evidence. A record's representative row stands for its duplicates."""
    a_rows = a.nodes.find_representative_rows()[scored.pairs.source[indices]]
    b_rows = b.nodes.find_representative_rows()[scored.pairs.target[indices]]
    if a.nodes is b.nodes:
        is_self_pair = a_rows == b_rows  # It stands for equal rows, of which the first two are shown.
        rows_by_node, starts = a.nodes.rows_by_node
        first = starts[scored.pairs.source[indices[is_self_pair]]]
        a_rows[is_self_pair], b_rows[is_self_pair] = rows_by_node[first], rows_by_node[first + 1]
        a_rows, b_rows = np.minimum(a_rows, b_rows), np.maximum(a_rows, b_rows)
    pairs = _serialize_pairs(pl.DataFrame({"a": a_rows, "b": b_rows}).with_columns(same=None, with_copies=True), a, b)
    explanation = scored.scorer.explain_pairs(indices)
    by_column = explain_columns(scored.scorer, indices, explanation)
    for i, pair in enumerate(pairs):
        pair["probability"] = round(1 - scored.pairs.distance[indices[i]], 6)
        pair["evidence"] = [(levels[i], round(float(bits[i]), 1)) for levels, bits in by_column]
        if abs(adjustment_bits := float(explanation.adjustments[i] / BIT)) >= MIN_ADJUSTMENT_BITS:
            pair["adjustment"] = (explanation.adjustment_labels[i], round(adjustment_bits, 1))
    return pairs


def _serialize_pairs(rows: pl.DataFrame, a: ReviewSide, b: ReviewSide) -> list[PairPayload]:
    if rows.is_empty():
        return []
    a_values, b_values = a.gather_values(rows), b.gather_values(rows)
    a_indices, b_indices = (list(side.find_stored_columns().values()) for side in (a, b))
    lines = format_csv_lines(a_values[:, a_indices].hstack(b_values[:, b_indices]))
    pairs = rows.with_columns(line=lines, copies=_count_duplicates(rows, a, b)).to_dicts()
    for i, pair in enumerate(pairs):
        pair["cells"] = list(map(compute_text_diff, a_values.row(i), b_values.row(i), strict=False))
    return pairs


def _count_duplicates(rows: pl.DataFrame, a: ReviewSide, b: ReviewSide) -> np.ndarray:
    """Count, for each pair, the other rows that equal one of its two."""
    a_nodes, b_nodes = a.gather_nodes(rows), b.gather_nodes(rows)
    is_self_pair = (a_nodes == b_nodes) & (a.nodes is b.nodes)
    return a.nodes.row_counts[a_nodes] + np.where(is_self_pair, 0, b.nodes.row_counts[b_nodes]) - 2


def _truncate_payload(pairs: list[PairPayload]) -> list[PairPayload]:
    sizes = [len(theme.escape_json(json.dumps(pair, ensure_ascii=False)).encode()) for pair in pairs]
    return pairs[: np.searchsorted(np.cumsum(sizes), MAX_PAYLOAD_BYTES)]


def compute_text_diff(a: str | None, b: str | None) -> tuple[DiffSegments, DiffSegments]:
    """Compute a case-insensitive diff of `a` and `b`: by character if they are similar, and otherwise by word."""
    if not a or not b:
        return [a or ""], [b or ""]
    lower_a, lower_b = ("".join(char.lower()[0] for char in text) for text in (a, b))
    is_substring = lower_a in lower_b or lower_b in lower_a
    if not is_substring and Levenshtein.normalized_similarity(lower_a, lower_b) < MIN_DIFF_SIMILARITY:
        return _compute_word_diff(a, b), _compute_word_diff(b, a)
    diffs: tuple[DiffSegments, DiffSegments] = [""], [""]
    for edit in Levenshtein.opcodes(lower_a, lower_b):
        substrings = a[edit.src_start : edit.src_end], b[edit.dest_start : edit.dest_end]
        for segments, substring in zip(diffs, substrings, strict=True):
            ends_changed = len(segments) % 2 == 0
            if ends_changed == (edit.tag == "equal"):
                segments.append("")
            segments[-1] += substring
    return diffs


def _compute_word_diff(text: str, other: str) -> DiffSegments:
    other_words, segments = set(re.findall(r"\w+", other.lower())), [""]
    for i, token in enumerate(re.split(r"(\w+)", text)):  # Separators alternate with words.
        if i % 2 and token.lower() not in other_words:
            segments += [token, ""]
        else:
            segments[-1] += token
    return segments

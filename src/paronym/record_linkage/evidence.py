"""The evidence for scored pairs, by column and in bits."""

from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.record_linkage.comparison_vectors import compare_pairs
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.parameters import Explanation
from paronym.record_linkage.pipeline import Scorer

BIT = np.log(2)
MIN_ADJUSTMENT_BITS = 0.05  # A smaller adjustment is added to the prior.
_PRIOR = "(prior)"


class ColumnEvidence(NamedTuple):
    """One column's level and weight for each of some pairs."""

    levels: list[str | None]  # None if the column is compared together with an earlier one.
    bits: np.ndarray


def explain_columns(scorer: Scorer, indices: np.ndarray, explanation: Explanation) -> list[ColumnEvidence]:
    """Group the evidence by column. A full name has two fields, and a position is one field of two columns."""
    schema, columns = scorer.records.schema, []
    # The scorer skips the levels of a title.
    all_levels = compare_pairs(scorer.records.fields, *scorer.vectors.select_pairs(indices)[:2]).levels
    for column in range(len(schema.columns)):
        fields = [index for index in schema.display_order if min(schema.fields[index].columns) == column]
        level_rows = zip(*all_levels[fields], strict=True)
        levels = [_format_levels(scorer, fields, row) for row in level_rows] or [None] * len(indices)
        columns.append(ColumnEvidence(levels, explanation.field_weights[fields].sum(axis=0) / BIT))
    return columns


def build_evidence_frame(scorer: Scorer, indices: np.ndarray, rows: tuple[int, int]) -> pl.DataFrame:
    """Build the result of `MatchModel.evidence`. `indices` holds the index of the one pair, which has `rows`."""
    records, explanation = scorer.records, scorer.explain_pairs(indices)
    prior, adjustment = explanation.priors[0] / BIT, explanation.adjustments[0] / BIT
    is_adjusted = abs(adjustment) >= MIN_ADJUSTMENT_BITS
    a, b = (records.get_row_cells(row, is_target=bool(side)) for side, row in enumerate(rows))

    steps: list[tuple] = [(_PRIOR, None, None, "any two rows", prior if is_adjusted else prior + adjustment)]
    for index, (levels, bits) in enumerate(explain_columns(scorer, indices, explanation)):
        steps.append((records.schema.columns[index], a[index], b[index], levels[0] or "see above", bits[0]))
    if is_adjusted:
        steps.append((_PRIOR, None, None, explanation.adjustment_labels[0], adjustment))
    return pl.DataFrame(steps, {"column": str, "a": str, "b": str, "level": str, "weight": float}, orient="row")


def _format_levels(scorer: Scorer, fields: list[int], levels: tuple[int, ...]) -> str | None:
    specs = [scorer.records.schema.fields[index] for index in fields]
    names = [
        "null" if level == NULL else spec.comparison_class.levels[level].name
        for spec, level in zip(specs, levels, strict=True)
    ]
    if len(set(names)) == 1:
        return names[0]
    return ", ".join(spec.format_level(name) for spec, name in zip(specs, names, strict=True))

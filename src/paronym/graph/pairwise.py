"""The distance between two values, or between two columns row by row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.io.interchange import ColumnLike
from paronym.measures import Columns, Measure, Scorer, Texts, choose_default_measure, parse_measure
from paronym.nodes import Comparison, read_nodes, read_texts
from paronym.nodes.reading import Normalizer
from paronym.normalization import Rules
from paronym.options import add_option_docs
from paronym.tables import Table, to_series

Value = str | Sequence[object] | None


@add_option_docs
def distance(
    a: Value | pl.Expr,
    b: Value | pl.Expr,
    *,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    fit: ColumnLike | None = None,
) -> float | pl.Expr | None:
    """Compute the distance between two values, or between two columns row by row.

    Parameters
    ----------
    a, b : str, list or polars.Expr
        Two names or two sequences. Either may be an expression.
    fit : column, optional
        The values to learn from, for a measure that needs them: `tfidf` (the default for names),
        `dhd`, `chi2`, and any with learned costs, such as `om(costs=trate)`.
    {shared}

    Returns
    -------
    float, polars.Expr or None
        An expression if either side is one. The distance from a null, or from a name that is
        empty after normalization, is None.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.distance("Lyon", "lion", measure="levenshtein")
    1.0
    """
    measure = None if measure is None else parse_measure(measure)
    score = RowDistance(measure, normalize, None if fit is None else to_series(fit, "fit"))
    if not isinstance(a, pl.Expr) and not isinstance(b, pl.Expr):
        return score(to_series([a], "a"), to_series([b], "b"))[0]
    a, b = (side if isinstance(side, pl.Expr) else pl.lit(side) for side in (a, b))
    return pl.struct(a=a, b=b).map_batches(lambda sides: score(*sides.struct.unnest()), pl.Float64).alias("distance")


@dataclass
class RowDistance:
    """Row-wise distances between two columns, which may arrive in batches. The measure is fitted only once."""

    measure: str | Measure | None = None
    normalize: str | Rules = "fold"
    fit: pl.Series | None = None
    normalizer: Normalizer | None = None  # Overrides Polars, for a caller with a faster normalizer.
    _fitted_scorer: Scorer | None = None

    def __call__(self, a: pl.Series, b: pl.Series) -> pl.Series:
        result = np.full(len(a), np.nan)
        if max(a.null_count(), b.null_count()) < len(a):
            rows, texts = self.read_pairs(a, b)
            indices = np.arange(len(rows))
            result[rows] = self.build_scorer(texts).score_pairs(indices, indices + len(rows))
        return pl.Series("distance", result, nan_to_null=True)

    def read_pairs(self, a: pl.Series, b: pl.Series) -> tuple[np.ndarray, Texts]:
        """Return the rows in which both values are non-null, and those values: first from `a`, then from `b`."""
        values = _concat_sides(a, b)
        texts = read_texts(Table(values.to_frame(), "the arguments"), values, self.normalize, self.normalizer)
        has_a, has_b = texts.text.is_not_null().to_numpy().reshape(2, -1)
        rows = np.flatnonzero(has_a & has_b)
        return rows, texts[np.append(rows, rows + len(a))]

    def build_scorer(self, texts: Texts) -> Scorer:
        measure = parse_measure(self.measure or choose_default_measure(texts[np.arange(0)].to_series()))
        if not measure.uses_only_on_column:
            raise InvalidParameterError(f"measure={measure} reads several columns, so it requires a table; use pn.join")
        if not measure.is_data_dependent:
            return measure.fit_scorer(Columns.from_texts(texts), np.ones(len(texts)))
        if self.fit is None:
            raise InvalidParameterError(f'measure={measure} is learned from data; pass fit=, or use measure="cosine"')
        if self._fitted_scorer is None:
            nodes = read_nodes(self.fit.to_frame(), Comparison(measure=measure, normalize=self.normalize))
            self._fitted_scorer = nodes.fit_scorer()
        return self._fitted_scorer.with_values(Columns.from_texts(texts))


def _concat_sides(a: pl.Series, b: pl.Series) -> pl.Series:
    """Concatenate `a` and `b`, so that the sequences of both share one alphabet."""
    a, b = (Table(pl.DataFrame({"value": side}), "the arguments").read_values("value") for side in (a, b))
    if (a.dtype == pl.List) != (b.dtype == pl.List):
        raise InvalidDataError(f"cannot compare text with lists: a has the type {a.dtype} and b has {b.dtype}")
    return pl.concat([a.to_frame(), b.to_frame()], how="vertical_relaxed").to_series()

"""The UDFs that sql/scalar_functions.sql calls. DuckDB passes batches of up to 2,048 rows."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count

import numpy as np
import polars as pl
import pyarrow as pa
lazy from pyarrow.compute import replace_with_mask

import paronym as pn
from paronym.duckdb_functions import fit_cache
from paronym.duckdb_functions.udf import parse_json_options
from paronym.errors import InvalidParameterError
from paronym.io.from_duckdb import ArrowVector, convert_column
from paronym.measures import parse_measure
from paronym.normalization import Normalization
from paronym.normalization.expression import transliterate_to_ascii
lazy from paronym.graph.pairwise import RowDistance
lazy from paronym.normalization.lookup_table import fold_by_lookup

MAX_POLARS_FOLD_BATCHES = 32  # Polars folds the first batches, so that a small query does not load numba.
MAX_FOLD_CACHE_SIZE = 100_000
_batch_counter = count()
_fold_cache: dict[str, str | None] = {}


def fold_vector(names: ArrowVector) -> ArrowVector:
    if next(_batch_counter) < MAX_POLARS_FOLD_BATCHES:
        return _normalize_with_polars(pl.Series(names), "fold").to_arrow()
    folded, needs_fallback = fold_by_lookup(names)
    if not needs_fallback.any():
        return folded
    mask = pa.array(needs_fallback)
    return replace_with_mask(folded, mask, pa.array(_fold_with_cache(names.filter(mask).to_pylist()), folded.type))


def _fold_with_cache(names: list[str]) -> list[str | None]:
    """Fold the names that the lookup table does not cover. A join repeats the same ones in every batch."""
    global _fold_cache
    cache = _fold_cache  # Another thread may replace it.
    if misses := list({name for name in names if name not in cache}):
        cache.update(zip(misses, _normalize_with_polars(pl.Series(misses), "fold"), strict=True))
    if len(cache) > MAX_FOLD_CACHE_SIZE:
        _fold_cache = {}
    return [cache[name] for name in names]


def _normalize_with_polars(names: pl.Series, rules: Normalization) -> pl.Series:
    """Normalize each distinct name once. An empty result becomes null."""
    distinct = names.unique()
    normalized = distinct.to_frame("name").select(pn.normalize("name", rules).replace("", None)).to_series()
    return names.replace_strict(distinct, normalized)


def normalize_vector(names: ArrowVector, options: ArrowVector) -> ArrowVector:
    values, result = pl.Series(names), pl.Series([], dtype=pl.String).clear(len(names))
    for (options_json,), rows in _group_by_settings(options):
        result.scatter(rows, _normalize_with_polars(values.gather(rows), parse_json_options(options_json)["normalize"]))
    return result.to_arrow()


def compute_vector_distances(a: ArrowVector, b: ArrowVector, options: ArrowVector, fit: ArrowVector) -> ArrowVector:
    a, b, result = convert_column(a, "a"), convert_column(b, "b"), np.empty(len(options))
    for (options_json, key), rows in _group_by_settings(options, fit):
        result[rows] = _get_row_distance(options_json, key)(a.gather(rows), b.gather(rows))
    return pa.array(result, from_pandas=True)


@lru_cache(maxsize=8)
def _get_row_distance(options: str, key: str | None) -> RowDistance:
    fit = None if key is None else fit_cache.get_cached_list(key)
    return RowDistance(**parse_json_options(options), fit=fit, normalizer=_normalize_series)


def _normalize_series(names: pl.Series, rules: Normalization) -> pl.Series:
    if rules == "fold":
        return pl.Series(fold_vector(names.to_arrow(compat_level=pl.CompatLevel.oldest())))
    return _normalize_with_polars(names, rules)


def _group_by_settings(*settings: ArrowVector) -> Iterator[tuple[tuple[str, ...], pl.Series]]:
    """Yield each distinct combination of `settings` with its row indices, as any argument may vary by row."""
    frame = pl.DataFrame({str(i): pl.Series(setting).cast(pl.String) for i, setting in enumerate(settings)})
    for combination, rows in frame.with_row_index().partition_by(frame.columns, as_dict=True).items():
        yield combination, rows["index"]


def cache_fit_lists(fit: ArrowVector) -> ArrowVector:
    if fit.null_count == len(fit):
        return pa.nulls(len(fit), pa.string())
    lists = convert_column(fit, "fit")
    if lists.dtype not in (pl.List, pl.Array):
        raise InvalidParameterError(f"fit must be a list, not {lists.dtype}; pass (SELECT list(name) FROM …)")
    return pa.array(fit_cache.store_lists(lists).to_list(), pa.string())


def list_measure_columns(measures: ArrowVector) -> ArrowVector:
    names = [[column.name for column in parse_measure(text).columns if column.name] for text in measures.to_pylist()]
    return pa.array(names, pa.list_(pa.string()))


def transliterate_vector(names: ArrowVector) -> ArrowVector:
    return pa.array(transliterate_to_ascii(pl.Series(names, dtype=pl.String)).to_list(), pa.string())


def encode_phonetic_vector(names: ArrowVector, keys: ArrowVector) -> ArrowVector:
    rows = pl.DataFrame({"name": pl.Series(names), "key": pl.Series(keys)})
    cases = [pl.when(pl.col("key") == key).then(pn.phonetic("name", key)) for key in rows["key"].unique()]
    return pa.array(rows.select(pl.coalesce(cases)).to_series().to_list(), pa.string())

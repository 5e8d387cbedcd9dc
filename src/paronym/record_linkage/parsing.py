"""Parsing of columns into the canonical text of their fields."""

from functools import partial

import numpy as np
import polars as pl

from paronym.normalization import Normalization
from paronym.record_linkage.columns import LIST_SEPARATOR, Column, map_elements
from paronym.record_linkage.comparisons.base import set_null
from paronym.record_linkage.comparisons.person_name import split_person_names
from paronym.record_linkage.schema import FieldSpec, RecordSchema
from paronym.record_linkage.type_inference import NAME_TYPES, TITLE_TYPES
from paronym.runtime.parallel import map_parallel

# In a near-unique column, a value is a placeholder if it is this many times as frequent as that of the median row...
MIN_MEDIAN_RATIO = 20
MIN_PERCENTILE_RATIO = 5  # ...and as the value at the 99th percentile.


def parse_fields(columns: list[Column], schema: RecordSchema) -> list[pl.Series]:
    """Return each field's canonical text for the rows of all tables, with null for a placeholder."""
    parsed = map_parallel(lambda spec: parse_field(columns, spec, schema.get_field_rules(spec)), schema.fields)
    is_name = [spec.type_name in NAME_TYPES + TITLE_TYPES for spec in schema.fields]
    names = [values for values, flag in zip(parsed, is_name, strict=True) if flag]
    return [
        _remove_frequent_placeholders(values, names) if spec.comparison_class.is_near_unique and names else values
        for spec, values in zip(schema.fields, parsed, strict=True)
    ]


def parse_field(columns: list[Column], spec: FieldSpec, rules: Normalization) -> pl.Series:
    """Parse each table on its own, because each has its own conventions, such as the order of day and month."""
    sides = zip(*(columns[index].cells for index in spec.columns), strict=True)
    combined = [spec.comparison_class.combine_columns(list(side)) for side in sides]
    if spec.type_name == "title":  # The words of a title need no list.
        combined = [cells.str.replace_all(LIST_SEPARATOR, " ") for cells in combined]
    return pl.concat([map_elements(cells, partial(_parse_cells, spec=spec, rules=rules)) for cells in combined])


def _parse_cells(cells: pl.Series, spec: FieldSpec, rules: Normalization) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    if distinct.is_empty():
        return cells
    if spec.name_part is None:
        values = spec.comparison_class.parse_cells(distinct, rules)
    else:
        values = split_person_names(distinct, rules)[spec.name_part]
    return cells.replace_strict(distinct, values.str.strip_chars().replace("", None), return_dtype=pl.String)


def _remove_frequent_placeholders(values: pl.Series, names: list[pl.Series]) -> pl.Series:
    """Replace by null each value that is far more frequent than the others, and that unrelated names share."""
    counts = values.drop_nulls().alias("value").value_counts()
    if counts.height < 2:
        return values
    sizes = counts["count"].to_numpy()
    row_median = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
    threshold = max(MIN_MEDIAN_RATIO * row_median, MIN_PERCENTILE_RATIO * np.quantile(sizes, 0.99, method="lower"))
    for value in counts.filter(pl.col("count") >= threshold)["value"]:
        has_value = (values == value).fill_null(False)
        # The email address of a customer with many orders is frequent too, but it comes with one name.
        if all(_compute_mode_share(name.filter(has_value)) < 0.5 for name in names):
            values = set_null(values, has_value)
    return values


def _compute_mode_share(values: pl.Series) -> float:
    return int(values.drop_nulls().unique_counts().to_numpy().max(initial=0)) / len(values)

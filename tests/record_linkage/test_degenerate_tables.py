"""Record linkage of empty, tiny and all-null tables, and of columns with unexpected values or dtypes."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from linkage_samples import (
    dedupe_table,
    get_compared_columns,
    simulate_customers,
    simulate_products,
    simulate_suppliers,
)
from samples import mark_slow_except

import paronym as pn
from paronym.record_linkage.type_inference import TYPE_NAMES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TABLES = {"people": simulate_customers(20), "suppliers": simulate_suppliers(20), "products": simulate_products(20)}
UNSUITABLE_CELLS = [
    *["", " ", "?", "-", ",", "@", "+", "Jr", "Inc", "THE", "😀", "東京", "٣٤٥", "a\x00b", "a\x1eb", "word " * 300],
    *["0", "-1", "1e999", "nan", "9" * 40, "99/99/9999", "1,2,3", "1.2.3", "٢٠٢٠-٠١-٠٢", "Ann Lee", None],
]
TYPED_COLUMNS = [
    pl.Series([date(1980, 3, 24), date(1, 1, 1), None]),
    pl.Series([datetime(1980, 3, 24, 10, 30), datetime(2020, 1, 1), None]).dt.replace_time_zone("UTC"),
    pl.Series([time(10, 30), time(0, 0), None]),
    pl.Series([timedelta(days=3), timedelta(0), None]),
    pl.Series([1.5, float("nan"), float("inf")]),
    pl.Series([2**64 - 1, 0, None], dtype=pl.UInt64),
    pl.Series([Decimal("9.99"), Decimal("-1.50"), None]),
    pl.Series([True, False, None]),
    pl.Series(["red", "blue", None], dtype=pl.Categorical),
    pl.Series([["red", "blue"], [], None]),
    pl.Series([[1, 2], [None], [3]]),
    pl.Series([[date(1980, 3, 24), date(1990, 1, 2)], [], None]),
    pl.Series([[], [], []], dtype=pl.List(pl.Float64)),
    pl.Series([None, None, None]),
]

with_tables = pytest.mark.parametrize("table_name", mark_slow_except(TABLES, ["products"]))


def assert_valid_clusters(result, table):
    assert result.select(table.columns).equals(table)
    assert result["probability"].is_between(0, 1).fill_null(False).all()
    assert sorted(result.filter("is_canonical")["cluster"]) == list(range(result["cluster"].n_unique()))


@with_tables
@pytest.mark.parametrize("row_count", [0, 1])
def test_dedupe_accepts_fewer_than_two_rows(table_name, row_count):
    table = TABLES[table_name].head(row_count)
    result = dedupe_table(table)
    assert result.columns == [*table.columns, "cluster", "probability", "cluster_size", "is_canonical"]
    assert result.drop(table.columns).rows() == [(0, 1, 1, True)] * row_count


@with_tables
@pytest.mark.parametrize(("left_count", "right_count"), [(0, 0), (0, 5), (5, 0)])
def test_match_accepts_empty_side(table_name, left_count, right_count):
    table = TABLES[table_name]
    matches = pn.match(table.head(left_count), table.head(right_count), on=get_compared_columns(table), how="left")
    assert matches["probability"].to_list() == [None] * left_count


@with_tables
def test_match_pairs_one_row_with_its_copy(table_name):
    row = TABLES[table_name].head(1)
    assert pn.match(row, row, on=get_compared_columns(row)).height == 1


@pytest.mark.slow
@with_tables
@pytest.mark.parametrize("row_count", [0, 1])
def test_model_of_fewer_than_two_rows_can_be_saved_and_applied(table_name, row_count, tmp_path):
    table = TABLES[table_name]
    pn.MatchModel.fit(table.head(row_count), on=get_compared_columns(table)).save(tmp_path / "model")
    assert_valid_clusters(pn.dedupe(table, model=pn.MatchModel.load(tmp_path / "model")), table)


@with_tables
def test_all_null_rows_match_nothing(table_name):
    table = TABLES[table_name]
    nulls = table.clear(3)
    assert dedupe_table(nulls)["cluster"].n_unique() == 3
    assert pn.match(nulls, table, on=get_compared_columns(table)).is_empty()
    assert pn.match(table, nulls, on=get_compared_columns(table)).is_empty()


@pytest.mark.slow
@with_tables
def test_all_null_column_does_not_change_clusters(table_name):
    table = TABLES[table_name]
    assert dedupe_table(table.with_columns(extra=None))["cluster"].equals(dedupe_table(table)["cluster"])


@pytest.mark.parametrize("type_name", TYPE_NAMES)
@pytest.mark.parametrize(
    "is_alone", [pytest.param(True, id="alone"), pytest.param(False, id="beside a name", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(pl.Series(UNSUITABLE_CELLS), id="text"),
        pytest.param(pl.Series([None] * 3, dtype=pl.String), id="nulls", marks=pytest.mark.slow),
        pytest.param(pl.Series(["?", "-", "..."]), id="punctuation", marks=pytest.mark.slow),
        pytest.param(pl.Series([["a b", "1"], ["?", None], []]), id="lists", marks=pytest.mark.slow),
        pytest.param(pl.Series([3, 7, 12]), id="small integers", marks=pytest.mark.slow),
    ],
)
def test_dedupe_accepts_any_type_on_unsuitable_values(cells, is_alone, type_name):
    table = cells.to_frame("value")
    if not is_alone:
        table = table.with_columns(name=simulate_suppliers(30)["name"].head(len(cells)))
    try:
        result = dedupe_table(table, types={"value": type_name})
    except pn.ParonymError as error:
        assert "value" in str(error)  # A rejection must name the column.
    else:
        assert_valid_clusters(result, table)


@pytest.mark.slow
@pytest.mark.parametrize("cells", TYPED_COLUMNS, ids=lambda cells: str(cells.dtype))
def test_any_dtype_is_compared(cells):
    table = pl.DataFrame({"name": ["Acme Tools", "Zenith Travel", "Apex Foods"], "value": cells})
    assert_valid_clusters(pn.dedupe(table, on="value"), table)
    matches = pn.match(table, table, on=["name", "value"])
    assert matches.select("name", "name_right").rows() == [(name, name) for name in table["name"]]

"""`Table`: parsing of values, numbers, dates and weights, and detection of total rows."""

from datetime import date

import polars as pl
import pytest

import paronym as pn
from paronym.tables import Table


def test_read_values_casts_and_concatenates_columns_as_text():
    table = Table.from_source({"a": ["x", None, None], "n": [12.0, 1.5, None], "day": [date(2024, 1, 2), None, None]})
    assert table.read_values(["n"]).to_list() == ["12", "1.5", None]
    concatenated = table.read_values(["a", "n", "day"])
    assert (concatenated.name, concatenated.to_list()) == ("a + n + day", ["x 12 2024-01-02", "1.5", None])


def test_read_values_combines_list_columns_into_channels():
    table = Table.from_source({"a": [["work", "x+", "x"]], "b": [["home", "y", "+y"]], "short": [["z"]], "text": ["t"]})
    assert table.read_values(["a", "b"]).to_list() == [["work+home", r"x\++y", r"x+\+y"]]
    for on, error_class, message in [
        (["a", "short"], pn.InvalidDataError, "in row 1"),
        (["a", "text"], pn.InvalidDataError, "only lists"),
        ([], pn.InvalidParameterError, "is empty"),
    ]:
        with pytest.raises(error_class, match=message):
            table.read_values(on)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,234", "12.5"], [1234, 12.5]),
        (["1.234", "12,5"], [1234, 12.5]),
        (["1.250", "2.125", "1.000"], [1.25, 2.125, 1]),
        ([1, 2.5], [1, 2.5]),
        (["1,500.75"], [1500.75]),
        (["1.500,75", "1.000.000"], [1500.75, 1e6]),
        (["2", "NA", "#N/A"], [2, None, None]),
    ],
)
def test_read_numbers_infers_decimal_and_thousands_separators(values, expected):
    assert Table.from_source({"n": values}).read_numbers("n").to_list() == expected


@pytest.mark.parametrize(
    ("dates", "date_format"),
    [
        (["13/01/2024", "14/01/24", "15/01/2024"], None),
        (["2024-01-13", "24-01-14"], None),
        (["13/01/2024", "14/01/24"], "%d/%m/%Y"),
    ],
)
def test_read_datetimes_rejects_mixed_two_and_four_digit_years(dates, date_format):
    with pytest.raises(pn.InvalidDataError, match="row 2"):
        Table.from_source({"day": dates}).read_datetimes("day", date_format)


@pytest.mark.parametrize(
    "make_container", [list, tuple, lambda names: pl.Series(names[:1]).to_pandas().reindex([0, 1]).to_numpy()]
)
def test_read_values_converts_nan_to_null(make_container):
    assert Table.from_source({"name": make_container(["Lumo", float("nan")])}).read_values("name").to_list() == [
        "Lumo",
        None,
    ]


@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL", "Total (all branches)"])
def test_all_pairs_rejects_a_total_row_only_if_its_weight_is_the_sum(label):
    with pytest.raises(pn.InvalidDataError, match="the last row of the table is a total"):
        pn.all_pairs({"name": ["Lee", "Roe", label], "n": ["2", "5", "7"]}, on="name", weight="n")
    assert pn.all_pairs({"name": ["Lee", "Roe", label], "n": [2, 5, 6]}, on="name", weight="n").nodes.height == 3


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.125", "0.875", "2"], [1.125, 0.875, 2]),
        (["1.125", "2.375"], [1.125, 2.375]),
        (["1.7000", "2"], [1.7, 2]),
        (["1.700", "1.000.000", "2"], [1700, 1_000_000, 2]),
    ],
)
def test_read_weights_parses_unambiguous_separators(texts, expected):
    assert Table.from_source({"n": texts}).read_weights("n").to_list() == expected

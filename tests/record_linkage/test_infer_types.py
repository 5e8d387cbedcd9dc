"""`pn.infer_types`, and the `types` parameter that overrides it."""

import random
from datetime import date

import polars as pl
import pytest
from linkage_samples import (
    dedupe_table,
    get_compared_columns,
    replace_headers,
    simulate_customers,
    simulate_products,
    simulate_suppliers,
)
from samples import mark_slow_except

import paronym as pn

CUSTOMER_TYPES = ["given_name", "family_name", "birth_date", "email", "phone", "address", "locality", "locality"]
PEOPLE = {"name": ["Ann Lee", "Bob Jones"], "tel": ["7835550107", "2125550199"]}


def infer_type_list(table, **options):
    table = pl.DataFrame(table)
    result = pn.infer_types(table, on=get_compared_columns(table), **options)
    assert result.columns == ["column", "type"]
    assert result["column"].to_list() == get_compared_columns(table)
    return result["type"].to_list()


@pytest.mark.parametrize("row_count", mark_slow_except([5, 2_000], [5]))
@pytest.mark.parametrize(
    ("simulate_table", "expected"),
    [
        (simulate_customers, CUSTOMER_TYPES),
        (simulate_suppliers, ["organization", "person_name", "address", "locality", "locality"]),
        (simulate_products, ["title", "text", "number"]),
    ],
    ids=["customers", "suppliers", "products"],
)
def test_infer_types_with_headers(simulate_table, expected, row_count):
    assert infer_type_list(simulate_table(2_000).head(row_count)) == expected


@pytest.mark.parametrize("row_count", [10, 2_000])
@pytest.mark.parametrize(
    ("simulate_table", "expected"),
    [
        (simulate_customers, CUSTOMER_TYPES[:6]),
        (simulate_suppliers, ["organization", "person_name", "address"]),
        (simulate_products, ["title", "text", "number"]),
    ],
    ids=["customers", "suppliers", "products"],
)
def test_infer_types_without_headers(simulate_table, expected, row_count):
    table = replace_headers(simulate_table(2_000).head(row_count))
    assert infer_type_list(table)[: len(expected)] == expected


@pytest.mark.slow
@pytest.mark.parametrize("has_households", [False, True])
def test_infer_types_finds_localities_without_headers(has_households):
    table = replace_headers(simulate_customers(2_000, has_households=has_households))
    assert infer_type_list(table) == CUSTOMER_TYPES


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("c", ["ann@mail.example", "bob@post.example", None], "email"),
        ("c", ["(783) 555-0107", "+44 20 7946 0958", "unknown"], "phone"),
        ("c", [["(783) 555-0107", "212-555-0199"], ["303-555-0142"], []], "phone"),
        ("c", ["2021-03-24", "03/25/2021", "26 March 2021"], "date"),
        ("c", [date(2021, 3, 24), date(2021, 5, 1), date(2022, 1, 9)], "date"),
        ("c", [9.99, 999.0, -3.5], "number"),
        ("c", ["AB-10442", "AB-99120", "XK-20931"], "identifier"),
        ("c", ["004417", "019283", "550912"], "identifier"),
        ("c", ["12 High Street", "9 Mill Lane", "410 Oak Ave"], "address"),
        ("c", ["SW1A 1AA", "LS1 4DY", "M1 1AE"], "locality"),
        ("c", [True, False, True], "text"),
        ("tel", ["7835550107", "2125550199", "3035550142"], "phone"),
        ("dateOfBirth", ["1980-03-24", "1955-07-21", "2001-12-02"], "birth_date"),
        ("Geburtsdatum", ["24.03.1980", "21.07.1955", "02.12.2001"], "birth_date"),
        ("birth_place", ["Leeds", "York", "Hull"], "locality"),
        ("zip", [60614, 2134, 98101], "locality"),
        ("email_address", ["ann@mail.example", "bob@post.example", "cy@web.example"], "email"),
        ("phone", ["ann@mail.example", "bob@post.example", "cy@web.example"], "email"),
        ("employer", ["Acme Tools", "Zenith Travel", "Apex Foods"], "organization"),
        ("title", ["Mr", "Ms", "Dr"], "text"),
    ],
    ids=str,
)
def test_infer_types_of_column_beside_names(header, cells, expected):
    table = {"first_name": ["Ann", "Bob", "Carl"], "last_name": ["Lee", "Jones", "Okafor"], header: cells}
    assert infer_type_list(table) == ["given_name", "family_name", expected]


@pytest.mark.parametrize("headers", [("lat", "lng"), ("c1", "c2")], ids=str)
def test_infer_types_finds_coordinates(headers):
    rng, suppliers = random.Random(0), simulate_suppliers(200).select("name")
    latitudes, longitudes = (
        [round(rng.uniform(*limits), 5) for _ in suppliers["name"]] for limits in ((25, 49), (-124, -67))
    )
    table = suppliers.hstack(pl.DataFrame(dict(zip(headers, (latitudes, longitudes), strict=True))))
    assert infer_type_list(table) == ["organization", "latitude", "longitude"]


def test_infer_types_reads_right_table_if_left_column_is_null():
    left, right = {"c": pl.Series([None], dtype=pl.String)}, {"d": ["ann@mail.example"]}
    assert pn.infer_types(left, right, on="c", right_on="d").rows() == [("c", "email")]


def test_types_overrides_only_named_columns():
    table = simulate_customers(200)
    expected = [*CUSTOMER_TYPES[:4], "identifier", *CUSTOMER_TYPES[5:]]
    assert infer_type_list(table, types={"phone": "identifier"}) == expected
    model = pn.MatchModel.fit(table, on=get_compared_columns(table), types={"phone": "identifier"})
    assert list(model.types.values()) == expected


@pytest.mark.slow
def test_declaring_inferred_types_does_not_change_result():
    table = simulate_customers(200)
    types = dict(zip(get_compared_columns(table), CUSTOMER_TYPES, strict=True))
    assert dedupe_table(table, types=types).equals(dedupe_table(table))


@pytest.mark.parametrize(
    "function",
    [pn.infer_types, pn.dedupe, pn.MatchModel.fit, lambda table, **options: pn.match(table, table, **options)],
    ids=["infer_types", "dedupe", "fit", "match"],
)
@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"tel": "telephone"}, "telephone.*phone"),
        ({"tel": "coordinates"}, "coordinates"),
        ({"tel": None}, "tel"),
        ({"tell": "phone"}, '"tell", which is not a compared column'),
        (["phone"], "must map column names to types"),
        ("phone", "must map column names to types"),
    ],
    ids=str,
)
def test_invalid_types_raise(function, types, message):
    with pytest.raises(pn.InvalidParameterError, match=message):
        function(PEOPLE, on=["name", "tel"], types=types)


def test_types_that_contradict_model_raise():
    model = pn.MatchModel.fit(PEOPLE, on=["name", "tel"])
    with pytest.raises(pn.InvalidParameterError, match="differs from the model's types"):
        pn.dedupe(PEOPLE, model=model, types={"tel": "number"})

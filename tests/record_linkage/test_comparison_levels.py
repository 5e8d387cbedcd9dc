"""The level that each type of column gives to a pair of cells, as `MatchModel.evidence` reports it."""

from functools import cache

import polars as pl
import pytest

import paronym as pn
from paronym.record_linkage.type_inference import TYPE_NAMES

LEVELS = {
    "given_name": [
        ("José", "JOSE", "equal"),
        ("Dr. Anna", "Anna", "equal"),
        ("Robert", "Bob", "nickname"),
        ("Robert", "R.", "initial"),
        ("Robert", "Robret", "one edit"),
        ("Mary Ann", "Mary", "one name omitted"),
        ("John A", "John B", "other middle name"),
        ("John Jr", "John Sr", "other suffix"),
        ("Robert", "Rachel", "same initial"),
        ("Robert", "Susan", "different"),
        ("Mr", "Mr", "null"),
    ],
    "family_name": [
        ("O'Brien", "OBRIEN", "equal"),
        ("Van Dyke", "Vandyke", "equal"),
        ("Adams Jr.", "Adams, Junior", "equal"),
        ("Adams", "Adams Jr", "other suffix"),
        ("Adams II", "Adams III", "other suffix"),
        ("Smith", "Smyth", "one edit"),
        ("Garcia", "Garcia-Lopez", "one name omitted"),
        ("Peterson", "Pedersen", "two edits"),
        ("Craig", "Joiner", "different"),
        ("Smith", "unknown", "null"),
    ],
    "person_name": [
        ("Rita Okafor", "Okafor, Rita", "equal"),
        ("Mrs Mary Jones", "MARY JONES", "equal"),
        ("Bob Glass", "Robert Glass", "given name nickname, family name equal"),
        ("R. Okafor", "Rita Okafor", "given name initial, family name equal"),
        ("John Adams", "John Adams Jr", "given name equal, family name other suffix"),
        ("Anna Smith", "Anna Smyth", "given name equal, family name one edit"),
        ("Anna Smith", "Carl Lee", "different"),
        ("Anna Smith", "N/A", "null"),
    ],
    "birth_date": [
        ("1980-03-24", "03/24/1980", "equal"),
        ("1980-03-24", "24.03.1980", "equal"),
        ("1980-03-24", "3/24/80", "equal"),
        ("1980-03-24", "29304", "equal"),
        ("1980-03-24", "19800324", "equal"),
        ("1980-03-04", "1980-04-03", "reformatted"),
        ("1980-03-24", "1980", "less precise"),
        ("1980-03-24", "1980-03-25", "one edit"),
        ("31/02/1990", "21/02/1990", "one edit"),
        ("1844", "1845", "within 1 year"),
        ("1844", "1944", "different"),
        ("1950-07-11", "1982-12-30", "different"),
        ("1900-01-01", "1900-01-01", "null"),
    ],
    "date": [
        ("2021-03-24", "March 24, 2021", "equal"),
        ("2021-03-24", "24-Mar-21", "equal"),
        ("2021-08-24", "24 août 2021", "equal"),
        ("2021-03-24", "2021-03-24T10:30:00Z", "equal"),
        ("2021-03-24", "March 2021", "less precise"),
        ("1999-12-31", "2000-01-02", "within 1 year"),
        ("2001", "2003", "within 2 years"),
        ("2001", "2005", "within 5 years"),
        ("2001", "2010", "within 10 years"),
        ("0000-00-00", "0000-00-00", "null"),
        ("2021-03-24", "soon", "null"),
    ],
    "email": [
        ("ann@mail.example", " ANN@Mail.Example ", "equal"),
        ("ann@mail.example", "Ann Lee <ann@mail.example>", "equal"),
        ("ann@mail.example", "ann+shop@mail.example", "equal"),
        ("ann@mail.example", "ann@mial.example", "typo in domain"),
        ("ann.lee1@mail.example", "ann.lee2@mail.example", "different"),
        ("ann@mail.example", "ann@post.example", "different"),
        ("noemail@mail.example", "noemail@mail.example", "null"),
    ],
    "phone": [
        ("(783) 555-0107", "+17835550107", "equal"),
        ("(783) 555-0107", "783.555.0107 ext. 12", "equal"),
        ("020 7946 0958", "+44 (0)20 7946 0958", "equal"),
        ("01 99 00 12 34", "0033 1 99 00 12 34", "equal"),
        ("+1 783 555 0107", "1-783-555-0107", "equal"),
        ("(783) 555-0107", "555-0107", "prefix omitted"),
        ("(783) 555-0107", "(783) 555-0108", "one edit"),
        ("(783) 555-0107", "(212) 555-0107", "different"),
        ("000-000-0000", "000-000-0000", "null"),
    ],
    "identifier": [
        ("71052RX", "710/5-2rx", "equal"),
        ("0012345", "12345", "equal"),
        ("AB123456", "AB123465", "one edit"),
        ("AB123456", "AB123456XYZ", "shortened"),
        ("DAP-2590", "DAP-2555", "two edits"),
        ("A12", "A13", "different"),
        ("999-99-9999", "999-99-9999", "null"),
    ],
    "address": [
        ("12 North High Street", "12 N. High St", "equal"),
        ("12 Mill Lane Apt 4", "12 Mill Ln #4", "equal"),
        ("Hauptstraße 5", "Hauptstr. 5", "equal"),
        ("12 Larchmont Road", "12 Larchmnot Road", "street respelled"),
        ("12 Larchmont Road", "Larchmont Road", "number omitted"),
        ("12 Mill Lane Apt 4", "12 Mill Lane Apt 5", "other unit"),
        ("12 Larchmont Road", "14 Larchmont Road", "other number"),
        ("12 Larchmont Road", "12 Quincy Avenue", "different"),
    ],
    "locality": [
        ("Saint-Étienne", "St Etienne", "equal"),
        ("SW1A 1AA", "sw1a1aa", "equal"),
        ("02134", "2134", "equal"),
        ("Chicago", "Chicgao", "one edit"),
        ("60614", "60614-2301", "shortened"),
        ("02134", "02134-2301", "shortened"),
        ("Denver", "Denver CO", "shortened"),
        ("NY", "NJ", "different"),
        ("Leeds", "York", "different"),
    ],
    "age": [
        ("34", "34.0", "equal"),
        ("34", "35", "within 1 year"),
        ("4", "14", "within 12 years"),
        ("34", "71", "different"),
    ],
    "number": [
        ("1200", "$1,200.00", "equal"),
        ("0", "-0.0", "equal"),
        ("48.9999", "49.0001", "within 1%"),
        ("100", "104", "within 5%"),
        ("100", "115 kg", "within 20%"),
        ("100", "160", "within 50%"),
        ("48.8566", "-48.8566", "different"),
        ("9.99", "999", "different"),
        ("100", "on request", "null"),
    ],
    "organization": [
        ("Acme Tools, Inc.", "ACME TOOLS INC", "equal"),
        ("Acme Tools Inc", "Acme Tools LLC", "other legal form"),
        ("IBM", "International Business Machines Corp", "acronym"),
        ("Zenith Travel", "Zenith Travle", "one edit"),
        ("Acme Fund II", "Acme Fund III", "different"),
        ("Acme Tools", "Zenith Travel", "different"),
    ],
    "title": [
        ("Café Society", "CAFE SOCIETY", "equal"),
        ("Trail Jacket Black", "Trail Jacket Blakc", "one edit"),
        ("Annual Report 2019", "Annual Report 2018", "different"),
        ("Trail Jacket Black", "Office Lamp", "different"),
        ("Trail Jacket Black", None, "null"),
    ],
    "text": [
        ("Note book", "notebook", "equal"),
        ("plumber", "plumbre", "one edit"),
        ("carpenter", "karpentor", "two edits"),
        ("eng", "engineering", "shortened"),
        ("M", "F", "different"),
        ("plumber", "dentist", "different"),
        ("plumber", "  ", "null"),
    ],
}
# A degree of latitude is 111 km.
POSITION_LEVELS = [
    ((48.8566, 2.3522), (48.8566, 2.3522), "equal"),
    ((48.9999, 2.3522), (49.0001, 2.3522), "within 50 m"),
    ((10.0, 179.9999), (10.0, -179.9999), "within 50 m"),
    ((48.85, 2.35), (48.853, 2.35), "within 500 m"),
    ((48.85, 2.35), (48.86, 2.35), "within 2 km"),
    ((48.85, 2.35), (48.9, 2.35), "within 10 km"),
    ((48.85, 2.35), (49.2, 2.35), "within 50 km"),
    ((48.8566, 2.3522), (-48.8566, 2.3522), "different"),
    ((0.0, 0.0), (0.0, 0.0), "null"),
    ((48.85, None), (48.85, 2.35), "null"),
]


def fit_model(table, types):
    """Add a column of codes, so that a row with a null is still a record. Return the table and its model."""
    table = table.with_columns(code=pl.format("K{}", pl.int_range(pl.len())))
    return table, pn.MatchModel.fit(table, on=table.columns, types=types | {"code": "identifier"})


def get_level(table, model):
    """Return the level of the first two cells of the first column."""
    evidence = model.evidence(table, rows=(0, 1))
    return evidence.filter(column=table.columns[0])["level"].item()


@cache
def fit_model_of_all_types():
    """Build a table with a column of each type, whose rows 2i and 2i + 1 hold the cells of its case i."""
    columns = {name: [cell for a, b, _ in cases for cell in (a, b)] for name, cases in LEVELS.items()}
    positions = [position for a, b, _ in POSITION_LEVELS for position in (a, b)]
    columns["latitude"], columns["longitude"] = map(list, zip(*positions, strict=True))
    row_count = max(map(len, columns.values()))
    table = pl.DataFrame({name: cells + [None] * (row_count - len(cells)) for name, cells in columns.items()})
    return fit_model(table, {name: name for name in columns})


@cache
def compute_levels_of_all_types(case_index):
    table, model = fit_model_of_all_types()
    return dict(model.evidence(table, rows=(2 * case_index, 2 * case_index + 1)).select("column", "level").rows())


def test_every_type_has_level_cases():
    assert {*LEVELS, "latitude", "longitude"} == set(TYPE_NAMES)


@pytest.mark.parametrize(("type_name", "case"), [(name, case) for name in LEVELS for case in LEVELS[name]], ids=str)
def test_pair_of_cells_has_level(type_name, case):
    assert compute_levels_of_all_types(LEVELS[type_name].index(case))[type_name] == case[2]


@pytest.mark.parametrize("case", POSITION_LEVELS, ids=str)
def test_pair_of_positions_has_level(case):
    assert compute_levels_of_all_types(POSITION_LEVELS.index(case))["latitude"] == case[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (["(783) 555-0107", "212-555-0199"], ["303-555-0142", "+17835550107"], "equal"),
        (["(783) 555-0107", "212-555-0199"], ["(783) 555-0108"], "one edit"),
        (["(783) 555-0107", "000-000-0000"], ["303-555-0142", "000-000-0000"], "different"),
        (["(783) 555-0107", None], [], "null"),
    ],
    ids=str,
)
def test_pair_of_lists_has_best_level_of_its_elements(a, b, expected):
    assert get_level(*fit_model(pl.DataFrame({"value": [a, b]}), {"value": "phone"})) == expected


def test_year_month_and_day_columns_form_one_date():
    parts = {"year": [1980, 1980, 1971, 1955], "month": [3, 4, 11, 7], "day": [4, 3, 20, 28]}
    assert get_level(*fit_model(pl.DataFrame(parts), dict.fromkeys(parts, "birth_date"))) == "reformatted"


def test_names_in_each_others_column_are_swapped():
    names = pl.DataFrame({"a": ["Rita", "Okafor", "Bob"], "b": ["Okafor", "Rita", "Jones"]})
    assert get_level(*fit_model(names, {"a": "given_name", "b": "family_name"})) == "swapped"

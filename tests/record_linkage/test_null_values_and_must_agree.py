"""The parameters `null_values` and `must_agree` of `pn.match` and `pn.dedupe`."""

from datetime import date

import polars as pl
import pytest
from linkage_samples import append_groups, draw_person, get_compared_columns, simulate_customers

import paronym as pn

CUSTOMERS = simulate_customers(40)
COLUMNS = get_compared_columns(CUSTOMERS)
NAMES = {"name": ["Ann Lee", "Ann Lee", "Bob Jones"], "city": ["Leeds", "Leeds", "York"]}

with_on_choices = pytest.mark.parametrize(
    "is_compared", [pytest.param(True, id="in on", marks=pytest.mark.slow), pytest.param(False, id="not in on")]
)


def get_level(cells, **options):
    """Return the level of the first two of `cells`."""
    table = NAMES | {"value": cells}
    evidence = pn.MatchModel.fit(table, on=["name", "value"], **options).evidence(table, rows=(0, 1))
    return evidence.filter(column="value")["level"].item()


def append_copies(column, values):
    """Append rows of one person that differ only in `column`. Return the table and their indices."""

    def draw_copies(rng):
        person = draw_person(rng)
        return [person | {column: value} for value in values]

    table, (rows,) = append_groups(CUSTOMERS, draw_copies, 1)
    return table, rows


def select_columns(column, is_compared):
    return [name for name in COLUMNS if name != column] + [column] * is_compared


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "null_values", "expected"),
    [
        (["tbc", "tbc", "red"], [], "equal"),
        (["tbc", "tbc", "red"], ["tbc"], "null"),
        (["tbc", "tbc", "red"], "tbc", "null"),
        ([" TBC ", "red", "red"], ["tbc"], "null"),
        (["tbc later", "tbc later", "red"], ["tbc"], "equal"),
        (["abc", "abc", "red"], [".*", "a.c"], "equal"),
        (["unknown", "unknown", "red"], ["tbc"], "null"),
        ([-1, -1, 30], ["-1"], "null"),
        ([-1, -1, 30], [-1], "null"),
        ([-1.0, -1.0, 30.5], [-1], "null"),
        ([date(1970, 1, 1), date(1970, 1, 1), date(1980, 3, 24)], ["1970-01-01"], "null"),
        ([date(1970, 1, 1), date(1970, 1, 1), date(1980, 3, 24)], [date(1970, 1, 1)], "null"),
    ],
    ids=str,
)
def test_null_values_selects_cells(cells, null_values, expected):
    assert get_level(cells, null_values=null_values) == expected


@pytest.mark.slow
def test_null_values_give_same_result_as_nulls_and_keep_cells():
    filled = CUSTOMERS.fill_null("tbc")
    expected, actual = pn.dedupe(CUSTOMERS, on=COLUMNS), pn.dedupe(filled, on=COLUMNS, null_values=["tbc"])
    assert actual.equals(expected.fill_null("tbc"))
    expected = pn.match(CUSTOMERS.head(20), CUSTOMERS, on=COLUMNS)
    assert pn.match(filled.head(20), filled, on=COLUMNS, null_values=["tbc"]).equals(expected.fill_null("tbc"))


@pytest.mark.parametrize(("element", "null_values"), [("tbc", ["tbc"]), ("unknown", [])], ids=str)
def test_null_element_of_list_is_not_agreement(element, null_values):
    lists = [[element, "red"], [element, "blue"], ["green"]]
    assert get_level(lists, null_values=null_values, types={"value": "text"}) == "different"


def test_null_values_apply_before_type_inference():
    table = {"c": ["tbc", "tbc", "tbc", "ann@mail.example"]}
    assert pn.infer_types(table, null_values=["tbc"]).rows() == [("c", "email")]


def test_saved_model_keeps_null_values(tmp_path):
    pn.MatchModel.fit(NAMES, on=["name", "city"], null_values=["Leeds"]).save(tmp_path / "model")
    evidence = pn.MatchModel.load(tmp_path / "model").evidence(NAMES, rows=(0, 1))
    assert evidence.filter(column="city")["level"].item() == "null"


MUST_AGREE_CASES = [
    ("dob", ["1980-03-24", "1980-03-25"], False),
    ("dob", ["1980-03-24", "03/24/1980"], True),
    ("dob", ["1980-03-24", None], True),
    ("dob", ["1980-03-24", "unknown"], True),
    ("phone", ["(783) 555-0107", "+17835550107"], True),
    ("account", ["A-1001", "A-1002"], False),
    ("account", ["A-1001", "tbc"], True),
    ("grade", ["A+", "A-"], False),
    ("balance", [5, -5], False),
]


@pytest.mark.slow
@with_on_choices
@pytest.mark.parametrize(("column", "values", "is_match"), MUST_AGREE_CASES, ids=str)
def test_dedupe_merges_rows_only_if_must_agree_allows(column, values, is_match, is_compared):
    table, rows = append_copies(column, values)
    result = pn.dedupe(table, on=select_columns(column, is_compared), must_agree=[column], null_values=["tbc"])
    assert (result["cluster"][rows].n_unique() == 1) == is_match


@pytest.mark.slow
@with_on_choices
@pytest.mark.parametrize(("column", "values", "is_match"), MUST_AGREE_CASES[:3], ids=str)
def test_match_pairs_rows_only_if_must_agree_allows(column, values, is_match, is_compared):
    table, _ = append_copies(column, values)
    on = select_columns(column, is_compared)
    matches = pn.match(table.tail(1), table.head(-1), on=on, must_agree=column, min_probability=0.5 * is_match)
    assert (table["entity"][-1] in matches["entity_right"]) == is_match


@with_on_choices
@pytest.mark.parametrize("min_probability", [0, 0.5])
def test_dedupe_does_not_chain_two_values_through_null(is_compared, min_probability):
    table, rows = append_copies("dob", ["1980-03-24", None, "1980-03-25", None, "1980-03-24"])
    on = select_columns("dob", is_compared)
    result = pn.dedupe(table, on=on, must_agree="dob", min_probability=min_probability)
    assert result.drop_nulls("dob").group_by("cluster").agg(pl.n_unique("dob"))["dob"].max() == 1
    assert result["cluster"][rows].n_unique() == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "expected_cluster_count"),
    [(["x", "y"], 2), ([True, False], 2), ([1.5, 1.25], 2), ([2**60, 2**60 + 1], 2), (["x", None], 1), (["x", "x"], 1)],
    ids=str,
)
def test_must_agree_applies_to_equal_titles(values, expected_cluster_count):
    table = {"name": ["Acme Tools", "Acme Tools"], "key": values}
    assert pn.dedupe(table, on="name", must_agree="key")["cluster"].n_unique() == expected_cluster_count


def test_must_agree_separates_values_that_do_not_parse_as_type_of_column():
    table = {"name": ["Acme Tools"] * 2 + [f"Zenith {n}" for n in range(18)], "size": ["S", "L", *map(str, range(18))]}
    assert pn.dedupe(table, on="name", must_agree="size")["cluster"].head(2).n_unique() == 2


def test_must_agree_applies_each_of_several_columns():
    table = {"name": ["Acme Tools"] * 4, "a": ["x", "x", "y", "x"], "b": ["p", "q", "p", "p"]}
    clusters = pn.dedupe(table, on="name", must_agree=["a", "b"])["cluster"]
    assert (clusters.n_unique(), clusters[0]) == (3, clusters[3])


def test_match_gives_forbidden_candidates_probability_to_allowed_one():
    left = {"name": ["Acme Tools"], "country": ["FR"]}
    right = {"company": ["Acme Tools", "Acme Tools", "Zenith Travel"], "nation": ["DE", "FR", "FR"]}
    matches = pn.match(left, right, left_on=["name", "country"], right_on=["company", "nation"], must_agree="country")
    assert matches.select("company", "nation").rows() == [("Acme Tools", "FR")]


def test_must_agree_overrules_same_label_with_warning():
    table, labels = NAMES | {"key": ["x", "y", "z"]}, {"a": [0], "b": [1], "same": [True]}
    with pytest.warns(UserWarning, match="rows 0 and 1.*must_agree"):
        assert pn.dedupe(table, on="name", must_agree="key", labels=labels)["cluster"].n_unique() == 3
    with pytest.warns(UserWarning, match="rows 0 and 1.*must_agree"):
        matches = pn.match(table, table, on="name", must_agree="key", labels=labels)
    assert matches["key"].to_list() == matches["key_right"].to_list()


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"must_agree": ["born"]}, pn.MissingColumnError, "born"),
        ({"must_agree": "tags"}, pn.InvalidDataError, 'must_agree names "tags", which contains lists'),
        ({"must_agree": "city", "max_distance": 0.2}, pn.InvalidParameterError, "cannot be combined with"),
        ({"null_values": ["tbc"], "max_distance": 0.2}, pn.InvalidParameterError, "cannot be combined with"),
        ({"types": {"name": "text"}, "max_distance": 0.2}, pn.InvalidParameterError, "cannot be combined with"),
        ({"null_values": {"city": ["Leeds"]}}, pn.InvalidParameterError, "null_values"),
    ],
    ids=str,
)
def test_dedupe_raises_on_invalid_constraints(options, error_type, message):
    with pytest.raises(error_type, match=message):
        pn.dedupe(NAMES | {"tags": [["a", "b"], ["a"], []]}, on="name", **options)


def test_match_raises_if_right_table_lacks_must_agree_column():
    with pytest.raises(pn.MissingColumnError, match=r"right table.*city|city.*right table"):
        pn.match(NAMES, {"name": NAMES["name"]}, on="name", must_agree="city")

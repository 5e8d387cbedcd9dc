"""Difficult pairs of people, planted once and thirty times in a customer table with few duplicates."""

import random
import re
from datetime import date
from functools import partial

import polars as pl
import pytest
from linkage_samples import (
    FEMALE_NAMES,
    MALE_NAMES,
    add_random_columns,
    append_groups,
    compute_scores,
    dedupe_table,
    draw_birth_date,
    draw_digits,
    draw_person,
    draw_phone,
    draw_relative,
    find_pairs,
    get_partition,
    simulate_customers,
    with_group_counts,
)

import paronym as pn

NICKNAMES = [
    ("Robert", "Bob"),
    ("William", "Bill"),
    ("Margaret", "Peggy"),
    ("Elizabeth", "Liz"),
    ("Richard", "Dick"),
    ("James", "Jim"),
    ("Anthony", "Tony"),
    ("Edward", "Ted"),
]
NO_CONTACT = {"email": None, "phone": None}
NO_LOCATION = {"address": None, "city": None, "postcode": None}
SPREADSHEET_EPOCH = date(1899, 12, 30)
DATE_FORMATS = {
    "month first": lambda day: day.strftime("%m/%d/%Y"),
    "two-digit year": lambda day: day.strftime("%m/%d/%y"),
    "serial": lambda day: str((day - SPREADSHEET_EPOCH).days),
}

with_households = pytest.mark.parametrize(
    "has_households", [pytest.param(False, id="singles"), pytest.param(True, id="households", marks=pytest.mark.slow)]
)


def draw_father_and_son(rng):
    father = draw_person(rng, first_name=rng.choice(MALE_NAMES), dob=draw_birth_date(rng, 1945, 1965))
    return [father, draw_relative(rng, father, first_name=father["first_name"], dob=draw_birth_date(rng, 1985, 2000))]


def draw_father_and_junior(rng):
    father, son = draw_father_and_son(rng)
    return [father, son | {"last_name": f"{son['last_name']} Jr"}]


def draw_senior_and_junior_without_birth_dates(rng):
    father, son = draw_father_and_junior(rng)
    return [father | {"last_name": f"{father['last_name']} Sr", "dob": None}, son | {"dob": None}]


def draw_twins(rng):
    first = draw_person(rng, first_name=rng.choice(MALE_NAMES))
    return [first, draw_relative(rng, first, first_name=rng.choice(FEMALE_NAMES), dob=first["dob"])]


def draw_twins_without_contact(rng):
    return [twin | NO_CONTACT for twin in draw_twins(rng)]


def draw_nickname_pair(rng):
    name, nickname = rng.choice(NICKNAMES)
    person = draw_person(rng, first_name=name, phone=None)
    return [person, person | {"first_name": nickname}]


def draw_reformatted_phone_pair(rng):
    """Only the name and the phone are known."""
    person = draw_person(rng, dob=None, email=None, **NO_LOCATION)
    return [person, person | {"phone": "+1" + re.sub(r"\D", "", person["phone"])}]


def draw_reformatted_date_pair(format_date, rng):
    """Only the name, the birth date and the city are known."""
    person = draw_person(rng, address=None, postcode=None, **NO_CONTACT)
    return [person, person | {"dob": format_date(date.fromisoformat(person["dob"]))}]


def draw_equal_given_names(rng):
    return [{"first_name": rng.choice(["John", "Mary", "James"])}] * 2


def draw_equal_postcodes(rng):
    return [{"postcode": draw_person(rng)["postcode"]}] * 2


def draw_equal_placeholders(rng):
    return [{"first_name": "unknown", "last_name": "N/A", "dob": "1900-01-01", "phone": "000-000-0000"}] * 2


@with_households
@with_group_counts
@pytest.mark.parametrize(
    "draw_pair",
    [
        draw_father_and_son,
        draw_father_and_junior,
        draw_senior_and_junior_without_birth_dates,
        draw_twins,
        draw_twins_without_contact,
    ],
)
def test_dedupe_separates_relatives(draw_pair, group_count, has_households):
    table, groups = append_groups(simulate_customers(has_households=has_households), draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=True) == []


@with_households
@with_group_counts
@pytest.mark.parametrize("draw_pair", [draw_nickname_pair, draw_reformatted_phone_pair])
def test_dedupe_merges_nicknames_and_phone_formats(draw_pair, group_count, has_households):
    table, groups = append_groups(simulate_customers(has_households=has_households), draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=False) == []


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize("format_name", DATE_FORMATS)
def test_dedupe_merges_rows_whose_dates_have_different_formats(format_name, group_count):
    draw_pair = partial(draw_reformatted_date_pair, DATE_FORMATS[format_name])
    table, groups = append_groups(simulate_customers(), draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=False) == []


@pytest.mark.slow
@pytest.mark.parametrize("format_name", DATE_FORMATS)
def test_match_reads_dates_in_another_format_on_one_side(format_name):
    left = simulate_customers(duplicate_share=0).drop_nulls("dob")
    dates = [DATE_FORMATS[format_name](date.fromisoformat(text)) for text in left["dob"]]
    right = left.with_columns(dob=pl.Series(dates)).head(200)
    matches = pn.match(left, right, on=["first_name", "last_name", "dob"])
    assert sorted(matches.select("entity", "entity_right").rows()) == sorted((n, n) for n in right["entity"])


@pytest.mark.slow
@with_group_counts
def test_impossible_dates_do_not_change_other_clusters(group_count):
    customers = simulate_customers().with_row_index("row")
    table, _ = append_groups(customers, lambda rng: [draw_person(rng, dob="31/02/1990")], group_count)
    assert pn.infer_types(table, on=["first_name", "last_name", "dob"])["type"][2] == "birth_date"
    assert get_partition(dedupe_table(table).head(customers.height)) == get_partition(dedupe_table(customers))


@with_group_counts
@pytest.mark.parametrize("draw_pair", [draw_equal_given_names, draw_equal_postcodes, draw_equal_placeholders])
def test_dedupe_separates_equal_rows_with_little_evidence(draw_pair, group_count):
    table, groups = append_groups(simulate_customers(), draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=True) == []


@pytest.mark.slow
@with_group_counts
def test_dedupe_merges_equal_complete_rows(group_count):
    table, groups = append_groups(simulate_customers(), lambda rng: [draw_person(rng)] * 2, group_count)
    assert find_pairs(table, groups, is_merged=False) == []


@with_group_counts
def test_dedupe_counts_shared_list_element_as_agreement(group_count):
    def draw_pair(rng):
        person = draw_person(rng, dob=None, email=None, **NO_LOCATION)
        phone_lists = [person["phone"], draw_phone(rng)], [draw_phone(rng), person["phone"]]
        return [person | {"phone": phones} for phones in phone_lists]

    customers = simulate_customers().with_columns(pl.concat_list("phone").list.drop_nulls())
    table, groups = append_groups(customers, draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=False) == []


@pytest.mark.slow
@pytest.mark.parametrize("cell_count", [2, 60])
@pytest.mark.parametrize(
    "placeholders",
    [
        dict.fromkeys(["dob", "email", "phone", "postcode"], "unknown"),
        dict.fromkeys(["dob", "email", "phone", "postcode"], "N/A"),
        dict.fromkeys(["first_name", "dob", "email", "phone", "address"], "NA"),
        {"dob": "1900-01-01", "phone": "000-000-0000"},
    ],
    ids=lambda placeholders: next(iter(placeholders.values())),
)
def test_placeholders_give_same_result_as_nulls(placeholders, cell_count):
    rng = random.Random(0)
    with_nulls = with_placeholders = simulate_customers().with_row_index("row")
    for column, placeholder in placeholders.items():
        rows = sorted(rng.sample(range(with_nulls.height), cell_count))
        with_nulls = with_nulls.with_columns(with_nulls[column].clone().scatter(rows, None))
        with_placeholders = with_placeholders.with_columns(with_nulls[column].clone().scatter(rows, placeholder))
    expected, actual = dedupe_table(with_nulls), dedupe_table(with_placeholders)
    assert get_partition(actual) == get_partition(expected)
    assert actual["probability"].to_list() == pytest.approx(expected["probability"].to_list(), abs=1e-6)


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize(("column", "value"), [("last_name", "NULL"), ("last_name", "Null"), ("country", "NA")])
def test_names_that_resemble_placeholders_stay_values(column, value, group_count):
    # Thirty pairs of one surname are plausible only in a large table, so the surname is planted in one pair of them.
    countries = random.Random(0).choices(["US", "GB", "ZA", "DE", "BW"], k=simulate_customers().height)
    customers = simulate_customers().with_columns(country=pl.Series(countries))
    table, groups = append_groups(customers, lambda rng: [draw_person(rng, country="ZA")] * 2, group_count)
    rows = [row for group in (groups if column == "country" else groups[:1]) for row in group]
    table = table.with_columns(table[column].clone().scatter(rows, value))
    evidence = pn.MatchModel.fit(table, on=table.drop("entity").columns).evidence(table, rows=tuple(groups[0]))
    assert evidence.filter(column=column)["level"].item() == "equal"


@pytest.mark.slow
@pytest.mark.parametrize("lengths", [[1] * 8, [4] * 8, [1, 2, 3, 4, 5, 6, 8, 10]], ids=str)
def test_columns_of_random_digits_have_no_weight(lengths):
    customers = simulate_customers(duplicate_share=0.5).select(
        "first_name", "last_name", "dob", "address", "city", "entity"
    )
    noisy = add_random_columns(customers, [partial(draw_digits, length=length) for length in lengths])
    assert compute_scores(noisy)["f1"] >= compute_scores(customers)["f1"] - 0.02 >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("has_households", [False, True])
def test_dedupe_finds_few_duplicates_among_customers(has_households):
    assert compute_scores(simulate_customers(has_households=has_households))["f1"] >= 0.9

"""The results of record linkage do not depend on the order of the rows or of the columns."""

import random
from functools import cache

import pytest
from linkage_samples import (
    dedupe_table,
    get_compared_columns,
    get_partition,
    replace_headers,
    simulate_customers,
    simulate_products,
    simulate_suppliers,
    split_sides,
)
from samples import mark_slow_except

import paronym as pn

SIMULATORS = {
    "people": lambda: simulate_customers(300, has_households=True, duplicate_share=0.15),
    "people without headers": lambda: replace_headers(SIMULATORS["people"]()),
    "suppliers": lambda: simulate_suppliers(300, duplicate_share=0.15),
    "products": lambda: simulate_products(300, duplicate_share=0.15),
}

with_tables = pytest.mark.parametrize("table_name", mark_slow_except(SIMULATORS, ["people", "products"]))
with_seeds = pytest.mark.parametrize("seed", mark_slow_except(range(3), [0]))


def shuffle_rows(table, seed):
    return table.sample(fraction=1, shuffle=True, seed=seed)


def shuffle_columns(table, seed):
    columns = get_compared_columns(table)
    shuffled = random.Random(seed).sample(columns, len(columns))
    return table.select("row", "entity", *(shuffled if shuffled != columns else columns[::-1]))


def get_table(table_name):
    return SIMULATORS[table_name]().with_row_index("row")


def match_sides(left, right, **options):
    """Return {(left row, right row): probability}, including improbable pairs."""
    matches = pn.match(left, right, on=get_compared_columns(left), min_probability=0.01, **options)
    return {(a, b): probability for a, b, probability in matches.select("row", "row_right", "probability").rows()}


@cache
def dedupe_in_original_order(table_name):
    return dedupe_table(get_table(table_name))


@cache
def match_in_original_order(table_name):
    return match_sides(*split_sides(get_table(table_name)))


def assert_same_clusters(actual, expected):
    assert 1 < expected["cluster"].n_unique() < expected.height
    assert get_partition(actual) == get_partition(expected)
    assert actual.sort("row")["probability"].to_list() == pytest.approx(expected["probability"].to_list(), abs=1e-6)


@with_seeds
@with_tables
@pytest.mark.parametrize("shuffle", [shuffle_rows, shuffle_columns])
def test_dedupe_is_independent_of_order(shuffle, table_name, seed):
    assert_same_clusters(dedupe_table(shuffle(get_table(table_name), seed)), dedupe_in_original_order(table_name))


@pytest.mark.slow
@with_seeds
@with_tables
@pytest.mark.parametrize("shuffle", [shuffle_rows, shuffle_columns])
def test_match_is_independent_of_order(shuffle, table_name, seed):
    left, right = split_sides(get_table(table_name))
    expected = match_in_original_order(table_name)
    assert len(expected) >= 30
    assert match_sides(shuffle(left, seed), shuffle(right, seed + 1)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("table_name", mark_slow_except(SIMULATORS, ["people"]))
def test_saved_model_applies_weights_by_column_name(table_name, tmp_path):
    table = get_table(table_name)
    pn.MatchModel.fit(table, on=get_compared_columns(table)).save(tmp_path / "model")
    model, shuffled = pn.MatchModel.load(tmp_path / "model"), shuffle_columns(table, seed=0)
    assert_same_clusters(dedupe_table(shuffled, model=model), dedupe_in_original_order(table_name))
    assert_same_clusters(pn.dedupe(shuffled, model=model), dedupe_in_original_order(table_name))
    expected = match_sides(*split_sides(table), model=model)
    assert match_sides(*split_sides(shuffled), model=model) == pytest.approx(expected, abs=1e-6)

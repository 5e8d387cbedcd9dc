"""Difficult pairs of products and organizations, planted once and thirty times in a table with few duplicates."""

import random
from functools import partial

import polars as pl
import pytest
from linkage_samples import (
    CITIES,
    TRADES,
    append_groups,
    compute_scores,
    draw_location,
    draw_product_line,
    draw_supplier,
    find_pairs,
    load_surnames,
    simulate_products,
    simulate_suppliers,
    with_group_counts,
)

import paronym as pn


def draw_rare_name(rng):
    return rng.choice(load_surnames()[0][2_000:])


def draw_two_sizes(rng):
    line = draw_product_line(rng, "Trail Jacket")
    return [line | {"title": f"{line['title']} Black {size}"} for size in ("S", "L")]


def draw_two_model_numbers(rng):
    line, series = draw_product_line(rng, "Wireless Access Point"), rng.randrange(10, 100)
    return [line | {"title": f"{line['title']} DAP-{series}{number}"} for number in (90, 55)]


def draw_offshore_and_onshore_funds(rng):
    supplier, stem = draw_supplier(rng), draw_rare_name(rng)
    return [supplier | {"name": f"{stem} Capital {word} Fund LP"} for word in ("Offshore", "Onshore")]


def draw_acronym_pair(rng):
    """Besides the name, the two rows share only the postcode, its city and the contact."""
    words = [draw_rare_name(rng), *rng.sample(TRADES, 2)]
    supplier = draw_supplier(rng, name=" ".join(words), address=None)
    return [supplier, supplier | {"name": "".join(word[0] for word in words)}]


def draw_abbreviation_pair(rng):
    supplier, stem = draw_supplier(rng, address=None), draw_rare_name(rng)
    return [supplier | {"name": f"{stem} {ending}"} for ending in ("Mfg Co", "Manufacturing")]


def draw_number_pair(values, rng):
    supplier = draw_supplier(rng)
    return [supplier | {"amount": value} for value in values]


@with_group_counts
@pytest.mark.parametrize(
    ("simulate_table", "draw_pair"),
    [
        (simulate_products, draw_two_sizes),
        (simulate_products, draw_two_model_numbers),
        (simulate_suppliers, draw_offshore_and_onshore_funds),
    ],
)
@pytest.mark.parametrize(
    "is_title_only", [pytest.param(False, id="all"), pytest.param(True, id="title", marks=pytest.mark.slow)]
)
def test_dedupe_separates_variants(simulate_table, draw_pair, group_count, is_title_only):
    table, groups = append_groups(simulate_table(), draw_pair, group_count)
    assert find_pairs(table[:, :1] if is_title_only else table, groups, is_merged=True) == []


@with_group_counts
@pytest.mark.parametrize("draw_pair", [draw_acronym_pair, draw_abbreviation_pair])
def test_dedupe_merges_acronyms_and_abbreviations(draw_pair, group_count):
    table, groups = append_groups(simulate_suppliers(), draw_pair, group_count)
    assert find_pairs(table, groups, is_merged=False) == []


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize("draw_pair", [draw_acronym_pair, draw_abbreviation_pair])
def test_match_finds_acronyms_and_abbreviations(draw_pair, group_count):
    table, groups = append_groups(simulate_suppliers(duplicate_share=0), draw_pair, group_count)
    is_left = pl.int_range(pl.len()).is_in([second for _, second in groups])
    unmatched = simulate_suppliers(100, duplicate_share=0, seed=1).with_columns(entity=-1 - pl.col("entity"))
    left = pl.concat([table.filter(is_left), unmatched])
    matches = pn.match(left, table.filter(~is_left), on=["name", "contact", "postcode"], how="left")
    assert matches.filter(pl.col("entity") >= 0, pl.col("entity").ne_missing(pl.col("entity_right"))).rows() == []


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize(
    ("values", "expected_level"),
    [((48.8566, -48.8566), "different"), ((9.99, 999.0), "different"), ((48.9999, 49.0001), "within 1%")],
    ids=str,
)
def test_inferred_number_column_is_compared_numerically(values, expected_level, group_count):
    rng, suppliers = random.Random(0), simulate_suppliers(200)
    amounts = pl.Series([round(rng.uniform(-100, 1_000), 4) for _ in range(suppliers.height)])
    table, groups = append_groups(
        suppliers.with_columns(amount=amounts), partial(draw_number_pair, values), group_count
    )
    evidence = pn.MatchModel.fit(table, on=["name", "amount"]).evidence(table, rows=tuple(groups[0]))
    assert evidence.filter(column="amount")["level"].item() == expected_level


def build_branch_tables(group_count):
    """Return a left table with the names of companies and no city, and a right table with two branches of each."""

    def draw_branches(rng):
        name = draw_supplier(rng)["name"]
        return [{"name": name, "city": city} for city in rng.sample(CITIES, 2)]

    suppliers = simulate_suppliers(duplicate_share=0).select("name", "city", "entity")
    right, groups = append_groups(suppliers, draw_branches, group_count)
    queries = right[[first for first, _ in groups]].with_columns(city=pl.lit(None, pl.String))
    return pl.concat([queries, suppliers.head(100)]), right


@with_group_counts
def test_match_shares_probability_between_tied_branches(group_count):
    left, right = build_branch_tables(group_count)
    matches = pn.match(left, right, on=["name", "city"], min_probability=0.3)
    for entity in left["entity"].head(group_count):
        branches = matches.filter(entity=entity)
        assert branches["entity_right"].to_list() == [entity, entity]
        first, second = branches["probability"]
        assert first == pytest.approx(second, abs=1e-6)
        assert first + second <= 1 + 1e-6


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize(
    ("column", "values"), [("city", ("Denver CO", "Denver")), ("contact", ("Maria Sa", "Maria"))], ids=str
)
def test_company_rules_apply_only_to_company_names(column, values, group_count):
    def draw_pair(rng):
        supplier, stem = draw_supplier(rng), f"{draw_rare_name(rng)} Tools"
        return [supplier | {"name": f"{stem} {form}", column: value} for form, value in zip(("Inc", "LLC"), values)]  # noqa: B905

    table, groups = append_groups(simulate_suppliers(200), draw_pair, group_count)
    model = pn.MatchModel.fit(table, on=["name", "contact", "city"], normalize="companies")
    levels = dict(model.evidence(table, rows=tuple(groups[0])).select("column", "level").rows())
    assert levels["name"] == "equal"
    assert levels[column] != "equal"


@pytest.mark.slow
@with_group_counts
@pytest.mark.parametrize("with_copies", [False, True])
def test_different_label_separates_names_that_normalize_to_one_value(with_copies, group_count):
    def draw_pair(rng):
        location, stem = draw_location(rng), f"{draw_rare_name(rng)} Tools"
        return [location | {"name": f"{stem} {form}"} for form in ("Inc", "LLC")]

    table, groups = append_groups(simulate_suppliers(200), draw_pair, group_count)
    labels = pl.DataFrame(groups, ["a", "b"], orient="row").with_columns(same=False, with_copies=with_copies)
    clusters = pn.dedupe(table, on=["name", "city"], normalize="companies", labels=labels)["cluster"]
    assert [group for group in groups if clusters[group].n_unique() == 1] == []


@pytest.mark.slow
@with_group_counts
def test_one_to_one_warning_names_dropped_label(group_count):
    left, right = build_branch_tables(group_count)
    first_branch = right.height - 2 * group_count
    labeled = [(index // 2, first_branch + index) for index in range(2 * group_count)]
    labels = pl.DataFrame(labeled, ["a", "b"], orient="row").with_columns(same=True)
    left, right = left.with_row_index("row"), right.with_row_index("row")
    with pytest.warns(UserWarning, match=f"^{group_count} of the pairs labeled as the same") as warnings:
        matches = pn.match(left, right, on=["name", "city"], labels=labels, one_to_one=True)
    dropped = set(labeled) - set(matches.select("row", "row_right").rows())
    assert len(dropped) == group_count
    assert any(f"rows {a} and {b}:" in str(warnings[0].message) for a, b in dropped)


@pytest.mark.slow
@pytest.mark.parametrize("simulate_table", [simulate_suppliers, simulate_products])
def test_dedupe_finds_few_duplicates_among_titles(simulate_table):
    assert compute_scores(simulate_table())["f1"] >= 0.8

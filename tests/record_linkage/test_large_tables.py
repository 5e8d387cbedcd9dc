"""Linkage of public and large tables: false merges, robustness to irrelevant changes, and calibration."""

from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from linkage_samples import (
    LETTERS,
    add_random_columns,
    compute_scores,
    dedupe_table,
    draw_birth_date,
    draw_digits,
    get_compared_columns,
    get_partition,
    read_labeled_table,
    replace_headers,
    simulate_customers,
)
from samples import get_shared_path

import paronym as pn
from paronym.nodes import Comparison
from paronym.record_linkage.pipeline import LinkageOptions, score_tables
from paronym.search import Execution
from paronym.tables import Table

pytestmark = pytest.mark.slow

BAND_EDGES = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]
MIN_BAND_SIZE = 50


@cache
def dedupe_customers():
    return dedupe_table(read_labeled_table("customers").with_row_index("row"))


def compute_baseline_f1():
    return pn.precision_recall(dedupe_customers(), truth="entity")["f1"]


def test_customers_have_same_clusters_with_columns_in_alphabetical_order():
    table = read_labeled_table("customers").with_row_index("row")
    assert get_partition(dedupe_table(table.select(sorted(table.columns)))) == get_partition(dedupe_customers())
    assert compute_baseline_f1() >= 0.9


def test_customers_keep_f1_without_headers():
    assert compute_scores(replace_headers(read_labeled_table("customers")))["f1"] >= compute_baseline_f1() - 0.03


def test_customers_keep_f1_with_random_columns():
    draw_functions = [partial(draw_digits, length=length) for length in (1, 3, 5, 9)]
    draw_functions += [lambda rng: "".join(rng.choices(LETTERS, k=6)), draw_birth_date]
    table = add_random_columns(read_labeled_table("customers"), draw_functions)
    assert compute_scores(table)["f1"] >= compute_baseline_f1() - 0.02


@pytest.mark.parametrize(
    "placeholders",
    [{"dob": "1900-01-01", "phone": "000-000-0000", "email": "N/A", "other": "unknown"}, {"other": "NA"}],
    ids=["by type", "NA"],
)
def test_customers_keep_f1_with_placeholders(placeholders):
    table = read_labeled_table("customers")
    table = table.with_columns(
        pl.col(column).fill_null(placeholders.get(column, placeholders["other"]))
        for column in get_compared_columns(table)
    )
    assert compute_scores(table)["f1"] >= compute_baseline_f1() - 0.02


@pytest.mark.parametrize(
    "read_table",
    [partial(read_labeled_table, "customers"), partial(simulate_customers, 2_000, has_households=True)],
    ids=["customers", "households"],
)
def test_probabilities_are_calibrated(read_table):
    table = read_table()
    options = LinkageOptions(Comparison(on=get_compared_columns(table)))
    pairs, records, _ = score_tables([Table.from_source(table)], options, Execution())
    # A record stands for equal rows. Its pair with itself is not a pair of two different rows.
    pairs = pairs.select_rows(pairs.source != pairs.target)
    entities = table["entity"].to_numpy()[records.sources.find_representative_rows()]
    probability, is_match = 1 - pairs.distance, entities[pairs.source] == entities[pairs.target]

    band_indices = np.digitize(probability, BAND_EDGES[1:-1])
    bands = [
        (BAND_EDGES[index], int(mask.sum()), float(probability[mask].mean()), float(is_match[mask].mean()))
        for index in range(len(BAND_EDGES) - 1)
        if (mask := band_indices == index).sum() >= MIN_BAND_SIZE
    ]
    assert len(bands) >= 2
    assert [(edge, size, stated, actual) for edge, size, stated, actual in bands if abs(stated - actual) > 0.1] == []


def test_catalog_variants_stay_separate():
    assert compute_scores(read_labeled_table("catalog"))["precision"] >= 0.9


def test_distinct_surnames_are_almost_never_merged():
    result = pn.dedupe(pn.datasets.surnames().head(30_000), on="name")
    assert result.filter(pl.col("name").is_in(["CRAIG", "JOINER"]))["cluster"].n_unique() == 2
    assert result.height - result["cluster"].n_unique() <= 0.01 * result.height


@pytest.mark.parametrize("name_count", [2_000, 20_000])
def test_typos_of_long_name_form_one_cluster_at_any_table_size(name_count):
    spellings = [
        "International Business Machines Corporation",
        "Internatonal Business Machines Corporation",
        "International Busyness Machines Corporation",
        "International Business Machines Corporatiom",
    ]
    names = pl.read_parquet(get_shared_path("data/companies_sec.parquet"))["name"].sample(name_count, seed=0)
    result = pn.dedupe({"name": [*spellings, *names]}, on="name")
    assert result["cluster"].head(4).n_unique() == 1
    assert result["cluster_size"][0] == 4


def test_records_in_broken_encoding_stay_separate():
    result = dedupe_table(read_labeled_table("cddb"))
    garbled = result.filter(pl.col("title").str.count_matches("[ãâ]") >= 3)
    assert garbled["entity"].n_unique() >= 150
    entity_counts = garbled.group_by("cluster").agg(pl.n_unique("entity"))["entity"]
    assert (entity_counts - 1).sum() <= 0.05 * garbled.height


def test_papers_on_one_topic_stay_separate():
    result = dedupe_table(read_labeled_table("cites_respiratory"))
    assert result.group_by("cluster").agg(pl.n_unique("entity"))["entity"].max() <= 2
    assert pn.precision_recall(result, truth="entity")["precision"] >= 0.95


def test_match_of_5000_short_rows_runs_with_default_memory_limit():
    left = simulate_customers(5_000, duplicate_share=0).select("first_name", "last_name", "city", "entity")
    right = left.sample(fraction=1, shuffle=True, seed=0)
    matches = pn.match(left, right, on=get_compared_columns(left))
    assert pn.precision_recall(matches, truth="entity", left=left, right=right)["f1"] >= 0.9

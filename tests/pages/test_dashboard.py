"""The dashboard's text reports the statistics of its input, and its row counts cover every row."""

import html
import re

import numpy as np
import polars as pl
import pytest

import paronym as pn
from paronym.pages.reports import dashboard
from paronym.pages.widgets import explorer

TOWNS = pn.datasets.communes().filter(pl.col("dept_code").is_in(["67", "29", "2B"]))["name", "lat", "lon", "dept_name"]
COORDINATES = {"lat": "lat", "lon": "lon"}


def parse_page(page):
    """Return the text of `page`, and its row counts by category."""
    body = re.sub(r"<script.*?</script>", "", page.html().partition("<main>")[2], flags=re.DOTALL)
    row_counts = re.findall(r'data-name="rows">([^<]*)</td><td class="number" data-name="count">([\d,]+)', body)
    text = html.unescape(re.sub(r"<[^>]*>", " ", body))
    assert not re.search(r"max_distance|\b1 (pairs|rows|clusters|values)|\bnan\b|None", text)
    return text, {html.unescape(category): int(count.replace(",", "")) for category, count in row_counts}


def extract_numbers(pattern, text):
    """Return the numbers in `text` that match the # placeholders of `pattern`."""
    match = re.search(re.escape(pattern).replace(r"\#", r"([\d,.]*\d)"), text)
    assert match, f"{pattern!r} is not in: {text}"
    return [float(number.replace(",", "")) for number in match.groups()]


def build_mostly_null_table():
    every_tenth_row = pl.when(pl.int_range(pl.len()) % 10 == 0)
    return TOWNS.with_columns(
        name=every_tenth_row.then("name"), lat=pl.when(pl.int_range(pl.len()) % 30 > 0).then("lat")
    )


TABLES = {
    "empty": TOWNS.clear(),
    "blank": TOWNS.head(100).with_columns(name=pl.lit(" ")),
    "constant": TOWNS.head(50).with_columns(name=pl.lit("Lyon")),
    "one row": TOWNS.head(1),
    "tiny": TOWNS.head(4).with_columns(name=pl.Series(["Lyon", "LYON", "Lyons", "Brest"])),
    "mostly null": build_mostly_null_table(),
    "shuffled": TOWNS.with_columns(pl.col("name").shuffle(1)),
    "full": TOWNS,
}


@pytest.mark.parametrize("table_name", TABLES)
def test_dashboard_text_reports_counts_of_input(table_name):
    table = TABLES[table_name]
    text, row_counts = parse_page(pn.dashboard(table, on="name", max_distance=0.45, label="dept_name", **COORDINATES))
    non_blank = table.with_columns(value=pn.normalize("name").replace("", None)).drop_nulls("value")
    row_count, spelling_count, value_count = (
        non_blank.height,
        non_blank["name"].n_unique(),
        non_blank["value"].n_unique(),
    )
    assert list(row_counts.values())[:5] == [
        table.height,
        table.height - row_count,
        row_count - spelling_count,
        spelling_count - value_count,
        value_count,
    ]
    assert extract_numbers("# row", text)[0] == row_count and extract_numbers("# distinct value", text) == [value_count]
    assert (f"{table.height - row_count:,} more rows are blank" in text) == (row_count < table.height)
    if not row_count:
        assert "The column is empty" in text
        return

    edges = pn.edges(non_blank, on="name", max_distance=0.45)
    clustering = pn.dbscan(edges, min_size=2)
    clustered_count = (clustering.labels >= 0).sum()
    assert (row_counts["In a cluster"], row_counts["In no cluster"]) == (clustered_count, row_count - clustered_count)
    assert row_counts["On no map, as they have no coordinates"] == non_blank["lat"].null_count()
    assert (
        extract_numbers("# pair", text) == [edges.count]
        if edges.count
        else "There are no pairs of distinct values" in text
    )
    assert (
        extract_numbers("# rows fall into # cluster", text) == [clustered_count, clustering.k]
        if clustered_count
        else "There is no cluster" in text
    )
    if 0 < clustered_count < row_count:
        assert extract_numbers("and the other # (#%) into none", text) == [
            row_count - clustered_count,
            round(100 - 100 * clustered_count / row_count),
        ]
    assert "anything in common" not in text and ("Which limit" in text) == (value_count > 1)
    if value_count > 1:
        limit, matched_percent = extract_numbers("At #, #% of the values", text)
        close_pairs = pn.edges(non_blank, on="name", max_distance=limit).collect()
        assert matched_percent == round(100 * len(np.union1d(close_pairs.source, close_pairs.target)) / value_count)
    assert ("Chance cannot explain" in text) == (table_name == "full")
    if table_name == "full":
        assert extract_numbers("the ending HEIM, which # mapped rows have", text) == [
            non_blank["value"].str.ends_with("HEIM").sum()
        ]
        significant_clusters = pn.coherence(table, clustering.labels.replace(range(100, clustering.k), -1)).filter(
            pl.col("p_value") < 0.05
        )
        assert extract_numbers("Of the # largest clusters on the map, # lie", text) == [
            100,
            significant_clusters.height,
        ]
    else:
        assert "by chance" not in text
    if value_count > 20:
        assert sum(extract_numbers("Learned from # rows and tested on #", text)) == row_count


def test_dashboard_reports_sample_sizes_in_rows_and_values(monkeypatch):
    monkeypatch.setattr(explorer, "MAX_EXPLORER_ITEMS", 100)
    monkeypatch.setattr(explorer, "EXPLORER_SAMPLE_SIZE", 50)
    monkeypatch.setattr(dashboard, "MAX_LIMITS_SAMPLE_SIZE", 80)
    monkeypatch.setattr(dashboard, "MAX_TEST_ROWS", 40)
    distinct = TOWNS.filter(pn.normalize("name").is_first_distinct())
    text, row_counts = parse_page(pn.dashboard(pl.concat([distinct] * 2), on="name", label="dept_name"))
    assert extract_numbers("A random # of the # distinct values were tried", text) == [80, distinct.height]
    assert row_counts["Outside the explorer's sample"] == 2 * (distinct.height - 50)
    train_count, test_count = extract_numbers("Learned from # rows and tested on #", text)
    assert (
        test_count == 40
        and train_count + test_count + row_counts["Left out of the prediction by its sampling"] == 2 * distinct.height
    )


def test_dashboard_prediction_uses_displayed_measure():
    text, _ = parse_page(pn.dashboard(TOWNS, on="name", measure="levenshtein", label="dept_name"))
    train, test = pn.split(TOWNS, on="name", fractions=(0.8, 0.2))
    accuracy = (
        pn.KNN(measure="levenshtein").fit(train["name"], train["dept_name"]).score(test["name"], test["dept_name"])
    )
    assert (
        extract_numbers("the prediction is right #% of", text) == [round(100 * accuracy, 1)]
        and text.count("Levenshtein") == 2
    )


def test_dashboard_counts_null_and_unclustered_sequences():
    trips = [["a", "b"]] * 6 + [["a", "b", "c"]] * 2 + [["x", "y"]] * 5 + [["q"], ["r"], None, None, []]
    text, row_counts = parse_page(pn.dashboard({"trip": trips}, on="trip", k=2))
    assert extract_numbers("# sequences fall into # clusters, and the other # (#%) into none", text) == [13, 2, 2, 13]
    assert "3 more rows are blank" in text and row_counts["In no cluster"] == 2


@pytest.mark.parametrize(
    ("table", "options", "expected_text"),
    [
        ({"name": ["AAA", "ZZZ"]}, {}, "no value that was tried has anything in common"),
        ({"name": ["AAA", "ZZZ"]}, {"k": 2}, "2 rows fall into 2 clusters"),
        ({"name": ["AAA", "AAB"], "lat": [None] * 2, "lon": [None] * 2}, COORDINATES, "coordinates are missing"),
        ({"name": [["a"], ["a"]]}, {}, "There is 1 distinct sequence."),
        ({"name": [["a", "b"], ["b"], ["c", "b"]], "g": ["x", None, "x"]}, {"label": "g"}, "Too few different values"),
    ],
)
def test_dashboard_explains_degenerate_input(table, options, expected_text):
    assert expected_text in parse_page(pn.dashboard(table, on="name", **options))[0]


def test_limits_returns_cumulative_distribution_of_nearest_distances():
    limits = pn.limits({"n": ["ANNA", "ANNE", "BOB", "BABS", "ZZZZZZZ"]}, measure="levenshtein")
    assert limits["matched"].to_list() == pytest.approx([0, 0.4, 0.8, 0.8, 0.8, 0.8, 0.8, 1])
    assert {limits["a"][2], limits["b"][2]} == {"BOB", "BABS"}

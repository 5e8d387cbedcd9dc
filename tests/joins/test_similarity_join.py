"""`pn.join` and `pn.dedupe`."""

import random

import naive
import numpy as np
import polars as pl
import pytest
from samples import generate_names
from scipy.optimize import linear_sum_assignment

import paronym as pn

LEVENSHTEIN_OPTIONS = {"on": "name", "measure": "levenshtein", "normalize": "none"}


def make_table(values, index_name="i"):
    return pl.DataFrame({"name": values}, {"name": pl.String}).with_row_index(index_name)


def generate_value_lists(seed):
    values = random.Random(seed).choices([*generate_names(seed, 45, (3, 5, 7)), None, ""], k=90)
    return values[:40], values[40:]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
@pytest.mark.parametrize("measure", ["levenshtein", "tfidf(q=2)", "toponym"])
@pytest.mark.parametrize(
    ("k", "radius", "ties"), [(1, None, "all"), (3, None, "first"), (None, 0, "all"), (2, 0, "all")]
)
def test_join_matches_naive_rows_order_and_details(seed, measure, k, radius, ties):
    (left, right), (fit_distance, maximum, radii) = generate_value_lists(seed), naive.MEASURES[measure]
    distance, radius = fit_distance(filter(None, right)), None if radius is None else radii[1]
    expected = []
    for i, a in enumerate(left):
        scored = [(distance(a, b), (b, j)) for j, b in enumerate(right) if a and b]
        scored = [
            candidate
            for candidate in scored
            if (radius is None or candidate[0] <= radius + 1e-9) and (not k or candidate[0] < maximum - 1e-9)
        ]
        nearest = naive.select_nearest(scored, k or 99, ties)
        for d, (b, j) in sorted(nearest, key=lambda candidate: (round(candidate[0], 10), candidate[1][1])):
            tie_count = sum(abs(other - d) < 1e-9 for other, _ in scored)
            margin = 0 if tie_count > 1 else min((other - d for other, _ in scored if other > d), default=None)
            mutual = all(distance(other, b) > d - 1e-9 for other in left if other)
            expected.append((i, j, d, 1 + sum(other < d - 1e-9 for other, _ in scored), tie_count, margin, mutual))
    options = LEVENSHTEIN_OPTIONS | {"measure": measure, "k": k, "max_distance": radius, "ties": ties}
    joined = pn.join(make_table(left), make_table(right, "j"), details=True, **options)
    assert joined.drop("name", "name_right").rows() == [pytest.approx(row) for row in expected]
    without_details = joined.select("i", "name", "j", "name_right", "distance")
    assert pn.join(make_table(left), make_table(right, "j"), **options).equals(without_details)
    assert pn.join(make_table(left), make_table(right, "j"), mutual=True, **options).equals(
        without_details.filter(joined["mutual"])
    )
    matched_rows = {row[0] for row in expected}
    for how, expected_rows in [
        ("semi", matched_rows),
        ("anti", set(range(40)) - matched_rows),
        ("left", set(range(40))),
    ]:
        actual_rows = pn.join(make_table(left), make_table(right, "j"), how=how, **options)["i"]
        assert actual_rows.is_sorted() and set(actual_rows) == expected_rows


@pytest.mark.parametrize("seed", range(20))
def test_one_to_one_gain_matches_linear_sum_assignment(seed):
    (left, right), measure = generate_value_lists(seed), ["levenshtein", "jaro"][seed % 2]
    distance, radius = naive.MEASURES[measure][0](None), [3, 0.5][seed % 2]
    gains = np.array([[max(radius - distance(a, b), 0) if a and b else 0 for b in right] for a in left])
    joined = pn.join(
        make_table(left),
        make_table(right, "j"),
        one_to_one=True,
        max_distance=radius,
        **LEVENSHTEIN_OPTIONS | {"measure": measure},
    )
    assert joined["i"].is_unique().all() and joined["j"].is_unique().all()
    assert joined["distance"].to_list() == pytest.approx(
        [distance(left[i], right[j]) for i, j in joined.select("i", "j").rows()]
    )
    assert (radius - joined["distance"]).sum() == pytest.approx(gains[linear_sum_assignment(-gains)].sum())


def test_one_to_one_prefers_exact_matches():
    joined = pn.join(
        make_table(["AB", "ABC"]), make_table(["A", "AB"]), one_to_one=True, max_distance=2, **LEVENSHTEIN_OPTIONS
    )
    assert joined.select("name", "name_right").rows() == [("AB", "AB"), ("ABC", "A")]


def test_duplicate_values_collapse_to_one_node():
    duplicates = make_table(["MARTIN"] * 100_000)
    assert pn.edges(duplicates, on="name", k=1).nodes.rows() == [(0, "MARTIN", 100_000)]
    assert pn.dedupe(duplicates, on="name", max_distance=0.2)["cluster_size"].unique().to_list() == [100_000]
    assert pn.join(duplicates, duplicates, on="name", one_to_one=True, max_distance=0.2).height == 100_000
    assert pn.join(duplicates, duplicates, on="name", ties="first")["i_right"].unique().to_list() == [0]
    with pytest.raises(pn.LimitExceededError, match=r"10,000,000,000 pairs .* ties="):
        pn.join(duplicates, duplicates, on="name")


@pytest.mark.parametrize(("left", "right"), [([], ["A"]), (["A"], []), (["AAAA"], ["ZZZZ"]), ([None, " "], [None, ""])])
@pytest.mark.parametrize(
    "options",
    [{}, {"measure": "levenshtein", "max_distance": 1}, {"details": True}, {"one_to_one": True, "max_distance": 0.1}],
)
def test_join_without_matches_preserves_schema_and_left_rows(left, right, options):
    schema = pn.join(make_table(["A"]), make_table(["A"]), on="name", **options).schema
    inner_join, left_join = (
        pn.join(make_table(left), make_table(right), on="name", how=how, **options) for how in ("inner", "left")
    )
    assert (inner_join.height, inner_join.schema, left_join.schema) == (0, schema, schema)
    assert left_join["name"].to_list() == left and left_join["distance"].null_count() == len(left)


def test_join_matches_identical_rows_and_accepts_k_above_the_row_count():
    towns = make_table(["LYON", "PARIS", "Y"])
    assert pn.join(towns, towns, on="name").select("i", "i_right", "distance").rows() == [
        (0, 0, 0),
        (1, 1, 0),
        (2, 2, 0),
    ]
    assert pn.join(make_table(["NICE"]), towns, k=5, **LEVENSHTEIN_OPTIONS).height == 3


def test_join_matches_only_within_each_of_100_000_blocks():
    frame = pl.DataFrame({"name": ["ANNA", "ANNE"] * 100_000, "zip": [n // 2 for n in range(199_999)] + [None]})
    joined = pn.join(frame, frame, max_distance=1, by="zip", **LEVENSHTEIN_OPTIONS)
    assert joined.height == 4 * 99_999 + 1 and joined["zip"].equals(joined["zip_right"])
    as_text = frame.head(22).with_columns(pl.col("zip").cast(pl.String).str.zfill(3))
    assert pn.join(frame.head(22), as_text, by="zip", **LEVENSHTEIN_OPTIONS)["zip"].equals(frame["zip"][:22])
    alphanumeric_zips = {"name": ["ANNA", "ANNA"], "zip": ["2A", "01"]}
    assert pn.join(frame.head(), alphanumeric_zips, by="zip", **LEVENSHTEIN_OPTIONS)["zip_right"].to_list() == [
        "01",
        "01",
    ]


def test_join_preserves_input_columns_on_name_collision():
    left, right = (
        {"name": ["A"], "distance": ["near"]},
        {"name": ["A"], "distance": ["far"], "row": [7], "name_right": [1]},
    )
    assert pn.join(left, right, on="name").row(0, named=True) == {
        "name": "A",
        "distance": "near",
        "name_right_right": "A",
        "distance_right": "far",
        "row": 7,
        "name_right": 1,
        "distance_pn": 0,
    }


@pytest.mark.parametrize("seed", range(8))
def test_dedupe_matches_naive_leader_clustering(seed):
    values = random.Random(seed).choices(generate_names(seed, 60, (4, 6)), k=150)
    canonicals = []

    def compute_priority(value):
        neighbors = [other for other in set(values) - {value} if naive.compute_levenshtein(value, other) <= 2]
        words = [word for other in set(values) for word in other.split(" ")]
        min_word_frequency = min(map(words.count, value.split(" "))) if neighbors else 0
        distance_sum = sum(naive.compute_levenshtein(value, other) for other in neighbors)
        return -values.count(value), -min_word_frequency, -sum(map(values.count, neighbors)), distance_sum, value

    for value in sorted(set(values), key=compute_priority):
        if all(naive.compute_levenshtein(value, other) > 2 for other in canonicals):
            canonicals.append(value)
    expected = [min(canonicals, key=lambda canonical: naive.compute_levenshtein(value, canonical)) for value in values]
    result = pn.dedupe(make_table(values), max_distance=2, numbers="ignore", **LEVENSHTEIN_OPTIONS)
    assert result["canonical"].to_list() == expected
    assert result["distance"].to_list() == list(map(naive.compute_levenshtein, values, expected, strict=False))
    assert result["cluster_size"].to_list() == list(map(expected.count, expected))
    assert result.unique("cluster").sort("cluster")["cluster_size"].is_sorted(descending=True)
    assert set(result["cluster"]) == set(range(len(canonicals)))


def test_dedupe_is_not_transitive_and_selects_the_most_frequent_spelling():
    result = pn.dedupe(
        make_table(["Anna", "ANNA", "Anna", "ANNE", "AUNE", None]), on="name", measure="levenshtein", max_distance=1
    )
    assert result["canonical"].to_list() == ["Anna"] * 4 + ["AUNE", None]


@pytest.mark.parametrize(
    ("values", "canonical"),
    [
        (["Microsfot Corp", "Microsoft Corp", "Microsoft Ireland Operations", "Microsoft Research"], "Microsoft Corp"),
        (["Acme Hlodings", "Acme Holdings", "Zenith Holdings"], "Acme Holdings"),
        (["Jonatan", "Jonathan", "Jonathonn", "Jhonnathan"], "Jonathan"),
    ],
)
def test_dedupe_breaks_weight_ties_by_word_frequency_then_centrality(values, canonical):
    result = pn.dedupe(make_table(values), on="name", measure="levenshtein", max_distance=2)
    assert result["canonical"][:2].to_list() == [canonical] * 2


@pytest.mark.parametrize(
    ("options", "expected_clusters"),
    [
        ({}, [0, 0, 0, 0, 1, 2, 3]),
        ({"by": "zip"}, [0, 0, 1, 2, 3, 4, 5]),
        ({"measure": "osa + osa(on=zip)"}, [0, 0, 1, 2, 3, 4, 5]),
        ({"by": "zip", "weight": "w"}, [1, 1, 2, 3, 4, 5, 0]),
    ],
)
def test_dedupe_assigns_null_rows_to_singleton_clusters(options, expected_clusters):
    names = ["Anna", "Anna", "Anna", "Anna", None, None, "?"]
    rows = {"name": names, "zip": ["1", "1", None, None, "1", "1", "1"], "w": [1] * 6 + [9]}
    result = pn.dedupe(rows, on="name", max_distance=0.1, **options)
    assert result["cluster"].to_list() == expected_clusters and result["canonical"].to_list() == names
    weight = pl.col("w").sum() if "weight" in options else pl.len()
    assert result["cluster_size"].to_list() == result.select(weight.over("cluster")).to_series().to_list()


@pytest.mark.parametrize(
    "options",
    [
        {"max_distance": 85},
        {"max_distance": 90, "k": 1, "measure": "jaro_winkler"},
        {"max_distance": 2, "measure": "levenshtein(norm=max)"},
        {"max_distance": 80, "measure": "toponym"},
    ],
)
def test_join_rejects_max_distance_above_the_measure_maximum(options):
    with pytest.raises(pn.InvalidParameterError, match=r"matches every pair: .* ranges from 0 \(equal values\)"):
        pn.join(make_table(["A"]), make_table(["B"]), on="name", **options)


def test_multiple_on_columns_match_their_concatenation(tmp_path):
    people = pl.DataFrame(
        {
            "given": ["Anna", "Ana", None, "Bo", None],
            "family": ["Lee", "Lee", "Lee", None, None],
            "born": [1990] * 4 + [None],
        }
    )
    table = people.with_columns(concatenated=pl.Series(["Anna Lee 1990", "Ana Lee 1990", "Lee 1990", "Bo 1990", None]))
    calls = [
        lambda on: pn.join(table, table, on=on, k=2),
        lambda on: pn.join(table, table, left_on=on, right_on="concatenated"),
        lambda on: pn.dedupe(table, on=on, max_distance=0.5),
        lambda on: pn.limits(table, table, on="concatenated", right_on=on),
        lambda on: pn.edges(table, on=on, k=1).named(),
        lambda on: pn.read_edges(pn.edges(table, on=on, k=1, out=tmp_path).parts[0].parents[1]).named(),
    ]
    for call in calls:
        assert call(["given", "family", "born"]).equals(call("concatenated"))
    assert "Ana Lee" in pn.dashboard(people, on=["given", "family"]).html()


@pytest.mark.parametrize("name", ["Count", "COUNT ", "count"])
def test_edges_resolves_the_right_weight_column_ignoring_case_and_whitespace(name):
    edges = pn.edges({"n": ["A"], "count": [2]}, {"n": ["B"], name: [7]}, on="n", weight="count", k=1)
    assert edges.right_nodes["weight"].to_list() == [7]

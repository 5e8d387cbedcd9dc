"""The measures that DuckDB computes natively equal Python's, and every route agrees at a Jaro similarity of 0.7."""

import random
from fractions import Fraction
from itertools import combinations

import duckdb
import polars as pl
import pytest

import paronym as pn
from paronym.duckdb_functions import build_standalone_script
from paronym.duckdb_functions.generated_sql import STANDALONE_MEASURES

BONUS_THRESHOLD = Fraction(7, 10)


def compute_jaro(a, b):
    """The exact similarity, with transpositions rounded down."""
    window, matched = max(max(len(a), len(b)) // 2 - 1, 0), []
    for i, character in enumerate(a):
        unmatched = [
            j for j in range(max(i - window, 0), min(i + window + 1, len(b))) if b[j] == character and j not in matched
        ]
        matched += unmatched[:1]
    if not (match_count := len(matched)):
        return Fraction(0)
    transpositions = sum(b[i] != b[j] for i, j in zip(matched, sorted(matched), strict=True)) // 2
    return (
        Fraction(match_count, len(a))
        + Fraction(match_count, len(b))
        + Fraction(match_count - transpositions, match_count)
    ) / 3


def compute_jaro_winkler_distance(a, b):
    similarity = compute_jaro(a, b)
    prefix_length = max(n for n in range(5) if a[:n] == b[:n])
    bonus = prefix_length * (1 - similarity) / 10 if similarity > BONUS_THRESHOLD else 0
    return float(1 - similarity - bonus)


def generate_values(seed, sample_size, alphabet="ABCÉ𠮷", max_length=14):
    rng = random.Random(seed)
    return sorted({"".join(rng.choices(alphabet, k=rng.randint(1, max_length))) for _ in range(sample_size)})


# The last two exceed a 64-bit word, and have 39 characters in common: (39/65 + 39/78 + 1) / 3 is 0.7.
VALUES = [*generate_values(0, 120), "JAMES", "JARVIS", "Q" * 39 + "X" * 26, "Q" * 39 + "Y" * 39]
EXPECTED = {frozenset(pair): compute_jaro_winkler_distance(*pair) for pair in combinations(VALUES, 2)}


def test_sample_contains_pairs_at_bonus_threshold():
    at_threshold = [
        (a, b) for a, b in combinations(VALUES, 2) if a[0] == b[0] and compute_jaro(a, b) == BONUS_THRESHOLD
    ]
    assert len(at_threshold) >= 10
    assert {("JAMES", "JARVIS"), tuple(VALUES[-2:])} <= set(at_threshold)


def test_jaro_winkler_matches_exact_reference_in_sql_and_python():
    pairs = pl.DataFrame(list(combinations(VALUES, 2)), schema=["a", "b"], orient="row")
    expected = pytest.approx(list(EXPECTED.values()), abs=1e-12)
    query = "SELECT pn_distance(a, b, measure := 'jaro_winkler', normalize := 'none') FROM pairs"
    assert pn.connect().register("pairs", pairs).sql(query).pl().to_series().to_list() == expected
    distance = pn.distance(pl.col("a"), pl.col("b"), measure="jaro_winkler", normalize="none")
    assert pairs.select(distance).to_series().to_list() == expected


@pytest.mark.slow
@pytest.mark.parametrize("route", ["exhaustive", "index", "scan"])
@pytest.mark.parametrize("max_distance", [0.28, 0.3, 0.6])
def test_route_matches_exact_reference_at_bonus_threshold(route, max_distance):
    # The scan route falls back to the exhaustive route if the table has long values.
    values = VALUES[:-2] if route == "scan" else VALUES
    edges = pn.edges({"v": values}, measure="jaro_winkler", normalize="none", max_distance=max_distance, route=route)
    assert edges.route == route
    actual = {frozenset((a, b)): distance for a, b, distance in edges.named().select("a", "b", "distance").rows()}
    expected = {pair: value for pair, value in EXPECTED.items() if value <= max_distance + 1e-9 and pair <= set(values)}
    assert actual == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("measure", ["levenshtein", "jaro", "jaro_winkler"])
@pytest.mark.parametrize("max_length", [12, pytest.param(150, marks=pytest.mark.slow)])
def test_pn_distance_matches_python_distance(measure, max_length):
    values = pl.DataFrame({"a": generate_values(1, 150, "AABCDE É𠮷", max_length)})
    pairs = values.join(values.rename({"a": "b"}), how="cross")
    actual = pn.connect().register("pairs", pairs).sql(f"SELECT pn_distance(a, b, measure := '{measure}') FROM pairs")
    expected = pairs.select(pn.distance(pl.col("a"), pl.col("b"), measure=measure)).to_series().to_list()
    assert actual.pl().to_series().to_list() == pytest.approx(expected, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("measure", [*STANDALONE_MEASURES, "cosine(q=2, pad=true)", "jaccard(q=word)"])
def test_standalone_pn_pairs_matches_python_udf(measure):
    table = pl.DataFrame({"v": generate_values(2, 60, "AABC É𠮷")})
    query = f"FROM pn_pairs('t', 'v', measure := '{measure}', k := 5)"
    actual, expected = (
        {(a, b): distance for a, b, distance in connection.register("t", table).sql(query).fetchall()}
        for connection in (duckdb.connect().execute(build_standalone_script()), pn.connect())
    )
    assert expected
    assert actual == pytest.approx(expected, abs=1e-12)

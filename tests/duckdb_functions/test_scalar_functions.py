"""The `pn_*` functions: isolation of connections and rows, bounded memory on duplicates, and SIGINT."""

import os
import subprocess
import sys

import duckdb
import naive
import polars as pl
import pytest
from rapidfuzz.distance import OSA, Jaro, JaroWinkler, Levenshtein
from samples import generate_names, generate_sequences

import paronym as pn
from paronym.duckdb_functions import build_standalone_script, scalar_functions
from paronym.pairs import TOLERANCE

CUSTOM_RULES_QUERIES = {
    "pn_distance": "SELECT pn_distance('The Oak', 'Oak', measure := 'osa', normalize := 'mine')",
    "pn_pairs": "SELECT distance FROM pn_pairs('t', 'v', measure := 'osa', normalize := 'mine', max_distance := 9)",
    "pn_join": "SELECT max(distance) FROM pn_join('t', 'v', 't', 'v', measure := 'osa', normalize := 'mine', k := 2)",
}


@pytest.mark.parametrize("function", CUSTOM_RULES_QUERIES)
@pytest.mark.parametrize("shares_database", [False, True])
def test_custom_rules_are_isolated_per_connection(function, shares_database):
    first = pn.connect(rules={"mine": pn.Rules(["the"])})
    second = pn.register(
        first.cursor() if shares_database else duckdb.connect(), rules={"mine": pn.Rules([], {"the": "l'a"})}
    )
    third = pn.connect()
    for connection in (first, second, third):
        connection.execute("CREATE TEMP TABLE t AS FROM (VALUES ('The Oak'), ('Oak')) AS t(v)")
    assert first.execute(CUSTOM_RULES_QUERIES[function]).fetchall() == [(0,)]
    assert second.execute(CUSTOM_RULES_QUERIES[function]).fetchall() == [(len("L A "),)]
    with pytest.raises(duckdb.Error, match="unknown normalize"):
        third.execute(CUSTOM_RULES_QUERIES[function]).fetchall()


RAPIDFUZZ_MEASURES = {"levenshtein": Levenshtein, "jaro": Jaro, "jaro_winkler": JaroWinkler, "osa": OSA}


@pytest.mark.parametrize("measure", RAPIDFUZZ_MEASURES)
@pytest.mark.parametrize("rules", ["fold", "none", pytest.param("companies", marks=pytest.mark.slow)])
@pytest.mark.parametrize("max_polars_batches", [0, float("inf")])
def test_pn_distance_matches_rapidfuzz(measure, rules, max_polars_batches, monkeypatch):
    """DuckDB computes the first three measures natively. After `max_polars_batches`, folding uses a lookup table."""
    monkeypatch.setattr(scalar_functions, "MAX_POLARS_FOLD_BATCHES", max_polars_batches)
    monkeypatch.setattr(scalar_functions, "MAX_FOLD_CACHE_SIZE", 2)
    edge_cases = [
        "Émile",
        "E\u0301mile Ltd",
        "ЁЛКА",
        "दिल्ली",
        "مُحَمَّد",
        "😀 A",
        "𠮷田",
        "?",
        "",
        None,
        "AB" * 90,
        "BA" * 91,
    ]
    values = pl.DataFrame({"a": [*generate_names(5, 40), *edge_cases]})
    pairs = values.join(values.rename({"a": "b"}), how="cross")
    connection = pn.connect()
    connection.register("pairs", pairs)
    actual = connection.sql(f"SELECT pn_distance(a, b, measure := '{measure}', normalize := '{rules}') FROM pairs")
    normalized_pairs = pairs.select(pn.normalize(side, rules) for side in "ab").rows()
    expected = [RAPIDFUZZ_MEASURES[measure].distance(a, b) if a and b else None for a, b in normalized_pairs]
    assert actual.pl().to_series().to_list() == pytest.approx(expected, abs=1e-12)


def test_pn_distance_returns_exact_decimal_without_rounding_error():
    assert pn.connect().sql("SELECT pn_distance('Bayons', 'Bevons', measure := 'jaro_winkler')").fetchall() == [(0.2,)]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_file_path_is_not_resolved_as_table_named_after_its_suffix(suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    connection = pn.connect()
    connection.execute(f"COPY (SELECT unnest(['Lyon', 'Lion']) AS name) TO 'main.{suffix}'")
    connection.execute(f"CREATE TABLE {suffix} AS SELECT unnest(['Nice', 'Nize']) AS name")
    assert connection.sql(
        f"FROM pn_pairs('main.{suffix}', 'name', measure := 'osa', max_distance := 1)"
    ).fetchall() == [("Lion", "Lyon", 1)]


def test_pn_distance_fits_tfidf_per_row():
    corpora = [["ABC", "ABD", *["AB" + letter for letter in "EFGHIJKLMNOPQRSTUVWXYZ"[:n]]] for n in range(20)] * 110
    connection = pn.connect()
    connection.register("t", pl.DataFrame({"fit": corpora}))
    actual = connection.sql("SELECT pn_distance('ABC', 'ABD', measure := 'tfidf(q=2)', fit := fit) FROM t").fetchall()
    assert [row[0] for row in actual] == pytest.approx(
        [naive.fit_tfidf(fit, 2)("ABC", "ABD") for fit in corpora[:20]] * 110
    )


def test_pn_distance_null_fit_does_not_affect_other_rows():
    query = """SELECT pn_distance('ABC', 'ABD', measure := measure, fit := fit)
        FROM (VALUES ('osa', NULL), ('tfidf(q=2)', ['ABC', 'XY'])) AS t(measure, fit)"""
    assert pn.connect().sql(query).fetchall() == [
        (1,),
        pytest.approx((naive.fit_tfidf(["ABC", "XY"], 2)("ABC", "ABD"),)),
    ]


def test_pn_distance_accepts_many_constant_fit_arguments():
    corpora = [["ABC", "AB" + "X" * n, f"BD{n}"] for n in range(40)]
    calls = ", ".join(f"pn_distance(a, 'ABD', measure := 'tfidf(q=2)', fit := {fit})" for fit in corpora)
    actual = pn.connect().sql(f"SELECT {calls} FROM (VALUES ('ABC'), ('ABC')) AS t(a)").fetchall()
    assert actual[0] == pytest.approx([naive.fit_tfidf(fit, 2)("ABC", "ABD") for fit in corpora])


@pytest.mark.parametrize("options", ["", ", max_distance := 9", ", k := 3", ", how := 'left', k := 2"])
def test_pn_join_matches_duplicate_right_value_once(options):
    connection = pn.connect()
    connection.execute("CREATE TABLE a AS SELECT 'ACME ' || n AS v FROM range(5000) AS t(n)")
    connection.execute("CREATE TABLE b AS SELECT 'ACME' AS v FROM range(5000)")
    actual = connection.sql(f"FROM pn_join('a', 'v', 'b', 'v', measure := 'osa', memory_limit := '100MB'{options})")
    assert sorted(actual.fetchall()) == sorted((f"ACME {n}", "ACME", len(f" {n}")) for n in range(5000))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (generate_names(1, 60), {"measure": "osa", "k": 4, "ties": "first"}),
        (generate_names(1, 60), {"measure": "osa", "k": 4}),
        (generate_names(2, 60), {"measure": "osa", "max_distance": 2, "mutual": True}),
        (generate_names(2, 60), {"measure": "osa", "max_distance": 2, "one_to_one": True}),
        (generate_sequences(0, 60), {"measure": "om(costs=trate)", "k": 2}),
    ],
)
def test_pn_join_matches_python_join_on_duplicate_rows(values, options):
    case_variants = [value.lower() if isinstance(value, str) else value for value in values[30:40]]
    left, right = pl.DataFrame({"v": values[:30]}), pl.DataFrame({"v": values[30:45] * 6 + case_variants + values[45:]})
    connection = pn.connect()
    connection.register("a", left)
    connection.register("b", right)
    arguments = ", ".join(f"{name} := {value!r}" for name, value in options.items())
    actual = connection.sql(f"FROM pn_join('a', 'v', 'b', 'v', {arguments})").fetchall()
    assert sorted(actual) == sorted(pn.join(left, right, on="v", **options).unique().rows()) != []


@pytest.mark.slow
@pytest.mark.parametrize("length", [200, 256, 300, 410])
@pytest.mark.parametrize("ties", ["all", "first"])
def test_standalone_pn_join_uses_python_tie_tolerance(length, ties):
    connection = duckdb.connect()
    connection.execute(build_standalone_script())
    left, right = (
        pl.DataFrame({"v": ["A" * length]}),
        pl.DataFrame({"v": ["A" * n for n in range(length - 3, length + 4)]}),
    )
    connection.register("a", left)
    connection.register("b", right)
    actual = connection.sql(
        f"SELECT b FROM pn_join('a', 'v', 'b', 'v', measure := 'cosine(q=2, pad=true)', ties := '{ties}')"
    )
    expected = pn.join(left, right, on="v", measure="cosine(q=2, pad=true)", ties=ties)
    assert sorted(row[0] for row in actual.fetchall()) == sorted(expected["v_right"])
    assert connection.sql("SELECT pn_tolerance()").fetchall() == [(TOLERANCE,)]


# DuckDB schedules a UDF on any idle thread. With 16 threads, that is rarely the main thread.
SIGINT_SCRIPT = """
import os, signal, sys, threading, time
import numpy as np, polars as pl, paronym as pn

function_name, call = sys.argv[1:]
connection = pn.connect()
connection.execute("SET threads = 16")
letters = np.random.default_rng(0).integers(65, 91, (400_000, 60), np.uint8)
connection.register("t", pl.DataFrame({"v": letters.view("S60").ravel().astype(str)}))

def run_with_sigint_timer(*arguments, function=getattr(pn, function_name), **options):
    if threading.current_thread() is threading.main_thread():
        raise LookupError("on the main thread")
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    return function(*arguments, **options)

setattr(pn, function_name, run_with_sigint_timer)
for attempt in range(200):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # As a notebook does for each cell.
    try:
        connection.execute("FROM " + call).fetchall()
    except BaseException as error:
        if "on the main thread" not in str(error):
            print("interrupt" in repr(error).lower(), connection.execute("SELECT pn_normalize('on')").fetchall())
            break
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself SIGINT")
@pytest.mark.parametrize(
    ("function_name", "call"),
    [
        ("edges", "pn_pairs('t', 'v', measure := 'jaro', max_distance := 0.1)"),
        ("join", "pn_join('t', 'v', 't', 'v', measure := 'jaro', k := 2)"),
    ],
)
def test_sigint_cancels_udf_on_worker_thread(function_name, call):
    """Without cancellation, each query would run for hours."""
    result = subprocess.run(
        [sys.executable, "-c", SIGINT_SCRIPT, function_name, call], capture_output=True, text=True, timeout=90
    )
    assert result.stdout == "True [('ON',)]\n", result.stderr

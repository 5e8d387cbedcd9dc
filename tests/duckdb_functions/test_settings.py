"""The `pn_*` functions under non-default DuckDB settings, on edge-case values, and from several threads."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import duckdb
import polars as pl
import pytest
from samples import generate_names, generate_sequences

import paronym as pn
from paronym import cli
from paronym.duckdb_functions import build_standalone_script


def open_database(kind="python"):
    connection = pn.connect() if kind == "python" else duckdb.connect().execute(build_standalone_script())
    connection.execute("CREATE TABLE t AS FROM (VALUES ('Lyon', 'a'), ('Lion', 'b'), ('LYON', 'a')) AS t(name, label)")
    return connection


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("python", "pn_representatives('t', 'name')"),
        ("python", "pn_discrepancy('t', 'name', 'label')"),
        ("python", "pn_dedupe_rows('t', 'name')"),
        ("python", "pn_dedupe('t', 'name', max_distance := 0.2)"),
        ("python", "pn_clusters('t', 'name', k := 2)"),
        ("python", "pn_match('t', 'name', 't', 'name')"),
        ("python", "pn_predict('t', 'name', 't', 'name', 'label')"),
        ("python", "pn_predict_rows('t', 'name', 't', 'name', 'label')"),
        ("python", "pn_group_shares('t', 'name', 't', 'name', 'label')"),
        ("python", "pn_join('t', 'name', 't', 'name', one_to_one := true)"),
        *((kind, "pn_join('t', 'name', 't', 'name', ties := 'first')") for kind in ("python", "script")),
        *((kind, "pn_join_rows('t', 'name', 't', 'name')") for kind in ("python", "script")),
    ],
)
def test_order_dependent_function_requires_preserve_insertion_order(kind, call):
    connection = open_database(kind).execute("SET preserve_insertion_order = false")
    with pytest.raises(duckdb.Error, match="SET preserve_insertion_order = true"):
        connection.sql(f"FROM {call}").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "script", "sequences"])
@pytest.mark.parametrize("call", ["pn_pairs('v', 'v', {})", "pn_join('v', 'v', 'v', 'v', {})"])
@pytest.mark.parametrize("options", ["k := 2", "max_distance := 3"])
def test_pn_pairs_and_pn_join_are_independent_of_row_order(kind, call, options):
    connection = open_database("script" if kind == "script" else "python")
    connection.execute("SET preserve_insertion_order = false")
    values = (
        generate_sequences(0, 40)
        if kind == "sequences"
        else generate_names(1, 40) + [name.lower() for name in generate_names(1, 40)]
    )
    results = []
    for ordered_values in (values, values[::-1]):
        connection.register("v", pl.DataFrame({"v": ordered_values}))
        results.append(sorted(connection.sql("FROM " + call.format(f"measure := 'levenshtein', {options}")).fetchall()))
    assert results[0] == results[1] != []


def test_pn_infer_types_does_not_require_preserve_insertion_order():
    connection = open_database().execute("SET preserve_insertion_order = false")
    assert connection.sql("FROM pn_infer_types('t')").fetchall() == pn.infer_types(connection.table("t")).rows()


def test_standalone_script_ignores_default_order():
    connection = open_database("script").execute("SET default_order = 'DESC'")
    query = (
        "SELECT a.name, b.name FROM pn_join_rows('t', 'name', 't', 'name', measure := 'levenshtein', ties := 'first')"
    )
    assert connection.sql(query).fetchall() == [("Lyon", "Lyon"), ("Lion", "Lion"), ("LYON", "Lyon")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cursor", "file"])
def test_register_and_connect_are_thread_safe(kind, tmp_path):
    shared_connection, barrier = duckdb.connect(), Barrier(12)

    def open_connection(_):
        barrier.wait()
        return pn.register(shared_connection.cursor()) if kind == "cursor" else pn.connect(tmp_path / "f.duckdb")

    with ThreadPoolExecutor(12) as pool:
        connections = list(pool.map(open_connection, range(12)))
    for connection in connections:
        assert connection.sql("SELECT pn_distance('Lyon', 'Lion', measure := 'osa')").fetchall() == [(1,)]


SET_LOSSLESS_CONVERSION = "SET arrow_lossless_conversion = true"
EDGE_CASE_VALUES = [
    ("", "infinity", "DATE"),
    ("", "-infinity", "TIMESTAMP"),
    ("", "infinity", "TIMESTAMP_NS"),
    ("", "infinity", "TIMESTAMPTZ"),
    ("", "24:00:00", "TIME"),
    ("", "1 day", "INTERVAL"),
    ("", str(2**127 - 1), "HUGEINT"),
    (SET_LOSSLESS_CONVERSION, "true", "BOOLEAN"),
    (SET_LOSSLESS_CONVERSION, "00000000-0000-0000-0000-000000000001", "UUID"),
    (SET_LOSSLESS_CONVERSION, "5", "HUGEINT"),
    (SET_LOSSLESS_CONVERSION, "12", "JSON"),
]


@pytest.mark.parametrize(("setting", "text", "sql_type"), EDGE_CASE_VALUES)
def test_edge_case_value_is_compared_and_written_as_text(setting, text, sql_type, capfd):
    setup = f"{setting}; CREATE TABLE u AS SELECT '{text}'::{sql_type} AS v, '{text}x' AS longer;"
    connection = pn.connect().execute(setup)
    options = "measure := 'osa', normalize := 'none'"
    assert connection.sql(f"SELECT distance FROM pn_join('u', 'v', 'u', 'longer', {options})").fetchall() == [(1,)]
    assert connection.sql(f"SELECT pn_distance(v, longer, {options}) FROM u").fetchall() == [(1,)]
    assert cli.main(["sql", f"{setup} SELECT v FROM u"]) == 0
    assert capfd.readouterr() == (f"v\n{text}\n", "")


@pytest.mark.parametrize("value", ["DATE '5000000-01-01'", "['infinity'::DATE]", "{'at': '24:00:00'::TIME}"])
def test_unconvertible_value_error_names_column(value, capfd):
    setup = f"CREATE TABLE u AS SELECT {value} AS due;"
    with pytest.raises(duckdb.Error, match='InvalidDataError: column "due"'):
        pn.connect().execute(f"{setup} FROM pn_pairs('u', 'due', k := 1)")
    assert cli.main(["sql", f"{setup} FROM u"]) == 1
    assert 'column "due"' in capfd.readouterr().err


def test_pn_join_matches_finite_timestamps_in_column_with_infinity():
    query = """WITH a AS (SELECT unnest(['2020-01-01', 'infinity', NULL]::TIMESTAMP[]) AS v),
            b AS (FROM a WHERE isfinite(v))
        SELECT a::VARCHAR FROM pn_join('a', 'v', 'b', 'v', measure := 'osa', max_distance := 0)"""
    assert pn.connect().sql(query).fetchall() == [("2020-01-01 00:00:00",)]


def test_sql_command_writes_nested_values_and_duplicate_column_names(capfd):
    assert cli.main(["sql", "SELECT [INTERVAL 1 DAY] AS a, [union_value(n := 1)] AS a"]) == 0
    assert capfd.readouterr().out == 'a,a_1\n"[""1 day""]",[1]\n'


def test_sql_command_preserves_infinite_date_in_parquet(tmp_path):
    path = str(tmp_path / "out.parquet")
    assert cli.main(["sql", "SELECT 'infinity'::DATE AS v", "--out", path]) == 0
    assert duckdb.read_parquet(path).select("typeof(v), v::VARCHAR").fetchall() == [("DATE", "infinity")]


@pytest.mark.parametrize(
    ("call", "values"),
    [
        ("pn_match('t', 'name', 't', 'name', min_probability := {})", [0.001, 0.999]),
        ("pn_pairs('t', 'name', measure := 'osa', max_distance := {})", [0, 1]),
    ],
)
def test_table_function_accepts_lateral_option(call, values):
    connection = open_database()
    actual = connection.sql(f"FROM unnest({values}::DOUBLE[]) AS o(x), {call.format('o.x')}").fetchall()
    expected = [(value, *row) for value in values for row in connection.sql(f"FROM {call.format(value)}").fetchall()]
    assert sorted(repr(row[1:]) + str(float(row[0])) for row in actual) == sorted(
        repr(row[1:]) + str(float(row[0])) for row in expected
    )
    assert expected


def test_sql_command_error_names_options_that_must_be_constant(capfd):
    query = "WITH t AS (SELECT 'a' AS v) FROM range(2) AS o(x), pn_dedupe_rows('t', 'v', max_distance := o.x)"
    assert cli.main(["sql", query]) == 1
    assert "max_distance" in capfd.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="a backslash is the path separator")
def test_pn_read_edges_rejects_backslash_in_path_and_accepts_symlink(tmp_path):
    directory, link = tmp_path / "a\\b", tmp_path / "link"
    pn.edges({"name": ["Lyon", "Lion"]}, measure="levenshtein", max_distance=1, out=directory)
    with pytest.raises(duckdb.Error, match=r"a\\b, since its path contains a backslash"):
        pn.connect().sql(f"FROM pn_read_edges('{directory}')").fetchall()
    link.symlink_to(directory)
    assert pn.connect().sql(f"SELECT a, b FROM pn_read_edges('{link}')").fetchall() == [("Lion", "Lyon")]

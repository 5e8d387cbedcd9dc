"""Python, SQL and the CLI return the same results, for every type of input table."""

import base64
import json
import re
import zlib
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from commands import LEFT, RIGHT, make_command_runner
from rapidfuzz import fuzz
from samples import generate_names

import paronym as pn
from paronym.duckdb_functions import build_standalone_script


@pytest.fixture
def cli_runner(tmp_path, capfd, monkeypatch):
    return make_command_runner(tmp_path, capfd, monkeypatch)


def sort_rows(frame):
    return sorted(tuple(round(v, 9) if isinstance(v, float) else v for v in row) for row in frame.rows())


def run_edges(left, right, **options):
    return pn.edges(right, on="name", **options).named()


def run_join(left, right, **options):
    return pn.join(left, right, on="name", **options).select("name", "name_right", "distance")


def run_dedupe(left, right, **options):
    return pn.dedupe(right, on="name", **options).select("name", "cluster", "canonical", "distance")


def run_cluster(left, right, k, **options):
    clustering = pn.kmedoids(pn.edges(right, on="name", **options), k=k)
    return right.select(
        "name", clustering.labels, clustering.sizes["medoid"].gather(clustering.labels.replace(-1, None))
    )


def run_predict(left, right, **options):
    top = pn.KNN(**options).fit(right["name"], right["dept_name"]).top(left["name"], 1)
    return top.select(pl.col("value").alias("name"), "label", "probability")


# Operation -> (Python function, prefix of the SQL call, prefix of the command line).
OPERATIONS = {
    "edges": (run_edges, "pn_pairs('right', 'name'", "edges right.csv"),
    "join": (run_join, "pn_join('left', 'name', 'right', 'name'", "join left.csv right.csv"),
    "dedupe": (run_dedupe, "pn_dedupe('right', 'name'", "dedupe right.csv"),
    "cluster": (run_cluster, "pn_clusters('right', 'name'", "cluster right.csv"),
    "predict": (
        run_predict,
        "pn_predict('left', 'name', 'right', 'name', 'dept_name'",
        "predict left.csv right.csv --label dept_name",
    ),
}
BASELINE_OPTIONS = {
    "edges": {"measure": "osa", "max_distance": 4},
    "join": {"k": 2},
    "dedupe": {"max_distance": 0.6},
    "cluster": {"measure": "toponym", "max_distance": 0.7, "k": 4},
    "predict": {"k": 10},
}
TOKEN_MEASURE_OPTIONS = {
    "edges": {"max_distance": 0.3},
    "join": {"k": 2},
    "dedupe": {"max_distance": 0.3},
    "cluster": {"max_distance": 0.4, "k": 4},
    "predict": {"k": 10, "weights": "distance"},
}
RAPIDFUZZ_RATIOS = {"token_sort": fuzz.token_sort_ratio, "token_set": fuzz.token_set_ratio}


@pytest.mark.parametrize(
    "measure", ["baseline", *(pytest.param(name, marks=pytest.mark.slow) for name in RAPIDFUZZ_RATIOS)]
)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_python_sql_and_cli_return_same_rows(operation, measure, cli_runner):
    python_function, call, command = OPERATIONS[operation]
    options = (
        BASELINE_OPTIONS[operation]
        if measure == "baseline"
        else TOKEN_MEASURE_OPTIONS[operation] | {"measure": measure}
    )
    arguments = ", ".join(f"{name} := {value!r}" for name, value in options.items())
    query = f"FROM {call}, {arguments})"
    flags = [f"-k{value}" if name == "k" else f"--{name.replace('_', '-')}={value}" for name, value in options.items()]

    expected, connection = python_function(LEFT, RIGHT, **options), pn.connect()
    connection.register("left", LEFT)
    connection.register("right", RIGHT)
    assert expected.height > 100
    assert sort_rows(connection.sql(query).pl()) == sort_rows(expected)
    assert sort_rows(cli_runner(f"{command} --on name", *flags).select(expected.columns)) == sort_rows(expected)
    if measure == "baseline":
        assert sort_rows(cli_runner("sql --table left=left.csv --table right=right.csv", query)) == sort_rows(expected)


@pytest.mark.parametrize("measure", RAPIDFUZZ_RATIOS)
def test_pn_distance_and_dashboard_match_rapidfuzz_token_ratios(measure, cli_runner):
    firms = ["ACME TOOLS CO", "TOOLS ACME"]
    expected = 1 - RAPIDFUZZ_RATIOS[measure](*firms) / 100
    actual = pn.connect().execute("SELECT pn_distance(?, ?, measure := ?)", [*firms, measure]).fetchone()
    assert actual == pytest.approx((expected,))

    pl.DataFrame({"name": firms}).write_csv("firms.csv")
    cli_runner(f"dashboard firms.csv --on name --measure {measure}")
    page = Path("dashboard.html").read_text("utf-8")
    assert page == pn.dashboard("firms.csv", on="name", measure=measure).html()
    explorer = json.loads(re.search(r'class="explorer"><script[^>]*>(.*?)</script>', page)[1])
    distances = np.frombuffer(zlib.decompress(base64.b64decode(explorer["settings"][0]["distances"])), "<u2")
    assert distances[0] == round(100 * expected)


def make_file_writer(name):
    def write_file(frame, directory):
        pn.write_table(frame, directory / name)
        return directory / name

    return write_file


def write_two_parquet_files(frame, directory):
    frame[:50].write_parquet(directory / "1.parquet")
    frame[50:].write_parquet(directory / "2.parquet")
    return str(directory / "*.parquet")


TABLE_CONVERTERS = {
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: frame.to_pandas().set_axis(range(7, 7 + frame.height)),
    "pandas categories": lambda frame, _: frame.to_pandas().astype("category"),
    "arrow": lambda frame, _: frame.to_arrow(),
    "arrow stream": lambda frame, _: frame.to_arrow().to_reader(),
    "duckdb": lambda frame, _: duckdb.connect().from_arrow(frame.to_arrow()),
    "categorical": lambda frame, _: frame.cast(pl.Categorical),
    "enum": lambda frame, _: frame.cast({"name": pl.Enum(frame["name"].reverse())}),
    **{name: make_file_writer(name) for name in ("t.parquet", "t.csv", "t.tsv", "t.xlsx")},
    "glob": write_two_parquet_files,
}


@pytest.mark.parametrize("table_type", TABLE_CONVERTERS)
@pytest.mark.parametrize("operation", ["edges", "join", "dedupe"])
def test_result_is_independent_of_input_table_type(table_type, operation, tmp_path):
    (tmp_path / "left").mkdir()
    tables = TABLE_CONVERTERS[table_type](LEFT, tmp_path / "left"), TABLE_CONVERTERS[table_type](RIGHT, tmp_path)
    python_function, options = OPERATIONS[operation][0], BASELINE_OPTIONS[operation]
    assert sort_rows(python_function(*tables, **options)) == sort_rows(python_function(LEFT, RIGHT, **options))


@pytest.fixture(scope="module")
def connections():
    """A connection with the Python UDFs, and one with only the standalone script."""
    standalone_connection = duckdb.connect()
    standalone_connection.execute(build_standalone_script())
    return pn.connect(), standalone_connection


@pytest.mark.parametrize("seed", [2, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "options",
    [
        "measure := 'levenshtein', max_distance := 2",
        pytest.param("measure := 'levenshtein(norm=max)', k := 2, ties := 'first'", marks=pytest.mark.slow),
        pytest.param(
            "measure := 'levenshtein(norm=mean)', max_distance := 0.4, normalize := 'none'", marks=pytest.mark.slow
        ),
        "k := 2",
        pytest.param("measure := 'cosine(q=2)', max_distance := 0.5", marks=pytest.mark.slow),
        pytest.param("measure := 'jaccard(q=word)', max_distance := 1", marks=pytest.mark.slow),
        pytest.param("measure := 'qgram', max_distance := 3, k := 3", marks=pytest.mark.slow),
    ],
)
def test_standalone_script_matches_python_udfs(connections, seed, options):
    values = generate_names(seed, 90)
    tables = {
        "a": pl.DataFrame({"v": [*values[:50], values[0].lower(), None]}),
        "b": pl.DataFrame({"v": values[40:] + values[70:]}),
    }
    for query in (f"FROM pn_pairs('a', 'v', {options})", f"FROM pn_join('a', 'v', 'b', 'v', {options})"):
        results = []
        for connection in connections:
            for name, table in tables.items():
                connection.register(name, table)
            results.append(sort_rows(connection.sql(query).pl()))
        assert results[0] == results[1] != []


@pytest.mark.slow
@pytest.mark.parametrize("call", ["pn_pairs('t', 'v'", "pn_join('t', 'v', 't', 'v'"])
@pytest.mark.parametrize(
    ("measure", "max_distance", "error_pattern"),
    [
        ("tfidf", 85, r"85 matches every pair: tfidf.* to 1; for 85% similarity, try 0\.15,"),
        ("levenshtein(norm=max)", 1.5, r"1\.5 matches every pair: .* to 1; decrease max_distance"),
        ("levenshtein(norm=mean)", 2.5, r"2\.5 matches every pair: .* to 2; decrease max_distance"),
        ("levenshtein(norm=mean)", 2, None),
        ("jaccard", 1, None),
        ("levenshtein", 85, None),
        ("qgram", 85, None),
    ],
)
def test_max_distance_above_measure_range_raises_in_udf_and_standalone_script(
    connections, call, measure, max_distance, error_pattern
):
    query = f"""WITH t AS (SELECT unnest(['Lyon', 'Lyons']) AS v)
        SELECT a, b FROM {call}, measure := '{measure}', max_distance := {max_distance})"""
    for connection in connections:
        if error_pattern:
            with pytest.raises(duckdb.Error, match=error_pattern):
                connection.sql(query).fetchall()
        else:
            assert ("Lyon", "Lyons") in connection.sql(query).fetchall()


def test_discrepancy_and_representatives_agree_across_interfaces(cli_runner):
    (survey := pn.sequences.simulate_lives(80)).write_csv("survey.csv")
    lives = pn.sequences.from_wide(survey, columns="Sep 2015:Aug 2021")
    cli_runner("sequences survey.csv --out lives.csv --columns", "Sep 2015:Aug 2021")
    lives.write_parquet("lives.parquet")
    source, connection = pn.all_pairs(lives, on="sequence", measure="chi2", weight="weight"), pn.connect()
    cli_arguments, sql_arguments = (
        "lives.csv --on sequence --measure chi2 --weight weight",
        "measure := 'chi2', weight := 'weight'",
    )

    expected_statistics = sort_rows(pn.discrepancy(source, lives.select("sex", "grades")))
    assert (
        sort_rows(cli_runner(f"discrepancy {cli_arguments} --covariate sex --covariate grades")) == expected_statistics
    )
    assert (
        sort_rows(
            connection.sql(f"FROM pn_discrepancy('lives.csv', 'sequence', ['sex', 'grades'], {sql_arguments})").pl()
        )
        == expected_statistics
    )

    expected_representatives = sort_rows(
        pn.representatives(source, lives["grades"]).select("cluster", "rank", pl.col("row") + 1, "density")
    )
    actual = cli_runner(f"representatives {cli_arguments} --by grades").select(
        "grades", "rank", pl.col("id").cast(int), "density"
    )
    query = "SELECT a.grades, rank, a.id, density "
    query += f"FROM pn_representatives('lives.parquet', 'sequence', by := 'grades', {sql_arguments})"
    assert sort_rows(actual) == expected_representatives == sort_rows(connection.sql(query).pl())


def test_sequences_command_converts_spells(cli_runner):
    Path("jobs.csv").write_text("id;job;from;to\n1;A;2001;2002\n1;?;2003;2003\n1;B;2004;2004\n2;B;2002;2002\n")
    actual = cli_runner("sequences jobs.csv --id id --state job --start from --end to --missing ?")
    assert actual["sequence"].to_list() == ['["A","A",null,"B"]', '[null,"B"]']


def test_sql_treats_special_characters_in_names_as_literals(connections):
    for connection in connections:
        connection.execute(
            """CREATE TEMP TABLE "it's ""a"" table" AS
            FROM (VALUES ('a''b.*', 1, 2), ('a''c.*', 3, 4)) AS t("select ^.*$", k, value)"""
        )
        query = """FROM pn_pairs('it''s "a" table', 'select ^.*$', measure := 'levenshtein', k := 1) ORDER BY a"""
        assert connection.sql(query).fetchall() == [("a'b.*", "a'c.*", 1), ("a'c.*", "a'b.*", 1)]


def test_python_and_cli_accept_special_and_reserved_column_names(cli_runner):
    table = pl.DataFrame(
        {"^a.*$": ["ab", "ab", "ac"], "*": ["x", "y", "z"], "cluster": ["p"] * 3, "node": ["q"] * 3, "row": ["r"] * 3}
    )
    table.write_csv("special.csv")
    options = "--on ^a.*$ --by node --measure osa --max-distance 1"
    for command in (
        f"dedupe special.csv {options}",
        f"cluster special.csv {options}",
        f"join special.csv special.csv {options} -k 1 --ties first",
        "predict special.csv special.csv --on ^a.*$ --label *",
    ):
        assert [column.to_list() for column in cli_runner(command)][:5] == [column.to_list() for column in table]
    assert pn.dedupe(table, on="^a.*$", max_distance=0)["cluster_pn"].to_list() == [0, 0, 1]


def test_sql_functions_accept_lists_scalar_options_and_empty_tables(connections):
    connection = connections[0]
    connection.execute("CREATE TEMP TABLE trips AS FROM (VALUES ([1, 2]), ([1, 2, 3]), ([9]), (NULL)) AS t(route)")
    assert connection.sql("FROM pn_pairs('trips', 'route', max_distance := 0.5)").fetchall() == [
        ([1, 2], [1, 2, 3], 0.2)
    ]
    assert connection.sql("SELECT pn_distance(route, [1, 2], measure := 'lcs') FROM trips").fetchall() == [
        (0,),
        (1,),
        (3,),
        (None,),
    ]
    query = (
        "SELECT pn_distance('é', 'e', measure := 'levenshtein', normalize := 'none'), "
        "pn_distance('Lyon', 'Lyons', fit := ['Lyon', 'Nice']), pn_grams('Y'), pn_grams('ab', "
        "pad := true)"
    )
    assert connection.sql(query).fetchall() == [
        (1, pn.distance("Lyon", "Lyons", fit=["Lyon", "Nice"]), ["Y"], [" ab", "ab "])
    ]
    for connection in connections:
        assert (
            connection.sql("WITH none AS (SELECT 'a' AS v WHERE false) FROM pn_pairs('none', 'v', k := 1)").fetchall()
            == []
        )


def test_connect_and_register_leave_database_file_unchanged(tmp_path):
    database_path = tmp_path / "data.duckdb"
    with duckdb.connect(database_path) as connection:
        connection.execute("CREATE TABLE t AS FROM (VALUES ('Lyon'), ('lyon')) AS v(name); CREATE VIEW v AS FROM t")
    original_bytes = database_path.read_bytes()
    for read_only in (True, False):
        with pn.connect(database_path, read_only=read_only) as connection:
            for cursor in (connection, pn.register(connection.cursor())):
                assert cursor.sql("FROM pn_pairs('v', 'name', max_distance := 0)").fetchall() == [("Lyon", "lyon", 0)]
    assert database_path.read_bytes() == original_bytes

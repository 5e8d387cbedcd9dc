"""Each table function matches its Python function on duplicates, nulls and blocks, for tables, views and files."""

import random

import duckdb
import polars as pl
import pytest
from samples import TYPED_COLUMNS, TYPED_OPTION_CASES, generate_sequences, generate_typed_people

import paronym as pn
from paronym.cluster.pipelines import run_clustering
from paronym.duckdb_functions import build_standalone_script
from paronym.tables import Table

# Column names that collide with SQL quoting, Polars regex selectors or the macros' parameters.
NAME, TOWN, BLOCK, WEIGHT = 'it\'s "a" name', "^to.*n$", "by", "k"
TOWN_AND_NAME = [TOWN, NAME]  # Not in the table's order.


def generate_people(seed, row_count=120):
    rng, communes = random.Random(seed), pn.datasets.communes()["name"]
    names = communes.gather_every(700).to_list()

    def generate_spelling():
        name = rng.choice(names)
        deleted_index = rng.randrange(len(name))
        return rng.choice(
            [name, name, name.upper(), name[:deleted_index] + name[deleted_index + 1 :], name + "s", None, "?"]
        )

    columns = {
        "id": list(range(row_count)),
        NAME: [generate_spelling() for _ in range(row_count)],
        "distance": [rng.choice([1.5, None]) for _ in range(row_count)],
        TOWN: [rng.choice(["Lyon", "lyon", "Nice", None]) for _ in range(row_count)],
        BLOCK: [rng.choice(["01", "01", "01 ", "02", "02", None]) for _ in range(row_count)],
        WEIGHT: [rng.choice([0.5, 1, 7]) for _ in range(row_count)],
        "year": [rng.choice([1990, 1991]) for _ in range(row_count)],
    }
    return pl.DataFrame(columns, strict=False)


def format_literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_literal(key)}: {format_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_literal, value))}]"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def build_query(function, *arguments, **options):
    named_arguments = [f"{name} := {format_literal(value)}" for name, value in options.items()]
    return f"FROM {function}({', '.join([*map(format_literal, arguments), *named_arguments])})"


def round_rows(rows):
    return [tuple(round(cell, 9) if isinstance(cell, float) else cell for cell in row) for row in rows]


def sort_rows(rows):
    return sorted(round_rows(rows), key=repr)


@pytest.fixture(scope="module")
def python_connection():
    return pn.connect().execute("SET threads = 8")


@pytest.fixture(scope="module")
def standalone_connection():
    return duckdb.connect().execute(build_standalone_script()).execute("SET threads = 8")


@pytest.fixture
def table_factory(request, tmp_path):
    """A function that creates two tables and returns their frames and names. `kind` cycles with the case index."""
    kind = ["table", "view", "file"][max(request.node.callspec.indices.values()) % 3]

    def create_tables(connection):
        frames, names = [generate_people(kind + side) for side in "ab"], []
        for side, frame in zip("ab", frames, strict=True):
            frame.write_parquet(path := tmp_path / f"it's {side}.parquet")
            names.append(str(path) if kind == "file" else f"{kind} {side}")
            if kind != "file":
                connection.execute(f'CREATE OR REPLACE TEMP {kind} "{names[-1]}" AS FROM {format_literal(str(path))}')
        return frames, names

    return create_tables


def flatten_structs(rows, column_count):
    """Expand the structs `a` and `b` into the Python result's columns. A null `b` becomes `column_count` nulls."""
    return round_rows((*a.values(), *(b.values() if b else [None] * column_count), *rest) for a, b, *rest in rows)


def pad_joined_rows(joined, options, column_count):
    """Pad a semi or anti join with nulls: SQL returns the right and distance columns, and Python omits them."""
    padding = [None] * (column_count + 1) if options.get("how") in ("semi", "anti") else []
    return round_rows((*row, *padding) for row in joined.rows())


STANDALONE_JOIN_CASES = [
    (NAME, {}),
    (NAME, {"measure": "levenshtein", "max_distance": 2, "by": BLOCK}),
    (NAME, {"measure": "levenshtein", "k": 3, "ties": "first", "by": [BLOCK, "year"], "how": "left"}),
    (TOWN_AND_NAME, {"k": 2, "by": BLOCK, "normalize": "people"}),
    ([NAME, "year"], {"measure": "jaccard(q=2)", "max_distance": 0.3, "normalize": "codes", "how": "anti"}),
    (NAME, {"measure": "qgram", "max_distance": 2, "normalize": "surnames", "how": "semi"}),
]
JOIN_CASES = [
    *STANDALONE_JOIN_CASES,
    (NAME, {"measure": "osa", "max_distance": 2, "one_to_one": True, "by": BLOCK}),
    (TOWN_AND_NAME, {"k": 2, "mutual": True, "numbers": "match"}),
]
ROW_ONLY_JOIN_CASES = [
    (NAME, {"k": 2, "details": True, "how": "left"}),
    (NAME, {"measure": "0.7*jaro_winkler + 0.3*levenshtein(on=year, norm=max)", "k": 1}),
]


def check_join_rows(connection, table_factory, on, options):
    (left, right), (a, b) = table_factory(connection)
    actual = connection.sql(build_query("pn_join_rows", a, on, b, on, **options))
    expected = pn.join(left, right, on=on, **options)
    assert actual.columns == ["a", "b", "distance", *(expected.columns[-4:] if "details" in options else [])]
    assert flatten_structs(actual.fetchall(), right.width) == pad_joined_rows(expected, options, right.width) != []


@pytest.mark.parametrize(("on", "options"), JOIN_CASES + ROW_ONLY_JOIN_CASES, ids=str)
def test_pn_join_rows_matches_python_join(python_connection, table_factory, on, options):
    check_join_rows(python_connection, table_factory, on, options)


@pytest.mark.slow
@pytest.mark.parametrize(("on", "options"), STANDALONE_JOIN_CASES, ids=str)
def test_standalone_pn_join_rows_matches_python_join(standalone_connection, table_factory, on, options):
    check_join_rows(standalone_connection, table_factory, on, options)


@pytest.mark.parametrize(
    ("on", "options"),
    [
        (NAME, {}),
        ([*TOWN_AND_NAME, "year"], {"by": BLOCK, "how": "left", "min_probability": 0.2}),
        (TOWN_AND_NAME, {"one_to_one": True, "k": 1, "normalize": "fr_places", "min_probability": 0.001}),
        (NAME, {"how": "anti"}),
    ],
    ids=str,
)
def test_pn_match_matches_python_match(python_connection, table_factory, on, options):
    (left, right), (a, b) = table_factory(python_connection)
    actual = python_connection.sql(build_query("pn_match", a, on, b, on, **options))
    assert actual.columns == ["a", "b", "probability"]
    expected = pad_joined_rows(pn.match(left, right, on=on, **options), options, right.width)
    assert flatten_structs(actual.fetchall(), right.width) == expected != []


DISTANCE_DEDUPE_CASES = [
    (NAME, {"max_distance": 0.4}),
    (TOWN_AND_NAME, {"measure": "osa", "max_distance": 2, "by": BLOCK, "weight": WEIGHT}),
]


@pytest.mark.parametrize(
    ("on", "options"),
    [(NAME, {}), ([*TOWN_AND_NAME, "year"], {"by": [BLOCK], "weight": WEIGHT}), *DISTANCE_DEDUPE_CASES],
    ids=str,
)
def test_pn_dedupe_rows_matches_python_dedupe(python_connection, table_factory, on, options):
    (table, _), (name, _) = table_factory(python_connection)
    actual, expected = (
        python_connection.sql(build_query("pn_dedupe_rows", name, on, **options)),
        pn.dedupe(table, on=on, **options),
    )
    assert actual.columns == [column.replace("_pn", "_1") for column in expected.columns]
    assert round_rows(actual.fetchall()) == round_rows(expected.rows())
    assert expected["cluster"].n_unique() < table.height


def test_pn_dedupe_rows_and_pn_match_accept_labels_and_saved_model(python_connection, tmp_path):
    table, on = pn.datasets.people().head(300), ["given_name", "surname", "date_of_birth"]
    labels = pl.DataFrame({"same": [True], "a": [0], "b": [1]})
    (model := pn.MatchModel.fit(pn.datasets.people(), on=on)).save(tmp_path / "model")
    python_connection.register("people", table)
    python_connection.register("labeled_pairs", labels)
    options = {"labels": "labeled_pairs", "model": str(tmp_path / "model")}

    actual = python_connection.sql(build_query("pn_dedupe_rows", "people", on, **options)).pl()
    assert actual.equals(pn.dedupe(table, on=on, labels=labels, model=model))
    assert actual["cluster"][0] == actual["cluster"][1]
    actual = python_connection.sql(build_query("pn_match", "people", on, "people", on, **options)).fetchall()
    assert flatten_structs(actual, table.width) == round_rows(
        pn.match(table, table, on=on, labels=labels, model=model).rows()
    )


@pytest.fixture(scope="module")
def typed_people(python_connection):
    """The frame, which is also stored as the table `typed_people`."""
    frame = generate_typed_people()
    python_connection.from_arrow(frame).create("typed_people")
    return frame


@pytest.mark.parametrize("options", [{}, *TYPED_OPTION_CASES], ids=str)
def test_pn_dedupe_rows_matches_python_on_typed_columns(python_connection, typed_people, options):
    actual = python_connection.sql(build_query("pn_dedupe_rows", "typed_people", TYPED_COLUMNS, **options)).pl()
    assert actual.equals(pn.dedupe(typed_people, on=TYPED_COLUMNS, **options))
    assert actual.equals(pn.dedupe(typed_people, on=TYPED_COLUMNS)) == (not options)


@pytest.mark.parametrize("options", [{}, *TYPED_OPTION_CASES], ids=str)
def test_pn_match_matches_python_on_typed_columns(python_connection, typed_people, options):
    right = typed_people.rename({"born": "dob"})
    right_on = ["dob" if name == "born" else name for name in TYPED_COLUMNS]
    python_connection.register("renamed_people", right)
    query = build_query("pn_match", "typed_people", TYPED_COLUMNS, "renamed_people", right_on, **options)
    actual = flatten_structs(python_connection.sql(query).fetchall(), right.width)
    columns = {"left_on": TYPED_COLUMNS, "right_on": right_on}
    assert actual == round_rows(pn.match(typed_people, right, **columns, **options).rows())
    assert (actual == round_rows(pn.match(typed_people, right, **columns).rows())) == (not options)


def test_pn_dedupe_rows_accepts_positional_options(python_connection, typed_people):
    query = build_query("pn_dedupe_rows", "typed_people", TYPED_COLUMNS, "people", "branch")
    expected = pn.dedupe(typed_people, on=TYPED_COLUMNS, normalize="people", by="branch")
    assert python_connection.sql(query).pl().equals(expected)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ([], {}),
        ([TOWN_AND_NAME], {"types": {NAME: "organization"}}),
        ([NAME], {"normalize": "people"}),
        ([None, "right"], {"null_values": [1990, 1991]}),
        (["year", "right"], {}),
        ([["id", NAME], "right", ["year", TOWN]], {}),
    ],
    ids=str,
)
def test_pn_infer_types_matches_python_infer_types(python_connection, table_factory, arguments, options):
    (left, right), (a, b) = table_factory(python_connection)
    query = build_query("pn_infer_types", a, *(b if value == "right" else value for value in arguments), **options)
    on, has_right, right_on = [*arguments, None, None, None][:3]
    expected = pn.infer_types(left, right if has_right else None, on=on, right_on=right_on, **options)
    assert python_connection.sql(query).pl().equals(expected)


def test_pn_infer_types_reads_right_table_and_accepts_map(python_connection):
    tables = "WITH t AS (SELECT NULL::VARCHAR AS x, 'a' AS y), u AS (SELECT 'ann@example.org' AS x, 'a' AS y)"
    query = f"{tables} FROM pn_infer_types('t', NULL, 'u', types := MAP {{'y': 'locality'}})"
    assert python_connection.sql(query).fetchall() == [("x", "email"), ("y", "locality")]


def get_block_columns(table, options):
    """Return the `by` columns in table order, as SQL appends them to a result."""
    names = [column.name for column in Table(table).get_columns(options.get("by"))]
    return [column for column in table if column.name in names]


def collect_distinct_values(table, on, options, *result_columns):
    """Return one row per distinct value and block, with the `result_columns` of its first occurrence."""
    rows, column_count = {}, len(result_columns)
    for value, *rest in zip(
        Table(table).read_values(on), *result_columns, *get_block_columns(table, options), strict=True
    ):
        if value is not None:
            rows.setdefault((value, *rest[column_count:]), (value, *rest))
    return sort_rows(rows.values())


def check_join(connection, table_factory, on, options):
    (left, right), (a, b) = table_factory(connection)
    left, right = (side.with_columns(raw_value=Table(side).read_values(on)) for side in (left, right))
    joined = pn.join(left, right, on=on, **options)
    matches = [joined["raw_value_right"], joined["distance_pn"]] if "raw_value_right" in joined else []
    nulls = [[None] * joined.height] * (2 - len(matches))
    expected = set(zip(joined["raw_value"], *matches, *nulls, *get_block_columns(joined, options), strict=True))
    assert (
        sort_rows(connection.sql(build_query("pn_join", a, on, b, on, **options)).fetchall())
        == sort_rows(expected)
        != []
    )


@pytest.mark.parametrize(("on", "options"), JOIN_CASES, ids=str)
def test_pn_join_matches_python_join(python_connection, table_factory, on, options):
    check_join(python_connection, table_factory, on, options)


@pytest.mark.parametrize(("on", "options"), [case for case in STANDALONE_JOIN_CASES if "how" not in case[1]], ids=str)
def test_standalone_pn_join_matches_python_join(standalone_connection, table_factory, on, options):
    check_join(standalone_connection, table_factory, on, options)


@pytest.mark.parametrize("connection", ["python_connection", "standalone_connection"])
@pytest.mark.parametrize(("on", "by"), [(NAME, "year"), (TOWN_AND_NAME, [])], ids=str)
def test_pn_pairs_matches_python_edges(request, connection, table_factory, on, by):
    connection, options = request.getfixturevalue(connection), {"measure": "levenshtein", "k": 2, "by": by}
    (table, _), (name, _) = table_factory(connection)
    edges = pn.edges(table, on=on, **options)
    distances = {(a, b): distance for a, b, distance in edges.pairs.collect().rows()}
    values = [row for row in collect_distinct_values(table, on, options, edges.rows["node"]) if row[1] is not None]
    expected = [
        (a, b, distances.get((source, target), 0.0), *block)
        for a, source, *block in values
        for b, target, *_ in values
        if (source, target) in distances or (source == target and a != b)
    ]
    assert (
        sort_rows(connection.sql(build_query("pn_pairs", name, on, **options)).fetchall()) == sort_rows(expected) != []
    )


@pytest.mark.parametrize(("on", "options"), DISTANCE_DEDUPE_CASES, ids=str)
def test_pn_dedupe_matches_python_dedupe(python_connection, table_factory, on, options):
    (table, _), (name, _) = table_factory(python_connection)
    rows = pn.dedupe(table, on=on, **options)
    expected = collect_distinct_values(table, on, options, rows["cluster"], rows["canonical"], rows["distance_pn"])
    assert sort_rows(python_connection.sql(build_query("pn_dedupe", name, on, **options)).fetchall()) == expected


@pytest.mark.parametrize(
    ("on", "options"),
    [(NAME, {"k": 5, "weight": WEIGHT}), (TOWN_AND_NAME, {"max_distance": 0.4, "min_size": 2, "by": BLOCK})],
    ids=str,
)
def test_pn_clusters_matches_python_clustering(python_connection, table_factory, on, options):
    (table, _), (name, _) = table_factory(python_connection)
    clustering, values = run_clustering(table, on=on, **options), Table(table).read_values(on)
    medoids = values.gather(clustering.source.sources.find_representative_rows()[clustering.medoids]).gather(
        clustering.labels.replace(-1, None)
    )
    expected = collect_distinct_values(table, on, options, clustering.labels, medoids)
    assert sort_rows(python_connection.sql(build_query("pn_clusters", name, on, **options)).fetchall()) == expected


@pytest.mark.parametrize(
    ("on", "label", "n"), [(NAME, "year", "NULL"), (TOWN_AND_NAME, ["west", "east"], "'all'")], ids=str
)
def test_pn_predict_matches_predict_proba_for_every_class(python_connection, on, label, n):
    queries, training = (
        generate_people(0),
        generate_people(1).with_columns(east=pl.col("id") / 120, west=1 - pl.col("id") / 120),
    )
    python_connection.register("queries", queries)
    python_connection.register("training", training)
    query = (
        build_query("pn_predict", "queries", on, "training", on, label, k=3, sample_weight=WEIGHT)[:-1] + f", n := {n})"
    )
    model = pn.KNN(k=3).fit(Table(training).read_values(on), training[label], training[WEIGHT])
    values = Table(queries).read_values(on).drop_nulls().unique()
    expected = [
        (value, class_label, probability)
        for value, probabilities in zip(values, model.predict_proba(values).tolist(), strict=True)
        for class_label, probability in zip(model.classes_.tolist(), probabilities, strict=True)
        if value != "?"
    ] + [("?", None, None)]  # "?" normalizes to an empty string.
    assert sort_rows(python_connection.sql(query).fetchall()) == sort_rows(expected)


def test_list_columns_are_compared_as_sequence_channels(python_connection):
    trips = pl.DataFrame({"work": generate_sequences(0, 40)}).with_columns(home=pl.col("work").list.reverse())
    python_connection.register("trips", trips)
    for on in ("work", ["work", "home"]):
        actual = python_connection.sql(build_query("pn_join_rows", "trips", on, "trips", on, k=2)).fetchall()
        assert flatten_structs(actual, 2) == round_rows(pn.join(trips, trips, on=on, k=2).rows())
    actual = python_connection.sql(build_query("pn_dedupe_rows", "trips", "work", max_distance=0.3)).fetchall()
    assert round_rows(actual) == round_rows(pn.dedupe(trips, on="work", max_distance=0.3).rows())


@pytest.mark.parametrize("connection", ["python_connection", "standalone_connection"])
def test_ties_first_preserves_row_order_in_parallel_scan(request, connection):
    """490,000 rows span four row groups, which DuckDB scans in parallel."""
    connection = request.getfixturevalue(connection)
    connection.execute("""CREATE OR REPLACE TEMP TABLE large_table AS
        SELECT n, ['Lyon', 'Nice', 'Metz'][n // 170_000 + 1] AS name FROM range(490_000) AS t(n)""")
    query = """WITH queries AS (SELECT unnest(['Metz', 'Nice', 'Lyon']) AS name)
        SELECT b.n FROM pn_join_rows('queries', 'name', 'large_table', 'name', k := 1, ties := 'first')"""
    assert connection.sql(query).fetchall() == [(340_000,), (170_000,), (0,)]


@pytest.mark.parametrize(
    "query",
    [
        "pn_join_rows('empty_table', 'name', 'one_row', 'name')",
        "pn_join_rows('one_row', 'name', 'empty_table', ['name', 'town'], by := 'town')",
        "pn_match('empty_table', ['name', 'town'], 'one_row', ['name', 'town'])",
        "pn_match('one_row', 'name', 'empty_table', 'name')",
        "pn_dedupe_rows('empty_table', ['name', 'town'])",
        "pn_dedupe_rows('empty_table', 'name', max_distance := 0.2)",
        "pn_dedupe('empty_table', 'name', max_distance := 0.2, by := 'town')",
    ],
)
def test_empty_table_returns_no_rows(python_connection, query):
    tables = "WITH one_row AS (SELECT 'Ann' AS name, 'Lyon' AS town), empty_table AS (FROM one_row WHERE false)"
    assert python_connection.sql(f"{tables} FROM {query}").fetchall() == []


def test_pn_dedupe_rows_preserves_duckdb_only_column_types(python_connection):
    table = "WITH t AS (SELECT 'Ann' AS name, INTERVAL 1 MONTH AS wait, union_value(n := 1) AS u, '101'::BIT AS bits)"
    actual = python_connection.sql(f"{table} FROM pn_dedupe_rows('t', 'NAME')").select("name, wait, u, bits")
    expected = python_connection.sql(f"{table} FROM t")
    assert (actual.types, actual.fetchall()) == (expected.types, expected.fetchall())


TOWNS_CTE = "WITH t AS (SELECT 'Lyon' AS name, '69' AS zip, 1.5 AS size), u AS (SELECT 'Lyon' AS name, 69 AS zip)"


@pytest.mark.parametrize("connection", ["python_connection", "standalone_connection"])
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("pn_pairs('SELECT name FROM t', 'name', k := 1)", r"WITH subset AS \(SELECT"),
        ("pn_pairs((SELECT name FROM t), 'name', k := 1)", r"WITH subset AS \(SELECT"),
        ("pn_join_rows('t', 'name', (SELECT name FROM u), 'name')", r"WITH subset AS \(SELECT"),
        ("pn_join_rows('t', 'name', '(from t)', 'name')", r"WITH subset AS \(SELECT"),
        ("pn_dedupe_rows(' select *\nfrom t', 'name')", r"WITH subset AS \(SELECT"),
        ("pn_join_rows('t', ['name', 'town'], 't', 'name')", '"town"'),
        ("pn_join_rows('t', 'name', 'u', 'name', by := 'size')", '"size"'),
    ],
)
def test_invalid_argument_error_names_cause(request, connection, query, message):
    with pytest.raises(duckdb.Error, match=message):
        request.getfixturevalue(connection).sql(f"{TOWNS_CTE} FROM {query}").fetchall()


def test_pn_pairs_rejects_measure_on_other_column(python_connection):
    with pytest.raises(duckdb.Error, match="use pn_join_rows"):
        python_connection.sql(f"{TOWNS_CTE} FROM pn_pairs('t', 'name', measure := 'osa(on=zip)', k := 1)").fetchall()


@pytest.mark.parametrize(
    ("query", "feature"),
    [
        ("SELECT a.name FROM pn_match('t', 'name', 't', 'name')", "pn_match"),
        ("SELECT cluster FROM pn_dedupe_rows('t', ['name', 'zip'])", "pn_dedupe_rows"),
        ("FROM pn_dedupe_rows('t', 'name', measure := 'osa', max_distance := 1)", "pn_dedupe_rows"),
        ("FROM pn_infer_types('t')", "pn_infer_types"),
        ("FROM pn_dedupe('t', 'name', max_distance := 0.1)", "pn_dedupe"),
        ("FROM pn_clusters('t', 'name', k := 2)", "pn_clusters"),
        ("FROM pn_predict('t', 'name', 't', 'name', 'zip')", "pn_predict"),
        ("SELECT pn_distance(name, 'x', measure := 'jaro') FROM t", "pn_distance"),
        ("SELECT pn_phonetic(name) FROM t", "pn_phonetic"),
        ("FROM pn_join_rows('t', 'name', 't', 'name', max_distance := 0.1, one_to_one := true)", "one_to_one"),
        ("FROM pn_join_rows('t', 'name', 't', 'name', numbers := 'match', mutual := false)", "numbers"),
        ("FROM pn_join_rows('t', 'name', 't', 'name', measure := 'osa')", "osa,"),
        ("FROM pn_join_rows('t', 'name', 't', 'name', normalize := 'latin')", "latin"),
        ("FROM pn_join_rows('t', 'name', 'u', 'name', by := 'zip')", "text with numbers"),
        ("FROM pn_join('t', 'name', 't', 'name', how := 'left')", "how"),
        ("FROM pn_pairs('t', 'name', k := 1, weight := 'size')", "weight"),
        ("FROM pn_pairs('t', ['name', 'size'], k := 1)", "comparing more than text, integers and dates"),
    ],
)
def test_standalone_script_error_names_feature_that_needs_python(standalone_connection, query, feature):
    with pytest.raises(duckdb.Error, match=f"{feature} needs Python"):
        standalone_connection.sql(f"{TOWNS_CTE} {query}").fetchall()

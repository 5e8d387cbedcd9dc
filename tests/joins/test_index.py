"""`pn.Index` returns the same rows as `pn.join` on its table, regardless of earlier queries."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import add_typos, generate_names, generate_sequences

import paronym as pn
from paronym.measures import Columns, Texts, parse_measure
from paronym.search import planner

MEASURES = {
    None: [0.4, 0.7, 1],
    "jaccard(q=word)": [0.5],
    "qgram(q=2)": [2, 6],
    "levenshtein": [1, 2],
    "osa(norm=max)": [0.3],
    "jaro_winkler": [0.15],
    "toponym": [0.5],
}
SUPPLIERS = pl.DataFrame({"id": [1, 2, 3], "name": ["Acme Tools", "Zenith Ltd", "Apex"], "zip": ["01", "02", "01"]})


@pytest.fixture
def forced_planning(monkeypatch):
    """Disable the small-job shortcut, so that the planner chooses a route for small tables too."""
    monkeypatch.setattr(planner, "MAX_SMALL_JOB_TARGETS", 0)


def generate_tables(seed):
    """Generate left and right tables with duplicates, nulls, and block keys that occur in only one table."""
    rng, names = random.Random(seed), list(generate_names(seed, 150))
    right = {"name": rng.choices([*names, None, ""], k=300), "zip": rng.choices(["b", "d", " f", None], k=300)}
    queries = [add_typos(rng, name, "ABE ", rng.randrange(3)).lower() for name in rng.sample(names, 9)]
    left = {"query": [*queries, None, "", "?!"], "zip": rng.choices(["a", "b", "b ", "d", "e", "f"], k=12)}
    return pl.DataFrame(left), pl.DataFrame(right).with_row_index("id")


def assert_nearest_matches_join(index, left, right, index_options, query_options):
    expected = pn.join(
        left.with_row_index("row"), right, left_on="query", right_on="name", **index_options, **query_options
    )
    for row, (query, *block) in enumerate(left.rows()):
        actual = index.nearest(query, by=block if index_options.get("by") else None, **query_options)
        expected_rows = expected.filter(pl.col("row") == row)
        assert actual.columns == [*right.columns, "distance"]
        assert actual.select("id", "distance").rows() == expected_rows.select("id", "distance").rows(), (
            query,
            query_options,
        )


@pytest.mark.parametrize("by", [None, "zip"])
@pytest.mark.parametrize(
    "measure",
    [name if name in (None, "levenshtein") else pytest.param(name, marks=pytest.mark.slow) for name in MEASURES],
)
def test_nearest_matches_join(measure, by, forced_planning):
    left, right = generate_tables(list(MEASURES).index(measure))
    index_options, radii = {"measure": measure, "by": by}, MEASURES[measure]
    index = pn.Index(right, on="name", **index_options)
    top_k_options = [{}, {"k": 4, "ties": "first"}, {"k": 3, "max_distance": radii[-1]}]
    for query_options in [*top_k_options, *({"max_distance": radius} for radius in radii)]:
        assert_nearest_matches_join(index, left, right, index_options, query_options)


@pytest.mark.parametrize("by", [None, "zip"])
@pytest.mark.parametrize("measure", [None, "levenshtein", pytest.param("toponym", marks=pytest.mark.slow)])
def test_join_with_an_index_matches_join_with_its_table(measure, by):
    left, right = generate_tables(11)
    index_options, radius = {"measure": measure, "by": by, "normalize": "companies"}, MEASURES[measure][0]
    index = pn.Index(right, on="name", **index_options)
    for left_subset, query_options in [
        (left.head(1), {"max_distance": radius, "route": "index"}),
        (left, {"max_distance": radius, "route": "index", "one_to_one": True}),
        (left.tail(7), {"k": 2, "route": "index", "how": "left"}),
        (left, {"k": 2, "route": "index", "details": True}),
        (left, {"max_distance": radius, "route": "sql", "mutual": True}),
        (left, {"numbers": "match"}),
        (left.clear(), {}),
    ]:
        expected = pn.join(left_subset, right, left_on="query", right_on="name", **index_options, **query_options)
        assert_frame_equal(pn.join(left_subset, index, left_on="query", **query_options), expected, check_exact=True)


@pytest.mark.parametrize("measure", [None, "om(costs=trate)", "cosine(q=2)"])
def test_nearest_matches_join_for_sequences(measure):
    right = pl.DataFrame({"name": list(generate_sequences(0, 60, states=4))}).with_row_index("id")
    left = pl.DataFrame({"query": [*generate_sequences(1, 5, states=4 if measure else 6), [], None]})
    assert_nearest_matches_join(
        pn.Index(right, on="name", measure=measure), left, right, {"measure": measure}, {"k": 3}
    )


@pytest.mark.parametrize("zips", [["01", "02", "01"], ["01", "1", "2"], [1, 2, None]])
@pytest.mark.parametrize("query_zips", [[1, 3], ["1", "02"], ["01", None]])
def test_nearest_coerces_block_key_types_like_join(zips, query_zips):
    right = SUPPLIERS.with_columns(zip=pl.Series(zips))
    index = pn.Index(right, on="name", by="zip", measure="osa")
    for block in query_zips:
        left = pl.DataFrame(
            {"query": ["Acme"], "zip": pl.Series(query_zips).filter(pl.Series(query_zips).eq_missing(block))}
        )
        assert_nearest_matches_join(index, left, right, {"by": "zip", "measure": "osa"}, {"k": 3})


def test_index_accepts_columns_and_expressions_in_by():
    index = pn.Index(SUPPLIERS, on="name", measure="osa", by=["zip", pl.col("name").str.head(2)])
    assert index.nearest("Acme", by=("01", "Ap"))["id"].to_list() == [3]
    assert index.nearest("Acme", by=("02", "Ap")).is_empty()
    assert pn.join({"name": ["Apx", "Zen"], "zip": ["01", "01"]}, index)["id"].to_list() == [3]


def test_nearest_requires_a_dict_for_a_multicolumn_measure():
    index = pn.Index(SUPPLIERS, on="name", measure="osa + 10*osa(on=zip)")
    assert index.nearest({"name": "Apax", "zip": "01"}).rows() == [(3, "Apex", "01", 1.0)]
    assert index.nearest(None).is_empty()
    with pytest.raises(pn.InvalidParameterError, match="as a dict"):
        index.nearest("Apax")


@pytest.mark.parametrize("query", [None, "", " - ", float("nan"), []])
def test_nearest_returns_no_rows_for_a_blank_query(query):
    actual = pn.Index(SUPPLIERS, on="name", measure="osa").nearest(query)
    assert_frame_equal(actual, SUPPLIERS.with_columns(distance=0.0).clear())


@pytest.mark.parametrize("measure", [None, "osa"])
def test_nearest_returns_no_rows_for_an_empty_table(measure):
    assert pn.Index(SUPPLIERS.clear(), on="name", measure=measure).nearest("Acme").is_empty()
    assert pn.Index(SUPPLIERS.clear(), on="name", measure=measure, by="zip").nearest("Acme", by="01").is_empty()


def test_nearest_adds_a_suffix_to_an_existing_distance_column():
    actual = pn.Index({"name": ["Lyon"], "distance": [465]}, on="name").nearest("Lyon")
    assert actual.columns == ["name", "distance_right", "distance"]


def test_index_is_unaffected_by_mutation_of_its_table():
    table = SUPPLIERS.clone()
    index = pn.Index(table, on="name")
    table[0, "id"] = 9
    assert pn.join({"name": ["Acme"]}, index)["id"].to_list() == index.nearest("Acme")["id"].to_list() == [1]


@pytest.mark.parametrize("option", [{"measure": "osa"}, {"normalize": "fold"}, {"by": "id"}, {"right_on": "zip"}])
def test_join_rejects_options_that_conflict_with_the_index(option):
    index_options = {"measure": "levenshtein", "normalize": "companies", "by": "zip"}
    index = pn.Index(SUPPLIERS, on="name", **index_options)
    assert pn.join(SUPPLIERS, index, on="name", right_on="name", **index_options).height == 3
    with pytest.raises(pn.InvalidParameterError, match=f"{next(iter(option))}=.* conflicts with the index"):
        pn.join(SUPPLIERS, index, left_on="name", **option)


def test_join_rejects_a_different_by_expression():
    soundex = pn.phonetic("name", "soundex")
    index = pn.Index(SUPPLIERS, on="name", by=soundex)
    assert pn.join(SUPPLIERS, index, by=soundex).height == 3
    with pytest.raises(pn.InvalidParameterError, match="conflicts with the index"):
        pn.join(SUPPLIERS, index, by=pn.phonetic("name", "metaphone"))


def test_nearest_requires_by_exactly_when_the_index_has_blocks():
    with pytest.raises(pn.InvalidParameterError, match=r'does not identify a block; .* each of "zip"'):
        pn.Index(SUPPLIERS, on="name", by="zip").nearest("Acme")
    with pytest.raises(pn.InvalidParameterError, match="by='01' requires an index that was built with by"):
        pn.Index(SUPPLIERS, on="name").nearest("Acme", by="01")


def test_loaded_index_matches_join(tmp_path):
    left, right = generate_tables(3)
    index_options = {"measure": "tfidf(q=2)", "normalize": pn.Rules(replace={"a": "b"}, base="companies"), "by": "zip"}
    pn.Index(SUPPLIERS, on="name").save(tmp_path / "index")
    pn.Index(right, on="name", **index_options).save(tmp_path / "index")
    assert {file.name for file in (tmp_path / "index").iterdir()} == {"manifest.json", "table.parquet"}
    assert_nearest_matches_join(pn.Index.load(tmp_path / "index"), left, right, index_options, {"k": 2})


def test_loaded_index_preserves_json_sequences(tmp_path):
    pl.DataFrame({"trip": [json.dumps(["home", "work"]), json.dumps(["gym"])]}).write_csv(tmp_path / "trips.csv")
    pn.Index(tmp_path / "trips.csv", measure="lcs").save(tmp_path / "index")
    index = pn.Index.load(tmp_path / "index")
    assert index.nearest(np.array(["home", "gym", "work"])).rows() == [('["home", "work"]', 1.0)]
    assert index.nearest(None).is_empty()


def test_save_rejects_an_expression_and_load_rejects_an_empty_directory(tmp_path):
    with pytest.raises(pn.InvalidParameterError, match=r"expression in by=.*; add it as a column"):
        pn.Index(SUPPLIERS, on="name", by=pn.phonetic("name", "soundex")).save(tmp_path / "index")
    with pytest.raises(pn.MissingFileError, match="no stored index found"):
        pn.Index.load(tmp_path)


@pytest.mark.parametrize("measure", [None, "levenshtein"])
def test_nearest_is_thread_safe(measure, forced_planning):
    left, right = generate_tables(5)
    queries = left["query"].to_list() * 3
    serial_index, shared_index = (pn.Index(right, on="name", measure=measure) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda query: shared_index.nearest(query, 3).rows(), queries))
    assert actual == [serial_index.nearest(query, 3).rows() for query in queries]


@pytest.mark.parametrize("measure", ["tfidf(q=3, pad=true)", "qgram(q=1)", "jaccard(q=4)", "tfidf(q=word, pad=true)"])
def test_encode_sources_gives_the_same_vector_for_scalar_and_batch(measure):
    def make_columns(texts):
        return Columns.from_texts(Texts(pl.Series(texts)))

    targets = sorted(set(generate_names(0, 100)) - {""})
    scorer = parse_measure(measure).fit_scorer(make_columns(targets), np.ones(len(targets)))
    for text in [*filter(None, generate_names(1, 40)), *targets[::10], " ", "a\tb  c", "😀 ￮ 😀 é"]:
        scalar, batch = (
            scorer.encode_sources(make_columns([text])).vectors,
            scorer.encode_sources(make_columns([text, text])).vectors,
        )
        assert scalar.grams.tolist() == batch.grams[: batch.starts[1]].tolist()
        assert scalar.weights.tolist() == batch.weights[: batch.starts[1]].tolist()
        assert scalar.self_overlaps[0] == batch.self_overlaps[0]

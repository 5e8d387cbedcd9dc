"""Stores written by earlier releases load, and reproduce the results that those releases recorded."""

import json
import pickle
import statistics

import polars as pl
import pytest
from samples import FIXTURES

import paronym as pn

EXPECTED = json.loads((FIXTURES / "expected-3258a4e.json").read_text("utf-8"))
COMPANY_STORES = FIXTURES / "companies-3258a4e"
COMPANY_EXPECTED = json.loads((COMPANY_STORES / "expected.json").read_text("utf-8"))
ON = ["given_name", "surname", "suburb", "date_of_birth"]
PEOPLE = pn.datasets.people().filter(pl.col("entity").cast(int) < 300).select(ON)
LEFT, RIGHT = PEOPLE.gather_every(2).with_row_index("a"), PEOPLE.gather_every(2, 1).with_row_index("b")


def assert_rows_close(rows, expected_rows):
    assert [list(row) for row in rows] == [pytest.approx(row, abs=1e-6) for row in expected_rows]


@pytest.mark.parametrize("lookup", EXPECTED["index-v1"], ids=lambda lookup: lookup["query"])
def test_index_load_reads_version_1(lookup):
    nearest = pn.Index.load(FIXTURES / "index-v1").nearest(lookup["query"], by=lookup["by"], k=3)
    assert_rows_close(nearest["name", "dept_name", "distance"].rows(), lookup["rows"])


def test_knn_load_reads_version_2():
    expected = EXPECTED["model-v2"]
    assert_rows_close(pn.KNN.load(FIXTURES / "model-v2").predict_proba(list(expected)), expected.values())


def test_match_model_load_reads_version_1():
    model, expected = pn.MatchModel.load(FIXTURES / "match-model-v1"), EXPECTED["match-model-v1"]
    assert_rows_close(model.weights.head(12).rows(), expected["weights"])
    assert set(model.types.values()) == {"text"}
    # A pair's odds are as they were. Only the competition among a row's candidates has changed.
    matches = pn.match(LEFT, RIGHT, model=model, min_probability=0)
    probabilities = {(a, b): probability for a, b, probability in matches["a", "b", "probability"].rows()}
    errors = [abs(probabilities[a, b] - probability) for a, b, probability in expected["matches"] if probability > 0.9]
    assert statistics.median(errors) < 0.001 and max(errors) < 0.1


def test_migrated_match_model_is_saved_in_current_format(tmp_path):
    model = pn.MatchModel.load(FIXTURES / "match-model-v1")
    model.save(tmp_path / "model")
    loaded = pn.MatchModel.load(tmp_path / "model")
    assert loaded.weights.equals(model.weights)
    assert pn.match(LEFT, RIGHT, model=loaded).equals(pn.match(LEFT, RIGHT, model=model))


def test_match_model_load_migrates_relatives_of_version_1():
    directory = FIXTURES / "match-model-v1-relatives"
    model, people = pn.MatchModel.load(directory / "model"), pl.read_parquet(directory / "people.parquet")
    for a, b, bits in json.loads((directory / "expected.json").read_text()):
        assert model.evidence(people, rows=(a, b))["weight"].sum() == pytest.approx(bits, abs=0.5)


def test_match_applies_version_1_review_labels():
    labels = FIXTURES / "labels-v1.csv"
    matched_pairs = set(pn.match(LEFT, RIGHT, on=ON, labels=labels, min_probability=0.01)["a", "b"].rows())
    labelled_pairs = pl.read_csv(labels)["a", "b", "same"].rows()
    assert [(a, b) in matched_pairs for a, b, _ in labelled_pairs] == [True, False, False, True, False, True]


def test_read_edges_and_knn_load_read_version_1():
    edges = pn.read_edges(FIXTURES / "edges-v1")
    assert edges.named().rows() == [("Lion", "Lyon", 1), ("Nice", "Nise", 1)]
    assert edges.rows["node"].to_list() == [1, 0, 1, None, 2, 3]
    model = pn.KNN.load(FIXTURES / "model-v1")
    expected = json.loads((FIXTURES / "model-v1.json").read_text())
    assert model.predict_proba(list(expected)).tolist() == [pytest.approx(row, abs=1e-6) for row in expected.values()]


def test_knn_stored_with_fold_version_1_matches_its_training_names(tmp_path):
    names = ["ＮＯＶＡ２１", "NOVA21", "ﾃﾞﾝｷ", "أحمد", "احمد", "OʼDea", "O'Dea"]
    model = pn.KNN.load(FIXTURES / "model-v1-widths")
    model.save(tmp_path / "resaved")
    for loaded_model in (model, pn.KNN.load(tmp_path / "resaved")):
        assert loaded_model.normalize == "fold" and loaded_model.predict(names).tolist() == list("abcdefg")
        assert loaded_model.neighbors(names)["distance"].to_list() == [0] * 7


def load_company_store(store_class, name, tmp_path):
    """Return the store `name`, and its copy after saving and loading it again."""
    loaded = store_class.load(COMPANY_STORES / name)
    loaded.save(tmp_path / name)
    return loaded, store_class.load(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "rules"), [("index", "companies"), ("index-custom", pn.Rules(["bank"], base="companies"))]
)
def test_index_keeps_legal_forms_of_its_release(name, rules, tmp_path):
    names, queries, expected = (COMPANY_EXPECTED[key] for key in ("names", "queries", name))
    pn.Index({"name": names}, normalize=rules, measure="levenshtein").save(tmp_path / "current")
    assert pn.Index.load(tmp_path / "current").nearest("Maju Jaya")["name"].to_list() == ["CV Maju Jaya", "Maju Jaya"]
    for index in load_company_store(pn.Index, name, tmp_path):
        assert [list(map(list, index.nearest(query).rows())) for query in queries] == expected
        joined = pn.join({"query": queries}, index, left_on="query", normalize=rules, k=1)
        assert_rows_close(joined["name", "distance"].rows(), [row for rows in expected for row in rows])


def test_knn_keeps_legal_forms_of_its_release(tmp_path):
    for model in load_company_store(pn.KNN, "knn", tmp_path):
        assert model.normalize == "companies"
        assert model.predict(COMPANY_EXPECTED["queries"]).tolist() == COMPANY_EXPECTED["knn"]


def test_match_model_keeps_legal_forms_of_its_release(tmp_path):
    left, right = {"query": COMPANY_EXPECTED["queries"]}, {"name": COMPANY_EXPECTED["names"]}
    for model in load_company_store(pn.MatchModel, "match-model", tmp_path):
        matches = pn.match(left, right, left_on="query", right_on="name", normalize="companies", model=model)
        # The weights of a name column were never stored, so the probabilities are not those of that release.
        assert {(query, name) for query, name, _ in COMPANY_EXPECTED["match-model"]} <= set(
            matches["query", "name"].rows()
        )
        pair = {"name": ["CV Maju Jaya", "Maju Jaya"]}
        assert model.evidence(pair, rows=(0, 1))["level"][1] != "equal"
    assert pn.MatchModel.fit(pair, normalize="companies").evidence(pair, rows=(0, 1))["level"][1] == "equal"


def test_edges_keep_legal_forms_of_their_release():
    edges = pn.read_edges(COMPANY_STORES / "edges")
    rules = pickle.loads(pickle.dumps(edges.sources.normalize))  # As for a worker process.
    normalized = pl.DataFrame({"query": COMPANY_EXPECTED["queries"]}).select(pn.normalize("query", rules))
    assert edges.normalize == "companies" and normalized["query"].to_list() == COMPANY_EXPECTED["normalized"]

"""`pn.KNN`, `pn.vote` and their evaluation."""

import functools
import json
import pickle
import random
import tracemalloc
from collections import Counter
from decimal import Decimal

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import generate_names
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import paronym as pn

BASIC_OPTIONS = {"measure": "levenshtein", "normalize": "none", "weights": "uniform", "prior": None}
SHARE_COLUMNS = pl.selectors.starts_with("pct")


def compute_naive_vote(query, rows, k, weights, is_candidate=lambda a, b: True):
    """Compute the k-nearest-neighbor vote by brute force. `rows` are (name, shares, sample_weight) tuples."""
    scored = [
        (naive.compute_levenshtein(query, row[0]), index)
        for index, row in enumerate(rows)
        if is_candidate(query, row[0])
    ]
    neighbors = naive.select_nearest(scored, k)
    if weights == "distance":
        neighbors = [(1, index) for distance, index in neighbors if distance == 0] or [
            (1 / distance, index) for distance, index in neighbors
        ]
    else:
        neighbors = [(1, index) for _, index in neighbors]
    total = sum(
        weight * rows[index][2] * rows[index][1]
        for weight, index in neighbors or [(1, index) for index in range(len(rows))]
    )
    return total / total.sum()


def generate_rows(seed, row_count=90):
    rng = np.random.default_rng(seed)
    values = random.Random(seed).choices(generate_names(seed, 70, (4, 6, 8)), k=row_count)
    return list(zip(values, rng.dirichlet([1, 1, 1], row_count), rng.integers(1, 9, row_count), strict=True))


def to_fit_arguments(rows):
    return ([row[0] for row in rows], np.array([row[1] for row in rows]), [int(row[2]) for row in rows])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 5])
def test_predict_proba_with_tfidf_candidates_matches_naive_vote_including_ties(seed, weights, k):
    rows, queries = generate_rows(seed), [*generate_names(seed, 90, (4, 6, 8)), "??"]
    tfidf = naive.fit_tfidf([row[0] for row in rows], 2)
    model = pn.KNN(k, **BASIC_OPTIONS | {"weights": weights}, candidates=("tfidf(q=2)", 0.4)).fit(
        *to_fit_arguments(rows)
    )
    expected = [
        compute_naive_vote(query, rows, k, weights, lambda a, b: tfidf(a, b) <= 0.4 + 1e-9) for query in queries
    ]
    assert model.predict_proba(queries) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_leave_one_out_and_vote_on_stored_edges_match_naive_vote(seed, weights, tmp_path):
    rows = generate_rows(seed)
    X, y, counts = to_fit_arguments(rows)
    expected = np.array(
        [compute_naive_vote(row[0], rows[:index] + rows[index + 1 :], 3, weights) for index, row in enumerate(rows)]
    )
    assert pn.KNN(3, **BASIC_OPTIONS | {"weights": weights}).fit(X, y, counts).leave_one_out() == pytest.approx(
        expected
    )
    for index, limits in enumerate([{"k": 4}, {"max_distance": 20}]):
        pn.edges({"name": X}, measure="levenshtein", normalize="none", out=tmp_path / str(index), **limits)
        actual = pn.vote(pn.read_edges(tmp_path / str(index)), y, k=3, weights=weights, sample_weight=counts)
        assert actual.to_numpy() == pytest.approx(expected)


def test_vote_on_two_tables_predicts_left_rows():
    edges = pn.edges(
        {"n": ["ANN", None, "ZZZZZZ"]}, {"n": ["ANNA", "ANNE", "ANNE", "BOB"]}, measure="levenshtein", max_distance=1
    )
    assert pn.vote(edges, list("abbc")).rows() == [
        pytest.approx(row) for row in [(1 / 3, 2 / 3, 0), *[(0.25, 0.5, 0.25)] * 2]
    ]


def test_predict_proba_weights_neighbors_by_sample_weight():
    model = pn.KNN(2, **BASIC_OPTIONS).fit(["SMITH", "SMYTH"], pl.DataFrame({"a": [1, 0], "b": [0, 1]}), [100, 10])
    assert model.predict_proba(["SMETH"])[0] == pytest.approx([100 / 110, 10 / 110])


def test_fit_selects_k_by_validation_or_leave_one_out_accuracy():
    (X, y, _), (X_validation, y_validation, _) = (
        to_fit_arguments(generate_rows(3, 150)),
        to_fit_arguments(generate_rows(3, 220)[150:]),
    )
    single_k_models = [pn.KNN(k, **BASIC_OPTIONS).fit(X, y) for k in (1, 3, 25)]
    for model, scores in [
        (
            pn.KNN([1, 3, 25], **BASIC_OPTIONS).fit(X, y, validation=(X_validation, y_validation)),
            [m.score(X_validation, y_validation) for m in single_k_models],
        ),
        (pn.KNN([1, 3, 25], **BASIC_OPTIONS).fit(X, y), [m.leave_one_out_accuracy() for m in single_k_models]),
    ]:
        assert model.scores_["accuracy"].to_list() == pytest.approx(scores)
        assert model.k_ == (1, 3, 25)[np.argmax(scores)]


def test_predict_breaks_ties_by_class_frequency_then_sort_order():
    for step in (1, -1):
        X, y = ["AB", "AC", "ZZZZZ"][::step], ["x", "y", "y"][::step]
        assert pn.KNN(2, **BASIC_OPTIONS).fit(X, y).predict(["AA"]) == ["y"]
        assert pn.KNN(2, **BASIC_OPTIONS).fit(["AB", "AC"][::step], ["x", "y"][::step]).predict(["AA"]) == ["x"]


@pytest.fixture(scope="module")
def census():
    train, test = pn.split(pn.datasets.surnames().sample(12_000, seed=0), on="name", fractions=(0.8, 0.2))
    return train, test, pn.KNN().fit(train["name"], train.select(SHARE_COLUMNS))


def test_default_knn_outperforms_tfidf_baseline_and_reproduces_training_shares(census):
    train, test, model = census
    baseline = pn.KNN(3, **BASIC_OPTIONS, candidates=("tfidf(q=2)", 0.4)).fit(
        train["name"], train.select(SHARE_COLUMNS)
    )
    evaluation, baseline_evaluation = (m.evaluate(test["name"], test.select(SHARE_COLUMNS)) for m in (model, baseline))
    assert (
        evaluation.accuracy > baseline_evaluation.accuracy + 0.01 and evaluation.rmse < baseline_evaluation.rmse - 0.005
    )
    training_rows = train.drop_nulls().head(5)
    assert model.predict_proba(training_rows["name"]) == pytest.approx(
        training_rows.select(SHARE_COLUMNS).to_numpy() / 100, abs=0.001
    )


def test_query_without_neighbors_gets_prior_and_reports_zero_neighbors(census):
    model, queries = census[2], ["東京", None, "Kowalsky"]
    shares = census[0].select(SHARE_COLUMNS)
    suppressed = (100 - pl.sum_horizontal(pl.all())) / pl.sum_horizontal(pl.all().is_null())
    prior = shares.select(pl.all().fill_null(suppressed)).mean().row(0)
    assert model.predict_proba(queries)[1] == pytest.approx(np.array(prior) / 100, abs=1e-4)
    assert model.top(queries, n=1)["neighbors"].to_list()[:2] == [0, 0]
    assert model.top(queries, n=1)["label"].is_null().to_list() == [False, True, False]
    neighbors = model.neighbors(queries)
    assert neighbors["neighbor"].is_null().to_list()[:3] == [True, True, False]
    assert 0 < neighbors["weight"].sum() < 1 and neighbors["distance"].drop_nulls().is_sorted()


def test_saved_or_pickled_model_gives_identical_probabilities(census, tmp_path):
    _, test, model = census
    for _ in range(2):
        model.save(tmp_path / "model")
    assert {path.suffix for path in tmp_path.glob("**/*") if path.is_file()} == {".json", ".parquet"}
    for copy in (pn.KNN.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(copy.predict_proba(test["name"]), model.predict_proba(test["name"]))
    manifest = tmp_path / "model" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(pn.InvalidDataError, match="format version 99, newer"):
        pn.KNN.load(tmp_path / "model")
    with pytest.raises(pn.InvalidParameterError, match="exists and contains no stored model"):
        model.save(tmp_path)


def test_knn_supports_grid_search_and_raises_not_fitted_error():
    frame = pn.datasets.communes().filter(pl.col("dept_code").is_in(["2B", "29", "67"])).to_pandas()
    X, y = frame[["name"]], frame["dept_code"]
    search = GridSearchCV(clone(pn.KNN(prior="ngram")), {"k": [1, 10]}, cv=2).fit(X.to_numpy(), y)
    assert search.best_score_ > 0.7
    assert search.predict(pd.Series(["Plougonec", "Wolfersheim", "Pietrabello"])).tolist() == ["29", "67", "2B"]
    with pytest.raises(NotFittedError):
        pn.KNN().predict(["A"])


def test_cross_val_score_in_pipeline_matches_naive_log_loss():
    X, y = np.array(to_fit_arguments(generate_rows(1, 60))[0]), np.arange(60) % 3
    folds, expected = list(StratifiedKFold(2).split(X, y)), []
    for train, test in folds:
        rows = [(X[row], np.eye(3)[y[row]], 1) for row in train]
        expected.append(-log_loss(y[test], [compute_naive_vote(name, rows, 15, "uniform") for name in X[test]]))
    pipeline = make_pipeline(FunctionTransformer(lambda table: table["name"]), pn.KNN(15, **BASIC_OPTIONS))
    scores = cross_val_score(pipeline, pd.DataFrame({"name": X}), y, cv=folds, scoring="neg_log_loss")
    assert scores == pytest.approx(expected)


def test_knn_predicts_sequences_and_saves_substitution_costs(tmp_path):
    trips = pn.sequences.simulate_trips(900, length=10)
    costs = pn.sequences.costs(pn.datasets.tuscan_towns().head(70), state="name", km=50)
    for model in (pn.KNN(), pn.KNN(3, measure=pn.OM(costs=costs))):
        model.fit(trips["sequence"][:700], trips["group"][:700]).save(tmp_path / "model")
        assert pn.KNN.load(tmp_path / "model").score(trips["sequence"][700:].to_list(), trips["group"][700:]) > 0.9
    model = pn.KNN().fit([["a"], ["a", "b"], ["c"]], ["x", "y", "y"])
    assert model.predict_proba([["unseen"]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_knn_handles_nulls_percentages_single_class_and_empty_input():
    model = pn.KNN(1, **BASIC_OPTIONS).fit(["AA", "AB", None, "ZZ"], ["x", None, "y", "y"])
    assert model.predict_proba(["AB", None]) == pytest.approx(np.array([[1, 0], [1 / 3, 2 / 3]]))
    shares = pl.DataFrame({"a": [80.0, None, 10], "b": [None, None, 30], "c": [None, None, 60]})
    model = pn.KNN(1, **BASIC_OPTIONS).fit(["AA", "AB", "ZZ"], shares)
    assert model.predict_proba(["AB", "ZZ"]) == pytest.approx(np.array([[0.8, 0.1, 0.1], [0.1, 0.3, 0.6]]))
    assert pn.KNN(prior="ngram").fit(["AA", "AB"], ["x", "x"]).predict_proba(["AC", "Q"]).tolist() == [[1], [1]]
    assert pn.KNN().fit(["AA", "AB"], ["x", "y"]).predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("X", "y", "options", "error_type", "message"),
    [
        (["A", "B"], ["x"], {}, pn.InvalidDataError, "1 rows, for 2 values"),
        (["A", "B"], [None, None], {}, pn.InvalidDataError, "no row has a label"),
        ([None, "-"], ["x", "y"], {}, pn.InvalidDataError, "no row has both a value in X and a label"),
        (pl.DataFrame({"a": [1, 2], "b": [0.5, 1]}), ["x", "y"], {}, pn.InvalidDataError, "X is all numeric"),
        (["A"], {"count": [500], "a": [40]}, {}, pn.InvalidDataError, "sum to 540"),
        (["A", "B"], {"lat": [55.7, 55.8], "lon": [43.6, 44.1]}, {}, pn.InvalidDataError, "holds coordinates"),
        (["A", "B"], {"y": [48.5, 43.6], "x": [7.5, 1.4]}, {}, pn.InvalidDataError, "sum to less than 100, e.g. 45;"),
        (
            ["A"] * 10,
            {"a": [99] * 9 + [2], "b": [1] * 10},
            {},
            pn.InvalidDataError,
            "100, e.g. 3; pass a column for every class",
        ),
        (["A", "B", "C"], [48.5, 43.6, 45.0], {}, pn.InvalidDataError, "classes, not continuous values"),
        (["A", "B", "C"], ["48,5", "43,6", "45"], {}, pn.InvalidDataError, "classes, not continuous values"),
        (["A"] * 300, [n / 10 for n in range(30)] * 10, {}, pn.InvalidDataError, "classes, not continuous values"),
        (["A"], ["x"], {"k": 0}, pn.InvalidParameterError, "k must be"),
        (["A"], ["x"], {"k": []}, pn.InvalidParameterError, "k must be .* non-empty list"),
        (["A"], ["x"], {"weights": "distant"}, pn.InvalidParameterError, 'did you mean "distance"'),
    ],
)
def test_fit_raises_on_invalid_data_or_options(X, y, options, error_type, message):
    with pytest.raises(error_type, match=message):
        pn.KNN(**options).fit(X, y)


def test_pandas_categorical_labels_are_accepted_and_mixed_type_column_raises():
    assert pn.KNN(1).fit(["AA", "ZZ"], pd.Categorical(["x", "y"])).predict(["AAB"]) == ["x"]
    with pytest.raises(pn.InvalidDataError, match="odd"):
        pn.shares(pd.DataFrame({"name": ["A", "B"], "odd": [1, "a"]}), on="name", label="odd")


def test_shares_aggregates_by_name_and_split_partitions_are_disjoint():
    table = pl.DataFrame({"name": ["Li", "LI", "Li", "Ng", "Ng", None], "group": ["a", "b", "a", "b", None, "a"]})
    assert pn.shares(table, on="name", label="group").rows() == [
        ("Li", 3, pytest.approx(2 / 3), pytest.approx(1 / 3)),
        ("Ng", 1, 0, 1),
    ]
    partitions = pn.split(pn.datasets.communes(), on="name", normalize="fr_places")
    name_sets = [set(partition.select(pn.normalize("name", "fr_places"))["name"]) for partition in partitions]
    assert [len(names) for names in name_sets] == [25_809, 3_226, 3_226] and len(set.union(*name_sets)) == 32_261


def test_evaluate_metrics_match_definitions():
    rng = np.random.default_rng(0)
    truth, predicted = rng.dirichlet([1, 1, 1], (2, 200))
    result, (true_labels, predicted_labels) = (
        pn.evaluate(truth, predicted),
        (truth.argmax(axis=1), predicted.argmax(axis=1)),
    )
    assert result.accuracy == (true_labels == predicted_labels).mean()
    assert result.macro_f1 == pytest.approx(f1_score(true_labels, predicted_labels, average="macro"))
    assert result.rmse == pytest.approx(
        np.mean([np.sqrt(np.mean((t - p) ** 2)) for t, p in zip(truth, predicted, strict=True)])
    )
    assert {(int(t), int(p)): row_count for t, p, row_count in result.confusion.rows()} == Counter(
        zip(true_labels, predicted_labels, strict=True)
    )
    baseline = pn.popular(["a", "b", "b", "a"], [9, 5, 7, 1], k=3)
    assert baseline.rows() == [pytest.approx((1 / 3, 2 / 3))]
    assert pn.evaluate(["a", "b", "b", "b"], baseline).calibration_error == pytest.approx(3 / 4 - 2 / 3)


@pytest.mark.parametrize(
    ("training_labels", "test_labels"),
    [
        ([1.0, 2.0], [1, 2]),
        ([1, 2], [1.0, 2.0]),
        ([False, True], [0, 1]),
        ([Decimal("1.50"), Decimal("2.00")], [1.5, 2.0]),
        (np.float32([0.1, 0.2]), [0.1, 0.2]),
        ([1.0, 2.0], ["1", "2"]),
    ],
)
def test_labels_match_by_value_across_dtypes(training_labels, test_labels):
    X = ["AAA", "ZZZ"]
    model = pn.KNN(1, **BASIC_OPTIONS).fit(X, training_labels)
    assert model.score(X, test_labels) == model.evaluate(X, test_labels).accuracy == 1
    assert pn.evaluate(test_labels, model.predict_proba(X), classes=model.classes_).accuracy == 1
    assert pn.KNN([1, 2], **BASIC_OPTIONS).fit(X, training_labels, validation=(X, test_labels)).scores_[
        "accuracy"
    ].to_list() == [1, 0.5]


def test_numeric_column_name_matches_label_and_zero_padded_codes_stay_distinct():
    votes = pn.vote(pn.edges({"n": ["AAA"]}, {"n": ["AAA", "ZZZ"]}, measure="osa", k=1), [1.0, 2.0])
    assert pn.evaluate([1], votes).accuracy == 1
    assert pn.KNN(1, **BASIC_OPTIONS).fit(["AAA", "ZZZ"], ["01", "1"]).score(["AAA", "ZZZ"], ["1", "1"]) == 0.5


@pytest.mark.parametrize(
    ("X", "y", "accuracy"),
    [
        (["AA", "QQQQQ"], ["y", "x"], 1),  # AA is a tied vote, and y is the more frequent training class.
        (["AA", "QQQQQ"], {"x": [0.5, 1], "y": [0.5, 0]}, 1),  # The true shares tie too.
        (["QQQQQ"], {"x": [0.4], "new": [0.6]}, 0),  # The largest share belongs to a class absent from training.
    ],
)
def test_score_and_evaluate_are_consistent_with_predict(X, y, accuracy):
    model = pn.KNN(2, **BASIC_OPTIONS).fit(["AB", "AC", *["QQQQQ"] * 2, *["ZZZZZ"] * 3], list("xyxxyyy"))
    assert model.predict(["AA", "QQQQQ"]).tolist() == ["y", "x"]
    assert model.score(X, y) == model.evaluate(X, y).accuracy == accuracy


def test_evaluate_breaks_ties_by_sorted_label_regardless_of_column_order():
    assert pn.evaluate(["a"], pl.DataFrame({"b": [0.5], "a": [0.5]})).accuracy == 1


@pytest.fixture(scope="module")
def many_classes():
    """A model of 3,000 codes with one class each, 8,000 queries (a code plus one letter), and their labels."""
    rng = random.Random(0)
    codes = sorted({"".join(rng.choices("ABCDEFGHIJKLMNOPQRST", k=9)) for _ in range(3000)})
    labels = [rng.randrange(len(codes)) for _ in range(8000)]
    model = pn.KNN(1, **BASIC_OPTIONS).fit(codes * 2, [*range(len(codes))] * 2)
    return model, [codes[index] + rng.choice("UVWXYZ") for index in labels], labels


@pytest.mark.parametrize(
    "is_correct",
    [
        lambda model, X, y: model.predict(X).tolist() == y,
        lambda model, X, y: model.top(X, 2).filter(rank=1)["label"].to_list() == y,
        lambda model, X, y: model.neighbors(X)["label"].to_list() == y,
        lambda model, X, y: model.score(X, y) == 1,
        lambda model, X, y: model.evaluate(X, y).rmse == 0,
        lambda model, X, y: model.leave_one_out_accuracy() == 1,
        lambda model, X, y: pn.evaluate(y, pn.popular([0], [1], k=1)).accuracy == y.count(0) / len(y),
    ],
    ids=["predict", "top", "neighbors", "score", "evaluate", "leave_one_out_accuracy", "baseline"],
)
def test_peak_memory_is_below_dense_probability_matrix_size(many_classes, is_correct):
    model, X, y = many_classes
    model.predict(X[:50])
    tracemalloc.start()
    try:
        assert is_correct(model, X, y)
        assert tracemalloc.get_traced_memory()[1] < 8 * len(X) * len(model.classes_)
    finally:
        tracemalloc.stop()


def test_probability_matrix_over_memory_budget_raises(many_classes, monkeypatch):
    model, X, y = many_classes
    edges = pn.edges({"n": X}, measure="osa", max_distance=1)
    monkeypatch.setattr("paronym.runtime.memory.get_memory_budget", lambda limit, required_bytes: 100_000_000)
    for call in (model.predict_proba, lambda X: pn.vote(edges, y), lambda X: model.top(X, 3000)):
        with pytest.raises(pn.LimitExceededError, match=r"8,000 rows.* needs .*B"):
            call(X)


def test_probabilities_are_independent_of_batch_size(monkeypatch):
    X, y, counts = to_fit_arguments(generate_rows(3, 150))
    queries = [*generate_names(3, 120, (4, 6, 8)), None]

    def compute_probabilities():
        model, basic_model = pn.KNN(prior="ngram").fit(X, y, counts), pn.KNN(3, **BASIC_OPTIONS).fit(X, y, counts)
        votes = pn.vote(pn.edges({"name": X}, measure="osa", k=3), y).to_numpy()
        return np.vstack([model.predict_proba(queries), basic_model.leave_one_out(), votes])

    expected = compute_probabilities()
    monkeypatch.setattr("paronym.knn.labels.PROBABILITY_BATCH_CELLS", 50)
    assert np.array_equal(compute_probabilities(), expected)


def test_ngram_hash_of_saved_models_wraps_at_64_bits():
    def hash_ngram(ngram):
        return functools.reduce(lambda total, letter: (total * 0x9E3779B97F4A7C15 + ord(letter)) % 2**64, ngram, 7)

    padded = " ABCDÉFG "
    ngrams = {padded[start : start + size] for start in range(len(padded)) for size in range(1, 7)} | {"A ", " A "}
    model = pn.KNN(1, normalize="none", prior="ngram").fit(["ABCDÉFG", "A"], ["x", "y"])
    assert model.model_.prior.hashes.tolist() == sorted(map(hash_ngram, ngrams))


PEOPLE = pl.DataFrame({"given": ["Ann", "ANN", None, "Bob"], "surname": ["Li", "LI", "Ng", "Li"], "y": list("abbc")})


def test_shares_and_split_accept_composite_key():
    assert pn.shares(PEOPLE, on=["given", "surname"], label="y").rows() == [
        ("ANN", "LI", 2, 0.5, 0.5, 0),
        ("Bob", "Li", 1, 0, 0, 1),
        (None, "Ng", 1, 0, 1, 0),
    ]
    partitions = pn.split(PEOPLE, on=["given", "surname"], fractions=[1 / 3] * 3)
    assert sorted(partition["y"].to_list() for partition in partitions) == [["a", "b"], ["b"], ["c"]]


def test_multi_column_model_selects_query_columns_by_name(tmp_path):
    pn.KNN(1, **BASIC_OPTIONS).fit(PEOPLE.select("given", "surname").to_pandas(), PEOPLE["y"]).save(tmp_path)
    model = pn.KNN.load(tmp_path)
    neighbors = model.neighbors(PEOPLE.select("y", "surname", "given"))
    assert neighbors.select("value", "distance").rows() == [("Ann Li", 0), ("ANN LI", 0), ("Ng", 0), ("Bob Li", 0)]
    assert model.predict(["Rob Li"]) == ["c"]
    with pytest.raises(pn.MissingColumnError, match='"given" not found'):
        model.predict(PEOPLE.select("surname"))

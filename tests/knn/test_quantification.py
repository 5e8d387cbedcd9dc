"""Quantification: calibrated probabilities, `base_rates` and `group_shares`, in Python, the CLI and SQL."""

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import make_command_runner

import paronym as pn
from paronym.knn.labels import GroundTruth

CENSUS = pn.datasets.surnames()
CLASSES = [name for name in CENSUS.columns if name.startswith("pct")]
# The class totals are 400 for a and 600 for b.
TRAINING_TABLE = pl.DataFrame({"name": ["LEE", "ROE"], "a": [0.6, 0.2], "b": [0.4, 0.8], "count": [500, 500]})


@pytest.fixture(scope="module")
def small_model():
    return pn.KNN(1).fit(TRAINING_TABLE["name"], TRAINING_TABLE["a", "b"], TRAINING_TABLE["count"])


@pytest.fixture(scope="module")
def census():
    """A model fitted on 30,000 random names, its training table, and 30,000 held-out names."""
    train, test, _ = pn.split(CENSUS, on="name", fractions=(0.185, 0.185, 0.63))
    return pn.KNN().fit(train["name"], train[CLASSES], train["count"]), train, test


def sample_names(table, class_shares, size, seed):
    """Sample `size` names from the mixture of P(name | class) with weights `class_shares`."""
    class_counts = GroundTruth.from_labels(table[CLASSES]).shares.toarray() * table["count"].to_numpy()[:, None]
    probabilities = class_counts / class_counts.sum(axis=0) @ class_shares
    return table["name"].gather(
        np.random.default_rng(seed).choice(table.height, size, p=probabilities / probabilities.sum())
    )


@pytest.mark.slow
def test_mean_probability_of_unseen_names_matches_observed_share(census, tmp_path):
    model, _, test = census
    large_classes = model.evaluate(test["name"], test[CLASSES]).bias.filter(pl.col("observed") > 0.05)
    # Without calibration, predicted / observed is 0.9 for Black and Asian. The sampling error is about 3%.
    assert (
        large_classes["predicted"].to_list() == pytest.approx(large_classes["observed"].to_list(), rel=0.06)
        and large_classes.height == 4
    )
    model.save(tmp_path)
    loaded, queries = pn.KNN.load(tmp_path), ["De La Rosa", *test["name"][:200]]
    assert model.model_.calibration is not None and loaded.probabilities(queries).equals(model.probabilities(queries))
    assert loaded.group_shares(queries).equals(model.group_shares(queries))


@pytest.mark.parametrize("class_shares", [[0.35, 0.5, 0.03, 0.01, 0.01, 0.1], [0.1, 0.05, 0.45, 0, 0, 0.4]])
def test_group_shares_recovers_class_shares_with_nominal_interval_coverage(class_shares):
    model = pn.KNN(1, measure="levenshtein", weights="uniform", prior=None)
    model.fit(CENSUS["name"], CENSUS[CLASSES], CENSUS["count"])
    names = sample_names(CENSUS, class_shares, 25 * 20_000, seed=0)
    actual = model.group_shares(names, by=np.arange(len(names)) % 25).with_columns(truth=pl.Series(class_shares * 25))
    errors = actual.group_by("label").agg(error=(pl.col("share") - pl.col("truth")).abs().mean())
    assert errors["error"].max() < 0.01
    assert 0.88 < actual.select(pl.col("truth").is_between("low", "high").mean()).item() < 1
    assert abs(model.predict_proba(names[:20_000]).mean(axis=0) - class_shares).max() > 0.1


@pytest.mark.slow
def test_group_shares_is_accurate_with_unseen_names(census):
    model, train, test = census
    class_shares = [0.35, 0.5, 0.03, 0.01, 0.01, 0.1]
    names = pl.concat(
        [sample_names(train, class_shares, 16_000, seed=0), sample_names(test, class_shares, 4_000, seed=0)]
    )
    assert model.group_shares(names)["share"].to_list() == pytest.approx(class_shares, abs=0.03)
    assert set(model.group_shares(test["name"][:50]).select("low", "high").rows()) == {(0, 1)}


@pytest.mark.slow
def test_group_shares_counts_out_of_distribution_names(census):
    model, train, _ = census
    white, hispanic = (train.filter(pl.col(name) > 90)["name"] for name in ("pct_white", "pct_hispanic"))
    compound_names = hispanic[:300] + " " + hispanic[300:600]
    actual = model.group_shares(pl.concat([white[:300], compound_names])).row(
        by_predicate=pl.col("label") == "pct_hispanic", named=True
    )
    assert (
        actual["share"] == pytest.approx(0.5, abs=0.08)
        and actual["low"] < 0.5 < actual["high"]
        and actual["unseen"] == 0.5
    )


@pytest.mark.parametrize("seed", range(3))
def test_group_shares_matches_naive_em(seed):
    rng = np.random.default_rng(seed)
    names, shares, counts = [f"N{index}" for index in range(30)], rng.dirichlet([0.4] * 4, 30), rng.integers(1, 900, 30)
    query_indices = rng.integers(0, 8, 300)
    actual = pn.KNN(1, prior=None).fit(names, shares, counts).group_shares([names[index] for index in query_indices])
    expected = naive.estimate_shares_by_em(shares[query_indices], counts @ shares / counts.sum())
    assert actual["share"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_group_shares_of_unambiguous_names_gives_agresti_coull_interval():
    model = pn.KNN(1).fit(["LEE", "ROE"], ["a", "b"], [10**9] * 2)
    for a, b in [(30, 70), (0, 50)]:
        centre = (a + 1.96**2 / 2) / (a + b + 1.96**2)
        margin = 1.96 * np.sqrt(centre * (1 - centre) / (a + b + 1.96**2))
        expected = (a / (a + b), max(centre - margin, 0), centre + margin)
        assert model.group_shares(["LEE", "ROE"], weight=[a, b]).row(0)[1:4] == pytest.approx(expected, abs=1e-4)


def test_group_shares_accepts_columns_or_values_and_is_null_without_names(small_model):
    people = pl.DataFrame({"name": ["Lee", "Roe", None, "Roe"], "town": ["x", "x", "y", None], "n": [70, 30, 5, 1]})
    actual = small_model.group_shares(people, by="town", weight="n")
    assert actual.columns == ["town", "label", "share", "low", "high", "unseen"]
    assert actual["town"].to_list() == ["x", "x", "y", "y", None, None]
    # In town x, P(Lee) = 0.7, with P(Lee | a) = 3/4 and P(Lee | b) = 1/3.
    assert actual["share"].to_list() == pytest.approx([0.88, 0.12, None, None, 0, 1])
    assert actual.equals(small_model.group_shares(people["name"], by=people["town"], weight=people["n"]))
    assert actual.equals(small_model.group_shares(people.to_pandas(), by=["town"], weight="n"))
    assert (
        small_model.group_shares([])["share"].to_list() == [None, None]
        and small_model.group_shares([], by=[]).is_empty()
    )
    with pytest.raises(pn.InvalidDataError, match="by has 2 rows, for 1 values"):
        small_model.group_shares(["Lee"], by=["x", "y"])


@pytest.mark.parametrize(
    "rates",
    [
        {"a": 0.2, "b": 0.8},
        pl.DataFrame({"zip": ["01"], "B": [8000], "A": ["2,000.0"]}),
        pd.Series({"b": 80, "a": 20}),
        {"a": ["20 %"], "b": ["80,0%"]},
    ],
)
def test_predict_proba_applies_bayes_rule_to_base_rates(small_model, rates):
    a, b = 0.2 * 3 / 4, 0.8 * 1 / 3
    assert small_model.predict_proba(["Lee"], base_rates=rates)[0] == pytest.approx([a / (a + b), b / (a + b)])


def test_probabilities_fall_back_when_name_or_base_rates_are_missing(small_model):
    rates = pl.DataFrame({"a": [None, 0.1, None, 0], "b": [None, 0.9, None, 0]})
    names = ["Lee", None, "", "Roe"]
    expected = [(0.6, 0.4), (0.1, 0.9), (None, None), (0.2, 0.8)]
    assert small_model.probabilities(names, rates).rows() == [pytest.approx(row) for row in expected]
    assert small_model.top(names, 2, rates)["label"].to_list() == ["a", "b", "b", "a", None, "b", "a"]


def test_probabilities_of_one_model_are_valid_base_rates_for_another(small_model):
    given_name_model = pn.KNN(1).fit(["ANN"] * 10 + ["BO"] * 10, list("aaaaaaabbb" + "abbbbbbbbb"))
    a, b = 0.4 * (7 / 8) * (3 / 4), 0.6 * (3 / 12) * (1 / 3)
    actual = small_model.probabilities(["Lee"], base_rates=given_name_model.probabilities(["Ann"]))
    assert actual.row(0) == pytest.approx((a / (a + b), b / (a + b)))


@pytest.mark.parametrize(
    ("rates", "error_type", "message"),
    [
        ({"a": [1]}, pn.MissingColumnError, 'no column for class "b"'),
        ({"a": [1, 1, 1], "b": [1, 1, 1]}, pn.InvalidDataError, "3 rows, for 2 values"),
        ({"a": [1, 1], "b": [None, 1]}, pn.InvalidDataError, "use 0 for a zero rate"),
        ({"a": -1, "b": 2}, pn.InvalidDataError, "is negative or infinite"),
        (np.ones((2, 2)), pn.InvalidParameterError, "a named column per class"),
    ],
)
def test_predict_proba_raises_on_invalid_base_rates(small_model, rates, error_type, message):
    with pytest.raises(error_type, match=message):
        small_model.predict_proba(["Lee", "Roe"], base_rates=rates)


def test_model_without_sample_weight_requires_population(small_model):
    model = pn.KNN(1).fit(TRAINING_TABLE["name"], TRAINING_TABLE["a", "b"])
    for call in (model.group_shares, lambda X: model.predict_proba(X, {"a": 1, "b": 1})):
        with pytest.raises(pn.InvalidParameterError, match="sample_weight="):
            call(["Lee"])
    model.fit(TRAINING_TABLE["name"], TRAINING_TABLE["a", "b"], population={"a": 40, "b": 60})
    assert model.predict_proba(["Lee"], {"a": 1, "b": 3}) == pytest.approx(
        small_model.predict_proba(["Lee"], {"a": 1, "b": 3})
    )


def test_default_knn_ignores_spaces_and_apostrophes():
    rows = CENSUS.filter(pl.col("name").is_in(["DELACRUZ", "REDELK", "OBRIEN", "WASHINGTON", "CRUZ", "ELK", "BRIEN"]))
    queries, census_names = ["De La Cruz", "Red Elk", "O'Brien", "o’brien"], ["DELACRUZ", "REDELK", "OBRIEN", "OBRIEN"]
    model = pn.KNN().fit(rows["name"], rows[CLASSES])
    assert model.probabilities(queries).equals(model.probabilities(census_names))
    assert model.probabilities(queries)["pct_hispanic"][0] == pytest.approx(0.7724)
    model = pn.KNN(normalize="surnames").fit(rows["name"], rows[CLASSES])
    assert model.probabilities(["Washington Jr."])["pct_black"][0] == pytest.approx(0.8753)

    model = pn.KNN().fit(["De La Cruz", "Dela Cruz", "Dela Cruz"], ["a", "b", "b"])
    assert model.predict(["DELACRUZ", "De la Cruz"]).tolist() == ["b", "a"]
    assert pn.KNN(measure="levenshtein").fit(["AB"], ["x"]).neighbors(["A B"])["distance"].item() == 1


def test_evaluate_sample_weight_equals_row_repetition():
    rng = np.random.default_rng(0)
    (truth, predicted), weights = rng.dirichlet([1, 1, 1], (2, 60)), rng.integers(1, 5, 60)
    weighted = pn.evaluate(truth, predicted, sample_weight=weights)
    repeated = pn.evaluate(truth.repeat(weights, axis=0), predicted.repeat(weights, axis=0))
    assert str(weighted) == str(repeated) and weighted.confusion.equals(repeated.confusion)
    for table in ("report", "calibration", "bias"):
        assert getattr(weighted, table).rows() == [pytest.approx(row) for row in getattr(repeated, table).rows()]
    assert weighted.squared_error == pytest.approx(np.average(((predicted - truth) ** 2).sum(axis=1), weights=weights))
    assert weighted.bias["bias"].to_numpy() == pytest.approx(np.average(predicted - truth, axis=0, weights=weights))


def test_evaluate_applies_base_rates_and_warns_on_mismatched_class_name(small_model):
    assert small_model.evaluate(["Lee"], ["b"], base_rates={"a": 1, "b": 9}).accuracy == 1
    with pytest.warns(UserWarning, match='"A" is never predicted, and the class "a"'):
        small_model.evaluate(["Lee", "Roe"] * 20, ["A", "b"] * 20)


def test_evaluate_excludes_rows_without_prediction(small_model):
    assert pn.evaluate(["a", "a"], small_model.probabilities(["Lee", None])).accuracy == 1


PEOPLE = pl.DataFrame(
    {"name": ["Lee", "Roe", "", "Lee", None], "zip": ["01", "02", "09", "01", "02"], "n": [60, 30, 1, 10, 1]}
)
AREAS = pl.DataFrame({"zip": [1, 2], "a": [200, 10], "b": [800, 5]})
ROW_BASE_RATES = pl.DataFrame({"a": [200, 10, None, 200, 10], "b": [800, 5, None, 800, 5]})


def test_cli_predict_and_group_shares_match_python_api(small_model, tmp_path, monkeypatch, capfd):
    run = make_command_runner(tmp_path, capfd, monkeypatch)
    for name, table in {"people": PEOPLE, "known": TRAINING_TABLE, "areas": AREAS}.items():
        table.write_csv(f"{name}.csv")
    actual = run("predict people.csv known.csv --on name --label a --label b --sample-weight count -k 1 --save model")
    assert actual["a", "b"].equals(small_model.probabilities(PEOPLE["name"]))
    assert actual["label"].to_list() == ["a", "b", None, "a", None]

    actual = run("predict people.csv model --on name --base-rates areas.csv --area zip")
    assert actual["a", "b"].equals(small_model.probabilities(PEOPLE["name"], ROW_BASE_RATES))
    actual.reverse().write_csv("reversed.csv")
    assert "in the same order" in run("predict people.csv model --on name --base-rates reversed.csv", status=1)
    AREAS.with_columns(zip=1).write_csv("duplicates.csv")
    assert "is a duplicate" in run(
        "predict people.csv model --on name --base-rates duplicates.csv --area zip", status=1
    )

    expected = small_model.group_shares(PEOPLE["name"], PEOPLE["zip"].cast(int), PEOPLE["n"])
    assert run("group-shares people.csv model --on name --by zip --weight n").equals(expected)
    actual = run("group-shares people.csv known.csv --on name --label a --label b --population a=4 --population b=6")
    assert actual["share"].to_list() == pytest.approx(small_model.group_shares(PEOPLE["name"])["share"].to_list())


def test_sql_predict_and_group_shares_match_python_api(small_model):
    connection = pn.connect().register("people", PEOPLE.hstack(ROW_BASE_RATES)).register("known", TRAINING_TABLE)
    fit_arguments = "'people', 'name', 'known', 'name', ['a', 'b'], k := 1"
    actual = connection.sql(
        f"FROM pn_group_shares({fit_arguments}, sample_weight := 'count', by := 'zip', weight := 'n')"
    ).pl()
    expected = small_model.group_shares(PEOPLE["name"], PEOPLE["zip"], PEOPLE["n"])
    assert actual.equals(expected.select(actual.columns))
    assert (
        connection.sql(f"FROM pn_group_shares({fit_arguments}, population := {{'a': 4, 'b': 6}})").columns
        == expected.columns[1:]
    )

    query = f"FROM pn_predict_rows({fit_arguments}, sample_weight := 'count', base_rates := ['a', 'b'], n := 'all')"
    top = small_model.top(PEOPLE["name"], 2, ROW_BASE_RATES)
    assert (
        connection.sql(f"SELECT a.name, label, probability {query}").fetchall()
        == top["value", "label", "probability"].rows()
    )
    assert connection.sql(f"SELECT label FROM pn_predict({fit_arguments}) WHERE value = ''").fetchall() == [(None,)]

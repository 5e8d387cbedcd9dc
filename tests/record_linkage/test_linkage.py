"""Probabilistic record linkage: `pn.match`, and `pn.dedupe` without `max_distance`."""

import math
from concurrent.futures import InterpreterPoolExecutor, ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
import pytest
from samples import get_shared_path

import paronym as pn
from paronym import cli

PEOPLE = pn.datasets.people().filter(pl.col("entity").cast(int) < 300)
# FEBRL sometimes replaces a given name or a birth date. Only the ID tells such a duplicate from a twin or a parent.
MATCH_COLUMNS = ["given_name", "surname", "address_1", "soc_sec_id", "date_of_birth"]
LEFT = PEOPLE.filter(pl.col("entity").is_first_distinct())
RIGHT = PEOPLE.filter(pl.int_range(pl.len()).over("entity") == 1)


def find_duplicate_groups(table, **options):
    """Return the row indices of each cluster that has more than one row."""
    table = table if isinstance(table, dict) else {"name": table}
    rows = pn.dedupe(table, on=list(table), **options).with_row_index().group_by("cluster").agg("index")["index"]
    return sorted(members for members in rows.to_list() if len(members) > 1)


# The first ten may lose 0.015 against paronym 0.2. The others have the targets of the typed model.
MIN_F1 = {
    "febrl3": 0.985, "febrl4": 0.985, "rldata500": 0.965, "historical_50k": 0.917, "dblp_acm": 0.975,
    "fodors_zagats": 0.967, "abt_buy": 0.895, "amazon_google": 0.663, "cora": 0.86, "patstat": 0.83,
    "customers": 0.93, "catalog": 0.9, "union_army": 0.82, "cddb": 0.8, "cites_respiratory": 0.96,
    "cites_haematology": 0.87, "walmart_amazon": 0.7, "chicago_sites": 0.8, "settlements": 0.86, "affiliations": 0.6,
}  # fmt: skip
SMALL_DATASETS = ("rldata500", "fodors_zagats", "patstat")


@pytest.mark.parametrize(
    ("dataset", "min_f1"),
    [pytest.param(*item, marks=() if item[0] in SMALL_DATASETS else pytest.mark.slow) for item in MIN_F1.items()],
)
def test_default_linkage_reaches_min_f1_on_labeled_datasets(dataset, min_f1):
    left_path = get_shared_path(f"data/linkage/{dataset}_left.parquet")
    left, right = pl.read_parquet(left_path), left_path.with_name(f"{dataset}_right.parquet")
    on = left.drop("entity").columns
    if right.exists():
        scores = pn.precision_recall(pn.match(left, right, on=on), truth="entity", left=left, right=right)
    else:
        scores = pn.precision_recall(pn.dedupe(left, on=on), truth="entity")
    assert scores["f1"] >= min_f1


@pytest.mark.parametrize(
    "table",
    [
        ["Anna Smith", "Ana Smith", "Bob Jones"],
        ["Rita Okafor", "R. Okafor", "Bob Jones"],
        ["Rita Okafor", "Okafor, Rita", "Bob Jones"],
        ["71052RX", "710/5-2RX", "71053RX"],
        ["Acme Fund II", "Acme Fund II LP", "Acme Fund III"],
        ["14A Larch Road", "14 A Larch Rd", "14B Larch Road"],
        {"given": ["Anna", "Ana", "Carl"], "family": ["Smith", "Smith", "Lee"], "city": ["Leeds"] * 3},
        {"given": ["Rita", "Okafor", "Bob"], "family": ["Okafor", "Rita", "Jones"], "born": [1990, 1990, 1971]},
        {
            "name": ["Rita Okafor", "R. Okafor", "Bob Jones"],
            "city": ["Leeds", "Leeds", None],
            "born": [1990, 1990, None],
        },
        {
            "name": ["Ann Lee", "Anne Lee", "Bo Ek"],
            "city": ["Leeds", None, "York"],
            "id": ["71052RX", "710/5-2RX", "8"],
        },
    ],
    ids=str,
)
def test_dedupe_merges_variants_of_one_record(table):
    assert find_duplicate_groups(table) == [[0, 1]]


@pytest.mark.parametrize(
    "table",
    [
        ["Anna Smith", "Carl Lee", "Bob Jones"],
        ["Robert F Bailey", "Robert J Bailey"],
        [None, None, "?", "Ann"],
        ["Ann"],
        {"name": pl.Series([], dtype=pl.String)},
        {"name": ["Ann Lee", "Ann Lee"], "born": ["1990-01-02", "1955-07-21"]},
        {"name": ["Acme Fund II", "Acme Fund III", "Bo"], "city": ["Leeds", "Leeds", "York"], "country": ["UK"] * 3},
        {"name": ["Anna Smith", "Bob Jones"], **{column: ["x" + column] * 2 for column in "abcd"}},
        {"name": [None, None], "city": [None, None]},
    ],
    ids=str,
)
def test_dedupe_keeps_distinct_records_separate(table):
    assert find_duplicate_groups(table) == []


@pytest.mark.parametrize(
    "numbers", [("568", "1568"), ("I", "II"), ("III", "VIII"), ("V", "IV"), ("", "II"), ("2009-1", "2009-11")], ids=str
)
def test_number_does_not_match_as_substring_of_another(numbers):
    a, b = (f"Advisors Disciplined Trust {number}" for number in numbers)
    assert find_duplicate_groups([a, b, "Zenith Travel"]) == []
    assert pn.match({"name": [a]}, {"name": [b, "Zenith Travel"]}, on="name").is_empty()


@pytest.mark.parametrize(("a", "b"), [("SB-258585", "SB-258,585"), ("2,000 Guineas Stakes", "2000 Guineas Stakes")])
def test_match_ignores_digit_group_separators(a, b):
    matches = pn.match(
        {"name": [a]}, {"name": [b, "SB-258,719", "1,000 Guineas Stakes"]}, on="name", min_probability=0.9
    )
    assert matches["name_right"].to_list() == [b]


@pytest.mark.parametrize("on", [["name"], ["name", "dept_name"], ["name", "dept_code", "dept_name", "region"]])
def test_dedupe_creates_few_false_matches_with_correlated_columns(on):
    communes = pn.datasets.communes().unique("name", keep="none", maintain_order=True).gather_every(8)
    assert pn.dedupe(communes, on=on)["cluster"].n_unique() > 0.995 * communes.height


def test_dedupe_reports_canonical_row_size_and_probability():
    people = {
        "name": ["Ana Smith", "Anna Smith", "Anna Smith", "Bob Jones", None],
        "street": ["4 Elm Road", None, "4 Elm Road", "9 Oak Lane", None],
        "born": ["1990-01-02"] * 3 + ["1971-05-05", None],
        "w": [1, 1, 1, 5, 2],
    }
    result = pn.dedupe(people, on=["name", "street", "born"], weight="w")
    assert result.select("cluster", "cluster_size", "is_canonical").rows() == [
        (1, 3, False),
        (1, 3, False),
        (1, 3, True),
        (0, 5, True),
        (2, 2, True),
    ]
    assert (result["probability"][:3] > 0.5).all() and result["probability"][3:].to_list() == [1, 1]


@pytest.mark.parametrize("on", [MATCH_COLUMNS, "address_1"])
def test_match_and_dedupe_are_independent_of_row_order(on):
    def link_shuffled_rows(seed):
        left, right = (side.with_row_index().sample(fraction=1, shuffle=True, seed=seed) for side in (LEFT, PEOPLE))
        matches = pn.match(left, right, on=on).select("index", "index_right", "probability").sort(pl.all())
        return matches, pn.dedupe(right.drop_nulls("address_1"), on=on).sort("index").select("cluster", "probability")

    assert all(a.equals(b) for a, b in zip(link_shuffled_rows(0), link_shuffled_rows(1), strict=True))


def test_match_supports_join_arguments():
    left, right = LEFT.with_row_index(), RIGHT.rename({"surname": "family"})
    columns = {"left_on": MATCH_COLUMNS, "right_on": [name.replace("surname", "family") for name in MATCH_COLUMNS]}
    matches = pn.match(left, right, suffix="_b", **columns)
    assert matches.columns[-3:] == ["soc_sec_id_b", "entity_b", "probability"]
    assert matches.height > 0.97 * RIGHT.height and (matches["entity"] == matches["entity_b"]).all()
    for how, row_count in [("semi", matches.height), ("anti", left.height - matches.height), ("left", left.height)]:
        assert pn.match(left, right, how=how, **columns).height == row_count

    all_matches = pn.match(left, PEOPLE, on=MATCH_COLUMNS, min_probability=0.01)
    assert (
        all_matches["index"].is_sorted()
        and all_matches.select(pl.col("probability").diff().over("index").max()).item() < 1e-6
    )
    best_matches = pn.match(left, PEOPLE, on=MATCH_COLUMNS, min_probability=0.01, k=1)
    assert best_matches.height < all_matches.height
    assert np.allclose(
        best_matches["probability"], all_matches.filter(pl.col("index").is_first_distinct())["probability"]
    )
    blocked = pn.match(left, right, by="state", **columns)
    assert 0 < blocked.height < matches.height and blocked["state"].equals(blocked["state_right"])


def test_match_is_many_to_one_unless_one_to_one_is_set():
    many_to_one = pn.match(PEOPLE, LEFT, on=MATCH_COLUMNS)
    assert pn.precision_recall(many_to_one, truth="entity", left=PEOPLE, right=LEFT)["f1"] > 0.99
    one_to_one = pn.match(PEOPLE, LEFT, on=MATCH_COLUMNS, one_to_one=True)
    assert one_to_one.height == one_to_one["entity_right"].n_unique() == LEFT.height


def test_dates_compare_equal_across_formats():
    left = {"name": ["Ann Lee", "Bo Ek"], "born": ["13/01/1990", "02/03/1971"]}
    right = {"name": ["Ann Lee", "Bo Ek"], "born": ["1990-01-13", "1971-03-02"]}
    model = pn.MatchModel.fit(left, right, on=["name", "born"])
    assert model.evidence(left, right, rows=(1, 1)).drop_nulls("a")["level"].to_list() == ["equal", "equal"]


@pytest.fixture(scope="module")
def model():
    return pn.MatchModel.fit(PEOPLE, on=MATCH_COLUMNS)


def test_evidence_is_zero_for_null_and_higher_for_rare_values(model):
    def compute_surname_weight(surname):
        record = PEOPLE.head(1).with_columns(surname=pl.lit(surname, pl.String))
        pair = model.evidence(pl.concat([record, record.with_columns(address_1=pl.lit("x")), PEOPLE]), rows=(0, 1))
        return pair.filter(column="surname")["weight"][0]

    modal_surname, frequency = PEOPLE.unique(MATCH_COLUMNS)["surname"].drop_nulls().value_counts(sort=True).row(0)
    assert compute_surname_weight(None) == 0
    assert compute_surname_weight("zzyzx") - compute_surname_weight(modal_surname) == pytest.approx(
        math.log2(frequency + 1), abs=0.2
    )


@pytest.mark.parametrize("on", [["given_name", "surname", "state"], ["address_1"]])
def test_evidence_weights_sum_to_log_odds_of_match_probability(on):
    table = PEOPLE.unique(on, keep="none", maintain_order=True).with_row_index()
    model = pn.MatchModel.fit(table, on=on)
    two_row_clusters = pn.dedupe(table, model=model).filter(pl.col("cluster_size") == 2, pl.col("probability") < 0.999)
    rows, probability = (
        two_row_clusters.group_by("cluster").agg("index", pl.first("probability")).sort("cluster").row(0)[1:]
    )
    assert 1 / (1 + 2 ** -model.evidence(table, rows=rows)["weight"].sum()) == pytest.approx(probability)


def test_fit_estimates_m_probability_close_to_true_agreement_rate(model):
    records = PEOPLE.unique(MATCH_COLUMNS).with_row_index()
    pairs = records.join(records, on="entity").filter(pl.col("index") < pl.col("index_right"))
    for column in ("soc_sec_id", "date_of_birth"):
        agreement_rate = (
            pairs[column].str.replace_all(" ", "") == pairs[f"{column}_right"].str.replace_all(" ", "")
        ).mean()
        assert model.weights.filter(column=column, level="equal")["m"][0] == pytest.approx(agreement_rate, abs=0.05)


def test_saved_model_reproduces_results_and_stores_only_weights(model, tmp_path):
    for _ in range(2):
        model.save(tmp_path / "model")
    loaded = pn.MatchModel.load(tmp_path / "model")
    assert pn.dedupe(PEOPLE, model=loaded).equals(pn.dedupe(PEOPLE, on=MATCH_COLUMNS))
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == ["manifest.json", "weights.parquet"]
    assert pn.match(LEFT, RIGHT, model=loaded).height > 0.97 * RIGHT.height
    with pytest.raises(pn.InvalidParameterError, match="compares 5 columns"):
        pn.dedupe(PEOPLE, on="surname", model=loaded)


def test_labels_override_match_decisions():
    names = ["Anna Smith", "Anna Smith", "Ana Smith", "IBM", "International Business Machines"]
    labels = {"a": [0, 3], "b": [1, 4], "same": ["different", "same"]}
    (first_row, second_row), ibm_rows = find_duplicate_groups(names, labels=labels)
    assert (first_row in (0, 1), second_row, ibm_rows) == (True, 2, [3, 4])
    labels = {"a": [0, 1], "b": [0, 2], "same": [False, True]}
    matches = pn.match({"n": ["Anna Smith", "IBM"]}, {"n": names[1:3] + names[4:]}, labels=labels)
    assert matches.select("n", "n_right").rows() == [("Anna Smith", "Ana Smith"), ("IBM", names[4])]


def test_fit_updates_m_probabilities_from_labels():
    false_match_labels = {"a": range(0, 100, 2), "b": range(1, 100, 2), "same": [True] * 50}
    unsupervised, supervised = (
        pn.MatchModel.fit(LEFT, on=MATCH_COLUMNS, labels=labels).weights for labels in (None, false_match_labels)
    )
    is_selected = (pl.col("level") == "different") & pl.col("column").is_in(["given_name", "surname"])
    assert unsupervised.filter(is_selected)["m"].max() < 0.1 < 0.4 < supervised.filter(is_selected)["m"].min()


def test_precision_recall_counts_pairs():
    clusters = {"cluster": [0, 0, 0, 1, 2], "id": ["a", "a", "b", "b", None]}
    assert pn.precision_recall(clusters, truth="id") == {"precision": 1 / 3, "recall": 1 / 2, "f1": 2 / 5}
    matches = {"id": [1, 2], "id_right": [1, 1]}
    scores = pn.precision_recall(matches, truth="id", left={"id": [1, 2]}, right={"id": [1, 1, 2]})
    assert scores == {"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5}


def test_dedupe_with_process_pool_matches_in_process_result():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pn.dedupe(PEOPLE, on=MATCH_COLUMNS, executor=pool).equals(pn.dedupe(PEOPLE, on=MATCH_COLUMNS))


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"measure": "levenshtein"}, pn.InvalidParameterError, "require max_distance"),
        (
            {"max_distance": 0.1, "min_probability": 0.9},
            pn.InvalidParameterError,
            "max_distance=.* cannot be combined with",
        ),
        ({"min_probability": 90}, pn.InvalidParameterError, "min_probability=90 must be between 0 and 1"),
        ({"memory_limit": "10kB"}, pn.LimitExceededError, "exceeds memory_limit=10"),
        ({"model": "directory"}, pn.InvalidParameterError, "MatchModel.load"),
        ({"labels": {"a": [0], "b": [9999], "same": [True]}}, pn.InvalidParameterError, "row 9999 is out of range"),
        ({"labels": {"a": [0], "b": [1], "same": ["perhaps"]}}, pn.InvalidDataError, "neither true"),
        (
            {"labels": {"a": [0, 1], "b": [1, 0], "same": [True, False]}},
            pn.InvalidDataError,
            "conflicting entries for rows [01] and [01]",
        ),
    ],
)
def test_dedupe_raises_on_invalid_options(options, error_type, message):
    with pytest.raises(error_type, match=message):
        pn.dedupe(PEOPLE, on=MATCH_COLUMNS, **options)


def test_cli_match_and_dedupe_match_python_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"left.csv": LEFT, "right.xlsx": RIGHT, "all.csv": PEOPLE}.items():
        pn.write_table(table, name)
    on_arguments = [argument for name in MATCH_COLUMNS for argument in ("--on", name)]
    for arguments, expected in [
        (
            ["match", "left.csv", "right.xlsx", *on_arguments, "--save", "model"],
            pn.match(LEFT, RIGHT, on=MATCH_COLUMNS),
        ),
        (["match", "left.csv", "right.xlsx", "--model", "model"], pn.match(LEFT, RIGHT, on=MATCH_COLUMNS)),
        (["dedupe", "all.csv", *on_arguments], pn.dedupe(PEOPLE, on=MATCH_COLUMNS)),
    ]:
        assert cli.main([*arguments, "--out", "out.parquet"]) == 0
        assert pl.read_parquet("out.parquet").cast(expected.schema).equals(expected)


def test_match_keeps_recall_when_normalization_shortens_names():
    surnames = pn.datasets.surnames()["name"].head(900)
    companies = pl.DataFrame({"name": surnames + " Logistics PLC", "town": [f"T{n % 50}" for n in range(900)]})
    right = companies.tail(600).with_columns(town=pl.when(pl.int_range(600) % 5 > 0).then("town"))
    matches = pn.match(companies.head(700), right, on=["name", "town"], normalize="companies")
    assert matches.filter(pl.col("name") == pl.col("name_right")).height == 400


def test_match_raises_before_blocking_if_memory_limit_is_too_low(monkeypatch):
    monkeypatch.delattr("paronym.record_linkage.pipeline.generate_candidates")
    names = pn.datasets.surnames().select("name")
    with pytest.raises(pn.LimitExceededError, match=r"distinct rows needs about .* exceeds memory_limit=100"):
        pn.match(names.tail(10_000), names.head(100_000), memory_limit="100MB")


@pytest.mark.slow
def test_dedupe_reaches_min_f1_when_duplicates_are_rare():
    people, scores = pl.read_parquet(get_shared_path("data/linkage/historical_50k_left.parquet")), []
    rank = pl.int_range(pl.len()).over("entity")
    for seed in range(5):
        is_repeated = pl.col("entity").is_in(
            people["entity"].unique().sort().sample(fraction=0.05, seed=seed).implode()
        )
        thinned = people.sample(fraction=1, shuffle=True, seed=seed).filter((rank == 0) | ((rank == 1) & is_repeated))
        scores.append(pn.precision_recall(pn.dedupe(thinned, on=people.drop("entity").columns), truth="entity")["f1"])
    assert np.mean(scores) >= 0.82


def test_fit_rejects_interpreter_pool():
    with InterpreterPoolExecutor(1) as pool, pytest.raises(pn.InvalidParameterError, match="InterpreterPoolExecutor"):
        pn.MatchModel.fit(LEFT, on=MATCH_COLUMNS, executor=pool)

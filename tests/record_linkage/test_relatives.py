"""Record linkage of household members, who share a surname and an address."""

import random

import polars as pl
import pytest

import paronym as pn


def simulate_households(household_count, sizes, duplicate_count):
    """Simulate households that share a surname and an address, plus `duplicate_count` rows repeated with a typo."""
    rng, surnames, rows = random.Random(0), pn.datasets.surnames()["name"].head(3_000).to_list(), []
    for _ in range(household_count):
        surname, home = rng.choice(surnames), f"{rng.randint(1, 400)} {rng.choice(surnames)} Road"
        postcode = str(rng.randint(10_000, 10_200))
        for given in rng.sample(surnames[:80], rng.choice(sizes)):
            born = f"{rng.randint(1940, 2005)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            rows.append((len(rows), given, surname, home, postcode, born))
    rows += [(row[0], row[1] + "E", *row[2:]) for row in rng.sample(rows, duplicate_count)]
    people = pl.DataFrame(rows, ["entity", "given", "surname", "home", "postcode", "born"], orient="row")
    return people.with_columns(name=pl.col("given") + " " + pl.col("surname"))


@pytest.mark.parametrize(
    "name_columns",
    [
        ["name"],
        pytest.param(["given", "surname"], marks=pytest.mark.slow),
        pytest.param(["surname", "given"], marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.parametrize(("sizes", "duplicate_count"), [([1, 2, 4], 0), ([1, 2, 4], 100), ([1] * 9 + [2], 150)])
def test_dedupe_keeps_household_members_separate(name_columns, sizes, duplicate_count):
    people = simulate_households(500, sizes, duplicate_count)
    clusters = pn.dedupe(people, on=[*name_columns, "home", "postcode", "born"])
    assert (clusters.group_by("cluster").agg(pl.col("entity").n_unique())["entity"] > 1).sum() <= 2
    assert pn.precision_recall(clusters, truth="entity")["recall"] > 0.97


def test_relatives_model_is_saved_reported_in_evidence_and_applied_by_match(tmp_path):
    people, on = simulate_households(300, [3], 0), ["name", "home", "postcode", "born"]
    pn.MatchModel.fit(people, on=on).save(tmp_path / "model")
    model = pn.MatchModel.load(tmp_path / "model")
    assert pn.dedupe(people, model=model).equals(pn.dedupe(people, on=on))
    *agreement, relatives = model.evidence(people, rows=(0, 1))["weight"]
    assert sum(agreement) + relatives < -5 and relatives < 0
    matches = pn.match(people.filter(pl.col("entity") % 3 < 2), people.filter(pl.col("entity") % 2 == 0), on=on)
    assert matches.height == 300 and matches["entity"].equals(matches["entity_right"])

"""Sampling, describing and summarizing sequences."""

import polars as pl
import pytest

import paronym as pn


def test_sample_is_weighted_and_deterministic():
    table = pl.DataFrame({"w": [0, 1, 9] * 3000}).with_row_index()
    sample = pn.sequences.sample(table, n=400, weight="w")
    assert sample["w"].min() == 1 and (sample["w"] == 9).mean() == pytest.approx(0.9, abs=0.05)
    assert sample.equals(pn.sequences.sample(table, n=400, weight="w")) and sample["index"].is_unique().all()


def test_describe_summarizes_cluster_members():
    clustering = pn.kmedoids(pn.all_pairs({"s": [list("AAB")] * 3 + [list("ABBBB")]}), k=1)
    assert pn.sequences.describe(clustering)["description"].to_list() == [
        "4 sequences (100%), on average 3.5 states long with 1.0 changes. Mostly in A (50%), "
        "B (50%). Typical: A ×2 → B."
    ]


def test_multiple_on_columns_are_channels_of_one_sequence():
    table = pl.DataFrame({"work": [list("AAB"), list("AAA")], "home": [list("xyy"), list("xxx")]})
    assert pn.sequences.indicators(table, on=["work", "home"])["transitions"].to_list() == [2, 0]
    costs = pn.sequences.costs(table, on=["work", "home"])
    assert costs.filter(from_state="A+x").select("to_state", "cost").rows() == [
        ("A+x", 0),
        ("A+y", pytest.approx(2 - 1 / 3)),
        ("B+y", pytest.approx(2 - 1 / 4 + 2 - 1 / 3)),
    ]
    assert pn.all_pairs(table, on=["work", "home"], measure="hamming").matrix()[0, 1] == 2


@pytest.mark.parametrize("measure", [{"on": ["work", "home"]}, {"measure": "lcs(on=work) + lcs(on=home)"}])
def test_describe_includes_every_channel(measure):
    clustering = pn.kmedoids(pn.all_pairs({"work": [list("AB")], "home": [list("xx")]}, **measure), k=1)
    assert pn.sequences.describe(clustering)["description"][0].endswith("Typical: A+x → B+x.")


def test_summaries_skip_missing_states_and_group_by():
    table = {"sequence": [["A", None, "B"], ["A", "B"], ["B"], None], "w": [1, 3, 2, 9], "g": ["x", "x", None, "y"]}
    options = {"by": "g", "weight": "w"}
    assert pn.sequences.mean_time(table, **options).rows() == [
        ("x", "A", 1),
        ("x", "B", 1),
        (None, "A", 0),
        (None, "B", 1),
    ]
    assert pn.sequences.modal(table, weight="w").rows() == [(1, "A", 4 / 6), (2, "B", 1), (3, "B", 1)]
    assert pn.sequences.transition_rates(table, **options)["rate"].to_list() == [0, 1, 0, 0] + [0] * 4
    shares = pn.sequences.state_shares(table, **options)
    assert shares.filter(position=2).rows() == [("x", 2, "A", 0, 0), ("x", 2, "B", 1, 0)]
    assert pn.sequences.state_shares(pl.DataFrame(table).clear()).columns == shares.columns[1:]


@pytest.mark.parametrize("measure", [{"on": ["work", "home"]}, {"measure": "lcs(on=work) + lcs(on=home)"}])
def test_modal_selects_one_channel_of_a_clustering(measure):
    clustering = pn.kmedoids(pn.all_pairs({"work": [list("AB")], "home": [list("yx")]}, **measure), k=1)
    assert pn.sequences.modal(clustering, on="home")["state"].to_list() == ["y", "x"]
    with pytest.raises(pn.InvalidParameterError, match='unknown column of sequences "hom"'):
        pn.sequences.modal(clustering, on="hom")


def test_mean_time_sorts_groups_naturally_and_omits_zero_weight_groups():
    actual = pn.sequences.mean_time({"sequence": [["A"]] * 4}, by=["R10", "NA", "R2", "R3"], weight=[1, 1, 1, 0])
    assert actual["by"].to_list() == ["R2", "R10", None]

"""Distances, summaries and cluster statistics on mvad, against reference values from TraMineR and WeightedCluster."""

import numpy as np
import polars as pl
import pytest
from samples import get_shared_path, read_traminer_sequences

import paronym as pn


def read_reference(name):
    path = get_shared_path(f"reference/mvad_{name}")
    return pl.read_parquet(path) if name.endswith("parquet") else pl.read_csv(path, infer_schema_length=None)


def is_close(actual, expected):
    return np.asarray(actual, float) == pytest.approx(np.asarray(expected, float), abs=1e-6)


def assert_distances_match(table, on, expected, column, measure):
    matrix = pn.all_pairs(table, on=on, measure=measure).matrix()
    assert is_close(matrix[expected["a"] - 1, expected["b"] - 1], expected[column])


MEASURE_BY_COLUMN = {
    "chi2_step1": "chi2",
    "chi2_whole": "chi2(step=all)",
    "euclid_step1": "euclid(step=1)",
    "euclid_whole": "euclid(step=70)",
    "ham_trate": "hamming(costs=trate)",
    "om_future": "om(costs=future)",
    "om_trate_auto": "om(costs=trate, indel=auto)",
    "omstran": "om_transitions(costs=2, indel=1, otto=0.5)",
    "svrspell": "svr_spell",
    **{f"dhd_{norm}": f"dhd(norm={norm})" for norm in ("maxlength", "gmean", "yujianbo")},
}


@pytest.mark.parametrize("column", MEASURE_BY_COLUMN)
def test_sequence_distances_match_traminer(column):
    assert_distances_match(
        read_traminer_sequences("mvad"),
        "sequence",
        read_reference("more_distances.csv"),
        column,
        MEASURE_BY_COLUMN[column],
    )


@pytest.mark.parametrize(
    ("column", "measure"), {"om_trate": "om(costs=trate)", "lcs": "lcs", "ham": "hamming", "dhd": "dhd"}.items()
)
def test_distances_with_gaps_match_traminer(column, measure):
    assert_distances_match(
        read_traminer_sequences("mvad_gaps"), "sequence", read_reference("gaps_distances.csv"), column, measure
    )


def test_indicators_with_gaps_match_traminer():
    expected = read_reference("gaps_indicators.csv").drop("id")
    assert is_close(pn.sequences.indicators(read_traminer_sequences("mvad_gaps")).select(expected.columns), expected)


@pytest.mark.parametrize(("column", "measure"), {"om_constant": "om", "om_trate": "om(costs=trate)"}.items())
def test_multichannel_distances_match_traminer(column, measure):
    channels = ["channel_a", "channel_b"]
    table = (
        read_reference("channels_sequences.parquet")
        .sort("id", "position")
        .group_by("id", maintain_order=True)
        .agg(channels)
    )
    assert_distances_match(table, channels, read_reference("channels_distances.csv"), column, measure)


@pytest.mark.parametrize(
    ("summary", "name"),
    [
        ("state_shares", "state_distribution"),
        ("modal", "modal"),
        ("mean_time", "mean_time"),
        ("transition_rates", "transition_rates"),
    ],
)
def test_sequence_summaries_match_traminer(summary, name):
    expected, actual = (
        read_reference(f"{name}.csv"),
        getattr(pn.sequences, summary)(read_traminer_sequences("mvad"), weight="weight"),
    )
    keys = expected.select(pl.exclude(pl.Float64)).columns
    expected, actual = expected.sort(keys), actual.sort(keys)
    assert actual.columns == expected.columns and actual.select(keys).rows() == expected.select(keys).rows()
    assert is_close(actual.drop(keys), expected.drop(keys))


def build_lcs_pairs(weight="weight"):
    return pn.all_pairs(read_traminer_sequences("mvad"), on="sequence", measure="lcs", weight=weight)


def test_representatives_match_traminer():
    expected, actual = read_reference("representatives.csv"), pn.representatives(build_lcs_pairs())
    assert is_close(actual.with_columns(id=pl.col("row") + 1).select(expected.columns), expected)


def test_silhouettes_match_weightedcluster():
    expected = read_reference("silhouettes.parquet").sort("id")
    assert is_close(pn.silhouettes(build_lcs_pairs(), expected["medoid_id"])["silhouette"], expected["silhouette"])


@pytest.mark.parametrize(
    "build_source",
    [
        build_lcs_pairs,
        lambda weight: pn.from_matrix(build_lcs_pairs().matrix(), weight and read_traminer_sequences("mvad")[weight]),
    ],
    ids=["sequences", "matrix"],
)
def test_discrepancy_matches_traminer(build_source):
    covariates, sources = (
        read_reference("covariates.parquet").sort("id"),
        {False: build_source(None), True: build_source("weight")},
    )
    for method, model, term, weighted, f, r2, p in read_reference("discrepancy.csv").rows():
        if method == "dissassoc":
            actual = pn.discrepancy(sources[weighted], covariates[term])
            assert actual["p"] == pytest.approx(p, abs=4 * (p * (1 - p) / 1000) ** 0.5)
        else:
            actual = (
                pn.discrepancy(sources[weighted], covariates[model.split("+")], 1).filter(term=term).row(0, named=True)
            )
        assert is_close([actual["F"], actual["R2"]], [f, r2]) and not actual["estimated"]

"""Sequence distances, substitution costs and indicators match the R package TraMineR."""

import polars as pl
import pytest
from samples import get_shared_path, read_traminer_sequences

import paronym as pn

MEASURE_BY_TRAMINER_COLUMN = {
    "lcs": "lcs",
    "lcp": "lcp",
    "rlcp": "rlcp",
    "ham": "hamming",
    "dhd": "dhd",
    "om_constant": "om",
    "om_trate": "om(costs=trate)",
    "om_indelslog": "om(costs=indelslog)",
    "omspell": "om_spell",
    **{f"om_constant_{norm}": f"om(norm={norm})" for norm in ("maxlength", "gmean", "maxdist", "yujianbo")},
}


@pytest.mark.parametrize("dataset", ["mvad", "mvad_ragged"])
def test_all_pairs_matches_traminer(dataset):
    expected = pl.read_csv(get_shared_path(f"reference/{dataset}_distances.csv"), infer_schema_length=None)
    for column in expected.columns[2:]:
        matrix = pn.all_pairs(
            read_traminer_sequences(dataset), on="sequence", measure=MEASURE_BY_TRAMINER_COLUMN[column]
        ).matrix()
        assert matrix[expected["a"] - 1, expected["b"] - 1] == pytest.approx(expected[column].to_numpy(), abs=1e-6), (
            column
        )


@pytest.mark.parametrize("dataset", ["mvad", "mvad_ragged"])
@pytest.mark.parametrize("method", ["trate", "indelslog"])
@pytest.mark.parametrize("weight", [None, "weight"])
def test_costs_match_traminer(dataset, method, weight):
    expected = pl.read_csv(get_shared_path(f"reference/{dataset}_substitution_costs.csv"))
    expected = expected.filter(method=method.upper(), weighted=weight is not None)
    actual = pn.sequences.costs(read_traminer_sequences(dataset), method=method, weight=weight)
    joined = expected.join(actual, on=["from_state", "to_state"])
    assert joined.height == 36
    assert joined["cost_right"].to_numpy() == pytest.approx(joined["cost"].to_numpy(), abs=1e-6)


@pytest.mark.parametrize("dataset", ["mvad", "mvad_ragged"])
def test_indicators_match_traminer(dataset):
    expected = pl.read_csv(get_shared_path(f"reference/{dataset}_indicators.csv"), infer_schema_length=None).drop("id")
    actual = pn.sequences.indicators(read_traminer_sequences(dataset)).select(expected.columns)
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)

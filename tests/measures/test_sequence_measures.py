"""Sequence measures match their definitions."""

import random
from itertools import pairwise

import naive
import numpy as np
import polars as pl
import pytest
from samples import collect_distances, generate_sequences, get_shared_path

import paronym as pn


def wrap_unfitted(function):
    return lambda sequences, weights: lambda a, b: function(tuple(a), tuple(b))


def compute_om(a, b, cost, indel):
    return naive.compute_alignment_cost(a, b, lambda x, y: 0 if x == y else cost, lambda _: indel)


def compute_max_om(a, b, cost, indel):
    return abs(len(a) - len(b)) * indel + min(len(a), len(b)) * min(cost, 2 * indel)


DEFINITIONS = {
    "lcs": wrap_unfitted(naive.compute_lcs),
    "lcp": wrap_unfitted(naive.compute_lcp),
    "rlcp": wrap_unfitted(naive.compute_rlcp),
    "hamming": wrap_unfitted(naive.compute_hamming),
    "om": wrap_unfitted(naive.compute_lcs),
    "om(costs=1.3, indel=0.8)": wrap_unfitted(lambda a, b: compute_om(a, b, 1.3, 0.8)),
    "om(costs=1.3, indel=0.8, norm=max)": wrap_unfitted(
        lambda a, b: compute_om(a, b, 1.3, 0.8) / compute_max_om(a, b, 1.3, 0.8)
    ),
    "om(costs=3, indel=2, norm=maxlength)": wrap_unfitted(
        lambda a, b: compute_om(a, b, 3, 2) / (2 * max(len(a), len(b)))
    ),
    "om(costs=3, indel=2, norm=yujianbo)": wrap_unfitted(
        lambda a, b: 2 * compute_om(a, b, 3, 2) / (compute_om(a, b, 3, 2) + 2 * len(a + b))
    ),
    "om(costs=3, indel=2, norm=gmean)": wrap_unfitted(
        lambda a, b: (
            0 if a == b else 1 - (compute_max_om(a, b, 3, 2) - compute_om(a, b, 3, 2)) / (4 * (len(a) * len(b)) ** 0.5)
        )
    ),
    "om(costs=trate)": naive.fit_om_trate,
    "om(costs=indelslog)": naive.fit_om_indelslog,
    "om_spell": wrap_unfitted(naive.compute_om_spell),
    "om_spell(costs=1.5, indel=2, expcost=0.1)": wrap_unfitted(lambda a, b: naive.compute_om_spell(a, b, 1.5, 2, 0.1)),
    "dhd": naive.fit_dhd,
    "hamming(norm=yujianbo)": wrap_unfitted(
        lambda a, b: 2 * naive.compute_hamming(a, b) / (naive.compute_hamming(a, b) + max(len(a), len(b)))
    ),
    "hamming(costs=trate)": naive.fit_hamming_trate,
    "hamming(costs=3, norm=max)": wrap_unfitted(lambda a, b: naive.compute_hamming(a, b) / len(a)),
    "om(costs=future)": naive.fit_om_future,
    "om(costs=3, indel=auto)": wrap_unfitted(lambda a, b: compute_om(a, b, 3, 1.5)),
    "om_transitions": wrap_unfitted(naive.compute_om_transitions),
    "om_transitions(costs=3, indel=2, otto=0.2)": wrap_unfitted(
        lambda a, b: naive.compute_om_transitions(a, b, 3, 2, 0.2)
    ),
    "svr_spell": wrap_unfitted(naive.compute_svr_spell),
    "euclid": naive.make_distribution_fitter(1, False),
    "euclid(step=all)": naive.make_distribution_fitter(99, False),
    "chi2": naive.make_distribution_fitter(1, True),
    "chi2(step=4)": naive.make_distribution_fitter(4, True),
}


def needs_equal_lengths(measure):
    return measure.startswith(("dhd", "hamming(costs"))


@pytest.mark.parametrize("state_count", [3, 40])
@pytest.mark.parametrize("measure", DEFINITIONS)
def test_all_pairs_matrix_matches_definition(measure, state_count):
    values = generate_sequences(state_count, 45, state_count, [7] if needs_equal_lengths(measure) else range(1, 12))
    weights = random.Random(0).choices([0, 1, 2.5], k=len(values))
    frame = pl.DataFrame({"sequence": values, "w": weights}, strict=False)
    distance = DEFINITIONS[measure](values, weights)
    matrix = pn.all_pairs(frame, on="sequence", measure=measure, weight="w").matrix()
    assert matrix == pytest.approx(
        np.array([[distance(a, b) for b in values] for a in values]), abs=1e-7 if "future" in measure else 1e-9
    )
    assert matrix == pytest.approx(matrix.T, abs=1e-12) and not matrix.diagonal().any()


@pytest.mark.parametrize(
    ("measure", "route"),
    [(measure, "auto") for measure in DEFINITIONS if "norm" not in measure]
    + [(measure, route) for measure in ("lcs", "hamming", "om(costs=trate)") for route in ("index", "sql")],
)
def test_edges_match_naive_search_when_targets_lack_states(measure, route):
    lengths = [6] if needs_equal_lengths(measure) else range(1, 9)
    left, right = generate_sequences(1, 30, 12, lengths), generate_sequences(2, 40, 4, lengths)
    distance = DEFINITIONS[measure](right, [1] * len(right))
    sides = [[(0, list(value)) for value in sorted(set(map(tuple, side)))] for side in (left, right)]
    edges = pn.edges({"s": left}, {"s": right}, on="s", measure=measure, k=2, route=route)
    assert edges.nodes["value"].to_list() == [value for _, value in sides[0]]
    assert collect_distances(edges) == pytest.approx(naive.search_all_pairs(*sides, distance, k=2))


def test_om_uses_coordinate_costs_for_thousands_of_states():
    rng = np.random.default_rng(0)
    locations = pl.DataFrame({"id": range(2000), "lat": rng.uniform(42, 44, 2000), "lon": rng.uniform(10, 12, 2000)})
    points, trips = locations.select("lat", "lon").rows(), rng.integers(2000, size=(900, 9)).tolist()
    measure = pn.OM(costs=pn.sequences.costs(locations, state="id", km=100))
    matrix = pn.all_pairs({"trip": trips}, measure=measure).matrix()
    for i, j in rng.integers(900, size=(30, 2)):
        expected = naive.compute_alignment_cost(
            trips[i], trips[j], lambda x, y: 2 * min(1, naive.compute_great_circle_km(points[x], points[y]) / 100)
        )
        assert matrix[i, j] == pytest.approx(expected)


def test_distance_matches_published_lcs_example():
    assert pn.distance(list("AABCCD"), list("AAADDD"), measure="lcs") == 6
    assert pn.distance(list("AABCCD"), list("AAADDD")) == 0.5


def test_missing_state_has_maximum_cost_and_is_excluded_from_fit():
    fit = [["A", None, "A", "B"]] * 2
    assert pn.distance(["A"], [None], measure="om(costs=trate)", fit=fit) == 2
    assert pn.distance(["A"], [None], measure="om(costs=future, indel=9)", fit=fit) == 2
    assert pn.distance(["A"], ["B"], measure="om(costs=trate)", fit=fit) == 2 - 1 / 2
    assert pn.distance(["A", None, "A", "B"], ["A", "A", "A", "B"], measure="dhd", fit=fit) == 4
    costs = pl.DataFrame({"from_state": list("AAB"), "to_state": list("BCC"), "cost": [0.5, 1.5, 1.0]})
    assert pn.distance(["A", None], [None, None], measure=pn.Hamming(costs)) == 1.5
    assert pn.sequences.indicators({"sequence": [fit[0], [None]]})["transitions"].to_list() == [1, None]


def test_om_indel_parameter_overrides_indels_from_costs():
    fit = [list("AAAB"), list("AAAC")]
    table = pn.sequences.costs({"sequence": fit}, method="indelslog")
    for costs in ("indelslog", table):
        assert pn.distance(["A"], list("AB"), measure=pn.OM(costs), fit=fit) == pytest.approx(np.log(2 / (1 + 1 / 8)))
        assert pn.distance(["A"], list("AB"), measure=pn.OM(costs, indel=5), fit=fit) == pytest.approx(5)
        assert pn.distance(["A"], list("AB"), measure=pn.OM(costs, indel=1), fit=fit) == pytest.approx(1)


@pytest.mark.parametrize(
    "text", ["om(costs=indelslog, indel=1)", "om(indel=auto)", "hamming(costs=1)", "chi2(step=all)", "svr_spell"]
)
def test_read_edges_restores_measure_and_channels(text, tmp_path):
    table = {"work": generate_sequences(0, 20, 3, [5]), "home": generate_sequences(1, 20, 2, [5])}
    edges = pn.edges(table, on=["work", "home"], measure=text, max_distance=99, out=tmp_path / "edges")
    stored = pn.read_edges(tmp_path / "edges")
    assert str(stored.measure) == text
    assert pn.quality(stored, [0, 1] * 10) == pn.quality(
        pn.all_pairs(table, on=["work", "home"], measure=edges.measure), [0, 1] * 10
    )


def test_multichannel_om_sums_costs_and_indels():
    work, home = (
        [[f"{state}+?\\" for state in sequence] for sequence in generate_sequences(seed, 15, 3, [6])] for seed in (0, 1)
    )
    work[0][2] = None
    rates = [
        naive.compute_transition_rates((i, j, 1) for sequence in channel for i, j in pairwise(sequence))
        for channel in (work, home)
    ]

    def compute_substitution_cost(x, y):
        return sum(
            0 if i == j else 2 if None in (i, j) else 2 - rate(i, j) for i, j, rate in zip(x, y, rates, strict=True)
        )

    combined = [list(zip(*channels, strict=True)) for channels in zip(work, home, strict=True)]
    table, on = {"work": work, "home": home}, ["work", "home"]
    expected = np.array(
        [
            [naive.compute_alignment_cost(a, b, compute_substitution_cost, lambda _: 2) for b in combined]
            for a in combined
        ]
    )
    for measure in ("om(costs=trate)", pn.OM(pn.sequences.costs(table, on=on))):
        assert pn.all_pairs(table, on=on, measure=measure).matrix() == pytest.approx(expected)


def test_om_strips_whitespace_from_states():
    locations = {"name": ["Pisa ", "Lucca"], "lat": [43.7, 43.8], "lon": [10.4, 10.5]}
    measure = pn.OM(pn.sequences.costs(locations, state="name"))
    assert pn.distance(["Pisa", "Pisa "], ["Lucca", " Pisa"], measure=measure) == pytest.approx(2 / 4)


@pytest.mark.parametrize("city", ["Florence", "Rome"])
def test_kmedoids_summary_reports_length_effect_only_for_large_cost_scale(city):
    visits, locations = (
        pl.read_parquet(get_shared_path(f"data/tripbuilder_{name}.parquet")).filter(city=city)
        for name in ("visits", "pois")
    )
    trips = visits.sort("trajectory_id", "step").group_by("trajectory_id", maintain_order=True).agg("poi_id")
    trips = trips.filter(pl.col("poi_id").list.len() >= 3).head(1_500)
    default_scale, large_scale = (
        pn.kmedoids(
            pn.all_pairs(
                trips, on="poi_id", measure=pn.OM(pn.sequences.costs(locations, state="poi_id", km=km), norm="max")
            ),
            k=6,
        )
        for km in (None, 60)
    )
    assert default_scale.explained_by_length < 0.25 and "length" not in default_scale.summary()
    assert "differ mostly in length" in large_scale.summary()


ALIGNMENT_MEASURES = [measure for measure in DEFINITIONS if measure.startswith(("om", "lcs", "hamming", "dhd"))]


@pytest.mark.parametrize("measure", [*ALIGNMENT_MEASURES, "osa", "levenshtein(norm=max)"])
def test_alignment_reconstructs_inputs_and_costs_sum_to_distance(measure):
    values = generate_sequences(3, 8, 3, [7] if needs_equal_lengths(measure) else range(1, 9))
    for a, b in pairwise(values):
        steps = pn.alignment(a, b, measure=measure, fit=values)
        assert steps["cost"].sum() == pytest.approx(pn.distance(a, b, measure=measure, fit=values))
        if "spell" not in measure:
            assert (steps["a"].drop_nulls().to_list(), steps["b"].drop_nulls().to_list()) == (a, b)
        assert (steps.filter(operation="match")["cost"] == 0).all()


def test_alignment_matches_worked_examples():
    assert pn.alignment("form", "Froms", measure="osa").rows() == [
        ("F", "F", "match", 0),
        ("O", "R", "swap", 0.5),
        ("R", "O", "swap", 0.5),
        ("M", "M", "match", 0),
        (None, "S", "insert", 1),
    ]
    assert pn.alignment(list("AAAB"), list("A"), measure="om_spell").rows() == [
        ("A ×3", "A ×1", "substitute", 1),
        ("B ×1", None, "delete", 1),
    ]
    with pytest.raises(pn.InvalidParameterError, match="jaro has no alignment"):
        pn.alignment("a", "b", measure="jaro")


def test_all_pairs_treats_null_as_state_and_empty_list_as_missing():
    pairs = pn.all_pairs({"s": [["a", None], ["a", "b"], [], None, ["a", None]]}, measure="hamming")
    assert pairs.rows["node"].to_list() == [0, 1, None, None, 0]
    assert pairs.nodes["value"].to_list() == [["a", None], ["a", "b"]]
    assert pairs.matrix()[0, 1] == 1 and np.isnan(pairs.matrix()[2]).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "b", 1), ("b", "a", 2), ("a", "c", 1), ("b", "c", 1)], "asymmetric"),
        ([("a", "b", 1)], "lacks the state 'c'"),
        ([("a", "b", 1), ("a", "c", 1)], "lacks the cost between 'b' and 'c'"),
        ([("a", "b", -1), ("a", "c", 1), ("b", "c", 1)], '-1 in column "cost" .* is not a finite, non-negative'),
    ],
)
def test_om_rejects_invalid_cost_table(rows, message):
    costs = pl.DataFrame(rows, ["from_state", "to_state", "cost"], orient="row")
    with pytest.raises(pn.InvalidDataError, match=message):
        pn.all_pairs({"s": [["a", "b"], ["c"]]}, measure=pn.OM(costs=costs))


def test_dhd_rejects_unequal_lengths():
    with pytest.raises(pn.InvalidDataError, match="equal length, but found lengths 1 and 2"):
        pn.all_pairs({"s": [["a", "b"], ["c"]]}, measure="dhd")


def test_indicators_match_worked_example():
    # The spells of AABA last 2, 1, 1, and ABA has 7 subsequences: "", A, B, AB, AA, BA, ABA.
    entropy = -(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25))
    turbulence = np.log2(7 * (2 * (1 - 4 / 3) ** 2 + 1) / (np.var([2, 1, 1]) + 1))
    result = pn.sequences.indicators({"sequence": [list("AABA"), ["B"], []]}).drop("sequence").rows()
    assert result[0] == pytest.approx((4, entropy, turbulence, (entropy * 2 / 3) ** 0.5, 2))
    assert result[1:] == [(1, 0, 1, 0, 0), (None,) * 5]


@pytest.mark.parametrize("norm", ["max", "gmean"])
@pytest.mark.parametrize("measure", ["om(costs=indelslog, norm={})", "om(costs=trate, norm={})", "dhd(norm={})"])
def test_unseen_state_has_maximum_distance_and_does_not_affect_other_rows(measure, norm):
    fit, measure = [list("AAAB"), list("ABAB"), list("BBBA"), list("BABA")], measure.format(norm)
    left = pl.DataFrame(
        {"a": [list("ABBA"), list("XXXX"), list("XXXX")], "b": [list("BBAB"), list("AAAA"), list("YYYY")]}
    )
    actual = left.select(pn.distance(pl.col("a"), pl.col("b"), measure=measure, fit=fit))["distance"]
    assert actual[0] == pn.distance(list("ABBA"), list("BBAB"), measure=measure, fit=fit)
    assert 0 < actual[1] <= actual[2] == pytest.approx(1)


def test_om_normalizes_unseen_state_by_its_indel_cost():
    right = {"s": [list("AB"), list("BA")]}  # Half of the states are A, so its indel is ln(2 / 1.5).
    actual = pn.edges({"s": [list("XX")]}, right, measure="om(costs=indelslog, norm=max)", k=1).named()
    assert actual["distance"].to_list() == pytest.approx([(np.log(2) + np.log(2 / 1.5)) / (2 * np.log(2))] * 2)


def test_om_normalization_with_explicit_costs_is_independent_of_other_rows():
    costs = pl.DataFrame({"from_state": list("AAB"), "to_state": list("BXX"), "cost": [0.5, 1.5, 1.0]})
    measure = pn.OM(costs=costs, norm="max")
    assert pn.distance(["A"], ["B"], measure=measure) == pytest.approx(0.5 / 1.5)
    actual = pn.join({"s": [["X"], ["A"]]}, {"s": [["B"]]}, on="s", measure=measure)
    assert actual["distance"].to_list() == pytest.approx([1 / 1.5, 0.5 / 1.5])
    assert (
        pn.join({"s": [list("AX")]}, {"s": [list("AA")]}, on="s", measure="om(costs=1, norm=max)")["distance"][0] == 0.5
    )


@pytest.mark.parametrize(
    "make_measure", [lambda: pn.OM(indel=np.inf), lambda: pn.OM(indel=1e18), lambda: pn.OMSpell(expcost=np.inf)]
)
def test_om_rejects_cost_above_precision_limit(make_measure):
    with pytest.raises(pn.LimitExceededError, match=r"(indel|expcost)=\S+ exceeds the limit"):
        make_measure()


def test_om_accepts_numpy_scalar_costs():
    measure = pn.OM(costs=np.int64(3), indel=np.float32(2.5))
    assert str(measure) == "om(costs=3, indel=2.5)"
    assert pn.distance(list("AB"), list("ACC"), measure=measure) == 3 + 2.5

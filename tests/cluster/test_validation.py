"""Selection of k, cluster validation and discrepancy analysis, each against its definition."""

import itertools

import numpy as np
import polars as pl
import pytest
from samples import generate_names
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import paronym as pn

RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "name": [*generate_names(3, 50), *generate_names(3, 50)[:9], None],
        "w": RNG.choice([0.5, 1, 4], 60),
        "kind": RNG.choice(list("abc"), 60),
        "side": RNG.choice(list("xy"), 60),
        "size": RNG.normal(size=60),
    }
)


def build_pairs(table=TABLE, **options):
    return pn.all_pairs(table, on="name", measure="levenshtein", **options)


def generate_blobs(point_count, standard_deviation=0.3):
    true_labels = np.arange(point_count) % 3
    return true_labels, pdist(
        np.eye(3)[true_labels] * 3 + np.random.default_rng(1).normal(0, standard_deviation, (point_count, 3))
    )


@pytest.mark.parametrize("method", ["ward", "complete", "kmedoids"])
def test_at_returns_clustering_for_each_evaluated_k(method):
    def fit_clusters(k):
        return pn.kmedoids(source, k=k) if method == "kmedoids" else pn.linkage(source, method=method, k=k)

    source = build_pairs(weight="w")
    result = fit_clusters(range(2, 6))
    assert result.k == result.scores.sort("silhouette")["k"][-1]
    for k, indices, cost in zip(
        range(2, 6), result.indices.drop("k").rows(named=True), result.scores["cost"], strict=True
    ):
        selected = result.at(k)
        assert selected.labels.equals(fit_clusters(k).labels) and cost == pytest.approx(selected.cost)
        assert indices == pytest.approx(selected.quality())
        assert TABLE["name"].gather(selected.medoid_rows).to_list() == selected.sizes["medoid"].to_list()
    with pytest.raises(pn.InvalidParameterError, match="k=9 was not fitted; choose from 2, 3, 4, 5"):
        result.at(9)


def test_silhouette_score_counts_noise_as_zero():
    table = {"name": ["AAAA", "AAAB", "CCCC", "CCCD", *(letter * 9 for letter in "EFGHIJKLMNOPQRS")]}
    groups = pn.kmedoids(pn.edges(table, measure="levenshtein", max_distance=2), k=2)
    assert groups.scores["silhouette"][0] == pytest.approx(groups.quality()["ASW"] * 4 / 19)
    assert "weak" in groups.summary()


def test_fractional_weights_give_null_count_based_indices():
    shares = build_pairs(TABLE.with_columns(pl.col("w") / pl.sum("w")), weight="w")
    groups = pn.kmedoids(shares, k=3)
    actual, count_weighted = groups.quality(), pn.quality(build_pairs(weight="w"), groups)
    assert actual == pytest.approx(count_weighted | {"ASW": None, "CH": None, "CHsq": None})
    assert groups.scores.select("silhouette", "CH").row(0) == (pytest.approx(actual["ASWw"]), None)
    assert pn.discrepancy(shares, TABLE["kind"])["F"] > 0


def test_silhouettes_match_definition(monkeypatch):
    source, labels = build_pairs(weight="w"), TABLE["kind"].to_numpy()[:-1]
    matrix, weights = source.matrix()[:-1, :-1], TABLE["w"].to_numpy()[:-1]
    means = np.array([np.average(matrix[:, labels == kind], 1, weights[labels == kind]) for kind in "abc"])
    is_member = labels == np.array(list("abc"))[:, None]
    intra_cluster, nearest_cluster = means.T[is_member.T], np.where(is_member, np.inf, means).min(axis=0)
    actual = pn.silhouettes(source, TABLE["kind"])
    assert actual["silhouette"].to_list() == pytest.approx(
        [*((nearest_cluster - intra_cluster) / np.maximum(intra_cluster, nearest_cluster)), None]
    )
    assert not actual["estimated"].any()

    true_labels, distances = generate_blobs(300)
    exact = pn.silhouettes(pn.from_matrix(distances), true_labels)["silhouette"].to_numpy()
    monkeypatch.setitem(pn.silhouettes.__globals__, "MAX_SILHOUETTE_DISTANCES", 30_000)
    sampled = pn.silhouettes(pn.from_matrix(distances), true_labels)
    assert sampled["estimated"].all() and sampled["silhouette"].to_numpy() == pytest.approx(exact, abs=0.05)


def test_representatives_per_group_match_definition():
    source = build_pairs(weight="w")
    matrix, weights = source.matrix(), TABLE["w"].to_numpy()
    radius, expected = 0.25 * np.nanmax(matrix), []
    for kind in "abc":
        rows, selected = np.flatnonzero(TABLE["kind"][:-1] == kind), []
        for row in sorted(rows, key=lambda row: -weights[rows][matrix[row, rows] < radius].sum()):
            is_covered = (matrix[np.ix_(selected, rows)] < radius).any(axis=0)
            if weights[rows][is_covered].sum() < 0.6 * weights[rows].sum() and (matrix[row, selected] > radius).all():
                selected.append(row)
        expected += [(kind, rank, row) for rank, row in enumerate(selected, 1)]
    actual = pn.representatives(source, TABLE["kind"], coverage=0.6, radius=0.25)
    assert actual.select("cluster", "rank", "row").rows() == expected
    assert actual["assigned_weight"].sum() == pytest.approx(weights[:-1].sum())
    assert pn.representatives(source, sample=20)["estimated"].all() and not actual["estimated"].any()


def test_discrepancy_on_squared_distances_matches_anova():
    y, weights = RNG.normal(size=60) + (TABLE["kind"] == "a").to_numpy(), TABLE["w"].to_numpy()
    terms = {
        "kind": TABLE["kind"].to_dummies(drop_first=True),
        "side": TABLE["side"].to_dummies(drop_first=True),
        "size": TABLE.select("size"),
    }

    def fit_least_squares(*names):
        design = np.column_stack([np.ones(60), *(terms[name].to_numpy() for name in names)]) * np.sqrt(weights)[:, None]
        return np.linalg.lstsq(design, y * np.sqrt(weights))[1][0], design.shape[1]

    (full_rss, full_rank), expected = fit_least_squares(*terms), []
    for reduced_terms in [*([name for name in terms if name != term] for term in terms), []]:
        reduced_rss, reduced_rank = fit_least_squares(*reduced_terms)
        expected.append(
            (
                (reduced_rss - full_rss) / (full_rank - reduced_rank) / (full_rss / (weights.sum() - full_rank)),
                (reduced_rss - full_rss) / fit_least_squares()[0],
            )
        )
    actual = pn.discrepancy(pn.from_matrix((y[:, None] - y) ** 2, weights), TABLE.select(list(terms)), permutations=9)
    assert actual["term"].to_list() == [*terms, "total"]
    assert actual.select("F", "R2").to_numpy() == pytest.approx(np.array(expected))


def test_discrepancy_p_value_matches_exact_permutation_test():
    source, labels = build_pairs(TABLE.head(7), weight="w"), list("aaabbbb")
    f_statistics = {
        permutation: pn.quality(source, list(permutation))["CH"] for permutation in set(itertools.permutations(labels))
    }
    exact_p_value = np.mean([statistic >= f_statistics[tuple(labels)] - 1e-9 for statistic in f_statistics.values()])
    actual = pn.discrepancy(source, labels, permutations=9_999)
    assert (actual["F"], actual["p"]) == (
        pytest.approx(f_statistics[tuple(labels)]),
        pytest.approx(exact_p_value, abs=0.02),
    )


def test_discrepancy_handles_null_rows_sampling_and_collinear_terms():
    kinds = TABLE["kind"].clone().scatter([0, 1], None)
    assert pn.discrepancy(build_pairs(), kinds) == pn.discrepancy(build_pairs(TABLE[2:-1]), kinds[2:-1])
    sampled = pn.discrepancy(build_pairs(), kinds, sample=20)
    assert (sampled["rows"], sampled["estimated"]) == (20, True)
    collinear = pn.discrepancy(build_pairs(), TABLE.select("kind", again="kind"), permutations=9)
    assert collinear["R2"].to_list()[:2] == [0, 0] and collinear["F"][2] == pytest.approx(
        pn.discrepancy(build_pairs(), TABLE["kind"])["F"]
    )


@pytest.mark.parametrize(
    ("labels", "error_type", "message"),
    [
        ("kind", pn.InvalidParameterError, 'expected a column, not the name "kind"'),
        ([1] * 60, pn.InvalidDataError, "fewer than 2 distinct values"),
        (range(60), pn.InvalidDataError, "too few"),
        ([1, 2], pn.InvalidDataError, "2 rows"),
    ],
)
def test_discrepancy_raises_on_invalid_covariate(labels, error_type, message):
    with pytest.raises(error_type, match=message):
        pn.discrepancy(build_pairs(), labels)


CLUSTERERS = {
    "kmedoids": lambda source: pn.kmedoids(source, k=3),
    "ward": lambda source: pn.linkage(source, method="ward", k=3),
    "single": lambda source: pn.linkage(source, max_distance=1),
    "dbscan": lambda source: pn.dbscan(source, eps=1),
}


@pytest.mark.parametrize("method", CLUSTERERS)
def test_clusterers_accept_from_matrix_and_separated_clusters_are_stable(method):
    true_labels, distances = generate_blobs(90, standard_deviation=0.2)
    groups = CLUSTERERS[method](pn.from_matrix(squareform(distances)))
    assert adjusted_rand_score(true_labels, groups.labels) == 1
    assert groups.stability(resamples=5)["jaccard"].min() > 0.95
    assert groups.crosstab(true_labels).filter(pl.col("rows") > 0)["share"].to_list() == [1, 1, 1]


def test_stability_is_low_for_unstructured_data():
    source = pn.from_matrix(pdist(RNG.normal(size=(150, 6))))
    assert pn.kmedoids(source, k=6).stability(resamples=10)["jaccard"].max() < 0.75


@pytest.mark.parametrize(
    ("matrix", "error_type", "message"),
    [
        ([[0, 1], [2, 0]], pn.InvalidDataError, "must be symmetric"),
        ([[1, 0.2], [0.2, 1]], pn.InvalidDataError, "for similarities"),
        ([[0, np.nan], [np.nan, 0]], pn.InvalidDataError, r"matrix\[0, 1\] is nan, but distances must be finite"),
        ([[0, 1, 2], [1, 0, 3]], pn.InvalidDataError, "must be square"),
        ([[0, -0.1], [-0.1, 0]], pn.InvalidDataError, "is -0.1, but distances must be finite and non-negative"),
        (csr_array([[0, 1], [1, 0]]), pn.InvalidParameterError, "matrix is sparse, so some distances are undefined"),
    ],
)
def test_from_matrix_raises_on_invalid_matrix(matrix, error_type, message):
    with pytest.raises(error_type, match=message):
        pn.from_matrix(matrix)


def test_from_matrix_tolerates_rounding_error():
    assert pn.from_matrix([[-2e-16, -1e-9], [1e-9, 1e-16]]).matrix().tolist() == [[0, 0], [0, 0]]


def test_linkage_over_memory_limit_uses_sample_and_reports_it(monkeypatch):
    monkeypatch.setattr("paronym.cluster.hierarchical.LINKAGE_SAMPLE_SIZE", 100)
    trips = pn.sequences.simulate_trips(600)
    groups = pn.linkage(pn.all_pairs(trips, on="sequence", memory_limit="1MB"), method="ward", k=[2, 8]).at(8)
    assert adjusted_rand_score(trips["group"], groups.labels) > 0.9
    assert "estimated from the tree of a sample of 100" in groups.summary()

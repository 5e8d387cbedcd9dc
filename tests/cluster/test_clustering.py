"""The clusterers against scikit-learn, SciPy, WeightedCluster and brute force."""

import itertools
import json
import threading

import numpy as np
import polars as pl
import pytest
from samples import generate_names, generate_sequences, get_shared_path, read_traminer_sequences
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score, silhouette_score

import paronym as pn
from paronym.runtime.parallel import cancel_event

TOPONYM_OPTIONS = {"on": "name", "measure": "toponym", "normalize": "fr_places"}


@pytest.fixture(scope="module")
def communes():
    return pn.datasets.communes().sample(3000, seed=0)


@pytest.fixture(scope="module")
def points():
    """Random coordinates have no tied distances, so each linkage has a unique dendrogram."""
    rng = np.random.default_rng(0)
    return pl.DataFrame({"lat": rng.uniform(44, 45, 90), "lon": rng.uniform(1, 2, 90), "w": rng.integers(1, 4, 90)})


@pytest.mark.parametrize(("eps", "min_size"), [(0.3, 2), (0.4, 3), (0.45, 6)])
def test_dbscan_matches_scikit_learn_core_points_and_noise(communes, eps, min_size):
    matrix = pn.all_pairs(communes, **TOPONYM_OPTIONS).matrix()
    expected = DBSCAN(eps + 1e-9, min_samples=min_size, metric="precomputed").fit(matrix)
    actual = pn.dbscan(
        pn.edges(communes, max_distance=0.5, **TOPONYM_OPTIONS), eps=eps, min_size=min_size
    ).labels.to_numpy()
    core_indices = expected.core_sample_indices_
    assert ((actual == -1) == (expected.labels_ == -1)).all()
    assert adjusted_rand_score(actual[core_indices], expected.labels_[core_indices]) == 1
    for border_index in np.setdiff1d(np.flatnonzero(actual != -1), core_indices):
        assert (
            actual[border_index]
            in actual[
                core_indices[matrix[border_index, core_indices] <= matrix[border_index, core_indices].min() + 1e-9]
            ]
        )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("k", [1, 3])
def test_kmedoids_matches_brute_force_optimum(seed, k):
    frame = pl.DataFrame(
        {"name": generate_names(seed, 22, (5, 7)), "w": np.random.default_rng(seed).integers(0, 5, 22)}
    )
    options = {"on": "name", "measure": "levenshtein", "normalize": "none", "weight": "w"}
    pairs = pn.all_pairs(frame, **options)
    matrix = pairs.matrix()
    for result, distances in [
        (pn.kmedoids(pairs, k=k), matrix),
        (pn.kmedoids(pn.edges(frame, max_distance=3, **options), k=k, far=9), np.where(matrix > 3, 9, matrix)),
    ]:
        optimal_cost = min(
            distances[list(rows)].min(axis=0) @ frame["w"].to_numpy() for rows in itertools.combinations(range(22), k)
        )
        assert result.cost == pytest.approx(optimal_cost)
        assert result.rows["distance"].fill_null(9).dot(frame["w"]) == pytest.approx(optimal_cost)
        assert result.clusters["size"].is_sorted(descending=True)
        assert result.clusters["members"].list.first().equals(result.clusters["medoid"])


def test_clusterers_treat_weight_as_row_repetition():
    frame = pl.DataFrame({"name": generate_names(3, 80), "w": np.random.default_rng(0).integers(1, 4, 80)})
    repeated_indices = np.arange(80).repeat(frame["w"])
    options = {"on": "name", "measure": "levenshtein"}
    for fit_clusters in [
        lambda table, **weight_option: pn.kmedoids(pn.all_pairs(table, **options, **weight_option), k=[3, 4]),
        lambda table, **weight_option: pn.dbscan(
            pn.edges(table, max_distance=2, **options, **weight_option), min_size=6
        ),
        lambda table, **weight_option: pn.linkage(pn.all_pairs(table, **options, **weight_option), method="ward", k=4),
    ]:
        weighted, repeated = fit_clusters(frame, weight="w"), fit_clusters(frame[repeated_indices])
        assert weighted.labels.gather(repeated_indices).equals(repeated.labels)
        assert weighted.clusters.equals(repeated.clusters)


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_weighted_linkage_matches_scipy_on_repeated_rows(points, method):
    repeated_indices = np.arange(90).repeat(points["w"])
    tree = hierarchy.linkage(squareform(pn.all_pairs(points[repeated_indices], measure="geo").matrix()), method)
    sources = [pn.all_pairs(points, measure="geo", weight="w")]
    sources += [pn.edges(points, measure="geo", max_distance=0.3)] * (method in ("single", "complete"))
    for source in sources:
        for cut, fcluster_arguments in [({"k": 12}, (12, "maxclust")), ({"max_distance": 0.07}, (0.07, "distance"))]:
            actual = pn.linkage(source, method=method, **cut).labels.gather(repeated_indices)
            assert adjusted_rand_score(actual, hierarchy.fcluster(tree, *fcluster_arguments)) == 1


def test_linkage_cost_uses_exact_medoids(points):
    pairs = pn.all_pairs(points, measure="geo", weight="w")
    result, matrix = pn.linkage(pairs, method="average", k=4), pairs.matrix()
    groups = [np.flatnonzero(result.labels == label) for label in range(4)]
    assert result.cost == pytest.approx(
        sum((matrix[np.ix_(rows, rows)] @ points["w"].to_numpy()[rows]).min() for rows in groups)
    )


@pytest.mark.parametrize("dataset", ["mvad", "mvad_ragged"])
def test_kmedoids_and_quality_match_weightedcluster(dataset):
    pairs = pn.all_pairs(read_traminer_sequences(dataset), on="sequence", measure="om", weight="weight")
    labels = pl.read_parquet(get_shared_path(f"reference/{dataset}_kmedoids_labels.parquet")).sort("id")
    for expected in pl.read_csv(get_shared_path(f"reference/{dataset}_kmedoids_quality.csv")).iter_rows(named=True):
        assert pn.kmedoids(pairs, k=expected["k"]).cost <= 1.001 * expected["best_cost_restarts"]
        actual = pn.quality(pairs, labels.filter(k=expected["k"])["medoid_id"])
        assert not actual.pop("estimated")
        assert actual == pytest.approx({name: expected[name] for name in actual}, abs=1e-6)


def test_quality_matches_definitions_and_flags_estimates():
    pairs = pn.all_pairs({"s": generate_sequences(0, 400)}, measure="lcs")
    labels, matrix = pn.kmedoids(pairs, k=4).labels.to_numpy(), pairs.matrix()
    exact, estimate = pn.quality(pairs, labels), pn.quality(pairs, labels, sample=200)
    assert exact["ASW"] == pytest.approx(silhouette_score(matrix, labels, metric="precomputed"))
    assert exact["PBC"] == pytest.approx(np.corrcoef(matrix.ravel(), (labels[:, None] != labels).ravel())[0, 1])
    assert (exact["estimated"], estimate["estimated"]) == (False, True)
    assert estimate["ASW"] == pytest.approx(exact["ASW"], abs=0.03)
    assert pn.quality(pairs, [0] * 400)["ASW"] is None


def test_kmedoids_without_matrix_approximates_cost_and_recovers_groups():
    trips = pn.sequences.simulate_trips(6000, length=12)
    measure = pn.OM(costs=pn.sequences.costs(pn.datasets.tuscan_towns().head(70), state="name", km=60))
    pairs = pn.all_pairs(trips, on="sequence", measure=measure)
    sampled = pn.kmedoids(pairs, k=[4, 8, 12], memory_limit="20MB")
    assert pairs.cached_matrix is None and sampled.k == 8
    assert adjusted_rand_score(trips["group"], sampled.labels) > 0.95
    assert sampled.cost <= 1.01 * pn.kmedoids(pairs, k=8).cost
    assert sampled.assign(trips.head(500)).equals(sampled.rows.head(500))


def test_kmedoids_labels_maximum_distance_as_noise_and_null_as_null():
    result = pn.kmedoids(pn.all_pairs({"n": ["ABCD"] * 3 + ["ABCE", "XYZ", None]}, measure="cosine"), k=1)
    assert result.labels.to_list() == [0, 0, 0, 0, -1, None]
    assert result.assign(["ABCF", "QQQ", ""])["cluster"].to_list() == [0, -1, None]


def test_summary_reports_shares_and_scikit_learn_silhouette():
    table = {"name": ["AAAA"] * 4 + ["BBBB"] * 3 + ["AABB", "XXXX", "YYYY"]}
    groups = pn.kmedoids(pn.edges(table, measure="hamming", max_distance=2), k=2)
    silhouette = silhouette_score(
        pn.all_pairs(table, measure="hamming").matrix()[:8, :8], [0, 0, 0, 0, 1, 1, 1, 0], metric="precomputed"
    )
    assert str(groups).splitlines() == [
        "k-medoids: 2 clusters of 5 values",
        "noise 20%, ties 10%, largest cluster 50%",
        f"silhouette {0.8 * silhouette:.3f}",  # Noise counts as 0.
    ]


def test_summary_reports_low_silhouette_and_best_k_at_range_boundary():
    summary = str(pn.kmedoids(pn.all_pairs({"name": list("ABCDEF")}, measure="hamming"), k=[2, 3]))
    assert summary.splitlines()[2:] == [
        "silhouette 0.000, under 0.25: the clusters are weak",
        "the best k is at an end of the range tried, 2 to 3",
    ]


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (
            lambda edges, table: pn.dbscan(edges, eps=2),
            pn.InvalidParameterError,
            "eps=2 exceeds the edges' max_distance=1",
        ),
        (lambda edges, table: pn.linkage(edges, method="ward", k=2), pn.InvalidParameterError, "all_pairs"),
        (lambda edges, table: pn.linkage(edges, k=1), pn.InvalidParameterError, "k=1 requires pairs beyond"),
        (lambda edges, table: pn.kmedoids(edges, k=9), pn.InvalidParameterError, "k=9 exceeds the 3 distinct"),
        (lambda edges, table: pn.kmedoids(edges, k=2, far=0.5), pn.InvalidParameterError, "at least the edges' radius"),
        (lambda edges, table: pn.kmedoids(pn.edges(table, k=1), k=2), pn.InvalidParameterError, "no k"),
        (
            lambda edges, table: pn.dbscan(pn.edges(table, table, max_distance=0.5)),
            pn.InvalidParameterError,
            "one table",
        ),
        (
            lambda edges, table: pn.kmedoids(table, k=2),
            pn.InvalidParameterError,
            "pn.edges, pn.all_pairs or pn.from_matrix",
        ),
        (lambda edges, table: pn.all_pairs(table, memory_limit=10).matrix(), pn.LimitExceededError, "memory_limit"),
    ],
)
def test_clusterers_raise_on_insufficient_pairs_or_invalid_source(call, error_type, message):
    table = pl.DataFrame({"name": ["LYON", "LION", "PARIS"]})
    with pytest.raises(error_type, match=message):
        call(pn.edges(table, measure="levenshtein", max_distance=1), table)


def test_clusterers_raise_on_percentage_similarity_as_distance():
    pairs, edges = pn.all_pairs(TOWNS, on="name"), pn.edges(TOWNS, on="name", max_distance=0.5)
    for call in [
        lambda: pn.linkage(pairs, max_distance=85),
        lambda: pn.linkage(edges, max_distance=85),
        lambda: pn.dbscan(edges, eps=85),
    ]:
        with pytest.raises(pn.InvalidParameterError, match=r"=85 matches every pair.*try 0\.15"):
            call()


def test_ward_height_can_exceed_maximum_distance_of_measure():
    pairs = pn.all_pairs({"name": ["LYON", "PARIS"], "w": [100, 100]}, on="name", weight="w")
    # At distance 1, the merge height is sqrt(2 · 100 · 100 / (100 + 100)) = 10.
    assert [pn.linkage(pairs, method="ward", max_distance=height).k for height in (9.9, 10)] == [2, 1]


@pytest.mark.parametrize(
    "previous_call",
    [lambda pairs: pairs.matrix(), lambda pairs: pn.linkage(pairs, k=2), lambda pairs: pn.kmedoids(pairs, k=2)],
    ids=["matrix", "linkage", "kmedoids"],
)
def test_kmedoids_is_independent_of_previous_calls(communes, previous_call):
    pairs = pn.all_pairs(communes.head(1800), on="name", measure="tfidf(q=2)")
    expected = pn.kmedoids(pairs, k=20, memory_limit="1MB")
    previous_call(pairs)
    assert pn.kmedoids(pairs, k=20, memory_limit="1MB").rows.equals(expected.rows)


TOWNS = pl.DataFrame({"name": ["LYON", "LYON", "LION", "PARIS", "PARIS", "PARYS"], "zone": list("EEEWWW")})
NEW_TOWNS = pl.DataFrame({"value": ["PARIS", "LYON"], "zone": ["E", "W"], "name": ["LYONS", "PARI"]})


@pytest.mark.parametrize("on", ["name", ["name", "zone"]])
@pytest.mark.parametrize("measure", ["osa", "osa + 0.5*osa(on=zone)"])
def test_assign_uses_same_columns_after_read_edges(on, measure, tmp_path):
    for edges in (pn.edges(TOWNS, on=on, measure=measure, max_distance=2, out=tmp_path), pn.read_edges(tmp_path)):
        groups = pn.dbscan(edges, min_size=2)
        assert (
            groups.assign(NEW_TOWNS).rows() == groups.assign(NEW_TOWNS, on=on).rows() == [(0, 1, False), (1, 1, False)]
        )


def test_assign_requires_on_when_manifest_lacks_column_names(tmp_path):
    pn.edges(TOWNS, on="name", measure="osa", max_distance=2, out=tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    legacy_keys = "format version complete tables measure normalize limits fingerprint plan parts"
    (tmp_path / "manifest.json").write_text(json.dumps({key: manifest[key] for key in legacy_keys.split()}))
    groups = pn.dbscan(pn.read_edges(tmp_path), min_size=2)
    with pytest.raises(pn.InvalidParameterError, match="on="):
        groups.assign(NEW_TOWNS)
    assert groups.assign(NEW_TOWNS, on="name")["cluster"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "fit_clusters",
    [
        lambda edges: pn.dbscan(edges, eps=1, min_size=2),
        lambda edges: pn.linkage(edges, max_distance=1),
        lambda edges: pn.linkage(edges, method="complete", max_distance=1),
    ],
    ids=["dbscan", "single", "complete"],
)
def test_assign_uses_clustering_radius(fit_clusters):
    groups = fit_clusters(pn.edges(TOWNS, on="name", measure="osa", max_distance=3))
    assert groups.assign(["LYONS", "LYONSS"])["cluster"].to_list() == [0, -1]


def test_all_pairs_accepts_multiple_columns():
    pairs = pn.all_pairs(
        {"given": ["Ann", "Ann", None], "surname": ["Li", "Lu", "Li"]}, on=["given", "surname"], measure="osa"
    )
    assert pairs.matrix().tolist() == [[0, 1, 4], [1, 0, 5], [4, 5, 0]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e200, 1e-200, 1e-15])
@pytest.mark.parametrize("method", ["ward", "average"])
def test_linkage_is_invariant_to_weight_scale(points, scale, method):
    repeated_indices = np.arange(90).repeat(points["w"])
    tree = hierarchy.linkage(squareform(pn.all_pairs(points[repeated_indices], measure="geo").matrix()), method)
    pairs = pn.all_pairs(points.with_columns(pl.col("w") * scale), measure="geo", weight="w")
    height = 0.07 * np.sqrt(scale) if method == "ward" and scale > 1 else None
    actual = pn.linkage(pairs, method=method, k=12)
    assert adjusted_rand_score(actual.labels.gather(repeated_indices), hierarchy.fcluster(tree, 12, "maxclust")) == 1
    if height:
        cut = pn.linkage(pairs, method=method, max_distance=height).labels.gather(repeated_indices)
        assert adjusted_rand_score(cut, hierarchy.fcluster(tree, 0.07, "distance")) == 1
    unscaled = pn.quality(pn.all_pairs(points, measure="geo", weight="w"), actual)
    assert [actual.quality()[name] for name in ("R2", "PBC", "HG")] == pytest.approx(
        [unscaled["R2"], unscaled["PBC"], unscaled["HG"]]
    )


@pytest.mark.parametrize(
    ("weights", "measure", "message"),
    [([1e200, 1e200, 1.0], "osa", "weights from .* would overflow"), ([1.0] * 3, "1e200*osa", "too large")],
)
def test_linkage_raises_on_overflow(weights, measure, message):
    pairs = pn.all_pairs({"n": ["A", "AB", "XYZ"], "w": weights}, on="n", measure=measure, weight="w")
    with pytest.raises(pn.LimitExceededError, match=message):
        pn.linkage(pairs, method="ward", k=2)


def test_clusterers_are_independent_of_batch_size_and_cancellable(communes, monkeypatch):
    pairs = pn.all_pairs(communes.head(400), **TOPONYM_OPTIONS)
    calls = [lambda: pn.linkage(pairs, method="ward", k=9), lambda: pn.kmedoids(pairs, k=60)]
    expected = [call().labels.to_list() for call in calls]
    monkeypatch.setattr("paronym.cluster.nn_chain.MERGE_BATCH_CELLS", 1000)
    monkeypatch.setattr("paronym.cluster.kmedoids.faster_pam.SWAP_BATCH_CELLS", 1)
    assert [call().labels.to_list() for call in calls] == expected
    event = threading.Event()
    event.set()
    token = cancel_event.set(event)
    try:
        for call in calls:
            with pytest.raises(KeyboardInterrupt):
                call()
    finally:
        cancel_event.reset(token)


def test_clusterers_accept_numpy_scalars(points):
    edges = pn.edges(points, measure="geo", max_distance=0.25)
    for call in [
        lambda int_type, float_type: pn.kmedoids(edges, k=int_type(3), far=float_type(0.5), seed=int_type(1)),
        lambda int_type, float_type: pn.dbscan(edges, eps=float_type(0.0625), min_size=int_type(3)),
        lambda int_type, float_type: pn.linkage(edges, k=int_type(3)),
        lambda int_type, float_type: pn.linkage(edges, max_distance=float_type(0.0625)),
    ]:
        assert call(np.uint8, np.float32).rows.equals(call(int, float).rows)

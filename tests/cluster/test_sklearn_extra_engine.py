"""`pn.kmedoids` against scikit-learn-extra's PAM. Imports only what the sklearn-extra environment installs."""

import os

import pytest

import paronym as pn


@pytest.mark.sklearn_extra
@pytest.mark.parametrize("far", [0.6, 10_000])
def test_kmedoids_on_edges_reduces_cost_as_much_as_scikit_learn_extra_pam(far):
    if not os.environ.get("CI"):
        pytest.importorskip("sklearn_extra.cluster", exc_type=ImportError)
    distinct = pn.datasets.communes().select(pn.normalize("name", "fr_places")).unique().sort("name")
    edges = pn.edges(
        distinct.sample(3000, seed=1), on="name", measure="toponym", normalize="fr_places", max_distance=0.6
    )
    actual_reduction, expected_reduction = (
        3000 * far - pn.kmedoids(edges, k=10, far=far, engine=engine).cost for engine in (None, "sklearn-extra")
    )
    assert actual_reduction >= 0.99 * expected_reduction > 0

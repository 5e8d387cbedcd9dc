"""`pn.coherence` and `pn.affixes`."""

import itertools

import naive
import numpy as np
import polars as pl
import pytest
from samples import get_shared_path

import paronym as pn
from paronym.measures.geo import to_unit_vectors
from paronym.spatial.polya_tree import PolyaTree


def test_coherence_distinguishes_local_group_from_random_group():
    communes = pn.datasets.communes()
    is_heim = communes["name"].str.ends_with("heim")
    labels = np.where(is_heim, 0, np.where(np.random.default_rng(0).random(len(is_heim)) < 0.01, 1, -1))
    result = pn.coherence(communes, labels)
    local, scattered = result.rows(named=True)
    points = communes.filter(is_heim).select("lat", "lon")
    radius = np.median([naive.compute_great_circle_km(point, points.median().row(0)) for point in points.rows()])
    assert (local["group"], local["p_value"], local["radius_km"]) == (0, 0.001, pytest.approx(radius, abs=1))
    assert local["chance_km"] == pytest.approx(293, abs=8) and scattered["p_value"] > 0.05
    assert result.equals(pn.coherence(communes, labels))


def test_coherence_handles_antimeridian_and_excludes_null_coordinates():
    table = pl.DataFrame({"lat": [0.0, 0, None, 50], "lon": [179.9, -179.9, 0, 0], "g": ["a", "a", "a", None]})
    assert pn.coherence(table, "g").select("size", "radius_km").rows() == [(2, pytest.approx(11.12, abs=0.01))]
    assert pn.coherence(table.clear(), []).is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("min_size", [20, 50])
def test_affixes_detects_alsace_brittany_and_corsica(min_size):
    communes = pn.datasets.communes()
    affixes = pn.affixes(communes, on="name", normalize="fr_places", min_size=min_size).head(25)
    assert {"-HEIM", "PLOU-"} <= set(affixes["affix"]) and affixes["p_value"].max() < 1e-20
    names = pn.normalize("name", "fr_places").str
    modal_regions = [
        communes.filter(names.ends_with(text))["region"].mode()[0] for text in affixes.filter(kind="suffix")["text"]
    ]
    assert "Corse" in modal_regions


@pytest.fixture(scope="module")
def towns():
    return pl.read_parquet(get_shared_path("data/geonames_cities500.parquet"))


def test_affixes_returns_non_nested_suffixes_for_germany_and_poland(towns):
    germany = towns.filter(country="DE")
    affixes = pn.affixes(germany, on="name")
    assert {"-OW", "-ITZ", "-INGEN", "-WEILER", "-LEBEN"} <= set(affixes["affix"][:20])
    suffixes = affixes.filter(kind="suffix")["text"].to_list()
    assert not [(a, b) for a in suffixes for b in suffixes if a != b and a.endswith(b)]
    assert affixes["affix"][:50].equals(pn.affixes(germany.reverse(), on="name")["affix"][:50])
    assert pn.affixes(towns.filter(country="PL"), on="name")["affix"][0] == "-OWO"


@pytest.mark.slow
def test_affixes_and_coherence_control_false_positives_on_shuffled_coordinates(towns):
    germany = towns.filter(country="DE")
    groups = pn.kmedoids(pn.edges(germany, on="name", measure="toponym", max_distance=0.5), k=100)
    assert (pn.coherence(germany, groups, permutations=99)["p_value"] < 0.05).sum() > 20
    false_positive_count = 0
    for seed in range(20):
        shuffled = germany.with_columns(pl.struct("lat", "lon").shuffle(seed).struct.unnest())
        results = pn.affixes(shuffled, on="name"), pn.coherence(shuffled, groups, permutations=99)
        false_positive_count += min(result["p_value"].min() for result in results) < 0.05
    assert false_positive_count <= 2


def test_polya_tree_mean_bayes_factor_is_at_most_one():
    """Valid p-values require a mean Bayes factor of at most 1, here over all 4-row subsets of 10 rows."""
    rng = np.random.default_rng(0)
    tree = PolyaTree.from_points(to_unit_vectors(rng.uniform(40, 50, 10), rng.uniform(0, 9, 10)), np.ones(10))
    factors = 2 ** tree.compute_log_bayes_factors([np.array(group) for group in itertools.combinations(range(10), 4)])
    assert factors.mean() <= 1 < factors.max()


def test_affixes_finds_no_evidence_in_repeated_word_or_identical_coordinates():
    rng = np.random.default_rng(0)
    names = [f"{a}{b}{c}" for a in "BK" for b in "ABCDEFGHIJ" for c in "ABCDE"]
    scattered = pl.DataFrame({"name": names, "lat": rng.uniform(40, 50, 100), "lon": rng.uniform(0, 9, 100)})
    districts = pl.DataFrame({"name": [f"BERLIN {n}" for n in range(60)], "lat": 45.0, "lon": 5.0})
    assert pn.affixes(pl.concat([scattered, districts]), on="name")["p_value"].min() > 0.05
    assert pn.affixes(scattered.with_columns(lat=1, lon=2), on="name")["evidence"].abs().max() == 0
    assert pn.affixes(scattered.clear(), on="name").is_empty()


def test_coherence_raises_on_table_reordered_after_clustering():
    table = pl.DataFrame({"name": ["ZZ", "AA", "ZZZ"], "lat": [1, 2, 3], "lon": 0})
    groups = pn.kmedoids(pn.all_pairs(table, on="name"), k=2)
    with pytest.raises(pn.InvalidDataError, match="reordered after clustering"):
        pn.coherence(table.sort("name"), groups)

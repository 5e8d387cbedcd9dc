"""The planner's choice of route, and its partitioning of the sources."""

import polars as pl
import pytest

import paronym as pn
from paronym.search import planner, query


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "limits", "route"),
    [
        ("levenshtein", {"max_distance": 1}, "index"),
        ("osa", {"max_distance": 2}, "index"),
        ("levenshtein", {"k": 1}, "scan"),
        ("levenshtein(norm=max)", {"max_distance": 0.8, "k": 1}, "scan"),
        ("jaro_winkler", {"max_distance": 0.05}, "index"),
        ("tfidf", {"k": 3}, "index"),
        ("token_sort", {"max_distance": 0.1}, "index"),
        ("toponym", {"max_distance": 0.2}, "index"),
        ("toponym", {"max_distance": 0.6}, "sql"),
        ("geo(km=50)", {"max_distance": 0.1}, "index"),
    ],
)
def test_planner_avoids_exhaustive_route_on_large_table(measure, limits, route):
    communes = pn.datasets.communes().gather_every(4)
    options = {"on": "name", "measure": measure, "normalize": "fr_places", **limits}
    edges = pn.edges(communes, **options)
    assert edges.route.endswith(route)
    assert edges.pairs.collect().equals(pn.edges(communes, route="exhaustive", **options).pairs.collect())


@pytest.mark.slow
def test_planner_uses_sql_for_toponym_and_matches_exhaustive_pair_count():
    edges = pn.edges(pn.datasets.communes(), on="name", measure="toponym", normalize="fr_places", max_distance=0.6)
    assert (edges.nodes.height, edges.count, edges.route) == (32_261, 1_188_799, "sql")


def test_plan_splits_partition_that_exceeds_pair_capacity(monkeypatch):
    names = pl.DataFrame({"n": [f"{n:03}" for n in range(900)]})
    expected = pn.edges(names, measure="levenshtein", max_distance=2).pairs.collect()
    monkeypatch.setattr(planner._Planner, "_partition_sources", lambda self, *_: (0, self.source_count))
    monkeypatch.setattr(query, "MIN_PAIR_CAPACITY", 0)
    monkeypatch.setattr(query.SearchQuery, "pair_capacity", expected.height / 3)
    assert pn.edges(names, measure="levenshtein", max_distance=2).pairs.collect().equals(expected)
    monkeypatch.setattr(query.SearchQuery, "pair_capacity", expected.height / 30)
    with pytest.raises(pn.LimitExceededError, match=r"the pairs of \d+ values exceed half the system memory"):
        pn.edges(names, measure="levenshtein", max_distance=2)

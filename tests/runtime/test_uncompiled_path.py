"""The code path of a process that has not loaded numba matches the naive reference."""

import naive
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_cases import check_long_values
from samples import REPRESENTATIVE_MEASURES, collect_distances, draw_similar_names, generate_names, mark_slow_except

import paronym as pn
from paronym.pairs import ranking
from paronym.runtime import compiler


def is_blend(measure):
    """A blend may call a kernel in any process."""
    return "+" in measure or measure == "toponym"


@pytest.mark.parametrize("measure", mark_slow_except(naive.MEASURES, REPRESENTATIVE_MEASURES))
@settings(max_examples=12)
@given(values=draw_similar_names(), data=st.data())
def test_uncompiled_edges_match_naive_search(measure, uncompiled_path, values, data):
    definition, maximum, radii = naive.MEASURES[measure]
    split_index = data.draw(st.none() | st.integers(1, len(values)))
    sources = sorted(set(values[:split_index]))
    targets = None if split_index is None else sorted(set(values[split_index - 1 :]))
    distance = definition(targets or sources)
    boundary = distance(data.draw(st.sampled_from(sources)), data.draw(st.sampled_from(targets or sources)))
    top_k_query = {"k": data.draw(st.integers(1, 4)), "ties": data.draw(st.sampled_from(["all", "first"]))}
    nodes = [side and [(0, value) for value in side] for side in (sources, targets)]
    for query in ({"max_distance": boundary}, {"max_distance": radii[0]}, top_k_query):
        edges = pn.edges({"n": sources}, targets and {"n": targets}, measure=measure, normalize="none", **query)
        assert collect_distances(edges) == pytest.approx(
            naive.search_all_pairs(*nodes, distance, maximum=maximum, **query), abs=1e-9
        )
    assert is_blend(measure) or uncompiled_path.kernel_calls == []


@pytest.mark.parametrize("measure", naive.MEASURES)
@settings(max_examples=6)
@given(values=draw_similar_names())
def test_uncompiled_distance_matches_definition(measure, uncompiled_path, values):
    frame = pl.DataFrame({"a": values, "b": values[1:] + values[:1]})
    result = frame.select(pn.distance(pl.col("a"), pl.col("b"), measure=measure, normalize="none", fit=values[::2]))
    distance = naive.MEASURES[measure][0](values[::2])
    assert result["distance"].to_list() == pytest.approx([distance(a, b) for a, b in frame.rows()], abs=1e-9)
    assert uncompiled_path.kernel_calls == []


@pytest.mark.parametrize("measure", ["levenshtein", "lcs"])
def test_long_values_use_kernels_only_once_the_time_budget_is_spent(measure, uncompiled_path, monkeypatch):
    check_long_values(measure)
    assert uncompiled_path.kernel_calls == []
    monkeypatch.setattr(compiler, "_uncompiled_budget_seconds", 0)
    check_long_values(measure)
    assert uncompiled_path.kernel_calls


def test_uncompiled_edges_are_sorted_without_counting_sort_kernel(uncompiled_path, monkeypatch):
    monkeypatch.setattr(ranking, "MIN_COUNTING_SORT_PAIRS", 1)
    values = sorted(set(generate_names(3, 30)))
    edges = pn.edges({"name": values}, measure="levenshtein", max_distance=20)
    expected = naive.search_all_pairs(
        [(0, value) for value in values], None, naive.compute_levenshtein, max_distance=20
    )
    assert list(collect_distances(edges).items()) == sorted(expected.items())
    assert uncompiled_path.kernel_calls == []


def test_only_uncompiled_jobs_consume_the_time_budget(uncompiled_path, monkeypatch):
    monkeypatch.setattr(compiler, "_uncompiled_budget_seconds", 1.0)
    decisions = [
        compiler.try_reserve_uncompiled_time(lambda seconds=seconds: seconds) for seconds in (0.5, 0.75, 0.25, 0.5)
    ]
    assert decisions == [True, False, True, False]

"""Every search route matches the naive reference for every measure."""

import math
import random
import re
from functools import partial

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, Indel, JaroWinkler, Levenshtein
from samples import REPRESENTATIVE_MEASURES, collect_distances, draw_similar_names, generate_names, mark_slow_except

import paronym as pn
from paronym.measures.indexes import segment_index, segment_postings
from paronym.measures.scorers import character_scorer, gram_uncompiled
from paronym.measures.simd import scan

ROUTES = ["index", "sql", "exhaustive"]
SCAN_MEASURE_PATTERN = r"^(levenshtein|osa|lcs|jaro|jaro_winkler)(\([^()]*\))?$"
# The measures that support each route. Other measures fall back to the exhaustive route.
MEASURE_PATTERN_BY_ROUTE = {
    "index": "levenshtein|osa|damerau|hamming|lcs|lcp|jaro|cosine|jaccard|qgram|tfidf|token_sort|toponym",
    "sql": "levenshtein|osa|damerau|hamming|lcs|lcp|cosine|jaccard|qgram|tfidf|token_sort|toponym",
    "scan": SCAN_MEASURE_PATTERN,
    "exhaustive": "",
}


def list_routes(measure, with_sql):
    """The sql route is optional because it is slow: a top-k search runs one DuckDB query per trial radius."""
    return [route for route in ROUTES if with_sql or route != "sql"] + ["scan"] * bool(
        re.search(SCAN_MEASURE_PATTERN, measure)
    )


def search_with_route(route, *tables, **options):
    """Call `pn.edges` with `route`, and assert that this route or its expected fallback ran."""
    edges = pn.edges(*tables, route=route, **options)
    actual_routes, radius, measure = edges.route.split("+"), options.get("max_distance"), options["measure"]
    # A measure has no filter at a large radius, which the last step of a top-k search may use.
    is_wide = radius is not None and radius > naive.MEASURES.get(measure, (0, 0, [0.15]))[2][0] and "k" not in options
    if not re.search(MEASURE_PATTERN_BY_ROUTE[route], measure):
        assert actual_routes == ["exhaustive"]
    elif is_wide:
        assert actual_routes in ([route], ["exhaustive"])
    else:
        assert actual_routes == [route] or ("k" in options and actual_routes == [route, "exhaustive"])
    return edges


def make_blocked_table(values, block_count, seed):
    rng = random.Random(seed)
    frame = pl.DataFrame({"name": values, "block": [rng.randrange(block_count) for _ in values]})
    return frame, sorted(set(zip(frame["block"], values, strict=True)))


@pytest.mark.parametrize("measure", mark_slow_except(naive.MEASURES, REPRESENTATIVE_MEASURES))
@settings(max_examples=12)
@given(data=st.data())
def test_routes_match_naive_search(measure, data):
    fit_distance, maximum, radii = naive.MEASURES[measure]
    values = data.draw(draw_similar_names())
    split_index = data.draw(st.none() | st.integers(1, len(values)))
    sources = sorted(set(values[:split_index]))
    targets = None if split_index is None else sorted(set(values[split_index - 1 :]))
    distance = fit_distance(targets or sources)
    # A radius equal to a pair's distance exposes off-by-one and rounding errors in filter bounds.
    boundary = distance(data.draw(st.sampled_from(sources)), data.draw(st.sampled_from(targets or sources)))
    top_k_query = {"k": data.draw(st.integers(1, 4)), "ties": data.draw(st.sampled_from(["all", "first"]))}
    query = data.draw(st.sampled_from([{"max_distance": boundary}, {"max_distance": radii[0]}, top_k_query]))
    nodes = [side and [(0, value) for value in side] for side in (sources, targets)]
    expected = naive.search_all_pairs(*nodes, distance, maximum=maximum, **query)
    for route in list_routes(measure, with_sql="k" not in query):
        edges = search_with_route(
            route, {"n": sources}, targets and {"n": targets}, measure=measure, normalize="none", **query
        )
        assert collect_distances(edges) == pytest.approx(expected, abs=1e-9), route


@pytest.mark.parametrize("seed", mark_slow_except([1, 2, 4], [4]))
@pytest.mark.parametrize("measure", naive.MEASURES)
def test_routes_match_naive_search_within_blocks(measure, seed):
    fit_distance, maximum, radii = naive.MEASURES[measure]
    values, block_count = generate_names(seed, 110), (1, 1, 3, 1, 2)[seed]
    left, sources = make_blocked_table(values[:70], block_count, seed)
    right, targets = make_blocked_table(values[60:], block_count + (seed == 2), seed + 1)
    queries = [{"max_distance": radius} for radius in radii]
    queries += [{"k": 3, "ties": ("all", "first")[seed % 2]}, {"k": 2, "max_distance": radii[0]}]
    for n, query in enumerate(queries):
        has_targets = (n + seed) % 2
        distance = fit_distance([value for _, value in (targets if has_targets else sources)])
        expected = naive.search_all_pairs(sources, targets if has_targets else None, distance, maximum=maximum, **query)
        for route in list_routes(measure, with_sql=seed == 2):
            tables = (left, right) if has_targets else (left,)
            edges = search_with_route(route, *tables, on="name", by="block", measure=measure, normalize="none", **query)
            assert collect_distances(edges) == pytest.approx(expected, abs=1e-9), (route, query)


# The damerau and token measures call no additional kernel.
BOUNDS_CHECKED_MEASURES = [
    pytest.param(measure, marks=() if re.search("damerau|token", measure) else pytest.mark.bounds_check)
    for measure in naive.MEASURES
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("measure", BOUNDS_CHECKED_MEASURES)
def test_routes_match_exhaustive_route_on_large_input(measure, seed):
    """The input is too large for the naive search, so the reference is the exhaustive route, verified above."""
    lengths = {1: (7, 8), 2: (3, 5, 9, 12), 3: (20, 63, 64, 65, 130)}[seed]
    value_count = 200 if seed == 3 else 500 if "damerau" in measure else 1200
    frame = pl.DataFrame({"name": generate_names(seed, value_count, lengths)})
    for query in ({"max_distance": naive.MEASURES[measure][2][0]}, {"k": 2}):
        options = {"on": "name", "measure": measure, "normalize": "none", **query}
        expected = pn.edges(frame, route="exhaustive", **options).pairs.collect()
        for route in set(list_routes(measure, with_sql="k" not in query)) - {"exhaustive"}:
            assert search_with_route(route, frame, **options).pairs.collect().equals(expected), route


def compute_osa_gmean(a, b):
    """TraMineR's gmean: 1 minus the common part over twice the geometric mean of the lengths, or 0 if a equals b."""
    common = max(len(a), len(b)) - OSA.distance(a, b)
    return 0 if a == b else 1 - common / (2 * math.sqrt(len(a) * len(b)))


# rapidfuzz's scalar functions are the reference, because the naive alignment is too slow for many long values.
SCAN_REFERENCES = {
    "levenshtein": (Levenshtein.distance, np.inf),
    "osa(norm=gmean)": (compute_osa_gmean, 1),
    "lcs(norm=max)": (Indel.normalized_distance, 1),
    "jaro_winkler(p=0.25)": (partial(JaroWinkler.distance, prefix_weight=0.25), 1),
}


@pytest.mark.bounds_check
@pytest.mark.parametrize("measure", SCAN_REFERENCES)
@pytest.mark.parametrize("query", [{"max_distance": np.inf}, {"k": 5, "ties": "first"}, {"k": 300}])
def test_scan_matches_naive_search_at_every_lane_width_with_small_buffer(measure, query, monkeypatch):
    monkeypatch.setattr(scan, "SCAN_BUFFER_PAIRS", 70)
    distance, maximum = SCAN_REFERENCES[measure]
    values = generate_names(3, 400, lengths=(1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 140))
    (left, sources), (right, targets) = (
        make_blocked_table([*values[:150], "東京\U0001f600"], 1, 0),
        make_blocked_table(values[100:], 1, 0),
    )
    for sides, target_nodes in (((left,), None), ((left, right), targets)):
        scanned, tiled = (
            pn.edges(*sides, on="name", measure=measure, normalize="none", route=route, **query)
            for route in ("scan", "exhaustive")
        )
        expected = naive.search_all_pairs(sources, target_nodes, distance, maximum=maximum, **query)
        assert collect_distances(scanned) == pytest.approx(expected, abs=1e-9)
        assert scanned.pairs.collect().equals(tiled.pairs.collect())
        assert scanned.route == ("exhaustive" if query.get("k") == 300 else "scan")


@pytest.mark.bounds_check
@pytest.mark.parametrize("measure", ["levenshtein", "lcs"])
@pytest.mark.parametrize("alphabet", ["AB", "ABCDEFGé東"])
def test_multiword_simd_distances_match_rapidfuzz(measure, alphabet, monkeypatch):
    rng = random.Random(0)
    values = ["".join(rng.choices(alphabet, k=size)) for size in (1, 63, 64, 65, 127, 128, 129, 150, 192, 193) * 4]
    sources = sorted({value for value in values if len(value) > 64} | {"A" * 128, "\U0001f600" * 70, "B" * 60})
    targets = sorted({*values, "A" * 193, sources[3][1:]})
    monkeypatch.setattr(character_scorer.CharacterScorer, "_should_use_simd", lambda *_: True)
    edges = search_with_route(
        "exhaustive", {"n": sources}, {"n": targets}, measure=measure, normalize="none", max_distance=300
    )
    distance = {"levenshtein": Levenshtein, "lcs": Indel}[measure].distance
    assert edges.named().rows() == [(a, b, distance(a, b)) for a in sources for b in targets if distance(a, b) <= 300]
    naive_distance = naive.MEASURES[measure][0](targets)  # Too slow for all pairs.
    assert all(actual == naive_distance(a, b) for a, b, actual in edges.named().rows()[::40])


@pytest.mark.parametrize(
    "block_count", [1, pytest.param(12, marks=pytest.mark.slow)]
)  # Small blocks are scored pair by pair.
@pytest.mark.parametrize(
    "measure", [text for text in naive.MEASURES if re.fullmatch(r"(cosine|tfidf|jaccard)[^+]*", text)]
)
def test_uncompiled_sparse_product_matches_naive_search(measure, block_count, uncompiled_path, monkeypatch):
    monkeypatch.setattr(gram_uncompiled, "MAX_SMALL_JOB_CELLS", 0)
    monkeypatch.setattr(gram_uncompiled, "SPARSE_CELL_BATCH_SIZE", 900)
    fit_distance, maximum, radii = naive.MEASURES[measure]
    values = generate_names(block_count, 260)
    (left, sources), (right, targets) = (
        make_blocked_table(values[:140], block_count, 0),
        make_blocked_table(values[120:], block_count, 1),
    )
    for query in ({"max_distance": radii[0]}, {"max_distance": 0.99}, {"k": 2}, {"k": 3, "ties": "first"}):
        for tables, target_nodes in (((left,), None), ((left, right), targets)):
            distance = fit_distance([value for _, value in target_nodes or sources])
            expected = naive.search_all_pairs(sources, target_nodes, distance, maximum=maximum, **query)
            edges = pn.edges(*tables, on="name", by="block", measure=measure, normalize="none", **query)
            assert collect_distances(edges) == pytest.approx(expected, abs=1e-9), query
    assert uncompiled_path.kernel_calls == []


@pytest.mark.parametrize("measure", ["levenshtein", "osa", "damerau", "lcs", "hamming"])
def test_segment_index_matches_exhaustive_route_on_large_bands(measure):
    frame = pl.DataFrame(
        {"name": generate_names(3, 12 * segment_index.LOOKUP_COST_IN_TARGETS * 8, lengths=(12,), family=20)}
    )
    options = {"on": "name", "measure": measure, "max_distance": 3}
    expected = pn.edges(frame, route="exhaustive", **options).pairs.collect()
    assert expected.height > 1000
    edges = pn.edges(frame, route="index", **options)
    assert edges.route == "index" and edges.pairs.collect().equals(expected)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("query", [{"max_distance": 0.15}, {"max_distance": 0.45}, {"k": 2}])
def test_multi_column_blend_matches_naive_search(route, query):
    rng = random.Random(0)
    rows = sorted(
        {
            (name, city, rng.uniform(43, 45), rng.choice([-179.9, 179.9, 179]))
            for name, city in zip(generate_names(2, 80), generate_names(3, 80, family=30), strict=True)
        }
    )
    frame = pl.DataFrame(rows, schema=["name", "the city", "y", "x"], orient="row")
    measure = "0.5*levenshtein(norm=max) + 0.2*jaccard(on='the city', q=2) + 0.3*geo(lat=y, lon=x, km=100)"

    def compute_distance(a, b):
        name = naive.compute_levenshtein(a[0], b[0]) / max(len(a[0]), len(b[0]))
        city = naive.compute_jaccard(naive.count_grams(a[1], 2), naive.count_grams(b[1], 2))
        return 0.5 * name + 0.2 * city + 0.3 * min(1, naive.compute_great_circle_km(a[2:], b[2:]) / 100)

    expected = naive.search_all_pairs([(0, row) for row in rows], None, compute_distance, maximum=1, **query)
    edges = pn.edges(frame, on="name", measure=measure, normalize="none", route=route, **query)
    is_too_wide = route == "index" and query.get("max_distance") == 0.45  # No term has a selective radius.
    assert edges.route.startswith("exhaustive" if is_too_wide else route)
    assert collect_distances(edges) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("route", ["index", "exhaustive"])
@pytest.mark.parametrize("query", [{"max_distance": 0.1}, {"k": 3}])
def test_geo_matches_great_circle_distance_within_blocks(route, query):
    rng = random.Random(1)
    points = sorted((rng.randrange(2), (rng.uniform(60, 62), rng.uniform(-3, 3))) for _ in range(150))
    frame = pl.DataFrame([(b, *p) for b, p in points], schema=["b", "lat", "lon"], orient="row")
    expected = naive.search_all_pairs(
        points, None, lambda a, b: min(1, naive.compute_great_circle_km(a, b) / 200), maximum=1, **query
    )
    edges = pn.edges(frame, by="b", measure="geo(lat=lat, lon=lon)", route=route, **query)
    assert edges.route.startswith(route) and collect_distances(edges) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_deletion_index_matches_naive_search_at_one_edit(seed):
    frame, nodes = make_blocked_table(generate_names(seed, 130, (1, 2, 3, 4, 7, 70)), seed % 3 + 1, seed)
    edges = pn.edges(
        frame, on="name", by="block", measure="levenshtein", normalize="none", max_distance=1, route="index"
    )
    assert collect_distances(edges) == naive.search_all_pairs(nodes, None, Levenshtein.distance, max_distance=1)


def test_index_route_is_exact_on_input_too_dense_for_deletion_index():
    letters = [chr(0x4E00 + n) for n in range(1600)]
    assert pn.edges({"n": letters}, measure="levenshtein", max_distance=1, route="index").count == 1600 * 1599 // 2


def test_minhash_has_high_recall_no_false_positives_and_is_seeded():
    options = {"on": "name", "measure": "jaccard(q=2)", "max_distance": 0.5, "by": "region"}
    communes = pn.datasets.communes().head(6000)
    exact = collect_distances(pn.edges(communes, **options))
    first, repeated, reseeded = (
        collect_distances(pn.edges(communes, approximate=True, seed=s, **options)) for s in (0, 0, 1)
    )
    assert first.items() <= exact.items()
    assert 0.85 * len(exact) < len(first) < len(exact)
    assert first == repeated != reseeded


@pytest.mark.parametrize("measure", ["levenshtein", "osa", "damerau", "lcs", "levenshtein(norm=max)"])
@pytest.mark.parametrize("prefixes", [["http://a.org/"], ["http://a.org/", "ftp://bb.net/"]])
def test_routes_are_exact_with_common_prefix_and_suffix(measure, prefixes, monkeypatch):
    monkeypatch.setattr(segment_postings, "MIN_REPARTITION_BAND_SIZE", 30)
    values = [
        f"{prefixes[n % len(prefixes)]}{name}/index"
        for n, name in enumerate(generate_names(3, 700, lengths=(1, 2, 7, 8)))
    ]
    tables = {"name": values[:500]}, {"name": [*values[400:], f"{prefixes[0]}/index"]}
    for sides, radius in zip((tables[:1], tables), (2, 1), strict=True):
        options = {"measure": measure, "normalize": "none", "max_distance": radius / (25 if "norm" in measure else 1)}
        expected = pn.edges(*sides, route="exhaustive", **options).pairs.collect()
        for route in ("index", "scan"):
            assert expected.height and pn.edges(*sides, route=route, **options).pairs.collect().equals(expected)


@pytest.mark.parametrize("measure", ["levenshtein", "lcs(norm=max)", "jaro_winkler"])
@pytest.mark.parametrize("value_count", [6, 60])
def test_edges_match_thresholded_matrix_on_long_strings(measure, value_count):
    values = sorted(set(generate_names(3, value_count, lengths=(70, 254, 255, 300))))
    matrix = pn.all_pairs({"name": values}, measure=measure, normalize="none").matrix()
    for radius in np.quantile(matrix[matrix > 0], [0.05, 0.5], method="lower"):
        edges = pn.edges({"name": values}, measure=measure, normalize="none", max_distance=radius + 1e-6)
        assert set(collect_distances(edges)) == set(zip(*np.nonzero(np.triu(matrix <= radius + 1e-6, 1)), strict=True))


@pytest.mark.parametrize("measure", [measure for measure in naive.MEASURES if re.match("tfidf|cosine|qgram", measure)])
def test_gram_index_matches_naive_search_with_repeated_grams(measure):
    fit_distance, maximum, radii = naive.MEASURES[measure]
    rng, syllables = random.Random(0), ["BA", "NA", "AAA", "KO", "RIM ", "TU"]
    raw_values = (
        "".join(syllable * rng.choice([1, 1, 2, 9]) for syllable in rng.sample(syllables, 3)) for _ in range(130)
    )
    values = sorted({value.strip() for value in raw_values})
    for query in ({"max_distance": radii[0]}, {"k": 3}):
        edges = search_with_route("index", {"name": values}, measure=measure, normalize="none", **query)
        expected = naive.search_all_pairs(
            [(0, value) for value in values], None, fit_distance(values), maximum=maximum, **query
        )
        assert collect_distances(edges) == pytest.approx(expected, abs=1e-9)


def test_segment_index_raises_above_max_postings(monkeypatch):
    monkeypatch.setattr(segment_postings, "MAX_POSTINGS", 10)
    with pytest.raises(pn.LimitExceededError, match="entries, and the limit is 10; split the table"):
        pn.edges({"name": generate_names(3, 60)}, measure="osa", max_distance=1, route="index")

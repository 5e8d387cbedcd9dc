"""Similarity joins of names, against rapidfuzz, symscan, string_grouper and sparse_dot_topn."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import polars as pl
import symscan
from harness import IsolatedPeer, Timing, compare_with_peers, time_call
from inputs import generate_strings, prepare_names, read_names, sample_misspellings
from rapidfuzz import distance, process
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import paronym as pn

THREAD_COUNT = os.cpu_count()
GROUPER_OPTIONS = {"number_of_processes": THREAD_COUNT}
SCORERS = {
    "levenshtein": distance.Levenshtein.distance,
    "levenshtein(norm=max)": distance.Levenshtein.normalized_distance,
    "osa": distance.OSA.distance,
    "jaro_winkler": distance.JaroWinkler.distance,
}


def prepare_edges_call(names, right=None, **options):
    return lambda: pn.edges(names, right, on="name", normalize="none", **options)


def make_qgram_analyzer(q, pad=""):
    return lambda text: [(pad + text + pad)[i : i + q] for i in range(max(len(pad + text + pad) - q + 1, 1))]


def assert_same_pairs(edges, peer_results):
    """Compare `edges` with each peer's (rows, cols) input indices, which are unordered pairs in a self-join."""
    pairs, is_self_join = edges.pairs.collect(), edges.right_rows is None
    right_rows = edges.rows if is_self_join else edges.right_rows
    nodes = [rows["node"].to_numpy().astype(np.int64) for rows in (edges.rows, right_rows)]
    expected = pairs["source"].to_numpy().astype(np.int64) << 32 | pairs["target"].to_numpy()
    for peer_pairs in peer_results.values():
        if peer_pairs is not None:
            a, b = nodes[0][peer_pairs[0]], nodes[1][peer_pairs[1]]
            keys = (np.minimum(a, b) << 32 | np.maximum(a, b))[a != b] if is_self_join else a << 32 | b
            assert np.array_equal(np.unique(keys), expected), (len(np.unique(keys)), len(expected))
    return f"{edges.count:,} pairs; {edges.route}"


def run_rapidfuzz_within(names, right, measure, radius):
    cutoff = radius if isinstance(radius, int) else radius + 1e-9
    matcher = process.Matcher((names if right is None else right)["name"].to_list(), scorer=SCORERS[measure])
    queries = None if right is None else names["name"].to_list()
    offsets, cols, _ = matcher.within(queries, score_cutoff=cutoff, workers=-1)
    return np.arange(names.height).repeat(np.diff(offsets)), cols


def compare_radius(task_name, names, measure, radius, right=None):
    run_paronym = prepare_edges_call(names, right, measure=measure, max_distance=radius)
    peers = {"`Matcher.within`": partial(run_rapidfuzz_within, names, right, measure, radius)}
    return compare_with_peers(f"{task_name}, `{measure}` within {radius}", run_paronym, peers, assert_same_pairs)


def compare_with_symscan(task_name, names, radius):
    names = names.filter(pl.col("name").str.contains("^[ -~]*$"))
    peers = {"symscan": lambda: symscan.get_neighbors_within(names["name"].to_list(), max_distance=radius)}
    run_paronym = prepare_edges_call(names, measure="levenshtein", max_distance=radius)
    task_name += f" in ASCII, `levenshtein` within {radius}"
    return compare_with_peers(task_name, run_paronym, peers, assert_same_pairs)


def compare_top_k(task_name, names, measure, k):
    def run_peer():
        matcher = process.Matcher(names["name"].to_list(), scorer=SCORERS[measure])
        return matcher.topk(k=k, exclude_self=True, workers=-1).scores

    def check_results(edges, peer_results):
        distances = edges.pairs.collect()["distance"].to_numpy().reshape(-1, k)[edges.rows["node"]]
        assert np.allclose(distances, *peer_results.values(), atol=1e-6)
        return edges.route

    run_paronym = prepare_edges_call(names, measure=measure, k=k, ties="first")
    peers = {"`Matcher.topk`": run_peer}
    return compare_with_peers(f"{task_name}, {k} nearest by `{measure}`", run_paronym, peers, check_results)


def compare_tfidf_radius(task_name, names, q, radius, max_matches):
    """`max_matches` must exceed every row's match count. string_grouper uses its own q-grams, so is only timed."""

    def run_sparse_dot_topn():
        vectors = TfidfVectorizer(analyzer=make_qgram_analyzer(q)).fit_transform(names["name"])
        return sp_matmul_topn(vectors, vectors.T, max_matches, 1 - radius - 1e-9, n_threads=THREAD_COUNT).nonzero()

    options = GROUPER_OPTIONS | {"ngram_size": q, "min_similarity": 1 - radius, "max_n_matches": max_matches}
    grouper = IsolatedPeer("string_grouper", "prepare_self_join", (names["name"].to_list(), options))
    run_paronym = prepare_edges_call(names, measure=f"tfidf(q={q})", max_distance=radius)
    peers = {"sparse_dot_topn": run_sparse_dot_topn, "string_grouper": grouper}
    return compare_with_peers(f"{task_name}, `tfidf(q={q})` within {radius}", run_paronym, peers, assert_same_pairs)


def compare_tfidf_top_k(task_name, names, k):
    def run_sparse_dot_topn():
        vectors = TfidfVectorizer(analyzer=make_qgram_analyzer(3, " ")).fit_transform(names["name"])
        return sp_matmul_topn(vectors, vectors.T, k + 1, n_threads=THREAD_COUNT)  # Each name also matches itself.

    def check_results(edges, peer_results):
        pairs, (peer_scores,) = edges.pairs.collect(), peer_results.values()
        assert np.isclose((1 - pairs["distance"]).sum(), peer_scores.sum() - names.height)
        return "same sum of scores"

    run_paronym, peers = prepare_edges_call(names, k=k, ties="first"), {"sparse_dot_topn": run_sparse_dot_topn}
    return compare_with_peers(f"{task_name}, {k} nearest by tf-idf", run_paronym, peers, check_results)


def compare_best_match(task_name, left, right):
    def run_sparse_dot_topn():
        vectorizer = TfidfVectorizer(analyzer=make_qgram_analyzer(3, " "))
        targets = vectorizer.fit_transform(right["name"])
        return sp_matmul_topn(vectorizer.transform(left["name"]), targets.T, 1, n_threads=THREAD_COUNT), vectorizer

    def check_results(matches, peer_results):
        # scikit-learn drops unseen q-grams, which scales a query's scores but preserves their order.
        best_scores, vectorizer = peer_results["sparse_dot_topn"]
        matches = matches.unique("name", keep="first", maintain_order=True)
        scores = vectorizer.transform(matches["name"]).multiply(vectorizer.transform(matches["name_right"])).sum(axis=1)
        peer_scores = dict(zip(left["name"], best_scores.sum(axis=1).A1, strict=True))
        assert np.allclose(scores.A1, [peer_scores[name] for name in matches["name"]])
        assert matches.height == sum(score > 0 for score in peer_scores.values())
        return "same best scores"

    left = prepare_names(left)
    arguments = right["name"].to_list(), left["name"].to_list(), GROUPER_OPTIONS | {"min_similarity": 0.01}
    grouper = IsolatedPeer("string_grouper", "prepare_best_match", arguments)
    peers = {"sparse_dot_topn": run_sparse_dot_topn, "string_grouper": grouper}
    run_paronym = partial(pn.join, left, right, on="name")
    return compare_with_peers(f"{task_name}, the default `pn.join`", run_paronym, peers, check_results)


def search_toponyms_exhaustively(names, radius):
    """Score the upper triangle with `cdist` in uint8 and a sparse product, in row blocks on all cores."""
    values = names["name"].to_list()
    vectors = normalize(CountVectorizer(analyzer=make_qgram_analyzer(3), dtype=float).fit_transform(values))
    lengths = np.array([len(value) for value in values], np.float64)

    def search_block(start):
        rows = slice(start, start + 128)
        edits = process.cdist(values[rows], values[start:], scorer=SCORERS["levenshtein"], dtype=np.uint8)
        distances = edits / (lengths[rows, None] + lengths[start:])
        cosines = (vectors[rows] @ vectors[start:].T).tocoo()
        distances[cosines.row, cosines.col] -= cosines.data / 2
        return np.argwhere(distances <= radius - 0.5 + 1e-9) + start

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return np.concatenate(list(pool.map(search_block, range(0, len(values), 128)))).T


def time_toponyms(data_dir: Path) -> Iterator[Timing]:
    places = pl.read_parquet(data_dir / "geonames_cities500.parquet")
    for task_name, names in [
        ("32,261 commune names", prepare_names(pn.datasets.communes(), "fr_places")),
        ("German and Italian places", prepare_names(places.filter(pl.col("country").is_in(["DE", "IT"])))),
    ]:
        peers = {"`cdist` and SciPy, exhaustive": partial(search_toponyms_exhaustively, names, 0.6)}
        run_paronym = prepare_edges_call(names, measure="toponym", max_distance=0.6)
        yield compare_with_peers(f"{task_name}, `toponym` within 0.6", run_paronym, peers, assert_same_pairs)


def time_symscan(data_dir: Path) -> Iterator[Timing]:
    for task_name, file_stem in [("Place names", "geonames_cities500"), ("Voters' surnames", "surnames_voters")]:
        for radius in (1, 2):
            yield compare_with_symscan(task_name, read_names(data_dir, file_stem), radius)


def time_edit_distances(data_dir: Path) -> Iterator[Timing]:
    places = read_names(data_dir, "geonames_cities500")
    yield compare_radius("197,000 place names", places, "levenshtein", 2)
    yield compare_radius("100,000 of them", places.head(100_000), "levenshtein(norm=max)", 0.2)
    yield compare_top_k("197,000 place names", places, "levenshtein", 10)
    surnames = read_names(data_dir, "surnames_census2010")
    yield compare_top_k("162,000 surnames", surnames, "levenshtein", 10)
    yield compare_radius("100,000 of them", surnames.head(100_000), "jaro_winkler", 0.1)


def time_tfidf(data_dir: Path) -> Iterator[Timing]:
    companies = read_names(data_dir, "companies_sec")
    yield compare_tfidf_radius("Companies", companies, 3, 0.2, 1000)
    yield compare_tfidf_radius("Surnames", read_names(data_dir, "surnames_census2010"), 2, 0.4, 2000)
    yield compare_tfidf_top_k("100,000 companies", companies, 15)
    yield compare_tfidf_top_k("150,000 voters' surnames", read_names(data_dir, "surnames_voters").head(150_000), 15)
    queries = sample_misspellings(companies, 20_000)
    yield compare_best_match("20,000 misspelled companies against 100,000", queries, companies)


def time_hard_inputs(data_dir: Path) -> Iterator[Timing]:
    """Time non-Latin scripts, unbalanced table sizes, and inputs on which no filter is selective."""
    all_names = read_names(data_dir, "geonames_names")
    cyrillic, han, arabic = (
        all_names.filter(pl.col("name").str.contains(rf"^\p{{{script}}}")) for script in ("Cyrillic", "Han", "Arabic")
    )
    latin = all_names.filter(pl.col("name").str.contains("^[A-Z]"))
    yield compare_radius("Cyrillic names", cyrillic, "levenshtein", 2)
    yield compare_radius("30,000 Cyrillic names", cyrillic.head(30_000), "jaro_winkler", 0.1)
    yield compare_top_k("30,000 Cyrillic names", cyrillic.head(30_000), "levenshtein", 10)
    yield compare_tfidf_radius("50,000 Cyrillic names", cyrillic.head(50_000), 3, 0.2, 500)
    yield compare_radius("Chinese names", han, "levenshtein", 1)
    yield compare_radius("1,000 names against 900,000", all_names.head(1000), "osa", 2, all_names.tail(900_000))
    yield compare_radius("900,000 names against 1,000", all_names.tail(900_000), "levenshtein", 2, all_names.head(1000))
    places = latin.head(300_000)
    yield compare_best_match("5,000 misspelled places against 300,000", sample_misspellings(places, 5_000), places)
    yield compare_radius("20,000 names, a wide radius", latin.head(20_000), "levenshtein(norm=max)", 0.65)
    yield compare_radius("5,000 names against 30,000, a wide radius", latin[:5_000], "levenshtein", 6, latin[-30_000:])
    yield compare_top_k("20,000 names", latin.tail(20_000), "levenshtein", 10)
    yield compare_top_k("20,000 Arabic names", arabic.head(20_000), "levenshtein", 10)
    yield compare_radius("20,000 Arabic names, a wide radius", arabic.head(20_000), "osa", 5)
    yield compare_top_k("20,000 Arabic names", arabic.head(20_000), "jaro_winkler", 3)
    yield compare_top_k("10,000 names", latin.head(10_000), "jaro_winkler", 10)
    texts = generate_strings(2_000, 200, ascii_uppercase)
    yield compare_radius("2,000 strings of 200 characters", texts, "levenshtein", 170)
    yield compare_top_k("2,000 strings of 200 characters", texts, "levenshtein", 5)
    texts = generate_strings(120, 5_000, ascii_uppercase)
    yield compare_radius("120 strings of 5,000 characters", texts, "levenshtein", 20)
    texts = generate_strings(10_000, 300, ascii_uppercase)
    yield compare_radius("10,000 strings of 300 characters", texts, "levenshtein", 5)
    yield compare_radius("25,000 strings of 14 from ACGT", generate_strings(25_000, 14, "ACGT"), "osa", 4)
    yield compare_radius("30,000 strings of 20 from ACGT", generate_strings(30_000, 20, "ACGT"), "levenshtein", 6)
    yield compare_top_k("20,000 strings of 20 from ACGT", generate_strings(20_000, 20, "ACGT"), "levenshtein", 5)


def time_skewed_inputs(data_dir: Path) -> Iterator[Timing]:
    """Time worst-case inputs for the indexes and the assignment solver."""
    voters, census = read_names(data_dir, "surnames_voters"), read_names(data_dir, "surnames_census2010")
    serials = pl.select(name="ITEM " + pl.int_range(200_000).cast(pl.String).str.zfill(6))
    urls = voters.select(name="https://www.example.org/people/" + pl.col("name") + "/index.html")
    for task_name, names, radius in [("serial numbers", serials, 1), ("URLs with one prefix", urls, 2)]:
        options = {"measure": "levenshtein", "max_distance": radius}
        base_seconds, base_edges = time_call(prepare_edges_call(names.head(20_000), **options))
        seconds, edges = time_call(prepare_edges_call(names.head(200_000), **options))
        pair_ratio = edges.count / base_edges.count
        growth = f"{seconds / base_seconds:.0f}x the time of 20,000, for {pair_ratio:.0f}x the pairs"
        yield Timing(f"200,000 {task_name}, `levenshtein` within {radius}", seconds, note=growth)
    for task_name, left in [("the census's", census.sample(50_000, seed=1)), ("the voters'", voters.head(50_000))]:
        join = partial(pn.join, left, census.sample(50_000, seed=2), on="name", measure="levenshtein", max_distance=2)
        seconds = time_call(partial(join, one_to_one=True))[0]
        note = f"{seconds / time_call(join)[0]:.1f}x the time of the join alone"
        yield Timing(f"`one_to_one`, 50,000 of {task_name} surnames and of the census's, within 2", seconds, note=note)


SUITES = {
    "toponyms": time_toponyms,
    "deletions": time_symscan,
    "edits": time_edit_distances,
    "vectors": time_tfidf,
    "others": time_hard_inputs,
    "skewed": time_skewed_inputs,
}

"""Small inputs that together cover every numba kernel.

Each case asserts that its result matches a definition or an external tool, and returns the result as a frame.
"""

import gc
import pkgutil
import sys
from collections import Counter
from functools import partial
from importlib import import_module
from itertools import product

import naive
import numpy as np
import polars as pl
import pytest
from numba.extending import is_jitted
from rapidfuzz.distance import OSA
from samples import collect_distances, generate_names, generate_sequences
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

import paronym as pn
from paronym.knn.ngram_model import NgramModel
from paronym.measures import Texts, parse_measure
from paronym.measures.simd.character_signatures import get_character_signatures
from paronym.nodes import Comparison, read_nodes
from paronym.normalization.lookup_table import fold_by_lookup
from paronym.pages.widgets.blend_neighbors import find_neighbors_by_blend
from paronym.pairs import Pairs
from paronym.pairs.counting_sort import sort_by_counting
from paronym.tables import Table

SHORT_NAMES = sorted({*generate_names(3, 60), "AB" * 40, "AB" * 39 + "C"})
SCAN_NAMES = sorted({*generate_names(3, 10), "AB" * 40, "AB" * 39 + "C"})
LONG_NAMES = sorted(set(generate_names(3, 12, lengths=(70,))))  # Each takes two 64-bit words.
BAND_NAMES = sorted(set(generate_names(3, 300, lengths=(9,))))  # Enough of one length for the segment index to be used.
BLEND = "0.5*cosine(q=2) + 0.5*levenshtein(norm=max)"


def get_function_key(code):
    return code.co_filename, code.co_qualname


def find_kernels():
    """Return the key of every function in the package that numba compiles, including inlined ones."""
    for module in pkgutil.walk_packages(pn.__path__, "paronym."):
        # __main__ would run the CLI, and sklearn_extra_engine requires an optional dependency.
        if not module.name.endswith((".__main__", ".sklearn_extra_engine")):
            import_module(module.name)
    functions = [function.py_func for function in gc.get_objects() if is_jitted(function)]
    return {get_function_key(function.__code__) for function in functions if function.__module__.startswith("paronym.")}


def record_calls():
    """Return a set that collects the key of each Python function called. Kernels require NUMBA_DISABLE_JIT=1."""
    keys, monitoring = set(), sys.monitoring

    def record_call(code, offset):
        keys.add(get_function_key(code))
        return monitoring.DISABLE

    monitoring.use_tool_id(monitoring.PROFILER_ID, "kernel calls")
    monitoring.register_callback(monitoring.PROFILER_ID, monitoring.events.PY_START, record_call)
    monitoring.set_events(monitoring.PROFILER_ID, monitoring.events.PY_START)
    return keys


def compute_blend(a, b):
    return (
        naive.compute_cosine(naive.count_grams(a, 2), naive.count_grams(b, 2)) / 2
        + naive.compute_levenshtein(a, b) / max(len(a), len(b)) / 2
    )


def check_search(values, measure, route, *, distance=None, block_count=1, numbers="ignore", **query):
    definition, maximum, _ = naive.MEASURES.get(measure, (None, 1, None))
    nodes = sorted((index % block_count, value) for index, value in enumerate(values))
    frame = pl.DataFrame(nodes, ["block", "name"], orient="row")
    by = "block" if block_count > 1 else None
    edges = pn.edges(frame, on="name", by=by, measure=measure, normalize="none", numbers=numbers, route=route, **query)
    expected = naive.search_all_pairs(nodes, None, distance or definition(values), maximum=maximum, **query)
    assert expected
    assert collect_distances(edges) == pytest.approx(expected, abs=1e-9)
    return edges.pairs.collect()


def check_long_values(measure):
    matrix = pn.all_pairs({"name": LONG_NAMES}, measure=measure).matrix()
    distance = naive.MEASURES[measure][0](LONG_NAMES)
    assert matrix.tolist() == [[distance(a, b) for b in LONG_NAMES] for a in LONG_NAMES]
    return pl.DataFrame(matrix)


def check_sequence_matrix(measure, definition, lengths=range(1, 10)):
    values = generate_sequences(0, 12, lengths=lengths)
    distance = definition(values, [1] * len(values))
    matrix = pn.all_pairs({"sequence": values}, measure=measure).matrix()
    assert matrix == pytest.approx(np.array([[distance(a, b) for b in values] for a in values]), abs=1e-9)
    return pl.DataFrame(matrix)


def check_character_signatures():
    """The popcount of `a_signature & ~b_signature` is a lower bound on the number of unmatched characters."""
    result = get_character_signatures(Texts(pl.Series(SHORT_NAMES)))
    for (a, a_signature), (b, b_signature) in product(zip(SHORT_NAMES, result.tolist(), strict=True), repeat=2):
        bit_count, unmatched_count = (a_signature & ~b_signature).bit_count(), (Counter(a) - Counter(b)).total()
        has_duplicates = len(set(a)) < len(a) or len(set(b)) < len(b)  # For A to Z, only repeats collide.
        assert bit_count <= unmatched_count if has_duplicates else bit_count == unmatched_count
    return pl.DataFrame({"signature": result})


def check_blend_neighbors():
    nodes = read_nodes(Table.from_source({"name": SHORT_NAMES}), Comparison(on="name", measure=parse_measure(BLEND)))
    result = find_neighbors_by_blend(nodes, [parse_measure(BLEND)], [np.arange(len(nodes))], 3)[0].to_frame()
    expected = naive.search_all_pairs(
        [(0, name) for name in SHORT_NAMES], None, compute_blend, k=3, ties="first", maximum=1
    )
    assert {(a, b): distance for a, b, distance in result.rows()} == pytest.approx(expected, abs=1e-8)
    return result


def check_indicators():
    values = generate_sequences(0, 12)
    result = pn.sequences.indicators({"sequence": values}).drop("sequence")
    state_count = len({state for value in values for state in value})
    expected = [naive.compute_indicators(value, state_count) for value in values]
    assert result.to_numpy() == pytest.approx(np.array(expected))
    return result


def check_default_join():
    left, right = SHORT_NAMES[::2], SHORT_NAMES[1::2]
    result = pn.join({"name": left}, {"name": right}, on="name")
    sides = ([(0, name) for name in side] for side in (left, right))
    expected = naive.search_all_pairs(*sides, naive.fit_tfidf(right, 3, pad=True), k=1, maximum=1)
    assert {(left.index(a), right.index(b)): distance for a, b, distance in result.rows()} == pytest.approx(expected)
    return result


def check_conflicting_qualifiers():
    """Names that end in different single letters are never paired."""
    values = [f"{stem} FUND {letter}" for stem in ("OMEGA", "OMEGAS", "SIGMA") for letter in "ABC"]
    tfidf = naive.fit_tfidf(values, 2)

    def compute_distance(a, b):
        return tfidf(a, b) if a.split()[-1] == b.split()[-1] else naive.INF

    return check_search(values, "tfidf(q=2)", "index", distance=compute_distance, numbers="match", k=1)


def check_one_to_one():
    left, right = SHORT_NAMES[::2], SHORT_NAMES[1::2]
    result = pn.join({"name": left}, {"name": right}, on="name", measure="osa", max_distance=3, one_to_one=True)
    gains = np.array([[max(3 - naive.compute_osa(a, b), 0) for b in right] for a in left])
    assert result["name"].is_unique().all() and result["name_right"].is_unique().all()
    assert sum(3 - naive.compute_osa(a, b) for a, b, _ in result.rows()) == gains[linear_sum_assignment(-gains)].sum()
    return result


def assert_same_partition(labels, expected):
    label_pairs = set(zip(labels, expected, strict=True))
    assert len(label_pairs) == len(set(labels)) == len(set(expected))


def check_components():
    result = pn.dbscan(pn.edges({"name": SHORT_NAMES}, measure="levenshtein", max_distance=2), min_size=1)
    adjacency = np.array([[naive.compute_levenshtein(a, b) <= 2 for b in SHORT_NAMES] for a in SHORT_NAMES])
    assert_same_partition(result.labels, connected_components(adjacency)[1])
    return result.rows


def make_distance_matrix(point_count):
    """Euclidean distances of random points, so that no two are tied."""
    return squareform(pdist(np.random.default_rng(0).random((point_count, 2))))


def check_average_linkage():
    matrix = make_distance_matrix(40)
    result = pn.linkage(pn.from_matrix(matrix), method="average", k=6)
    tree = hierarchy.linkage(squareform(matrix), "average")
    assert_same_partition(result.labels, hierarchy.fcluster(tree, 6, "maxclust"))
    return result.rows


def check_medoids():
    """Each cluster has its best medoid, and no swap of one medoid lowers the cost."""
    matrix = make_distance_matrix(14)
    result = pn.kmedoids(pn.from_matrix(matrix), k=3)
    clusters = [np.flatnonzero(result.labels == label) for label in range(3)]
    medoids = [members[matrix[np.ix_(members, members)].sum(axis=1).argmin()] for members in clusters]
    assert result.cost == pytest.approx(matrix[medoids].min(axis=0).sum())
    for removed, added in product(medoids, range(len(matrix))):
        swapped = [added if medoid == removed else medoid for medoid in medoids]
        assert matrix[swapped].min(axis=0).sum() >= result.cost - 1e-6
    return result.rows


def check_folding():
    """The kernel flags a combining accent and a four-byte character, which Polars then folds."""
    folded, is_skipped = fold_by_lookup(pl.Series([" é, a.", "दिल्ली", "e\u0301", "😀", None]).to_arrow())
    assert folded.to_pylist() == ["E A", "दिल्ली", None, None, None]
    assert is_skipped.tolist() == [False, False, True, True, False]
    return pl.DataFrame({"name": folded})


def check_ngram_model():
    """Training separates the classes, and a logit is the coefficients' product with the unit feature vector."""
    training, labels = ["MARTIN", "KOWALSKI", "MARTINE", "NOWAKOWSKI", "MARTEL", "KOWAL"], [0, 1] * 3
    (model,) = NgramModel.fit_models(Texts(pl.Series(training)), [sparse.csr_array(np.eye(2)[labels])], seed=0)
    values = [*training, "MARTINEZ", "KOWALCZYK"]
    logits = model.compute_logits(Texts(pl.Series(values)))
    assert logits.argmax(axis=1).tolist() == [*labels, 0, 1]
    row_of_hash = {value: row for row, value in enumerate(model.hashes.tolist())}
    for value, actual in zip(values, logits, strict=True):
        rows = [
            row_of_hash.get(ngram_hash, -1) for ngram_hash in naive.hash_ngrams(value)
        ]  # The last row is for unknown n-grams.
        features = model.scales[rows] / np.linalg.norm(model.scales[rows])
        assert actual == pytest.approx(features @ model.coefficients[rows], abs=1e-5)
    return pl.DataFrame(logits.astype(np.float32))


def check_counting_sort():
    source, target = np.random.default_rng(0).integers([[7], [0]], 40, (2, 200), dtype=np.uint32)
    pairs = Pairs(source, target, source / (target + 1))
    result, has_duplicates = sort_by_counting(pairs, range(7, 40), 40)
    assert result.to_frame().rows() == sorted(pairs.to_frame().rows())
    assert has_duplicates == pairs.to_frame().is_duplicated().any()
    return result.to_frame()


CASES = {
    "deletion index": partial(check_search, SHORT_NAMES, "levenshtein", "index", max_distance=1),
    "segment index": partial(check_search, BAND_NAMES, "osa", "index", distance=OSA.distance, max_distance=1),
    "lcs index": partial(check_search, SHORT_NAMES, "lcs", "index", block_count=2, max_distance=3),
    "levenshtein top-k": partial(check_search, SHORT_NAMES, "levenshtein", "index", k=2),
    "osa scan": partial(check_search, SCAN_NAMES, "osa", "scan", k=2, ties="first"),
    "lcs scan": partial(check_search, SCAN_NAMES, "lcs", "scan", max_distance=9),
    "jaro_winkler scan": partial(check_search, SCAN_NAMES, "jaro_winkler", "scan", k=2),
    "long levenshtein": partial(check_long_values, "levenshtein"),
    "long lcs": partial(check_long_values, "lcs"),
    "jaro_winkler index": partial(check_search, SHORT_NAMES, "jaro_winkler", "index", max_distance=0.2),
    "character signatures": check_character_signatures,
    "q-gram index": partial(check_search, SHORT_NAMES, "tfidf(q=2)", "index", block_count=2, max_distance=0.5),
    "q-gram top-k": partial(check_search, SHORT_NAMES, "jaccard(q=2, pad=true)", "index", k=2),
    "disjoint q-grams": partial(check_search, SHORT_NAMES, "qgram(q=2)", "index", max_distance=3),
    "blend index": partial(check_search, SHORT_NAMES, BLEND, "index", distance=compute_blend, max_distance=0.3),
    "blend exhaustive": partial(
        check_search, SHORT_NAMES, BLEND, "exhaustive", distance=compute_blend, max_distance=0.3
    ),
    "blend neighbors": check_blend_neighbors,
    "optimal matching": partial(check_sequence_matrix, "om(costs=trate)", naive.fit_om_trate),
    "om_spell": partial(check_sequence_matrix, "om_spell", lambda *_: naive.compute_om_spell),
    "om_transitions": partial(check_sequence_matrix, "om_transitions", lambda *_: naive.compute_om_transitions),
    "chi2(step=2)": partial(check_sequence_matrix, "chi2(step=2)", naive.make_distribution_fitter(2, True)),
    "svr_spell": partial(check_sequence_matrix, "svr_spell", lambda *_: naive.compute_svr_spell),
    "euclid": partial(check_sequence_matrix, "euclid", naive.make_distribution_fitter(1, False)),
    "euclid of equal lengths": partial(check_sequence_matrix, "euclid", naive.make_distribution_fitter(1, False), [7]),
    "hamming(costs=trate)": partial(check_sequence_matrix, "hamming(costs=trate)", naive.fit_hamming_trate, [7]),
    "indicators": check_indicators,
    "default join": check_default_join,
    "qualifiers": check_conflicting_qualifiers,
    "one to one": check_one_to_one,
    "components": check_components,
    "average linkage": check_average_linkage,
    "kmedoids": check_medoids,
    "folding": check_folding,
    "n-grams": check_ngram_model,
    "counting sort": check_counting_sort,
}


def run_all_cases():
    """Return the result of each case in `CASES`, by name."""
    return {name: check_case() for name, check_case in CASES.items()}


def run_simd_searches():
    table = {"name": generate_names(3, 300, lengths=(9, 20, 40))}
    searches = [("levenshtein", "scan"), ("tfidf", "index")]
    return [pn.edges(table, measure=measure, route=route, k=3).pairs.collect() for measure, route in searches]

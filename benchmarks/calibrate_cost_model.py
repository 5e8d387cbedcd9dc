"""Measure the constants of src/paronym/cost_model.py on this machine, and print each next to its current value.

POLARS_MAX_THREADS=1 python benchmarks/calibrate_cost_model.py DATA_DIRECTORY

An index's constants are a non-negative least-squares fit of its time to its operation counts, over several searches.
A scorer's constants are scaled together by the ratio of its measured time to its estimated time.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from inputs import read_names
from scipy.optimize import nnls

from paronym import cost_model
from paronym.measures import Scorer, parse_measure
from paronym.measures.access_methods import PairFilter
from paronym.measures.indexes.prefix_filter import PrefixFilterIndex
from paronym.measures.indexes.segment_index import SegmentIndex
from paronym.nodes import Comparison, read_nodes
from paronym.tables import Table

Constants = Iterator[tuple[str, float]]

CURRENT = {name: value for name, value in vars(cost_model).items() if isinstance(value, float)}
CURRENT |= {f"RAPIDFUZZ_CELL_SECONDS[{metric}]": value for metric, value in cost_model.RAPIDFUZZ_CELL_SECONDS.items()}
CURRENT |= {f"SCAN_CHARACTER_SECONDS[{metric}]": value for metric, value in cost_model.SCAN_CHARACTER_SECONDS.items()}

# The constants of each index, in the order of its operation counters, and the searches used to fit them.
SEGMENT_CONSTANTS = [
    "SEGMENT_LOOKUP_SECONDS",
    "SEGMENT_SIGNATURE_SECONDS",
    "SEGMENT_CANDIDATE_SECONDS",
    "VERIFY_CHARACTER_SECONDS",
]
SEGMENT_SEARCHES = [("osa", 1), ("levenshtein", 2), ("levenshtein", 3), ("jaro", 0.05), ("jaro", 0.15)]
GRAM_CONSTANTS = ["POSTING_LIST_SECONDS", "POSTING_CHUNK_SECONDS", "GRAM_SIGNATURE_SECONDS", "VERIFY_GRAM_SECONDS"]
GRAM_SEARCHES = [("tfidf(q=3)", 0.2), ("tfidf(q=3)", 0.6), ("tfidf(q=2)", 0.4), ("jaccard(q=2)", 0.3)]
CHARACTER_MEASURES = ["levenshtein", "osa", "damerau", "hamming", "lcs", "lcp", "rlcp", "jaro", "jaro_winkler"]


def measure_cpu_time(call: Callable[[], object]) -> float:
    """Return the minimum CPU time of three calls, which excludes compilation."""
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def fit_scorer(frame: pl.DataFrame, measure: str) -> tuple[Scorer, np.ndarray]:
    """Return the fitted scorer and its node IDs."""
    nodes = read_nodes(Table.from_source(frame), Comparison(on="name", measure=parse_measure(measure)))
    return nodes.fit_scorer(), np.arange(len(nodes), dtype=np.uint32)


def count_operations(index: SegmentIndex | PrefixFilterIndex, sources: np.ndarray) -> np.ndarray:
    counters = np.zeros(4)
    for _ in index.run_kernel(sources, counters):
        pass
    return counters


def calibrate_index(frames: list[pl.DataFrame], searches: list[tuple[str, float]], names: list[str]) -> Constants:
    counts_per_second = []  # Dividing by time gives each search's relative error equal weight.
    for frame in frames:
        for measure, radius in searches:
            scorer, nodes = fit_scorer(frame, measure)
            blocks = np.zeros(len(nodes), np.uint32)
            pair_filter = PairFilter(blocks, blocks, is_self_join=True)
            (build_index,) = scorer.measure.list_index_builders(scorer, pair_filter, radius)
            run_search = partial(count_operations, build_index(), nodes[::8].copy())
            counts_per_second.append(run_search() / measure_cpu_time(run_search))
    current = np.array([CURRENT[name] for name in names])
    factors, _ = nnls(np.array(counts_per_second) * current, np.ones(len(counts_per_second)))
    yield from zip(names, factors * current, strict=True)


def calibrate_scorer(frame: pl.DataFrame, measure: str, cell_names: list[str], pair_names: list[str]) -> Constants:
    scorer, nodes = fit_scorer(frame, measure)
    rng = np.random.default_rng(0)
    rows, cols = (rng.permutation(nodes)[:size] for size in np.minimum(scorer.tile_shape, 2_000))
    tile_seconds = measure_cpu_time(lambda: scorer.find_pairs_within(rows, cols, np.full(len(rows), 0.1)))
    cell_seconds = tile_seconds / (len(rows) * len(cols))
    yield from ((name, CURRENT[name] * cell_seconds / scorer.estimate_cost(0.1).per_cell) for name in cell_names)
    rows, cols = np.sort(rng.choice(nodes, 10_000)), rng.choice(nodes, 10_000)
    pair_seconds = measure_cpu_time(lambda: scorer.score_pairs(rows, cols)) / len(rows)
    yield from ((name, CURRENT[name] * pair_seconds / scorer.estimate_cost().per_pair) for name in pair_names)


def calibrate_scan(frame: pl.DataFrame, measure: str) -> Constants:
    scorer, nodes = fit_scorer(frame, measure)
    blocks, name = np.zeros(len(nodes), np.uint32), f"SCAN_CHARACTER_SECONDS[{scorer.measure.metric}]"
    scan = scorer.measure.create_scan(scorer, PairFilter(blocks, blocks, is_self_join=True, k=10), 1e300)
    sources = nodes[::20]
    yield name, CURRENT[name] * measure_cpu_time(lambda: list(scan.iter_pairs(sources))) / scan.estimate_cost(sources)


def calibrate_all(data_dir: Path) -> Constants:
    surnames = read_names(data_dir, "surnames_census2010")[:60_000]
    companies = read_names(data_dir, "companies_sec")[:30_000]
    yield from calibrate_index([surnames, companies], SEGMENT_SEARCHES, SEGMENT_CONSTANTS)
    yield from calibrate_index([surnames, companies], GRAM_SEARCHES, GRAM_CONSTANTS)

    ten_letters = surnames.filter(pl.col("name").str.len_chars() == 10)
    for measure in CHARACTER_MEASURES:
        pair_names = ["RAPIDFUZZ_PAIR_SECONDS"] if measure == "levenshtein" else []
        cell_names = [f"RAPIDFUZZ_CELL_SECONDS[{parse_measure(measure).metric}]"]
        yield from calibrate_scorer(ten_letters, measure, cell_names, pair_names)
    for measure in ("levenshtein", "osa", "lcs", "jaro", "jaro_winkler"):
        yield from calibrate_scan(surnames, measure)
    gram_cell = ["GRAM_CELL_SECONDS", "CELL_PER_GRAM_SECONDS", "CELL_PER_SHARED_GRAM_SECONDS"]
    yield from calibrate_scorer(companies, "tfidf(q=3)", gram_cell, ["GRAM_PAIR_SECONDS", "PAIR_PER_GRAM_SECONDS"])

    rng = np.random.default_rng(0)
    trips = pl.DataFrame({"name": rng.integers(8, size=(5_000, 30)).tolist()})
    om_cell = ["OM_CELL_SECONDS", "OM_CELL_PER_ENTRY_SECONDS"]
    yield from calibrate_scorer(trips, "om(costs=trate)", om_cell, ["OM_PAIR_SECONDS", "OM_PAIR_PER_ENTRY_SECONDS"])
    yield from calibrate_scorer(trips, "dhd", ["DHD_CELL_PER_POSITION_SECONDS"], ["DHD_PAIR_PER_POSITION_SECONDS"])
    yield from calibrate_scorer(trips, "hamming(costs=trate)", ["CELL_PER_POSITION_SECONDS"], [])
    yield from calibrate_scorer(trips, "svr_spell", ["CELL_PER_SPELL_PAIR_SECONDS"], [])
    places = surnames[:5_000].with_columns(lat=rng.uniform(42, 51, 5_000), lon=rng.uniform(-4, 8, 5_000))
    yield from calibrate_scorer(places, "geo(lat=lat, lon=lon, km=100)", ["GEO_CELL_SECONDS"], ["GEO_PAIR_SECONDS"])


def main(data_dir: Path) -> None:
    print(f"{'Constant':44}{'Current':>10}{'Measured':>10}{'Ratio':>8}")
    unmeasured = dict(CURRENT)
    for name, measured in calibrate_all(data_dir):
        current = unmeasured.pop(name)
        print(f"{name:44}{current:10.1e}{measured:10.1e}{measured / current:8.2f}", flush=True)
    print("Not timed:", ", ".join(unmeasured))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

"""Out-of-core searches, the accuracy of `pn.estimate`, and the relative speed of the search routes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Timing, run_in_subprocess, time_call
from inputs import read_names, sample_misspellings
from rapidfuzz import distance, process

import paronym as pn


def check_sample(edges):
    """Compare the pairs of 500 random sources with rapidfuzz's exhaustive search."""
    values = edges.nodes["value"].to_list()
    sample = np.sort(np.random.default_rng(0).choice(len(values), 500, replace=False))
    matcher = process.Matcher(values, scorer=distance.Levenshtein.distance)
    offsets, targets, scores = matcher.within([values[n] for n in sample], score_cutoff=2, workers=-1)
    expected = pl.DataFrame({"source": sample.repeat(np.diff(offsets)), "target": targets, "distance": scores})
    actual = edges.pairs.filter(pl.col("source").is_in(sample.tolist())).collect()
    assert actual.rows() == expected.filter(pl.col("source") < pl.col("target")).sort("source", "target").rows()


def time_streaming(data_dir: Path) -> Iterator[Timing]:
    baseline, path = None, str(data_dir / "geonames_names.parquet")
    for fraction, task_name in [(0.1, "A random tenth of GeoNames' names"), (1, "All 1,066,963")]:
        with tempfile.TemporaryDirectory() as directory:
            _, peak_gb, output = run_in_subprocess(f"""
                import time, polars as pl, paronym as pn
                names = pl.read_parquet({path!r}).sample(fraction={fraction}, seed=0)
                job = dict(on="name", measure="levenshtein", max_distance=2, memory_limit="2GB")
                pn.edges(names.head(3_000), **job)
                start = time.perf_counter()
                edges = pn.edges(names, out={directory!r}, **job)
                print(time.perf_counter() - start, names.height + edges.count)
            """)
            seconds, size = map(float, output.split())
            check_sample(edges := pn.read_edges(directory))
            note = f"{edges.count:,} pairs; peak {peak_gb:.2f} GB"
            if baseline:
                note += f"; {seconds / baseline[0]:.0f}x the time for {size / baseline[1]:.0f}x the input and output"
            yield Timing(f"{task_name}, within 2 edits, to disk with a 2 GB limit", seconds, note=note)
            baseline = seconds, size
            if fraction == 1:
                script = f"import paronym as pn; print(pn.dbscan(pn.read_edges({directory!r})).k)"
                seconds, peak_gb, output = run_in_subprocess(script)
                note = f"{int(output):,} clusters; peak {peak_gb:.2f} GB"
                yield Timing("DBSCAN streamed over those pairs", seconds, note=note)


def evaluate_estimates(data_dir: Path) -> Iterator[Timing]:
    places, companies, surnames = (
        read_names(data_dir, name) for name in ("geonames_cities500", "companies_sec", "surnames_census2010")
    )
    for task_name, tables, measure, bound in [
        ("Place names", [places], "levenshtein", {"max_distance": 1}),
        ("Place names", [places], "levenshtein", {"max_distance": 2}),
        ("Place names", [places], "levenshtein(norm=max)", {"max_distance": 0.2}),
        ("Place names", [places], "levenshtein", {"k": 10}),
        ("Companies", [companies], "tfidf(q=3)", {"max_distance": 0.2}),
        ("Surnames", [surnames], "tfidf(q=2)", {"max_distance": 0.4}),
        ("Misspelled companies", [sample_misspellings(companies, 20_000), companies], "tfidf(q=3, pad=true)", {"k": 1}),
        ("Surnames", [surnames], "jaro_winkler", {"max_distance": 0.1}),
        ("20,000 place names", [places.head(20_000)], "levenshtein(norm=max)", {"max_distance": 0.65}),
    ]:
        options = {"on": "name", "measure": measure, "normalize": "none", **bound}
        seconds, estimate = time_call(partial(pn.estimate, *tables, **options))
        job_seconds, edges = time_call(partial(pn.edges, *tables, **options))
        time_ratio, pair_ratio = estimate.seconds / job_seconds, estimate.pairs / edges.count
        note = f"predicts {time_ratio:.2f}x the time and {pair_ratio:.2f}x the pairs"
        ((name, value),) = bound.items()
        yield Timing(
            f"Estimate: {task_name}, `{measure}`, {name}={value}", seconds, "the job itself", job_seconds, note
        )


def time_routes(data_dir: Path) -> Iterator[Timing]:
    """Time the routes against each other. An index is justified only if it is at least twice as fast as DuckDB."""
    names = read_names(data_dir, "surnames_census2010").head(50_000)
    for measure, radius in [("levenshtein", 1), ("osa", 2), ("tfidf(q=3)", 0.2), ("jaccard(q=2)", 0.4)]:
        search = partial(pn.edges, names, on="name", measure=measure, max_distance=radius)
        seconds, index_edges = time_call(partial(search, route="index"))
        peer_seconds, sql_edges = time_call(partial(search, route="sql"))
        assert index_edges.pairs.collect().equals(sql_edges.pairs.collect())
        task_name = f"50,000 surnames, `{measure}` within {radius}, by the index"
        yield Timing(task_name, seconds, '`route="sql"`', peer_seconds)
    for radius in (0.2, 0.4, 0.6):
        search = partial(pn.edges, names, on="name", measure="jaccard(q=2)", max_distance=radius)
        seconds, minhash_edges = time_call(partial(search, approximate=True))
        peer_seconds, exact_edges = time_call(partial(search, approximate=False))
        task_name = f"50,000 surnames, `jaccard(q=2)` within {radius}, by MinHash"
        note = f"recall {minhash_edges.count / exact_edges.count:.1%}"
        yield Timing(task_name, seconds, "the exact search", peer_seconds, note)


SUITES = {"streaming": time_streaming, "estimates": evaluate_estimates, "routes": time_routes}

"""Single-query lookups in a `pn.Index`, compared with rapidfuzz's `extractOne`."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from harness import Timing, compare_with_peers, time_call
from inputs import sample_misspellings
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

import paronym as pn

QUERY_COUNT = 200


def compare_with_extract_one(variant, companies, queries, scorer, k=1, **options):
    """Time all `queries` together. Both tools load `companies` before the timer starts."""
    index, names = pn.Index(companies, on="name", **options), companies["name"].to_list()

    def check_results(matches, peer_results):
        expected = pn.join({"query": queries}, companies, left_on="query", right_on="name", k=k, **options)
        assert pl.concat(matches).equals(expected.drop("query"))
        return "the rows of `pn.join`"

    peers = {"`extractOne`": lambda: [process.extractOne(query, names, scorer=scorer) for query in queries]}
    task_name = f"{QUERY_COUNT} lookups, {variant}"
    return compare_with_peers(task_name, lambda: [index.nearest(query, k) for query in queries], peers, check_results)


def time_lookups(data_dir: Path) -> Iterator[Timing]:
    companies = pl.read_parquet(data_dir / "companies_sec.parquet")
    queries = sample_misspellings(companies, QUERY_COUNT)["name"].to_list()
    seconds, _ = time_call(lambda: pn.Index(companies, on="name").nearest(queries[0]))
    yield Timing("Indexing 100,000 companies, and the first lookup", seconds)
    yield compare_with_extract_one("the default", companies, queries, fuzz.ratio)
    yield compare_with_extract_one("the 3 nearest", companies, queries, fuzz.ratio, k=3)
    yield compare_with_extract_one('`normalize="companies"`', companies, queries, fuzz.ratio, normalize="companies")
    yield compare_with_extract_one("each with an accent", companies, [f"{query}É" for query in queries], fuzz.ratio)
    yield compare_with_extract_one("`levenshtein`", companies, queries, Levenshtein.distance, measure="levenshtein")


SUITES = {"lookups": time_lookups}

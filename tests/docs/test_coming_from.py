"""The equivalences in docs/coming-from.md. Expected values for R and string_grouper are their recorded outputs."""

import polars as pl
import pytest
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein
from rapidfuzz.utils import default_process
from samples import ROOT, generate_names
from sklearn.metrics import adjusted_rand_score

import paronym as pn

PAGE_TEXT = (ROOT / "docs" / "coming-from.md").read_text("utf-8")
QUERIES, CHOICES = sorted(set(generate_names(2, 120)[:40])), sorted(set(generate_names(2, 120)[40:]))


def find_table_row(prefix):
    """Return the only Markdown table row whose first cell starts with `prefix`."""
    (row,) = [line for line in PAGE_TEXT.splitlines() if line.startswith(f"| `{prefix}")]
    return row


def run_join(queries=QUERIES, choices=CHOICES, **options):
    return pn.join({"a": queries}, {"b": choices}, left_on="a", right_on="b", normalize="none", **options)


def test_join_with_first_tie_matches_rapidfuzz_extract_one():
    assert 'measure="levenshtein", ties="first"' in find_table_row("process.extractOne(…, scorer=Levenshtein.distance)")
    expected = [(query, *process.extractOne(query, CHOICES, scorer=Levenshtein.distance)[:2]) for query in QUERIES]
    assert run_join(measure="levenshtein", ties="first").rows() == expected


def test_join_and_all_pairs_match_rapidfuzz_extract_and_cdist():
    expected = [process.extract(query, CHOICES, scorer=Levenshtein.distance, limit=3) for query in QUERIES]
    assert run_join(measure="levenshtein", k=3, ties="first").drop("a").rows() == [
        match[:2] for matches in expected for match in matches
    ]
    matrix = pn.all_pairs({"v": CHOICES}, measure="levenshtein", normalize="none").matrix()
    assert (matrix == process.cdist(CHOICES, CHOICES, scorer=Levenshtein.distance)).all()


def test_normalized_lcs_matches_rapidfuzz_ratio():
    expected = {(a, b) for a in QUERIES for b in CHOICES if fuzz.ratio(a, b) >= 90 - 1e-9}
    assert set(run_join(measure="lcs(norm=max)", max_distance=0.1).drop("distance").rows()) == expected != set()


def test_join_on_preprocessed_values_matches_rapidfuzz_default_process():
    assert 'normalize="none"' in find_table_row("processor=utils.default_process")
    a, b = "St. Étienne", "St Etienne"
    expected = Levenshtein.distance(a, b, processor=default_process)
    assert run_join([default_process(a)], [default_process(b)], measure="levenshtein")["distance"][0] == expected == 2


def test_tfidf_matches_string_grouper_0_8():
    assert 'ties="first"' in find_table_row("match_most_similar")
    words = ["JOHANSSON", "JOHANSSONS", "JOHANSSONSEN", "JOHNSON", "ANDERSSON", "ANDERSSONS", "PETERSSON"]
    edges = pn.edges({"v": words}, measure="tfidf(q=3)", max_distance=0.2)
    assert edges.named().rows() == [
        ("ANDERSSON", "ANDERSSONS", pytest.approx(1 - 0.934594758237996)),
        ("JOHANSSON", "JOHANSSONS", pytest.approx(1 - 0.9205147004397737)),
    ]
    assert adjusted_rand_score(pn.linkage(edges).labels, [0, 0, 2, 3, 4, 4, 6]) == 1
    master, duplicates = {"v": ["Acme Tools", "ACME TOOLS", "Acme Toolshed"]}, {"v": ["acme tools.", "Zenith"]}
    matches = pn.join(duplicates, master, on="v", measure="tfidf(q=3)", max_distance=0.2, k=1, ties="first", how="left")
    assert matches["v_right"].to_list() == ["Acme Tools", None]


@pytest.mark.parametrize(
    ("method", "measure", "expected"),
    [
        ('"osa"', "osa", 2),
        ('"osa"', "levenshtein", 3),
        ('"osa"', "damerau", 2),
        ('"osa"', "lcs", 3),
        ('"qgram"', "qgram(q=1)", 1),
        ('"qgram"', "cosine(q=1)", 0.0571909584179368),
        ('"qgram"', "jaccard(q=1)", 0.166666666666667),
        ('"jw"`', "jaro", 0.103174603174603),
        ('"jw", p = 0.1', "jaro_winkler", 0.0722222222222222),
    ],
)
def test_distance_matches_stringdist_0_9_17_defaults(method, measure, expected):
    assert f"`{measure}`" in find_table_row(method)
    assert pn.distance("MARTHA", "MARHTAS", measure=measure, normalize="none") == pytest.approx(expected)


def test_weighted_ward_matches_hclust_on_scaled_distances():
    assert "members" not in find_table_row("hclust")
    table = pl.DataFrame({"v": ["A" * n for n in (1, 4, 8, 17, 31, 50)], "w": [20, 20, 1, 1, 1, 3]})
    actual = pn.linkage(pn.all_pairs(table, on="v", measure="lcs", weight="w"), method="ward", k=4).labels
    assert adjusted_rand_score(actual, [1, 2, 2, 3, 3, 4]) == 1  # With members= alone, R returns 1 1 1 2 3 4.

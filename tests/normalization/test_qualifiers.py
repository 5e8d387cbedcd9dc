"""`numbers="match"`: numbers must be equal, and qualifiers may be absent but must not conflict."""

import random
from itertools import combinations

import naive
import polars as pl
import pytest
from samples import collect_distances, generate_names

import paronym as pn


def compute_cluster_labels(*values, **options):
    """Deduplicate `values` with a `max_distance` that admits every pair, so that only `numbers` separates them."""
    return pn.dedupe({"name": values}, measure="levenshtein", max_distance=20, **options)["cluster"].to_list()


@pytest.mark.parametrize(
    "values",
    [
        ("Akzo Nobel B.V.", "Akzo Nobel BV"),
        ("ASML Holding N.V.", "ASML Holding NV", "ASML Holding"),
        ("Bimbo S.A. de C.V.", "Bimbo SA de CV"),
        ("J.P. Morgan SA", "JP Morgan S.A."),
        ("Marta V. Kowal", "Marta Kowal"),
        ("Kowal Marta I", "Kowal Marta", "Kowal Marta Irena"),
        ("John F. Kennedy", "J. Kennedy"),
        ("Xiao Li", "Xiaoli"),
        ("Wang Xi", "Wangxi"),
        ("Liv Berg", "Live Berg"),
        ("Microsoft", "Micr0soft", "M1crosoft"),
        ("Google", "G00gle", "Goog1e"),
        ("Oracle", "0racle"),
        ("14A Larch Road", "14 A Larch Road", "14a Larch Rd"),
        ("SW1A 1AA", "SW1A1AA"),
        ("Acme Fund V", "Acme Fnd V"),
        ("Acme Fund II L.P.", "Acme Fund II LP", "Acme Fund II"),
        ("123 N Main St", "123 North Main St"),
        ("J. R. Thompson", "JR Thompson"),
        ("John Smith Jr", "John Smith"),
        ("شارع النيل ١٤", "شارع النيل 14"),
        ("Fund Ⅱ", "Fund II", "Fund ⅱ"),
        ("Acme Mix", "Acme Max"),
        ("王 伟", "王 玮"),
    ],
    ids=str,
)
def test_dedupe_merges_names_with_absent_or_misspelled_qualifiers(values):
    assert set(compute_cluster_labels(*values)) == {0}


@pytest.mark.parametrize(
    "values",
    [
        ("14A Larch Road", "14B Larch Road", "15A Larch Road", "14 Larch Road"),
        ("Unit1A", "Unit1B", "Unit2A"),
        ("Model AB100", "Model AC100"),
        ("Bailey Robert F", "Bailey Robert J", "Bailey Robert B", "Bailey Robert R"),
        ("Иванов А. П.", "Иванов Б. П."),
        ("123 N Main St", "123 S Main St"),
        ("Fund III A", "Fund III C", "Fund III", "Fund IIIB", "Fund IIB"),
        ("Fund II", "Fund III", "Fund", "Fund I", "Fund V", "Fund VI", "Fund XI"),
        ("Arrowhead I LLC", "Arrowhead LLC"),
        ("Louis V", "Louis VI", "Louis XI", "Louis XIV"),
        ("John Smith Jr", "John Smith Sr"),
        ("12 bis rue Hugo", "12 ter rue Hugo"),
        ("Acme 2018", "Acme 2019", "Acme"),
        ("Plant1", "Plant2", "Plant"),
    ],
    ids=str,
)
@pytest.mark.parametrize("rules", ["fold", "none"])
def test_dedupe_separates_different_numbers_and_conflicting_qualifiers(values, rules):
    assert len(set(compute_cluster_labels(*values, normalize=rules))) == len(values)
    assert set(compute_cluster_labels(*values, normalize=rules, numbers="ignore")) == {0}


def test_dedupe_does_not_merge_conflicting_names_through_unqualified_name():
    unqualified, _, f, j, typo = compute_cluster_labels(
        "Robert Bailey", "Robert Bailey", "Robert F Bailey", "Robert J Bailey", "Robrt J Bailey"
    )
    assert f != j == typo and unqualified in (f, j)


def test_dedupe_detects_roman_numeral_before_removed_legal_form():
    assert compute_cluster_labels("Acme Energy V, L.P.", "Acme Energy LP", normalize="companies") == [1, 0]
    assert compute_cluster_labels("Anderson Mark V", "Anderson Mark", normalize="companies") == [0, 0]


def test_limits_applies_same_qualifier_constraint_as_dedupe():
    funds = {"name": ["Acme Fund II", "Acme Fund III", "Bob F Lee", "Bob J Lee", "Zenith", "Zenit"]}
    within_one = pn.limits(funds, measure="levenshtein").filter(limit=1)
    assert within_one["matched"][0] == pytest.approx(2 / 6)
    assert pn.dedupe(funds, measure="levenshtein", max_distance=1)["cluster_size"].to_list() == [1, 1, 1, 1, 2, 2]


def generate_names_with_initials(seed):
    """Generate names in lower-case Greek, which has no numerals, each with up to two initials."""
    rng, greek = random.Random(seed), str.maketrans("ACGT", "αβγδ")
    words = [name.translate(greek).ljust(4, "ε") for name in generate_names(1, 150, lengths=(5, 7), family=15)]
    return sorted({" ".join([word, *rng.sample("FJK", rng.randrange(3))]) for word in words})


def has_conflict(a, b):
    x, y = set(a.split()[1:]), set(b.split()[1:])
    return bool(x - y and y - x)


@pytest.mark.parametrize("route", ["index", pytest.param("sql", marks=pytest.mark.slow), "exhaustive"])
@pytest.mark.parametrize("measure", ["levenshtein", "tfidf(q=2)", "qgram(q=2)", "toponym"])
def test_routes_match_naive_search_excluding_conflicts(measure, route):
    values, (fit_distance, maximum, radii) = generate_names_with_initials(0), naive.MEASURES[measure]
    distance, nodes = fit_distance(values), [(0, value) for value in values]

    def compute_constrained_distance(a, b):
        return naive.INF if has_conflict(a, b) else distance(a, b)

    for query in ({"max_distance": radii[0]}, {"k": 2}, {"k": 1, "ties": "first"}):
        edges = pn.edges({"n": values}, measure=measure, normalize="none", numbers="match", route=route, **query)
        assert collect_distances(edges) == pytest.approx(
            naive.search_all_pairs(nodes, None, compute_constrained_distance, maximum=maximum, **query)
        )


@pytest.mark.parametrize("seed", range(5))
def test_dedupe_clusters_are_conflict_free_and_within_max_distance(seed):
    result = pn.dedupe(
        {"name": generate_names_with_initials(seed)}, measure="levenshtein", normalize="none", max_distance=3
    )
    assert result["cluster_size"].max() > 3
    assert result["distance"].to_list() == list(
        map(naive.compute_levenshtein, result["name"], result["canonical"], strict=False)
    )
    assert result["distance"].max() <= 3
    for members, canonical in result.group_by("cluster").agg("name", pl.first("canonical")).drop("cluster").rows():
        assert canonical in members and not any(has_conflict(a, b) for a, b in combinations(members, 2))


def test_join_excludes_conflicts_with_numbers_match():
    left, right = {"name": ["14A Larch Road"]}, {"name": ["14B Larch Road", "14A Lerch Rd"]}
    assert pn.join(left, right)["name_right"].to_list() == ["14B Larch Road"]
    assert pn.join(left, right, numbers="match", mutual=True)["name_right"].to_list() == ["14A Lerch Rd"]

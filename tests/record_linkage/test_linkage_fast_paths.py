"""The vectorized steps of record linkage, against per-pair loops that follow their definitions."""

import math
import random
import re
from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from naive import compute_osa
from nicknames import name_triplets
from samples import add_typos, mark_slow_except

from paronym.pairs import Pairs
from paronym.record_linkage import fields
from paronym.record_linkage.clustering import cluster_records
from paronym.record_linkage.columns import LIST_SEPARATOR
from paronym.record_linkage.comparisons import EQUAL, NULL
from paronym.record_linkage.schema import FieldSpec
from paronym.record_linkage.titles.context import NEIGHBOR_COUNT, _compare_with_neighbors
from paronym.record_linkage.titles.word_alignment import MAX_WORD_COUNT, STOP_WORDS, WordIndex, WordState

PARSED_VALUES = {
    "given_name": ["ANN", "ANNA", "ANN MARIE", "ANNMARIE", "A", "BOB", "ROBERT", "ROBERT JR", "ROBRET", "MARK", "MARY"],
    "family_name": ["SMITH", "SMYTH", "SMITH JONES", "SMITHJONES", "JONES", "LEE", "LI", "LEE JR", "SCHMIDT"],
    "phone": ["7835550107", "7835550108", "5550107", "2125550199", "2125550919", "3035551234"],
    "birth_date": ["19800324", "19800325", "19800000", "19810324", "18800324", "19500711", "19501107"],
    "number": ["0.0", "9.99", "10.0", "10.4", "12.0", "999.0", "-10.0"],
    "address": ["12 HIGH ST", "12 HIGHST", "14 HIGH ST", "12 HIHG ST", "HIGH ST", "12 HIGH ST 4", "9 MILL LN"],
    "text": ["RED WINE", "REDWINE", "RED WINES", "RED", "WHITE WINE", "FUND 2", "FUND 3", "BEER"],
}
TITLE_WORDS = [
    *["THE", "OF", "ACME", "ACNE", "MANUFACTURING", "MFG", "M", "INTERNATIONAL", "INTL", "BLACK", "BLAKC", "BLUE"],
    *["ROBERT", "BOB", "NOTEBOOK", "NOTE", "BOOK", "CAT", "CAR", "S", "XL", "II", "III", "568", "1568", "2", "000"],
    *["2000", "500ML", "500", "ML", "DAP2590", "DAP2591", "東京", "京都"],
]


def build_field(type_name, records):
    """`records` has a list of values for each record, which is empty for a null."""
    cells = [LIST_SEPARATOR.join(sorted(values)) for values in records]
    distinct = sorted(set(cells) - {""})
    cell_ids = np.array([distinct.index(cell) if cell else -1 for cell in cells], np.int32)
    return fields.Field(FieldSpec(type_name, (0,)), pl.Series(distinct, dtype=pl.String), cell_ids)


def make_record_comparer(type_name, records):
    """Return a function from two records to their best level and the frequencies that can go with it."""
    values = sorted({value for record in records for value in record})
    comparison = FieldSpec(type_name, (0,)).comparison_class(pl.Series(values))
    counts = Counter(value.replace(" ", "") for record in records for value in record)
    filled_count = sum(map(bool, records))
    total = filled_count + max(comparison.typical_cardinality * min(len(values) / filled_count, 1) ** 2, 1)

    @cache
    def compare_values(x, y):
        level = EQUAL
        if x.replace(" ", "") != y.replace(" ", ""):
            level = comparison.compute_levels(np.array([values.index(x)]), np.array([values.index(y)]))[0]
        variant_count = 1 if level == EQUAL else comparison.levels[level].variant_count
        rarer, commoner = sorted(counts[value.replace(" ", "")] - 1 for value in (x, y))
        return level, min(max(commoner, variant_count * rarer, 1) / total, 1) if variant_count else 0

    def compare_records(first, second):
        results = [compare_values(x, y) for x, y in product(first, second)] or [(NULL, 0)]
        best_level = min(results)[0]
        return best_level, [frequency for level, frequency in results if level == best_level]

    return compare_records


@pytest.mark.parametrize("max_lookup_size", [0, fields.MAX_LOOKUP_SIZE], ids=["direct", "lookup"])
@pytest.mark.parametrize("max_list_length", [1, 3])
@pytest.mark.parametrize("type_name", PARSED_VALUES)
def test_compare_records_equals_per_pair_loop(type_name, max_list_length, max_lookup_size, monkeypatch):
    monkeypatch.setattr(fields, "MAX_LOOKUP_SIZE", max_lookup_size)
    rng = random.Random(0)
    records = [rng.sample(PARSED_VALUES[type_name], rng.randint(0, max_list_length)) for _ in range(40)]
    pairs = rng.sample(list(product(range(40), repeat=2)), 600)
    vectors = build_field(type_name, records).compare_records(*np.array(pairs, np.uint32).T)

    compare_records = make_record_comparer(type_name, records)
    assert {NULL, EQUAL} < set(vectors.levels)
    for (a, b), level, log_frequency in zip(pairs, *vectors, strict=True):
        expected_level, frequencies = compare_records(records[a], records[b])
        assert level == expected_level, (records[a], records[b])
        # The log frequency is a float16.
        assert any(math.isclose(math.exp(log_frequency), value, rel_tol=0.01) for value in frequencies)


@pytest.mark.parametrize("type_name", ["family_name", "phone"])
def test_compare_records_is_symmetric_for_lists(type_name):
    rng = random.Random(1)
    field = build_field(type_name, [rng.sample(PARSED_VALUES[type_name], rng.randint(0, 3)) for _ in range(30)])
    a, b = np.array(list(combinations(range(30), 2)), np.uint32).T
    for forward, backward in zip(field.compare_records(a, b), field.compare_records(b, a), strict=True):
        np.testing.assert_array_equal(forward, backward)


@pytest.mark.parametrize(("records", "pair_count"), [([[], []], 1), ([["ANN"], []], 1), ([["ANN"], ["BOB"]], 0)])
def test_compare_records_without_filled_pair_returns_nulls(records, pair_count):
    vectors = build_field("given_name", records).compare_records(np.zeros(pair_count, int), np.ones(pair_count, int))
    assert (vectors.levels.tolist(), vectors.log_frequencies.tolist()) == ([NULL] * pair_count, [-np.inf] * pair_count)


def tokenize_title(title):
    title = re.sub(r"\b(\d+)([A-Z]{1,4})\b", r"\1 \2", title)
    words = re.sub("([東京都])", r" \1 ", title).split()
    return [word for word in words if word not in STOP_WORDS][:MAX_WORD_COUNT]


def list_compounds(word, words):
    """Join the first occurrence of `word` to each of its neighbors."""
    index = words.index(word)
    return {"".join(words[start : start + 2]) for start in (index - 1, index) if 0 <= start < len(words) - 1}


def is_joined(word, words, other_words):
    """Test whether `word` is a part of a compound in `other_words`, or a compound of two of them."""
    is_part = not list_compounds(word, words).isdisjoint(other_words)
    return is_part or any(word in list_compounds(other, other_words) for other in other_words)


def is_number(word):
    return bool(re.fullmatch(r"\d+|[IVX]{2,}", word))


def is_code(word):
    return bool(re.search(r"\d", word)) and not is_number(word)


def is_typo(x, y):
    length = max(len(x), len(y))
    if length < 4 or (is_code(x) and is_code(y)):
        return False
    max_edits = 2 if length >= 8 and x[:2] == y[:2] else 1
    return abs(len(x) - len(y)) <= 1 and compute_osa(x, y) <= max_edits


@cache
def load_nickname_pairs():
    rows = (row for row in name_triplets() if row.relationship == "has_nickname")
    return {frozenset((row.name1.upper(), row.name2.upper())) for row in rows}


def is_abbreviation(x, y):
    short, long = sorted((x, y), key=len)
    is_subsequence = x[0] == y[0] and re.search(".*".join(short), long)
    is_shortened = is_subsequence and len(short) <= 0.75 * len(long) and not is_code(x) and not is_code(y)
    return is_shortened or frozenset((x, y)) in load_nickname_pairs()


def is_elsewhere(word, title, other_title, other_text):
    if len(word) < (4 if is_code(word) else 5):
        is_present = word in [*other_text.split(), other_text.replace(" ", "")]
    else:
        is_present = word in other_text.replace(" ", "")
    digits, other_digits = (re.sub(r"\D", "", text) for text in (title, other_title))
    return is_present or (is_number(word) and digits == other_digits != "")


def align_words(title, other_title, other_text, frequencies):
    """Return {word: (state, whether it is first, possible typo frequencies)} for the words of `title`."""
    words, other_words = tokenize_title(title), tokenize_title(other_title)
    remaining = [other for other in other_words if other not in words and not is_number(other)]
    remaining = [other for other in remaining if not is_joined(other, other_words, words)]
    alignment = {}
    for word in words:
        is_compound = is_joined(word, words, other_words)
        candidates = [] if is_number(word) or word in other_words or is_compound else remaining
        typo_frequencies = {min(frequencies[word], frequencies[other]) for other in candidates if is_typo(word, other)}
        if word in other_words:
            state = WordState.EXACT
        elif is_compound or title.replace(" ", "") == other_title.replace(" ", ""):
            state = WordState.ELSEWHERE
        elif typo_frequencies:
            state = WordState.TYPO
        elif any(is_abbreviation(word, other) for other in candidates):
            state = WordState.ABBREVIATED
        elif is_elsewhere(word, title, other_title, other_text):
            state = WordState.ELSEWHERE
        else:
            state = WordState.MISSING
        alignment[word] = state, word == words[0], typo_frequencies or {0}
    return alignment


@pytest.mark.parametrize("seed", mark_slow_except(range(3), [0]))
def test_align_pairs_equals_definition(seed):
    rng = random.Random(seed)
    vocabulary = TITLE_WORDS + [add_typos(rng, word, "AEN", 2) for word in TITLE_WORDS if len(word) > 7]
    titles = [" ".join(rng.choices(vocabulary, k=rng.randrange(6))) for _ in range(40)]
    titles += [
        "",
        "THE",
        "2 000 ACME",
        "2000 ACME",
        "NOTE BOOK",
        "NOTEBOOK",
        titles[0],
        " ".join(rng.choices(vocabulary, k=45)),
    ]
    texts = [" ".join([title, *rng.choices(vocabulary, k=rng.randrange(3))]).strip() for title in titles]
    frequencies = Counter(word for title in set(titles) for word in set(tokenize_title(title)))
    pairs = list(product(range(len(titles)), repeat=2))
    rng.shuffle(pairs)

    index = WordIndex(pl.Series(titles), pl.Series(texts))
    words = index.vocabulary.to_list()
    for side, step in zip(index.align_pairs(*np.array(pairs, np.uint32).T), (1, -1), strict=True):
        assert set(side.states) == set(WordState)
        expected = {
            (pair_index, word): alignment
            for pair_index, (a, b) in enumerate(pair[::step] for pair in pairs)
            for word, alignment in align_words(titles[a], titles[b], texts[b], frequencies).items()
        }
        assert side.pairs.tolist() == [pair_index for pair_index, _ in expected]
        for pair_index, word_id, state, row, typo_frequency in zip(*(array.tolist() for array in side), strict=True):
            expected_state, expected_is_first, typo_frequencies = expected[pair_index, words[word_id]]
            context = words[word_id], [texts[record] for record in pairs[pair_index]]
            assert (state, index.is_first[row]) == (expected_state, expected_is_first), context
            assert typo_frequency in typo_frequencies, context


@pytest.mark.parametrize("pair_count", [0, 1, 15, 70])
@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("has_self_pairs", [False, True])
def test_compare_with_neighbors_equals_definition(pair_count, has_ties, has_self_pairs):
    rng = random.Random(pair_count)
    pairs = sorted(rng.sample(list(combinations(range(14), 2)), pair_count) + [(0, 0), (5, 5)] * has_self_pairs)
    similarity = np.float32([rng.randrange(5) / 4 if has_ties else rng.random() for _ in pairs])
    margins, densities = _compare_with_neighbors(14, *np.array(pairs, np.uint32).reshape(-1, 2).T, similarity)

    assert margins.shape == densities.shape == (2, len(pairs))
    for (index, pair), side in product(enumerate(pairs), (0, 1)):
        # The pair of a record with itself is not a competing candidate.
        competing = [
            value
            for other, value in zip(pairs, similarity, strict=True)
            if pair[side] in other and other != pair and other[0] != other[1]
        ]
        best = sorted(competing, reverse=True)[:NEIGHBOR_COUNT]
        assert margins[side, index] == pytest.approx(similarity[index] - max(best, default=0), abs=1e-4)
        assert densities[side, index] == pytest.approx(sum(best) / NEIGHBOR_COUNT, abs=1e-4)


def cluster_with_constraints(links, constraints, same_pairs=()):
    a, b, probability = (np.array(column) for column in zip(*links, strict=True))
    labels = Pairs(*np.array(same_pairs, np.uint32).reshape(-1, 2).T, np.zeros(len(same_pairs)))
    pairs = Pairs(a.astype(np.uint32), b.astype(np.uint32), 1 - probability)
    groups = cluster_records(constraints.shape[1], pairs, labels, 0.5, constraints)
    return [set(np.flatnonzero(groups == group).tolist()) for group in np.unique(groups)]


def has_conflict(constraints, members):
    return any(len({row[member] for member in members} - {-1}) > 1 for row in constraints)


@pytest.mark.parametrize("constraint_count", [1, 3])
@pytest.mark.parametrize("seed", range(8))
def test_cluster_records_merges_exactly_as_far_as_constraints_allow(seed, constraint_count):
    rng = random.Random(seed)
    all_pairs = list(combinations(range(20), 2))
    links = [(a, b, rng.choice([1, rng.uniform(0.3, 1)])) for a, b in all_pairs if rng.random() < 0.6]
    constraints = np.array([rng.choices([-1, -1, -1, 0, 1, 2], k=20) for _ in range(constraint_count)])
    original = constraints.copy()
    groups = cluster_with_constraints(links, constraints, same_pairs=rng.sample(all_pairs, seed % 4))

    np.testing.assert_array_equal(constraints, original)
    assert len(groups) < 20
    assert not any(has_conflict(constraints, group) for group in groups)
    for first, second in combinations(groups, 2):
        probabilities = [p for a, b, p in links if {a, b} & first and {a, b} & second]
        mean = sum(probabilities) / max(len(probabilities), 2 * min(len(first), len(second)) - 1)
        assert mean < 0.5 or has_conflict(constraints, first | second)


@pytest.mark.parametrize("same_pairs", [[], [(0, 1), (1, 2)]], ids=["unlabeled", "labeled"])
def test_cluster_records_does_not_chain_two_values_through_null(same_pairs):
    groups = cluster_with_constraints([(0, 1, 0.99), (1, 2, 0.99)], np.array([[0, -1, 1]]), same_pairs)
    assert groups in ([{0, 1}, {2}], [{0}, {1, 2}])

"""Reference implementations: each measure computed from its definition, and brute-force search."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, groupby, pairwise
from statistics import mean, pvariance

from rapidfuzz import fuzz
from rapidfuzz.distance import Jaro, JaroWinkler

TOLERANCE = 1e-9


def compute_alignment_cost(a, b, substitute, indel=lambda _: 1, allow_transpositions=False):
    table = [[0.0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            costs = [] if i or j else [0]
            if i:
                costs.append(table[i - 1][j] + indel(a[i - 1]))
            if j:
                costs.append(table[i][j - 1] + indel(b[j - 1]))
            if i and j:
                costs.append(table[i - 1][j - 1] + substitute(a[i - 1], b[j - 1]))
            if allow_transpositions and i > 1 and j > 1 and (a[i - 1], a[i - 2]) == (b[j - 2], b[j - 1]):
                costs.append(table[i - 2][j - 2] + 1)
            table[i][j] = min(costs)
    return table[-1][-1]


@cache
def compute_levenshtein(a, b):
    return compute_alignment_cost(a, b, lambda x, y: x != y)


@cache
def compute_osa(a, b):
    return compute_alignment_cost(a, b, lambda x, y: x != y, allow_transpositions=True)


@cache
def compute_lcs(a, b):
    return compute_alignment_cost(a, b, lambda x, y: 2 * (x != y))


@cache
def compute_damerau(a, b):
    if not a or not b:
        return len(a) + len(b)
    costs = [
        compute_damerau(a[:-1], b) + 1,
        compute_damerau(a, b[:-1]) + 1,
        compute_damerau(a[:-1], b[:-1]) + (a[-1] != b[-1]),
    ]
    i, j = a[:-1].rfind(b[-1]), b[:-1].rfind(a[-1])
    if i >= 0 and j >= 0:
        costs.append(compute_damerau(a[:i], b[:j]) + (len(a) - i - 2) + 1 + (len(b) - j - 2))
    return min(costs)


def compute_hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=False)) + abs(len(a) - len(b))


def compute_lcp(a, b):
    prefix_length = max(n for n in range(min(len(a), len(b)) + 1) if a[:n] == b[:n])
    return len(a) + len(b) - 2 * prefix_length


def compute_rlcp(a, b):
    return compute_lcp(a[::-1], b[::-1])


def count_grams(value, q, pad=False):
    if q == "word":
        return Counter([word for word in value.split(" ") if word] or [value])
    value = f" {value} " if pad else value
    return Counter(value[i : i + q] for i in range(max(len(value) - q + 1, 1)))


def compute_cosine(x, y):
    dot = sum(x[gram] * y.get(gram, 0) for gram in x)
    return max(0, 1 - dot / math.hypot(*x.values()) / math.hypot(*y.values()))


def compute_jaccard(x, y):
    return 1 - len(x.keys() & y.keys()) / len(x.keys() | y.keys())


def compute_qgram(x, y):
    return ((x - y) + (y - x)).total()


def fit_tfidf(corpus, q, pad=False):
    corpus = set(corpus)
    document_frequency = Counter(gram for value in corpus for gram in count_grams(value, q, pad))

    @cache
    def compute_vector(value):
        counts = count_grams(value, q, pad).items()
        return {g: n * (1 + math.log((1 + len(corpus)) / (1 + document_frequency[g]))) for g, n in counts}

    return lambda a, b: compute_cosine(compute_vector(a), compute_vector(b))


def compute_toponym(a, b):
    return compute_cosine(count_grams(a, 3), count_grams(b, 3)) / 2 + compute_levenshtein(a, b) / (len(a) + len(b))


def compute_great_circle_km(a, b):
    (lat1, lon1), (lat2, lon2) = map(math.radians, a), map(math.radians, b)
    h = math.sin((lat2 - lat1) / 2) ** 2
    h += math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(h))


def _wrap_unfitted(function):
    return lambda corpus: function


def _wrap_gram_measure(function, q, pad=False):
    return _wrap_unfitted(lambda a, b: function(count_grams(a, q, pad), count_grams(b, q, pad)))


def _normalize_by_max(function):
    return _wrap_unfitted(lambda a, b: function(a, b) / max(len(a), len(b)))


INF = math.inf
# Text form of a measure: (factory from the target values to a distance function, maximum distance, radii to test).
MEASURES = {
    "levenshtein": (_wrap_unfitted(compute_levenshtein), INF, [1, 2, 4]),
    "levenshtein(norm=max)": (_normalize_by_max(compute_levenshtein), 1, [0.2, 1 / 3, 1]),
    "levenshtein(norm=mean)": (
        _wrap_unfitted(lambda a, b: 2 * compute_levenshtein(a, b) / (len(a) + len(b))),
        INF,
        [0.25, 0.4],
    ),
    "osa": (_wrap_unfitted(compute_osa), INF, [1, 2]),
    "osa(norm=max)": (_normalize_by_max(compute_osa), 1, [0.25]),
    "damerau": (_wrap_unfitted(compute_damerau), INF, [1, 2, 3]),
    "hamming": (_wrap_unfitted(compute_hamming), INF, [0, 2]),
    "lcs": (_wrap_unfitted(compute_lcs), INF, [1, 3]),
    "lcs(norm=max)": (_wrap_unfitted(lambda a, b: compute_lcs(a, b) / (len(a) + len(b))), 1, [0.2, 0.5]),
    "lcp": (_wrap_unfitted(compute_lcp), INF, [3]),
    "rlcp(norm=max)": (_wrap_unfitted(lambda a, b: compute_rlcp(a, b) / (len(a) + len(b))), 1, [0.4]),
    "jaro": (_wrap_unfitted(Jaro.distance), 1, [1 / 6, 0.4]),
    "jaro_winkler": (_wrap_unfitted(JaroWinkler.distance), 1, [0.1, 0.25]),
    "jaro_winkler(p=0.25)": (_wrap_unfitted(lambda a, b: JaroWinkler.distance(a, b, prefix_weight=0.25)), 1, [0.05]),
    "cosine(q=3)": (_wrap_gram_measure(compute_cosine, 3), 1, [0.5, 1]),
    "cosine(q=1)": (_wrap_gram_measure(compute_cosine, 1), 1, [0, 0.1]),
    "cosine(q=word)": (_wrap_gram_measure(compute_cosine, "word"), 1, [0.5]),
    "jaccard(q=2, pad=true)": (_wrap_gram_measure(compute_jaccard, 2, True), 1, [0.5, 0.75]),
    "jaccard(q=4)": (_wrap_gram_measure(compute_jaccard, 4), 1, [2 / 3]),
    "qgram(q=2)": (_wrap_gram_measure(compute_qgram, 2), INF, [2, 5]),
    "tfidf(q=2)": (lambda corpus: fit_tfidf(corpus, 2), 1, [0.2, 0.4]),
    "tfidf(q=3, pad=true)": (lambda corpus: fit_tfidf(corpus, 3, True), 1, [0.3, 0.8]),
    "token_sort": (_wrap_unfitted(lambda a, b: 1 - fuzz.token_sort_ratio(a, b) / 100), 1, [0.2, 0.5]),
    "token_set": (_wrap_unfitted(lambda a, b: 1 - fuzz.token_set_ratio(a, b) / 100), 1, [0.2, 0.5]),
    "0.5*cosine(q=2) + 0.5*token_sort": (
        _wrap_unfitted(
            lambda a, b: (
                0.5 * compute_cosine(count_grams(a, 2), count_grams(b, 2)) + 0.5 - fuzz.token_sort_ratio(a, b) / 200
            )
        ),
        1,
        [0.3, 0.6],
    ),
    "toponym": (_wrap_unfitted(compute_toponym), INF, [0.3, 0.5, 0.6, 0.9]),
    "0.7*jaro_winkler + 0.3*osa(norm=max)": (
        _wrap_unfitted(lambda a, b: 0.7 * JaroWinkler.distance(a, b) + 0.3 * compute_osa(a, b) / max(len(a), len(b))),
        1,
        [0.15],
    ),
    "0.2*jaccard(q=2, pad=true) + 1.0*damerau": (
        _wrap_unfitted(
            lambda a, b: 0.2 * compute_jaccard(count_grams(a, 2, True), count_grams(b, 2, True)) + compute_damerau(a, b)
        ),
        INF,
        [1.2, 2.15],
    ),
}


def select_nearest(scored, k, ties="all", maximum=INF):
    """Return the `k` nearest of the (distance, key) pairs in `scored`, excluding those at `maximum`."""
    scored = sorted((round(d, 11), key, d) for d, key in scored if d < maximum - TOLERANCE)
    if k < len(scored):
        kth_distance = scored[k - 1][0]
        scored = scored[:k] if ties == "first" else [s for s in scored if s[0] <= kth_distance + TOLERANCE]
    return [(d, key) for _, key, d in scored]


def search_all_pairs(sources, targets, distance, *, max_distance=None, k=None, ties="all", maximum=INF):
    """Return {(source, target): distance} for lists of (block, value). `targets=None` means a self-join."""
    distances = {}
    for i, (block, a) in enumerate(sources):
        scored = [
            (distance(a, b), j)
            for j, (target_block, b) in enumerate(sources if targets is None else targets)
            if target_block == block and (targets is not None or (j != i if k else j > i))
        ]
        scored = [s for s in scored if max_distance is None or s[0] <= max_distance + TOLERANCE]
        distances |= {(i, j): d for d, j in (select_nearest(scored, k, ties, maximum) if k else scored)}
    return distances


def compute_transition_rates(transitions):
    """Return the function p(j|i) + p(i|j), estimated from (i, j, weight) `transitions`."""
    pairs, totals = Counter(), Counter()
    for i, j, weight in transitions:
        pairs[i, j] += weight
        totals[i] += weight
    return lambda i, j: sum(pairs[x, y] / totals[x] for x, y in ((i, j), (j, i)) if totals[x])


def fit_om_trate(sequences, weights):
    rate = compute_transition_rates((i, j, w) for s, w in zip(sequences, weights, strict=True) for i, j in pairwise(s))
    return lambda a, b: compute_alignment_cost(a, b, lambda x, y: 0 if x == y else 2 - rate(x, y))


def fit_om_indelslog(sequences, weights):
    cell_count = sum(weights) * max(map(len, sequences))

    @cache
    def compute_indel_cost(state):
        return math.log(2 / (1 + sum(w * s.count(state) for s, w in zip(sequences, weights, strict=True)) / cell_count))

    return lambda a, b: compute_alignment_cost(
        a, b, lambda x, y: 0 if x == y else compute_indel_cost(x) + compute_indel_cost(y), compute_indel_cost
    )


def compute_om_spell(a, b, cost=2, indel=1, expansion_cost=0.5):
    def compute_substitution_cost(x, y):
        return expansion_cost * abs(x[1] - y[1]) if x[0] == y[0] else cost + expansion_cost * (x[1] + y[1] - 2)

    a, b = ([(state, len(list(run))) for state, run in groupby(s)] for s in (a, b))
    return compute_alignment_cost(
        a, b, compute_substitution_cost, lambda spell: indel + expansion_cost * (spell[1] - 1)
    )


def fit_dhd(sequences, weights):
    last_index = len(sequences[0]) - 1
    rates = [
        compute_transition_rates((s[t], s[t + 1], w) for s, w in zip(sequences, weights, strict=True))
        for t in range(last_index)
    ]
    return lambda a, b: sum(
        4 - rates[max(t - 1, 0)](x, y) - rates[min(t, last_index - 1)](x, y)
        for t, (x, y) in enumerate(zip(a, b, strict=True))
        if x != y
    )


def fit_om_future(sequences, weights):
    transitions, totals = Counter(), Counter()
    for sequence, weight in zip(sequences, weights, strict=True):
        for i, j in pairwise(sequence):
            transitions[i, j] += weight
            totals[i] += weight
    column_sums = Counter()
    for i, j in transitions:
        column_sums[j] += transitions[i, j] / (totals[i] or 1)

    @cache
    def compute_substitution_cost(x, y):
        differences = {
            k: transitions[x, k] / (totals[x] or 1) - transitions[y, k] / (totals[y] or 1) for k in column_sums
        }
        return math.sqrt(sum(difference**2 / column_sums[k] for k, difference in differences.items() if column_sums[k]))

    return lambda a, b: compute_alignment_cost(a, b, compute_substitution_cost)


def fit_hamming_trate(sequences, weights):
    rate = compute_transition_rates((i, j, w) for s, w in zip(sequences, weights, strict=True) for i, j in pairwise(s))
    return lambda a, b: sum(2 - rate(x, y) for x, y in zip(a, b, strict=True) if x != y)


def compute_om_transitions(a, b, cost=2, indel=1, otto=0.5):
    def compute_transition_cost(transition):
        return (1 - otto) * indel / cost * (transition[0] != transition[1])

    def compute_substitution_cost(x, y):
        return 0 if x == y else otto * (x[0] != y[0]) + compute_transition_cost(x) + compute_transition_cost(y)

    a, b = (list(pairwise([*s, s[-1]])) for s in (a, b))
    return compute_alignment_cost(
        a, b, compute_substitution_cost, lambda transition: otto * indel / cost + compute_transition_cost(transition)
    )


def compute_svr_spell(a, b):
    @cache
    def compute_vector(sequence):
        spells, durations = [(state, len(list(run))) for state, run in groupby(sequence)], Counter()
        for size in range(1, len(spells) + 1):
            for subsequence in combinations(spells, size):
                durations[tuple(state for state, _ in subsequence)] += sum(duration for _, duration in subsequence)
        return durations

    x, y = compute_vector(tuple(a)), compute_vector(tuple(b))
    return math.sqrt(sum((x[string] - y[string]) ** 2 for string in x | y))


def make_distribution_fitter(step, is_chi2):
    def compute_shares(sequence):
        shares = Counter()
        for index, state in enumerate(sequence):
            shares[index // step, state] += 1 / len(sequence[index - index % step :][:step])
        return shares

    def fit_distance(sequences, weights):
        means = Counter()
        for sequence, weight in zip(sequences, weights, strict=True):
            means.update({cell: share * weight / sum(weights) for cell, share in compute_shares(sequence).items()})

        def compute_distance(a, b):
            x, y = compute_shares(a), compute_shares(b)
            scales = {cell: means[cell] if is_chi2 else 1 for cell in x | y}
            return math.sqrt(sum((x[cell] - y[cell]) ** 2 / scale for cell, scale in scales.items() if scale))

        return compute_distance

    return fit_distance


def estimate_shares_by_em(probabilities, base_rates, iteration_count=5_000):
    """EM of Saerens et al. (2002): reweight each row of `probabilities` by the current shares, then average."""
    shares = base_rates
    for _ in range(iteration_count):
        joint = probabilities * shares / base_rates
        shares = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
    return shares


def compute_indicators(sequence, state_count):
    """Length, normalized entropy, Elzinga's turbulence, Gabadinho's complexity and transitions of a sequence."""
    length = len(sequence)
    states, durations = zip(*((state, len(list(run))) for state, run in groupby(sequence)), strict=True)
    shares = [count / length for count in Counter(sequence).values()]
    entropy = -sum(share * math.log(share, state_count) for share in shares)
    subsequences = {subsequence for size in range(len(states) + 1) for subsequence in combinations(states, size)}
    transition_count = len(states) - 1
    max_variance = transition_count * (1 - mean(durations)) ** 2
    turbulence = math.log2(len(subsequences) * (max_variance + 1) / (pvariance(durations) + 1))
    complexity = math.sqrt(entropy * transition_count / (length - 1)) if transition_count else 0
    return length, entropy, turbulence, complexity, transition_count


def hash_ngrams(value):
    """Return the sorted hashes of the 1- to 6-grams of the padded `value`, as saved models store them.

    A hash is the number whose digits are 7 and then the code points, in base 0x9E3779B97F4A7C15, modulo 2**64.
    """
    ngrams = [
        gram for size in range(1, min(6, len(value) + 2) + 1) for gram in count_grams(value, size, True).elements()
    ]
    numbers = ([7, *map(ord, gram)] for gram in ngrams)
    return sorted(
        sum(digit * 0x9E3779B97F4A7C15**power for power, digit in enumerate(reversed(digits))) % 2**64
        for digits in numbers
    )

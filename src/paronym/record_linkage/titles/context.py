"""The context of a pair: how it ranks among the other candidates of its records, and what kind of table it is in."""

import numpy as np
import polars as pl

from paronym.pairs import argsort_integers, mark_run_starts
from paronym.record_linkage.records import Records
from paronym.record_linkage.titles.features import MISSING_WORD_KEYS, Features

NEIGHBOR_COUNT = 5
SIMILARITY_STEPS = 2**15  # Similarities are rounded to these steps, because integers sort faster.
SHARE_PSEUDOCOUNT = 10
MIN_CLEAR_MARGIN, MIN_UNIQUE_WORD_IDF = 0.1, 0.85
MAX_VARIANT_EDIT_COUNT = 2
TRAINED_TABLE_SIZES = (4, 30_000)  # The network does not extrapolate beyond these.
MIN_TYPO_TITLE_LENGTH = 12  # Two shorter titles with one typo are often two names.


def add_context_features(records: Records, sources: np.ndarray, targets: np.ndarray, pair: Features) -> Features:
    """Return the network's inputs from the titles. `pair` has the features of all the candidate pairs."""
    by_endpoint = _compute_endpoint_features(len(records), sources, targets, pair)
    table_features = _compute_table_features(records, sources, targets, pair, by_endpoint["gram margin"].min(axis=0))
    features = {"equivalent": _is_equivalent(pair), "subset": _is_subset(pair)}
    features |= _compute_variant_features(sources, targets, pair)
    for name, values in by_endpoint.items():
        ends = np.sort(values, axis=0) if records.is_one_table else values  # In one table they are interchangeable.
        features[f"source {name}"], features[f"target {name}"] = ends
    features = {name: values.astype(np.float16) for name, values in features.items()}
    features = {name: values for name, values in pair.items() if name not in MISSING_WORD_KEYS} | features
    return features | {name: np.broadcast_to(np.float16(value), len(sources)) for name, value in table_features.items()}


def _compute_endpoint_features(record_count: int, sources: np.ndarray, targets: np.ndarray, pair: Features) -> Features:
    """Compare each pair with the other pairs of its source and of its target. A feature has shape (2, pairs)."""
    # A word that each title lacks counts twice, because it suggests a variant.
    word_similarity = pair["has titles"] - (pair["missing share"] + 2 * pair["missing share, on both sides"]) / 3
    is_code_shared = (pair["rarest shared code"] >= MIN_UNIQUE_WORD_IDF) & (sources != targets)
    features = {
        "subset count": _count_other_pairs(record_count, sources, targets, _is_subset(pair) & ~_is_equivalent(pair)),
        "shared code count": _count_other_pairs(record_count, sources, targets, is_code_shared),
    }
    for name, similarity in (("gram", _compute_gram_similarity(pair)), ("word", word_similarity.astype(np.float32))):
        margins, densities = _compare_with_neighbors(record_count, sources, targets, similarity)
        features |= {f"{name} margin": margins, f"{name} density": densities}
    return features


def _compute_table_features(
    records: Records, sources: np.ndarray, targets: np.ndarray, pair: Features, margins: np.ndarray
) -> dict[str, float]:
    """Measure how rich in matches the table is. Clear best pairs show that even where all titles are reworded."""

    def compute_source_share(is_selected: np.ndarray) -> float:
        has_pair = np.zeros(len(records), bool)
        has_pair[sources[is_selected]] = has_pair[targets[is_selected]] = True
        return float(has_pair[: len(records.sources)].sum() / (len(records.sources) + SHARE_PSEUDOCOUNT))

    has_unique_word = np.maximum(pair["rarest shared word"], pair["rarest shared code"]) >= MIN_UNIQUE_WORD_IDF
    return {
        "share with an equivalent": compute_source_share(_is_equivalent(pair)),
        "share with a subset": compute_source_share(_is_subset(pair) & (_compute_gram_similarity(pair) > 0.5)),
        "share with a best pair": compute_source_share(margins > 0),
        "share with a clear best pair": compute_source_share(margins > MIN_CLEAR_MARGIN),
        "share with a unique word": compute_source_share((margins > 0) & has_unique_word),
        "table size": np.log(np.clip(len(records.targets), *TRAINED_TABLE_SIZES)),
        "is one column": len(records.fields) == 1,
        "is organization": records.title_field.spec.type_name == "organization",
        "is person": records.title_field.spec.type_name == "person_name",
    }


def _compute_gram_similarity(pair: Features) -> np.ndarray:
    return (pair["trigram similarity"].astype(np.float32) + pair["row similarity"]) / 2


def _compute_variant_features(sources: np.ndarray, targets: np.ndarray, pair: Features) -> Features:
    """Measure how often a pair's missing words distinguish variants elsewhere in the table.

    BLUE often takes the place of another word in an otherwise equal title, whereas SALE is only ever added.
    """
    has_one_per_side = [np.expm1(pair[f"missing word count{sides}"]).round() == 1 for sides in ("", ", on both sides")]
    is_substitution = has_one_per_side[0] & has_one_per_side[1] & (pair["shared weight"] > 0)
    words = np.array([pair[key] for key in MISSING_WORD_KEYS]) + 1  # 0 stands for no word.
    occurrences = pl.DataFrame(
        {"word": words.ravel(), "record": np.concatenate([sources, targets]), "flag": np.tile(is_substitution, 2)}
    )
    by_record = occurrences.filter(pl.col("word") > 0).group_by("word", "record").agg(pl.any("flag"))
    # The pair itself is not counted.
    by_word = by_record.group_by("word").agg(rate=(pl.sum("flag").cast(pl.Float32) - 1).clip(0) / (pl.len() + 1))
    rates = np.zeros(words.max(initial=0) + 1, np.float32)
    rates[by_word["word"].to_numpy()] = by_word["rate"].to_numpy()
    return {
        "missing variant word": rates[words].max(axis=0),
        "missing variant word, on both sides": rates[words].min(axis=0),
    }


def _count_other_pairs(
    record_count: int, sources: np.ndarray, targets: np.ndarray, is_counted: np.ndarray
) -> np.ndarray:
    """Return, for both ends of each pair, the logarithm of the number of that record's other counted pairs."""
    endpoints = np.array([sources, targets])
    return np.log1p(np.bincount(endpoints[:, is_counted].ravel(), minlength=record_count)[endpoints] - is_counted)


def _is_equivalent(pair: Features) -> np.ndarray:
    """Test whether two titles have the same words, apart from their order, abbreviations and typos."""
    return _is_subset(pair) & (pair["missing word count"] == 0)


def is_variant(pair: Features) -> np.ndarray:
    """Test whether two titles differ only in a number, a qualifier or a contrasting word: FUND II and FUND III."""
    numbers_conflict = pair["numbers differ"] * pair["missing word count, on both sides"] > 0
    # Digits are often omitted (RAI NEWS 24), but a Roman numeral is not.
    has_conflict = numbers_conflict | (pair["missing numeral"] > 0) | (pair["qualifiers conflict"] > 0)
    is_contrast = (pair["words conflict"] + pair["missing edition"] > 0) & (pair["missing ordinary word"] == 0)
    return is_contrast | (has_conflict & (pair["edit count"] <= MAX_VARIANT_EDIT_COUNT))


def _is_subset(pair: Features) -> np.ndarray:
    has_conflict = pair["missing word count, on both sides"] + pair["numbers differ"] + pair["qualifiers conflict"] > 0
    is_other_name = (pair["typo count"] > 0) & (pair["length"] < np.log(MIN_TYPO_TITLE_LENGTH))
    return (pair["has titles"] > 0) & ~has_conflict & ~is_other_name


def _compare_with_neighbors(
    record_count: int, sources: np.ndarray, targets: np.ndarray, similarity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for both ends of each pair, its lead over that record's best other pair, and the mean of its best few."""
    similarity = np.round(similarity.clip(0, 1) * SIMILARITY_STEPS) / SIMILARITY_STEPS
    endpoints = np.concatenate([sources, targets])
    values = np.tile(np.where(sources == targets, 0, similarity), 2)
    order = argsort_integers(endpoints.astype(np.int64) << 16 | ((1 - values) * SIMILARITY_STEPS).astype(np.int64))
    positions = np.arange(len(order))
    ranks = positions - np.maximum.accumulate(np.where(mark_run_starts(endpoints[order]), positions, 0))
    best = np.zeros((record_count, NEIGHBOR_COUNT + 1), np.float32)
    is_top = ranks <= NEIGHBOR_COUNT
    best[endpoints[order[is_top]], ranks[is_top]] = values[order[is_top]]

    best_other = np.where(values >= best[endpoints, 0], best[endpoints, 1], best[endpoints, 0])
    other_sums = best.sum(axis=1)[endpoints] - np.maximum(values, best[endpoints, -1])
    return similarity - best_other.reshape(2, -1), other_sums.reshape(2, -1) / NEIGHBOR_COUNT

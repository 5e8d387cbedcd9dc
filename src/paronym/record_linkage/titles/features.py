"""The features of a pair of titles. All are symmetric, and none depends on the headers or the order of the columns."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl

from paronym.measures import Scorer
from paronym.normalization.qualifiers import encode_qualifiers, extract_numbers, has_qualifier_conflict
from paronym.pairs import Pairs, mark_run_starts
from paronym.record_linkage.comparison_vectors import is_remote, map_on_pair_parts, split_batches
from paronym.record_linkage.comparisons.base import (
    build_text_scorer,
    compute_mean,
    encode_keys,
    is_different_key,
    is_same_key,
    normalize_cells,
    remove_spaces,
)
from paronym.record_linkage.comparisons.organization import OrganizationComparison, build_acronyms
from paronym.record_linkage.records import Records
from paronym.record_linkage.titles.word_alignment import AlignedWords, WordIndex, WordState
from paronym.runtime.parallel import map_parallel
from paronym.tables.multicolumn import join_with_spaces

Features = dict[str, np.ndarray]

MAX_SHORT_FIELD_WORD_COUNT = 12  # A longer field is a description.
MAX_CODE_COUNT = 2
_CODE_PATTERN = r"\b[A-Z]+\d+[A-Z\d]{2,}\b"
FEATURE_BATCH_SIZE = 20_000
MAX_EDIT_COUNT = 6
_TRIGRAM_MEASURE = "tfidf(q=3, pad=true)"
MISSING_WORD_KEYS = ("source word", "target word")
_ROW_TEXT_TYPES = (
    "text",
    "title",
    "organization",
    "person_name",
    "given_name",
    "family_name",
    "identifier",
    "locality",
)


class TitleFeatures:
    """The titles of `records`, prepared for comparison."""

    def __init__(self, records: Records) -> None:
        self.records, field = records, records.title_field
        titles = full_titles = field.gather_text().fill_null("")
        # A legal form is no part of a company's name, but two different ones are evidence.
        if isinstance(field.comparison, OrganizationComparison):
            titles = field.gather_text(field.comparison.base_names).fill_null("")
        self.has_title = field.is_filled
        self.legal_forms = encode_keys(remove_spaces(full_titles.str.strip_prefix(titles)))

        row_texts = _build_row_texts(records, titles)
        self.acronyms = encode_keys(build_acronyms(titles))
        self.edits = build_text_scorer("osa", remove_spaces(titles))
        self.beginnings = build_text_scorer("jaro_winkler", titles.str.head(64))
        main_parts = _remove_annotations(records, titles)

        def build_trigram_scorer(texts: pl.Series) -> Scorer | None:
            return None if texts is not titles and texts.equals(titles) else build_text_scorer(_TRIGRAM_MEASURE, texts)

        builders: list[Callable[[], Any]] = [
            lambda: WordIndex(titles, row_texts),
            lambda: encode_qualifiers(full_titles, full_titles),
            lambda: encode_keys(remove_spaces(extract_numbers(titles))),  # 2,000 is 2000.
            lambda: build_text_scorer("cosine(q=2, pad=true)", titles),
            *(partial(build_trigram_scorer, texts) for texts in (titles, row_texts.clone(), main_parts)),
        ]
        self.words, self.qualifiers, self.numbers, self.bigrams, *trigram_scorers = map_parallel(call, builders)
        self.trigrams, self.row_trigrams, self.main_parts = (scorer or trigram_scorers[0] for scorer in trigram_scorers)

    def __reduce__(self) -> tuple[type, tuple[Records]]:
        return TitleFeatures, (self.records,)  # A worker rebuilds the indexes.

    def compare_pairs(self, sources: np.ndarray, targets: np.ndarray, executor: Executor | None = None) -> Features:
        """Run `compute_features` in parallel batches."""
        if is_remote(executor):
            parts = map_on_pair_parts(self.compare_pairs, sources, targets, executor)
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        template = self.compute_features(sources[:1], targets[:1])
        features = {name: np.empty(len(sources), values.dtype) for name, values in template.items()}

        def fill_batch(batch: slice) -> None:
            for name, values in self.compute_features(sources[batch], targets[batch]).items():
                features[name][batch] = values

        map_parallel(fill_batch, split_batches(len(sources), FEATURE_BATCH_SIZE), label="comparing")
        return features

    def compute_features(self, sources: np.ndarray, targets: np.ndarray) -> Features:
        """Compute the features as float16, and the entries of MISSING_WORD_KEYS as word IDs."""
        sides = self.words.align_pairs(sources, targets)
        features = self._compute_text_features(sources, targets) | self._compute_word_features(sides, len(sources))
        has_titles = self.has_title[sources] & self.has_title[targets]
        features = {name: values * has_titles for name, values in features.items()}
        features |= {"has titles": has_titles, "row similarity": 1 - self.row_trigrams.score_pairs(sources, targets)}
        missing_words = (self._find_commonest_missing_word(side, len(sources)) for side in sides)
        features = {name: values.astype(np.float16) for name, values in features.items()}
        return features | dict(zip(MISSING_WORD_KEYS, missing_words, strict=True))

    def _find_commonest_missing_word(self, side: AlignedWords, pair_count: int) -> np.ndarray:
        """Return a word ID for each pair, or -1 if no word is missing."""
        rows, packed = np.flatnonzero(side.states == WordState.MISSING), np.full(pair_count, -1, np.int64)
        words = side.words[rows]
        np.maximum.at(packed, side.pairs[rows], self.words.frequencies[words].astype(np.int64) << 32 | words)
        return packed.astype(np.int32)

    def _compute_text_features(self, a: np.ndarray, b: np.ndarray) -> Features:
        lengths = np.sort(self.edits.targets.lengths[[a, b]], axis=0)
        edits = self.edits.rescore_pairs(Pairs(a, b, np.empty(len(a)))).distance
        cosine, norms = 1 - self.trigrams.score_pairs(a, b), self.trigrams.targets.vectors.self_overlaps
        norm_ratio = np.sqrt(np.maximum(norms[a], norms[b]) / np.minimum(norms[a], norms[b]))
        main_similarity = 1 - self.main_parts.score_pairs(a, b)
        return {
            "equal": self.words.unspaced[a] == self.words.unspaced[b],
            "trigram similarity": cosine,
            "trigram containment": np.minimum(cosine * norm_ratio, 1),
            "bigram similarity": 1 - self.bigrams.score_pairs(a, b),
            "edit similarity": 1 - edits / lengths[1],
            "edit count": np.minimum(edits, MAX_EDIT_COUNT),
            "prefix similarity": 1 - self.beginnings.score_pairs(a, b),
            "similarity without annotations": main_similarity,
            "equal without annotations": main_similarity > 0.999,
            "acronym": is_same_key(self.words.unspaced[a], self.acronyms[b])
            | is_same_key(self.words.unspaced[b], self.acronyms[a]),
            "numbers differ": is_different_key(self.numbers[a], self.numbers[b]),
            "qualifiers conflict": has_qualifier_conflict(self.qualifiers[a].T, self.qualifiers[b].T),
            "legal forms differ": is_different_key(self.legal_forms[a], self.legal_forms[b]),
            "length": np.log(lengths[0]),
            "word count": np.log1p(np.minimum(self.words.word_counts[a], self.words.word_counts[b])),
        }

    def _compute_word_features(self, aligned: tuple[AlignedWords, AlignedWords], pair_count: int) -> Features:
        """A missing word on both sides suggests a variant (Black and Blue), and on one side an omission."""
        sides = [self._summarize_side(side, pair_count) for side in aligned]
        features = {}
        for name in sides[0]:
            if name.startswith("missing"):
                features[f"{name}, on both sides"] = np.minimum(sides[0][name], sides[1][name])
            features[name] = np.maximum(sides[0][name], sides[1][name])
        masks = np.zeros((2, pair_count), np.uint16)
        for side, side_masks in zip(aligned, masks, strict=True):
            rows = np.flatnonzero((side.states == WordState.MISSING) & (self.words.contrast_masks[side.words] > 0))
            np.bitwise_or.at(side_masks, side.pairs[rows], self.words.contrast_masks[side.words[rows]])
        return features | {"words conflict": masks[0] & masks[1] > 0}

    def _summarize_side(self, side: AlignedWords, pair_count: int) -> Features:
        index, words = self.words, side.words
        idf, is_missing, is_exact = index.idf[words], side.states == WordState.MISSING, side.states == WordState.EXACT
        starts = np.flatnonzero(mark_run_starts(side.pairs))

        def compute_sum(values: np.ndarray) -> np.ndarray:
            return np.bincount(side.pairs, values, pair_count)

        def compute_max(values: np.ndarray) -> np.ndarray:
            maxima = np.zeros(pair_count, np.float32)
            maxima[side.pairs[starts]] = np.maximum.reduceat(values, starts) if len(starts) else 0
            return maxima

        missing_idf, is_found_code = idf * is_missing, ~is_missing & (index.is_code | index.is_number)[words]
        return {
            "shared weight": np.log1p(compute_sum(idf * is_exact)),
            "rarest shared word": compute_max(idf * is_exact),
            "rarest shared code": compute_max(idf * is_found_code * (index.lengths[words] > 3)),
            "typo count": np.minimum(compute_sum(side.states == WordState.TYPO), 3),
            # BLAKC is an error, but BLOCK is a word that other titles have.
            "typo frequency": np.log(compute_max(side.typo_frequencies).clip(1)),
            "misspelled word length": compute_max(index.lengths[words] * (side.states == WordState.TYPO)),
            "misspelled word frequency": np.log(
                compute_max(index.frequencies[words] * (side.states == WordState.TYPO)).clip(1)
            ),
            "abbreviation count": np.minimum(compute_sum(side.states == WordState.ABBREVIATED), 3),
            "moved word count": np.minimum(compute_sum(side.states == WordState.ELSEWHERE), 3),
            "missing weight": np.log1p(compute_sum(missing_idf)),
            "missing share": compute_sum(missing_idf) / compute_sum(idf).clip(1e-6),
            "missing word count": np.log1p(compute_sum(is_missing)),
            "missing rare word": compute_max(missing_idf),
            "missing frequent word": np.log(compute_max(index.frequencies[words] * is_missing).clip(1)),
            "missing first word": compute_max(is_missing & index.is_first[side.rows]),
            "missing number": compute_max(is_missing & index.is_number[words]),
            "missing numeral": compute_max(is_missing & index.is_numeral[words]),
            "missing edition": compute_max(is_missing & index.is_edition[words]),
            "missing ordinary word": compute_max(is_missing & ~(index.is_edition | (index.contrast_masks > 0))[words]),
            "missing code": compute_max(is_missing & index.is_code[words]),
        }


def _build_row_texts(records: Records, titles: pl.Series) -> pl.Series:
    """Concatenate each title with the other text of its record. A long field contributes only its codes."""
    others = []
    for field in records.fields:
        if field is not records.title_field and field.spec.type_name in _ROW_TEXT_TYPES:
            values = field.comparison.values
            if compute_mean(values.str.count_matches(" ")) >= MAX_SHORT_FIELD_WORD_COUNT:
                values = values.str.extract_all(_CODE_PATTERN).list.head(MAX_CODE_COUNT).list.join(" ")
            others.append(field.gather_text(values))
    return join_with_spaces([titles, *others]).fill_null("") if others else titles


def _remove_annotations(records: Records, titles: pl.Series) -> pl.Series:
    """Remove parenthesized text, as in "Heat (1995 film)". Normalization has dropped the parentheses themselves."""
    spec = records.title_field.spec
    spellings = records.get_spellings(spec.columns[0])
    rows = spellings.str.contains("(", literal=True).arg_true()
    rules = records.schema.get_field_rules(spec)
    stripped = normalize_cells(spellings.gather(rows).str.replace_all(r"\([^)]*\)", " "), rules)
    return titles.clone().scatter(rows, stripped.replace("", None).fill_null(titles.gather(rows)))

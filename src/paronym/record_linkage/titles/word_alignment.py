"""Word alignment: whether the other title of a pair has each word exactly, in another form, or not at all."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.pairs import concat_ranges
from paronym.record_linkage.comparisons.base import build_text_scorer, contains_pairwise, encode_keys, remove_spaces
from paronym.record_linkage.comparisons.given_name import encode_nickname_pairs

STOP_WORDS = ["THE", "OF", "AND", "BY", "FOR", "AT", "IN", "DE", "DU", "DES", "ET", "UND"]
# Two different words of one group mark two variants, even in a table too small to show it.
CONTRAST_GROUPS = (
    "BLACK WHITE RED BLUE GREEN YELLOW PINK PURPLE ORANGE BROWN NAVY BEIGE GREY",
    "XXS XS S M L XL XXL XXXL",
    "SMALL MEDIUM LARGE",
    "NORTH SOUTH EAST WEST NORD SUD EST OUEST",
    "NORTHERN SOUTHERN EASTERN WESTERN",
    "UPPER LOWER",
    "LEFT RIGHT",
    "FRONT REAR",
    "MEN WOMEN BOYS GIRLS",
    "MENS WOMENS",
    "MALE FEMALE",
    "JUNIOR SENIOR",
    "ONSHORE OFFSHORE",
    "MASTER FEEDER",
    "FIRST SECOND THIRD FOURTH FIFTH",
)
# One of these marks a variant even if the other title has no word in its place.
EDITION_WORDS = ["PRO", "PLUS", "MAX", "MINI", "ULTRA", "LITE", "XL", "XXL"]
MAX_WORD_COUNT = 30
IDF_PSEUDOCOUNT = 10  # Added to the number of titles, so that no word of a tiny table has an IDF near 0.
MIN_TYPO_LENGTH, MIN_TWO_TYPO_LENGTH = 4, 8
MIN_SUBSTRING_LENGTH = 5
MAX_ABBREVIATION_RATIO = 0.75


class WordState(IntEnum):
    EXACT = 0
    TYPO = 1
    ABBREVIATED = 2  # MFG and MANUFACTURING, an initial, or a nickname.
    ELSEWHERE = 3  # In another field of the other record, or joined to a neighboring word.
    MISSING = 4


class AlignedWords(NamedTuple):
    """A row for each word on one side of some pairs, sorted by pair."""

    pairs: np.ndarray
    words: np.ndarray
    states: np.ndarray
    rows: np.ndarray  # In the word index.
    typo_frequencies: np.ndarray  # For a typo, the frequency of the rarer of the two spellings.


class WordIndex:
    """The distinct words of each record's title, and their statistics."""

    def __init__(self, titles: pl.Series, row_texts: pl.Series) -> None:
        """`row_texts` has the text of all the short fields of each record. Neither argument may contain a null."""
        split = titles.str.replace_all(r"\b(\d+)(\p{L}{1,4})\b", "$1 $2")  # 500ML is 500 ML.
        split = split.str.replace_all(r"[\p{Han}\p{Hiragana}\p{Katakana}]", " $0 ").str.extract_all(r"\S+")
        split = split.list.filter(~pl.element().is_in(STOP_WORDS))
        words = split.list.head(MAX_WORD_COUNT).to_frame("word").with_row_index("record")
        words = words.with_columns(is_distinct=titles.is_first_distinct()).explode("word").drop_nulls()
        words = words.with_columns(id=pl.col("word").rank("dense") - 1, is_first=pl.col("record").is_first_distinct())
        words = _add_compound_ids(words).unique(["record", "id"], keep="first").sort("record", "id")
        self.word_ids, self.is_first = words["id"].to_numpy().astype(np.int64), words["is_first"].to_numpy()
        self._compound_ids = words.select("with_previous", "with_next").to_numpy().T
        self.word_counts = np.bincount(words["record"].to_numpy(), minlength=len(titles))
        self.offsets = np.cumsum(self.word_counts) - self.word_counts

        self.vocabulary = vocabulary = words["word"].unique().sort()
        self.frequencies = np.bincount(self.word_ids, words["is_distinct"].to_numpy(), len(vocabulary)).clip(1)
        title_count = titles.n_unique() + IDF_PSEUDOCOUNT
        self.idf = np.log(title_count / self.frequencies) / np.log(title_count)
        self.lengths = vocabulary.str.len_chars().to_numpy().astype(np.int32)
        self.is_numeral = vocabulary.str.contains("^[IVX]{2,}$").to_numpy()
        self.is_number = vocabulary.str.contains(r"^\d+$").to_numpy() | self.is_numeral
        self.is_code = vocabulary.str.contains(r"\d").to_numpy() & ~self.is_number
        self._initials, self._hashes = encode_keys(vocabulary.str.head(1)), vocabulary.hash().to_numpy()
        masks = {word: 1 << bit for bit, group in enumerate(CONTRAST_GROUPS) for word in group.split()}
        self.contrast_masks = vocabulary.replace_strict(masks, default=0, return_dtype=pl.UInt16).to_numpy()
        self.is_edition = vocabulary.is_in(EDITION_WORDS).to_numpy()
        self._prefixes = encode_keys(vocabulary.str.head(2))
        self._edit_scorer, self._indel_scorer = (build_text_scorer(name, vocabulary) for name in ("osa", "lcs"))
        self._nickname_keys = encode_nickname_pairs()
        self._is_given_name = np.isin(self._hashes, self._nickname_keys.names)

        # A short word must occur as a whole word: MEN is not in WOMEN, nor 568 in 1568.
        is_whole = pl.Series((self.lengths + self.is_code < MIN_SUBSTRING_LENGTH) | (self.contrast_masks > 0))
        self._needles = (" " + vocabulary + " ").zip_with(is_whole, vocabulary)
        self._haystacks = " " + row_texts + " " + remove_spaces(row_texts) + " "
        self.unspaced = encode_keys(remove_spaces(titles))
        self._digits = encode_keys(titles.str.replace_all(r"\D+", ""))

    def align_pairs(self, sources: np.ndarray, targets: np.ndarray) -> tuple[AlignedWords, AlignedWords]:
        a, b = self._list_words(sources), self._list_words(targets)
        self._mark_words_in_common(a, b)
        self._mark_words_in_common(b, a)
        self._mark_respelled_words(a, b, len(sources))
        has_same_digits = self._digits[sources] == self._digits[targets]
        is_respaced = self.unspaced[sources] == self.unspaced[targets]
        for side, others in ((a, targets), (b, sources)):
            side.states[is_respaced[side.pairs] & (side.states != WordState.EXACT)] = WordState.ELSEWHERE
            self._mark_words_elsewhere(side, others, has_same_digits)
        return a, b

    def _list_words(self, records: np.ndarray) -> AlignedWords:
        counts = self.word_counts[records]
        rows = concat_ranges(self.offsets[records], counts)
        states = np.full(len(rows), WordState.MISSING, np.int8)
        pairs = np.arange(len(records)).repeat(counts)
        return AlignedWords(pairs, self.word_ids[rows], states, rows, np.zeros(len(rows), np.float32))

    def _mark_words_in_common(self, a: AlignedWords, b: AlignedWords) -> None:
        """Mark the words of `a` that `b` has, alone or joined to a neighboring word, as in KX TG45 and KXTG45."""
        b_keys = np.append(b.pairs * len(self.vocabulary) + b.words, np.iinfo(np.int64).max)  # Sorted.
        forms = [(WordState.ELSEWHERE, ids[a.rows]) for ids in self._compound_ids] + [(WordState.EXACT, a.words)]
        for state, words in forms:
            rows = np.flatnonzero(words >= 0)
            keys = a.pairs[rows] * len(self.vocabulary) + words[rows]
            positions = np.searchsorted(b_keys, keys)
            is_shared = b_keys[positions] == keys
            for side, shared in ((a, rows[is_shared]), (b, positions[is_shared])):
                side.states[shared] = np.minimum(side.states[shared], state)

    def _mark_respelled_words(self, a: AlignedWords, b: AlignedWords, pair_count: int) -> None:
        """Compare every remaining word of `a` with every remaining word of `b` in the same pair."""
        a_rows, b_rows = (
            np.flatnonzero((side.states == WordState.MISSING) & ~self.is_number[side.words]) for side in (a, b)
        )
        b_counts = np.bincount(b.pairs[b_rows], minlength=pair_count)
        repeats = b_counts[a.pairs[a_rows]]
        b_rows = b_rows[concat_ranges((np.cumsum(b_counts) - b_counts)[a.pairs[a_rows]], repeats)]
        a_rows = a_rows.repeat(repeats)
        x, y = a.words[a_rows], b.words[b_rows]

        abbreviations, typos = (
            rows[self.contrast_masks[x[rows]] & self.contrast_masks[y[rows]] == 0]
            for rows in (self._find_abbreviations(x, y), self._find_typos(x, y))
        )
        for side, rows in ((a, a_rows), (b, b_rows)):
            side.states[rows[abbreviations]], side.states[rows[typos]] = WordState.ABBREVIATED, WordState.TYPO
            side.typo_frequencies[rows[typos]] = np.minimum(self.frequencies[x[typos]], self.frequencies[y[typos]])

    def _find_typos(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the indices of the pairs of words within one edit, or two if long. A code has no typos."""
        candidates = np.flatnonzero(np.abs(self.lengths[x] - self.lengths[y]) <= 1)
        x, y = x[candidates], y[candidates]
        lengths = np.maximum(self.lengths[x], self.lengths[y])
        # Two edits at the start make another word: ONSHORE and OFFSHORE.
        allows_two = (lengths >= MIN_TWO_TYPO_LENGTH) & (self._prefixes[x] == self._prefixes[y])
        max_edits = (lengths >= MIN_TYPO_LENGTH) + allows_two * 1.0
        max_edits[self.is_code[x] & self.is_code[y]] = 0
        return candidates[self._edit_scorer.score_pairs(x, y, max_edits) <= max_edits]

    def _find_abbreviations(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the indices of the pairs in which one word is a nickname or a short subsequence of the other."""
        candidates = np.flatnonzero(self._initials[x] == self._initials[y])
        a, b = x[candidates], y[candidates]
        short, long = np.minimum(self.lengths[a], self.lengths[b]), np.maximum(self.lengths[a], self.lengths[b])
        is_short = (short <= MAX_ABBREVIATION_RATIO * long) & ~self.is_code[a] & ~self.is_code[b]
        gaps = (long - short)[is_short].astype(np.float64)
        subsequences = candidates[is_short][self._indel_scorer.score_pairs(a[is_short], b[is_short], gaps) <= gaps]
        names = np.flatnonzero(self._is_given_name[x] & self._is_given_name[y])
        nicknames = names[np.isin(self._hashes[x[names]] ^ self._hashes[y[names]], self._nickname_keys.pairs)]
        return np.concatenate([subsequences, nicknames])

    def _mark_words_elsewhere(self, side: AlignedWords, others: np.ndarray, has_same_digits: np.ndarray) -> None:
        rows = np.flatnonzero(side.states == WordState.MISSING)
        pairs, words = side.pairs[rows], side.words[rows]
        is_found = contains_pairwise(self._haystacks.gather(others[pairs]), self._needles.gather(words))
        is_regrouped = self.is_number[words] & has_same_digits[pairs] & (self._digits[others[pairs]] != 0)  # 2,000
        side.states[rows[is_found.to_numpy() | is_regrouped]] = WordState.ELSEWHERE


def _add_compound_ids(words: pl.DataFrame) -> pl.DataFrame:
    """Add the ID of the word that each word forms with its previous and its next one, or -1 if no title has it."""
    vocabulary, word = words.unique("id"), pl.col("word")
    compounds = {"with_previous": word.shift(1) + word, "with_next": word + word.shift(-1)}
    return words.with_columns(
        pl.when(pl.col("record").shift(offset) == pl.col("record"))
        .then(compound)
        .replace_strict(vocabulary["word"], vocabulary["id"], default=-1, return_dtype=pl.Int64)
        .fill_null(-1)
        .alias(name)
        for offset, (name, compound) in zip((1, -1), compounds.items(), strict=True)
    )

"""rapidfuzz's token ratios as distances, which ignore word order."""

from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from paronym.measures.base import Measure, Radii, Scorer, TextScorer
from paronym.measures.characters.edit_distance import LCS
from paronym.measures.columns import Columns
from paronym.measures.scorers.character_scorer import CharacterScorer
from paronym.measures.texts import Texts
from paronym.pairs import Pairs

TOKEN_PATTERN = r"[^\s\x1c-\x1f]+"  # rapidfuzz splits at what Python calls whitespace.


@dataclass(frozen=True, repr=False)
class TokenSort(Measure):
    """1 - `fuzz.token_sort_ratio` / 100. This is `lcs(norm=max)` on sorted words, so it uses that index."""

    name = "token_sort"

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return TokenSortScorer(LCS("max", on=self.on), _sort_tokens(targets.get_texts(self.on)))

    @property
    def maximum(self) -> float:
        return 1.0


class TokenSortScorer(CharacterScorer):
    def encode_sources(self, sources: Columns) -> Texts:
        return _sort_tokens(super().encode_sources(sources))


def _sort_tokens(names: Texts) -> Texts:
    names.check_has_words("use lcs or jaccard(q=1)")
    sorted_text = names.text.str.extract_all(TOKEN_PATTERN).list.sort().list.join(" ")
    return Texts(sorted_text.replace("", "\t"))  # Values must be non-empty, and no other value contains a tab.


@dataclass(frozen=True, repr=False)
class TokenSet(Measure):
    """1 - `fuzz.token_set_ratio` / 100, which is 0 if one name contains all the other's words."""

    name = "token_set"

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        targets.get_texts(self.on).check_has_words("use jaccard(q=1)")
        return TokenSetScorer(self, targets.get_texts(self.on))

    @property
    def maximum(self) -> float:
        return 1.0


class TokenSetScorer(TextScorer):
    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        a, b = self.sources.strings[rows].tolist(), self.targets.strings[cols].tolist()
        return 1 - process.cpdist(a, b, scorer=fuzz.token_set_ratio, dtype=np.float64) / 100

    def score_tile(self, rows: np.ndarray, cols: np.ndarray, min_ratio: float = 0) -> np.ndarray:
        a, b = self.sources.strings[rows].tolist(), self.targets.strings[cols].tolist()
        return 1 - process.cdist(a, b, scorer=fuzz.token_set_ratio, dtype=np.float64, score_cutoff=min_ratio) / 100

    def find_pairs_within(self, rows: np.ndarray, cols: np.ndarray, radii: np.ndarray) -> Pairs:
        # A cutoff lets rapidfuzz exit early. It is lowered by 1e-3 so that rounding keeps pairs on the radius.
        tile = self.score_tile(rows, cols, max(100 * (1 - radii.max()) - 1e-3, 0))
        row, col = np.nonzero(tile <= radii[:, None])
        return Pairs(rows[row], cols[col], tile[row, col])

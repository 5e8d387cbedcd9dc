"""The step types of a normalization pipeline, and the folding steps.

Patterns use only syntax on which Rust's regex and RE2 agree: no \\b, no \\s.
"""

import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple


class Replace(NamedTuple):
    """Replace every match. Groups are written \\1 to \\9."""

    pattern: str
    replacement: str = ""


class Translate(NamedTuple):
    """Replace each character of `old` by the one at the same index in `new`."""

    old: str
    new: str


class Expand(NamedTuple):
    """Replace each character by a string."""

    expansions: tuple[tuple[str, str], ...]


Step = Replace | Translate | Expand | Literal["compose", "unaccent", "upper", "trim", "transliterate"]


class Pipeline(NamedTuple):
    """`non_ascii_steps` run first, only on names that have a non-ASCII character."""

    non_ascii_steps: tuple[Step, ...]
    common_steps: tuple[Step, ...]


ACCENTED_SCRIPTS = r"\p{Latin}\p{Greek}"  # The scripts whose diacritics are stripped.
WORD_CHARACTERS = r"\p{L}\p{M}\p{N}"

# Letters that have no decomposition, in upper case. The last two lines are those that Polars
# expands in upper case and DuckDB does not.
LETTER_EXPANSIONS = {
    **dict(zip("ØĐÐŁĿĦŦŊƗƵǤɃɄ", "ODDLLHTNIZGBU", strict=True)),
    **{"Æ": "AE", "Œ": "OE", "Þ": "TH", "Ĳ": "IJ", "Ǆ": "DZ", "Ǳ": "DZ", "Ǉ": "LJ", "Ǌ": "NJ"},
    **{"Ё": "Е", "Ѐ": "Е", "Ѝ": "И"},
    "ẞ": "SS",
    **{letter: letter.upper() for letter in "ŉẚﬀﬁﬂﬃﬄﬅﬆևﬓﬔﬕﬖﬗ"},
}

# Full-width and half-width characters, and Arabic presentation forms.
_COMPATIBILITY_MAP = {
    chr(code): normalized
    for code in (*range(0xFF01, 0xFFE0), *range(0xFE70, 0xFEFD))
    if len(normalized := unicodedata.normalize("NFKC", chr(code))) == 1
}
# The digits of Arabic, Persian, Devanagari, Bengali and Thai, by the code point of their zero.
_COMPATIBILITY_MAP |= {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50) for n in range(10)}
FOLD_COMPATIBILITY_FORMS = Translate("".join(_COMPATIBILITY_MAP), "".join(_COMPATIBILITY_MAP.values()))
# Optional in Hebrew, Arabic and Syriac: vowel points, and the tatweel (elongation character).
STRIP_VOWEL_POINTS = Replace(
    r"[\x{591}-\x{5BD}\x{5BF}\x{5C1}\x{5C2}\x{5C4}\x{5C5}\x{5C7}"
    r"\x{610}-\x{61A}\x{640}\x{64B}-\x{65F}\x{670}\x{6D6}-\x{6DC}\x{730}-\x{74A}]"
)
FOLD_ALEFS = Replace(r"[\x{622}\x{623}\x{625}\x{671}]", "\N{ARABIC LETTER ALEF}")
EXPAND_LAM_ALEFS = Replace(r"[\x{FEF5}-\x{FEFC}]", "\N{ARABIC LETTER LAM}\N{ARABIC LETTER ALEF}")
# Unicode counts these as letters: the modifier apostrophes, the okina, and the saltillo.
FOLD_APOSTROPHES = Replace(r"[\x{2B9}-\x{2BF}\x{2C8}\x{2CA}\x{2CB}\x{2EE}\x{A78B}\x{A78C}]", "'")
FOLD_SPACING_ACCENTS = Replace(r"[`\x{B4}]", "'")
EXPAND_ROMAN_NUMERALS = Expand(
    tuple((chr(code), unicodedata.normalize("NFKC", chr(code))) for code in range(0x2160, 0x216C))
)
NON_LEGACY_STEPS = (
    FOLD_COMPATIBILITY_FORMS,
    EXPAND_ROMAN_NUMERALS,
    STRIP_VOWEL_POINTS,
    FOLD_ALEFS,
    EXPAND_LAM_ALEFS,
    FOLD_APOSTROPHES,
    FOLD_SPACING_ACCENTS,
)

NON_ASCII_STEPS: tuple[Step, ...] = (
    FOLD_COMPATIBILITY_FORMS,
    Replace(r"[\p{Cf}\x{34F}\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]"),  # Zero width.
    "compose",
    FOLD_SPACING_ACCENTS,
    Replace(r"\p{Sk}", " "),  # Spacing accents, some of which are in the Greek script.
    "unaccent",
    Replace(r"(\p{Cyrillic})[\x{300}\x{301}]+", r"\1"),  # Stress marks.
    "upper",
    Expand(tuple(LETTER_EXPANSIONS.items())),
    EXPAND_ROMAN_NUMERALS,
    "compose",
    STRIP_VOWEL_POINTS,
    FOLD_ALEFS,
    EXPAND_LAM_ALEFS,
    FOLD_APOSTROPHES,
)

# A single space is not matched, so most names are unchanged. WORD_CHARACTERS appears only once because DuckDB takes
# a millisecond to compile it, for every preset, in each query that uses the macro.
SPLIT_WORDS: tuple[Step, ...] = (Replace(f"(?: *[^{WORD_CHARACTERS} ])+ *|  +", " "), "trim")

COLLAPSE_SPACES: tuple[Step, ...] = (Replace("  +", " "), "trim")
STRIP_SPACES = Replace(" ")
STRIP_APOSTROPHES = Replace(r"['`\x{2018}\x{2019}\x{201B}\x{2032}]")

# Each word gets its own leading and trailing space, so that " WORD " matches whole words with no lookaround.
PAD_WORDS: tuple[Step, ...] = (Replace(" ", "  "), Replace("^(.)", r" \1"), Replace("(.)$", r"\1 "))


def build_alternation(words: Iterable[str]) -> str:
    """Return a pattern that matches any of `words`, longest first."""
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


def escape_regex(text: str) -> str:
    return "".join(rf"\x{{{ord(character):X}}}" for character in text)


def build_stop_word_steps(stop_words: Iterable[str]) -> tuple[Step, ...]:
    """Drop `stop_words` from a folded name, unless it has no other word."""
    pattern = f" {build_alternation(stop_words).replace(' ', '  ')} "
    return (*PAD_WORDS, Replace(f"^((?:{pattern})+)$|{pattern}", r"\1"), *COLLAPSE_SPACES)

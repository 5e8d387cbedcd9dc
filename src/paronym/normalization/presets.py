"""The named normalization presets, as data."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from paronym.normalization import legal_forms, regional_forms
from paronym.normalization.rules import LegacyCompanies
from paronym.normalization.steps import (
    COLLAPSE_SPACES,
    SPLIT_WORDS,
    STRIP_APOSTROPHES,
    STRIP_SPACES,
    WORD_CHARACTERS,
    Replace,
    Step,
    build_alternation,
    build_stop_word_steps,
)


class Preset(NamedTuple):
    """The steps for an upper-case name. Custom replacements and stop words apply between the two groups."""

    tokenize_steps: tuple[Step, ...] = SPLIT_WORDS  # They output words separated by single spaces.
    final_steps: tuple[Step, ...] = ()


def _build_initials_steps(letter: str) -> tuple[Step, ...]:
    initials = rf"({letter})\.({letter})" + rf"(?:\.({letter}))?" * 5
    step = Replace(f"(^|[^{WORD_CHARACTERS}]){initials}([^{WORD_CHARACTERS}]|$)", r"\1\2\3\4\5\6\7\8\9")
    return (step, step)  # Twice, because a match consumes the delimiter that starts the next one.


_FRENCH_STOP_WORDS = "D DE DU DES L LE LA LES SAINT SAINTE SAINTS SAINTES SUR AU AUX EN ET SOUS"

# A registry tag follows a space (" /DE"), is closed ("/NEW/"), or is a short code after a complete
# word ("CORP/DE"). So AC/DC and SMITH/JONES are unchanged.
STRIP_REGISTRY_TAGS = (
    Replace(r"([^ /\\])(?: +[/\\] ?[A-Z]{2,4}| *[/\\] *[A-Z]{2,}(?: [A-Z]+)? *[/\\])+[ /\\]*$", r"\1"),
    Replace(r"([A-Z.]{3}| CO| LP)(?:[/\\] ?(?:[A-Z]{2}|NEW|ADR))+ *$", r"\1"),
)
# The "companies" preset of paronym 0.1.
LEGACY_COMPANY_STEPS = (
    *STRIP_REGISTRY_TAGS,
    *_build_initials_steps(r"\p{L}"),
    *SPLIT_WORDS,
    Replace(f"(?: {build_alternation(legal_forms.LEGAL_FORMS)})+$"),
)
# At the start of a name, only the dots distinguish a legal form (N.V. Philips) from a word (NV Energy).
_MOVE_DUTCH_FORM_TO_END = Replace(r"^([BN])\. ?V\.? +(.+)", r"\2 \1V")
# Likewise, only the quotes distinguish AS "Latvenergo" from As You Sow.
_MOVE_BALTIC_FORM_TO_END = Replace(r'^(A[BS]) +["„“«](.+)', r"\2 \1")
_DOTTED_FORM_PATTERN = build_alternation(r"\. ?".join(form) for form in regional_forms.DOTTED_FORMS)
# It cannot follow another initial, so S. C. A. is one form.
STRIP_DOTTED_FORM = Replace(rf"([^ ,.]|[^ ,.]{{2}}\.)[ ,]+({_DOTTED_FORM_PATTERN})\.? *$", r"\1")

# Tokenized names whose first word is initials rather than a legal form: CV SCIENCES, and CV STARR CO INC.
_GENERIC_WORD_PATTERN = build_alternation(regional_forms.GENERIC_WORDS.split())
INITIALS_WITH_GENERIC_WORDS = f"(?:PT|CV|UD|SIA|OU)(?: {_GENERIC_WORD_PATTERN})+$"
_FOREIGN_FORMS = "INC|INCORPORATED|CORP|CORPORATION|LLC|PLLC|LLP|LP|PLC|GMBH"
# PT needs stronger evidence, as in PT SMART CORPORATION TBK and PT SINAR CO LTD, which are Indonesian.
INITIALS_WITH_FOREIGN_FORM = (
    f"PT .+ (?:{_FOREIGN_FORMS})$|(?:CV|UD|SIA|OU) .+ (?:{_FOREIGN_FORMS}|CO|COMPANY|LTD|LIMITED)(?: |$)"
)

_TITLES = "MR MRS MS MISS MX DR PROF PROFESSOR REV REVEREND SIR DAME CAPT SGT MME MLLE SRTA"
_DOTTED_TITLES = "COL FR GEN HON LT SR SRA"  # Without the dot, these are names or initials.
_DELIMITERS = r"\p{Zs}\t.()"
_TITLE_PATTERN = (
    rf"(?:{build_alternation(_TITLES.split())}[{_DELIMITERS}]|{build_alternation(_DOTTED_TITLES.split())}\.)"
)
# A title is never followed by a comma, so the surname in "Sir, Anna" is kept.
_STRIP_TITLES = Replace(f"^(?:[{_DELIMITERS}]*{_TITLE_PATTERN})+[{_DELIMITERS}]*([^{_DELIMITERS},])", r"\1")
_SUFFIX_PATTERN = r"(?:JR|SR|JNR|SNR|III|ESQ|PH\.? ?D|DDS|DVM|CPA)"
_STRIP_SUFFIXES = Replace(f"([^{_DELIMITERS},])(?:[{_DELIMITERS},]+{_SUFFIX_PATTERN})+([{_DELIMITERS},]|$)", r"\1\2")
_AMBIGUOUS_SUFFIX_PATTERN = "(?: (?:II|IV|MD|M D))+$"  # Ii and Iv are also surnames, and Md a given name.


@lru_cache(typed=True)
def get_preset(name: str) -> Preset:
    """Return the preset `name`, which cannot be "none"."""
    match name:
        case "fr_places":
            return Preset(final_steps=build_stop_word_steps(_FRENCH_STOP_WORDS.split()))
        case LegacyCompanies():
            return Preset(_build_company_tokenize_steps(legal_forms.CJK_FORMS), _build_legacy_legal_form_steps())
        case "companies":
            return Preset(build_company_steps(STRIP_DOTTED_FORM), _build_legal_form_steps())
        case "people":
            strip_suffix = Replace(f"( [^ ]{{2,}}?){_AMBIGUOUS_SUFFIX_PATTERN}", r"\1")
            return Preset((STRIP_APOSTROPHES, _STRIP_SUFFIXES, _STRIP_TITLES, *SPLIT_WORDS), (strip_suffix,))
        case "surnames":
            final_steps = (Replace(_AMBIGUOUS_SUFFIX_PATTERN), STRIP_SPACES)
            return Preset((STRIP_APOSTROPHES, _STRIP_SUFFIXES, *SPLIT_WORDS), final_steps)
        case "codes":
            return Preset(final_steps=(STRIP_SPACES,))
        case "latin":  # A soft sign or an ayin transliterates to an apostrophe inside a word.
            return Preset((*SPLIT_WORDS, "transliterate", "upper", Replace("[^A-Z0-9 ]"), *COLLAPSE_SPACES))
    return Preset()


def build_company_steps(*punctuation_steps: Step) -> tuple[Step, ...]:
    """Tokenize a company name, keeping its legal form unless `punctuation_steps` strip it."""
    unspaced_forms = [*legal_forms.CJK_FORMS, *regional_forms.UNSPACED_FORMS.split()]
    return _build_company_tokenize_steps(unspaced_forms, *punctuation_steps, _MOVE_BALTIC_FORM_TO_END)


def _build_company_tokenize_steps(unspaced_forms: Iterable[str], *punctuation_steps: Step) -> tuple[Step, ...]:
    """`punctuation_steps` run while the name still has its periods and quotes. AND is dropped because & is."""
    split_unspaced_forms = Replace(f"({build_alternation(unspaced_forms)})", r" \1 ")
    legal_form_steps = (*punctuation_steps, _MOVE_DUTCH_FORM_TO_END, split_unspaced_forms)
    join_initials = _build_initials_steps(r"[A-Z\x{100}-\x{1FFF}]")  # Alphabetic scripts; compiles faster than \p{L}.
    strip_stop_words = Replace("^THE | THE$|( )AND ", r"\1")
    return (STRIP_APOSTROPHES, *STRIP_REGISTRY_TAGS, *legal_form_steps, *join_initials, *SPLIT_WORDS, strip_stop_words)


def _build_legal_form_steps() -> tuple[Step, ...]:
    """Strip legal forms. Each pattern includes the separating space, so at least one word remains."""
    suffix = build_alternation(legal_forms.get_suffix_forms() | regional_forms.SUFFIX_FORMS)
    last_word = build_alternation(legal_forms.get_last_word_forms() | regional_forms.LAST_WORD_FORMS)
    prefix = build_alternation(legal_forms.PREFIX_FORMS | regional_forms.PREFIX_FORMS)
    modifier = build_alternation(regional_forms.PREFIX_MODIFIERS)
    # There is no lookahead, so "_" marks a name whose first word is to be kept. To save a pass over the names,
    # this step also strips the Romanian SC, which is a legal form only before SRL or SA.
    mark_first_word = Replace(f"^SC (.+ (?:SRL|SA))$|^({INITIALS_WITH_FOREIGN_FORM})", r"_\1\2")
    strip_prefix = Replace(f"^_|^({INITIALS_WITH_GENERIC_WORDS})|^{prefix} (?:{modifier} )*", r"\1")
    return mark_first_word, _build_suffix_step(suffix, last_word), strip_prefix


def _build_legacy_legal_form_steps() -> tuple[Step, ...]:
    """Strip the legal forms of paronym 0.2."""
    suffix = build_alternation(legal_forms.get_suffix_forms())
    last_word = build_alternation(legal_forms.get_last_word_forms())
    prefix = build_alternation(legal_forms.PREFIX_FORMS)
    return _build_suffix_step(suffix, last_word), Replace(f"^{prefix} ")


def _build_suffix_step(suffix: str, last_word: str) -> Step:
    return Replace(f"(?: {suffix})+(?: {last_word})?$| {last_word}$")

"""Compile normalization rules to a pipeline of steps, and a pipeline to a Polars expression."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce

import polars as pl
lazy from anyascii import anyascii

from paronym.errors import check_choice
from paronym.normalization import legal_forms, regional_forms
from paronym.normalization.presets import (
    INITIALS_WITH_FOREIGN_FORM,
    INITIALS_WITH_GENERIC_WORDS,
    LEGACY_COMPANY_STEPS,
    STRIP_DOTTED_FORM,
    STRIP_REGISTRY_TAGS,
    Preset,
    build_company_steps,
    get_preset,
)
from paronym.normalization.rules import PRESET_NAMES, LegacyRules, Normalization, Rules
from paronym.normalization.steps import (
    ACCENTED_SCRIPTS,
    NON_ASCII_STEPS,
    NON_LEGACY_STEPS,
    PAD_WORDS,
    SPLIT_WORDS,
    STRIP_APOSTROPHES,
    Expand,
    Pipeline,
    Replace,
    Step,
    Translate,
    build_alternation,
    build_stop_word_steps,
    escape_regex,
)


def normalize(column: str | pl.Expr, rules: Normalization = "fold") -> pl.Expr:
    """Normalize a column of names, as paronym's functions do before comparing them.

    Parameters
    ----------
    column : str or polars.Expr
        The column's name, or an expression.
    rules : str or Rules
        "fold" converts to upper case and removes accents and punctuation. "fr_places" also drops French
        stop words, "companies" legal forms, and "people" titles and suffixes. "surnames" writes a surname as one
        word, as a census does. "codes" keeps only letters and digits. "latin" transliterates every script to ASCII.
        "none" only applies Unicode composition (NFC). Pass a `pn.Rules` for custom rules.

    Returns
    -------
    polars.Expr
        For use in `select` or `with_columns`. It is native, except for "latin", which calls Python.

    Examples
    --------
    >>> import polars as pl
    >>> import paronym as pn
    >>> pl.DataFrame({"name": ["Œuf & Co., Ltd."]}).select(pn.normalize("name", "companies")).item()
    'OEUF'
    """
    return _apply_pipeline(column, build_pipeline(rules))


def legal_form(column: str | pl.Expr) -> pl.Expr:
    """Extract each company's legal form, such as INC or LTD.

    Parameters
    ----------
    column : str or polars.Expr
        The column's name, or an expression.

    Returns
    -------
    polars.Expr
        The name's last legal form in abbreviated spelling, or else its leading one. It is ""
        if there is none, so it can be used in `by=`.

    Examples
    --------
    >>> import polars as pl
    >>> import paronym as pn
    >>> pl.DataFrame({"name": ["Acme Limited"]}).select(pn.legal_form("name")).item()
    'LTD'
    """
    name = _apply_pipeline(column, Pipeline(NON_ASCII_STEPS, ("upper", *build_company_steps())))
    trailing_forms = legal_forms.get_suffix_forms() | legal_forms.get_last_word_forms()
    trailing_forms |= regional_forms.SUFFIX_FORMS | regional_forms.LAST_WORD_FORMS
    leading_forms = legal_forms.PREFIX_FORMS | regional_forms.PREFIX_FORMS
    trailing, leading = build_alternation(trailing_forms), build_alternation(leading_forms)
    initials = f"{INITIALS_WITH_GENERIC_WORDS}|{INITIALS_WITH_FOREIGN_FORM}"
    pattern = f"^.*? ({trailing})$|^(?:{initials}).*|^({leading}) .*|^.*"
    form = name.str.replace(pattern, "${1}${2}").replace(trailing_forms | leading_forms)
    punctuated_name = _apply_pipeline(column, Pipeline(NON_ASCII_STEPS, ("upper", *STRIP_REGISTRY_TAGS)))
    return punctuated_name.str.extract(STRIP_DOTTED_FORM.pattern, 2).str.replace_all("[. ]", "").fill_null(form)


def build_pipeline(rules: Normalization) -> Pipeline:
    if isinstance(rules, LegacyRules):
        return _build_legacy_pipeline(rules.rules)
    if isinstance(rules, Rules):
        return _build_custom_pipeline(rules, get_preset(rules.base))
    check_choice("normalize rules", rules, PRESET_NAMES)
    if rules == "none":
        return Pipeline(("compose",), ())
    tokenize_steps, final_steps = get_preset(rules)
    return Pipeline(NON_ASCII_STEPS, ("upper", *tokenize_steps, *final_steps))


def _build_legacy_pipeline(rules: str | Rules) -> Pipeline:
    non_ascii_steps, common_steps = build_pipeline(rules)
    if rules == "companies":
        common_steps = ("upper", *LEGACY_COMPANY_STEPS)
    return Pipeline(tuple(step for step in non_ascii_steps if step not in NON_LEGACY_STEPS), common_steps)


@lru_cache
def _build_custom_pipeline(rules: Rules, base: Preset) -> Pipeline:
    tokenize_steps, final_steps = base
    deletion_steps = _build_deletion_steps(rules.delete)
    non_ascii_steps = ("compose", *deletion_steps, *NON_ASCII_STEPS) if deletion_steps else NON_ASCII_STEPS
    folding = Pipeline(non_ascii_steps, ("upper", *deletion_steps, *tokenize_steps))

    old_words = _fold_words((old for old, _ in rules.replace), folding)
    new_words = _fold_words((new for _, new in rules.replace), folding)
    # A key that folding would erase, such as "&", is replaced before folding.
    symbol_steps = [
        Replace(escape_regex(key), f" {replacement} ")
        for (key, _), word, replacement in zip(rules.replace, old_words, new_words, strict=True)
        if key and not word
    ]
    # A replacement is delimited by "_" so that no later replacement rewrites it.
    word_steps = [
        Replace(f" {word.replace(' ', '  ')} ", f"_{replacement.replace(' ', '_')}_")
        for word, replacement in sorted(zip(old_words, new_words, strict=True), key=lambda pair: -len(pair[0]))
        if word
    ]
    steps: list[Step] = ["upper", *deletion_steps, *symbol_steps, *tokenize_steps]
    if word_steps:
        steps += [*PAD_WORDS, *word_steps, *SPLIT_WORDS]
    if stop_words := sorted(filter(None, _fold_words(rules.stop_words, folding))):
        steps += build_stop_word_steps(stop_words)
    return Pipeline(non_ascii_steps, (*steps, *final_steps))


def _build_deletion_steps(characters: str) -> tuple[Step, ...]:
    """Delete `characters` case-insensitively. An apostrophe matches every apostrophe variant."""
    if not characters:
        return ()
    deletion = Replace(f"(?i)[{escape_regex(characters)}]")
    return (deletion, STRIP_APOSTROPHES) if "'" in characters else (deletion,)


def _fold_words(words: Iterable[str], pipeline: Pipeline) -> list[str]:
    frame = pl.DataFrame({"word": list(words)}, schema={"word": pl.String})
    return frame.select(_apply_pipeline("word", pipeline)).to_series().to_list()


def to_text_expr(column: str | pl.Expr) -> pl.Expr:
    return (pl.selectors.by_name(column).as_expr() if isinstance(column, str) else column).cast(pl.String)


def _apply_pipeline(column: str | pl.Expr, pipeline: Pipeline) -> pl.Expr:
    text = to_text_expr(column)
    # ASCII names pass through the expensive non-ASCII steps as nulls.
    non_ascii: pl.Expr = pl.when(text.str.len_bytes() != text.str.len_chars()).then(text)
    text = reduce(_apply_step, pipeline.non_ascii_steps, non_ascii).fill_null(text)
    return reduce(_apply_step, pipeline.common_steps, text)


def _apply_step(text: pl.Expr, step: Step) -> pl.Expr:
    match step:
        case Replace(pattern, replacement):
            return text.str.replace_all(pattern, re.sub(r"\\(\d)", r"${\1}", replacement))
        case Translate(old, new):
            return text.str.replace_many(list(old), list(new))
        case "compose":
            return text.str.normalize("NFC")
        case "unaccent":
            accented_letter = rf"([{ACCENTED_SCRIPTS}])\p{{M}}+"
            return text.str.normalize("NFD").str.replace_all(accented_letter, "$1").str.normalize("NFC")
        case "upper":
            return text.str.to_uppercase()
        case Expand(expansions):
            return text.str.replace_many(dict(expansions))
        case "trim":
            return text.str.strip_chars(" ")
        case "transliterate":
            return text.map_batches(transliterate_to_ascii, pl.String, is_elementwise=True)


def transliterate_to_ascii(texts: pl.Series) -> pl.Series:
    non_ascii = texts.set(texts.str.len_bytes() == texts.str.len_chars(), None)
    return map_distinct(non_ascii, anyascii).fill_null(texts)


def map_distinct(texts: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    return texts.replace(distinct, pl.Series([function(text) for text in distinct.to_list()], dtype=pl.String))

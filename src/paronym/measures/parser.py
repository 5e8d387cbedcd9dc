"""The parser of a measure's text form. It never evaluates the text as code."""

import re
from dataclasses import fields, replace
from typing import Any

import polars as pl

from paronym.errors import InvalidParameterError, check_choice
from paronym.measures import grams, sequences, tokens
from paronym.measures.base import Measure
from paronym.measures.blend import Blend
from paronym.measures.characters import edit_distance, jaro
from paronym.measures.geo import Geo

# Every measure with a text form. Of two with the same name, the first that accepts all the options is used.
MEASURES: list[type[Measure]] = [
    edit_distance.Levenshtein,
    edit_distance.OSA,
    edit_distance.Damerau,
    edit_distance.CharacterHamming,
    edit_distance.LCS,
    edit_distance.LCP,
    edit_distance.RLCP,
    jaro.Jaro,
    jaro.JaroWinkler,
    grams.Cosine,
    grams.Jaccard,
    grams.QGram,
    grams.TfIdf,
    tokens.TokenSort,
    tokens.TokenSet,
    sequences.OM,
    sequences.OMSpell,
    sequences.OMTransitions,
    sequences.Hamming,
    sequences.DHD,
    sequences.Chi2,
    sequences.Euclid,
    sequences.SVRSpell,
    Geo,
]
MEASURE_PRESETS = {"toponym": "0.5*cosine(q=3) + 0.5*levenshtein(norm=mean)"}

_NUMBER_PATTERN = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUOTED_PATTERN = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_TERM_PATTERN = re.compile(
    rf"\s*(?:({_NUMBER_PATTERN})\s*\*\s*)?(\w+)\s*(?:\(((?:{_QUOTED_PATTERN}|[^()'\"])*)\))?\s*(\+(?!\s*$)|$)"
)
_ARGUMENT_PATTERN = re.compile(rf"\s*(\w+)\s*=\s*({_QUOTED_PATTERN}|[^,'\"]*[^,'\"\s])\s*(?:,|$)")
_NORM_ALIASES = {"maxdist": "max"}


def choose_default_measure(values: pl.Series) -> str:
    return "lcs(norm=max)" if values.dtype == pl.List else "tfidf(q=3, pad=true)"


def parse_measure(text: str | Measure, tables: list[pl.DataFrame] | None = None) -> Measure:
    """Parse a measure such as "0.7*jaro_winkler + 0.3*levenshtein(on=city, norm=max)".

    `tables` are the frames that the occurrences of `costs=table` refer to, in order.
    """
    if isinstance(text, Measure):
        return text
    if not isinstance(text, str) or not text.strip():
        raise InvalidParameterError(f'measure must be a string such as "levenshtein", got {text!r}')
    terms: list[tuple[float, Measure]] = []
    for weight, name, arguments, _ in _match_all(_TERM_PATTERN, text, "0.5*cosine(q=3) + 0.5*levenshtein"):
        check_choice("measure", name.lower(), [*dict.fromkeys(measure.name for measure in MEASURES), *MEASURE_PRESETS])
        term = _parse_term(name.lower(), arguments or "", tables or [])
        terms += [(float(weight or 1) * part_weight, part) for part_weight, part in term.terms]
    if not (terms := [term for term in terms if term[0]]):
        raise InvalidParameterError(f'measure="{text}" requires a term with a positive weight')
    return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else Blend(tuple(terms))


def collect_cost_tables(measure: Measure) -> list[pl.DataFrame]:
    costs = (getattr(term, "costs", None) for _, term in measure.terms)
    return [table for table in costs if isinstance(table, pl.DataFrame)]


def _match_all(pattern: re.Pattern[str], text: str, example: str) -> list[tuple[str, ...]]:
    matches, offset = [], 0
    while remainder := text[offset:].strip():
        if not (match := pattern.match(text, offset)):
            raise InvalidParameterError(f'cannot parse measure at "{remainder}"; expected syntax like "{example}"')
        matches.append(match.groups())
        offset = match.end()
    return matches


def _parse_term(name: str, arguments: str, tables: list[pl.DataFrame]) -> Measure:
    signatures = {measure: [field.name for field in fields(measure)] for measure in MEASURES if measure.name == name}
    option_names = dict.fromkeys(["on", *(option for options in signatures.values() for option in options)])
    options: dict[str, Any] = {}
    for key, text in _match_all(_ARGUMENT_PATTERN, arguments, "cosine(q=3, pad=true)"):
        check_choice(f"option of {name}", key, option_names)
        options[key] = tables.pop(0) if (key, text) == ("costs", "table") and tables else _parse_option_value(key, text)
    if name not in MEASURE_PRESETS:
        return next(measure for measure in signatures if set(options) <= set(signatures[measure]))(**options)
    parts = parse_measure(MEASURE_PRESETS[name]).terms
    return Blend(tuple((weight, replace(term, **options)) for weight, term in parts))


def _parse_option_value(key: str, text: str) -> object:
    if text[0] in "'\"":
        text = text[1:-1].replace(text[0] * 2, text[0])
    if key in ("on", "lat", "lon"):
        return text
    if key == "norm":
        return _NORM_ALIASES.get(text.lower(), text.lower())
    if re.fullmatch(f"-?{_NUMBER_PATTERN}", text):
        return int(text) if text.isdecimal() else float(text)
    return {"true": True, "false": False}.get(text.lower(), text if "." in text else text.lower())

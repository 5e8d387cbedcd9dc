"""The types that `normalize=` accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from paronym.errors import InvalidParameterError, check_choice

BasePreset = Literal["fold", "fr_places", "companies", "people", "surnames", "codes", "latin"]
PRESET_NAMES = ("none", *get_args(BasePreset))


@dataclass(frozen=True, init=False)
class Rules:
    """Custom rules for `normalize=`: fold a name, replace whole words, then drop stop words.

    The words in the rules are folded too, so their case and accents do not matter.

    Parameters
    ----------
    stop_words : list of str
        Words to drop. A name that consists only of stop words keeps them.
    replace : dict
        Maps a word, a phrase or a symbol such as "&" to its replacement.
    base : str
        The preset to extend; any except "none". `replace` and `stop_words` apply before it drops legal
        forms, stop words or spaces.
    delete : str
        Characters to delete first, leaving no space, such as "-." to make X-RAY and XRAY equal.

    Examples
    --------
    >>> import polars as pl
    >>> import paronym as pn
    >>> rules = pn.Rules(stop_words=["the"], replace={"St.": "Saint", "&": "and"})
    >>> pl.select(pn.normalize(pl.lit("The St. George & Dragon"), rules)).item()
    'SAINT GEORGE AND DRAGON'
    >>> rules = pn.Rules(stop_words=["holdings"], base="companies", delete="-")
    >>> pl.select(pn.normalize(pl.lit("Wal-Mart Holdings, Inc."), rules)).item()
    'WALMART'
    """

    stop_words: tuple[str, ...]
    replace: tuple[tuple[str, str], ...]
    base: BasePreset
    delete: str

    def __init__(
        self,
        stop_words: Iterable[str] = (),
        replace: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        *,
        base: BasePreset = "fold",
        delete: str = "",
    ) -> None:
        if isinstance(stop_words, str):
            raise InvalidParameterError(f"stop_words={stop_words!r} must be a list of words, such as {[stop_words]}")
        if base == "none":
            raise InvalidParameterError('base="none" is not supported, because Rules always fold; use base="fold"')
        check_choice("base", base, get_args(BasePreset))
        if not isinstance(delete, str):
            raise InvalidParameterError(f'delete={delete!r} must be one string of characters, such as "-."')
        object.__setattr__(self, "stop_words", tuple(sorted(stop_words)))
        object.__setattr__(self, "replace", tuple(sorted(dict(replace).items())))
        object.__setattr__(self, "base", base)
        object.__setattr__(self, "delete", "".join(sorted(set(delete))))


class LegacyCompanies(str):
    """The preset name "companies" with the legal forms of paronym 0.2, for queries against the names that it stored.

    It equals "companies", so that a caller may repeat `normalize="companies"` with a loaded index or model.
    A cache must therefore distinguish it by type.
    """


@dataclass(frozen=True)
class LegacyRules:
    """Rules with the folding of paronym 0.1, for queries against the names that it stored."""

    rules: str | Rules


Normalization = str | Rules | LegacyRules

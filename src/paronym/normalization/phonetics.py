"""Phonetic encoding (Soundex, Metaphone, NYSIIS, Match Rating Approach), by jellyfish."""

from functools import partial
from typing import Literal, get_args

import polars as pl
lazy import jellyfish

from paronym.errors import check_choice
from paronym.normalization.expression import map_distinct, normalize, to_text_expr

PhoneticKey = Literal["soundex", "metaphone", "nysiis", "match_rating"]


def phonetic(column: str | pl.Expr, key: PhoneticKey = "soundex") -> pl.Expr:
    """Compute each name's phonetic key, which similar-sounding names share, for use in `by=`.

    A name is transliterated, and its letters are read as one word, so O'Brien and Obrien have the same key.
    The keys were designed for English, and are coarse for other languages.

    Parameters
    ----------
    column : str or polars.Expr
        The column's name, or an expression.
    key : {"soundex", "metaphone", "nysiis", "match_rating"}
        The algorithm. Soundex produces the largest blocks.

    Returns
    -------
    polars.Expr
        The key as a string; null if the name is null or has no letters.

    Examples
    --------
    >>> import polars as pl
    >>> import paronym as pn
    >>> pl.DataFrame({"name": ["Müller", "Miller", "Мюллер"]}).select(pn.phonetic("name"))["name"].to_list()
    ['M460', 'M460', 'M460']
    """
    check_choice("phonetic key", key, get_args(PhoneticKey))
    return to_text_expr(column).map_batches(partial(_encode_phonetic_keys, key=key), pl.String)


def _encode_phonetic_keys(names: pl.Series, key: PhoneticKey) -> pl.Series:
    encode = jellyfish.match_rating_codex if key == "match_rating" else getattr(jellyfish, key)
    distinct = names.drop_nulls().unique()
    letters = pl.select(normalize(pl.lit(distinct), "latin").str.replace_all("[^A-Z]", "")).to_series()
    return names.replace(distinct, map_distinct(letters.replace("", None), encode))

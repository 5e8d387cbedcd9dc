"""Escaping against formula injection (CSV injection), so that a spreadsheet opens text as text."""

import polars as pl

# After a sign, a formula needs an operator or a call, so -5, +44 (0) 20 7946 and -HEIM do not match.
_FORMULA_PATTERN = r"""\s*(?:[=@]|[+-](?s:.*)(?:[=+*/^&|!<>@"\[]|\p{L}[\w.]*\s*\())"""


def escape_formulas(text: pl.Expr) -> pl.Expr:
    """Prefix each formula with an apostrophe, even if it already has some, so that escaping is reversible."""
    return text.str.replace(f"^'*{_FORMULA_PATTERN}", "'$0")


def strip_formula_escapes(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():  # Much faster than the regex.
        return text
    return text.str.replace(f"^'('*{_FORMULA_PATTERN})", "$1")

"""Normalize a single name with Python's `re`, which makes `Index.nearest` 6.6 to 8.6 times as fast as Polars does.

Polars recompiles the patterns on each call. It still handles all but short printable ASCII, where the engines agree.
"""

import re
from functools import lru_cache

import polars as pl

from paronym.normalization.expression import build_pipeline, normalize
from paronym.normalization.rules import Rules
from paronym.normalization.steps import Replace

MAX_SCALAR_LENGTH = 100  # `re` backtracks, so a long run of legal forms or spaces could be very slow.

# The ASCII subset of each Unicode category. Patterns use these only inside character classes.
ASCII_CLASS_RANGES = {"L": "A-Za-z", "M": "", "N": "0-9", "Zs": " "}


def normalize_scalar(name: str, rules: str | Rules) -> str:
    if len(name) <= MAX_SCALAR_LENGTH and (normalized := _try_normalize_ascii(name, rules)) is not None:
        return normalized
    return pl.DataFrame({"name": [name]}).select(normalize("name", rules)).item()


def _try_normalize_ascii(name: str, rules: str | Rules) -> str | None:
    """Return None if `name` has a character outside printable ASCII, or a step introduces one."""
    for step in build_pipeline(rules).common_steps:
        if not (name.isascii() and name.isprintable()):
            return None
        match step:
            case Replace(pattern, replacement):
                name = _compile_pattern(pattern).sub(replacement, name)
            case "upper":
                name = name.upper()
            case "trim":
                name = name.strip(" ")
            case "transliterate":
                pass
            case _:
                return None
    return name if name.isascii() else None


@lru_cache(maxsize=1024)
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    pattern = re.sub(r"\\p\{(\w+)\}", lambda match: ASCII_CLASS_RANGES[match[1]], pattern)
    return re.compile(re.sub(r"\\x\{(\w+)\}", lambda match: rf"\U{int(match[1], 16):08X}", pattern))

"""The task type and the text corruptions that the simulators share."""

import random
from typing import NamedTuple

import polars as pl

KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


class Task(NamedTuple):
    """One table to deduplicate (`right` is None), or two tables to match."""

    left: pl.DataFrame
    right: pl.DataFrame | None


def _build_adjacent_keys() -> dict[str, str]:
    """Map each letter and digit to its neighbours on a QWERTY keyboard."""
    positions = {
        key: (row_index, column_index + row_index / 3)  # each row is offset to the right
        for row_index, keys in enumerate(KEYBOARD_ROWS)
        for column_index, key in enumerate(keys)
    }
    # Digits get a distant row, so that a mistyped digit is another digit.
    positions |= {key: (-2, column_index) for column_index, key in enumerate("1234567890")}
    return {
        key: "".join(
            other
            for other, (other_y, other_x) in positions.items()
            if other != key and abs(other_y - y) <= 1 and abs(other_x - x) < 1.1
        )
        for key, (y, x) in positions.items()
    }


ADJACENT_KEYS = _build_adjacent_keys()


def add_typo(text: str, rng: random.Random) -> str:
    """Return `text` with one adjacent-key, doubling, omission or transposition error.

    A `text` with fewer than two letters or digits is returned unchanged.
    """
    indices = [index for index, character in enumerate(text) if character.isalnum()]
    if len(indices) < 2:
        return text
    # Typists seldom get the first character wrong.
    index = indices[0] if rng.random() < 0.03 else rng.choice(indices[1:])
    before, character, after = text[:index], text[index], text[index + 1 :]
    adjacent_key = rng.choice(ADJACENT_KEYS.get(character.lower(), character))
    if character.isupper():
        adjacent_key = adjacent_key.upper()

    candidates = [
        (3.0, before + adjacent_key + after),
        (1.0, before + character + adjacent_key + after),
        (1.5, before + character * 2 + after),
        (3.0, before + after),
    ]
    if after[:1].isalnum():
        candidates.append((2.5, before + after[0] + character + after[1:]))
    weights, typos = zip(*(pair for pair in candidates if pair[1] != text), strict=True)
    return rng.choices(typos, weights)[0]

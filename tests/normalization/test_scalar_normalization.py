"""`normalize_scalar`, the single-value path of `pn.normalize`."""

import random

import polars as pl
import pytest

import paronym as pn
from paronym.normalization import PRESET_NAMES
from paronym.normalization.scalar import normalize_scalar

WORDS = "the and of inc co ltd l.l.c. s.a. de n.v. b.v /de/ /new dr mr. sr. jr ph.d md ii saint sur o'neil x é acme 14"
CUSTOM_RULES = [
    pn.Rules(["of", "saint sur"], {"&": "and", "x": "Ж", "co ltd": "company"}),
    pn.Rules(["acme"], {"dr": "doctor"}, base="companies", delete="-'x]^"),
]


@pytest.mark.parametrize("rules", [*PRESET_NAMES, *CUSTOM_RULES], ids=str)
def test_normalize_scalar_matches_normalize(rules):
    rng = random.Random(0)
    separators = [" "] * 60 + ["", ", ", ". ", "  "] * 8 + [chr(code) for code in range(32, 127)] + ["\n"]
    words = [word for word in WORDS.split() if word.isascii()] * 10 + WORDS.split()
    texts = ["".join(rng.choice(words) + rng.choice(separators) for _ in range(rng.randrange(6))) for _ in range(1000)]
    texts += [text.strip() for text in texts]
    expected = pl.DataFrame({"name": texts}).select(pn.normalize("name", rules))["name"].to_list()
    assert [normalize_scalar(text, rules) for text in texts] == expected

"""Seeded input generators for the property tests, and readers of the external reference data."""

import os
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import strategies as st

import paronym as pn

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared"
ALPHABETS = ["AB", "ACGT", "AEINRST  ", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AÉЖЙガ東京😀𐍈 "]
# One measure of each family: edit distance, Jaro, q-gram and blend.
REPRESENTATIVE_MEASURES = ["levenshtein", "jaro_winkler", "tfidf(q=3, pad=true)", "toponym"]


def mark_slow_except(values, fast_values):
    """Return `values` as pytest parameters, marked `slow` unless they are in `fast_values`."""
    return [pytest.param(value, marks=() if value in fast_values else pytest.mark.slow) for value in values]


def skip_outside_ci(reason):
    """Skip a test that cannot run here. CI must run them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def get_shared_path(name):
    """Return the path of a data file kept outside the repository, or skip the test if it is missing."""
    if not (SHARED / name).exists():
        skip_outside_ci(f"{name} is missing")
    return SHARED / name


def read_traminer_sequences(name):
    """Read the columns `id`, `weight` and `sequence` of the dataset `name`, "mvad" or "mvad_ragged"."""
    cells = pl.read_parquet(get_shared_path(f"reference/{name}_sequences.parquet")).sort("id", "position")
    return cells.group_by("id", "weight", maintain_order=True).agg(sequence="state")


def add_typos(rng, word, alphabet, edit_count):
    letters = list(word)
    for _ in range(edit_count):
        index = rng.randrange(len(letters))
        match rng.randrange(4):
            case 0:
                letters.insert(index, rng.choice(alphabet))
            case 1 if len(letters) > 1:
                del letters[index]
            case 2:
                letters[index : index + 2] = letters[index : index + 2][::-1]
            case _:
                letters[index] = rng.choice(alphabet)
    return "".join(letters)


def generate_names(seed, count, lengths=(1, 2, 3, 4, 5, 6, 8, 10, 13), family=6):
    """Generate `count` names in near-duplicate groups of about `family` names. Some are shorter than any q."""
    rng = random.Random(seed)
    alphabet = ALPHABETS[seed % len(ALPHABETS)]
    roots = ["".join(rng.choices(alphabet, k=rng.choice(lengths))) for _ in range(count // family + 1)]
    return [add_typos(rng, rng.choice(roots), alphabet, rng.randrange(4)) for _ in range(count)]


@st.composite
def draw_similar_names(draw, max_variants=25):
    """Draw groups of near-duplicate names that Hypothesis can shrink to a minimal failing example."""
    letters = st.sampled_from(draw(st.sampled_from(ALPHABETS)))
    roots = draw(st.lists(st.text(letters, min_size=1, max_size=14), min_size=1, max_size=4))
    splices = st.tuples(st.sampled_from(roots), st.integers(0, 14), st.integers(0, 2), st.text(letters, max_size=2))
    spliced = [
        root[:index] + inserted + root[index + deleted_count :]
        for root, index, deleted_count, inserted in draw(st.lists(splices, min_size=3, max_size=max_variants))
    ]
    return roots + [name for name in spliced if name]


def generate_sequences(seed, count, states=5, lengths=range(1, 14)):
    """Generate `count` state lists in which states repeat in runs, as in real sequences."""
    rng = random.Random(seed)
    result = []
    for _ in range(count):
        sequence = [f"s{rng.randrange(states)}"]
        for _ in range(rng.choice(lengths) - 1):
            sequence.append(sequence[-1] if rng.random() < 0.5 else f"s{rng.randrange(states)}")
        result.append(sequence)
    return result


def collect_distances(edges):
    """Return `edges` as {(source, target): distance}, and assert that no pair is duplicated."""
    rows = edges.pairs.collect().rows()
    assert len(rows) == len({row[:2] for row in rows}) == edges.count
    return {(source, target): distance for source, target, distance in rows}


TYPED_COLUMNS = ["name", "emails", "born", "lat", "lon", "code=1"]
# Each changes the matches of `generate_typed_people()` on TYPED_COLUMNS.
TYPED_OPTION_CASES = [
    {"types": {"code=1": "text", "name": "text"}},
    {"null_values": ["Jo Bloggs", "K-4821"]},
    {"must_agree": ["branch"]},
    {"must_agree": ["born", "branch"]},
]


def generate_typed_people(entity_count=40):
    """Generate two noisy rows for each entity, with text, list, date and float columns."""
    rng, rows = random.Random(0), []
    names = pn.datasets.people().select("given_name", "surname").drop_nulls().head(entity_count)
    for entity, (given_name, surname) in enumerate(names.rows()):
        born = date(1950, 1, 1) + timedelta(rng.randrange(20_000))
        lat, lon = rng.uniform(43, 50), rng.uniform(-1, 7)
        emails = [f"{given_name}{entity}@example.org", f"{surname}{entity}@example.com"]
        for _ in range(2):
            row = {
                "name": rng.choice([f"{given_name} {surname}"] * 3 + [f"{given_name} {surname[:-1]}", "Jo Bloggs"]),
                "emails": rng.sample(emails, rng.randrange(3)),
                "born": rng.choice([born, born, born, born + timedelta(1), None]),
                "lat": lat + rng.choice([0, 1e-4]),
                "lon": lon,
                "code=1": rng.choice([f"K-{1000 + 137 * entity}", "K-4821"]),
                "branch": rng.choice(["north", "north", "south", None]),
            }
            rows.append(row)
    return pl.DataFrame(rows)

"""Benchmark inputs, read from the data directory or generated from a seed."""

import random
from pathlib import Path

import polars as pl

import paronym as pn


def prepare_names(frame: pl.DataFrame, rules: str = "fold") -> pl.DataFrame:
    """Normalize and deduplicate the names, then shuffle them so that no tool benefits from sorted input."""
    names = frame.select(pn.normalize("name", rules)).unique().filter(pl.col("name") != "")
    return names.sort("name").sample(fraction=1, shuffle=True, seed=0)


def read_names(data_dir: Path, file_stem: str) -> pl.DataFrame:
    return prepare_names(pl.read_parquet(data_dir / f"{file_stem}.parquet"))


def sample_misspellings(names: pl.DataFrame, sample_size: int) -> pl.DataFrame:
    """Sample `sample_size` names, and apply one to three random edits to each."""
    rng, misspellings = random.Random(0), []
    for name in names["name"].sample(sample_size, seed=1):
        for _ in range(rng.randint(1, 3)):
            index, letter = rng.randrange(len(name)), rng.choice("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
            name = (
                name[:index] + rng.choice([letter, letter + name[index], name[index] * 2, ""]) + name[index + 1 :]
                or letter
            )
        misspellings.append(name)
    return pl.DataFrame({"name": misspellings})


def generate_strings(string_count: int, length: int, alphabet: str) -> pl.DataFrame:
    rng = random.Random(0)
    return prepare_names(
        pl.DataFrame({"name": ["".join(rng.choices(alphabet, k=length)) for _ in range(string_count)]})
    )

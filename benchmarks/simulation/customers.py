"""A customer table of any size, simulated with vectorized operations: households, and 3% duplicates."""

import random
from pathlib import Path

import numpy as np
import polars as pl
from faker.providers.person.en_US import Provider

import paronym as pn
from simulation.corruption import add_typo

DUPLICATE_SHARE, TYPO_RATE, NULL_RATE = 0.03, 0.15, 0.12


def simulate_customers(data_directory: Path, row_count: int, seed: int = 0) -> pl.DataFrame:
    rng, person_count = np.random.default_rng(seed), round(row_count * (1 - DUPLICATE_SHARE))
    census, home_count = pn.datasets.surnames(), person_count * 2 // 3
    towns = pl.read_parquet(data_directory / "geonames_cities500.parquet").filter(country="US")

    def sample_values(values: pl.Series, weights: pl.Series, count: int) -> pl.Series:
        return values.gather(rng.choice(len(values), count, p=weights.to_numpy() / weights.sum()))

    def draw_digits(low: int, high: int, count: int) -> pl.Series:
        return pl.Series(rng.integers(low, high, count)).cast(pl.String)

    town = sample_values(pl.Series(np.arange(towns.height)), towns["population"], home_count)
    street = sample_values(census["name"], census["count"], home_count).str.to_titlecase()
    homes = pl.DataFrame(
        {
            "last_name": sample_values(census["name"], census["count"], home_count).str.to_titlecase(),
            "address": draw_digits(1, 3_000, home_count) + " " + street + " Road",
            "city": towns["name"].gather(town),
            "postcode": (town * 4 + pl.Series(rng.integers(0, 4, home_count))).cast(pl.String).str.zfill(5),
        }
    )
    given_names = pl.Series(list(Provider.first_names)), pl.Series(list(Provider.first_names.values()))
    people = homes[rng.integers(0, home_count, person_count)].with_columns(
        first_name=sample_values(*given_names, person_count),
        dob=pl.Series(rng.integers(-12_000, 13_000, person_count)).cast(pl.Date).cast(pl.String),
        phone=draw_digits(2 * 10**9, 10**10, person_count),
        number=draw_digits(1, 1_000, person_count),
    )
    email = pl.format("{}.{}{}@mail.example", "first_name", "last_name", "number").str.to_lowercase()
    people = people.with_columns(email=email).drop("number").with_row_index("entity")

    duplicates, typo_rng = people.sample(row_count - person_count, seed=seed), random.Random(seed)
    for name in ("first_name", "last_name", "address", "city"):
        cells = [add_typo(cell, typo_rng) if typo_rng.random() < TYPO_RATE else cell for cell in duplicates[name]]
        duplicates = duplicates.with_columns(pl.Series(name, cells))
    rows = pl.concat([people, duplicates]).sample(fraction=1, shuffle=True, seed=seed)
    optional = ("dob", "email", "phone", "address")
    return rows.with_columns(rows[name].set(pl.Series(rng.random(row_count) < NULL_RATE), None) for name in optional)

"""Assemble a labelled table from a scenario: distinct entities, their duplicates, and a column layout."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from simulation.variations import Edit, fold_text

type Record = dict[str, str | None]
type Simulator = Callable[[Path, int, float, int], pl.DataFrame]

MAX_CLUSTER_SIZE = 50


class Sampler(random.Random):
    """A random generator with the settings of one table."""

    def __init__(self, data_directory: Path, entity_count: int, seed: str) -> None:
        super().__init__(seed)
        self.data_directory = Path(data_directory)
        self.entity_count = entity_count
        self.noise_level = self.uniform(0.4, 1.6)
        self.sibling_rate = self.uniform(0.5, 0.9) if entity_count < 50 else self.uniform(0.05, 0.5)

    def draw_boolean(self, probability: float) -> bool:
        return self.random() < probability

    def draw_noise(self, probability: float) -> bool:
        """Return True with `probability`, scaled by the table's `noise_level`."""
        return self.random() < probability * self.noise_level

    def draw_family_size(self, maximum: int) -> int:
        """Draw the size of a family: distinct entities that resemble each other."""
        return min(maximum, 1 + int(self.paretovariate(1.1))) if self.draw_boolean(self.sibling_rate) else 1

    def apply_edits(self, text: str, *edits: tuple[float, Edit]) -> str:
        """Apply each (probability, edit) pair to `text` independently, in order."""
        for probability, edit in edits:
            if self.draw_noise(probability):
                text = edit(text, self)
        return text


class Column(NamedTuple):
    """A column that exists with probability `presence`, and has a null rate of up to `max_null_rate`."""

    headers: str  # space-separated alternatives; the first is the record's field, unless `field` is set
    presence: float = 1.0
    max_null_rate: float = 0.0
    field: str | None = None


class Scenario(NamedTuple):
    """A source of entities, in which siblings are consecutive and a repeated "key" field marks a repeated entity."""

    entities: Iterator[Record]
    corrupt: Callable[[Record], Record]  # returns the fields that a duplicate overrides
    columns: list[Column]


def _take_distinct(entities: Iterator[Record], entity_count: int) -> list[Record]:
    distinct = {}
    for entity in entities:
        distinct.setdefault(fold_text(entity["key"]), entity)
        if len(distinct) == entity_count:
            return list(distinct.values())
    raise ValueError(f"entity_count={entity_count} exceeds the {len(distinct)} entities of this simulator")


def _draw_cluster_sizes(rng: Sampler, duplicate_rate: float) -> list[int]:
    sizes = [1] * rng.entity_count
    exponent = rng.uniform(1.1, 1.8) if duplicate_rate >= 0.5 else rng.uniform(2.5, 4)
    duplicated_count = max(1, round(duplicate_rate * rng.entity_count)) if duplicate_rate else 0
    for index in rng.sample(range(rng.entity_count), duplicated_count):
        sizes[index] = min(MAX_CLUSTER_SIZE, 1 + int(rng.paretovariate(exponent)))
    return sizes


def _draw_schema(columns: list[Column], rng: Sampler) -> dict[str, pl.DataType]:
    header_case = rng.choice([str, str, str.upper, lambda header: header.replace("_", " ").title()])
    return {"entity": pl.Int64} | {header_case(rng.choice(column.headers.split())): pl.String for column in columns}


def simulate_table(
    build_scenario: Callable[[Sampler], Scenario],
    name: str,
    data_directory: Path,
    entity_count: int,
    duplicate_rate: float,
    seed: int,
) -> pl.DataFrame:
    """Return a shuffled table of text columns, with the ground truth in `entity`."""
    if entity_count < 1 or not 0 <= duplicate_rate <= 1:
        raise ValueError(
            f"expected entity_count >= 1 and 0 <= duplicate_rate <= 1, got {entity_count}, {duplicate_rate}"
        )
    rng = Sampler(data_directory, entity_count, f"{name}:{seed}")
    # First rows are corrupted too, or a classifier would learn that any irregular row is a duplicate.
    first_row_corruption_rate = rng.choice([0.05, 0.3, 0.6])
    scenario = build_scenario(rng)
    columns = [column for column in scenario.columns if rng.draw_boolean(column.presence)]
    schema = _draw_schema(columns, rng)
    fields = [column.field or column.headers.split()[0] for column in columns]
    null_rates = [column.max_null_rate * rng.random() ** 2 for column in columns]

    def compute_signature(record: Record) -> str:
        return fold_text("".join(record[field] or "" for field in fields))

    entities = _take_distinct(scenario.entities, entity_count)
    owners = {compute_signature(entity): label for label, entity in enumerate(entities)}
    rows = []
    for label, (entity, size) in enumerate(zip(entities, _draw_cluster_sizes(rng, duplicate_rate), strict=True)):
        for row_index in range(size):
            record = entity
            if row_index or rng.draw_boolean(first_row_corruption_rate):
                corrupted = entity | scenario.corrupt(entity)
                # A corruption that reproduces another entity's row would be a wrong label.
                if owners.setdefault(compute_signature(corrupted), label) == label:
                    record = corrupted
            cells = zip(fields, null_rates, strict=True)
            rows.append((label, *(None if rng.draw_boolean(rate) else record[field] for field, rate in cells)))
    rng.shuffle(rows)
    return pl.DataFrame(rows, schema=schema, orient="row")


def create_simulators(**scenario_builders: Callable[[Sampler], Scenario]) -> dict[str, Simulator]:
    """Wrap each builder as `simulate(data_directory, entity_count, duplicate_rate, seed)`."""
    return {name: partial(simulate_table, builder, name) for name, builder in scenario_builders.items()}

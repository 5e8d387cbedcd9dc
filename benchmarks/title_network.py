"""Train the network that scores titles, and write data/title_network.json.

python benchmarks/title_network.py DATA_DIRECTORY

It learns from simulated tables and from the labeled datasets in TRAINING_FAMILIES. record_linkage.py also evaluates
each family with a network that was trained without it.
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from linkage_tasks import (
    concat_tables,
    load_autofj_tasks,
    load_labeled_task,
    remove_answers,
    select_matched_rows,
    split_table,
    thin_duplicates,
)
from simulation import name_lists, organizations, places, products, works
from simulation.corruption import Task

from paronym.nodes import Comparison
from paronym.record_linkage.blocking import generate_candidates
from paronym.record_linkage.comparison_vectors import compare_pairs
from paronym.record_linkage.match_weights import MatchWeights
from paronym.record_linkage.memory import MAX_DUCKDB_BYTES
from paronym.record_linkage.pipeline import LinkageOptions, read_records
from paronym.record_linkage.settings import Settings
from paronym.record_linkage.titles import field_evidence
from paronym.record_linkage.titles.context import add_context_features
from paronym.record_linkage.titles.features import TitleFeatures
from paronym.record_linkage.titles.network import Network
from paronym.runtime import resources
from paronym.tables import Table

TRAINING_FAMILIES = {
    "papers": ["dblp_acm", "cites_respiratory", "cora"],
    "products": ["amazon_google", "walmart_amazon", "catalog"],
    "records": ["cddb"],
    "sites": ["fodors_zagats", "chicago_sites"],
    "organizations": ["patstat", "affiliations"],
}
AUTOFJ_FOLD_COUNT = len(TRAINING_FAMILIES)
SIMULATED_SHAPES = [(4, 0.25), (4, 0.5), (8, 0.25), (30, 0.1), (200, 0), (300, 0.2), (150, 0.7), (2_500, 0.04)]
SIMULATED_WEIGHT, AUTOFJ_WEIGHT, LABELED_WEIGHT = 1.0, 1.0, 4.0
MAX_EXAMPLE_COUNT = 4_000  # Per task, for each of matches, similar non-matches and the other non-matches.
UNIT_COUNT, ENSEMBLE_SIZE = 32, 3
EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE, L2_PENALTY = 20, 2_048, 0.01, 3e-5

# The network is monotone in the features that match these patterns, and free in the others.
INCREASING_PATTERN = (
    r"equal|equivalent|^subset|similarity|containment|acronym|shared (weight|word|code$)|margin|misspelled|"
    r"share with| agreement"
)
DECREASING_PATTERN = r"missing|disagreement|differ|conflict|edit count|typo|abbreviation|table size"


class Examples(NamedTuple):
    """Candidate pairs of one task. At most one entity matches among the pairs that share a `choice_set`."""

    family: str
    is_one_table: bool
    features: pl.DataFrame
    is_match: np.ndarray
    choice_set: np.ndarray
    weights: np.ndarray


def generate_tasks(data_directory: Path) -> Iterator[tuple[str, float, Task]]:
    """Yield (family, weight, task), in both the one-table and the two-table form."""
    for family, names in TRAINING_FAMILIES.items():
        for name in names:
            task = load_labeled_task(data_directory, name)
            if task.right is None:
                variants = [task, Task(thin_duplicates(task.left, 0.2), None), split_table(task.left, 0.3)]
            else:
                variants = [task, remove_answers(task, 0.5), concat_tables(select_matched_rows(task, 1 / 3))]
                variants.append(select_matched_rows(task, 1))
            yield from ((family, LABELED_WEIGHT, variant) for variant in variants)
    for index, task in enumerate(load_autofj_tasks(data_directory).values()):
        variants = [remove_answers(task, [1 / 3, 0, 2 / 3][index % 3]), concat_tables(task)]
        yield from ((f"autofj {index % AUTOFJ_FOLD_COUNT}", AUTOFJ_WEIGHT, variant) for variant in variants)
    yield from (("simulated", SIMULATED_WEIGHT, task) for task in simulate_tasks(data_directory))


def simulate_tasks(data_directory: Path) -> Iterator[Task]:
    rng = random.Random(0)
    for module in (organizations, products, places, works, name_lists):
        repeat_count = {organizations: 4, places: 2}.get(module, 1)  # These have few simulators and little real data.
        for simulate in [*module.SIMULATORS.values()] * repeat_count:
            for entity_count, duplicate_rate in SIMULATED_SHAPES:
                yield Task(simulate(data_directory, entity_count, duplicate_rate, rng.randrange(10**6)), None)
            for entity_count in (4, 8, 50, 1_500):
                table = simulate(data_directory, entity_count, rng.uniform(0.1, 0.45), rng.randrange(10**6))
                task = split_table(table, rng.uniform(0.1, 0.4) if entity_count < 50 else rng.uniform(0.02, 0.3))
                yield select_matched_rows(task, 1) if entity_count >= 50 and rng.random() < 0.25 else task
    for simulate in [*products.SIMULATORS.values()] * 3:
        catalogue = simulate(data_directory, rng.choice([100, 400, 1_200]), 0, rng.randrange(10**6))
        yield products.list_in_two_shops(catalogue, overlap=rng.choice([0.2, 0.5, 0.8, 1]), rng=rng)
    for entity_count in (50, 100, 200, 400):
        yield Task(name_lists.SIMULATORS["institutions"](data_directory, entity_count, 0.9, entity_count), None)
    for name in ("company_names", "fund_series", "person_names"):  # A few duplicates in a large, clean table.
        for entity_count in (1_000, 8_000):
            yield Task(name_lists.SIMULATORS[name](data_directory, entity_count, 0.005, entity_count), None)
    yield Task(name_lists.SIMULATORS["surnames"](data_directory, 20_000, 0.02, 0), None)
    yield Task(name_lists.SIMULATORS["company_names"](data_directory, 20_000, 0.04, 0), None)


def build_examples(family: str, weight: float, task: Task) -> Examples | None:
    """Return None if the task has no title or no candidates."""
    frames = [frame for frame in task if frame is not None]
    options = LinkageOptions(Comparison(on=task.left.drop("entity").columns))
    records = read_records([Table.from_source(frame) for frame in frames], options)
    if records.schema.title is None:
        return None
    sources, targets, _ = generate_candidates(records, Settings(), MAX_DUCKDB_BYTES)
    if not len(sources):
        return None
    sides = zip(frames, records.sides, strict=True)
    entities = pl.concat([frame["entity"].gather(nodes.find_representative_rows()) for frame, nodes in sides])
    is_match = (entities.gather(sources) == entities.gather(targets)).to_numpy()

    # In use, EM estimates the match weights. Here the labels do, unless they are so few that they would leak.
    vectors = compare_pairs(records.fields, sources, targets, skipped_field=records.schema.title)
    weights = MatchWeights.from_priors(records.fields)
    if is_match.sum() >= 20:
        weights = field_evidence.estimate_field_weights(records, vectors, is_match, np.ones(len(sources)), Settings())
    features = add_context_features(records, sources, targets, TitleFeatures(records).compare_pairs(sources, targets))
    features |= field_evidence.summarize_field_weights(
        records, field_evidence.compute_field_weights(records, weights, vectors)
    )
    frame = pl.DataFrame({name: values.astype(np.float32) for name, values in features.items()})

    choice_set = np.arange(len(sources)) if records.is_one_table else sources
    rows, row_weights = _sample_examples(frame, is_match, choice_set, records.is_one_table)
    # A task's total weight grows with the square root of its matches, so that no large task dominates.
    row_weights *= weight / np.sqrt(max(is_match.sum(), 0.01 * len(records.sources), 4))
    return Examples(family, records.is_one_table, frame[rows], is_match[rows], choice_set[rows], row_weights)


def _sample_examples(
    features: pl.DataFrame, is_match: np.ndarray, choice_set: np.ndarray, is_one_table: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Sample whole choice sets within strata. Return the rows, and the inverse of their sampling rates."""
    rng = np.random.default_rng(0)
    is_similar = features.select((pl.col("row similarity") > 0.5) | (pl.col("source gram margin") > -0.1)).to_series()
    if is_one_table:
        strata = np.where(is_match, 0, np.where(is_similar, 1, 2))
        rates = np.minimum(MAX_EXAMPLE_COUNT * np.array([1, 1, 0.25]) / np.bincount(strata, minlength=3).clip(1), 1)[
            strata
        ]
        rows = np.flatnonzero(rng.random(len(rates)) < rates)
        return rows, 1 / rates[rows]
    is_relevant = is_match | is_similar.to_numpy() | (features["source gram margin"].to_numpy() > -0.3)
    rate = min(2 * MAX_EXAMPLE_COUNT / is_relevant.sum(), 1)
    rows = np.flatnonzero(is_relevant & (rng.random(choice_set.max() + 1) < rate)[choice_set])
    return rows, np.full(len(rows), 1 / rate)


def fit_network(datasets: list[Examples]) -> Network:
    """Train an ensemble, which is one wider network because each member has a single hidden layer."""
    names = datasets[0].features.columns
    x = pl.concat(dataset.features for dataset in datasets).to_numpy(order="c")
    y, weights = (np.concatenate([getattr(dataset, name) for dataset in datasets]) for name in ("is_match", "weights"))
    is_new_set = [np.diff(dataset.choice_set.astype(np.int64), prepend=-1) != 0 for dataset in datasets]
    choice_set = np.cumsum(np.concatenate(is_new_set)) - 1
    mean, scale = x.mean(axis=0), x.std(axis=0).clip(0.2)
    signs = np.array([_get_feature_sign(name) for name in names], np.float32)

    members = [_fit_member((x - mean) / scale, y, choice_set, weights, signs, seed) for seed in range(ENSEMBLE_SIZE)]
    hidden, biases, outputs, output_biases = (np.concatenate(arrays, axis=-1) for arrays in zip(*members, strict=True))
    hidden = hidden / scale[:, None]
    return Network(names, hidden, biases - mean @ hidden, outputs / ENSEMBLE_SIZE, float(output_biases.mean()))


def _get_feature_sign(name: str) -> int:
    if re.search(DECREASING_PATTERN, name):
        return -1
    return int(bool(re.search(INCREASING_PATTERN, name)))


def _fit_member(
    x: np.ndarray, y: np.ndarray, choice_set: np.ndarray, weights: np.ndarray, signs: np.ndarray, seed: int
) -> list[np.ndarray]:
    """Minimize the conditional logit loss by projected Adam.

    Half of the units add to the output and half subtract from it. A unit's weight for a feature has the sign of the
    unit times that of the feature, so the output is monotone in the feature but need not be convex.
    """
    rng = np.random.default_rng(seed)
    unit_signs = np.resize(np.float32([1, -1]), UNIT_COUNT)
    weight_signs = signs[:, None] * unit_signs
    parameters = [
        rng.normal(0, 0.1, weight_signs.shape).astype(np.float32),
        rng.normal(0, 0.5, UNIT_COUNT).astype(np.float32),
        unit_signs * 0.3,
        np.float32([-3]),
    ]
    moments = [[np.zeros_like(parameter), np.zeros_like(parameter)] for parameter in parameters]
    batches = np.array_split(np.arange(len(y)), len(y) // BATCH_SIZE + 1)
    weights, step, step_count = weights / weights[y].sum() * len(batches), 0, EPOCH_COUNT * len(batches)
    for _ in range(EPOCH_COUNT):
        order = np.argsort(rng.permutation(choice_set[-1] + 1)[choice_set], kind="stable")
        for batch in batches:
            rows, step = order[batch], step + 1
            gradients = _compute_gradients(parameters, x[rows], y[rows], choice_set[rows], weights[rows])
            rate = LEARNING_RATE * (1 - step / step_count) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            for parameter, gradient, moment in zip(parameters, gradients, moments, strict=True):
                moment[:] = 0.9 * moment[0] + 0.1 * gradient, 0.99 * moment[1] + 0.01 * gradient**2
                parameter -= rate * moment[0] / (np.sqrt(moment[1]) + 1e-8)
            parameters[0][parameters[0] * weight_signs < 0] = 0
            parameters[2][parameters[2] * unit_signs < 0] = 0
    return parameters


def _compute_gradients(
    parameters: list[np.ndarray], x: np.ndarray, y: np.ndarray, choice_set: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """Each match competes with the non-matches of its choice set, and with the option of no match."""
    hidden, biases, outputs, output_bias = parameters
    activations = np.maximum(x @ hidden + biases, 0)
    odds = np.exp((activations @ outputs + output_bias).clip(-30, 30), dtype=np.float64)
    sets = np.cumsum(np.diff(choice_set, prepend=-1) != 0) - 1
    match_counts, competing_odds = np.bincount(sets, y), 1 + np.bincount(sets, odds * ~y)
    inverse_totals = y / (competing_odds[sets] + odds) / match_counts[sets].clip(1)
    set_inverses = np.where(match_counts > 0, np.bincount(sets, inverse_totals), 1 / competing_odds)
    errors = np.where(y, odds * inverse_totals - 1 / match_counts[sets].clip(1), odds * set_inverses[sets])
    errors = (errors * weights).astype(np.float32)
    hidden_errors = errors[:, None] * outputs * (activations > 0)
    return [
        x.T @ hidden_errors + L2_PENALTY * hidden,
        hidden_errors.sum(axis=0),
        errors @ activations + L2_PENALTY * outputs,
        errors.sum(keepdims=True),
    ]


def fit_networks(datasets: list[Examples]) -> dict[bool, Network]:
    """Return the network for one table under True, and that for two tables under False."""
    return {flag: fit_network([data for data in datasets if data.is_one_table == flag]) for flag in (True, False)}


def build_datasets(data_directory: Path) -> list[Examples]:
    datasets = (build_examples(*arguments) for arguments in generate_tasks(data_directory))
    return [dataset for dataset in datasets if dataset is not None]


def write_networks(networks: dict[bool, Network]) -> None:
    def round_values(values: np.ndarray) -> list[float]:
        return values.astype(np.float64).round(4).tolist()

    stored = {
        "dedupe" if is_one_table else "match": {
            "hidden_weights": dict(zip(network.feature_names, round_values(network.hidden_weights), strict=True)),
            "hidden_biases": round_values(network.hidden_biases),
            "output_weights": round_values(network.output_weights),
            "output_bias": round(network.output_bias, 4),
        }
        for is_one_table, network in networks.items()
    }
    text = json.dumps(stored, separators=(",", ":")).replace('],"', '],\n"')  # A line per feature.
    (resources.RESOURCE_ROOT / "data" / "title_network.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_networks(fit_networks(build_datasets(Path(sys.argv[1]))))

"""Record linkage with default settings: accuracy on labeled datasets, time against splink, and scaling."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import polars as pl
from harness import Timing, compare_with_peers, run_in_subprocess, time_call
from linkage_tasks import load_autofj_tasks, load_labeled_task, remove_answers, thin_duplicates
from simulation.corruption import Task
from simulation.customers import simulate_customers
from simulation.people import PEOPLE_SIMULATORS
from title_network import AUTOFJ_FOLD_COUNT, TRAINING_FAMILIES, build_datasets, fit_networks

import paronym as pn

PERSON_DATASETS = ["customers", "union_army", "historical_50k", "febrl3", "febrl4", "rldata500"]
UNTRAINED_TITLE_DATASETS = ["abt_buy", "cites_haematology", "settlements"]
THINNING_COUNT = 5
SIMULATED_ROW_COUNT, SIMULATION_SEED = 8_000, 1


def link_records(task: Task) -> pl.DataFrame:
    on = task.left.drop("entity").columns
    return pn.dedupe(task.left, on=on) if task.right is None else pn.match(*task, on=on)


def score_result(task: Task, result: pl.DataFrame) -> dict[str, float]:
    return pn.precision_recall(result, truth="entity", **({} if task.right is None else task._asdict()))


def evaluate_task(name: str, task: Task) -> Timing:
    seconds, result = time_call(lambda: link_records(task), 1)
    row_counts = " against ".join(f"{table.height:,}" for table in task if table is not None)
    note = "F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}".format(**score_result(task, result))
    if task.right is None and task.left["entity"].is_unique().all():
        note = f"No duplicates; {task.left.height - result['cluster'].n_unique()} rows merged"
    return Timing(f"{name}, {row_counts} rows", seconds, note=note)


def evaluate_labeled_datasets(data_dir: Path) -> Iterator[Timing]:
    link_records(load_labeled_task(data_dir, "febrl3"))  # Loads the kernels, so that the first time excludes that.
    trained = [name for names in TRAINING_FAMILIES.values() for name in names]
    for name in PERSON_DATASETS + UNTRAINED_TITLE_DATASETS + trained:
        yield evaluate_task(f"{name} (T)" if name in trained else name, load_labeled_task(data_dir, name))
    surnames = pn.datasets.surnames().head(30_000).select("name", entity="name")
    yield evaluate_task("The commonest surnames", Task(surnames, None))

    people = load_labeled_task(data_dir, "historical_50k").left
    tasks = [Task(thin_duplicates(people, seed=seed), None) for seed in range(THINNING_COUNT)]
    seconds, results = time_call(lambda: [link_records(task) for task in tasks], 1)
    scores = pl.DataFrame(list(map(score_result, tasks, results, strict=True)))
    note = "F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}".format(**scores.mean().row(0, named=True))
    note += f"; the mean of {THINNING_COUNT} samples, with F1 from {scores['f1'].min():.3f} to {scores['f1'].max():.3f}"
    yield Timing("historical_50k, thinned to 5% duplicates", seconds / THINNING_COUNT, note=note)


def evaluate_simulated_people(data_dir: Path) -> Iterator[Timing]:
    for name, simulate in PEOPLE_SIMULATORS.items():
        yield evaluate_task(name, simulate(SIMULATED_ROW_COUNT, SIMULATION_SEED))


def dedupe_with_splink(people: pl.DataFrame) -> pl.DataFrame:
    """Use the blocking rules, comparisons and training steps of splink's own example for historical_50k."""
    import splink.comparison_library as library
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    district = "substr(postcode_fake, 1, 3)"
    blocking_keys = [
        ("substr(first_name, 1, 3)", "substr(surname, 1, 4)"),
        ("substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"),
        *(("dob", column) for column in ("surname", "first_name", "birth_place", district)),
        *((location, name) for location in ("postcode_fake", district) for name in ("first_name", "surname")),
    ]
    comparisons = [
        library.ForenameSurnameComparison("first_name", "surname", forename_surname_concat_col_name="full_name"),
        library.DateOfBirthComparison("dob", input_is_string=True),
        library.PostcodeComparison("postcode_fake"),
        library.ExactMatch("birth_place").configure(term_frequency_adjustments=True),
        library.ExactMatch("occupation").configure(term_frequency_adjustments=True),
    ]
    blocking_rules = [block_on(*keys) for keys in blocking_keys]
    settings = SettingsCreator("dedupe_only", comparisons, blocking_rules_to_generate_predictions=blocking_rules)
    table = people.with_row_index("unique_id").with_columns(full_name=pl.col("first_name") + " " + pl.col("surname"))
    linker = Linker(DuckDBAPI().register(table.to_arrow()), settings)
    logging.getLogger("splink").setLevel(logging.ERROR)
    deterministic_rules = [
        block_on("first_name", "surname", "dob"),
        block_on("substr(first_name, 1, 2)", "surname", district),
        block_on("dob", "postcode_fake"),
    ]
    linker.training.estimate_probability_two_random_records_match(deterministic_rules, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6)
    for rule in (block_on("first_name", "surname"), block_on("dob")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule, estimate_without_term_frequencies=True)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(linker.inference.predict(), 0.9)
    return clusters.as_duckdbpyrelation().select("cluster_id AS cluster, entity").pl()


def time_splink(data_dir: Path) -> Iterator[Timing]:
    task = load_labeled_task(data_dir, "historical_50k")

    def format_scores(clusters, peer_results):
        f1 = [pn.precision_recall(result, truth="entity")["f1"] for result in (clusters, peer_results["splink"])]
        return f"F1 {f1[0]:.3f} against {f1[1]:.3f}"

    peers = {"splink": lambda: dedupe_with_splink(task.left)}
    yield compare_with_peers("historical_50k, trained and clustered", lambda: link_records(task), peers, format_scores)


def time_people(data_dir: Path) -> Iterator[Timing]:
    times = []
    for row_count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as directory:
            simulate_customers(data_dir, row_count).write_parquet(path := f"{directory}/people.parquet")
            _, peak_gb, output = run_in_subprocess(f"""
                import time, polars as pl, paronym as pn
                people = pl.read_parquet({path!r})
                on = people.drop("entity").columns
                pn.dedupe(people.head(3_000), on=on)
                start = time.perf_counter()
                clusters = pn.dedupe(people, on=on)
                print(time.perf_counter() - start, pn.precision_recall(clusters, truth="entity")["f1"])
            """)
        seconds, f1 = map(float, output.split())
        times.append(seconds)
        growth = f"; {seconds / times[0]:.1f}x the time" if len(times) > 1 else ""
        note = f"F1 {f1:.3f}; peak {peak_gb:.2f} GB{growth}"
        yield Timing(f"{row_count:,} simulated customers of eight columns", seconds, note=note)


def score_autofj_task(task: Task) -> dict[str, float]:
    partial_task = remove_answers(task)
    best = pn.match(*task, on="name", k=1, min_probability=0)
    matches = pn.match(*partial_task, on="name", k=1).with_columns(
        is_correct=pl.col("entity") == pl.col("entity_right")
    )
    matchable_count = partial_task.left["entity"].is_in(partial_task.right["entity"].implode()).sum()
    confident = matches.filter(pl.col("probability") >= 0.9)
    return {
        "top1": (best["entity"] == best["entity_right"]).sum() / task.left.height,
        "f1": 2 * matches["is_correct"].sum() / (matches.height + matchable_count),
        "confident": confident.height,
        "confident_correct": confident["is_correct"].sum(),
    }


def format_autofj_scores(scores: list[dict[str, float]]) -> str:
    mean = pl.DataFrame(scores).mean().row(0, named=True)
    return (
        f"true match first {mean['top1']:.3f}. With a third of the answers removed: F1 {mean['f1']:.3f}; "
        f"{mean['confident_correct'] / mean['confident']:.1%} correct at 0.9 or more"
    )


class Accuracy(NamedTuple):
    """A row of a table that has no times."""

    task_name: str
    note: str

    def format_cells(self) -> dict[str, str]:
        return {"Task": self.task_name, "Notes": self.note}


def cross_validate_titles(data_dir: Path) -> Iterator[Accuracy]:
    """Score each family of datasets, and each fold of AutoFJ, with networks that were trained without it."""
    datasets, autofj_tasks = build_datasets(data_dir), list(load_autofj_tasks(data_dir).values())
    scores = []
    for fold, (family, names) in enumerate(TRAINING_FAMILIES.items()):
        networks = fit_networks([data for data in datasets if data.family not in (family, f"autofj {fold}")])
        with patch("paronym.record_linkage.titles.scorer.load_network", networks.get):
            yield from (Accuracy(name, evaluate_task(name, load_labeled_task(data_dir, name)).note) for name in names)
            scores += map(score_autofj_task, autofj_tasks[fold::AUTOFJ_FOLD_COUNT])
    yield Accuracy(f"{len(autofj_tasks)} AutoFJ tasks of one column", format_autofj_scores(scores))


SUITES = {
    "records": evaluate_labeled_datasets,
    "layouts": evaluate_simulated_people,
    "titles": cross_validate_titles,
    "splink": time_splink,
    "people": time_people,
}

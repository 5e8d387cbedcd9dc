"""Labeled linkage tasks, and the variants of them that resemble other tables: thinned, split or concatenated."""

from pathlib import Path

import polars as pl
from simulation.corruption import Task


def load_labeled_task(data_directory: Path, name: str) -> Task:
    left, right = (data_directory / "linkage" / f"{name}_{side}.parquet" for side in ("left", "right"))
    return Task(pl.read_parquet(left), pl.read_parquet(right) if right.exists() else None)


def load_autofj_tasks(data_directory: Path) -> dict[str, Task]:
    references, queries = (
        pl.read_parquet(data_directory / "linkage" / f"autofj_{side}.parquet") for side in ("left", "right")
    )
    return {
        name: Task(
            queries.filter(task=name).select(name="title", entity="true_left_id").drop_nulls(),
            references.filter(task=name).select(name="title", entity="id"),
        )
        for name in references["task"].unique().sort()
    }


def thin_duplicates(table: pl.DataFrame, duplicate_share: float = 0.05, seed: int = 0) -> pl.DataFrame:
    """Keep one row of each entity, and a second row for `duplicate_share` of the entities."""
    repeated = table["entity"].unique().sort().sample(fraction=duplicate_share, seed=seed)
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    rank = pl.int_range(pl.len()).over("entity")
    return table.filter((rank == 0) | ((rank == 1) & pl.col("entity").is_in(repeated.implode())))


def remove_answers(task: Task, share: float = 1 / 3) -> Task:
    """Remove `share` of the left table's entities from the right table."""
    removed = task.left["entity"].unique().sort().sample(fraction=share, seed=0)
    return Task(task.left, task.right.filter(~pl.col("entity").is_in(removed.implode())))


def concat_tables(task: Task) -> Task:
    return Task(pl.concat(task, how="vertical_relaxed"), None)


def split_table(table: pl.DataFrame, unmatched_share: float) -> Task:
    """Put each entity's first row on the right and its others on the left, except for `unmatched_share` of them."""
    unmatched = table["entity"].unique().sort().sample(fraction=unmatched_share, seed=0)
    is_right = pl.col("entity").is_first_distinct() & ~pl.col("entity").is_in(unmatched.implode())
    return Task(table.filter(~is_right), table.filter(is_right))


def select_matched_rows(task: Task, share: float) -> Task:
    """Keep the left rows that have a match, and `share` of those matches.

    A two-table dataset has no labels for the duplicates within a table, but its matched rows are known to be distinct.
    """
    left = task.left.filter(pl.col("entity").is_in(task.right["entity"].implode()))
    entities = left["entity"].unique().sort().sample(fraction=share, seed=0)
    return Task(left, task.right.filter(pl.col("entity").is_in(entities.implode())))

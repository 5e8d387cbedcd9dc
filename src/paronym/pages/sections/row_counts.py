"""Row counts by outcome: excluded, merged as duplicates, clustered, or noise."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from paronym.cluster import Clustering
from paronym.nodes import Nodes
from paronym.pages.formatting import format_count, format_percent
from paronym.pages.page import Page

RowCount = tuple[str, int]  # (description, row count)


def describe_nodes(nodes: Nodes, noun: str = "value") -> str:
    """Describe the counts of rows, distinct values and blank rows, for a page's lead paragraph."""
    blank_count = nodes.row_nodes.null_count()
    rows = format_count(len(nodes.row_nodes) - blank_count, "row holds", "rows hold")
    text = f"{rows} {format_count(len(nodes), f'distinct {noun}')}."
    if blank_count:
        text += f" {format_count(blank_count, 'more row is', 'more rows are')} blank, and left out."
    return text


def describe_cluster_sizes(clustering: Clustering, noun: str = "row") -> str:
    labels = clustering.labels.drop_nulls().to_numpy()
    clustered_count, clusters = int((labels >= 0).sum()), format_count(clustering.k, "cluster")
    if not clustered_count:
        return f"There is no cluster among the {format_count(len(labels), noun)}."
    noise_count = len(labels) - clustered_count
    text = f"{format_count(clustered_count, f'{noun} falls', f'{noun}s fall')} into {clusters}"
    noise_share = format_percent(noise_count / len(labels))
    text += f", and the other {noise_count:,} ({noise_share}) into none." if noise_count else "."
    if clustering.k > 1:
        text += f" The fullest has {format_count(int(np.bincount(labels[labels >= 0]).max()), noun)}."
    return text


def count_rows_by_outcome(nodes: Nodes, clustering: Clustering | None = None) -> list[RowCount]:
    """Count rows by outcome. The first count is the sum of the next four."""
    row_count, blank_count = len(nodes.row_nodes), nodes.row_nodes.null_count()
    spelling_count = len(nodes)
    if nodes.row_spellings is not None:
        spelling_count = (
            pl.DataFrame({"node": nodes.row_nodes, "spelling": nodes.row_spellings}).drop_nulls().n_unique()
        )
    counts = [
        ("In the table", row_count),
        ("Left out, as nothing in them can be compared", blank_count),
        ("Merged, as exact repeats of another row's value", row_count - blank_count - spelling_count),
        ("Merged, as other spellings of a value", spelling_count - len(nodes)),
        ("Distinct values that were compared", len(nodes)),
    ]
    if clustering is not None:
        noise_count = int((clustering.labels == -1).sum())
        counts += [("In a cluster", row_count - blank_count - noise_count), ("In no cluster", noise_count)]
    return counts


def add_row_counts(
    page: Page,
    row_counts: Iterable[RowCount],
    heading: str = "What became of the rows",
    merged_note: str = "shares its neighbours and its cluster",
) -> None:
    finding = f"A merged row is not lost: it counts with the row that has the same value, and {merged_note}."
    page.section(heading, finding, pl.DataFrame(list(row_counts), ["rows", "count"], orient="row"))

"""Page sections on distance thresholds, prediction quality and clusters of sequences."""

from typing import Any

import polars as pl

from paronym import charts
from paronym.charts import theme
from paronym.charts.sequences.figure import MAX_GROUP_PANELS
from paronym.cluster import Clustering
from paronym.pages.formatting import format_count, format_percent
from paronym.pages.page import Page
from paronym.pages.sections.row_counts import describe_cluster_sizes
from paronym.sequences import describe
from paronym.tables import TableLike
lazy from paronym.knn import Evaluation

MAX_SHOWN_CLASSES = 12
SILHOUETTE_NOTE = "The silhouette is near 1 if clusters stand well apart, and near 0 if they shade into each other."


def summarize_clustering(clustering: Clustering, noun: str = "row") -> str:
    """Describe the cluster sizes, followed by the warnings in `clustering.summary()`."""
    warnings = [f"{line[0].upper()}{line[1:]}." for line in clustering.summary().splitlines()[2:]]
    return " ".join([describe_cluster_sizes(clustering, noun), *warnings])


def build_members_table(clustering: Clustering, max_clusters: int = 20, max_members: int = 6) -> pl.DataFrame:
    """Tabulate the medoid, size and nearest members of the largest clusters."""
    rows, nodes = clustering.clusters.head(max_clusters), clustering.source.sources
    nearest = [theme.format_labels(names[1 : max_members + 1]).to_list() for names in rows["members"]]
    return rows.select(
        "cluster",
        theme.format_labels(rows["medoid"]).alias("most typical"),
        pl.col("size").alias("rows" if (nodes.weights == nodes.row_counts).all() else "weight"),
        pl.Series("nearest other members", nearest, pl.List(pl.String)),
    )


def add_limits(page: Page, limits: pl.DataFrame, note: str = "") -> None:
    """Add the section "Which limit should I use?" to a page.

    Parameters
    ----------
    page : Page
        The page to add to.
    limits : polars.DataFrame
        The result of `pn.limits`.
    note : str
        Describes how the values were sampled. By default, it describes the default sample of `pn.limits`.
    """
    heading = "Which limit should I use?"
    if limits.is_empty():
        finding = "There are no pairs: no value that was tried has anything in common with a different one."
        page.section(heading, finding, note=note)
        return
    limit, matched_share = limits.filter(pl.col("matched") >= pl.col("matched").max() / 2).row(0)[:2]
    examples = limits.drop_nulls()
    columns = {
        "limit": examples["limit"],
        "matched": [format_percent(share) for share in examples["matched"]],
        "a value": theme.format_labels(examples["a"]),
        "its nearest": theme.format_labels(examples["b"]),
    }
    finding = (
        f"A limit is the greatest distance at which two values count as alike. At {limit:g}, "
        f"{format_percent(matched_share)} of the values tried have a match. "
        "Read down the pairs, and stop where they are no longer alike."
    )
    note = note or "Up to 5,000 distinct values were tried, at random, each against all the others."
    figures = charts.nearest_distances(limits), charts.matches_by_limit(limits), pl.DataFrame(columns)
    page.section(heading, finding, *figures, note=note)


def add_evaluation(page: Page, evaluation: Evaluation, note: str = "") -> None:
    """Add two sections on held-out predictions to a page: the confusion matrix and the calibration.

    Parameters
    ----------
    page : Page
        The page to add to.
    evaluation : Evaluation
        The result of `KNN.evaluate` or `pn.evaluate`.
    note : str
        A footnote for the first of the two sections.
    """
    true_classes = evaluation.report.filter(pl.col("support") > 0)
    report = true_classes.sort("support", "label", descending=True).head(MAX_SHOWN_CLASSES)
    by_recall = report.sort("recall", "support")
    worst, best = by_recall.row(0, named=True), by_recall.row(-1, named=True)
    recall_text = f"It finds {format_percent(best['recall'])} of the rows that are truly {best['label']}"
    if report.height > 1:
        recall_text += f", and {format_percent(worst['recall'])} of those that are {worst['label']}"
    if true_classes.height > MAX_SHOWN_CLASSES:
        note = f"The {MAX_SHOWN_CLASSES} commonest of {true_classes.height:,} classes. {note}"
    columns = {
        "class": report["label"],
        "rows": report["support"],
        "found": [format_percent(share) for share in report["recall"]],
        "right when predicted": [format_percent(share) for share in report["precision"]],
    }
    finding = f"The prediction is right for {format_percent(evaluation.accuracy, 1)} of the test rows. {recall_text}."
    confusion = charts.confusion(evaluation, n=MAX_SHOWN_CLASSES)
    page.section("Where it goes wrong", finding, confusion, pl.DataFrame(columns), note=note)
    page.section(
        "Can the probabilities be trusted?",
        "The probability given to the likeliest class is on average "
        f"{100 * evaluation.calibration_error:.1f} points from how often that class is right.",
        charts.calibration(evaluation),
        note="Held-out rows, grouped by that probability. Honest predictions lie on the diagonal.",
    )


def add_sequences(page: Page, clustering: Clustering, locations: TableLike | None = None, **where: Any) -> None:
    """Add the sections that describe clusters of sequences to a page.

    Parameters
    ----------
    page : Page
        The page to add to.
    clustering : Clustering
        A clustering of sequences.
    locations : table, optional
        The coordinates of each state, if the states are locations. If given, maps are added.
    **where
        Map options: `state`, `lat`, `lon` and `outline`, as for `pn.charts.routes`.
    """
    score_charts = [charts.scores(clustering, show=("silhouette", "CH"))] if len(clustering.tried) > 1 else []
    note = f"{SILHOUETTE_NOTE} Scores are better when higher, and use a random 2,000 distinct sequences at most."
    page.section("How many clusters?", summarize_clustering(clustering, "sequence"), *score_charts, note=note)
    if not clustering.k:
        return
    descriptions = describe(clustering)
    panel_note = f" The {MAX_GROUP_PANELS} largest clusters are shown." if clustering.k > MAX_GROUP_PANELS else ""
    page.section("The clusters", f"The largest: {descriptions['description'][0]}", descriptions)
    if locations is not None:
        page.section(
            "Routes",
            "Each cluster's most typical route is in rose, with its places numbered as it first reaches them. "
            "Under it, in grey, are the routes of up to 15 members.",
            charts.routes(clustering, locations, **where),
            note="Each panel has its own scale." + panel_note,
        )
        finding = "The larger and darker a place's disc, the more of all the sequences' positions it takes up."
        page.section("The busiest places", finding, charts.place_heat(clustering, locations, **where))
    _add_sequence_plots(page, clustering, panel_note)


def _add_sequence_plots(page: Page, clustering: Clustering, panel_note: str) -> None:
    """Add the sequence plots. `panel_note` is appended to the note of each figure that has one panel per cluster."""
    weights = clustering.source.sources.weights
    finding = "Each panel shows the share of a cluster's sequences in each state, position by position."
    note = "All the sequences count, but the longest 1% are cut short." + panel_note
    page.section("States over time", finding, charts.state_distribution(clustering), note=note)

    note = "A large cluster is shown by an even sample." + panel_note
    page.section("The sequences themselves", "Each stripe is one sequence.", charts.index_plot(clustering), note=note)

    page.section(
        "The commonest sequences",
        f"There {'is' if len(weights) == 1 else 'are'} {format_count(len(weights), 'distinct sequence')}. "
        f"The commonest makes up {format_percent(weights.max() / weights.sum(), 1)} of all.",
        charts.frequent_sequences(clustering.source),
        charts.transitions(clustering),
        note="The grid shows where sequences go when they leave one of the commonest states.",
    )
    finding = "How many positions a cluster's sequences spend in each of its commonest states, on average."
    page.section("Time in each state", finding, charts.time_per_state(clustering), note=panel_note)

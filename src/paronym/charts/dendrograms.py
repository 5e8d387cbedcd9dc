"""The truncated dendrogram of a hierarchical clustering."""

import json
from typing import NamedTuple

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.style import EXTENDED_PALETTE, Style, format_state_labels
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.cluster.centers import find_medoid
from paronym.cluster.partition import Tree
from paronym.cluster.union_find import find_roots, union_edges
from paronym.errors import InvalidParameterError, check_positive_int
from paronym.sequences.formatting import format_spells

ABOVE_CUT_LABEL = -1


class Subtree(NamedTuple):
    leaves: list[int]  # From top to bottom.
    height: float
    children: tuple[Subtree, ...] = ()


def dendrogram(clustering: Clustering, *, leaves: int = 20, style: Style | None = None) -> AltairChart:
    """Draw the last merges of a hierarchical clustering, with a color for each cluster.

    Parameters
    ----------
    clustering : Clustering
        The result of `pn.linkage` on all pairs.
    leaves : int
        The maximum number of branches. Each is labeled with its medoid and its share of the total weight.
    style : Style, optional
        The labels of the states, if the values are sequences.

    Returns
    -------
    Altair chart
        A horizontal dendrogram, with the merge height on the x axis.
    """
    check_positive_int("leaves", leaves)
    if (tree := clustering.tree) is None:
        raise InvalidParameterError("clustering has no merge tree; run pn.linkage on pn.all_pairs or pn.from_matrix")
    if len(tree.leaves) < 2 or leaves < 2:
        return theme.make_placeholder("One value has no tree.")
    tips, root = _truncate_tree(tree, min(leaves, len(tree.leaves)))
    tip_clusters = [np.unique(clustering.node_labels[tree.leaves[members]]) for members in tips]
    segments = _compute_line_segments(root, tip_clusters)

    medoids = [find_medoid(clustering.source, tree.leaves[members], tree.weights[members]) for members in tips]
    names = _format_leaf_labels(clustering.source.sources.get_spellings(np.array(medoids)), style or Style())
    shares = [tree.weights[members].sum() / tree.weights.sum() for members in tips]
    tip_labels = [f"{shares[tip]:.1%}: {names[tip]}" for tip in root.leaves]
    return _draw_dendrogram(segments, tip_labels, clustering.method, len(tree.leaves) < len(clustering.node_labels))


def _truncate_tree(tree: Tree, tip_count: int) -> tuple[list[np.ndarray], Subtree]:
    """Collapse `tree` to `tip_count` tips. Return the original leaves under each tip, and the tree above the tips."""
    merge_count, parents = len(tree.leaves) - tip_count, np.arange(len(tree.leaves))
    union_edges(parents, tree.merges.source[:merge_count], tree.merges.target[:merge_count], merge_count)
    tip_of_leaf = np.unique(find_roots(parents), return_inverse=True)[1]
    branches = [Subtree([tip], 0.0) for tip in range(tip_count)]
    for a, b, height in zip(*(column[merge_count:] for column in tree.merges), strict=True):
        lower, higher = sorted((branches[tip_of_leaf[a]], branches[tip_of_leaf[b]]), key=lambda branch: branch.height)
        merged = Subtree(lower.leaves + higher.leaves, float(height), (lower, higher))
        for tip in merged.leaves:
            branches[tip] = merged
    return [np.flatnonzero(tip_of_leaf == tip) for tip in range(tip_count)], branches[0]


def _compute_line_segments(root: Subtree, tip_clusters: list[np.ndarray]) -> pl.DataFrame:
    def get_midpoint(branch: Subtree) -> float:
        return (root.leaves.index(branch.leaves[0]) + root.leaves.index(branch.leaves[-1])) / 2

    def get_cluster(branch: Subtree) -> int:
        clusters = np.unique(np.concatenate([tip_clusters[tip] for tip in branch.leaves]))
        return int(clusters[0]) if len(clusters) == 1 else ABOVE_CUT_LABEL

    segments, stack = [], [root]
    while stack:
        if children := (branch := stack.pop()).children:
            midpoints = [get_midpoint(child) for child in children]
            segments.append((branch.height, branch.height, *midpoints, get_cluster(branch)))
            for child, y in zip(children, midpoints, strict=True):
                segments.append((child.height, branch.height, y, y, get_cluster(child)))
            stack += children
    return pl.DataFrame(segments, ["height", "to_height", "place", "to_place", "cluster"], orient="row")


def _format_leaf_labels(values: pl.Series, style: Style) -> list[str]:
    if values.dtype.is_integer():  # Row indices of a precomputed matrix.
        return [f"row {row}" for row in values]
    if values.dtype != pl.List:
        return theme.format_labels(values).to_list()
    return [format_spells(format_state_labels(sequence.drop_nulls(), style), max_spells=4) for sequence in values]


def _draw_dendrogram(segments: pl.DataFrame, labels: list[str], method: str, is_sample: bool) -> AltairChart:
    clusters = sorted(set(segments["cluster"]) - {ABOVE_CUT_LABEL})
    colors = [EXTENDED_PALETTE[cluster % len(EXTENDED_PALETTE)] for cluster in clusters]
    scale = alt.Scale(domain=[*clusters, ABOVE_CUT_LABEL], range=[*colors, "#777777"])
    legend = alt.Legend(orient="bottom", values=clusters, columns=10, title="Cluster", symbolType="stroke")
    y_axis = alt.Axis(
        values=list(range(len(labels))),
        labelExpr=f"{theme.escape_json(json.dumps(labels))}[datum.value]",
        labelLimit=560,
        labelOverlap=False,
        orient="right",
        grid=False,
        domain=False,
        ticks=False,
        labelPadding=6,
    )
    title = f"Height of the merge, by {method.replace('ward', 'Ward')}" + (" of a sample" if is_sample else "")
    chart = theme.make_chart(segments, width=300, height=15 * len(labels))
    return chart.mark_rule(strokeWidth=1.5, strokeCap="square").encode(
        x=alt.X("height:Q", title=title, scale=alt.Scale(reverse=True), axis=alt.Axis(grid=False, tickCount=6)),
        x2="to_height:Q",
        y=alt.Y("place:Q", title=None, scale=alt.Scale(domain=[len(labels) - 0.5, -0.5], nice=False), axis=y_axis),
        y2="to_place:Q",
        color=alt.Color("cluster:N", scale=scale, legend=legend if clusters else None),
    )

"""Charts of a clustering's quality scores and cluster sizes."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from paronym.charts import theme
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.cluster.validation.quality_indices import QUALITY_INDEX_NAMES
from paronym.errors import check_choice

SCORE_TITLES = {"silhouette": "Silhouette", "CH": "Calinski-Harabasz", "coverage": "Coverage", "cost": "Cost"}


def scores(clustering: Clustering, *, show: Sequence[str] = ("silhouette", "CH", "coverage")) -> AltairChart:
    """Plot the quality of a clustering against the number of clusters, k.

    Parameters
    ----------
    clustering : Clustering
        A clustering for which several k were tried.
    show : tuple of str
        The scores to plot: any of "silhouette", "CH", "coverage" and "cost", and the other
        indices of `pn.quality`, such as "PBC" and "HC".

    Returns
    -------
    Altair chart
        A panel for each score that has a value.
    """
    for name in show:
        check_choice("score", name, [*SCORE_TITLES, *QUALITY_INDEX_NAMES])
    table = clustering.scores
    if set(show) - set(SCORE_TITLES):
        table = table.hstack(clustering.indices.drop("k", "CH"))
    panels = [_plot_score_by_k(table, name) for name in show if table[name].null_count() < table.height]
    return theme.concat_panels(panels) if panels else theme.make_placeholder("One cluster has no score.")


def _plot_score_by_k(table: pl.DataFrame, name: str) -> alt.Chart:
    x_axis = alt.Axis(tickMinStep=1, format="d")
    y_axis = alt.Axis(format="%" if name == "coverage" else ",~f", tickCount=5)
    y_scale = alt.Scale(zero=name in ("coverage", "cost"))
    return theme.draw_line(theme.make_chart(table.select("k", name), width=theme.PANEL_WIDTH - 40, height=170)).encode(
        x=alt.X("k:Q", title="Number of clusters", axis=x_axis, scale=alt.Scale(zero=False)),
        y=alt.Y(f"{name}:Q", title=SCORE_TITLES.get(name, name), axis=y_axis, scale=y_scale),
        tooltip=["k:Q", alt.Tooltip(f"{name}:Q", format=",.3~f")],
    )


def cluster_sizes(clustering: Clustering, *, n: int = 20) -> AltairChart:
    """Plot the sizes of the largest clusters, each labeled with its medoid.

    Parameters
    ----------
    clustering : Clustering
        The result of `pn.kmedoids`, `pn.dbscan` or `pn.linkage`.
    n : int
        The number of clusters to show.

    Returns
    -------
    Altair chart
        A bar for each cluster.
    """
    if not clustering.k:
        return theme.make_placeholder("There is no cluster: every value is noise.")
    sizes = clustering.sizes.head(n)
    frame = sizes.select("size", "n_values", order="cluster", name=format_cluster_names(sizes))
    y_axis, row_height = theme.make_label_axis(frame["name"])
    chart = theme.make_chart(frame, width=theme.CHART_WIDTH - 160, height=row_height * frame.height)
    counts = [alt.Tooltip("size:Q", format=","), alt.Tooltip("n_values:Q", title="distinct values")]
    return chart.mark_bar(color=theme.PRIMARY_COLOR).encode(
        x=alt.X("size:Q", title="Size", axis=alt.Axis(tickMinStep=1)),
        y=alt.Y("name:N", title="Cluster and its most typical value", sort=theme.sort_by_field(), axis=y_axis),
        tooltip=[alt.Tooltip("name:N", title="cluster"), *counts],
    )


def format_cluster_names(sizes: pl.DataFrame) -> pl.Series:
    return sizes["cluster"].cast(pl.String) + ": " + theme.format_labels(sizes["medoid"])

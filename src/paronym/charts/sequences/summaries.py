"""Summary plots of groups of sequences, after TraMineR."""

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.sequences.figure import Panel, SequenceFigure, with_figure_docs
from paronym.charts.style import Style, format_state_labels, rank_states
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.errors import check_positive_int
from paronym.sequences.groups import GroupBy, Sequences, Weight, read_sequence_groups
from paronym.sequences.summaries import compute_modal_states, compute_state_shares
from paronym.tables import On


@with_figure_docs
def state_distribution(
    source: Sequences, *, on: On = "sequence", by: GroupBy = None, weight: Weight = None, style: Style | None = None
) -> AltairChart:
    """Plot the share of sequences in each state at each position. The blank area is the sequences that have ended.

    Parameters
    ----------
    {figure}

    Returns
    -------
    Altair chart
        Stacked bars, with a panel for each group.
    """
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)

    def draw_panel(panel: Panel) -> alt.Chart:
        weights = figure.groups.sum_weights_by_position(panel.group, figure.length, figure.legend.entry_indices)
        starts = np.arange(0, figure.length, figure.stride)
        shares = np.add.reduceat(weights, starts) / np.diff(starts, append=figure.length)[:, None] / panel.group.weight
        bars, entries = np.nonzero(shares)
        tops = shares.cumsum(axis=1)[bars, entries]
        frame = pl.DataFrame({"start": starts[bars], "order": entries, "share": shares[bars, entries], "top": tops})
        frame = frame.with_columns(end=pl.col("start") + figure.stride, bottom=pl.col("top") - pl.col("share"))
        return _draw_share_bars(figure, panel, frame, "top", "Share of sequences")

    return figure.draw_panels(draw_panel)


@with_figure_docs
def modal_states(
    source: Sequences, *, on: On = "sequence", by: GroupBy = None, weight: Weight = None, style: Style | None = None
) -> AltairChart:
    """Plot the most frequent state at each position, as a bar whose height is that state's share.

    Parameters
    ----------
    {figure}

    Returns
    -------
    Altair chart
        A panel for each group.
    """
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)

    def draw_panel(panel: Panel) -> alt.Chart:
        modal = _select_drawn_positions(compute_modal_states(figure.groups, panel.group), figure)
        states, entry_indices = figure.groups.states, figure.legend.entry_indices
        entries = modal["state"].replace_strict(states, entry_indices, return_dtype=pl.Int64)
        frame = modal.select("start", "end", "share", order=entries, bottom=0)
        return _draw_share_bars(figure, panel, frame, "share", "Share in the modal state")

    return figure.draw_panels(draw_panel)


@with_figure_docs
def entropy_by_position(
    source: Sequences, *, on: On = "sequence", by: GroupBy = None, weight: Weight = None, style: Style | None = None
) -> AltairChart:
    """Plot the normalized entropy of the states at each position, from 0 (one state) to 1 (a uniform distribution).

    Parameters
    ----------
    {figure}

    Returns
    -------
    Altair chart
        A line, with a panel for each group.
    """
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)

    def draw_panel(panel: Panel) -> alt.Chart:
        entropy = _select_drawn_positions(compute_state_shares(figure.groups, panel.group).unique("position"), figure)
        frame = entropy.select("position", pl.col("entropy").round(5), middle=pl.mean_horizontal("start", "end"))
        y_axis = alt.Axis(tickCount=5, titlePadding=8)
        y = alt.Y("entropy:Q", title=panel.get_y_title("Entropy"), scale=alt.Scale(domain=[0, 1]), axis=y_axis)
        line = figure.make_panel_chart(panel, frame.sort("position")).mark_line(color=theme.PRIMARY_COLOR, clip=True)
        tooltip = ["position:Q", alt.Tooltip("entropy:Q", format=".2f")]
        return line.encode(x=figure.make_x_axis(panel, "middle"), y=y, tooltip=tooltip)

    return figure.draw_panels(draw_panel)


def _select_drawn_positions(by_position: pl.DataFrame, figure: SequenceFigure) -> pl.DataFrame:
    """Keep the positions that `figure` draws, and add the `start` and `end` of each bar."""
    start = pl.col("position") - 1
    drawn = by_position.filter(start < figure.length, start % figure.stride == 0)
    return drawn.with_columns(start=start, end=start + figure.stride)


def _draw_share_bars(figure: SequenceFigure, panel: Panel, frame: pl.DataFrame, field: str, title: str) -> alt.Chart:
    y_axis = alt.Axis(format="%", tickCount=5)
    y = alt.Y(f"{field}:Q", title=panel.get_y_title(title), axis=y_axis, scale=alt.Scale(domain=[0, 1]))
    tooltip = [alt.Tooltip("end:Q", title="position"), alt.Tooltip("share:Q", format=".1%")]
    return figure.draw_rectangles(panel, frame, y, tooltip)


@with_figure_docs
def time_per_state(
    source: Sequences,
    *,
    on: On = "sequence",
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
    n: int = 10,
) -> AltairChart:
    """Plot the mean number of positions that a sequence spends in each state.

    Parameters
    ----------
    {figure}
    n : int
        The maximum number of states per panel. If there are more, each panel shows its own most frequent.

    Returns
    -------
    Altair chart
        A bar for each state, with a panel for each group.
    """
    check_positive_int("n", n)
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)
    states = figure.groups.states
    shows_all_states = states.count() <= n
    labels, ranks = format_state_labels(states, figure.style), rank_states(states, figure.style)

    def draw_panel(panel: Panel) -> alt.Chart:
        durations = figure.groups.count_states(panel.group).states / panel.group.weight
        means = pl.DataFrame({"name": labels, "rank": ranks, "order": figure.legend.entry_indices, "slots": durations})
        means = means.filter(states.is_not_null())
        if not shows_all_states:
            means = means.filter(pl.col("slots") > 1e-9).sort("slots", "name", descending=True).head(n)
            means = means.with_columns(rank=pl.int_range(pl.len()))
        has_labels = panel.is_left or not shows_all_states
        y_axis, row_height = theme.make_label_axis(means["name"], labels=has_labels, ticks=False, labelPadding=5)
        chart = figure.make_panel_chart(panel, figure.legend.add_labels(means.with_columns(pl.col("slots").round(5))))
        size = {"width": figure.panel_size["width"] - 70, "height": (row_height - 2) * min(n, states.count())}
        x_title = "Mean number of positions" if panel.is_bottom else None
        bars = chart.properties(**size).mark_bar()
        return bars.encode(
            x=alt.X("slots:Q", title=x_title, axis=alt.Axis(tickCount=4)),
            y=alt.Y("name:N", title=None, sort=theme.sort_by_field("rank"), axis=y_axis),
            color=figure.legend.encode_colors(theme.CHART_WIDTH)["color"].legend(None),
            tooltip=[alt.Tooltip("name:N", title="state"), alt.Tooltip("slots:Q", format=".2f")],
        )

    return figure.draw_panels(draw_panel, shared_scales=("x",))


@with_figure_docs
def transitions(
    source: Sequences,
    *,
    on: On = "sequence",
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
    n: int = 12,
) -> AltairChart:
    """Plot the transition rates between different states.

    Parameters
    ----------
    {figure}
    n : int
        The number of most frequent states to show.

    Returns
    -------
    Altair chart
        A heatmap in which each cell is a share of the departures from its row's state. The clusters of a
        clustering are pooled, unless it is also passed as `by`.
    """
    check_positive_int("n", n)
    source = source.source if isinstance(source, Clustering) else source
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)
    counts = {panel.group_index: figure.groups.count_states(panel.group) for panel in figure.panels}
    states, frequencies = figure.groups.states, sum(count.states for count in counts.values())
    is_valid = states.is_not_null().to_numpy()
    top_states = np.argsort(-frequencies * is_valid, kind="stable")[: min(n, is_valid.sum())]
    top_states = top_states[np.argsort(rank_states(states, figure.style)[top_states])]
    labels = format_state_labels(states, figure.style).gather(top_states)
    note = f"top {n} of {is_valid.sum():,} states" if is_valid.sum() > n else ""
    width, scale = 340 if len(counts) == 1 else 180, alt.Scale(domain=[theme.escape_text(label) for label in labels])

    def draw_panel(panel: Panel) -> AltairChart:
        outgoing = counts[panel.group_index].transitions[top_states]
        matrix = outgoing[:, top_states].toarray()
        departures = outgoing @ is_valid - matrix.diagonal()
        rows, columns = np.nonzero(matrix * (1 - np.eye(len(top_states))) * (departures > 0)[:, None])
        shares = (matrix[rows, columns] / departures[rows]).round(5)
        cells = pl.DataFrame({"from": labels.gather(rows), "to": labels.gather(columns), "share": shares})
        x_axis, y_axis, min_height = theme.make_heatmap_axes(labels.to_list(), panel.is_bottom, panel.is_left)
        chart = figure.make_panel_chart(panel, cells, note).properties(width=width, height=max(width, min_height))
        grid = chart.mark_rect().encode(
            x=alt.X("to:N", title="To" if panel.is_bottom else None, scale=scale, axis=x_axis),
            y=alt.Y("from:N", title=panel.get_y_title("From"), scale=scale, axis=y_axis),
            color=theme.encode_heatmap_color("Share of departures"),
            tooltip=["from:N", "to:N", alt.Tooltip("share:Q", format=".1%")],
        )
        if width < 26 * len(top_states):  # The cells are too narrow for text.
            return grid
        text = grid.encode(text=alt.Text("share:Q", format=".0%"), color=theme.HEATMAP_TEXT_COLOR)
        return theme.combine_layers([grid, text.mark_text(fontSize=10)])

    return figure.draw_panels(draw_panel, shared_scales=())

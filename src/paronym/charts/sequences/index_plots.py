"""Sequence index plots, after TraMineR: each sequence is a horizontal bar colored by state."""

from dataclasses import replace

import altair as alt
import numpy as np
import polars as pl

from paronym.charts.sequences.figure import Panel, SequenceFigure, with_figure_docs
from paronym.charts.style import Style, rank_states
from paronym.charts.theme import AltairChart
from paronym.cluster.representatives import representatives
from paronym.errors import check_positive_int
from paronym.graph import AllPairs
from paronym.measures import Measure, parse_measure
from paronym.measures.sequences.states import EncodedSequences
from paronym.measures.texts import FIRST_STATE_CODE_POINT
from paronym.sequences.formatting import format_spells
from paronym.sequences.groups import GroupBy, SequenceGroup, Sequences, Weight, read_sequence_groups
from paronym.tables import On

MAX_DETAILED_SEQUENCES = 20


@with_figure_docs
def index_plot(
    source: Sequences,
    *,
    on: On = "sequence",
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
    rows: int = 75,
) -> AltairChart:
    """Draw each sequence as a horizontal bar, in sorted order. Large groups are sampled, to keep each bar visible.

    Parameters
    ----------
    {figure}
    rows : int
        The maximum number of bars per panel. A larger group is sampled systematically by weight.

    Returns
    -------
    Altair chart
        Bars colored by state, with a panel for each group.
    """
    check_positive_int("rows", rows)
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)

    def draw_panel(panel: Panel) -> alt.Chart:
        group, note = _sort_by_legend_order(panel.group, figure), ""
        nodes, heights = group.nodes, group.weights / group.weight
        if len(nodes) > rows:
            nodes, heights, note = group.sample_systematic(rows), np.full(rows, 1 / rows), f"{rows} drawn"
        y = _make_reversed_axis(panel.get_y_title("Sequences, sorted"), "%", [0, 1])
        return _draw_sequence_bars(figure, panel, nodes, heights, y, note)

    return figure.draw_panels(draw_panel)


def _sort_by_legend_order(group: SequenceGroup, figure: SequenceFigure) -> SequenceGroup:
    """Sort `group` by the legend's state order. Its nodes arrive sorted by state code."""
    states, ranks = figure.groups.states, rank_states(figure.groups.states, figure.style)
    if (ranks == np.arange(len(states))).all():
        return group
    symbols = [chr(FIRST_STATE_CODE_POINT + state) for state in range(len(states))]
    texts = figure.groups.sequences.text.gather(group.nodes)
    order = texts.str.replace_many(symbols, [symbols[rank] for rank in ranks]).arg_sort().to_numpy()
    return SequenceGroup(group.nodes[order], group.weights[order], group.row_count)


@with_figure_docs
def frequent_sequences(
    source: Sequences,
    *,
    on: On = "sequence",
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
    n: int = 10,
) -> AltairChart:
    """Draw the most frequent sequences as horizontal bars, with heights proportional to their shares.

    Parameters
    ----------
    {figure}
    n : int
        The number of sequences per panel.

    Returns
    -------
    Altair chart
        Bars colored by state, with a panel for each group.
    """
    check_positive_int("n", n)
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)

    def draw_panel(panel: Panel) -> alt.Chart:
        nodes, weights, _ = panel.group
        indices = np.argsort(-weights, kind="stable")[:n]
        heights = weights[indices] / weights.sum()
        y = _make_reversed_axis(panel.get_y_title("Cumulative share"), ".2~p")
        return _draw_sequence_bars(figure, panel, nodes[indices], heights, y, f"top {len(indices)}")

    return figure.draw_panels(draw_panel)


@with_figure_docs
def representative_sequences(
    source: Sequences,
    *,
    on: On = "sequence",
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
    coverage: float = 0.25,
    radius: float = 0.1,
    measure: str | Measure | None = None,
) -> AltairChart:
    """Draw each group's representative sequences, as selected by `pn.representatives`.

    Parameters
    ----------
    {figure}
    coverage, radius : float
        As for `pn.representatives`.
    measure : str or Measure, optional
        The distance measure. By default that of the clustering, or for a table "lcs(norm=max)".

    Returns
    -------
    Altair chart
        A bar for each of the first 20, whose height is the share of the group assigned to it.
    """
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)
    graph = figure.groups.graph
    if measure is not None:
        graph = AllPairs(replace(graph.sources, measure=parse_measure(measure)))
    all_representatives = representatives(graph, figure.groups.labels, coverage, radius)

    def draw_panel(panel: Panel) -> alt.Chart:
        group_representatives = all_representatives.filter(cluster=panel.group_index)
        drawn = group_representatives.head(MAX_DETAILED_SEQUENCES)
        nodes = graph.sources.row_nodes.gather(drawn["row"]).to_numpy()
        heights = (drawn["assigned_weight"] / group_representatives["assigned_weight"].sum()).to_numpy()
        qualifier = "about " if group_representatives["estimated"].any() else ""
        note = f"{qualifier}{max(group_representatives['coverage'], default=0):.0%} covered"
        y = _make_reversed_axis(panel.get_y_title("Share represented"), "%", [0, 1])
        return _draw_sequence_bars(figure, panel, nodes, heights, y, note)

    return figure.draw_panels(draw_panel)


def _make_reversed_axis(title: str | None, label_format: str, domain: list[int] | None = None) -> alt.Y:
    scale = alt.Scale(reverse=True, nice=False, domain=domain or alt.Undefined)
    return alt.Y("top:Q", title=title, axis=alt.Axis(format=label_format, grid=False, tickCount=4), scale=scale)


def _draw_sequence_bars(
    figure: SequenceFigure, panel: Panel, nodes: np.ndarray, heights: np.ndarray, y: alt.Y, note: str
) -> alt.Chart:
    bar_indices, spells = _compute_color_runs(figure, nodes)
    bottoms, tooltip = np.cumsum(heights), []
    tops = bottoms - heights
    if len(nodes) <= MAX_DETAILED_SEQUENCES:
        sequences = figure.groups.sequences[nodes].to_series().to_list()
        labels = pl.Series([format_spells(sequence) for sequence in sequences], dtype=pl.String)
        spells = spells.with_columns(sequence=labels.gather(bar_indices), share=heights[bar_indices])
        tooltip = ["sequence:N", alt.Tooltip("share:Q", format=".2%")]
        bottoms -= np.minimum(heights / 4, heights.sum() / 70)  # Leave a gap between adjacent bars.
    spells = spells.with_columns(top=tops[bar_indices], bottom=bottoms[bar_indices])
    return figure.draw_rectangles(panel, spells, y, tooltip, note)


def _compute_color_runs(figure: SequenceFigure, nodes: np.ndarray) -> tuple[np.ndarray, pl.DataFrame]:
    """Run-length encode `nodes` by color. Return each run's index in `nodes`, and its `order`, `start` and `end`."""
    encoded = EncodedSequences.from_texts(figure.groups.sequences[nodes])
    positions = encoded.compute_positions()
    drawn = np.flatnonzero((positions < figure.length) & (positions % figure.stride == 0))
    entries = figure.legend.entry_indices[encoded.states[drawn]]
    spells, durations = EncodedSequences(np.searchsorted(drawn, encoded.starts), entries).to_spells()
    starts = positions[drawn[np.cumsum(durations) - durations]]
    frame = pl.DataFrame({"order": spells.states, "start": starts, "end": starts + figure.stride * durations})
    return np.arange(len(nodes)).repeat(spells.lengths), frame

"""The chart of a pairwise alignment."""

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.style import Style, build_state_legend, format_state_labels
from paronym.charts.theme import AltairChart
from paronym.tables import Table, TableLike

OPERATION_COLORS = {"substitute": "#CC3311", "delete": "#555555", "insert": "#0077BB", "swap": "#EE7733"}
MAX_CHART_WIDTH, CELL_SIZE = 760, 30


def alignment(steps: TableLike, *, style: Style | None = None) -> AltairChart:
    """Draw two aligned names or sequences, with the cost of each edit operation below.

    Parameters
    ----------
    steps : table
        The result of `pn.alignment`.
    style : Style, optional
        The order, labels and colors of the states.

    Returns
    -------
    Altair chart
        A column for each step. A gap is left blank.
    """
    table, style = Table.from_source(steps), style or Style()
    frame = pl.DataFrame(table.get_columns(["a", "b", "operation", "cost"])).with_row_index("step")
    sides = [
        frame.filter(pl.col("operation") != gap).select("step", side=pl.lit(side), item=side)
        for side, gap in (("a", "insert"), ("b", "delete"))
    ]
    cells, width = pl.concat(sides), min(CELL_SIZE * frame.height, MAX_CHART_WIDTH)
    x = alt.X("step:O", axis=None, scale=alt.Scale(domain=list(range(frame.height)), paddingInner=0.08))
    y = alt.Y("side:N", title=None, axis=alt.Axis(ticks=False, domain=False), scale=alt.Scale(paddingInner=0.15))
    title = theme.make_title(f"Distance {frame['cost'].sum():.4g}")

    labels = format_state_labels(cells["item"], style)
    if (labels.str.len_chars() == 1).all() and not style.states and width == CELL_SIZE * frame.height:
        grid = theme.make_chart(cells.select("step", "side", state=labels)).encode(x=x, y=y)
        layers = [grid.mark_rect(color=theme.BACKGROUND_COLOR), grid.mark_text(fontSize=15).encode(text="state:N")]
        aligned: AltairChart = theme.combine_layers(layers)
    else:
        aligned = _draw_state_cells(cells, style, width).encode(x=x, y=y)
    aligned = aligned.properties(width=width, height=2 * CELL_SIZE, title=title)
    costs = _draw_cost_bars(frame).encode(x=x).properties(width=width, height=50)
    return alt.concat(aligned, costs, columns=1, spacing=8).resolve_scale(color="independent")


def _draw_state_cells(cells: pl.DataFrame, style: Style, width: int) -> alt.Chart:
    """Draw a cell per item. A spell, such as "work ×3", has the color of its state."""
    states = cells["item"]
    if states.dtype == pl.String:
        states = states.str.replace(r"^\? ×\d+$", "").str.replace(r" ×\d+$", "").replace("", None)
    distinct = states.unique().sort()
    legend = build_state_legend(distinct, np.ones(len(distinct)), style)
    frame = legend.add_labels(cells.with_columns(order=states.replace_strict(distinct, legend.entry_indices)))
    color = legend.encode_colors(max(width, theme.CHART_WIDTH), "top")["color"]
    return theme.make_chart(frame).mark_rect().encode(color=color, tooltip=["item:N"])


def _draw_cost_bars(steps: pl.DataFrame) -> alt.Chart:
    edits = steps.filter(pl.col("operation") != "match").select("step", "operation", "cost")
    operations = [operation for operation in OPERATION_COLORS if operation in edits["operation"]]
    scale = alt.Scale(domain=operations, range=[OPERATION_COLORS[operation] for operation in operations])
    return (
        theme.make_chart(edits)
        .mark_bar()
        .encode(
            y=alt.Y("cost:Q", title="Cost", scale=alt.Scale(reverse=True), axis=alt.Axis(tickCount=2, grid=False)),
            color=alt.Color("operation:N", scale=scale, title=None, legend=alt.Legend(orient="bottom")),
            tooltip=["operation:N", alt.Tooltip("cost:Q", format=".3~f")],
        )
    )

"""Charts of a `MatchModel`: its match weights, and the evidence for one pair."""

import altair as alt
import polars as pl

from paronym.charts import theme
from paronym.charts.theme import AltairChart
lazy from paronym.record_linkage import MatchModel

MIN_LEVEL_PROBABILITY = 0.01  # Levels whose m and u probabilities are both lower are omitted.
WEIGHT_AXIS_TITLE = "Bits for a match (each doubles the odds)"
COLOR_BY_SIGN = (
    alt.when("datum.weight >= 0").then(alt.value(theme.PRIMARY_COLOR)).otherwise(alt.value(theme.ACCENT_COLOR))
)


def match_weights(model: MatchModel) -> AltairChart:
    """Plot the match weight of each comparison level of each column.

    Parameters
    ----------
    model : MatchModel
        A fitted model.

    Returns
    -------
    Altair chart
        A panel of bars for each column, on a shared scale. Levels with both m and u under 1% are omitted.
    """
    weights = model.weights.filter(pl.max_horizontal("m", "u") >= MIN_LEVEL_PROBABILITY)
    if weights.is_empty():
        return theme.make_placeholder("A lone name has fixed weights; draw a pair's evidence.")
    x_scale = alt.Scale(domain=[min(0, *weights["weight"]), max(0, *weights["weight"])], nice=True)
    return theme.concat_panels([_plot_column_weights(rows, x_scale) for rows in weights.partition_by("column")])


def _plot_column_weights(rows: pl.DataFrame, x_scale: alt.Scale) -> alt.Chart:
    frame, title = rows.drop("column").with_row_index("order"), theme.make_title(rows["column"][0])
    chart = theme.make_chart(frame, title=title, width=theme.PANEL_WIDTH - 100, height=18 * rows.height)
    m_and_u = [alt.Tooltip(f"{field}:Q", format=".2%") for field in "mu"]
    return chart.mark_bar().encode(
        x=alt.X("weight:Q", title="Bits for a match", scale=x_scale),
        y=alt.Y("level:N", title=None, sort=theme.sort_by_field()),
        color=COLOR_BY_SIGN,
        tooltip=["level:N", alt.Tooltip("weight:Q", format="+.1f"), *m_and_u],
    )


def evidence(pair: pl.DataFrame) -> AltairChart:
    """Plot each column's contribution to the match log-odds of one pair.

    Parameters
    ----------
    pair : polars.DataFrame
        The result of `MatchModel.evidence`.

    Returns
    -------
    Altair chart
        A waterfall chart from the prior to the total, with the two values beside each step.
    """
    a, b = (pl.lit(theme.format_labels(pair[side])).fill_null("(null)") for side in "ab")
    is_first_of_column = pl.col("column").is_first_distinct() & (pl.col("column") != "(prior)")
    steps = pair.with_row_index("order").select(
        "order",
        "weight",
        step=pl.col("column") + ": " + pl.col("level"),
        values=pl.when(is_first_of_column).then(a + "  |  " + b).otherwise(pl.lit("")),
        start=pl.col("weight").cum_sum() - pl.col("weight"),
        end=pl.col("weight").cum_sum(),
    )
    total = steps["end"][-1]
    y = alt.Y("step:N", title=None, sort=theme.sort_by_field(), axis=alt.Axis(labelLimit=260))
    chart, width = theme.make_chart(steps), theme.CHART_WIDTH - 200
    x, tooltip = alt.X("start:Q", title=WEIGHT_AXIS_TITLE), ["step:N", alt.Tooltip("weight:Q", format="+.1f")]
    bars = chart.mark_bar().encode(x=x, x2="end:Q", y=y, color=COLOR_BY_SIGN, tooltip=tooltip)
    values = chart.mark_text(align="left", x=width + 10, limit=320, color="#444444").encode(y=y, text="values:N")
    zero_line = chart.mark_rule(color="#666666").encode(x=alt.datum(0))
    title = theme.make_title(f"{total:+.1f} bits in all: a probability of {1 / (1 + 2.0**-total):.1%}", width=width)
    return theme.combine_layers([bars, values, zero_line], title=title, width=width, height=22 * steps.height)

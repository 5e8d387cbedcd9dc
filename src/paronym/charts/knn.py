"""Charts of k-nearest-neighbor predictions and their evaluation."""

import altair as alt
import polars as pl

from paronym.charts import theme
from paronym.charts.theme import AltairChart
lazy from paronym.knn import KNN, Evaluation

MAX_PREDICTION_PANELS = 12


def probabilities(top: pl.DataFrame) -> AltairChart:
    """Plot the most probable labels of each value, with their probabilities.

    Parameters
    ----------
    top : polars.DataFrame
        The result of `KNN.top`. An optional `truth` column is shown in each subtitle.

    Returns
    -------
    Altair chart
        A panel of bars for each of the first 12 values. Labels with a probability under 0.5% are omitted.
    """
    charts = [_plot_label_probabilities(rows) for rows in top.partition_by("row")[:MAX_PREDICTION_PANELS]]
    return theme.concat_panels(charts) if charts else theme.make_placeholder("Nothing was predicted.")


def _plot_label_probabilities(rows: pl.DataFrame) -> alt.Chart:
    if rows["label"].has_nulls():
        return theme.make_placeholder("An empty value has no label.")
    notes = [] if rows["neighbors"][0] else ["No known value is like it"]
    if "truth" in rows:
        notes.append(f"True label: {theme.format_labels(rows['truth'])[0]}")
    title = theme.make_title(theme.format_labels(rows["value"])[0] or "(no value)", "\n".join(notes))
    rows = rows.filter((pl.col("probability") >= 0.005) | (pl.col("rank") == 1))
    frame = rows.select("probability", label=theme.format_labels(rows["label"]), order="rank")
    y_axis, row_height = theme.make_label_axis(frame["label"])
    x_axis = alt.Axis(format="%", tickCount=4)
    chart = theme.make_chart(frame, title=title, width=theme.PANEL_WIDTH - 80, height=(row_height + 2) * rows.height)
    return chart.mark_bar(color=theme.PRIMARY_COLOR).encode(
        x=alt.X("probability:Q", title="Probability", axis=x_axis, scale=alt.Scale(domain=[0, 1])),
        y=alt.Y("label:N", title=None, sort=theme.sort_by_field(), axis=y_axis),
        tooltip=["label:N", alt.Tooltip("probability:Q", format=".1%")],
    )


def accuracy_by_k(model: KNN) -> AltairChart:
    """Plot a model's accuracy against the number of neighbors, k.

    Parameters
    ----------
    model : KNN
        A model fitted with several candidate values of k.

    Returns
    -------
    Altair chart
        A line, with a point for each k.
    """
    if model.scores_ is None:
        return theme.make_placeholder("This model was given one k.")
    x_axis = alt.Axis(values=model.scores_["k"].to_list(), format="d")
    return theme.draw_line(theme.make_chart(model.scores_, width=theme.CHART_WIDTH, height=theme.CHART_HEIGHT)).encode(
        x=alt.X("k:Q", title="Number of neighbours", scale=alt.Scale(type="log", nice=False), axis=x_axis),
        y=alt.Y("accuracy:Q", title="Accuracy", scale=alt.Scale(zero=False), axis=alt.Axis(format=".1%")),
        tooltip=["k:Q", alt.Tooltip("accuracy:Q", format=".2%"), alt.Tooltip("rmse:Q", format=".4f")],
    )


def confusion(evaluation: Evaluation, *, n: int = 12) -> AltairChart:
    """Plot the confusion matrix, normalized over each true class.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `KNN.evaluate` or `pn.evaluate`.
    n : int
        The number of most frequent classes to show.

    Returns
    -------
    Altair chart
        A heatmap, with a row for each true class and a column for each predicted one.
    """
    classes = evaluation.report.sort("support", "label", descending=True).head(n)
    rows, columns = classes.select(true="label"), classes.select(predicted="label")
    shares = evaluation.confusion.with_columns(share=pl.col("count") / pl.col("count").sum().over("true"))
    frame = rows.join(columns, how="cross").join(shares, on=["true", "predicted"], how="left").fill_null(0)

    x_axis, y_axis, min_height = theme.make_heatmap_axes(classes["label"].to_list())
    scale = alt.Scale(domain=[theme.escape_text(label) for label in classes["label"]])
    cells = theme.make_chart(frame, width=340, height=max(340, min_height)).encode(
        x=alt.X("predicted:N", title="Predicted", scale=scale, axis=x_axis),
        y=alt.Y("true:N", title="True", scale=scale, axis=y_axis),
        tooltip=["true:N", "predicted:N", alt.Tooltip("count:Q", format=","), alt.Tooltip("share:Q", format=".1%")],
    )
    text = cells.transform_filter(alt.datum.share >= 0.005).mark_text(fontSize=11 if classes.height <= 8 else 8)
    text = text.encode(text=alt.Text("share:Q", format=".0%"), color=theme.HEATMAP_TEXT_COLOR)
    return cells.mark_rect().encode(color=theme.encode_heatmap_color("Share of the true class")) + text


def calibration(evaluation: Evaluation) -> AltairChart:
    """Plot a reliability diagram of the top class. Calibrated predictions lie on the diagonal.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `KNN.evaluate` or `pn.evaluate`.

    Returns
    -------
    Altair chart
        A circle for each bin of predicted shares, sized by its number of rows.
    """
    scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%", tickCount=5)
    x = alt.X("predicted:Q", title="Predicted share", scale=scale, axis=axis)
    y = alt.Y("observed:Q", title="Observed share", scale=scale, axis=axis)
    endpoints = pl.DataFrame({"predicted": [0, 1], "observed": [0, 1]})
    diagonal = theme.make_chart(endpoints).mark_line(color=theme.MUTED_COLOR, strokeDash=[4, 4]).encode(x=x, y=y)

    legend = alt.Legend(orient="bottom", tickCount=3)
    size = alt.Size("count:Q", title="Rows", scale=alt.Scale(range=[20, 300]), legend=legend)
    tooltip = [alt.Tooltip(field, format=".1%") for field in ("predicted:Q", "observed:Q")]
    tooltip.append(alt.Tooltip("count:Q", format=","))
    bins = theme.make_chart(evaluation.calibration).mark_circle(color=theme.PRIMARY_COLOR, opacity=0.9)
    return theme.combine_layers([diagonal, bins.encode(x=x, y=y, size=size, tooltip=tooltip)], width=340, height=340)

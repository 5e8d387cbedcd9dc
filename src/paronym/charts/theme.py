"""The shared chart theme, layout helpers, and escaping of user text.

Altair writes a specification into a <script> element unescaped, in notebooks and in `Chart.save`, so it must hold no
user-supplied "<". Pass data through `make_chart`, and titles through `escape_text`.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import polars as pl

lazy from paronym.sequences.formatting import format_spells

AltairChart = alt.Chart | alt.LayerChart | alt.ConcatChart
VegaLiteSpec = dict[str, Any]

# Paul Tol's "muted" scheme, which is colorblind-safe.
PALETTE: list[str] = ["#332288", "#CC6677", "#117733", "#88CCEE", "#882255", "#DDCC77", "#44AA99", "#AA4499", "#999933"]
PRIMARY_COLOR, ACCENT_COLOR, MUTED_COLOR, BACKGROUND_COLOR = "#332288", "#CC6677", "#BBBBBB", "#F4F3EF"
HEATMAP_TEXT_COLOR = alt.when(alt.datum.share > 0.55).then(alt.value("white")).otherwise(alt.value("black"))
POINT_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross"]
CHART_WIDTH, CHART_HEIGHT = 560, 260
PANEL_WIDTH: int = 280
CHARACTER_WIDTH, LINE_HEIGHT = 6.5, 12  # In pixels.
LABEL_WRAP_LENGTH = 24  # In characters.
FONT = "system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
THEME_CONFIG = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {"gridColor": "#EEEEEE", "labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"labelFontSize": 11, "titleFontWeight": "normal"},
    "title": {"anchor": "start", "fontSize": 13, "subtitleColor": "#666666"},
}


def escape_json(text: str) -> str:
    """Escape JSON `text` so that it cannot close a <script> element."""
    return text.replace("<", "\\u003c")


def make_chart(frame: pl.DataFrame, **properties: Any) -> alt.Chart:
    """Create a chart of `frame`. Inline JSON also bypasses Altair's 5,000-row limit, with no global setting."""
    rows_json = frame.write_json()
    is_safe = "<" not in rows_json and frame.height <= 5_000
    return alt.Chart(frame if is_safe else to_inline_data(rows_json), **properties)


def to_inline_data(json_text: str) -> alt.InlineData:
    return alt.InlineData(values=escape_json(json_text), format=alt.JsonDataFormat(type="json"))


def escape_text(text: str | list[str]) -> Any:
    """Return `text`, as a Vega expression if it contains "<". Altair's annotations reject ExprRef, hence `Any`."""
    return alt.ExprRef(escape_json(json.dumps(text))) if "<" in "".join(text) else text


def make_title(title: str, subtitle: str = "", width: int = PANEL_WIDTH) -> alt.Title:
    wrap = textwrap.TextWrapper(int(width / CHARACTER_WIDTH), break_on_hyphens=False).wrap

    def wrap_text(text: str) -> Any:
        lines = [line for paragraph in text.splitlines() for line in wrap(paragraph)]
        return escape_text(lines if len(lines) > 1 else text)

    subtitle = subtitle.replace("<", "\N{FULLWIDTH LESS-THAN SIGN}")  # Vega-Lite accepts no expression here.
    subtitle_lines = wrap_text(subtitle) if subtitle else alt.Undefined
    return alt.Title(wrap_text(title), subtitle=subtitle_lines, anchor="start", fontSize=12)


def _build_line_pattern(max_length: int) -> str:
    """Build a regex that matches one wrapped line, preferring to break after a space, hyphen or underscore."""
    return f"(.{{1,{max_length}}}[ _-]|.{{{max_length}}})"


def build_wrap_expression(label: str, max_length: int = LABEL_WRAP_LENGTH) -> str:
    """Build a Vega expression that splits the expression `label` into lines."""
    line_regex = f"regexp('{_build_line_pattern(max_length)}', 'g')"
    return f"split(trim(replace({label} + ' ', {line_regex}, '$1\\n')), '\\n')"


def make_label_axis(names: Iterable[str], label: str = "datum.label", **options: Any) -> tuple[alt.Axis, int]:
    """Return a vertical axis with wrapped labels, and the row height in pixels."""
    line_pattern = _build_line_pattern(LABEL_WRAP_LENGTH)
    line_count = max((len(re.findall(line_pattern, f"{name} ")) for name in names), default=1)
    wrapped, offset = build_wrap_expression(label), -LINE_HEIGHT * (line_count - 1) / 2
    axis = alt.Axis(labelExpr=wrapped, labelLimit=0, labelLineHeight=LINE_HEIGHT, labelOffset=offset, **options)
    return axis, LINE_HEIGHT * line_count + 8


def make_heatmap_axes(names: list[str], has_x: bool = True, has_y: bool = True) -> tuple[alt.Axis, alt.Axis, int]:
    """Return the x axis, y axis and minimum height. Long `names` are numbered, and written out on the y axis only."""
    if max(map(len, names), default=0) <= LABEL_WRAP_LENGTH:
        return alt.Axis(labelLimit=0, labelAngle=-45, labels=has_x), alt.Axis(labelLimit=0, labels=has_y), 0
    number = f"(indexof({escape_json(json.dumps(names))}, datum.value) + 1)"
    y_axis, row_height = make_label_axis(
        [f"00. {name}" for name in names], f"{number} + '. ' + datum.label", labels=has_y
    )
    return alt.Axis(labelExpr=number, labelAngle=0, labels=has_x), y_axis, row_height * len(names)


def make_legend(labels: Sequence[str], width: int, **options: Any) -> alt.Legend:
    """Create a legend with as many columns as fit in `width` pixels."""
    widths = [28 + 6 * min(len(label), 2 * LABEL_WRAP_LENGTH) for label in labels]
    column_count = len(labels) if sum(widths) <= width + 60 else max(width // max(widths), 1)
    wrapped = build_wrap_expression("datum.label", 2 * LABEL_WRAP_LENGTH)
    return alt.Legend(columns=column_count, labelExpr=wrapped, labelLimit=0, titleLimit=0, **options)


def encode_heatmap_color(title: str) -> alt.Color:
    legend = alt.Legend(orient="bottom", format="%", title=title)
    return alt.Color("share:Q", scale=alt.Scale(scheme="blues", domain=[0, 1]), legend=legend)


def encode_color_and_shape(field: str, labels: list[str], title: str | None) -> dict[str, Any]:
    """Encode `field` by color, with a new shape for each cycle of the palette."""
    domain = [escape_text(label) for label in labels]
    colors = [PALETTE[i % len(PALETTE)] for i in range(len(labels))]
    shapes = [POINT_SHAPES[i // len(PALETTE) % len(POINT_SHAPES)] for i in range(len(labels))]
    legend = make_legend(labels, CHART_WIDTH, orient="bottom", symbolOpacity=1, symbolSize=90)
    return {
        "color": alt.Color(f"{field}:N", scale=alt.Scale(domain=domain, range=colors), title=title, legend=legend),
        "shape": alt.Shape(f"{field}:N", scale=alt.Scale(domain=domain, range=shapes), title=title, legend=legend),
    }


def sort_by_field(field: str = "order") -> alt.EncodingSortField:
    return alt.EncodingSortField(field, op="min")


def draw_line(chart: alt.Chart) -> alt.Chart:
    return chart.mark_line(point=alt.OverlayMarkDef(color=PRIMARY_COLOR), color=PRIMARY_COLOR)


def concat_panels(charts: Sequence[AltairChart]) -> AltairChart:
    if len(charts) == 1:
        return charts[0]
    return alt.concat(*charts, columns=3, spacing=24).resolve_scale(color="independent")


def combine_layers(charts: Sequence[alt.Chart | alt.LayerChart], **properties: Any) -> alt.LayerChart:
    return alt.LayerChart(layer=charts, **properties)


def draw_halo_text(labels: alt.Chart, **style: Any) -> alt.LayerChart:
    """Draw text with a white outline, so that it is legible over other marks."""
    halo = labels.mark_text(stroke="white", strokeWidth=3, strokeJoin="round", **style)
    return combine_layers([halo, labels.mark_text(**style)])


def make_placeholder(message: str) -> alt.Chart:
    """Create a chart that shows only `message`, for an empty result."""
    note = make_chart(pl.DataFrame({"note": [message]}), width=340, height=40)
    return note.mark_text(color="#666666", fontSize=13, align="left", x=0).encode(text="note:N")


def format_labels(values: pl.Series) -> pl.Series:
    """Format `values` as truncated strings: lists as spells, and structs as comma-separated fields."""
    if values.dtype == pl.List:
        spells = [None if value is None else format_spells(value) for value in values.to_list()]
        values = pl.Series(spells, dtype=pl.String)
    elif values.dtype == pl.Struct:
        values = values.struct.unnest().select(pl.concat_str(pl.all().cast(pl.String), separator=", ")).to_series()
    text = pl.first().cast(pl.String)
    truncated = pl.when(text.str.len_chars() > 120).then(text.str.head(119) + "…").otherwise(text)
    return values.to_frame().select(truncated).to_series()

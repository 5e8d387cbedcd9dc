"""Faceted figures of sequences: one panel per group, with shared axes and one legend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.style import StateLegend, Style, build_state_legend, make_time_axis
from paronym.charts.theme import AltairChart
from paronym.errors import InvalidParameterError
from paronym.io.text_casts import cast_to_text
from paronym.options import make_docstring_decorator
from paronym.sequences.groups import GROUP_PARAMETERS_DOC, SequenceGroup, SequenceGroups

MAX_GROUP_PANELS = 12
MAX_DRAWN_POSITIONS = 150  # Longer sequences are drawn with a stride above 1.
STYLE_PARAMETER_DOC = """style : Style, optional
    The order, labels and colors of the states, and the labels of the time axis."""
with_figure_docs = make_docstring_decorator("{figure}", f"{GROUP_PARAMETERS_DOC}\n{STYLE_PARAMETER_DOC}")


class Panel(NamedTuple):
    group_index: int
    group: SequenceGroup
    name: str
    is_left: bool
    is_bottom: bool

    def get_y_title(self, title: str) -> str | None:
        return title if self.is_left else None

    def build_title(self, note: str = "") -> alt.Title:
        size = self.group.format_size()
        return theme.make_title(self.name, f"{size}; {note}" if note else size, theme.PANEL_WIDTH + 40)


@dataclass
class SequenceFigure:
    groups: SequenceGroups
    style: Style

    @classmethod
    def from_groups(cls, groups: SequenceGroups, style: Style | None) -> SequenceFigure:
        if not isinstance(style, Style | None):
            raise InvalidParameterError(f"style={style!r} is a {type(style).__name__}; pass a pn.charts.Style")
        return cls(groups, style or Style())

    @cached_property
    def panels(self) -> list[Panel]:
        """The `MAX_GROUP_PANELS` groups of greatest weight, in their original order."""
        heaviest = np.argsort([-group.weight for group in self.groups.items], kind="stable")[:MAX_GROUP_PANELS]
        indices, names, columns = sorted(heaviest.tolist()), self._format_group_names(), self.column_count
        return [
            Panel(index, self.groups.items[index], names[index], i % columns == 0, i + columns >= len(indices))
            for i, index in enumerate(indices)
        ]

    def _format_group_names(self) -> list[str]:
        keys = self.groups.keys
        if keys.columns == ["cluster"] and keys["cluster"].dtype.is_integer():
            return [f"Cluster {label}" for label in keys["cluster"]]
        parts = [
            (f"{key.name}: " if key.name not in ("by", "cluster") else "") + cast_to_text(key).fill_null("(missing)")
            for key in keys
        ]
        return [", ".join(row) for row in zip(*parts, strict=True)] or ["All"]

    @property
    def column_count(self) -> int:
        group_count = len(self.groups.items)
        return 2 if group_count == 4 else min(group_count, 3)

    @property
    def panel_size(self) -> dict[str, int]:
        if len(self.panels) == 1:
            return {"width": theme.CHART_WIDTH, "height": theme.CHART_HEIGHT}
        return {"width": theme.PANEL_WIDTH + 40 if self.column_count == 2 else theme.PANEL_WIDTH - 40, "height": 160}

    @cached_property
    def legend(self) -> StateLegend:
        """The legend. Frequencies count each distinct sequence once, so that weights do not affect colors."""
        nodes = np.arange(len(self.groups.sequences))
        frequencies = self.groups.count_states(SequenceGroup(nodes, np.ones(len(nodes)), len(nodes))).states
        return build_state_legend(self.groups.states, frequencies, self.style)

    @cached_property
    def length(self) -> int:
        """The number of positions to draw: the 99th percentile of length, so that outliers do not compress the rest."""
        lengths = np.concatenate([self.groups.sequences.lengths[panel.group.nodes] for panel in self.panels])
        weights = np.concatenate([panel.group.weights for panel in self.panels])
        return int(np.quantile(lengths, 0.99, weights=weights, method="inverted_cdf"))

    @property
    def stride(self) -> int:
        return self.length // MAX_DRAWN_POSITIONS + 1

    def make_panel_chart(self, panel: Panel, frame: pl.DataFrame, note: str = "") -> alt.Chart:
        return theme.make_chart(frame, title=panel.build_title(note), **self.panel_size)

    def make_x_axis(self, panel: Panel, field: str = "start") -> alt.X:
        return make_time_axis(field, self.length, self.style, panel.is_bottom)

    def draw_rectangles(
        self, panel: Panel, frame: pl.DataFrame, y: alt.Y, tooltip: list[Any], note: str = ""
    ) -> alt.Chart:
        """Draw rectangles from `start` to `end` and from `y` to `bottom`, colored by the legend index `order`."""
        frame = frame.with_columns(pl.col("end").clip(upper_bound=self.length), pl.col(float).round(5))
        colors = self.legend.encode_colors(self.panel_size["width"] * self.column_count)
        chart = self.make_panel_chart(panel, self.legend.add_labels(frame), note).mark_rect(strokeWidth=0.6)
        x = self.make_x_axis(panel)
        return chart.encode(x=x, x2="end:Q", y=y, y2="bottom:Q", tooltip=["state:N", *tooltip], **colors)

    def draw_panels(
        self, draw_panel: Callable[[Panel], AltairChart], shared_scales: tuple[str, ...] = ("x", "y")
    ) -> AltairChart:
        if not self.panels:
            return theme.make_placeholder("There is no sequence to show.")
        if len(self.panels) == 1:
            return draw_panel(self.panels[0])
        grid = alt.concat(*map(draw_panel, self.panels), columns=self.column_count, spacing=20)
        if len(self.groups.items) > MAX_GROUP_PANELS:
            grid = grid.properties(title=f"The {MAX_GROUP_PANELS} largest of {len(self.groups.items):,} groups")
        return grid.properties(resolve={"scale": dict.fromkeys(shared_scales, "shared")})

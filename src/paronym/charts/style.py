"""`Style`: the order, labels and colors of states, and the labels of the time axis."""

import colorsys
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import altair as alt
import numpy as np
import polars as pl
from altair.utils.schemapi import SchemaValidationError

from paronym.charts import theme
from paronym.errors import InvalidParameterError
from paronym.io.text_casts import cast_to_text
from paronym.tables.numbers import rank_natural_order

OTHER_LABEL, MISSING_LABEL, MISSING_COLOR = "(other)", "(missing)", "#EDEDED"
# The added shades are darker or lighter than the theme's, so that they remain distinguishable in print.
EXTENDED_PALETTE = [*theme.PALETTE, "#EE7733", "#0077BB", "#663333", "#FFAABB", "#225555", "#BBCC33", "#CC3311"]
EXTENDED_PALETTE += ["#9988DD", "#222222", "#AADDAA", "#FFBB44"]
MAX_AXIS_TICKS = 7


class StateLegend(NamedTuple):
    """The legend of one figure. States without a color of their own share the `OTHER_LABEL` entry."""

    entry_indices: np.ndarray  # Indexed by state.
    labels: pl.Series
    colors: list[str]

    def add_labels(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Add a `state` column with the label of the legend entry at index `order`."""
        return frame.with_columns(state=self.labels.gather(frame["order"]))

    def encode_colors(self, width: int, side: Literal["top", "bottom"] = "bottom") -> dict[str, alt.Color | alt.Stroke]:
        """Encode fill and stroke. A stroke of the fill color hides the seams between adjacent rectangles."""
        scale = alt.Scale(domain=[theme.escape_text(label) for label in self.labels], range=self.colors)
        legend = theme.make_legend(self.labels.to_list(), width, orient=side, symbolType="square", symbolSize=130)
        return {
            "color": alt.Color("state:N", scale=scale, title=None, legend=legend),
            "stroke": alt.Stroke("state:N", scale=scale, legend=None),
        }


@dataclass(frozen=True)
class Style:
    """The appearance of sequence charts. Create it once, and pass it to each chart as `style=`.

    A declared state has the same color in every chart, regardless of which states the table contains.

    Parameters
    ----------
    states : list or dict
        The states in order, or a dict from each to its label. Undeclared states follow in sorted order.
        Beyond 20 states in total, the least frequent undeclared ones share one gray.
    colors : list or dict
        A color for each state, such as "#117733" or "teal": in the order of `states`, or by state.
    times : list
        A label for each position, such as its month.
    time_title : str
        The title of the time axis.

    Examples
    --------
    >>> import paronym as pn
    >>> style = pn.charts.Style({"S": "At school", "W": "In work"}, ["gold", "teal"], times=[16, 17], time_title="Age")
    >>> chart = pn.charts.state_distribution({"sequence": [["S", "W"], ["S", "S"]]}, style=style)
    """

    states: Iterable[object] | Mapping[object, str] = ()
    colors: Iterable[str] | Mapping[object, str] = ()
    times: Iterable[object] = ()
    time_title: str = "Position"

    def __post_init__(self) -> None:
        for name in ("states", "colors", "times"):
            if isinstance(value := getattr(self, name), str):
                raise InvalidParameterError(f"{name}={value!r} is a string; pass a list")
        if isinstance(self.states, Mapping):
            declared = self.states
        else:
            declared = {state: _normalize_state_name(state) for state in self.states}
        labels = {_normalize_state_name(state): str(label) for state, label in declared.items()}
        if len(set(labels.values())) < len(declared):
            raise InvalidParameterError(
                f"states={self.states!r} has a duplicate name or label; to merge states, replace them in the table"
            )
        if isinstance(self.colors, Mapping):
            colors = {_normalize_state_name(state): color for state, color in self.colors.items()}
        elif len(color_list := list(self.colors)) in (0, len(labels)):
            colors = dict(zip(labels, color_list, strict=False))
        else:
            raise InvalidParameterError(
                f"colors={color_list!r} has {len(color_list)} colors for {len(labels)} states; "
                "pass one per state, or a dict"
            )
        for color in colors.values():
            if not _is_valid_color(str(color)):
                raise InvalidParameterError(f'colors has the invalid color {color!r}; use "#117733" or "teal" notation')
        object.__setattr__(self, "states", labels | {state: state for state in colors if state not in labels})
        object.__setattr__(self, "colors", colors)
        object.__setattr__(self, "times", [str(time) for time in self.times])


def _is_valid_color(color: str) -> bool:
    try:
        alt.ColorName(color.lower()).to_dict()
    except SchemaValidationError:
        return bool(re.fullmatch(r"#(?:[0-9a-fA-F]{3}){1,2}|rgb\([\d, ]+\)", color))
    return True


def _normalize_state_name(state: object) -> str:
    return str(state).strip().removesuffix(".0") if isinstance(state, float) else str(state).strip()


def _get_labels_and_colors(style: Style) -> tuple[dict[str, str], dict[str, str]]:
    """Return the dicts that `Style.__post_init__` stores, with their types narrowed."""
    assert isinstance(style.states, dict) and isinstance(style.colors, dict)
    return style.states, style.colors


def format_state_names(states: pl.Series) -> pl.Series:
    text = cast_to_text(states)
    return text.str.strip_chars().zip_with(text.ne_missing(" "), text)


def format_state_labels(states: pl.Series, style: Style) -> pl.Series:
    labels, _ = _get_labels_and_colors(style)
    return theme.format_labels(format_state_names(states).replace(labels)).fill_null(MISSING_LABEL)


def rank_states(states: pl.Series, style: Style) -> np.ndarray:
    """Rank `states`: those declared in `style` first, then the others in natural sort order."""
    rank_by_name = {name: rank for rank, name in enumerate(_get_labels_and_colors(style)[0])}
    declared_ranks = [rank_by_name.get(name, len(rank_by_name)) for name in format_state_names(states)]
    return np.argsort(np.lexsort((rank_natural_order(states).fill_null(0).to_numpy(), np.array(declared_ranks))))


def build_state_legend(states: pl.Series, frequencies: np.ndarray, style: Style) -> StateLegend:
    """Assign colors. `frequencies` must cover the whole table, so that colors agree across charts and panels."""
    (declared_labels, declared_colors), names = _get_labels_and_colors(style), format_state_names(states).to_list()
    by_frequency = np.argsort(-frequencies, kind="stable")
    undeclared = [state for state in by_frequency if names[state] is not None and names[state] not in declared_labels]
    capacity = max(len(EXTENDED_PALETTE) - len(declared_labels), 0)
    colored_states = sorted(undeclared[:capacity], key=rank_states(states, style).__getitem__)
    labels = declared_labels | {names[state]: names[state] for state in colored_states}
    palette = [color for color in EXTENDED_PALETTE if color not in declared_colors.values()]
    unused_colors = iter(palette + _generate_colors(len(labels)))

    entries = [(label, declared_colors.get(name) or next(unused_colors)) for name, label in labels.items()]
    if len(undeclared) > capacity:
        entries.append((OTHER_LABEL, theme.MUTED_COLOR))
    if None in names:
        entries.append((MISSING_LABEL, MISSING_COLOR))
    index_by_name: dict[str | None, int] = {name: i for i, name in enumerate(labels)} | {None: len(entries) - 1}
    entry_indices = np.array([index_by_name.get(name, len(labels)) for name in names], np.int64)
    entry_labels = theme.format_labels(pl.Series([label for label, _ in entries], dtype=pl.String))
    return StateLegend(entry_indices, entry_labels, [color for _, color in entries])


def _generate_colors(color_count: int) -> list[str]:
    """Generate hues a golden angle apart, for declared states beyond the palette."""
    colors = (colorsys.hls_to_rgb(n * 0.382 % 1, 0.35 + 0.15 * (n % 3), 0.6) for n in range(color_count))
    return ["#" + bytes(round(255 * channel) for channel in color).hex() for color in colors]


def make_time_axis(field: str, length: int, style: Style, has_title: bool) -> alt.X:
    """Create an axis on which position n spans n - 1 to n, with its label at the midpoint."""
    labels = [str(time) for time in style.times] or [str(position + 1) for position in range(length)]
    if len(labels) < length:
        raise InvalidParameterError(f"style has {len(labels)} times for {length} positions; pass one per position")
    tick_labels = {position + 0.5: labels[position] for position in _choose_tick_positions(labels[:length])}
    axis = alt.Axis(
        title=theme.escape_text(style.time_title) if has_title else None,
        values=list(tick_labels),
        labelExpr=f"{theme.escape_json(json.dumps(tick_labels))}[datum.value]",
        labelOverlap="parity",
        labelSeparation=6,
        labelFlush=False,
        grid=False,
    )
    return alt.X(f"{field}:Q", scale=alt.Scale(domain=[0, length], nice=False), axis=axis)


def _choose_tick_positions(labels: list[str]) -> Iterable[int]:
    """Choose round numbers for consecutive integer `labels`, and otherwise calendar steps such as 6 or 12."""
    are_numbers = all(label.isdecimal() and int(label) == int(labels[0]) + n for n, label in enumerate(labels))
    steps = (1, 2, 5, 10, 20, 50, 100, 200, 500) if are_numbers else (1, 2, 4, 6, 12, 24, 48, 60, 120)
    step = next((step for step in steps if step * MAX_AXIS_TICKS >= len(labels)), len(labels) // MAX_AXIS_TICKS + 1)
    return range(-int(labels[0]) % step if are_numbers else 0, len(labels), step)

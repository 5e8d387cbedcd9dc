"""Numbered map markers, with greedy displacement of overlapping ones and leader lines to their true positions."""

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.geo.basemap import Basemap, Layers, encode_coordinates

MIN_MARKER_SPACING = 18  # In pixels.
# Candidate displacements, nearest first: a Fermat spiral at the golden angle, which covers the plane evenly.
_RADII, _ANGLES = 9 * np.sqrt(np.arange(400)), 2.4 * np.arange(400)
SPIRAL_OFFSETS = np.column_stack([_RADII * np.cos(_ANGLES), _RADII * np.sin(_ANGLES)])


def resolve_marker_overlaps(rows: pl.DataFrame, basemap: Basemap, size: tuple[int, int]) -> pl.DataFrame:
    """Add `pin_lon` and `pin_lat`: for each row, the nearest position that overlaps no earlier marker."""
    positions = basemap.to_pixels(rows, size)
    for i, anchor in enumerate(positions):
        distances = np.linalg.norm((anchor + SPIRAL_OFFSETS)[:, None] - positions[:i], axis=-1)
        positions[i] = anchor + SPIRAL_OFFSETS[(distances >= MIN_MARKER_SPACING).all(axis=1).argmax()]
    lon, lat = basemap.to_coordinates(positions, size).round(7).T
    return rows.with_columns(pin_lon=lon, pin_lat=lat)


def draw_markers(chart: alt.Chart, tooltip: list[str | alt.Tooltip]) -> Layers:
    """Draw markers from `lon`, `lat`, `pin_lon`, `pin_lat` and `rank`. Rank 0 has the accent color and no number."""
    color = alt.when("datum.rank").then(alt.value(theme.PRIMARY_COLOR)).otherwise(alt.value(theme.ACCENT_COLOR))
    anchor = encode_coordinates(chart).encode(color=color)
    marker = chart.encode(longitude="pin_lon:Q", latitude="pin_lat:Q", tooltip=tooltip)
    numbered = marker.transform_filter("datum.rank").encode(text="rank:Q")
    return [
        anchor.mark_rule().encode(longitude2="pin_lon:Q", latitude2="pin_lat:Q"),
        anchor.mark_circle(size=20, opacity=1),
        marker.mark_circle(size=280, opacity=1, stroke="white", strokeWidth=1).encode(color=color),
        numbered.mark_text(color="white", fontSize=10, fontWeight="bold"),
    ]

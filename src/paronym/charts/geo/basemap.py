"""The base layer of every map: extent, Mercator projection, outline and scale bar."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.geo.outlines import GeoJSON
from paronym.measures.geo import EARTH_RADIUS_KM

Layers = Sequence[alt.Chart | alt.LayerChart]

MAX_BACKGROUND_POINTS = 5_000
PANEL_SIZE = (theme.PANEL_WIDTH, round(0.8 * theme.PANEL_WIDTH))
SCALE_BAR_DESCRIPTION = "Scale"  # Zoomable pages find and replace the layer by this description.


@dataclass(frozen=True)
class Basemap:
    """A map extent and its background. Corners are (lon, lat) in degrees; the eastern longitude may exceed 180."""

    shapes: list[GeoJSON]
    background_points: pl.DataFrame | None  # Drawn in gray if `shapes` is empty.
    south_west: np.ndarray
    north_east: np.ndarray

    @classmethod
    def from_full_extent(cls, shapes: list[GeoJSON], rows: pl.DataFrame) -> Self:
        """Fit the extent to all `rows` and all `shapes`."""
        exteriors = [np.array(polygon[0]) for shape in shapes for polygon in shape["coordinates"]]
        points = np.concatenate([_extract_lon_lat(rows), *exteriors])
        return cls(shapes, rows, *_compute_bounding_box(points, margin=0.03))

    @classmethod
    def from_row_extent(cls, shapes: list[GeoJSON], rows: pl.DataFrame, background_points: pl.DataFrame) -> Self:
        """Fit the extent to `rows` only; `shapes` and `background_points` are clipped to it."""
        return cls(shapes, background_points, *_compute_bounding_box(_extract_lon_lat(rows), margin=0.2))

    def compute_size(self, width: int) -> tuple[int, int]:
        """Return (width, height) in pixels, following the aspect ratio of the extent."""
        x_span, y_span = _project_mercator(self.north_east) - _project_mercator(self.south_west)
        return width, round(width * float(np.clip(y_span / x_span, 0.5, 1.1)))

    def to_pixels(self, rows: pl.DataFrame, size: tuple[int, int]) -> np.ndarray:
        """Project `rows` to pixel offsets from the center, with y pointing down."""
        points = _extract_lon_lat(rows)
        points[:, 0] = (points[:, 0] - self._central_meridian + 180) % 360 - 180 + self._central_meridian
        return (_project_mercator(points) - self._center) * self._compute_scale(size) * [1, -1]

    def to_coordinates(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Convert `pixels` to (lon, lat): the inverse of `to_pixels`."""
        x, y = (self._center + pixels * [1, -1] / self._compute_scale(size)).T
        return np.degrees([x, np.arctan(np.sinh(y))]).T

    def draw_map(self, layers: Layers, width: int, title: alt.Title | None = None) -> alt.LayerChart:
        corners = {"type": "MultiPoint", "coordinates": [self.south_west.tolist(), self.north_east.tolist()]}
        extent = {"type": "Feature", "properties": {}, "geometry": corners}
        projection = alt.Projection(type="mercator", rotate=[-self._central_meridian, 0, 0], fit=extent)
        return self._build_chart(layers, self.compute_size(width), projection, title)

    def draw_panel(self, layers: Layers, title: alt.Title) -> alt.LayerChart:
        """Draw one map of a grid. The projection is explicit, because Vega-Lite would fit all panels to one extent."""
        projection = alt.Projection(
            type="mercator",
            rotate=[-self._central_meridian, 0, 0],
            center=[0, float(self.to_coordinates(np.zeros(2), PANEL_SIZE)[1])],
            scale=self._compute_scale(PANEL_SIZE),
            translate=[side / 2 for side in PANEL_SIZE],
        )
        return self._build_chart(layers, PANEL_SIZE, projection, title)

    @property
    def _central_meridian(self) -> float:
        return float(self.south_west[0] + self.north_east[0]) / 2

    @property
    def _center(self) -> np.ndarray:
        return (_project_mercator(self.south_west) + _project_mercator(self.north_east)) / 2

    def _compute_scale(self, size: tuple[int, int]) -> float:
        return float((size / (_project_mercator(self.north_east) - _project_mercator(self.south_west))).min())

    def _build_chart(
        self, layers: Layers, size: tuple[int, int], projection: alt.Projection, title: alt.Title | None
    ) -> alt.LayerChart:
        return theme.combine_layers(
            [*self._draw_background(), *layers, self._draw_scale_bar(size)],
            title=alt.Undefined if title is None else title,
            view=alt.Undefined if self.shapes else alt.ViewBackground(fill=theme.BACKGROUND_COLOR),
            width=size[0],
            height=size[1],
            projection=projection,
        )

    def _draw_background(self) -> Layers:
        if self.shapes:
            outline = alt.Chart(theme.to_inline_data(json.dumps(self.shapes, separators=(",", ":"))))
            return [outline.mark_geoshape(fill=theme.BACKGROUND_COLOR, stroke="#CFCDC5", strokeWidth=0.5, clip=True)]
        if self.background_points is None:
            return []
        rows = self.background_points.select(pl.col("lon", "lat").round(4)).drop_nulls().unique(maintain_order=True)
        rows = rows.sample(min(rows.height, MAX_BACKGROUND_POINTS), seed=0)
        size = 6 if rows.height > 1_000 else 16
        points = encode_coordinates(theme.make_chart(rows))
        return [points.mark_circle(size=size, color=theme.MUTED_COLOR, opacity=0.6, clip=True)]

    def _draw_scale_bar(self, size: tuple[int, int]) -> alt.LayerChart:
        """Draw a scale bar in geographic coordinates, so that it stays correct at any chart size."""
        lon, lat = self.to_coordinates(np.array([12 - size[0] / 2, size[1] / 2 - 10]), size)
        lon = max(lon, self._central_meridian - 179)
        km_per_radian = EARTH_RADIUS_KM * np.cos(np.radians(lat))
        max_km = size[0] / 4 / self._compute_scale(size) * km_per_radian
        km = max(step for step in 10 ** np.floor(np.log10(max_km)) * np.array([1, 2, 5]) if step <= max_km)
        text = f"{km:,.0f} km" if km >= 1 else f"{1000 * km:g} m"
        endpoints = {"lon": [lon], "lat": [lat], "east": [lon + np.degrees(km / km_per_radian)], "words": [text]}
        bar = encode_coordinates(theme.make_chart(pl.DataFrame(endpoints)))
        rule = bar.mark_rule(color="#444444", strokeWidth=2).encode(longitude2="east:Q", latitude2="lat:Q")
        label = bar.mark_text(align="left", dy=-8, fontSize=10, color="#444444").encode(text="words:N")
        return theme.combine_layers([rule, label], description=SCALE_BAR_DESCRIPTION)


def encode_coordinates(chart: alt.Chart) -> alt.Chart:
    return chart.encode(longitude="lon:Q", latitude="lat:Q")


def _extract_lon_lat(rows: pl.DataFrame) -> np.ndarray:
    return rows.select("lon", "lat").drop_nulls().to_numpy(writable=True)


def _project_mercator(points: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(points).T
    return np.stack([lon, np.arcsinh(np.tan(lat))], axis=-1)


def _compute_bounding_box(points: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the southwest and northeast corners. The box crosses 180° only if that makes it over 60° narrower."""
    lons = np.unique(points[:, 0])
    west, east = lons[0], lons[-1]
    if (gaps := np.diff(lons)).max(initial=0) > 360 - (east - west) + 60:
        west, east = lons[gaps.argmax() + 1], lons[gaps.argmax()] + 360
    low, high = np.array([west, points[:, 1].min()]), np.array([east, points[:, 1].max()])
    padding = np.maximum((high - low) * margin, 0.001)  # A single point needs a nonzero extent.
    center_lon = (west + east) / 2
    bounds = [center_lon - 179.99, -85], [center_lon + 179.99, 85]
    return (low - padding).clip(*bounds), (high + padding).clip(*bounds)

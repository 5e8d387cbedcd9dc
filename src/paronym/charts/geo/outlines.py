"""Reading and simplification of GeoJSON outlines for map backgrounds."""

import json
import os
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from paronym.errors import InvalidDataError, MissingFileError
from paronym.io.overwrite_guard import validate_input_path

MAX_OUTLINE_VERTICES = 40_000  # Approximate: larger outlines are downsampled.

GeoJSON = dict[str, Any]
Polygon = list[list[list[float]]]  # Rings of vertices: the exterior, then the holes.


class HasGeoInterface(Protocol):
    """An object such as a Shapely geometry or a GeoPandas frame."""

    @property
    def __geo_interface__(self) -> GeoJSON: ...


Outline = GeoJSON | HasGeoInterface | str | os.PathLike[str]


def read_outline(outline: Outline | None) -> list[GeoJSON]:
    """Read the polygons of `outline` in Vega's winding order; the opposite order would fill the rest of the globe."""
    if outline is None:
        return []
    file = validate_input_path(outline) if isinstance(outline, str | os.PathLike) else None
    source = f"outline file {file}" if file else "outline"
    try:
        shape: Any = json.loads(file.read_bytes()) if file else getattr(outline, "__geo_interface__", outline)
        non_empty = [polygon for polygon in _iter_polygons(shape) if polygon and len(polygon[0]) > 2]
        polygons = [[np.array(ring, float)[:, :2] for ring in polygon if len(ring) > 2] for polygon in non_empty]
    except FileNotFoundError as error:
        raise MissingFileError(f"{source} not found") from error
    except (OSError, ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise InvalidDataError(f"{source} cannot be read as GeoJSON: {error}") from error
    if not polygons or any((abs(polygon[0]) > [360, 90]).any() for polygon in polygons):
        raise InvalidDataError(f"{source} needs polygons in degrees of longitude and latitude (WGS 84)")
    step = sum(len(ring) for polygon in polygons for ring in polygon) // MAX_OUTLINE_VERTICES + 1
    oriented = [[_orient_ring(ring, step, is_exterior=i == 0) for i, ring in enumerate(rings)] for rings in polygons]
    return [{"type": "MultiPolygon", "coordinates": [polygon]} for polygon in oriented]


def _iter_polygons(shape: GeoJSON | None) -> Iterator[Polygon]:
    if shape is None:
        return
    for child in [*shape.get("features", []), *shape.get("geometries", []), shape.get("geometry")]:
        yield from _iter_polygons(child)
    if shape["type"] == "Polygon":
        yield shape["coordinates"]
    elif shape["type"] == "MultiPolygon":
        yield from shape["coordinates"]


def _orient_ring(ring: np.ndarray, step: int, is_exterior: bool) -> list[list[float]]:
    """Keep every `step`th vertex, and orient an exterior ring clockwise and a hole counterclockwise."""
    step = min(step, max(len(ring) // 8, 1))  # Keep at least 8 vertices, so that small rings keep their shape.
    ring = np.vstack([ring[:-1:step], ring[:1]]).round(5)
    x, y = (ring - ring[0]).T
    is_clockwise = x[:-1] @ y[1:] < x[1:] @ y[:-1]
    return (ring if is_clockwise == is_exterior else ring[::-1]).tolist()

"""The data layers of the maps and of the class probability chart."""

import polars as pl
import pytest
from naive import compute_great_circle_km

import paronym as pn
from paronym.charts.geo.basemap import Basemap

TOWNS = pn.datasets.communes().filter(pl.col("dept_code").is_in(["67", "29", "2B"]))["name", "lat", "lon", "dept_name"]


def test_probabilities_shows_true_label_and_omits_zero_probabilities():
    top = pn.KNN(1).fit(["AA", "ZZ"], ["a", "z"]).top(["AA"]).with_columns(truth=pl.lit("z"))
    chart = pn.charts.probabilities(top)
    assert chart.data["label"].to_list() == ["a"] and chart.title.subtitle == "True label: z"


def test_cluster_map_without_outline_has_background_points_and_accurate_scale_bar():
    background, _, scale_bar = pn.charts.cluster_map(TOWNS["name"].str.ends_with("heim"), TOWNS).layer
    assert background.data.height == TOWNS["lat", "lon"].n_unique()
    lon, lat, east_lon, scale_label = scale_bar.data.row(0)
    assert compute_great_circle_km((lat, lon), (lat, east_lon)) == pytest.approx(
        float(scale_label.removesuffix(" km")), rel=0.001
    )


def test_basemap_crosses_antimeridian_and_skips_empty_polygons():
    rows = pl.DataFrame({"lat": [-18, -16], "lon": [178.0, -179.0], "g": ["a", "a"]})
    basemap = Basemap.from_full_extent([], rows)
    assert basemap.north_east[0] - basemap.south_west[0] < 4
    polygons = [[], [[]], [[[178, -18], [179, -18], [179, -17], [178, -18]]]]
    outline = {
        "type": "GeometryCollection",
        "geometries": [{"type": "Polygon", "coordinates": rings} for rings in polygons],
    }
    assert pn.charts.cluster_map("g", rows, outline=outline).layer[0].data.values.count("MultiPolygon") == 1


def test_lookalike_map_ranks_match_join():
    markers = pn.charts.lookalike_map("molsheim", TOWNS, on="name", n=5, measure="toponym").layer[1].data
    expected = pn.join({"name": ["Molsheim"]}, TOWNS, on="name", k=6, ties="first", measure="toponym")
    assert markers["rank", "name"].rows() == list(enumerate(expected["name_right"]))

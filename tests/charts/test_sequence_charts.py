"""Sequence charts: consistent state colors, shared axes, a single legend and weighted proportions."""

import re

import polars as pl
import pytest
import vl_convert
from scipy.cluster.hierarchy import linkage

import paronym as pn
from paronym.charts.export import VEGA_LITE_VERSION, to_vega_lite
from paronym.charts.style import MISSING_COLOR

TRIPS = pn.sequences.simulate_trips(120, length=8).with_columns(w=1 / 120)
STATE_COLORED_CHARTS = [
    "state_distribution",
    "modal_states",
    "index_plot",
    "frequent_sequences",
    "representative_sequences",
]
INJECTION_TEXT = "</script>'\"]"


def get_color_scales(chart):
    """Return a mapping from label to color for each panel of `chart`."""
    spec = to_vega_lite(chart)
    scales = [panel["encoding"]["color"]["scale"] for panel in spec.get("concat", [spec])]
    return [dict(zip(scale["domain"], scale["range"], strict=True)) for scale in scales]


def render_svg(chart):
    return vl_convert.vegalite_to_svg(to_vega_lite(chart), VEGA_LITE_VERSION)


def test_state_colors_are_consistent_across_panels_and_charts():
    charts = [getattr(pn.charts, name)(TRIPS, by="country") for name in [*STATE_COLORED_CHARTS, "time_per_state"]]
    first, *others = [panel for chart in charts for panel in get_color_scales(chart)]
    assert len(others) == 6 * 6 - 1 and all(other == first for other in others)
    assert len(set(first.values())) == len(first) == 21


@pytest.mark.parametrize("name", [*STATE_COLORED_CHARTS, "entropy_by_position", "time_per_state", "transitions"])
def test_sequence_chart_accepts_by_weight_and_style(name):
    table = {
        "sequence": [["b", None, "a"], ["b", "a", "a"], ["a", "b"]],
        "g": ["x", "x", INJECTION_TEXT],
        "w": [0.25, 0.25, 0.5],
    }
    style = pn.charts.Style(
        {"b": "Bee", "a": INJECTION_TEXT}, times=["May", INJECTION_TEXT, "July"], time_title="Month"
    )
    chart = getattr(pn.charts, name)(table, by="g", weight="w", style=style)
    svg = render_svg(chart)
    assert "2 sequences, weight 0.5" in svg and "</script>" not in chart.to_json()
    assert len(re.findall(r"mark-group role-legend\"", svg)) == (name not in ("entropy_by_position", "time_per_state"))
    assert (">Bee<" in svg) == (name != "entropy_by_position")
    assert svg.count(">July<") == (0 if name in ("time_per_state", "transitions") else 2)  # Once per panel.


def test_style_colors_are_independent_of_observed_states():
    style = pn.charts.Style(["c", "a", "b"], {"b": "teal"})
    (full_scale,), (subset_scale,) = (
        get_color_scales(pn.charts.index_plot({"sequence": [states]}, style=style))
        for states in ([*"abc", None], ["b", "z"])
    )
    assert list(full_scale) == ["c", "a", "b", "(missing)"] and (full_scale["b"], full_scale["(missing)"]) == (
        "teal",
        MISSING_COLOR,
    )
    assert [subset_scale[state] for state in "abc"] == [full_scale[state] for state in "abc"]


def test_state_distribution_plots_weighted_proportions():
    table = {"sequence": [["a", "b"], ["b", None], ["b"]], "w": [1, 3, 4]}
    bars = pn.charts.state_distribution(table, weight="w").data
    assert bars.select("start", "state", "share").rows() == [
        (0, "a", 1 / 8),
        (0, "b", 7 / 8),
        (1, "b", 1 / 8),
        (1, "(missing)", 3 / 8),
    ]


def test_charts_facet_clustering_by_external_column():
    clustering = pn.kmedoids(pn.all_pairs(TRIPS, on="sequence"), k=2)
    towns = pn.datasets.tuscan_towns()
    for chart in (pn.charts.routes, pn.charts.place_heat):
        assert "country: Italy" in render_svg(chart(clustering, towns, by=TRIPS["country"], weight=TRIPS["w"]))
    assert pn.sequences.mean_time(clustering).equals(pn.sequences.mean_time(TRIPS, by=clustering))
    with pytest.raises(pn.InvalidParameterError, match=re.escape('pass by=table["country"]')):
        pn.charts.index_plot(clustering, by="country")


def test_dendrogram_heights_match_scipy(tmp_path):
    distances = [1, 5, 9, 4, 8, 3.5]
    chart = pn.charts.dendrogram(pn.linkage(pn.from_matrix(distances), method="average", k=2), leaves=3)
    merges = chart.data.filter(pl.col("height") == pl.col("to_height"))
    assert sorted(merges["height"]) == pytest.approx(linkage(distances, "average")[1:, 2])
    pn.charts.save(chart, tmp_path / "tree.pdf")
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("style_options", "message"),
    [
        ({"states": "ab"}, "states='ab' is a string; pass a list"),
        ({"states": ["a", "b"], "colors": ["red"]}, "1 colors for 2 states"),
        ({"colors": {"a": "<b>"}}, "invalid color '<b>'"),
        ({"colors": {"a": "greyish"}}, "invalid color 'greyish'"),
        ({"states": {"a": "x", "b": "x"}}, "duplicate name or label"),
        ({"times": ["May"]}, "1 times for 2 positions"),
    ],
)
def test_invalid_style_raises(style_options, message):
    with pytest.raises(pn.InvalidParameterError, match=message):
        pn.charts.index_plot({"sequence": [["a", "b"]]}, style=pn.charts.Style(**style_options))


def test_index_plot_keeps_rows_over_two_pixels_high_for_100_000_sequences():
    chart = pn.charts.index_plot(pn.sequences.simulate_trips(100_000, length=10))
    assert chart.data["top"].n_unique() == 75 and chart.height / 75 > 2

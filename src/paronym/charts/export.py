"""Export of charts to Vega-Lite and to self-contained files."""

import json
import os
from functools import cache
from pathlib import Path

import altair as alt
import vl_convert

from paronym.charts.theme import THEME_CONFIG, VegaLiteSpec, escape_json
from paronym.errors import check_choice
from paronym.io.atomic_write import open_atomic_writer

VEGA_LITE_VERSION = alt.VEGALITE_VERSION.rsplit(".", 1)[0]


def to_vega_lite(chart: alt.TopLevelMixin) -> VegaLiteSpec:
    """Convert `chart` to Vega-Lite, with `THEME_CONFIG` as the default for its own config."""
    with alt.data_transformers.enable("default", max_rows=None):  # Other transformers store the data externally.
        spec = chart.to_dict(validate=False)
    config = spec.get("config", {})
    merged = {key: value | config.get(key, {}) for key, value in THEME_CONFIG.items() if isinstance(value, dict)}
    return spec | {"config": THEME_CONFIG | config | merged}


@cache
def load_vega_bundle() -> str:
    return vl_convert.javascript_bundle(vl_version=VEGA_LITE_VERSION)  # type: ignore[call-arg]


def save(chart: alt.TopLevelMixin, path: str | os.PathLike[str], *, scale: float = 2) -> None:
    """Write a chart to a self-contained file.

    Parameters
    ----------
    chart : Altair chart
        Any Altair chart.
    path : path
        The file to write. Its suffix selects the format: .png, .svg, .pdf or .html.
    scale : float
        For a PNG, the number of pixels per unit of the chart's width and height.

    Examples
    --------
    >>> import paronym as pn
    >>> trips = {"sequence": [["Pisa", "Lucca"], ["Pisa", "Siena"]]}
    >>> pn.charts.save(pn.charts.state_distribution(trips), "states.svg")
    """
    suffix, spec = Path(path).suffix.lower(), to_vega_lite(chart)
    check_choice("chart format", suffix, (".html", ".pdf", ".png", ".svg"))
    if suffix == ".png":
        content = vl_convert.vegalite_to_png(spec, VEGA_LITE_VERSION, scale=scale, allowed_base_urls=[])
    elif suffix == ".pdf":
        content = vl_convert.vegalite_to_pdf(spec, VEGA_LITE_VERSION, allowed_base_urls=[])
    elif suffix == ".svg":
        content = vl_convert.vegalite_to_svg(spec, VEGA_LITE_VERSION, allowed_base_urls=[]).encode()
    else:
        embed_call = f"vegaEmbed('#chart', {escape_json(json.dumps(spec))}, {{actions: false}})"
        head = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><div id="chart"></div>'
        content = f"{head}<script>{load_vega_bundle()}</script><script>{embed_call}</script>".encode()
    with open_atomic_writer(path) as file:
        file.write(content)

"""A saved chart contains its data under every Altair data transformer, and escapes user text."""

import altair as alt
import polars as pl
import pytest
from browser import INJECTION_PAYLOAD

import paronym as pn


@pytest.mark.parametrize("transformer", ["json", "csv", "vegafusion"])
@pytest.mark.parametrize("file_name", ["chart.html", "chart.svg", "chart.png", "page.html"])
def test_saved_chart_is_one_file(transformer, file_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chart = alt.Chart(pl.DataFrame({"town": ["Kerbidule"], "count": [3]})).mark_bar().encode(x="count:Q", y="town:N")

    def save_chart():
        if file_name == "page.html":
            pn.Page("Towns").section("Counts", "", chart).save(file_name)
        else:
            pn.charts.save(chart, file_name)
        return (tmp_path / file_name).read_bytes()

    with alt.data_transformers.enable(transformer):
        content = save_chart()
        assert alt.data_transformers.active == transformer
    assert [path.name for path in tmp_path.iterdir()] == [file_name]
    assert content == save_chart() if file_name == "chart.png" else b"Kerbidule" in content


def test_chart_export_escapes_user_text(open_page, tmp_path):
    chart = pn.charts.state_distribution({"sequence": [[INJECTION_PAYLOAD, "b"]]})
    assert "<img" not in chart.to_html() and "<img" not in chart._repr_mimebundle_()["text/html"]
    for suffix in ("html", "svg", "png"):
        pn.charts.save(chart, tmp_path / f"chart.{suffix}")
    assert "&lt;/script&gt;" in (tmp_path / "chart.svg").read_text()
    assert (tmp_path / "chart.png").read_bytes()[1:4] == b"PNG"
    with open_page(tmp_path / "chart.html", ready_selector="#chart canvas, #chart svg"):
        pass

"""The explorer widget, driven by keyboard, mouse and touch events. Injected scripts only read state."""

from contextlib import contextmanager
from itertools import combinations

import naive
import numpy as np
import polars as pl
import pytest
from browser import (
    INJECTION_PAYLOAD,
    VIEWPORT_WIDTHS,
    press_control,
    press_tab_until_focused,
    resize_viewport,
    send_swipe,
)
from playwright.sync_api import expect
from samples import generate_names

import paronym as pn
from paronym import cli
from paronym.measures import parse_measure
from paronym.nodes import Comparison, read_nodes
from paronym.pages.widgets import blend_neighbors, explorer

COMMUNES = pn.datasets.communes()
TWO_DEPARTMENTS = COMMUNES.filter(pl.col("dept_code").is_in(["67", "29"]))
INPUT_METHODS = ("keyboard", "mouse", "touch")


@contextmanager
def wait_for_render(page):
    render_id = page.get_attribute(".explorer", "data-shown")
    yield
    page.wait_for_function("before => document.querySelector('.explorer').dataset.shown !== before", arg=render_id)


def type_query(page, text):
    """Type `text` in the search box and return the suggested names."""
    page.click(".search", click_count=3)
    page.keyboard.type(text)
    return page.get_by_role("option").locator(".name").all_text_contents()


def select_name(page, name):
    type_query(page, name)
    with wait_for_render(page):
        page.keyboard.press("Enter")


def read_neighbors(page):
    names, distances = (page.locator(f".nearest .{part}").all_text_contents() for part in ("name", "distance"))
    return names, [float(distance) for distance in distances]


def compute_expected_neighbors(name, measure, table=COMMUNES):
    """Return the 10 nearest neighbours of `name` by exhaustive search, independently of the explorer."""
    options = {"measure": measure, "normalize": "fr_places", "k": 11, "ties": "first", "route": "exhaustive"}
    edges = pn.edges(table.filter(name=name).head(1), table, on="name", **options).named()[1:]
    return edges["b"].to_list(), pytest.approx(edges["distance"].to_list(), abs=0.00501)


def read_chart_data(page, selector, dataset_name):
    """Return the rows of the Vega dataset `dataset_name` of the chart at `selector`."""
    return page.evaluate(
        f"document.querySelector('{selector}').chart.view.data('{dataset_name}').map((row) => ({{ ...row }}))"
    )


def project_to_viewport(page, lon, lat):
    """Return the viewport coordinates of (`lon`, `lat`) on the explorer's map."""
    page.locator(".view canvas").scroll_into_view_if_needed()
    box = page.locator(".view canvas").bounding_box()
    x, y = page.evaluate(
        "(point) => document.querySelector('.explorer').chart.view.scale('projection')(point)", [lon, lat]
    )
    return box["x"] + x, box["y"] + y


def test_demo_explorer_matches_exhaustive_search_on_all_communes(open_page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["demo"]) == 0
    path = tmp_path / "toponyms.html"
    assert str(path) in capsys.readouterr().out and path.stat().st_size < 20e6
    with open_page(path) as page:
        assert "citynames-clustering" in page.text_content(".lead") and "15.6% of the time" in page.text_content("main")
        assert (
            type_query(page, "Sainte-Colombe").count("Sainte-Colombe") == COMMUNES.filter(name="Sainte-Colombe").height
        )
        for query, name in [
            ("aixenprovence", "Aix-en-Provence"),
            ("St-Étienne", "Saint-Étienne"),
            ("oeuilly", "Œuilly"),
        ]:
            assert type_query(page, query)[0] == name

        select_name(page, "molsheim")
        for is_switched, keys in [(False, ["Home", *["ArrowRight"] * 4]), (True, ["Home", "ArrowRight"])]:
            press_tab_until_focused(page, page.locator(".slider input"))
            for slider_index, key in enumerate(keys):
                with wait_for_render(page):
                    page.keyboard.press(key)
                text_weight = 0.75 if is_switched else 1
                blend = slider_index / 4
                measure = f"{text_weight * (1 - blend)}*cosine + {text_weight * blend}*levenshtein(norm=mean)"
                assert read_neighbors(page) == compute_expected_neighbors(
                    "Molsheim", measure + " + 0.25*geo" * is_switched
                )
            with wait_for_render(page):
                press_control(page, page.locator(".switch input"), "touch" if is_switched else "keyboard")
            page.click(".search")
        page.keyboard.press("Escape")

        for width in VIEWPORT_WIDTHS:
            resize_viewport(page, width)
            marker_centers = [
                project_to_viewport(page, marker["pin_lon"], marker["pin_lat"])
                for marker in read_chart_data(page, ".explorer", "near")
            ]
            assert (
                len(marker_centers) == 11
                and min(np.hypot(*np.subtract(a, b)) for a, b in combinations(marker_centers, 2)) > 17
            )
        with wait_for_render(page):
            page.touchscreen.tap(*project_to_viewport(page, *COMMUNES.filter(name="Ouessant")["lon", "lat"].row(0)))
        assert page.text_content(".chosen .name") == "Ouessant"


@pytest.fixture(scope="module")
def map_page(tmp_path_factory):
    """The path of a page with an explorer and a 12-cluster map without an outline, and its clustering."""
    column_options = {"on": "name", "normalize": "fr_places"}
    clustering = pn.kmedoids(pn.edges(TWO_DEPARTMENTS, measure="toponym", max_distance=0.6, **column_options), k=12)
    figure = pn.pages.Explorer(
        TWO_DEPARTMENTS, measures=["toponym"], lat="lat", lon="lon", clustering=clustering, **column_options
    )
    page = pn.Page("Towns").section("Explore", "", figure)
    page.section("Clusters", "", pn.charts.cluster_map(clustering, TWO_DEPARTMENTS, clusters=range(12)))
    return page.save(tmp_path_factory.mktemp("mapped") / "page.html"), clustering


@pytest.mark.parametrize("width", VIEWPORT_WIDTHS)
def test_map_controls_accept_keyboard_mouse_and_touch(open_page, map_page, width):
    path, clustering = map_page
    with open_page(path, width) as page:
        frame, scale = page.locator(".explorer .map"), page.locator(".explorer .scale")
        for cluster, input_method in enumerate(INPUT_METHODS):
            name = read_neighbors(page)[0][0]
            with wait_for_render(page):
                press_control(page, page.locator(".nearest button").first, input_method)
            assert page.text_content(".chosen .name") == name
            assert read_neighbors(page) == compute_expected_neighbors(name, "toponym", TWO_DEPARTMENTS)

            initial_scale = scale.text_content()
            for label, zoom in [("Zoom in", "2"), ("Zoom in", "4"), ("Zoom out", "2"), ("Show the whole map", "1")]:
                press_control(page, page.locator(".explorer").get_by_label(label, exact=True), input_method)
                expect(frame).to_have_attribute("data-zoom", zoom)
                assert (scale.text_content() == initial_scale) == (zoom == "1")

            press_control(page, page.locator(".clusters button").nth(cluster), input_method)
            members = TWO_DEPARTMENTS.filter(clustering.labels == cluster)["name"]
            assert sorted(row["label"] for row in read_chart_data(page, ".explorer", "members")) == sorted(members)
            assert page.text_content(".size").startswith(f"{len(members)} rows")

            button = page.locator(".legend button").nth(9 + cluster)
            press_control(page, button, input_method)
            assert (
                page.evaluate("document.querySelector('.chart').chart.view.signal('picked')")
                == button.text_content()[2:]
            )

        legend_symbols = page.locator(".legend button span").evaluate_all(
            "spans => spans.map((span) => span.textContent + span.style.color)"
        )
        assert len(set(legend_symbols)) == 12


@pytest.mark.parametrize("width", VIEWPORT_WIDTHS)
def test_map_supports_zoom_pan_and_point_selection(open_page, map_page, width):
    with open_page(map_page[0], width) as page:
        frame = page.locator(".explorer .map")

        def measure_shift(action):
            initial_shift = frame.get_attribute("data-shift")
            action()
            expect(frame).not_to_have_attribute("data-shift", initial_shift)
            return np.array(frame.get_attribute("data-shift").split(","), float) - np.array(
                initial_shift.split(","), float
            )

        select_name(page, "Molsheim")
        measure_shift(page.get_by_text("Zoom to the list").tap)
        assert float(frame.get_attribute("data-zoom")) > 2
        for click_or_tap, (name, lon, lat) in zip(
            (page.mouse.click, page.touchscreen.tap),
            TWO_DEPARTMENTS.filter(pl.col("name").is_in(["Saverne", "Haguenau"]))["name", "lon", "lat"].rows(),
            strict=True,
        ):
            with wait_for_render(page):
                click_or_tap(*project_to_viewport(page, lon, lat))
            assert page.text_content(".chosen .name") == name

        press_tab_until_focused(page, frame)
        assert measure_shift(lambda: page.keyboard.press("ArrowLeft")) == pytest.approx([0.2, 0])
        box = frame.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        def drag_mouse():
            page.mouse.move(x, y)
            page.mouse.down()
            page.mouse.move(x + 40, y, steps=2)
            page.mouse.up()

        assert (
            measure_shift(drag_mouse)[0] > 0
            and measure_shift(lambda: send_swipe(page, [(x, y), (x, y - 20), (x, y - 40)]))[1] < 0
        )
        assert page.text_content(".chosen .name") == name  # A drag does not change the selection.
        measure_shift(lambda: page.keyboard.press("0"))
        measure_shift(
            lambda: send_swipe(
                page, *([(x + direction * offset, y) for offset in (20, 40, 60)] for direction in (-1, 1))
            )
        )
        assert float(frame.get_attribute("data-zoom")) > 1


@pytest.mark.parametrize("width", VIEWPORT_WIDTHS)
def test_search_box_and_graph_accept_keyboard_mouse_and_touch(open_page, tmp_path, width):
    pn.dashboard({"name": ["Lyon", "Lyons", "Lyonne", "Nice", "Gießen"]}, on="name", out=tmp_path / "page.html")
    with open_page(tmp_path / "page.html", width) as page:
        keyboard, options = page.keyboard, page.get_by_role("option")
        keyboard.press("Tab")
        keyboard.type("lyoq")
        assert page.inner_text(".found").startswith("Not found as typed") and options.count()
        keyboard.type("wxzv")
        assert page.input_value(".search") == "lyoqwxzv" and page.inner_text(".found") == "No such name."
        for _ in range(5):
            keyboard.press("Backspace")
        assert options.locator(".name").all_text_contents() == ["Lyon", "Lyonne", "Lyons"]
        for key in ("ArrowUp", "ArrowDown", "ArrowDown"):
            keyboard.press(key)
        assert page.get_by_role("option", selected=True).inner_text().strip() == "Lyonne"
        with wait_for_render(page):
            keyboard.press("Enter")
        assert page.text_content(".chosen .name") == "Lyonne" and not options.count()

        for name, click_or_tap in (("Lyons", options.last.click), ("Lyon", options.first.tap)):
            keyboard.press("ArrowDown")
            with wait_for_render(page):
                click_or_tap()
            assert page.text_content(".chosen .name") == name

        keyboard.press("ArrowDown")
        keyboard.press("Escape")
        assert page.input_value(".search") == "lyo" and not options.count()
        keyboard.press("Escape")
        keyboard.type("giessen")
        assert options.locator(".name").all_text_contents() == ["Gießen"]
        keyboard.press("Tab")
        assert page.locator(".nearest button:focus").count() == 1 and not options.count()

        for click_or_tap in (page.locator(".view canvas").click, page.locator(".view canvas").tap):
            name, canvas_box = read_neighbors(page)[0][0], page.locator(".view canvas").bounding_box()
            with wait_for_render(page):  # The first neighbour is drawn at the top, right of centre.
                click_or_tap(position={"x": 0.55 * canvas_box["width"], "y": 0.1 * canvas_box["height"]})
            assert page.text_content(".chosen .name") == name


def test_explorer_lists_spelling_variants_first_and_finds_every_spelling(open_page, tmp_path):
    long_name = "ALCOA WORLD ALUMINA AND CHEMICALS, SMELTING AND REFINING HOLDINGS LLC"
    names = ["ALCOA INC"] * 3 + ["ALCOA INC."] * 2 + ["Alcoa Corp", "ALCAN LTD", long_name, long_name, None, " "]
    pn.dashboard({"name": names}, on="name", normalize="companies", out=tmp_path / "page.html")
    with open_page(tmp_path / "page.html", 400) as page:
        assert page.text_content(".limits") == "2 rows are blank, and cannot be looked up."
        for name in set(names) - {None, " "}:
            assert type_query(page, name)[0] == name
        select_name(page, "ALCOA INC")
        entries = [" ".join(text.split()) for text in page.locator(".side li").all_inner_texts()]
        assert entries[:2] == ["ALCOA INC. 2 rows 0.00", "Alcoa Corp 1 row 0.00"] and len(entries) == 4
        assert page.text_content(".chosen") == "ALCOA INC 3 rows"


def test_explorer_annotates_duplicate_names_and_missing_coordinates(open_page, tmp_path):
    towns = {
        "name": ["Suva", "Suva", "Suvo", "Savu"],
        "lat": [-18.1, -16.8, -17.0, None],
        "lon": [178.4, -179.9, 179, 0],
    }
    pn.dashboard(towns, on="name", measure="levenshtein", lat="lat", lon="lon", out=tmp_path / "page.html")
    with open_page(tmp_path / "page.html") as page:
        select_name(page, "Suvo")
        assert page.inner_text(".nearest .detail") == "2 rows"
        assert "share a name share its number" in page.inner_text(".key")
        (west, _), (east, _) = project_to_viewport(page, 178.4, -18.1), project_to_viewport(page, -179.9, -16.8)
        assert 300 < east - west < 600  # The extent crosses the antimeridian instead of spanning 360°.
        select_name(page, "Savu")
        assert "no coordinates" in page.inner_text(".chosen") and "not on the map" in page.inner_text(".key")


def test_sampled_explorer_searches_neighbors_in_full_table(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_EXPLORER_ITEMS", 100)
    monkeypatch.setattr(explorer, "EXPLORER_SAMPLE_SIZE", 5)
    pn.dashboard(TWO_DEPARTMENTS, on="name", measure="levenshtein", normalize="fr_places", out=tmp_path / "page.html")
    with open_page(tmp_path / "page.html") as page:
        assert read_neighbors(page) == compute_expected_neighbors(
            page.text_content(".chosen .name"), "levenshtein", TWO_DEPARTMENTS
        )
        with wait_for_render(page):
            page.click(".nearest button")
        assert "outside the sample" in page.inner_text(".measure")
        assert not type_query(page, "Ouessant") and "A random 5 of the" in page.inner_text(".found")


@pytest.mark.parametrize("has_map", [True, False])
def test_dashboard_escapes_user_text(open_page, tmp_path, monkeypatch, has_map):
    monkeypatch.chdir(tmp_path)
    values = [INJECTION_PAYLOAD + suffix for suffix in ("", "a", "b", "ab")] * 3 + ["__proto__", "${x} $style", "l'an"]
    columns = {"a.b[0]": values, "l'an": values[::-1], "y": np.linspace(44, 45, 15), "x": np.linspace(1, 2, 15)}
    table = pl.DataFrame(columns)
    coordinates = {"lat": "y", "lon": "x"} if has_map else {}
    page = pn.dashboard(table, on="a.b[0]", label="l'an", title=INJECTION_PAYLOAD, **coordinates)
    if has_map:
        neighbor_map = pn.charts.lookalike_map(INJECTION_PAYLOAD, table, on="a.b[0]", **coordinates)
        page.section("More", "", neighbor_map, pn.charts.cluster_map("l'an", table, **coordinates))
    with open_page(page.save("page.html"), 400) as page:
        select_name(page, INJECTION_PAYLOAD)
        assert page.text_content("h1") == page.text_content(".chosen .name") == INJECTION_PAYLOAD
        assert set(read_neighbors(page)[0]) >= set(values[1:4])


def test_find_neighbors_by_blend_matches_naive_search(monkeypatch):
    monkeypatch.setattr(blend_neighbors, "TILE_ROW_COUNT", 32)
    monkeypatch.setattr(blend_neighbors, "TILE_COLUMN_COUNT", 64)
    values = sorted(set(generate_names(3, 150)))
    measures = [measure for measure in naive.MEASURES if measure in ("levenshtein", "toponym") or "jaccard" in measure]
    nodes = read_nodes({"name": values}, Comparison(normalize="none"))
    pairs_by_measure = blend_neighbors.find_neighbors_by_blend(
        nodes, list(map(parse_measure, measures)), [np.arange(len(values))] * len(measures), 5
    )
    assert len(measures) > 2
    for measure, pairs in zip(measures, pairs_by_measure, strict=True):
        make_distance, maximum, _ = naive.MEASURES[measure]
        blocked_values = [(0, value) for value in values]
        expected = naive.search_all_pairs(
            blocked_values, None, make_distance(values), k=5, ties="first", maximum=maximum
        )
        assert {(a, b): distance for a, b, distance in pairs.to_frame().rows()} == pytest.approx(expected, abs=1e-8)

"""`paronym demo` renders each study from bundled data and from a user's file."""

import polars as pl
import pytest
from browser import resize_viewport
from samples import get_shared_path

import paronym as pn
from paronym import cli

TWO_DEPARTMENTS = pn.datasets.communes().filter(pl.col("dept_code").is_in(["67", "29"]))


def write_towns_input(directory):
    TWO_DEPARTMENTS.select(town="name", y="lat", x="lon", part="dept_name").write_csv(
        directory / "towns.csv", separator="\t"
    )
    options = "--on town --lat y --lon x --label part --separator tab"
    return ["toponyms", str(directory / "towns.csv"), *options.split()]


def write_surnames_input(directory):
    census = pn.datasets.surnames().head(400)
    people = census.select(surname="name", group=(pl.col("pct_hispanic") > 50).cast(pl.String))
    pl.concat([people, people.head(100), people.clear(3)]).with_row_index().write_csv(directory / "people.csv")
    return ["surnames", str(directory / "people.csv"), "--on", "surname", "--label", "group"]


def write_visits_input(directory):
    visits = pl.read_parquet(get_shared_path("data/tripbuilder_visits.parquet")).filter(city="Pisa")
    points_of_interest = pl.read_parquet(get_shared_path("data/tripbuilder_pois.parquet")).filter(city="Pisa")
    visits.join(points_of_interest, on="poi_id").write_parquet(directory / "visits.parquet")
    options = "--id trajectory_id --time start --state name --min-length 3 -k 3"
    return ["trips", str(directory / "visits.parquet"), *options.split()]


@pytest.mark.parametrize(
    ("build_arguments", "expected_phrases"),
    [
        (write_towns_input, ["citynames-clustering", f"{TWO_DEPARTMENTS.height} rows hold", "the ending HEIM"]),
        (
            write_surnames_input,
            ["Edit Names", "500 rows hold 400 distinct surnames", "unfit for any decision about one person"],
        ),
        (
            write_visits_input,
            ["Sustainable Tourism in Tuscany", "trips fall into 3 clusters", "shorter trips are left out"],
        ),
        (lambda _: ["surnames"], ["the 2010 census", "Each of these still finds its own row"]),
        (lambda _: ["trips", "-k", "8"], ["2,000 simulated trips fall into 8 clusters"]),
    ],
    ids=["towns", "people", "visits", "census", "simulated"],
)
def test_demo_study_has_expected_text_and_fits_both_viewports(
    open_page, tmp_path, monkeypatch, build_arguments, expected_phrases
):
    census, simulate = pn.datasets.surnames().head(2_000), pn.sequences.simulate_trips
    monkeypatch.setattr(pn.datasets, "surnames", lambda: census)
    monkeypatch.setattr(pn.sequences, "simulate_trips", lambda _, **options: simulate(2_000, **options))
    assert cli.main(["demo", *build_arguments(tmp_path), "--out", str(tmp_path / "page.html")]) == 0
    with open_page(tmp_path / "page.html") as page:
        assert [phrase for phrase in expected_phrases if phrase not in page.text_content("main")] == []
        resize_viewport(page, 400)
        assert page.locator("canvas").count() >= 3 and "What became of" in page.text_content("main")

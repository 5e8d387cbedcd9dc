"""The datasets bundled with paronym."""

import json
from typing import Any

import polars as pl

from paronym.runtime.resources import RESOURCE_ROOT


def communes() -> pl.DataFrame:
    """Load the 34,841 communes of metropolitan France in 2019 (INSEE, Etalab; GeoNames).

    Returns
    -------
    polars.DataFrame
        `insee` (the commune's code), `name`, `dept_code`, `dept_name`, `region_code`, `region`, `lat`, `lon`,
        `population`, and `coords_approx`, which is true where the position is that of the postal code.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.datasets.communes().filter(name="Lyon")["dept_name"].item()
    'Rhône'
    """
    table = pl.read_parquet(RESOURCE_ROOT / "data" / "communes.parquet", glob=False)
    return table.filter(~pl.col("is_arrondissement")).drop("is_arrondissement")


def departments() -> dict[str, Any]:
    """Load the outlines of the 96 departments of metropolitan France (Natural Earth).

    Returns
    -------
    dict
        GeoJSON, for the `outline` parameter of the maps in `pn.charts`.

    Examples
    --------
    >>> import paronym as pn
    >>> len(pn.datasets.departments()["features"])
    96
    """
    return json.loads((RESOURCE_ROOT / "data" / "departements.geojson").read_text("utf-8"))


def surnames() -> pl.DataFrame:
    """Load the 162,253 surnames of the 2010 census (US Census Bureau).

    Returns
    -------
    polars.DataFrame
        `name`, `rank`, `count`, and the percentages `pct_white`, `pct_black`, `pct_api` (Asian and Pacific
        Islander), `pct_aian` (American Indian and Alaska Native), `pct_2prace` (two or more races) and
        `pct_hispanic`. A percentage is null where the census suppressed it.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.datasets.surnames().select("name", "count").row(0)
    ('SMITH', 2442977)
    """
    return pl.read_parquet(RESOURCE_ROOT / "data" / "surnames_census2010.parquet", glob=False)


def tuscan_towns() -> pl.DataFrame:
    """Load the towns of Tuscany, by descending population (GeoNames).

    Returns
    -------
    polars.DataFrame
        `name`, `lat`, `lon` and `population`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.datasets.tuscan_towns()["name"][0]
    'Florence'
    """
    return pl.read_parquet(RESOURCE_ROOT / "data" / "tuscan_towns.parquet", glob=False)


def people() -> pl.DataFrame:
    """Load 5,000 simulated records of 2,000 people, with typing errors (FEBRL; Peter Christen, ANU).

    Returns
    -------
    polars.DataFrame
        Names, an address, a date of birth and an id, all as text; and `entity`, which identifies the person.
    """
    return pl.read_parquet(RESOURCE_ROOT / "data" / "febrl3.parquet", glob=False)

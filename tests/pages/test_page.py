"""Argument validation of `Page` and `Explorer`, and number formatting."""

import re

import polars as pl
import pytest

import paronym as pn
from paronym.pages.formatting import format_percent


def test_save_rejects_table_suffix(tmp_path):
    with pytest.raises(pn.InvalidParameterError, match=r"towns\.csv, which has a table suffix"):
        pn.Page("Towns").save(tmp_path / "towns.csv")


def test_explorer_and_section_reject_invalid_arguments():
    for measures in ("osa", []):
        with pytest.raises(pn.InvalidParameterError, match=re.escape(f"{measures=} must be a non-empty list")):
            pn.pages.Explorer({"name": ["Lyon"]}, on="name", measures=measures)
    with pytest.raises(pn.InvalidParameterError, match="finding is a DataFrame; pass a string"):
        pn.Page("Towns").section("Sizes", pl.DataFrame({"size": [1]}))


def test_format_percent_never_rounds_to_0_or_100():
    assert [format_percent(fraction) for fraction in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
        "100%",
    ]

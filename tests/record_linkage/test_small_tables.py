"""Tables of a few rows, in which the priors alone must give the obvious answer."""

import pytest

import paronym as pn


def list_clusters(rows, columns):
    table = dict(zip(columns.split(), zip(*rows, strict=True), strict=True))
    return pn.dedupe({name: list(cells) for name, cells in table.items()}, on=list(table))["cluster"].to_list()


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("first_name last_name", [("John", "Smith"), ("Mary", "Smith")]),
        ("first_name last_name", [("Priya", "Patel"), ("Rohan", "Patel"), ("Carl", "Lee"), ("Ann", "Okafor")]),
        ("name age", [("John Smith", 34), ("Mary Smith", 31)]),
        ("first_name last_name age", [("John", "Smith", 34), ("John", "Smith", 71)]),
        ("title", [("iPhone 15 128GB Black",), ("iPhone 15 Pro 128GB Black",)]),
        ("title", [("Sony QK-106 Hand Blender XL Grey",), ("Sony QK-106 Hand Blender Pro Red",)]),
    ],
    ids=str,
)
def test_dedupe_separates_distinct_entities(columns, rows):
    assert len(set(list_clusters(rows, columns))) == len(rows)


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("first_name last_name", [("John", "Smith"), ("Jon", "Smith"), ("Mary", "Smith")]),
        ("first_name last_name age", [("John", "Smith", 34), ("John", "Smith", 35), ("John", "Smith", 71)]),
        ("full_name city", [("Linke, Martin", "Bonn"), ("Linke, Dr. M.", "Bonn"), ("Weber, Anna", "Ulm")]),
        ("email", [("mary.jones@gmail.com",), ("mary.jones@gmial.com",), ("mark.jones@gmail.com",)]),
    ],
    ids=str,
)
def test_dedupe_merges_only_the_first_two_rows(columns, rows):
    assert list_clusters(rows, columns) == [0, 0, 1]

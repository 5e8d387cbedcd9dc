"""A label file is accepted if its row indices still refer to the reviewed rows, and rejected otherwise."""

import json
from datetime import date

import polars as pl
import pytest

import paronym as pn
from paronym.pages.reports import review
from paronym.record_linkage.labels import read_labels
from paronym.record_linkage.spreadsheet_cells import is_reformatted, may_be_reformatted
from paronym.tables import Table

MOVED_MESSAGE = "restore the row order used for the review"
PEOPLE = pl.DataFrame(
    [
        ("Anna", "Smith", "1 High St"),
        ("Ana", "Smith", "1 High Street"),
        ("Ben", "Smith", "1 High St"),
        ("Anne", "Smith", "1 High St"),
        ("Carl", "Jones", "9 Mill Lane"),
    ],
    ["given", "surname", "address"],
    orient="row",
)


def build_labels(table, a=0, b=1, **overrides):
    """Return the label of rows `a` and `b` with their values, of which `overrides` replaces some."""
    table = pl.DataFrame(table)
    values = {f"{name}_{side}": table[name][row] for side, row in (("a", a), ("b", b)) for name in table.columns}
    return pl.DataFrame([{"a": a, "b": b, "same": True} | values | overrides])


def read_pairs(labels, *tables):
    return read_labels(labels, [Table.from_source(table) for table in tables])["a", "b"].rows()


def assert_rejected(labels, *tables):
    with pytest.raises(pn.InvalidDataError, match=MOVED_MESSAGE):
        read_pairs(labels, *tables)


def replace_cells(table, row, **values):
    return table.with_columns(table[name].clone().scatter(row, value) for name, value in values.items())


@pytest.fixture
def download_labels(monkeypatch, tmp_path):
    """A function that runs `pn.review`, and writes the file that review.js would if every answer were "same"."""
    widgets, create_widget = [], review.ReviewPairs
    monkeypatch.setattr(review, "ReviewPairs", lambda *args: widgets.append(create_widget(*args)) or widgets[-1])

    def write_labels(*tables, **options):
        pn.review(*tables, labels={"a": [0], "b": [1], "same": [True]}, **options)
        payload = widgets[-1].payload
        lines = [f"{pair['a']},{pair['b']},true,true,{pair['line']}" for pair in payload["pairs"]]
        (tmp_path / "labels.csv").write_text("\n".join([payload["header"], *lines, ""]), "utf-8-sig")
        return tmp_path / "labels.csv"

    return write_labels


@pytest.mark.parametrize(
    "values",
    [
        ["1990-03-12", "1990-03-13", "1990-12-03"],
        ["03/04/1990", "05/06/1990", "04/03/1990"],
        ["12 March 1990", "13 March 1990", "12 May 1990"],
        [date(1990, 3, 12), date(1990, 3, 13), date(1991, 3, 12)],
        ["王伟", "王玮", "李娜"],
        ["Li", "Lee", "Wu"],
        ["1234567890123456781", "1234567890123456782", "1234567890123456783"],
        [1.25, 1.5, 1.26],
        ["★", "★★", "☆"],
        ["x" * 990 + letter * 50 for letter in "abc"],
    ],
    ids=lambda values: str(values[0])[:20],
)
@pytest.mark.parametrize("other_columns", [{}, {"country": "CN"}], ids=["one column", "two columns"])
def test_read_labels_rejects_reordered_table_of_any_values(values, other_columns):
    table = pl.DataFrame({"value": values} | other_columns)
    labels = build_labels(table)
    assert read_pairs(labels, table) == [(0, 1)]
    assert_rejected(labels, table.reverse())


def test_dedupe_rejects_sorted_table_whose_first_column_is_constant():
    table = PEOPLE.select("surname", "given").head(4)
    with pytest.raises(pn.InvalidDataError, match=r"row 0 of the table, which was 'Anna' and is now 'Ana'.*given_a"):
        pn.dedupe(table.sort("given"), on=table.columns, labels=build_labels(table))


def test_read_labels_checks_each_side_against_its_table():
    right = PEOPLE.rename({"given": "first"})
    labels = {"a": [0], "b": [1], "same": [True], "given_a": ["Anna"], "first_b": ["Ana"], "first_a": [None]}
    assert read_pairs(labels, PEOPLE, right) == [(0, 1)]
    assert_rejected(labels, PEOPLE, right.reverse())
    assert_rejected(labels, PEOPLE.reverse(), right)


@pytest.mark.parametrize(
    "values",
    [
        ["12 March 1990", "13 March 1990", "1 May 1985"],
        ["Acme tools " * 200, "Acme tols " * 200, "Zenith"],
        ["=Acme\ntools " * 200, "=Acme\r\ntols " * 200, "Zenith"],
        ["=1+1", "'@home", "Zenith"],
    ],
    ids=["dates", "long", "long formulas", "formulas"],
)
def test_dedupe_accepts_download_for_unchanged_table(download_labels, values):
    table = pl.DataFrame({"value": values})
    labels = download_labels(table, on="value")
    clusters = pn.dedupe(table, on="value", labels=labels)["cluster"]
    assert clusters[0] == clusters[1]
    assert (0, 1) in read_pairs(pl.read_csv(labels), table)  # Polars keeps the formula escapes.


@pytest.mark.parametrize("show", [["id", "id"], ["id", "ID"], ["ID", " id", "GIVEN"]])
def test_review_stores_repeated_show_column_once(download_labels, show):
    table = PEOPLE.with_row_index("id")
    labels = download_labels(table, on="given", show=show)
    assert [name.lower() for name in pn.read_table(labels).columns[4:]] == ["given_a", "id_a", "given_b", "id_b"]
    assert (0, 1) in read_pairs(labels, table)


def test_review_shows_distinct_columns_that_differ_in_case(download_labels):
    table = PEOPLE.with_row_index("id").with_row_index("ID", 10)
    labels = download_labels(table, on="given", show=["id", "ID"])
    assert pn.read_table(labels).columns[4:7] == ["given_a", "id_a", "ID_a"]
    assert (0, 1) in read_pairs(labels, table)


@pytest.mark.parametrize(
    ("original", "saved", "other"),
    [
        ("1990-03-12", "3/12/1990", "1990-03-13"),
        ("1990-03-12", "12.03.90", "1991-03-12"),
        ("1990-03-12", "1990年3月12日", "1990-12-03"),
        ("03/04/1990", "3/4/1990", "04/03/1990"),
        ("12 March 1990", "12-Mar-90", "12 May 1990"),
        ("March 12, 1990", "1990-03-12", "December 3, 1990"),
        ("12 février 1990", "12-févr-90", "12 mars 1990"),
        ("March 1990", "Mar-90", "March 1991"),
        ("3-4", "4-Mar", "3-5"),
        ("1990-03-12 14:30:15", "3/12/1990 14:30", "1990-03-12 14:31:15"),
        ("1990-03-12T14:30:15", "03/12/90 02:30:15 PM", "1990-03-12T02:30:15"),
        ("1990-03-12 14:30:15.123", "30:15.1", "1990-03-12 14:31:15.123"),
        ("09:05", "9:05:00 AM", "21:05"),
        ("00123", "123", "00124"),
        ("+33612345678", "33612345678", "+33612345679"),
        ("1234567890123456", "1.23457E+15", "1234667890123456"),
        ("1234567890123456", "1,23E+15", "1334567890123456"),
        ("1000000000000001", "1E+15", "1200000000000001"),
        ("1234567890123456789", "1234567890123450000", "1234567890123556789"),
        ("12E3", "1.20E+04", "13E3"),
        ("1.50", "1,5", "1.51"),
        ("1,234.50", "1234.5", "1,234.60"),
        ("0.123456789012", "0.123456789", "0.123456799012"),
        ("true", "VRAI", "false"),
        ("-HEIM", "#NAME?", "HEIM"),
    ],
)
def test_read_labels_accepts_cells_reformatted_by_spreadsheet(original, saved, other):
    table = pl.DataFrame({"value": [original, "x", other]})
    labels = build_labels(table, value_a=saved)
    assert may_be_reformatted(saved) and read_pairs(labels, table) == [(0, 1)]
    assert_rejected(labels, table.reverse())


@pytest.mark.parametrize(("saved", "original"), [("Martin 12", "Maria 12"), ("", "0"), ("12", "12 March"), ("1", "")])
def test_is_reformatted_rejects_other_text(saved, original):
    assert not is_reformatted(saved, original)


@pytest.mark.parametrize(
    "correction", [{"given": "Hanna"}, {"given": None}, {"surname": "Okafor"}, {"address": "Flat 2, Park Road"}]
)
def test_read_labels_accepts_one_corrected_cell(correction):
    assert read_pairs(build_labels(PEOPLE), replace_cells(PEOPLE, 0, **correction)) == [(0, 1)]


def test_read_labels_accepts_cell_corrected_to_value_of_paired_row():
    assert read_pairs(build_labels(PEOPLE, 0, 3), replace_cells(PEOPLE, 3, given="Anna")) == [(0, 3)]


def test_read_labels_rejects_two_changed_cells_or_only_cell():
    assert_rejected(build_labels(PEOPLE), replace_cells(PEOPLE, 0, given="Hanna", address="2 High St"))
    assert_rejected(build_labels(PEOPLE[["given"]]), replace_cells(PEOPLE, 0, given="Hanna"))


@pytest.mark.parametrize("order", [[2, 1, 0, 3, 4], [3, 1, 2, 0, 4]], ids=["Ben", "Anne"])
def test_read_labels_rejects_row_swapped_with_relative(order):
    assert_rejected(build_labels(PEOPLE), PEOPLE[order])
    assert_rejected(build_labels(PEOPLE.with_row_index()), PEOPLE[order].with_row_index())
    # The spreadsheet rounds away the digits that distinguish the relatives.
    table = PEOPLE.with_columns(id=1234567890123000 + pl.int_range(5, dtype=pl.Int64))
    assert_rejected(build_labels(table, id_a="1.23457E+15", id_b="1.23457E+15"), table[order])


def test_read_labels_accepts_correction_beside_row_number():
    table = PEOPLE.select("given").with_row_index()
    assert read_pairs(build_labels(table), replace_cells(table, 0, given="Mary")) == [(0, 1)]


def test_read_labels_rejects_other_table_with_same_common_value():
    labels = build_labels({"name": ["Anna", "Ana"], "country": "FR"})
    assert_rejected(labels, pl.DataFrame({"name": ["Luc", "Zoe", "Eve"], "country": "FR"}))


def test_read_labels_accepts_answers_without_values():
    labels = pl.concat([build_labels(PEOPLE), pl.DataFrame({"a": [2], "b": [4], "same": [False]})], how="diagonal")
    assert read_pairs(labels, PEOPLE) == [(0, 1), (2, 4)]


@pytest.mark.parametrize("lists", [[["é", "b"], ["c"], ["d"]], [[1, 2], [3], [4]], [["ab"] * 400, ["c"], ["d"]]])
def test_read_labels_compares_list_columns(lists, tmp_path):
    joined = {"tags": ["; ".join(map(str, elements))[:1000] for elements in lists]}
    encoded = pl.DataFrame({"tags": [json.dumps(elements) for elements in lists]})
    encoded.write_csv(path := tmp_path / "table.csv")
    assert read_pairs(build_labels(joined), {"tags": lists}) == [(0, 1)]
    assert read_pairs(build_labels(joined), path) == [(0, 1)]
    assert read_pairs(build_labels(encoded.select(pl.col("tags").str.head(1000))), path) == [(0, 1)]
    assert_rejected(build_labels(joined), {"tags": lists[::-1]})

"""Ambiguous headers and numbers, total rows, types that Polars lacks, and the error classes for files."""

import uuid
import zipfile
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import paronym as pn
from paronym.charts.geo.outlines import read_outline
from paronym.cli import main
from paronym.errors import InvalidDataError, LimitExceededError, MissingFileError
from paronym.io.reading import read_parquet
from paronym.tables import Table, to_series

EXAMPLE_UUID = "12345678-1234-5678-1234-567812345678"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_text(content, name="t.csv"):
    Path(name).write_text(content, "utf-8")
    return name


def write_sheet(rows):
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return "t.xlsx"


def read_rows(path, **options):
    table = pn.read_table(path, **options)
    return [tuple(table.columns), *table.rows()]


@pytest.mark.parametrize("text", ["<r>a</r>", "<r><t>a</t></r>", "😀" * 16_383 + "a"], ids=["r", "rich", "limit"])
def test_excel_cell_round_trips(text):
    pn.write_table(pl.DataFrame({text: [text]}), "t.xlsx")
    assert read_rows("t.xlsx") == [(text,), (text,)]


@pytest.mark.parametrize("columns", [{"a": ["😀" * 20_000]}, {"a": [["𠀀" * 16_382]]}, {"😀" * 16_384: ["a"]}])
def test_excel_cell_limit_counts_utf16_code_units(columns):
    with pytest.raises(LimitExceededError, match="UTF-16"):
        pn.write_table(pl.DataFrame(columns), "t.xlsx")


@pytest.mark.parametrize(
    ("content", "line_number"),
    [
        ("name,,,city\nRita,a,b,Leeds\nBo,c,d,York\n", 1),
        ("name,,,city\n\nRita,a,b,Leeds\n\nBo,c,d,York\n", 1),
        ("name\nAcme,Inc\nFoo,Ltd\n", 1),
        ("company name\nAcme,Inc\nFoo,Ltd\n", 1),
        ("home address\nThe Mill, Leeds, UK\nThe Barn, York, UK\n", 1),
        ("price\n1,5\n2,5\n", 1),
        ("name,\nAnna,x\n", 1),
        ("name,\nAnna,NA\nBo,2\n", 1),
        ("Report\n\nname,,\nAnna,x,1\nBo,y,2\n", 3),
        ("Customers\nname;city\nAnna;Leeds\n", 1),
        ("tags\na|b|c\nd|e|f\n", 1),
        ("Customers, March 2026\nname,n\nAnna,1\n", 1),
    ],
)
def test_ambiguous_header_error_names_the_line(content, line_number):
    with pytest.raises(InvalidDataError, match=f"line {line_number} of t.csv .* could be a title or the header"):
        pn.read_table(write_text(content))


def test_ambiguous_sheet_header_error_names_the_row():
    with pytest.raises(InvalidDataError, match=r"row 1 of t\.xlsx"):
        pn.read_table(write_sheet([["name"], ["Anna", "x"], ["Bo", "y"]]))


@pytest.mark.parametrize("values", [["Acme,Inc", "Foo,Ltd"], ["a;b", "c;d"], ["Lee, Al, Jr", "Roe, Bo, Sr"]])
def test_tab_separator_reads_one_column(values):
    path = write_text("\n".join(["name", *values]))
    assert pn.read_table(path, separator="\t").to_dict(as_series=False) == {"name": values}


@pytest.mark.parametrize(
    ("title", "header", "record", "separator"),
    [
        ("Customers, March 2026", "name,city,country", "Anna,Leeds,UK", ","),
        ("Customers, March 2026\n", "name,n", "Anna,1", ","),
        ("Customers, March 2026", "name;n", "Anna;1", ";"),
        ("Customers", "name;n", "Anna;1", ";"),
        ("Customers\n", "name;city", "Anna;Leeds", ";"),
        ("Customers", "name\tcity", "Anna\tLeeds", "\t"),
    ],
)
def test_read_table_skips_a_title(title, header, record, separator):
    expected = [tuple(line.split(separator)) for line in (header, record, record)]
    assert read_rows(write_text("\n".join([title, header, record, record]))) == expected


def test_header_with_spaces_after_commas_is_not_a_title():
    assert read_rows(write_text("name, city\nAnna,Leeds\n")) == [("name", " city"), ("Anna", "Leeds")]


@pytest.mark.parametrize(
    "content", ['[{"name":"a","n":1},{"name":"b"}]', '\n[\n {"name":"a","n":1},\n {"name":"b"}\n]']
)
def test_read_table_parses_a_json_array(content):
    assert read_rows(write_text(content, "t.json")) == [("name", "n"), ("a", 1), ("b", None)]


@pytest.mark.parametrize("content", ['["a", "b"]', '[{"name": "a"}', '[{"name": "a"}, 1]', '[["a"], ["b"]]'])
def test_read_table_rejects_an_invalid_json_array(content):
    with pytest.raises(InvalidDataError, match="not a JSON array of objects"):
        pn.read_table(write_text(content, "t.json"))


@pytest.mark.parametrize("error_value", ["#SPILL!", "#CALC!", "#FIELD!", "#GETTING_DATA"])
def test_new_excel_error_value_is_read_as_text(error_value):
    with xlsxwriter.Workbook("template.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["id", 1, 2])
        sheet.write_column(0, 1, ["n", 5])
        sheet.write_formula(2, 1, "=x()", None, "#N/A")
    with zipfile.ZipFile("template.xlsx") as template, zipfile.ZipFile("t.xlsx", "w") as workbook:
        for name in template.namelist():
            workbook.writestr(name, template.read(name).replace(b"#N/A", error_value.encode()))
    assert read_rows("t.xlsx") == [("id", "n"), (1, "5"), (2, error_value)]
    assert Table.from_source("t.xlsx").read_numbers("n").to_list() == [5, None]


@pytest.mark.parametrize("weight", ["1.700", "12.345"])
def test_read_weights_rejects_an_ambiguous_point_among_integers(weight):
    with pytest.raises(InvalidDataError, match=r"row 2\) could be thousands or decimals"):
        Table.from_source(write_text(f"name;n\nLee;850\nRoe;{weight}\n")).read_weights("n")


def test_read_weights_rejects_three_decimals_only_in_a_semicolon_file():
    assert Table.from_source(write_text("name,n\nLee,2.300\nRoe,1.700\n")).read_weights("n").to_list() == [2.3, 1.7]
    with pytest.raises(InvalidDataError, match=r"row 1\) could be thousands or decimals"):
        Table.from_source(write_text("name;n\nLee;2.300\nRoe;1.700\n")).read_weights("n")


def test_written_weights_round_trip():
    pn.write_table(pl.DataFrame({"n": [1.125, 2.0, 850.0]}), "t.csv")
    assert Table.from_source("t.csv").read_weights("n").to_list() == [1.125, 2, 850]


SEQUENCE_READERS = {
    "spells": lambda path: pn.sequences.from_spells(path, id="id", state="state", duration="n"),
    "wide": lambda path: pn.sequences.from_wide(path, columns="state:n"),
    "events": lambda path: pn.sequences.align(path, id="id", state="state", time="n"),
}


@pytest.mark.parametrize("read_sequences", SEQUENCE_READERS.values(), ids=SEQUENCE_READERS)
@pytest.mark.parametrize("last_row", ["Total,,5", "GRAND TOTAL:,2,2", "Sum,,5"])
def test_sequences_reject_a_total_row(read_sequences, last_row):
    with pytest.raises(InvalidDataError, match=r"last row of t\.csv is a total"):
        read_sequences(write_text(f"id,state,n\nEni,A,2\nShell,B,3\n{last_row}\n"))


@pytest.mark.parametrize("read_sequences", SEQUENCE_READERS.values(), ids=SEQUENCE_READERS)
@pytest.mark.parametrize("ids", [["Eni", "Total", "Shell"], ["Eni", "Total", "Total"], ["Lee", "Roe", "Sum"]])
def test_sequences_accept_an_id_named_total(read_sequences, ids):
    path = write_text("id,state,n\n" + "".join(f"{name},A,2\n" for name in ids))
    assert set(read_sequences(path)["id"]) == set(ids)


def test_group_shares_rejects_a_total_row(capsys):
    training = pl.DataFrame({"name": ["Lee", "Leo", "Roe", "Rowe"], "label": ["a", "a", "b", "b"]})
    model = pn.KNN(k=1, measure="levenshtein", prior=None).fit(training["name"], training["label"])
    for names, options in [
        (["Lee", "Roe", "Total"], {}),
        (["Lee", "Roe", "Total"], {"weight": [2, 3, 5]}),
        (["Lee", "Roe", None], {"by": ["x", "x", "Total"]}),
    ]:
        with pytest.raises(InvalidDataError, match="is a total"):
            model.group_shares(names, **options)
    assert model.group_shares(["Lee", "Total", "Roe"])["share"].sum() == pytest.approx(1)

    training.write_csv("training.csv")
    write_text("id,name\n1,Lee\n2,Roe\nTotal,2\n")
    assert main(["group-shares", "t.csv", "training.csv", "--on", "name", "--label", "label"]) == 1
    assert "the last row of t.csv is a total" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.PeriodIndex(["2020-01", None], freq="M"), "2020-01"),
        (pd.Categorical(pd.PeriodIndex(["2020Q2", None], freq="Q")), "2020Q2"),
        ([uuid.UUID(EXAMPLE_UUID), None], EXAMPLE_UUID),
        ([[uuid.UUID(EXAMPLE_UUID)], None], [EXAMPLE_UUID]),
        (pd.cut([1, 9], [0.5, 5.5]), "(0.5, 5.5]"),
        (pd.arrays.SparseArray([1.5, None]), 1.5),
    ],
    ids=["period", "categorical period", "uuid", "uuid list", "interval", "sparse"],
)
def test_pandas_extension_column_keeps_its_values(values, expected):
    frame = pd.DataFrame({"name": ["Lee", "Roe"], "extra": values})
    assert pn.dedupe(frame, on="name", max_distance=0)["extra"].to_list() == [expected, None]


@pytest.mark.parametrize(
    ("values", "expected"), [(["a", pd.NA], ["a", None]), ([pd.NaT, "a"], [None, "a"]), ([["a", pd.NA]], [["a", None]])]
)
def test_pandas_missing_value_in_a_list_is_null(values, expected):
    assert to_series(values, "values").to_list() == expected


@pytest.mark.parametrize("names", [["1", "1"], [1, "1"]])
def test_duplicate_pandas_columns_error_names_them(names):
    with pytest.raises(InvalidDataError, match=r"\['1'\] occur more than once"):
        Table.from_source(pd.DataFrame([["a", "b"]], columns=names))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("sql_type", "literals"),
    [
        ("DATE", ["infinity", "-infinity", "2024-01-02"]),
        ("TIMESTAMP", ["infinity", "2024-01-02 03:04:05"]),
        ("TIMESTAMP_S", ["infinity"]),
        ("TIMESTAMP_NS", ["-infinity"]),
        ("TIME", ["24:00:00", "12:30:00"]),
    ],
)
def test_out_of_range_temporal_value_is_written_as_text(sql_type, literals, suffix):
    relation = duckdb.connect().sql(f"SELECT unnest({literals})::{sql_type} AS v")
    pn.write_table(relation, f"t.{suffix}")
    assert pn.read_table(f"t.{suffix}")["v"].to_list() == literals


def test_infinite_date_from_parquet_is_written_as_text():
    duckdb.connect().sql("SELECT 'infinity'::DATE AS v").write_parquet("t.parquet")
    pn.write_table(pn.read_table("t.parquet"), "t.csv")
    assert Path("t.csv").read_text("utf-8") == "v\ninfinity\n"


@pytest.mark.parametrize("expression", ["['infinity'::DATE]", "{'a': '24:00:00'::TIME}", "'300000-01-01'::DATE"])
def test_unrepresentable_temporal_value_error_names_the_column(expression):
    with pytest.raises(InvalidDataError, match='column "v" contains'):
        Table.from_source(duckdb.connect().sql(f"SELECT {expression} AS v"))


@pytest.mark.parametrize(
    ("literal", "sql_type"),
    [
        (str(2**128 - 1), "UHUGEINT"),
        (str(2**127 - 1), "HUGEINT"),
        ("12345", "BIGNUM"),
        ("101", "BIT"),
        ("12:00:00+02", "TIMETZ"),
        ("1 month", "INTERVAL"),
        ("a", "UNION(text VARCHAR, day DATE)"),
    ],
)
def test_relation_values_that_polars_lacks_become_text(literal, sql_type):
    relation = duckdb.connect().sql(f"SELECT 'Acme' AS name, '{literal}'::{sql_type} AS v")
    assert pn.join(relation, {"name": ["Acme"]}, on="name")["v"].to_list() == [literal]


def test_total_of_rounded_weights_is_rejected():
    with pytest.raises(InvalidDataError, match=r'is a total \("Total"\)'):
        Table.from_source({"name": ["a", "b", "c", "Total"], "n": [10.4, 20.4, 5.4, 36]}).read_weights("n")


def test_lossless_arrow_types_are_converted():
    connection = duckdb.connect(config={"arrow_lossless_conversion": True})
    relation = connection.sql(f"SELECT true AS flag, '{EXAMPLE_UUID}'::UUID AS id, DATE '2024-01-02' AS day")
    assert Table.from_source(relation).frame.write_csv() == f"flag,id,day\ntrue,{EXAMPLE_UUID},2024-01-02\n"


def test_arrow_array_in_a_dict_is_converted():
    columns = {"time": pa.array([86_400], pa.time32("s")), "day": pa.array([date(2024, 1, 2)])}
    assert Table.from_source(columns).frame.rows() == [("24:00:00", date(2024, 1, 2))]


@pytest.mark.parametrize("read_file", [pn.read_table, read_parquet, read_outline])
def test_missing_file_raises_missing_file_error(read_file):
    with pytest.raises(MissingFileError, match="absent"):
        read_file(Path("absent"))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz"])
def test_damaged_file_raises_invalid_data_error(name):
    with pytest.raises(InvalidDataError, match=name):
        pn.read_table(write_text("damaged content", name))

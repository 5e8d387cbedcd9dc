"""`pn.read_table` and `pn.write_table`: format detection, lossless round trips and atomic writes."""

import bz2
import gzip
import random
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
lazy import resource

import polars as pl
import pytest
import xlsxwriter

import paronym as pn
from paronym.errors import WriteError

FORMATS = ["csv", "tsv", "xlsx", "parquet"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX file modes, symlinks and rlimits")


@pytest.fixture
def file_writer(tmp_path):
    """A function that writes `content` (a string as a text file, or rows as a sheet) and returns the path."""

    def write_file(content, name="t.csv"):
        if isinstance(content, str):
            (tmp_path / name).write_bytes(content.encode())
            return tmp_path / name
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            for row, cells in enumerate(content):
                for column, cell in enumerate(cells):
                    if cell in ("#NAME?", "#N/A"):
                        sheet.write_formula(row, column, "=x()", None, cell)
                    else:
                        sheet.write(row, column, cell)
        return tmp_path / "t.xlsx"

    return write_file


def get_header_and_rows(table):
    return [table.columns, *map(list, table.rows())]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.csv", ",name\n0,Lumo\n1,Brava", [["column_1", "name"], ["0", "Lumo"], ["1", "Brava"]]),
        ("t.csv", ",,name\na,0,Lumo", [["column_1", "column_2", "name"], ["a", "0", "Lumo"]]),
        ("t.csv", "id,name,\n1,Anna,x", [["id", "name", "column_3"], ["1", "Anna", "x"]]),
        ("t.txt", '"name" "n"\n"1" "Le Mans" 2\n', [["column_1", "name", "n"], ["1", "Le Mans", "2"]]),
        ("t.tsv", "name\n1\tLumo\n", [["column_1", "name"], ["1", "Lumo"]]),
        ("t.xlsx", [[None, "name"], [0, "Lumo"]], [["column_1", "name"], [0, "Lumo"]]),
        ("t.xlsx", [["id", "name"], [1, "Anna", "x"]], [["id", "name", "column_3"], [1, "Anna", "x"]]),
        ("t.tsv", "name\tn\na,b,c\t1,5\nd,e,f\t2,5", [["name", "n"], ["a,b,c", "1,5"], ["d,e,f", "2,5"]]),
        ("t.csv", "name;amount\nSmith, John;2,5", [["name", "amount"], ["Smith, John", "2,5"]]),
        ("t.csv", "name\nSmith, J\nLee, K", [["name"], ["Smith, J"], ["Lee, K"]]),
        ("t.csv", "Towns\nname,n\na,1", [["name", "n"], ["a", "1"]]),
        ("t.csv", "Towns of 2024\nname;n\na;1,5", [["name", "n"], ["a", "1,5"]]),
        ("t.csv", "Report\nprinted 2024\nname|n\na|1", [["name", "n"], ["a", "1"]]),
        ("t.csv", "full name\nSmith; J\nLee; K", [["full name"], ["Smith; J"], ["Lee; K"]]),
        ("t.csv", "name,n", [["name", "n"]]),
        ("t.tsv", 'n\tname\n1\t"Why" and other tales', [["n", "name"], ["1", '"Why" and other tales']]),
        ("t.tsv", 'n\tname\n1\t"Big Joe\n2\tBo', [["n", "name"], ["1", '"Big Joe'], ["2", "Bo"]]),
        ("t.csv", 'n,name\n1,Pipe 5"\n2,"a,b"', [["n", "name"], ["1", 'Pipe 5"'], ["2", "a,b"]]),
        ("t.jsonl", '{"name": "a", "n": 1}\n{"name": "b"}\n', [["name", "n"], ["a", 1], ["b", None]]),
        ("t.xlsx", [["v"], [1.23e-10], ["<LOD"], ["0.10"]], [["v"], ["1.23e-10"], ["<LOD"], ["0.10"]]),
        ("t.xlsx", [["v"], [1], ["NA"], ["None"]], [["v"], ["1"], ["NA"], ["None"]]),
        ("t.xlsx", [["v"], [2], [True]], [["v"], ["2"], ["TRUE"]]),
        ("t.xlsx", [["n", "v"], [1, "#NAME?"], [2, "#N/A"]], [["n", "v"], [1, "#NAME?"], [2, "#N/A"]]),
    ],
)
def test_read_table_detects_header_separator_and_cell_types(file_writer, name, content, expected):
    assert get_header_and_rows(pn.read_table(file_writer(content, name))) == expected


@pytest.mark.parametrize(
    ("name", "content", "line_number"),
    [
        ("t.csv", "n,name\n" + "0,Bo\n" * 3000 + '1,"Big" Joe\n', 3002),
        ("t.csv", 'n,name\n0,"a\nb"\n1,"cut off', 4),
        ("t.tsv", 'n\tname\n1\t"Big Joe\n2\tBo\n3\tPipe 5"\n4\tAl\n', 2),
        ("t.csv", "n,name\n" + "0,Bo\n" * 3000 + "1,Smith, J\n", 3002),
    ],
    ids=["stray quote", "unclosed quote", "two stray quotes", "long row"],
)
def test_read_table_error_names_the_malformed_line(file_writer, name, content, line_number):
    with pytest.raises(pn.InvalidDataError, match=f"line {line_number} of"):
        pn.read_table(file_writer(content, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(b'name\n"a,b"\n')),
        ("t.tsv.bz2", bz2.compress(b"name\na,b\n")),
        ("t.ndjson.gz", gzip.compress(b'{"name": "a,b"}\n')),
    ],
    ids=["csv", "tsv", "json"],
)
def test_read_table_decompresses_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert get_header_and_rows(pn.read_table(tmp_path / name)) == [["name"], ["a,b"]]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["01", "2A"], [1, "2A"], [("01", "1"), ("2A", "2A")]),
        (["001", "2A"], [1, 3], [("001", 1)]),
        (["1,50", "2.0"], [1.5, 2], [("1,50", 1.5), ("2.0", 2)]),
        (["01", "1"], ["1", "2A"], [("1", "1")]),
    ],
)
def test_join_matches_text_block_keys_to_numeric_sheet_cells(file_writer, left, right, expected):
    sheet = file_writer([["name", "code", "right_code"], *(["Lyon", code, code] for code in right)])
    joined = pn.join({"name": ["Lyon"] * 2, "code": left}, sheet, on="name", by="code")
    assert joined.select("code", "right_code").rows() == expected


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_write_table_escapes_formulas_in_delimited_files(tmp_path, suffix):
    formulas = ["=HYPERLINK(A1)", "@SUM(A1)", "+SUM(A1)", "-2+3", " =1", "'=1"]
    non_formulas = ["-5", "+44 20 7946", "+44 (0) 20", "-HEIM", "'t Zandt"]
    table, path = pl.DataFrame({"=name": formulas + non_formulas}), tmp_path / f"t.{suffix}"
    pn.write_table(table, path)
    assert path.read_text().splitlines() == [f"'{text}" for text in ["=name", *formulas]] + non_formulas
    assert pn.read_table(path).equals(table)


TEXT_FRAGMENTS = [
    *",;|\t\"'\n\r =+-@()\\#aé字😀\ufeff\x1f\x01\0",
    '""',
    "\r\n",
    "NA",
    "01",
    "1.0",
    "true",
    "<r>",
    "</r>",
    "_x0041_",
]


@pytest.mark.parametrize("suffix", FORMATS)
def test_write_table_round_trips_random_text(tmp_path, suffix):
    rng = random.Random(0)

    def generate_text():
        while not (text := "".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(1, 4)))).strip():
            pass
        return text

    for _ in range(150):
        names = list(dict.fromkeys(generate_text() for _ in range(rng.randint(1, 3))))
        rows = [[rng.choice([generate_text(), generate_text(), None]) for _ in names] for _ in range(rng.randint(0, 4))]
        table = pl.DataFrame([row for row in rows if any(row)], dict.fromkeys(names, pl.String), orient="row")
        pn.write_table(table, tmp_path / f"t.{suffix}")
        assert get_header_and_rows(pn.read_table(tmp_path / f"t.{suffix}")) == get_header_and_rows(table)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("12345678901234567890"), "12345678901234567890"),
        (Decimal("0.12345678901234567891"), "0.12345678901234567891"),
        (Decimal("2.50"), 2.5),
        (date(1789, 7, 14), "1789-07-14"),
        (datetime(2024, 1, 2, 3, 4, 5, 678901), "2024-01-02 03:04:05.678901"),
        (datetime(2024, 1, 2, 3, tzinfo=UTC), "2024-01-02 03:00:00.000000+00:00"),
        (float("inf"), "inf"),
        ("<r>a</r>", "<r>a</r>"),
    ],
)
def test_write_table_preserves_values_in_excel(tmp_path, value, expected):
    pn.write_table(pl.DataFrame({"v": [value]}), tmp_path / "t.xlsx")
    assert pn.read_table(tmp_path / "t.xlsx").rows() == [(expected,)]


def test_write_table_rejects_too_many_excel_columns(tmp_path):
    with pytest.raises(pn.LimitExceededError, match="16,385 columns"):
        pn.write_table(pl.DataFrame({str(n): [1] for n in range(16_385)}), tmp_path / "t.xlsx")


@posix_only
@pytest.mark.parametrize("suffix", FORMATS)
def test_write_table_preserves_file_mode_and_symlink(tmp_path, suffix):
    path, link = tmp_path / f"t.{suffix}", tmp_path / f"link.{suffix}"
    path.touch(0o600)
    link.symlink_to(path)
    pn.write_table(pl.DataFrame({"name": ["a"]}), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert pn.read_table(path).rows() == [("a",)]


@posix_only
@pytest.mark.parametrize("suffix", FORMATS)
def test_write_table_over_file_size_limit_names_the_path_and_leaves_no_file(tmp_path, suffix):
    table, limits = pl.DataFrame({"n": range(5000)}), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(WriteError, match=rf"cannot write .*t\.{suffix}: .*too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            pn.write_table(table, tmp_path / f"t.{suffix}")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_write_table_writes_excel_formulas_as_text_and_replaces_atomically(tmp_path):
    table = pl.DataFrame({"=name": ["=1+1", "{=A1}", "01", "http://a.b"]})
    pn.write_table(table, tmp_path / "out.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    with pytest.raises(pn.LimitExceededError, match="too long"):
        pn.write_table(pl.DataFrame({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert pn.read_table(tmp_path / "out.xlsx").equals(table) and len(list(tmp_path.iterdir())) == 1


def test_read_table_skips_sheet_title_and_preserves_types(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "saved.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in {
            1: ["Sales"],
            3: ["code", "n", "price", "note"],
            4: ["01", 2, 1.5],
            6: ["TRUE", -3, 2],
        }.items():
            sheet.write_row(row, 1, cells)
    table = pn.read_table(tmp_path / "saved.xlsx")
    assert table.rows() == [("01", 2, 1.5, None), ("TRUE", -3, 2, None)] and table["n"].dtype == pl.Int64


@pytest.mark.parametrize("options", [{"on": "n", "by": "zip"}, {"on": ["n", "zip"], "numbers": "match"}])
def test_join_matches_integers_with_a_float_suffix(file_writer, options):
    float_path, integer_path = (
        file_writer("n,zip\nAnn Lee,75001.0\nBo Ek,\n", "a.csv"),
        file_writer("n,zip\nAnn Lee,75001\n", "b.csv"),
    )
    assert pn.join(float_path, integer_path, **options).select("zip", "distance").rows() == [("75001.0", 0)]


@pytest.mark.parametrize(
    ("name", "content", "on", "error_class", "message"),
    [
        ("t.csv.zip", "PK", "a", pn.InvalidDataError, "is an archive"),
        ("t.txt", '{"a": "x"}\n', "a", pn.InvalidDataError, "contains JSON"),
        ("t.csv", "Report,Q1\na,b,c\nx,y,z\n", "a", pn.InvalidDataError, "remove any title"),
        ("t.csv", "a,b\nx,y\n", "a,b", pn.MissingColumnError, "repeat the option"),
    ],
)
def test_invalid_input_file_error_names_the_cause(file_writer, name, content, on, error_class, message):
    with pytest.raises(error_class, match=message):
        pn.edges(file_writer(content, name), on=on, k=1)

"""The CLI commands: options, error messages, exit statuses and overwrite protection."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import polars as pl
import pytest
import xlsxwriter
from commands import COMMAND, make_command_runner
from samples import TYPED_COLUMNS, TYPED_OPTION_CASES, generate_typed_people

import paronym as pn
from paronym import cli
from paronym.runtime import resources


@pytest.fixture
def cli_runner(tmp_path, capfd, monkeypatch):
    return make_command_runner(tmp_path, capfd, monkeypatch)


CANONICAL_CSV = 'name,code,lat\nNULL,01,"43,5"\n"Le ""Bourg"", d\'Oc",NA,44\nTRUE,TRUE,45\n#Été,,46\n'
SEMICOLON_CSV = 'name;code;lat\nNULL;01;43,5\n"Le ""Bourg"", d\'Oc";NA;44\nTRUE;TRUE;45\n#Été;;46\n'


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (SEMICOLON_CSV.encode(), ""),
        (SEMICOLON_CSV.replace(";", "\t").encode(), ""),
        (SEMICOLON_CSV.replace("\n", "\r\n", 2).encode(), ""),
        (SEMICOLON_CSV.replace("\n", "\r\n").encode("utf-8-sig"), ""),
        (("Towns, 2024;;\n;;\n" + SEMICOLON_CSV.replace("\nTRUE", "\n;;\n\nTRUE") + ";;\n").encode(), ""),
        (("Towns of the south\n\n" + CANONICAL_CSV).encode(), ""),
        (SEMICOLON_CSV.encode("cp1252"), "--encoding cp1252"),
        (SEMICOLON_CSV.replace(";", "\t").encode("utf-16"), "--encoding utf-16"),
        (SEMICOLON_CSV.replace(";", ":").encode(), "--separator :"),
    ],
)
def test_dedupe_reads_csv_dialects_and_encodings(cli_runner, content, options):
    Path("exported.csv").write_bytes(content)
    cli_runner(
        f"dedupe exported.csv --on NAME --max-distance 0 --measure 0.5*osa+0.5*geo(lon=lat) --out out.csv {options}"
    )
    assert [line.rsplit(",")[:3] for line in Path("out.csv").read_text("utf-8").splitlines()][1] == [
        "NULL",
        "01",
        '"43',
    ]
    assert pl.read_csv("out.csv", infer_schema=False)[:, :3].equals(
        pl.read_csv(io.StringIO(CANONICAL_CSV), infer_schema=False)
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("dedupe left.csv --on nam --max-distance 1", 'column "nam" not found in left.csv; did you mean "name"?'),
        ("dedupe missing.csv --on name --max-distance 1", "file missing.csv not found"),
        ("dedupe cp1252.csv --on name --max-distance 1", "--encoding"),
        ("dedupe wide.csv --on name --max-distance 1", "line 2 of wide.csv has more cells"),
        ("dedupe two.xlsx --on name --max-distance 1", "--sheet"),
        ("dedupe sums.csv --on name --max-distance 1 --weight sum", "thousands or decimals"),
        ("dedupe left.csv --on name --max-distance 1 --out left.csv", "would replace the input"),
        ("dedupe left.csv --on name --max-distance 1 --out left.doc", "unknown file extension in left.doc"),
        ("sql FROM\u00a0'left.csv' --out ./left.csv", "would replace the input"),
        ("dedupe left.csv --on name --max-distance 1 --max-distance 2", "takes one value"),
        ("dedupe left.csv --on name --max-distance 1 --separator ;;", "one ASCII character"),
        ("join left.csv cp1252.csv --on name", "--right-encoding"),
        ("join two.xlsx left.csv --on name", "--left-sheet"),
        ("predict left.csv cp1252.csv --on name --label name", "--training-encoding"),
        ("sql FROM\u00a0t --table t=cp1252.csv", "--table-encoding t="),
        ("sequences left.csv --id name --time name --state name --date-format %Q", "--date-format"),
        ("sequences left.csv --id name --time name --state name --date-format %H", "--date-format"),
        ("sql SELECT\u00a01 --out missing/a.csv", "cannot write missing/a.csv"),
        ("sql SELEC", "syntax error"),
        ("sql FROM\u00a0pn_pairs((FROM'left.csv'),'name',k:=1)", "WITH subset AS (SELECT"),
        ("cluster left.csv --on name", "pass k for k-medoids"),
    ],
)
def test_invalid_input_prints_one_line_error(cli_runner, command, message):
    Path("cp1252.csv").write_bytes("name\nÉté\n".encode("cp1252"))
    Path("wide.csv").write_text("name,n\nSmith, J,1\nLee,2\nBo,3\n")
    Path("sums.csv").write_text('name,sum\nA,"1,234"\n')
    with xlsxwriter.Workbook("two.xlsx") as workbook:
        for _ in range(2):
            workbook.add_worksheet().write_column(0, 0, ["name", "A"])
    original_bytes = Path("left.csv").read_bytes()
    error = cli_runner(
        *(word.replace("\u00a0", " ") for word in command.split(" ")), status=2 if "one value" in message else 1
    )
    assert message in error and error.count("\n") == 1 and Path("left.csv").read_bytes() == original_bytes


def test_sql_prints_paronym_error_without_duckdb_prefix(cli_runner):
    query = "FROM pn_dedupe_rows('left.csv', 'name', max_distance := -1)"
    message = "max_distance must be non-negative, not -1"
    with pytest.raises(duckdb.Error, match=f"Python exception occurred.*InvalidParameterError: {message}"):
        pn.connect().sql(query).fetchall()
    assert cli_runner("sql", query, status=1) == f"paronym: {message}\n"


def test_commands_read_sequences_models_and_edges_written_by_other_commands(cli_runner):
    pn.sequences.simulate_trips(60, length=6, events=True).write_csv("events.csv")
    cli_runner("sequences events.csv --id tourist --time time --state town --keep group --out trips.csv")
    assert cli_runner("cluster trips.csv --on sequence --lists -k 3 -q")["cluster"].max() == 2
    expected = cli_runner("predict trips.csv trips.csv --on sequence --lists --label group --save model")
    assert cli_runner("predict trips.csv model --on sequence --lists").equals(expected)
    cli_runner("edges right.csv --on name --max-distance 0.5 --out edges")
    assert cli_runner("cluster edges --min-size 2")["cluster"].equals(
        pn.dbscan(pn.read_edges("edges"), min_size=2).labels
    )


def test_help_has_examples_and_imports_no_data_library():
    assert all("Example" in command.help for command in cli.paronym.commands.values())
    script = (
        "import sys; from paronym.cli import main; main(['--help']); main(['--version']); "
        "print({'polars', 'numpy', 'duckdb'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.endswith(
        f"paronym {pn.__version__}\nset()\n"
    )


@pytest.mark.slow
def test_broken_pipe_and_sigint_exit_without_stderr_output(tmp_path):
    arguments = [
        *COMMAND,
        "edges",
        str(resources.RESOURCE_ROOT / "data" / "communes.parquet"),
        "--on",
        "name",
        "--measure",
        "hamming",
        "-q",
    ]
    with subprocess.Popen(
        [*arguments, "--max-distance", "2"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"a,b,distance\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")
    with subprocess.Popen([*arguments, "-k", "30", "--out", tmp_path / "edges"], stderr=subprocess.PIPE) as process:
        while not (tmp_path / "edges" / "pairs").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read().strip()) == (130, b"")


def test_progress_bar_is_shown_only_on_tty(monkeypatch, capsys):
    import tqdm  # noqa: F401  The import time would otherwise count towards the bar's delay.

    from paronym.runtime.parallel import map_parallel

    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda is_terminal=is_terminal: is_terminal)
        map_parallel(time.sleep, [1.3, 0], label="working")
        assert ("working" in capsys.readouterr().err) == is_terminal


def test_read_options_apply_per_table(cli_runner):
    Path("cp1252.csv").write_bytes("name:n\nÉté:1\n".encode("cp1252"))
    Path("utf8.csv").write_text("name,n\nÉté,2\n", "utf-8")
    joined = cli_runner("join cp1252.csv utf8.csv --on name --left-encoding cp1252 --left-separator :")
    assert joined.select("name", "name_right", "n_right").rows() == [("Été", "Été", 2)]
    assert cli_runner("sql --table t=cp1252.csv --table-encoding t=cp1252 --separator :", "FROM t").rows() == [
        ("Été", 1)
    ]
    with xlsxwriter.Workbook("book.xlsx") as workbook:
        workbook.add_worksheet("a").write_column(0, 0, ["name", "Lyon"])
        workbook.add_worksheet("b").write_column(0, 0, ["name", "Lyons"])
    assert cli_runner("join book.xlsx book.xlsx --on name --sheet a --right-sheet b").row(0)[:2] == ("Lyon", "Lyons")


def test_dash_reads_standard_input(cli_runner, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"name;n\nAnna;1\nANNA;2\n")))
    assert cli_runner("dedupe - --on name --max-distance 0")["cluster"].to_list() == [0, 0]


def test_on_option_is_repeatable(cli_runner):
    Path("people.csv").write_text("given,surname\nAnna,Lee\nBo,Lee\nANNA,LEE\nAnna,Kim\n")
    assert cli_runner("dedupe people.csv --on given --on surname --max-distance 0")["cluster_size"].to_list() == [
        2,
        1,
        2,
        1,
    ]


def format_linkage_arguments(types=frozendict(), null_values=(), must_agree=()):
    return [
        *(f"--on={name}" for name in TYPED_COLUMNS),
        *(f"--type={name}={type_name}" for name, type_name in types.items()),
        *(f"--null-value={value}" for value in null_values),
        *(f"--must-agree={name}" for name in must_agree),
    ]


@pytest.mark.parametrize("options", TYPED_OPTION_CASES, ids=str)
@pytest.mark.parametrize(("function", "table_count"), [(pn.dedupe, 1), (pn.match, 2)])
def test_linkage_options_match_python(cli_runner, function, table_count, options):
    pn.write_table(people := generate_typed_people(), "people.csv")
    actual = cli_runner(function.__name__ + " people.csv" * table_count, *format_linkage_arguments(**options))
    expected, default = (function(*[people] * table_count, on=TYPED_COLUMNS, **given) for given in (options, {}))
    assert actual["probability"].to_list() == expected["probability"].to_list() != default["probability"].to_list()


@pytest.mark.parametrize("options", TYPED_OPTION_CASES, ids=str)
def test_review_linkage_options_match_python(cli_runner, options):
    generate_typed_people().write_parquet("people.parquet")
    cli_runner("review people.parquet", *format_linkage_arguments(**options))
    expected, default = (pn.review("people.parquet", on=TYPED_COLUMNS, **given).html() for given in (options, {}))
    assert Path("review.html").read_text("utf-8") == expected != default


def test_save_stores_types_and_null_values(cli_runner):
    (people := generate_typed_people()).write_parquet("people.parquet")
    options = {"types": {"NAME": "text"}, "null_values": ["Jo Bloggs"]}
    fitted = cli_runner("dedupe people.parquet --save model", *format_linkage_arguments(**options))
    assert pn.MatchModel.load("model").types["name"] == "text"
    assert cli_runner("dedupe people.parquet --model model").equals(fitted)
    expected = pn.dedupe(people, model=pn.MatchModel.fit(people, on=TYPED_COLUMNS, **options))
    assert fitted["probability"].to_list() == expected["probability"].to_list()


def test_infer_types_matches_python(cli_runner):
    pn.write_table(people := generate_typed_people(), "people.csv")
    assert cli_runner("infer-types people.csv").equals(pn.infer_types(people))
    Path("a.csv").write_text("x,y=z\nwithheld,a\n")
    Path("b.csv").write_text("v,w\nann@example.org,a\nwithheld,b\n")
    columns = "--on x --on y=z --right-on v --right-on w"
    actual = cli_runner(f"infer-types a.csv b.csv {columns} --type y=z=locality --null-value withheld")
    assert actual.rows() == [("x", "email"), ("y=z", "locality")]


@pytest.mark.parametrize(
    ("arguments", "message", "status"),
    [
        ("--type name", '"name" is not COLUMN=TYPE', 2),
        ("--type name=text --type name=title", 'column "name" has two types, text and title', 2),
        ("--type name=phon", "phone", 1),
        ("--type nam=text", 'types names "nam", which is not a compared column', 1),
        ("--must-agree dept", 'column "dept" not found in left.csv', 1),
    ],
)
def test_invalid_linkage_option_error_names_cause(cli_runner, arguments, message, status):
    assert message in cli_runner(f"dedupe left.csv --on name {arguments}", status=status)


def test_json_lists_in_csv_are_compared_as_sequences(cli_runner):
    pn.write_table(pl.DataFrame({"trip": [["Pisa", "Lucca"], ["Pisa", "Siena"]]}), "trips.csv")
    options = "--on trip --measure levenshtein --max-distance 9"
    assert cli_runner(f"edges trips.csv {options}")["distance"].to_list() == [1]
    assert cli_runner(f"edges trips.csv {options} --no-lists")["distance"].to_list() == [4]
    assert pn.edges("trips.csv", on="trip", measure="levenshtein", max_distance=9).named()["distance"].to_list() == [1]


@pytest.mark.parametrize(
    ("command", "input_path"),
    [
        ("sql q.sql --out my-towns.csv", "my-towns.csv"),
        ("sql view.sql --database d.duckdb --out my-towns.csv", "my-towns.csv"),
        ("sql built.sql --out my-towns.csv", "my-towns.csv"),
        ("cluster trips.csv --on trip --lists --measure om(costs='costs.csv') -k 1 --out costs.csv", "costs.csv"),
        ("dashboard my-towns.csv --on name --lat lat --lon lon --outline map.json --out map.json", "map.json"),
        ("demo trips my-towns.csv --id name --time day --state name --out my-towns.csv", "my-towns.csv"),
        ("predict left.csv right.csv --on name --label dept_name --save left.csv", "left.csv"),
    ],
)
def test_output_never_overwrites_input(cli_runner, command, input_path):
    Path("my-towns.csv").write_text("name,lat,lon,day\nPisa,43,10,2024-01-01\nLucca,44,11,2024-01-02\n")
    Path("q.sql").write_text("-- the town's names\nSELECT name FROM 'my-towns.csv'")
    Path("built.sql").write_text("SELECT name FROM read_csv('my-to' || 'wns.csv')")
    Path("view.sql").write_text("SELECT name FROM towns")
    with duckdb.connect("d.duckdb") as connection:
        connection.execute("CREATE VIEW towns AS FROM 'my-towns.csv'")
    pn.write_table(pl.DataFrame({"trip": [["a"], ["b"]]}), "trips.csv")
    Path("costs.csv").write_text("from,to,cost\na,b,1\n")
    Path("map.json").write_text(
        json.dumps({"type": "Polygon", "coordinates": [[[9, 42], [12, 42], [12, 45], [9, 42]]]})
    )
    original_bytes = Path(input_path).read_bytes()
    assert "would replace the input" in cli_runner(command, status=1)
    assert Path(input_path).read_bytes() == original_bytes


@pytest.mark.parametrize("out", ["v.csv", "v.xlsx"])
@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("INTERVAL 14 MONTH", "1 year 2 months"),
        ("[INTERVAL 1 DAY]", '["1 day"]'),
        ("'ab'::BLOB", "6162"),
        ("'00000000-0000-0000-0000-000000000001'::UUID", "00000000-0000-0000-0000-000000000001"),
        ("'101'::BIT", "101"),
    ],
)
def test_sql_writes_duckdb_only_types_as_text(cli_runner, value, text, out):
    cli_runner(f"sql --out {out}", f"SELECT {value} AS v")
    assert pn.read_table(out).rows() == [(text,)]


@pytest.mark.parametrize("directory", ["distance=2/e", "run [1]", "source=0/what?"])
def test_sql_reads_edges_from_directory_with_special_characters(cli_runner, directory):
    pn.edges({"name": ["Lyon", "Lyons"]}, on="name", measure="levenshtein", max_distance=1, out=directory)
    assert cli_runner("sql", f"SELECT a, b, distance FROM pn_read_edges('{directory}')").rows() == [
        ("Lyon", "Lyons", 1)
    ]


def test_glob_is_not_expanded_by_click_on_windows(cli_runner, monkeypatch):
    class WindowsOs:
        name = "nt"

        def __getattr__(self, attribute):
            return getattr(os, attribute)

    Path("d1.csv").write_text("name\nLyon\nLyons\n")
    Path("d2.csv").write_text("name\nNice\n")
    monkeypatch.setattr("click.core.os", WindowsOs())
    monkeypatch.setattr(sys, "argv", ["paronym", "edges", "d*.csv", "--on=name", "--max-distance=0.9", "--out=e.csv"])
    assert cli.main() == 0
    assert pn.read_table("e.csv").select("a", "b").rows() == [("Lyon", "Lyons")]


def test_sigint_in_sql_exits_with_130_without_stderr_output(tmp_path):
    """With 16 threads, the long task rarely runs on the main thread, which handles the signal."""
    query = "SET threads = 16; COPY (SELECT 1) TO 'started.csv'; SELECT sum(hash(range)) FROM range(100_000_000_000)"
    with subprocess.Popen([*COMMAND, "sql", query], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "started.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert (process.wait(20), process.stderr.read().strip()) == (130, b"")
        finally:
            process.kill()


VISITS = [
    ["id", "town", "day"],
    ["A", "Pisa", "2024-01-13"],
    ["A", "Lucca, centro", "2024-01-14"],
    ["B", "PISA", "2024-01-15"],
    ["B", "Siena", "2024-01-16"],
]


@pytest.mark.parametrize("input_path", ["exported.csv", "exported.xlsx"])
@pytest.mark.parametrize(
    "command",
    [
        "join {0} {0} --on town",
        "dedupe {0} --on town --max-distance 0.2",
        "predict {0} {0} --on town --label id -k 1",
        "sequences {0} --id id --time day --state town --resolution 1d",
    ],
)
def test_spreadsheet_export_gives_same_result_as_canonical_csv(cli_runner, command, input_path):
    pl.DataFrame(VISITS[1:], VISITS[0], orient="row").write_csv("canonical.csv")
    lines = [["Visits, 2024", "", ""], ["", "", ""], *VISITS[:3], ["", "", ""], *VISITS[3:]]
    Path("exported.csv").write_bytes("".join(";".join(line) + "\r\n" for line in lines).encode("utf-8-sig"))
    with xlsxwriter.Workbook("exported.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, line in enumerate(lines):
            sheet.write_row(row + 1, 1, line)
    assert cli_runner(command.format(input_path)).rows() == cli_runner(command.format("canonical.csv")).rows() != []

"""paronym never causes DuckDB to download an extension. Every database here uses a mock repository on loopback."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import duckdb
import polars as pl
import pytest

import paronym as pn
from paronym import cli
from paronym.duckdb_functions import build_standalone_script
from paronym.runtime.memory import open_temporary_database

WORKBOOK_QUERY = "FROM pn_pairs('t.xlsx', 'name', measure := 'levenshtein', max_distance := 1)"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """Start the mock, and configure every `duckdb.connect` with it before the database opens."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    monkeypatch.chdir(tmp_path)
    pn.write_table(pl.DataFrame({"name": ["Lyon", "Lion"]}), "t.xlsx")
    with closing(sqlite3.connect("x.db")) as database:
        database.execute("CREATE TABLE t(name)")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "custom_extension_repository": url,
            "autoinstall_extension_repository": url,
            "extension_directories": [str(tmp_path / "extensions")],
        }
        connect = duckdb.connect

        def connect_to_mock(*arguments, config=frozendict(), **options):
            return connect(*arguments, config={**config, **settings}, **options)

        monkeypatch.setattr(duckdb, "connect", connect_to_mock)
        yield SimpleNamespace(requests=requests, url=url, settings=settings)
        server.shutdown()


def run_duckdb_cli(repository, script):
    settings = "".join(f"SET {name} = {value!r};\n" for name, value in repository.settings.items())
    command = [sys.executable, "-m", "duckdb_cli", "-no-init", "-bail"]
    return subprocess.run(command, input=settings + script, capture_output=True, encoding="utf-8", timeout=60)


def test_mock_repository_receives_requests_from_plain_duckdb(repository):
    for trigger_download in (
        lambda: duckdb.connect("x.db"),
        lambda: duckdb.connect().sql("FROM 't.xlsx'"),
        lambda: run_duckdb_cli(repository, "FROM 't.xlsx';"),
    ):
        repository.requests.clear()
        with suppress(duckdb.Error):
            trigger_download()
        assert repository.requests


@pytest.mark.parametrize("path", ["x.db", "sqlite:x.db"])
@pytest.mark.parametrize("read_only", [False, True])
def test_connect_downloads_no_extension(repository, path, read_only):
    with pytest.raises(duckdb.Error, match="INSTALL sqlite"):
        pn.connect(path, read_only)
    assert repository.requests == []


CONNECTIONS = {
    "memory": lambda: pn.connect(),
    "file": lambda: pn.connect("f.duckdb"),
    "read-only": lambda: duckdb.connect("f.duckdb").close() or pn.connect("f.duckdb", read_only=True),
    "registered": lambda: pn.register(duckdb.connect()),
    "cursor": lambda: pn.register(duckdb.connect().cursor()),
}


@pytest.mark.parametrize("kind", CONNECTIONS)
def test_table_function_downloads_no_extension(repository, kind):
    names = ["t.xlsx", "T.XLSX", '"t.xlsx"', "*.xlsx", "t.avro", "t.shp", "t.gpkg", "t.fgb", "x.db"]
    queries = [f"FROM pn_pairs('{name}', 'name', k := 1)" for name in [*names, f"{repository.url}/t.csv"]]
    with CONNECTIONS[kind]() as connection:
        for query in [*queries, f"FROM pn_read_edges('{repository.url}/edges')"]:
            with pytest.raises(duckdb.Error, match="INSTALL"):
                connection.execute(query)
    assert repository.requests == []


def test_temporary_database_downloads_no_extension(repository):
    with pytest.raises(duckdb.Error, match="INSTALL excel"), open_temporary_database(1) as connection:
        connection.execute("FROM 't.xlsx'")
    assert repository.requests == []


def test_sql_command_downloads_no_extension_and_suggests_table_option(repository, capfd):
    assert cli.main(["sql", WORKBOOK_QUERY]) == 1
    assert "--table" in capfd.readouterr().err
    assert cli.main(["sql", "SELECT 1", "--database", "x.db"]) == 1
    assert "INSTALL sqlite" in capfd.readouterr().err
    assert cli.main(["sql", WORKBOOK_QUERY.replace("t.xlsx", "t"), "--table", "t=t.xlsx"]) == 0
    assert capfd.readouterr().out.splitlines()[1].startswith("Lion,Lyon,1")
    assert repository.requests == []


def test_standalone_script_downloads_no_extension(repository):
    result = run_duckdb_cli(repository, f"{build_standalone_script()}\n{WORKBOOK_QUERY};")
    assert "never causes a download" in result.stderr
    assert repository.requests == []


def test_register_preserves_autoinstall_setting():
    connection = pn.register(duckdb.connect())
    assert connection.sql("SELECT current_setting('autoinstall_known_extensions')").fetchall() == [(True,)]


@pytest.mark.parametrize("paronym_first", [False, True])
def test_connect_shares_database_file_with_plain_duckdb(paronym_first):
    open_first, open_second = (pn.connect, duckdb.connect) if paronym_first else (duckdb.connect, pn.connect)
    with open_first("f.duckdb") as first, open_second("f.duckdb") as second:
        first.execute("CREATE TABLE t AS SELECT 7")
        assert second.sql("FROM t").fetchall() == [(7,)]

"""The queries in sql/examples return the expected rows with Python UDFs and, if they need none, in the DuckDB CLI."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from commands import COMMAND

import paronym as pn
from paronym import cli
from paronym.runtime import resources

EXAMPLES = {path.stem: path.read_text() for path in (resources.RESOURCE_ROOT / "sql" / "examples").glob("*.sql")}
EXPECTED_FIRST_ROWS = {
    "best_match": [("Marseile", "Marseille", 1)],
    "clean_customers": [([1, 3, 6], "Leeds"), ([2, 5], "Hull"), ([4], "York")],
    "cluster_trips": [("Boboli > Fiesole", [3, 4]), ("Duomo > Uffizi > Pitti", [1, 2, 5])],
    "common_grams": [("LLE", 4345)],
    "invoices_to_suppliers": [(101, "S2", 0), (102, "S1", 1), (103, "S2", 0), (104, None, None)],
    "spelling_variants": [("Ain", "Bey", "Bény")],
    "stored_edges": [("Ailly", 22)],
}
CREATE_COMMUNES_VIEW = "CREATE VIEW communes AS FROM 'communes.parquet';"


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    with chdir(directory := tmp_path_factory.mktemp("examples")):
        pn.datasets.communes().write_parquet("communes.parquet")
        cli.main(shlex.split(EXAMPLES["stored_edges"].splitlines()[1].partition("paronym")[2]))
    return directory


@pytest.fixture(scope="module")
def duckdb_cli(example_directory):
    """A function that runs a query in the DuckDB CLI, after the standalone script, and returns its rows."""
    executable = shutil.which("duckdb", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (example_directory / "paronym.sql").write_bytes(subprocess.check_output([*COMMAND, "sql", "--print"]))

    def run_query(query):
        command = [executable, "-init", "paronym.sql", "-bail", "-json"]
        stdout = subprocess.check_output(command, input=(CREATE_COMMUNES_VIEW + query).encode(), cwd=example_directory)
        return [tuple(row.values()) for row in json.loads(stdout)]

    return run_query


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_example_returns_expected_rows_in_python_and_duckdb_cli(name, example_directory, duckdb_cli, monkeypatch):
    monkeypatch.chdir(example_directory)
    actual = pn.connect().execute(CREATE_COMMUNES_VIEW + EXAMPLES[name]).fetchall()
    assert actual[: len(EXPECTED_FIRST_ROWS[name])] == EXPECTED_FIRST_ROWS[name]
    if "Needs Python" not in EXAMPLES[name]:
        assert duckdb_cli(EXAMPLES[name]) == actual


@pytest.mark.slow
def test_pn_pairs_in_duckdb_cli_matches_python_on_all_communes(example_directory, duckdb_cli):
    query = f"""SELECT count(*), sum(distance)::BIGINT
        FROM pn_pairs('{example_directory}/communes.parquet', 'name', measure := 'levenshtein', max_distance := 2);"""
    assert duckdb_cli(query) == pn.connect().sql(query).fetchall()

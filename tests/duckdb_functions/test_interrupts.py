"""SIGINT during a query on one of paronym's internal DuckDB databases."""

import os
import subprocess
import sys
from threading import Event, Timer

import pytest

from paronym.runtime.memory import open_temporary_database
from paronym.runtime.parallel import cancel_event

# Adds a query of several hours to the SQL of the candidate search, and sends SIGINT while it runs.
SIGINT_SCRIPT = """
import os, signal, sys, threading
from paronym import cli
from paronym.runtime import resources

def read_slow_sql(*steps, read_sql=resources.read_sql_scripts):
    if "record_candidates" not in steps and "blocks" not in steps:
        return read_sql(*steps)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    return "SELECT sum(hash(range)) FROM range(100_000_000_000_000);" + read_sql(*steps)

resources.read_sql_scripts = read_slow_sql
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(cli.main(sys.argv[1:]))
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself SIGINT")
@pytest.mark.parametrize(
    "arguments",
    [
        ["dedupe", "t.csv", "--on", "name"],
        ["match", "t.csv", "t.csv", "--on", "name"],
        ["edges", "t.csv", "--on", "name", "--measure", "levenshtein", "--max-distance", "1", "--route", "sql"],
        ["sql", "SET threads = 1; FROM pn_dedupe_rows('t.csv', 'name')"],
        ["sql", "SET threads = 16; FROM pn_dedupe_rows('t.csv', 'name')"],
    ],
)
def test_sigint_during_candidate_search_exits_with_130(arguments, tmp_path):
    (tmp_path / "t.csv").write_text("name\nAnna Smith\nAnna Smyth\nBob Jones\n")
    command = [sys.executable, "-c", SIGINT_SCRIPT, *arguments, "-q"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert (result.returncode, result.stderr.strip()) == (130, "")


def test_cancel_event_interrupts_running_query():
    stop_event = Event()
    with cancel_event.set(stop_event), pytest.raises(KeyboardInterrupt), open_temporary_database(1) as connection:
        Timer(0.2, stop_event.set).start()
        connection.execute("SELECT sum(hash(range)) FROM range(10_000_000_000)").fetchall()

"""Memory limits and cancellation by SIGINT."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

import paronym as pn
from paronym.joins import transportation
from paronym.runtime import resources
from paronym.runtime.memory import open_temporary_database

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")


def start_python(script, **options):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)], stdout=subprocess.PIPE, text=True, **options
    )


def measure_peak_memory(call):
    """Evaluate `call` in a subprocess. Return its value or error message, and the peak resident memory in bytes."""
    script = f"""
        import random, paronym as pn
        items = {{"n": [f"ITEM {{n:06}}" for n in range(200_000)]}}
        rng = random.Random(0)
        latin, cyrillic = ({{"n": ["".join(rng.choices(a, k=8)) for _ in range(6_000)]}} for a in ("ABCDEF", "БГДЖЗИ"))
        options = {{"measure": "levenshtein", "memory_limit": "1GB"}}
        try:
            print({call})
        except pn.LimitExceededError as error:
            print(error)
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    output, kilobytes = start_python(script, env=os.environ | {"POLARS_MAX_THREADS": "2"}).communicate()[0].splitlines()
    return output, int(kilobytes) * 1024


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("pn.edges(items, max_distance=6, **options)", "which exceeds memory_limit=1.0 GB"),
        ("pn.dedupe(items, max_distance=6, numbers='ignore', **options)", "which exceeds memory_limit=1.0 GB"),
        ("pn.join(cyrillic, latin, k=1, ties='first', **options).height", "6000"),
        ("pn.join(cyrillic, latin, k=1, **options)", "which exceeds memory_limit=1.0 GB"),
    ],
)
def test_peak_memory_stays_below_memory_limit_in_planning_and_tie_breaking(call, expected):
    output, peak_bytes = measure_peak_memory(call)
    assert expected in output and peak_bytes < 1e9


def test_one_to_one_join_is_independent_of_augment_batch_size(monkeypatch):
    names = pn.datasets.surnames().head(3_000)
    options = {"on": "name", "measure": "levenshtein", "max_distance": 2, "one_to_one": True}
    expected = pn.join(names[::2], names[1::2], **options)
    monkeypatch.setattr(transportation, "AUGMENT_BATCH_SIZE", 50)
    assert pn.join(names[::2], names[1::2], **options).equals(expected)


@pytest.mark.slow
def test_sigint_cancels_one_to_one_join():
    script = """
        import paronym as pn
        from paronym.joins import row_matches, transportation
        names, solve = pn.datasets.surnames(), transportation.solve_transportation_problem
        options = dict(on="name", measure="levenshtein", max_distance=2, one_to_one=True)
        pn.join(names[:9], names[:9], **options)
        row_matches.solve_transportation_problem = lambda *args: print("solving", flush=True) or solve(*args)
        pn.join(names[::2], names[1::2], **options)
    """
    with start_python(script, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=8)[1]
        finally:
            process.kill()


def test_temporary_database_raises_limit_error_when_out_of_memory():
    message = "(?s)exceeded its memory budget of 250.*MB.*Out of Memory.*; use fewer rows"
    with pytest.raises(pn.LimitExceededError, match=message), open_temporary_database(1) as connection:
        connection.execute("SELECT len(list(n)) FROM range(1_000_000_000) AS t(n)")


def test_record_keys_fit_in_minimum_memory_budget():
    """Each record has two frequent tokens, so it gets one composite key."""
    with open_temporary_database(1) as connection:
        connection.execute(resources.read_sql_scripts("grams", "record_keys"))
        connection.execute("""CREATE VIEW cells AS
            SELECT n // 2 AS record, 0 AS block, (n % 1000)::VARCHAR AS value, 3 AS weight, n % 2 AS priority,
                false AS by_grams
            FROM range(1_600_000) AS t(n)""")
        keys = connection.execute("SELECT count(*) FROM pn_record_keys('cells') WHERE weight = 2").fetchall()
    assert keys == [(800_000,)]

"""Each operation through Python, SQL and the CLI, from Parquet to Parquet; and start-up times."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import polars as pl
from harness import Timing, run_in_subprocess, time_call
from inputs import sample_misspellings

import paronym as pn
from paronym import cli
from paronym.cluster.pipelines import find_representatives, run_clustering, run_discrepancy_analysis
from paronym.duckdb_functions import build_standalone_script
from paronym.tables import Table

REPEATS_BY_ROW_COUNT = {100: 9, 10_000: 3, 1_000_000: 1}


def predict_labels():
    training = pn.read_table("a.parquet")
    return pn.KNN().fit(training["name"], training["script"]).top(pn.read_table("b.parquet")["name"], 1)


def estimate_group_shares():
    training = pn.read_table("training.parquet")
    return pn.KNN().fit(training["name"], training["script"]).group_shares(pn.read_table("a.parquet")["name"])


OPERATIONS = {
    "edges": (
        lambda: pn.edges("a.parquet", on="name", measure="levenshtein(norm=max)", max_distance=0.2).named(),
        ["pn_pairs('a.parquet', 'name', measure := 'levenshtein(norm=max)', max_distance := 0.2)"],
        "edges a.parquet --on name --measure levenshtein(norm=max) --max-distance 0.2",
    ),
    "join": (
        lambda: pn.join("b.parquet", "a.parquet", on="name"),
        [f"{function}('b.parquet', 'name', 'a.parquet', 'name')" for function in ("pn_join", "pn_join_rows")],
        "join b.parquet a.parquet --on name",
    ),
    "match": (
        lambda: pn.match("b.parquet", "a.parquet", on="name"),
        ["pn_match('b.parquet', 'name', 'a.parquet', 'name')"],
        "match b.parquet a.parquet --on name",
    ),
    "dedupe": (
        lambda: pn.dedupe("a.parquet", on="name", max_distance=0.15),
        [f"{function}('a.parquet', 'name', max_distance := 0.15)" for function in ("pn_dedupe", "pn_dedupe_rows")],
        "dedupe a.parquet --on name --max-distance 0.15",
    ),
    "cluster": (
        lambda: run_clustering("a.parquet", on="name", max_distance=0.2).rows,
        ["pn_clusters('a.parquet', 'name', max_distance := 0.2)"],
        "cluster a.parquet --on name --max-distance 0.2",
    ),
    "predict": (
        predict_labels,
        ["pn_predict('b.parquet', 'name', 'a.parquet', 'name', 'script')"],
        "predict b.parquet a.parquet --on name --label script",
    ),
    "group-shares": (
        estimate_group_shares,
        ["pn_group_shares('a.parquet', 'name', 'training.parquet', 'name', 'script')"],
        "group-shares a.parquet training.parquet --on name --label script",
    ),
    "representatives": (
        lambda: find_representatives(Table.from_source("a.parquet"), on="name"),
        ["pn_representatives('a.parquet', 'name')"],
        "representatives a.parquet --on name",
    ),
    "discrepancy": (
        lambda: run_discrepancy_analysis(Table.from_source("a.parquet"), ["script"], on="name"),
        ["pn_discrepancy('a.parquet', 'name', ['script'])"],
        "discrepancy a.parquet --on name --covariate script",
    ),
    "limits": (lambda: pn.limits("a.parquet", on="name"), [], "limits a.parquet --on name"),
    "sequences": (
        lambda: pn.sequences.align("events.parquet", id="tourist", time="time", state="town", resolution="6h"),
        [],
        "sequences events.parquet --id tourist --time time --state town --resolution 6h",
    ),
}


def time_interfaces(data_dir: Path) -> Iterator[Timing]:
    all_names = pl.read_parquet(data_dir / "geonames_names.parquet")
    all_names = all_names.with_columns(script=pl.col("name").str.contains("^[A-Z]"))
    connection = pn.connect()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for row_count, repeat_count in REPEATS_BY_ROW_COUNT.items():
            (names := all_names.sample(row_count, seed=0)).write_parquet("a.parquet")
            sample_misspellings(names, max(row_count // 10, 100)).write_parquet("b.parquet")
            names.head(5_000).write_parquet("training.parquet")
            pn.sequences.simulate_trips(row_count // 20, events=True).head(row_count).write_parquet("events.parquet")
            for operation, (python_call, queries, command) in OPERATIONS.items():
                calls = {"Python": lambda python_call=python_call: pn.write_table(python_call(), "out.parquet")}
                for query in queries:
                    statement = f"COPY (FROM {query}) TO 'out.parquet'"
                    calls[f"`{query.partition('(')[0]}`"] = partial(connection.execute, statement)
                calls["CLI"] = partial(cli.main, [*command.split(), "-q", "--out", "out.parquet"])
                # Interleave the calls, so that a temporary slowdown affects all interfaces equally.
                repeats = [[time_call(call, 1)[0] for call in calls.values()] for _ in range(repeat_count)]
                times = dict(zip(calls, map(min, zip(*repeats, strict=True)), strict=True))
                seconds = times.pop("Python")
                notes = (f"{name} {elapsed:.3g} s ({elapsed / seconds - 1:+.0%})" for name, elapsed in times.items())
                yield Timing(f"`{operation}`, {row_count:,} rows", seconds, note=", ".join(notes))


def time_distances(data_dir: Path) -> Iterator[Timing]:
    """Compare `pn_distance`, which folds both names, with DuckDB's built-in functions, which do not normalize."""
    connection = pn.connect()
    for file_stem in ("surnames_voters", "geonames_names"):
        names = pl.read_parquet(data_dir / f"{file_stem}.parquet", columns=["name"])
        names = names.sample(100_000, with_replacement=True, seed=0)
        connection.register("names", names.with_columns(block=pl.int_range(pl.len()) % 50_000 // 100).with_row_index())
        for table, half in (("x", 0), ("y", 1)):
            connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM names WHERE index // 50_000 = {half}")
        for measure, builtin in (("levenshtein", "levenshtein"), ("jaro_winkler", "jaro_winkler_similarity")):
            seconds, peer_seconds = (
                time_call(connection.sql(f"SELECT sum({call}) FROM x JOIN y USING (block)").fetchall)[0]
                for call in (f"pn_distance(x.name, y.name, measure := '{measure}')", f"{builtin}(x.name, y.name)")
            )
            yield Timing(f"`pn_distance` by `{measure}`, {file_stem}", seconds, "DuckDB's own", peer_seconds)


def time_startup(data_dir: Path) -> Iterator[Timing]:
    format_cli_script = "from paronym.cli import main; main({})".format
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        communes, companies = pn.datasets.communes(), pl.read_parquet(data_dir / "companies_sec.parquet")

        def prepare_join_script(table, *row_counts):
            files = [f"{table.height}-{row_count}-{side}.csv" for side, row_count in enumerate(row_counts)]
            for side, (file, row_count) in enumerate(zip(files, row_counts, strict=True)):
                table.sample(row_count, seed=side).write_csv(file)
            return format_cli_script(["join", *files, "--on", "name", "-o", "out.csv"])

        # Enable bytecode caching regardless of the caller's environment, as in an installed package.
        environment = {"NUMBA_CACHE_DIR": f"{directory}/cache", "PYTHONPYCACHEPREFIX": f"{directory}/bytecode"}
        environment["PYTHONDONTWRITEBYTECODE"] = ""

        def time_script(script):
            return time_call(lambda: run_in_subprocess(script, **environment), max_runs=7)[0]

        yield Timing("`paronym --help`", time_script(format_cli_script(["--help"])))
        join_seconds = time_script(prepare_join_script(communes, 300, 300))
        import_seconds = time_script("import polars, rapidfuzz")
        note = f"{join_seconds / import_seconds:.1f}x the time to import Polars and rapidfuzz"
        yield Timing("`paronym join` of two 300-row files, in a new process", join_seconds, note=note)
        time_script("import duckdb, numba, scipy.linalg, scipy.sparse")  # Caches their bytecode.
        for task_name, script in [
            ("10,000 communes with 10,000", prepare_join_script(communes, 10_000, 10_000)),
            ("5,000 companies with 20,000", prepare_join_script(companies, 5_000, 20_000)),
            ("20,000 companies with 20,000, for which numba compiles", prepare_join_script(companies, 20_000, 20_000)),
        ]:
            cold_seconds, warm_seconds = run_in_subprocess(script, **environment)[0], time_script(script)
            note = f"the first time, {cold_seconds:.1f} s: {cold_seconds / warm_seconds:.1f}x"
            yield Timing(f"The same of {task_name}", warm_seconds, note=note)
        names = communes.head(100)
        yield Timing("`pn.join` of 100 rows with 100, warm", time_call(lambda: pn.join(names, names, on="name"))[0])
        for task_name in ("`paronym demo`, the first time", "`paronym demo` afterwards"):
            seconds, peak_gb, _ = run_in_subprocess(format_cli_script(["demo"]), **environment)
            page_mb = Path("toponyms.html").stat().st_size / 1e6
            yield Timing(task_name, seconds, note=f"peak {peak_gb:.2f} GB; a page of {page_mb:.1f} MB")


def time_standalone_script(data_dir: Path) -> Iterator[Timing]:
    """Time the script in the DuckDB CLI. The cross join's input is already normalized and distinct."""
    names = pn.datasets.communes().select(pn.normalize("name")).unique().sort("name").sample(15_000, seed=0)

    def time_query(query):
        command = [Path(sys.executable).with_name("duckdb"), "-csv", "-noheader"]
        return time_call(lambda: int(subprocess.check_output(command, input=query, text=True)), max_runs=1)

    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        names.write_parquet("names.parquet")
        seconds, pair_count = time_query(
            build_standalone_script()
            + "SELECT count(*) FROM pn_pairs('names.parquet', 'name', measure := 'levenshtein', max_distance := 2);"
        )
        peer_seconds, peer_pair_count = time_query(
            "SELECT count(*) FROM 'names.parquet' a, 'names.parquet' b WHERE a.name < b.name "
            "AND levenshtein(a.name, b.name) <= 2;"
        )
    assert pair_count == peer_pair_count == pn.edges(names, measure="levenshtein", max_distance=2).count
    task_name = "15,000 commune names within 2 edits, by the standalone script"
    yield Timing(task_name, seconds, "a cross join", peer_seconds, f"{pair_count:,} pairs")


SUITES = {
    "verbs": time_interfaces,
    "distances": time_distances,
    "starts": time_startup,
    "script": time_standalone_script,
}

"""Stored edges are atomic, resumable and independent of the executor."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from importlib import metadata
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock
from samples import FIXTURES

import paronym as pn
from paronym import cost_model
from paronym.graph import edge_store

EDGE_OPTIONS = {"on": "name", "measure": "levenshtein", "max_distance": 3, "memory_limit": "4MB"}


@pytest.fixture(scope="module")
def communes():
    return pn.datasets.communes().head(6000)


@pytest.fixture(scope="module")
def expected_pairs(communes):
    return pn.edges(communes, **EDGE_OPTIONS | {"memory_limit": None}).pairs.collect()


@pytest.mark.parametrize(
    ("table", "right", "options"),
    [
        (
            {"name": ["Lyon", "LION", None, "Lyon"], "w": [1.5, 2, 3, 0], "b": [1] * 4},
            None,
            {"weight": "w", "by": "b", "normalize": pn.Rules(["le"])},
        ),
        ({"name": ["Lyon", "Nice"]}, {"name": ["LION"]}, {"k": 1}),
        ({"name": ["Lyon", "LION"], "lat": [1, 2], "lon": [3, 4]}, None, {"measure": "0.5*osa + 0.5*geo"}),
        (
            {"name": [["a", "b"], ["b"]]},
            None,
            {"measure": pn.OM(costs=pl.DataFrame({"from_state": ["a"], "to_state": ["b"], "cost": [1]}))},
        ),
        ({"name": [None]}, None, {}),
    ],
)
def test_read_edges_round_trips_all_attributes(tmp_path, table, right, options):
    options = {"on": "name", "max_distance": 1} | options
    expected = pn.edges(table, right, **options)
    pn.edges(table, right, out=tmp_path / "e[1]", **options)
    actual = pn.read_edges(tmp_path / "e[1]")
    assert (repr(actual), actual.normalize) == (repr(expected), expected.normalize)
    assert (
        actual.nodes.equals(expected.nodes)
        and actual.rows.equals(expected.rows)
        and actual.named().equals(expected.named())
    )
    assert (actual.to_scipy() != expected.to_scipy()).nnz == 0


def test_to_scipy_stores_explicit_zeros():
    assert pn.edges({"n": ["AB", "BA"]}, measure="cosine(q=1)", max_distance=0).to_scipy().data.tolist() == [0, 0]


def test_edges_over_memory_limit_raises_unless_out_is_set(communes, expected_pairs, tmp_path):
    low_memory_options = EDGE_OPTIONS | {"memory_limit": "100kB"}
    with pytest.raises(pn.LimitExceededError, match=r"about [\d,]+ pairs .* memory_limit=100\.0 kB; .*out="):
        pn.edges(communes, **low_memory_options)
    edges = pn.edges(communes, out=tmp_path, **EDGE_OPTIONS)
    assert len(edges.parts) > 5 and edges.pairs.collect().equals(expected_pairs)
    in_memory_edges = pn.edges(communes, **EDGE_OPTIONS | {"memory_limit": None})
    assert pn.dbscan(edges, eps=2).rows.equals(pn.dbscan(in_memory_edges, eps=2).rows)
    assert pn.linkage(edges, max_distance=1).labels.equals(pn.linkage(in_memory_edges, max_distance=1).labels)


def test_estimate_grows_with_max_distance(communes):
    """max_distance=30 scores all 18 million pairs, whereas max_distance=1 uses an index."""
    small_radius, large_radius = (
        pn.estimate(communes, on="name", measure="damerau", max_distance=radius) for radius in (1, 30)
    )
    assert (
        large_radius.seconds * pl.thread_pool_size()
        > 18e6 * cost_model.RAPIDFUZZ_CELL_SECONDS["DamerauLevenshtein"] / 2
    )
    assert large_radius.pairs > 1_000 * small_radius.pairs


def test_estimate_pair_count_is_within_a_factor_of_two(communes, expected_pairs):
    estimate = pn.estimate(communes, **EDGE_OPTIONS)
    assert estimate.route == "index" and estimate.bytes == 16 * estimate.pairs
    assert expected_pairs.height / 2 < estimate.pairs < expected_pairs.height * 2


@pytest.mark.parametrize("damage", [Path.unlink, lambda part: part.write_bytes(part.read_bytes()[:100])])
def test_edges_recomputes_only_the_damaged_part(communes, expected_pairs, tmp_path, damage):
    intact_part, damaged_part, *_ = pn.edges(communes, out=tmp_path, **EDGE_OPTIONS).parts
    original_mtime_ns = intact_part.stat().st_mtime_ns
    damage(damaged_part)
    with pytest.raises(pn.DamagedStoreError, match=damaged_part.name):
        pn.read_edges(tmp_path)
    with pytest.raises(Exception, match=damaged_part.name):
        pn.connect().sql("FROM pn_read_edges(?)", params=[str(tmp_path)]).fetchall()
    assert pn.edges(communes, out=tmp_path, **EDGE_OPTIONS).pairs.collect().equals(expected_pairs)
    assert intact_part.stat().st_mtime_ns == original_mtime_ns


def test_edges_resumes_after_a_disk_full_error(communes, expected_pairs, tmp_path, monkeypatch):
    write_part = edge_store.write_part
    with monkeypatch.context() as patch:
        patch.setattr(
            edge_store,
            "write_part",
            lambda *arguments: write_part(*arguments) if arguments[1] < 2 else Path("/dev/full").write_bytes(b"x"),
        )
        with pytest.raises(OSError):
            pn.edges(communes, out=tmp_path, **EDGE_OPTIONS)
    with pytest.raises(pn.DamagedStoreError, match="incomplete"):
        pn.read_edges(tmp_path)
    assert pn.edges(communes, out=tmp_path, **EDGE_OPTIONS).pairs.collect().equals(expected_pairs)


@pytest.mark.slow
def test_edges_resumes_after_sigkill(communes, expected_pairs, tmp_path):
    script = (
        f"import sys, paronym as pn; pn.edges(pn.datasets.communes().head(6000), out=sys.argv[1], **{EDGE_OPTIONS})"
    )
    incomplete_count = 0
    for attempt in range(6):
        output_directory = tmp_path / str(attempt)
        process = subprocess.Popen([sys.executable, "-c", script, output_directory])
        while not output_directory.exists() and process.poll() is None:
            time.sleep(0.001)
        time.sleep(attempt * 0.025)
        process.kill()
        process.wait()
        try:
            assert pn.read_edges(output_directory).pairs.collect().equals(expected_pairs)
        except (pn.DamagedStoreError, pn.MissingFileError) as error:
            # A run that was killed before it wrote its manifest has stored nothing.
            assert isinstance(error, pn.DamagedStoreError) == (output_directory / "manifest.json").exists()
            incomplete_count += 1
        assert pn.edges(communes, out=output_directory, **EDGE_OPTIONS).pairs.collect().equals(expected_pairs)
        assert not list(output_directory.glob("**/*.tmp"))
    assert incomplete_count


def test_edges_rejects_a_conflicting_or_locked_output_directory(tmp_path):
    table, output_directory = {"name": ["LYON", "LION"]}, tmp_path / "edges"
    output_directory.mkdir()
    (output_directory / ".DS_Store").touch()
    pn.edges(table, out=output_directory, **EDGE_OPTIONS)
    for other_table, options in [
        ({"name": ["LYON", "LEON"]}, EDGE_OPTIONS),
        (table, EDGE_OPTIONS | {"max_distance": 0}),
    ]:
        with pytest.raises(pn.InvalidParameterError, match="edges of a different input or settings"):
            pn.edges(other_table, out=output_directory, **options)
    with FileLock(output_directory / ".lock"), pytest.raises(pn.ParonymError, match="another run"):
        pn.edges(table, out=output_directory, **EDGE_OPTIONS)
    with pytest.raises(pn.InvalidParameterError, match="not empty"):
        pn.edges(table, out=tmp_path, overwrite=True, **EDGE_OPTIONS)
    assert pn.read_edges(output_directory).count == 1
    assert pn.edges(table, out=output_directory, overwrite=True, **EDGE_OPTIONS | {"max_distance": 0}).count == 0


@pytest.mark.slow
def test_edges_on_a_process_pool_match_local_edges(communes):
    options = {"on": "name", "measure": "toponym", "k": 2}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert (
            pn.edges(communes, executor=pool, **options)
            .pairs.collect()
            .equals(pn.edges(communes, **options).pairs.collect())
        )


def _join_in_child(_):
    return pn.join({"n": ["Lyon"]}, {"n": ["Lion"]}).height


def _read_in_child(_):
    return pn.limits(FIXTURES / "edges-v1" / "nodes.parquet", on="value").height


def _cluster_in_child(_):
    return pn.dbscan(pn.read_edges(FIXTURES / "edges-v1")).k


def test_forked_process_raises_instead_of_deadlocking(communes):
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        for task in (_join_in_child, _read_in_child, _cluster_in_child):
            with pytest.raises(pn.ParonymError, match="spawn"):
                pool.submit(task, None).result(timeout=30)
        with pytest.raises(pn.ParonymError, match="spawn"):
            pn.edges(communes, executor=pool, **EDGE_OPTIONS)


class PatchedExecutor(Executor):
    """Runs each task synchronously under `apply_patch`, which simulates the environment of a worker."""

    def __init__(self, apply_patch):
        self.apply_patch = apply_patch

    def submit(self, task, *arguments):
        future = Future()
        with pytest.MonkeyPatch.context() as patch:
            self.apply_patch(patch)
            try:
                future.set_result(task(*arguments))
            except Exception as error:
                future.set_exception(error)
        return future


def make_failing_method(error_class):
    def raise_error(path, *_, **__):
        raise error_class(0, "", str(path))

    return raise_error


@pytest.mark.parametrize(
    ("apply_patch", "message"),
    [
        (
            lambda patch: patch.setattr(Path, "iterdir", make_failing_method(FileNotFoundError)),
            "cannot find .* set {}= to a path shared",
        ),
        (
            lambda patch: patch.setattr(Path, "iterdir", make_failing_method(PermissionError)),
            "has no permission for .* set {}= to",
        ),
        (
            lambda patch: patch.setattr(type(metadata.distribution("paronym")), "version", "0.0.1"),
            "a worker has paronym 0.0.1",
        ),
    ],
)
def test_misconfigured_worker_error_names_the_cause(apply_patch, message, tmp_path):
    names = {"name": ["LYON", "LION", "NICE"]}
    with pytest.raises(pn.ParonymError, match=message.format("out")):
        pn.edges(names, out=tmp_path / "edges", executor=PatchedExecutor(apply_patch), **EDGE_OPTIONS)
    with pytest.raises(pn.ParonymError, match=message.format("shared")):
        pn.kmedoids(pn.all_pairs(names), k=2, executor=PatchedExecutor(apply_patch), shared=tmp_path)


def test_worker_files_inherit_the_shared_directory_mode(tmp_path):
    tmp_path.chmod(0o775)
    modes = set()
    recording_executor = PatchedExecutor(
        lambda _: modes.update(path.stat().st_mode & 0o777 for path in tmp_path.iterdir())
    )
    pn.kmedoids(pn.all_pairs({"name": ["LYON", "LION", "NICE"]}), k=2, executor=recording_executor, shared=tmp_path)
    assert modes == {0o775}


def test_edges_serializes_numpy_scalar_options(tmp_path):
    numpy_options = {
        "seed": np.int64(1),
        "k": np.int32(1),
        "max_distance": np.float32(1),
        "memory_limit": np.int64(10**9),
    }
    edges = pn.edges({"name": ["LYON", "LION"]}, out=tmp_path, approximate=np.False_, **EDGE_OPTIONS | numpy_options)
    assert edges.count == pn.read_edges(tmp_path).count == 2


@pytest.mark.slow
def test_dask_results_match_local_results_after_a_worker_is_killed(communes, expected_pairs, tmp_path):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, ThreadPoolExecutor(1) as pool:
        worker_pid, output_directory = next(iter(client.run(os.getpid).values())), tmp_path / "edges"
        future = pool.submit(
            pn.edges, communes, out=output_directory, executor=client, **EDGE_OPTIONS | {"memory_limit": "300kB"}
        )
        while len(list(output_directory.glob("pairs/part-*"))) < 5 and not future.done():
            time.sleep(0.005)
        os.kill(worker_pid, signal.SIGKILL)
        assert not future.done()
        assert future.result().pairs.collect().equals(expected_pairs)

        trips = pn.sequences.simulate_trips(2000, length=8)
        results = [
            pn.kmedoids(
                pn.all_pairs(trips, on="sequence", measure="om(costs=trate)"),
                k=4,
                memory_limit="10MB",
                **executor_options,
            ).rows
            for executor_options in ({}, {"executor": client, "shared": tmp_path})
        ]
        assert results[0].equals(results[1])

        communes.write_parquet(tmp_path / "communes.parquet")
        arguments = [
            "edges",
            "communes.parquet",
            "--on",
            "name",
            "--measure",
            "levenshtein",
            "--max-distance",
            "3",
            "--out",
            "cli",
        ]
        subprocess.run(
            [sys.executable, "-m", "paronym", *arguments, "--scheduler", cluster.scheduler_address],
            cwd=tmp_path,
            check=True,
        )
        assert pn.read_edges(tmp_path / "cli").pairs.collect().equals(expected_pairs)


def test_edges_resumes_a_version_1_directory(tmp_path):
    shutil.copytree(FIXTURES / "edges-v1", tmp_path / "edges")
    names = {"name": ["Lyon", "Lion", "Lyon", None, "Nice", "Nise"]}
    assert pn.edges(names, measure="levenshtein", max_distance=1, out=tmp_path / "edges").count == 2


def test_read_edges_rejects_a_newer_format_version(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": "paronym.edges", "version": 2}')
    with pytest.raises(pn.InvalidDataError, match=r"version 2, newer .* upgrade"):
        pn.read_edges(tmp_path)

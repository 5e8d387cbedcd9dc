"""Stored edges, indexes and models: concurrent saves, edited tables and damaged manifests."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import polars as pl
import pytest
from samples import FIXTURES

import paronym as pn
from paronym.errors import DamagedStoreError, MissingFileError

TOWNS = {"name": ["Lyon", "Lion", "Lyon", None, "Nice", "Nise"]}
EDGE_OPTIONS = {"measure": "levenshtein", "max_distance": 1}
LOADERS = {
    "index-v1": pn.Index.load,
    "model-v2": pn.KNN.load,
    "match-model-v1": pn.MatchModel.load,
    "edges-v1": pn.read_edges,
}


def copy_fixture(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "store")


def write_current_store(name, tmp_path):
    directory = tmp_path / "store"
    if name == "edges-v1":
        pn.edges(TOWNS, out=directory, **EDGE_OPTIONS)
    else:
        LOADERS[name](FIXTURES / name).save(directory)
    return directory


def transform_table(path, transform=pl.DataFrame.reverse):
    transform(pl.read_parquet(path)).write_parquet(path)


def create_versions(kind):
    """Return two different models of `kind`, and a function that identifies each."""
    if kind == "index":
        return [pn.Index({"name": [name]}) for name in ("Lyon", "Nice")], lambda index: index.table.item()
    if kind == "knn":
        models = [pn.KNN(1, measure="osa", prior=None).fit(["AA", "ZZ"], labels) for labels in (["a", "z"], ["y", "b"])]
        return models, lambda model: tuple(model.predict(["AA", "ZZ"]))
    people = {"name": ["Ann", "Anne", "Bo"], "city": ["Leeds", "Leeds", "Hull"], "born": [1990, 1990, 1971]}
    models = [pn.MatchModel.fit(people, on=on) for on in (["name", "city", "born"], ["born", "name"])]
    return models, lambda model: tuple(model.weights.rows())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["index", "knn", "match model"])
def test_load_during_concurrent_saves_returns_one_version(kind, tmp_path):
    versions, identify_version = create_versions(kind)
    directory = tmp_path / "store"
    versions[0].save(directory)
    directory.chmod(0o750)
    loaded_versions = set()
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(versions[index % 2].save, directory) for index in range(300)]
        while not all(future.done() for future in futures):
            loaded_versions.add(identify_version(type(versions[0]).load(directory)))
    assert [future.exception() for future in futures] == [None] * 300
    assert loaded_versions and loaded_versions <= set(map(identify_version, versions))
    assert list(tmp_path.iterdir()) == [directory] and directory.stat().st_mode & 0o777 == 0o750


@pytest.mark.slow
def test_load_while_other_processes_save(tmp_path):
    script = "import sys, paronym as pn\nfor _ in range(100): pn.Index({'name': [sys.argv[1]]}).save(sys.argv[2])"
    directory = tmp_path / "store"
    pn.Index({"name": ["Lyon"]}).save(directory)
    writers = [subprocess.Popen([sys.executable, "-c", script, name, directory]) for name in ("Lyon", "Nice", "Pau")]
    try:
        while any(writer.poll() is None for writer in writers):
            assert pn.Index.load(directory).table.item() in ("Lyon", "Nice", "Pau")
    finally:
        exit_codes = [writer.wait() for writer in writers]
    assert exit_codes == [0, 0, 0]


@pytest.mark.parametrize("name", LOADERS)
def test_load_writes_nothing_and_accepts_a_read_only_directory(name, tmp_path):
    directory = write_current_store(name, tmp_path)
    for path in (directory, tmp_path):
        os.utime(path, ns=(0, 0))
        path.chmod(0o555)
    try:
        LOADERS[name](directory)
        assert directory.stat().st_mtime_ns == tmp_path.stat().st_mtime_ns == 0  # Root ignores the mode.
    finally:
        directory.chmod(0o755)
        tmp_path.chmod(0o755)


@pytest.mark.parametrize("name", LOADERS)
@pytest.mark.parametrize("relative_path", ["absent", "absent/absent"])
def test_missing_store_raises_missing_file_error(name, relative_path, tmp_path):
    with pytest.raises(MissingFileError, match="absent"):
        LOADERS[name](tmp_path / relative_path)


@pytest.mark.parametrize("name", LOADERS)
@pytest.mark.parametrize("damage", [lambda path: transform_table(path, lambda table: table.slice(1)), Path.unlink])
def test_load_error_names_each_modified_table(name, damage, tmp_path):
    directory = write_current_store(name, tmp_path)
    for path in list(directory.rglob("*.parquet")):
        content = path.read_bytes()
        damage(path)
        with pytest.raises(DamagedStoreError, match=path.name):
            LOADERS[name](directory)
        path.write_bytes(content)
    LOADERS[name](directory)


@pytest.mark.parametrize("name", LOADERS)
def test_load_rejects_a_manifest_whose_checksum_was_deleted(name, tmp_path):
    path = write_current_store(name, tmp_path) / "manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["checksum"]
    path.write_text(json.dumps(manifest))
    with pytest.raises(DamagedStoreError, match=r"manifest\.json was modified"):
        LOADERS[name](path.parent)


@pytest.mark.parametrize("name", LOADERS)
@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), Path.unlink])
def test_unreadable_manifest_is_damage_and_an_empty_directory_is_not(name, damage, tmp_path):
    with pytest.raises(MissingFileError, match=r"no stored .* found at"):
        LOADERS[name](tmp_path)
    directory = write_current_store(name, tmp_path)
    damage(directory / "manifest.json")
    with pytest.raises(DamagedStoreError, match=r"manifest\.json is missing or damaged; .* new directory"):
        LOADERS[name](directory)


@pytest.mark.parametrize("table", ["nodes", "right_nodes"])
@pytest.mark.parametrize(
    "transform", [lambda nodes: nodes.head(1), lambda nodes: nodes.with_columns(spelling=pl.lit("X"))]
)
def test_sql_rejects_modified_nodes(table, transform, tmp_path):
    pn.edges(TOWNS, TOWNS, out=tmp_path, **EDGE_OPTIONS)
    connection, query = pn.connect(), "SELECT count(*) FROM pn_read_edges(?)"
    assert connection.execute(query, [str(tmp_path)]).fetchall() == [(8,)]
    transform_table(tmp_path / f"{table}.parquet", transform)
    with pytest.raises(duckdb.Error, match=rf": {table}\.parquet in .* was modified"):
        connection.execute(query, [str(tmp_path)]).fetchall()


def test_part_modified_at_the_same_size_is_rejected_and_recomputed(tmp_path):
    directory = write_current_store("edges-v1", tmp_path)
    part = directory / "pairs" / "part-000000.parquet"
    content = bytearray(part.read_bytes())
    content[30] ^= 1
    part.write_bytes(content)
    os.utime(part, (1, 1))
    with pytest.raises(DamagedStoreError, match=part.name):
        pn.read_edges(directory)
    pn.edges(TOWNS, out=directory, **EDGE_OPTIONS)
    assert pn.read_edges(directory).named().rows() == [("Lion", "Lyon", 1), ("Nice", "Nise", 1)]


@pytest.mark.parametrize("name", LOADERS)
def test_load_rejects_each_missing_or_mistyped_manifest_key(name, tmp_path):
    path = write_current_store(name, tmp_path) / "manifest.json"
    manifest = json.loads(path.read_text())
    for key in manifest.keys() - {"checksum"}:
        for damaged in (
            {other_key: manifest[other_key] for other_key in manifest if other_key != key},
            manifest | {key: [{}]},
        ):
            path.write_text(json.dumps(damaged))
            with pytest.raises(DamagedStoreError, match=path.name):
                LOADERS[name](path.parent)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("index-v1", "by"),
        ("index-v1", "fold"),
        ("model-v2", "rule"),
        ("model-v2", "population"),
        ("match-model-v1", "prior"),
        ("edges-v1", "parts"),
    ],
)
def test_manifest_without_checksum_names_its_damaged_key(name, key, tmp_path):
    path = copy_fixture(name, tmp_path) / "manifest.json"
    manifest = json.loads(path.read_text())
    for damaged in (
        {other_key: manifest[other_key] for other_key in manifest if other_key != key},
        manifest | {key: "text"},
    ):
        path.write_text(json.dumps(damaged))
        with pytest.raises(DamagedStoreError, match=f'manifest.json.*"{key}"'):
            LOADERS[name](path.parent)


@pytest.mark.parametrize(
    ("name", "table", "get_result"),
    [
        ("edges-v1", "nodes", lambda path: pn.read_edges(path).named().rows()),
        ("match-model-v1", "weights", lambda path: pn.MatchModel.load(path).weights.rows()),
        *(
            ("model-v1", table, lambda path: pn.KNN.load(path).predict_proba(["Barr", "Kerlouan"]).tolist())
            for table in ("nodes", "prior", "ballots")
        ),
    ],
)
def test_reordered_table_without_checksum_is_read_by_key(name, table, get_result, tmp_path):
    directory = copy_fixture(name, tmp_path)
    transform_table(directory / f"{table}.parquet")
    assert get_result(directory) == get_result(FIXTURES / name)


@pytest.mark.parametrize(
    ("name", "table", "transform"),
    [
        ("edges-v1", "rows", pl.DataFrame.reverse),
        ("edges-v1", "nodes", lambda table: table.with_columns(spelling=pl.lit("Pau"))),
        ("model-v2", "nodes", lambda table: table.slice(1)),
        ("model-v2", "rows", lambda table: table.slice(1)),
        ("model-v2", "classes", lambda table: table.slice(1)),
        ("match-model-v1", "weights", lambda table: table.with_columns(m=0.5)),
        ("index-v1", "table", lambda table: table.drop("name")),
    ],
)
def test_load_rejects_an_inconsistent_table_without_checksum(name, table, transform, tmp_path):
    directory = copy_fixture(name, tmp_path)
    transform_table(directory / f"{table}.parquet", transform)
    with pytest.raises(DamagedStoreError, match=f"{table}.parquet"):
        LOADERS[name](directory)


def test_resumed_run_recomputes_a_reordered_part(tmp_path):
    directory = copy_fixture("edges-v1", tmp_path)
    manifest = json.loads((directory / "manifest.json").read_text())
    del manifest["parts"]
    (directory / "manifest.json").write_text(json.dumps(manifest | {"complete": False}))
    transform_table(directory / "pairs" / "part-000000.parquet")
    assert pn.edges(TOWNS, out=directory, **EDGE_OPTIONS).pairs.collect().rows() == [(0, 1, 1), (2, 3, 1)]


def test_overwrite_replaces_edges_with_a_damaged_manifest(tmp_path):
    directory = write_current_store("edges-v1", tmp_path)
    (directory / "manifest.json").write_text('{"format": "paronym.edges", "version": 1}')
    pn.edges(TOWNS, out=directory, overwrite=True, **EDGE_OPTIONS)
    assert pn.read_edges(directory).count == 2

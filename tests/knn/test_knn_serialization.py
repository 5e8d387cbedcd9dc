"""`KNN.save`: atomic directory replacement and option serialization."""

import os
import subprocess
import sys

import numpy as np
import pytest

import paronym as pn
from paronym.storage.atomic_directory import _replace_directory_atomically

BASIC_OPTIONS = {"measure": "levenshtein", "normalize": "none", "weights": "uniform", "prior": None}


KILLED_SAVE_SCRIPT = """
import os, pathlib, sys
import paronym as pn
from paronym.storage import store

model = pn.KNN(1, prior=None).fit(["SECRET", "HIDDEN"], ["x", "y"])
model.save("model")
if sys.argv[1] == "writing":
    store.write_manifest = lambda *_: os._exit(9)
else:
    rename = pathlib.Path.rename
    pathlib.Path.rename = lambda path, target: os._exit(9) if path.name == "new" else rename(path, target)
model.save("model")
"""


@pytest.fixture
def small_model():
    return pn.KNN(1, **BASIC_OPTIONS).fit(["AA", "ZZ"], ["a", "z"])


@pytest.mark.parametrize("phase", ["writing", "swapping"])
def test_save_removes_work_directory_of_killed_save(small_model, phase, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE_SCRIPT, phase], cwd=tmp_path).returncode == 9
    assert list(tmp_path.glob(".model-*/new/nodes.parquet"))
    (tmp_path / ".model-previous" / "old").mkdir(parents=True)
    (tmp_path / ".model-previous" / "old" / "notes.txt").write_text("unrelated")
    small_model.save(tmp_path / "model")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".model-previous", "model"]
    assert pn.KNN.load(tmp_path / "model").predict(["AB"]) == ["a"]


def test_save_preserves_staging_directory_of_concurrent_save(small_model, tmp_path):
    with _replace_directory_atomically(tmp_path / "model") as staging_directory:
        (staging_directory / "nodes.parquet").write_text("partial")
        small_model.save(tmp_path / "model")
        assert (staging_directory / "nodes.parquet").read_text() == "partial"


@pytest.mark.parametrize("filename", [".DS_Store", "Thumbs.db", "._manifest.json"])
def test_save_ignores_file_manager_metadata_files(small_model, filename, tmp_path):
    for _ in ("empty directory", "existing model"):
        (tmp_path / filename).touch()
        small_model.save(tmp_path)
        assert pn.KNN.load(tmp_path).predict(["AB"]) == ["a"]
    (tmp_path / "notes.txt").touch()
    with pytest.raises(pn.InvalidParameterError, match="notes"):
        small_model.save(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="requires symlinks and POSIX modes")
def test_save_preserves_directory_mode_and_symlink(small_model, tmp_path):
    (tmp_path / "private").mkdir(mode=0o700)
    (tmp_path / "link").symlink_to("private")
    small_model.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "private").stat().st_mode & 0o777 == 0o700
    assert pn.KNN.load(tmp_path / "private").predict(["AB"]) == ["a"]


@pytest.mark.parametrize("k", [np.int64(1), np.array([1]), {1}])
def test_save_serializes_numpy_scalar_options(k, tmp_path):
    options = {"seed": np.int64(1), "approximate": np.False_, "candidates": ("jaccard(q=1)", np.float32(0.5))}
    pn.KNN(k, **BASIC_OPTIONS, **options).fit(["AA", "ZZ"], ["a", "z"]).save(tmp_path)
    assert pn.KNN.load(tmp_path).top(["AAB"], np.int64(1))["label"].to_list() == ["a"]

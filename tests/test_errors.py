"""Public functions raise the documented exception classes, which are ValueErrors and can cross process boundaries."""

import json
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context

import polars as pl
import pytest
from public import ERRORS

import paronym as pn
from paronym.errors import PairLimitError

TOWNS = pl.DataFrame({"name": ["Lyon", "Lion", "Nice"], "population": [5, -1, 3]})
EDGE_OPTIONS = {"on": "name", "measure": "levenshtein", "max_distance": 1}
LONG_SPELLS = {"id": [1], "state": ["A"], "duration": [1000]}

# Exception class -> {case name: (call, pattern of the message)}. Paths are relative to `input_directory`.
CASES = {
    pn.MissingFileError: {
        "read_table": (lambda: pn.read_table("absent.csv"), r"absent\.csv not found"),
        "join": (lambda: pn.join(TOWNS, "absent.parquet", on="name"), r"absent\.parquet not found"),
        "read_edges": (lambda: pn.read_edges("absent"), "no stored .* found at .*absent"),
        "KNN.load": (lambda: pn.KNN.load("absent"), "absent does not exist"),
    },
    pn.MissingColumnError: {
        "join on": (lambda: pn.join(TOWNS, TOWNS, on="nme"), '"nme" not found .* did you mean "name"'),
        "dedupe by": (lambda: pn.dedupe(TOWNS, by="zip", **EDGE_OPTIONS), '"zip" not found'),
        "all_pairs weight": (lambda: pn.all_pairs(TOWNS, on="name", weight="size"), '"size" not found'),
        "from_wide id": (lambda: pn.sequences.from_wide(TOWNS, id="person"), '"person" not found'),
    },
    pn.InvalidParameterError: {
        "join k": (lambda: pn.join(TOWNS, TOWNS, on="name", k=0), "k must be a positive integer, not 0"),
        "join how": (lambda: pn.join(TOWNS, TOWNS, on="name", how="sideways"), 'how "sideways"'),
        "edges max_distance": (lambda: pn.edges(TOWNS, on="name", max_distance=-1), "max_distance .* not -1"),
        "distance measure": (lambda: pn.distance("a", "b", measure="levenstein"), '"levenstein"'),
    },
    pn.InvalidDataError: {
        "read_table": (lambda: pn.read_table("unclosed_quote.csv"), r"line 2 of .*unclosed_quote\.csv"),
        "all_pairs": (lambda: pn.all_pairs(TOWNS, on="name", weight="population"), r'-1.* "population" .*row 2'),
        "from_matrix": (lambda: pn.from_matrix([[0, 1, 2], [1, 0, 3]]), r"shape \(2, 3\)"),
    },
    pn.DamagedStoreError: {
        "read_edges": (lambda: pn.read_edges("missing_part"), r"part-000000\.parquet is missing"),
        "Index.load table": (lambda: pn.Index.load("truncated_table"), r"table\.parquet"),
        "Index.load manifest": (lambda: pn.Index.load("modified_manifest"), r"manifest\.json was modified"),
    },
    pn.LimitExceededError: {
        "write_table": (lambda: pn.write_table(pl.DataFrame({"a": ["x" * 40_000]}), "t.xlsx"), 'row 1 of "a"'),
        "from_spells": (
            lambda: pn.sequences.from_spells(LONG_SPELLS, id="id", state="state", duration="duration", memory_limit=10),
            "1,000 states .*memory_limit",
        ),
    },
    # The subclass of LimitExceededError for searches. Its message is assembled from two arguments.
    PairLimitError: {
        "edges": (lambda: pn.edges(TOWNS, memory_limit=1, **EDGE_OPTIONS), "memory_limit=1.*; stream .* out="),
        "dedupe": (lambda: pn.dedupe(TOWNS, memory_limit=1, **EDGE_OPTIONS), "memory_limit=1.*; increase memory_limit"),
    },
    pn.WriteError: {
        "missing directory": (lambda: pn.write_table(TOWNS, "absent/t.csv"), "absent does not exist"),
        "path is a directory": (lambda: pn.write_table(TOWNS, "directory.csv"), r"directory\.csv: it is a directory"),
    },
}
parametrize_cases = pytest.mark.parametrize(
    ("error_class", "case_name"), [(error_class, name) for error_class, cases in CASES.items() for name in cases]
)


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """A directory with the malformed files and damaged stores that `CASES` read."""
    directory = tmp_path_factory.mktemp("inputs")
    (directory / "unclosed_quote.csv").write_text('id,name\n1,"Lyon\n')
    (directory / "directory.csv").mkdir()
    pn.edges(TOWNS, out=directory / "missing_part", **EDGE_OPTIONS).parts[0].unlink()

    index = pn.Index(TOWNS, on="name")
    index.save(directory / "truncated_table")
    table_path = directory / "truncated_table" / "table.parquet"
    table_path.write_bytes(table_path.read_bytes()[:100])

    index.save(directory / "modified_manifest")
    manifest_path = directory / "modified_manifest" / "manifest.json"
    manifest_path.write_text(json.dumps(json.loads(manifest_path.read_text()) | {"measure": "osa"}))
    return directory


@pytest.fixture(scope="module")
def process_pool():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool


def run_case(error_class, case_name, directory):
    """Run a case by name, because its lambda cannot be pickled."""
    call, _ = CASES[error_class][case_name]
    with chdir(directory):
        call()


def test_cases_cover_each_public_exception_class_twice():
    for name in set(ERRORS) - {"ParonymError"}:
        assert len(CASES[getattr(pn, name)]) >= 2


@parametrize_cases
def test_call_raises_the_exact_class_as_a_value_error(error_class, case_name, input_directory):
    _, pattern = CASES[error_class][case_name]
    with pytest.raises(ValueError, match=pattern) as error_info:
        run_case(error_class, case_name, input_directory)
    assert error_info.type is error_class
    assert isinstance(error_info.value, pn.ParonymError)


@parametrize_cases
def test_error_from_a_worker_process_preserves_class_and_message(error_class, case_name, input_directory, process_pool):
    with pytest.raises(error_class) as error_info:
        run_case(error_class, case_name, input_directory)
    worker_error = process_pool.submit(run_case, error_class, case_name, input_directory).exception(timeout=120)
    assert type(worker_error) is error_class
    assert str(worker_error) == str(error_info.value)


@pytest.mark.parametrize(
    ("error_class", "base_class"),
    [(pn.MissingFileError, FileNotFoundError), (pn.WriteError, OSError), (PairLimitError, pn.LimitExceededError)],
)
def test_error_is_caught_by_its_documented_base_class(error_class, base_class, input_directory):
    for case_name in CASES[error_class]:
        with pytest.raises(base_class):
            run_case(error_class, case_name, input_directory)


@pytest.mark.parametrize("flag", ["details", "mutual", "one_to_one", "approximate"])
def test_join_rejects_text_as_a_flag(flag):
    with pytest.raises(pn.InvalidParameterError, match=f"{flag} must be True or False, not 'false'"):
        pn.join(TOWNS, TOWNS, on="name", max_distance=0.5, **{flag: "false"})


def test_edges_rejects_text_as_overwrite(tmp_path):
    with pytest.raises(pn.InvalidParameterError, match="overwrite must be True or False, not 'no'"):
        pn.edges(TOWNS, out=tmp_path, overwrite="no", **EDGE_OPTIONS)


def test_connect_read_only_to_a_missing_database_raises_missing_file_error(tmp_path):
    with pytest.raises(pn.MissingFileError, match=r"absent\.duckdb not found"):
        pn.connect(tmp_path / "absent.duckdb", read_only=True)

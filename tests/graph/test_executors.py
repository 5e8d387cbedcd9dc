"""Executors without a shared directory, and the parameters that a `LimitExceededError` names."""

import inspect
import pickle
import re
import tempfile
from concurrent.futures import Executor, Future, InterpreterPoolExecutor

import pytest

import paronym as pn
from paronym.errors import InvalidParameterError, LimitExceededError
from paronym.graph import in_memory

NAMES = {"name": ["Marseille", "Marseile", "Strasbourg", "Strasburg", "Pau"]}
CALLS = {
    "dedupe by distance": lambda **options: pn.dedupe(NAMES, measure="osa", max_distance=1, **options),
    "dedupe by probability": lambda **options: pn.dedupe(NAMES, **options),
    "match": lambda **options: pn.match(NAMES, NAMES, **options),
    "edges": lambda **options: pn.edges(NAMES, measure="osa", max_distance=1, **options).named(),
    "edges of two tables": lambda **options: pn.edges(NAMES, {"name": ["Marseilles"]}, k=1, **options).named(),
    "kmedoids": lambda **options: pn.kmedoids(pn.all_pairs(NAMES, measure="osa"), k=2, **options).rows,
}


class IsolatedExecutor(Executor):
    """Pickles each task and its outcome, and hides the caller's temporary directory while the task runs."""

    def __init__(self, temporary_directory):
        self.temporary_directory, self.task_count = temporary_directory, 0

    def submit(self, task, *arguments):
        self.task_count += 1
        task, arguments = pickle.loads(pickle.dumps((task, arguments)))
        hidden = self.temporary_directory.rename(self.temporary_directory.with_name("hidden"))
        future = Future()
        try:
            future.set_result(pickle.loads(pickle.dumps(task(*arguments))))
        except Exception as error:
            future.set_exception(pickle.loads(pickle.dumps(error)))
        finally:
            hidden.rename(self.temporary_directory)
        return future


@pytest.fixture
def isolated_executor(tmp_path, monkeypatch):
    (tmp_path / "caller").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "caller"))
    return IsolatedExecutor(tmp_path / "caller")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_workers_need_no_shared_directory(call, isolated_executor):
    assert call(executor=isolated_executor).equals(call())
    assert isolated_executor.task_count > 1  # The first task only checks the version.


def test_memory_limit_is_enforced_on_workers(isolated_executor):
    with pytest.raises(LimitExceededError, match=r"exceeds memory_limit=10\.0 B; increase memory_limit, decrease"):
        CALLS["dedupe by distance"](executor=isolated_executor, memory_limit=10)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_interpreter_pool_is_rejected(call):
    with InterpreterPoolExecutor(1) as pool, pytest.raises(InvalidParameterError, match="subinterpreters"):
        call(executor=pool)


@pytest.mark.parametrize(
    ("function", "call"),
    [
        (pn.edges, CALLS["edges"]),
        (pn.dedupe, CALLS["dedupe by distance"]),
        (pn.dedupe, CALLS["dedupe by probability"]),
        (pn.match, lambda: pn.match({"name": ["Lyon"] * 100}, {"name": ["Lyon"] * 100})),
        (pn.join, lambda: pn.join(NAMES, NAMES)),
        (pn.limits, lambda: pn.limits(NAMES)),
        (pn.dashboard, lambda: pn.dashboard(NAMES, on="name")),
        (pn.charts.lookalike_map, lambda: pn.charts.lookalike_map("Lyon", pn.datasets.communes()[:50], on="name")),
        (
            pn.KNN,
            lambda: pn.KNN(1, measure="osa", prior=None).fit(NAMES["name"], list("aabbc")).predict(["Marseilles"]),
        ),
    ],
)
def test_limit_error_names_only_parameters_of_its_function(function, call, monkeypatch):
    monkeypatch.setattr(in_memory, "get_memory_budget", lambda *_: 10_000 if function is pn.match else 1)
    if function is pn.dedupe:
        monkeypatch.setattr("paronym.record_linkage.memory.get_memory_budget", lambda *_: 1)
    with pytest.raises(LimitExceededError) as error_info:
        call()
    named_parameters = set(
        re.findall(r"\b(?:out(?==)|shared|memory_limit|max_distance|ties|by|k)\b", str(error_info.value))
    )
    assert named_parameters <= set(inspect.signature(function).parameters)

import os
from importlib import import_module
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

lazy from paronym.runtime import compiler

# The test workers occupy every core, so idle BLAS and OpenMP threads would only busy-wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# paronym chooses its code path by whether numba is imported. Importing it here makes that independent of test order:
# every test takes the compiled path unless it requests the `uncompiled_path` fixture.
numba = import_module("numba")

# Deterministic examples, and no deadline, since a first call may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def uncompiled_path(monkeypatch):
    """Force the code path of a process that has not loaded numba. `kernel_calls` names the kernels that still run."""
    monkeypatch.setattr(compiler, "is_numba_loaded", lambda: False)
    # Finite, since the estimated cost of a job that requires numba is inf.
    monkeypatch.setattr(compiler, "_uncompiled_budget_seconds", 1e9)
    dispatcher_class = numba.core.registry.CPUDispatcher
    call_kernel, kernel_calls = dispatcher_class.__call__, []

    def record_call(kernel, *args, **kwargs):
        kernel_calls.append(f"{kernel.__module__}.{kernel.__name__}")
        return call_kernel(kernel, *args, **kwargs)

    monkeypatch.setattr(dispatcher_class, "__call__", record_call)
    return SimpleNamespace(kernel_calls=kernel_calls)


@pytest.fixture(scope="module")
def open_page():
    """A context manager that opens an HTML file in Chromium and yields the Playwright page."""
    from browser import start_browser

    with start_browser() as open_file:
        yield open_file


@pytest.hookimpl(tryfirst=True)  # Runs before `-m` deselects tests.
def pytest_collection_modifyitems(items):
    for item in items:
        if "open_page" in item.fixturenames:
            item.add_marker("browser")

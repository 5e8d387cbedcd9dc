"""numba kernels: correctness, interpreted execution, bounds checking, caching and lazy loading of numba."""

import os
import pickle
import subprocess
import sys

import pytest
from kernel_cases import CASES, find_kernels, run_all_cases, run_simd_searches
from polars.testing import assert_frame_equal
from samples import ROOT


def run_python(script, working_directory, **environment):
    """Return the words that `script` prints. It can import from `working_directory` and tests/, and must not warn."""
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    script = f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n{script}"
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script]
    process = subprocess.run(command, cwd=working_directory, env=settings, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


@pytest.mark.bounds_check
@pytest.mark.parametrize("case", CASES)
def test_kernel_case_matches_reference(case):
    CASES[case]()


INTERPRETED_SCRIPT = """
import pathlib, pickle, kernel_cases
calls = kernel_cases.record_calls()
pathlib.Path("results").write_bytes(pickle.dumps(kernel_cases.run_all_cases()))
pathlib.Path("calls").write_bytes(pickle.dumps(calls.copy()))
from paronym.kernels.intrinsics import popcount
print(type(popcount).__name__)
"""


@pytest.fixture(scope="module")
def interpreted_output(tmp_path_factory):
    """A directory with the cases' results and the functions that they call, from a run with the JIT disabled."""
    output_directory = tmp_path_factory.mktemp("interpreted")
    assert run_python(INTERPRETED_SCRIPT, output_directory, NUMBA_DISABLE_JIT="1") == ["function"]
    return output_directory


@pytest.mark.slow
def test_cases_cover_every_kernel(interpreted_output):
    """A new kernel fails this test until a case in kernel_cases.py calls it."""
    kernels, calls = find_kernels(), pickle.loads((interpreted_output / "calls").read_bytes())
    assert kernels
    assert kernels - calls == set()


@pytest.mark.slow
def test_compiled_kernels_match_interpreted_kernels(interpreted_output):
    interpreted = pickle.loads((interpreted_output / "results").read_bytes())
    for name, compiled in run_all_cases().items():
        if name in ("n-grams", "indicators"):  # NumPy and LLVM round logarithms and 32-bit sums differently.
            assert_frame_equal(interpreted[name], compiled, rel_tol=1e-4, abs_tol=1e-5)
        else:
            assert interpreted[name].equals(compiled), name


@pytest.mark.slow
def test_simd_results_are_identical_without_avx(tmp_path):
    script = "import pickle, pathlib, kernel_cases\n"
    script += "pathlib.Path('results').write_bytes(pickle.dumps(kernel_cases.run_simd_searches()))"
    run_python(script, tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=str(tmp_path))
    for actual, expected in zip(pickle.loads((tmp_path / "results").read_bytes()), run_simd_searches(), strict=True):
        assert actual.equals(expected)


BOUNDS_CHECK_MODULE = """
import numpy as np
from paronym.kernels.intrinsics import ONE, SIGNATURE_BATCH_SIZE, mask_min_overlap
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel

@compile_inline
def get_word(words, index):
    return words[index]

@compile_no_alloc_kernel
def read_word(words, index):
    return get_word(words, index)

@compile_no_alloc_kernel
def read_vector(words, index):
    return mask_min_overlap(words, index - SIGNATURE_BATCH_SIZE + 1, ONE, 1)

def try_reads(index):
    # A view, so that an unchecked out-of-bounds read stays inside the allocation.
    words = np.zeros(4 * SIGNATURE_BATCH_SIZE, np.uint64)[: 2 * SIGNATURE_BATCH_SIZE]
    for kernel in (read_word, read_vector):
        try:
            kernel(words, index)
            print("read")
        except IndexError:
            print("raised")
"""


def test_boundscheck_ignores_cached_unchecked_code(tmp_path):
    (tmp_path / "kernels.py").write_text(BOUNDS_CHECK_MODULE)
    script = "from kernels import *; try_reads(2 * SIGNATURE_BATCH_SIZE - 1); try_reads(2 * SIGNATURE_BATCH_SIZE)"
    assert run_python(script, tmp_path, NUMBA_BOUNDSCHECK="0") == ["read"] * 4
    assert run_python(script, tmp_path, NUMBA_BOUNDSCHECK="1") == ["read", "read", "raised", "raised"]


SMALL_JOIN_SCRIPT = """
import polars as pl, paronym as pn
left, right = (pn.datasets.communes().sample(300, seed=seed) for seed in (0, 1))

def run_joins():
    measures = ["tfidf(q=3, pad=true)", "cosine(q=2)", "jaccard(q=2)", "qgram"]
    return [pn.join(left, right, on="name", measure=measure, k=2) for measure in measures]

uncompiled = run_joins()
print("numba" in sys.modules, "scipy" in sys.modules)
import numba
print(all(a.equals(b) for a, b in zip(uncompiled, run_joins())))
"""


def test_small_join_skips_numba_import_and_matches_compiled_result(tmp_path):
    assert run_python(SMALL_JOIN_SCRIPT, tmp_path) == ["False", "False", "True"]


REPEATED_JOINS_SCRIPT = """
import paronym as pn
left, right = (pn.datasets.communes().sample(4_000, seed=seed) for seed in (0, 1))

def run_joins():
    queries = [{"details": True}, {"measure": "jaccard", "max_distance": 0.6}, {"measure": "osa", "max_distance": 3}]
    return [pn.join(left, right, on="name", **query) for query in queries]

uncompiled = run_joins()
print("numba" in sys.modules)
for _ in range(10):
    if "numba" not in sys.modules:
        run_joins()
print("numba" in sys.modules, all(a.equals(b) for a, b in zip(uncompiled, run_joins())))
"""


@pytest.mark.slow
def test_repeated_joins_import_numba_once_uncompiled_budget_is_spent(tmp_path):
    assert run_python(REPEATED_JOINS_SCRIPT, tmp_path) == ["False", "True", "True"]


KERNEL_MODULES = {
    "inner.py": "from paronym.kernels.jit import compile_inline\nFACTOR = 1\n"
    "@compile_inline\ndef add_offset(x):\n    return x + 1\n",
    "outer.py": "from inner import FACTOR, add_offset\nfrom paronym.kernels.jit import compile_kernel\n"
    "@compile_kernel\ndef scale_value(x):\n    return FACTOR * add_offset(x)\n",
}


CACHE_SCRIPT = "import outer; print(outer.scale_value(1), sum(outer.scale_value.stats.cache_hits.values()))"


def test_kernel_cache_is_invalidated_by_changes_to_imported_modules(tmp_path):
    for name, text in KERNEL_MODULES.items():
        (tmp_path / name).write_text(text)

    def run_kernel():
        return run_python(CACHE_SCRIPT, tmp_path)

    assert [run_kernel(), run_kernel()] == [["2", "0"], ["2", "1"]]
    for old, new, expected in (("x + 1", "x + 2", "3"), ("FACTOR = 1", "FACTOR = 5", "15")):
        (tmp_path / "inner.py").write_text((tmp_path / "inner.py").read_text().replace(old, new))
        assert run_kernel() == [expected, "0"]


def test_kernel_runs_without_writable_cache_directory(tmp_path):
    for name, text in (KERNEL_MODULES | {"__pycache__": "", "home": ""}).items():  # Files block these directories.
        (tmp_path / name).write_text(text)
    unwritable_paths = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home" / "x"))
    assert run_python(CACHE_SCRIPT, tmp_path, **unwritable_paths) == ["2", "0"]

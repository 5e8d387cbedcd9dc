"""Detection of a forked process, in which Polars would deadlock."""

import os
import sys
from functools import cache
from threading import Thread

import polars as pl

import paronym
from paronym.errors import ParonymError

FORK_PROBE_TIMEOUT_SECONDS = 3


def check_not_forked() -> None:
    """Raise if the parent used Polars before forking: its thread pool does not survive a fork."""
    if not _is_polars_responsive(os.getpid()):
        raise ParonymError(
            "this process was forked after its parent used Polars, which would deadlock; start processes with "
            'mp_context=multiprocessing.get_context("spawn"), or use one process: paronym already uses every core'
        )


@cache
def _is_polars_responsive(pid: int) -> bool:
    is_child = "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None
    if pid == paronym._IMPORT_PID and not is_child:
        return True
    probe = Thread(target=pl.LazyFrame({"a": [2, 1]}).sort("a").collect, daemon=True)
    probe.start()
    probe.join(FORK_PROBE_TIMEOUT_SECONDS)
    return not probe.is_alive()

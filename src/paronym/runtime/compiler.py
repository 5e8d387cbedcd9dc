"""The choice between the compiled and the uncompiled path, as a ski rental problem.

Importing numba takes half a second per process, and the first compilation several seconds. A process therefore
runs jobs uncompiled until their total estimated time reaches UNCOMPILED_BUDGET_SECONDS.
"""

import sys
from collections.abc import Callable

from paronym import cost_model

_uncompiled_budget_seconds = cost_model.UNCOMPILED_BUDGET_SECONDS


def is_numba_loaded() -> bool:
    return "numba" in sys.modules


def try_reserve_uncompiled_time(estimate_seconds: Callable[[], float]) -> bool:
    """Return whether the job should run without numba, and if so deduct its estimated time from the budget."""
    global _uncompiled_budget_seconds
    if is_numba_loaded() or (seconds := estimate_seconds()) > _uncompiled_budget_seconds:
        return False
    _uncompiled_budget_seconds -= seconds
    return True

"""A one-thread BLAS limit for loops of small calls, between which idle BLAS threads would busy-wait."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits

# The limit is process-wide, so the first caller sets it and the last one restores it.
_lock = Lock()
_active_limit = ExitStack()
_caller_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    global _caller_count
    with _lock:
        if not _caller_count:
            _active_limit.enter_context(threadpool_limits(1, user_api="blas"))
        _caller_count += 1
    try:
        yield
    finally:
        with _lock:
            _caller_count -= 1
            if not _caller_count:
                _active_limit.close()

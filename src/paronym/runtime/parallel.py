"""Parallel map on threads or an executor, with cancellation and a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Event
from typing import Protocol, cast

import polars as pl
lazy from tqdm import tqdm

from paronym.errors import InvalidParameterError

progress_disabled = ContextVar("progress_disabled", default=False)
# SIGINT reaches only the main thread. Setting this event cancels work that runs on another thread.
cancel_event: ContextVar[Event | None] = ContextVar("cancel_event", default=None)


def get_thread_count() -> int:
    """Return the size of the Polars thread pool, so that POLARS_MAX_THREADS governs the whole package."""
    return pl.thread_pool_size()


class DaskClient(Protocol):
    def get_executor(self, *, pure: bool) -> Executor: ...


ExecutorLike = Executor | DaskClient


def to_executor(executor: ExecutorLike | None) -> Executor | None:
    if hasattr(executor, "get_executor"):  # Tasks write files, so Dask must not cache them as pure.
        return cast(DaskClient, executor).get_executor(pure=False)
    if executor is not None and not hasattr(executor, "submit"):
        raise InvalidParameterError(f"executor={executor!r} is not a concurrent.futures.Executor or a Dask client")
    return cast(Executor | None, executor)


def map_parallel[T, R](
    task: Callable[[T], R], items: Sequence[T], *, executor: Executor | None = None, label: str | None = None
) -> list[R]:
    """Run `task` on each item, on `executor` or on a thread pool, and return the results in order."""
    raise_if_cancelled()
    if executor is None and len(items) <= 1:
        return [task(item) for item in items]
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(get_thread_count()))
        futures = [pool.submit(task, item) for item in items]
        try:
            for future in _show_progress(_iter_completed(futures), len(futures), label):
                future.result()
        finally:  # After an error or Ctrl-C, wait only for the running tasks.
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]


def raise_if_cancelled() -> None:
    if (event := cancel_event.get()) is not None and event.is_set():
        raise KeyboardInterrupt


def _iter_completed[R](futures: list[Future[R]]) -> Iterator[Future[R]]:
    """Yield like `concurrent.futures.as_completed`, but poll `cancel_event` while waiting."""
    completed: SimpleQueue[Future[R]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(completed.put)
    pending_count = len(futures)
    while pending_count:
        raise_if_cancelled()
        with suppress(Empty):
            yield completed.get(timeout=0.1)
            pending_count -= 1


def _show_progress[T](steps: Iterable[T], total: int, label: str | None) -> Iterator[T]:
    """Show a progress bar after one second, on a terminal or in a notebook."""
    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if label is None or progress_disabled.get() or not is_interactive:
        return iter(steps)
    return iter(tqdm(steps, desc=label, total=total, unit="part", delay=1, leave=False))

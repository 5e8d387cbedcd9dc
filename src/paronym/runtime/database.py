"""DuckDB connections that never download an extension, and whose queries can be canceled."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread, current_thread, main_thread
from types import FrameType
from typing import Any

lazy import duckdb

from paronym.runtime.parallel import cancel_event, raise_if_cancelled

_connect_lock = Lock()


def connect_duckdb(path: str | os.PathLike[str] = ":memory:", **options: Any) -> duckdb.DuckDBPyConnection:
    with _connect_lock:
        if path != ":memory:":
            _check_opens_offline(os.fspath(path), options)
        connection = duckdb.connect(os.fspath(path), **options)
        with cancel_query_on_sigint(connection):
            connection.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")
    return connection


def _check_opens_offline(path: str, options: dict[str, Any]) -> None:
    """Raise if opening `path` requires an extension that is not installed, as a SQLite file does.

    Only `config` prevents a download while connecting. But all connections to one file must have the same `config`,
    so keeping this connection would make the user's own `duckdb.connect(path)` fail.
    """
    config = options.get("config", {}) | {"autoinstall_known_extensions": False}
    with suppress(duckdb.ConnectionException):  # The file is already open, so it requires no download.
        duckdb.connect(path, **options | {"config": config}).close()


@contextmanager
def cancel_query_on_sigint(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Interrupt the running query on SIGINT or when `cancel_event` is set, and raise KeyboardInterrupt."""
    with _interrupt_on_signal(connection), _interrupt_on_cancel_event(connection):
        yield


@contextmanager
def _interrupt_on_signal(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Work around DuckDB, which waits for its worker threads and replaces the SIGINT handler's exception."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if not callable(previous_handler) or current_thread() is not main_thread():
        yield
        return
    handler_errors: list[BaseException] = []

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        try:
            previous_handler(signal_number, frame)
        except BaseException as error:
            handler_errors.append(error)
            connection.interrupt()
            raise

    signal.signal(signal.SIGINT, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        if handler_errors:
            raise handler_errors[0] from None


@contextmanager
def _interrupt_on_cancel_event(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    if (event := cancel_event.get()) is None:
        yield
        return
    finished = Event()

    def poll_cancel_event() -> None:
        while not finished.wait(0.1):
            if event.is_set():
                connection.interrupt()

    watcher = Thread(target=poll_cancel_event, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        raise_if_cancelled()

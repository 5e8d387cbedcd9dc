"""SIGINT forwarding to UDFs on DuckDB's worker threads, where Python raises no KeyboardInterrupt."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

from paronym.runtime.parallel import cancel_event

_cancel_events: set[threading.Event] = set()


@dataclass
class _ForwardingSignalHandler:
    """A signal handler that calls `previous_handler`, and cancels the running UDFs if that raises."""

    previous_handler: Callable[[int, FrameType | None], object]

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        try:
            self.previous_handler(signal_number, frame)
        except BaseException:
            for event in _cancel_events.copy():
                event.set()
            raise


def install_sigint_handler() -> None:
    """Wrap the SIGINT handler, unless it is wrapped. Every query calls this, as a notebook resets it for each cell."""
    handler = signal.getsignal(signal.SIGINT)
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and callable(handler) and not isinstance(handler, _ForwardingSignalHandler):
        signal.signal(signal.SIGINT, _ForwardingSignalHandler(handler))


@contextmanager
def register_cancel_event() -> Iterator[None]:
    event = threading.Event()
    token = cancel_event.set(event)
    _cancel_events.add(event)
    try:
        yield
    finally:
        _cancel_events.discard(event)
        cancel_event.reset(token)

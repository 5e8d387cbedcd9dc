"""Memory budgets, and a temporary database that stays within one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory

lazy import duckdb
lazy from duckdb import OutOfMemoryException

from paronym.errors import InvalidParameterError, LimitExceededError, PairLimitError, get_first_line
from paronym.options import MemoryLimit
from paronym.runtime.database import cancel_query_on_sigint, connect_duckdb
from paronym.runtime.parallel import get_thread_count

MIN_MEMORY_BYTES = 250_000_000


@contextmanager
def open_temporary_database(memory_bytes: int) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an in-memory database that spills to disk beyond `memory_bytes`, or MIN_MEMORY_BYTES if larger."""
    budget = max(memory_bytes, MIN_MEMORY_BYTES)
    config = {"threads": get_thread_count(), "memory_limit": f"{budget}B"}
    with TemporaryDirectory() as directory, connect_duckdb(config=config | {"temp_directory": directory}) as connection:
        try:
            with cancel_query_on_sigint(connection):
                yield connection
        except OutOfMemoryException as error:
            problem = f"candidate generation exceeded its memory budget of {format_bytes(budget)}"
            raise PairLimitError(f"{problem} ({get_first_line(error)})") from error


def get_memory_budget(memory_limit: MemoryLimit, required_bytes: float = float("inf")) -> int:
    """Convert a size such as "2GB" or "512MiB" to bytes. None means half the system memory.

    A job whose `required_bytes` fit in MIN_MEMORY_BYTES skips the slow query for the system memory.
    """
    if memory_limit is None:
        return MIN_MEMORY_BYTES if required_bytes <= MIN_MEMORY_BYTES else _get_default_memory_budget()
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([KMGT])(i?))?B?\s*", str(memory_limit), re.IGNORECASE)
    if not match or not float(match[1]):
        raise InvalidParameterError(f'memory_limit={memory_limit!r} is not a positive size, such as "2GB"')
    power = " KMGT".index((match[2] or " ").upper())
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


@cache
def _get_default_memory_budget() -> int:
    # DuckDB's default is 80% of the system memory, and respects container and job scheduler limits.
    with connect_duckdb() as connection, cancel_query_on_sigint(connection):
        setting = connection.execute("SELECT current_setting('memory_limit')").fetchall()[0][0]
    return int(get_memory_budget(setting) / 0.8 / 2)


def format_bytes(size: float) -> str:
    power = min(max(len(str(int(size))) - 1, 0) // 3, 4)
    return f"{size / 1000**power:,.1f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def format_memory_limit(memory_limit: MemoryLimit, budget: int) -> str:
    """Name `memory_limit` only if it was set, because some callers have no such parameter."""
    if memory_limit is None:
        return f"half the system memory ({format_bytes(budget)})"
    return f"memory_limit={memory_limit if isinstance(memory_limit, str) else format_bytes(budget)}"


def check_memory(size: float, memory_limit: MemoryLimit, subject: str, advice: str) -> None:
    """Raise if a dense result of `size` bytes would exceed the budget. Call it before allocating."""
    if size > (budget := get_memory_budget(memory_limit, size)):
        limit = format_memory_limit(memory_limit, budget)
        raise LimitExceededError(f"{subject} needs {format_bytes(size)}, which exceeds {limit}; {advice}")

"""The exception hierarchy, and validation of common parameter types."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from math import isnan
from numbers import Integral, Real


class ParonymError(ValueError):
    """The base of every paronym exception. Raised directly for a fault in the environment, such as a lost worker."""


class InvalidParameterError(ParonymError):
    """An argument has an invalid type or value, or conflicts with another argument."""


class InvalidDataError(ParonymError):
    """The content of a table or file is malformed, ambiguous or of an unsupported type."""


class MissingFileError(ParonymError, FileNotFoundError):
    """An input file or directory does not exist."""


class MissingColumnError(ParonymError):
    """A table lacks a column that the call requires."""


class DamagedStoreError(ParonymError):
    """Stored edges, a saved index or a saved model are incomplete or were modified."""


class WriteError(ParonymError, OSError):
    """An output file cannot be written, for example because the disk is full."""


class LimitExceededError(ParonymError):
    """The job exceeds `memory_limit`, the free disk space or a documented size limit."""


class PairLimitError(LimitExceededError):
    """A search produces too many pairs. Many functions search, so the default `advice` names no parameter."""

    def __init__(self, problem: str, advice: str = "use fewer rows") -> None:
        super().__init__(problem, advice)

    def __str__(self) -> str:
        return "; ".join(self.args)


@contextmanager
def advise_on_pair_limit(advice: str) -> Iterator[None]:
    """Set the `advice` of a `PairLimitError` to one that names the caller's parameters. The outermost caller wins."""
    try:
        yield
    except PairLimitError as error:
        error.args = (error.args[0], advice)
        raise


def get_first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def format_suggestion(value: object, choices: Collection[str]) -> str:
    """Format a hint with the closest match to `value` in `choices`, or else with a list of `choices`."""
    if matches := get_close_matches(str(value), choices, n=1):
        return f'did you mean "{matches[0]}"?'
    names = [f'"{name}"' for name in choices]
    return "choose from " + ", ".join(names if len(names) <= 20 else [*names[:20], "…"])


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InvalidParameterError(f'unknown {name} "{value}"; {format_suggestion(value, choices)}')


def check_positive_int(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InvalidParameterError(f"{name} must be a positive integer, not {value!r}")


def validate_positive_ints(name: str, value: int | Iterable[int]) -> list[int]:
    """Return one or several positive integers as a sorted list without duplicates."""
    counts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not counts:
        raise InvalidParameterError(f"{name} must be a positive integer or a non-empty list of them, not {value!r}")
    for count in counts:
        check_positive_int(name, count)
    return sorted({int(count) for count in counts})


def check_non_negative(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or isnan(value):
        raise InvalidParameterError(f"{name} must be a number, not {value!r}")
    if value < 0:
        raise InvalidParameterError(f"{name} must be non-negative, not {value}")


def check_flags(**flags: object) -> None:
    """Reject text, since even "false" is truthy."""
    for name, value in flags.items():
        if isinstance(value, str):
            raise InvalidParameterError(f"{name} must be True or False, not {value!r}")


def check_seed(value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InvalidParameterError(f"seed must be a non-negative integer, not {value!r}")

"""A guard that prevents a command's output from overwriting one of its inputs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from paronym.errors import InvalidParameterError

# Not a ContextVar: a SQL function reads its cost table on one of DuckDB's threads.
_output_paths: list[str] = []


@contextmanager
def register_outputs(*outputs: str | None) -> Iterator[None]:
    previous_count = len(_output_paths)
    _output_paths.extend(output for output in outputs if output)
    try:
        yield
    finally:
        del _output_paths[previous_count:]


def validate_input_path(path: str | os.PathLike[str]) -> Path:
    """Return the expanded `path`. Raise if it is, contains or is inside a registered output."""
    source = Path(path).expanduser()
    for output in _output_paths:
        target = Path(output).expanduser()
        if _contains_path(source, target) or _contains_path(target, source):
            raise InvalidParameterError(f"the output {output} would replace the input {path}; choose another path")
    return source


def _contains_path(outer: Path, inner: Path) -> bool:
    """Compare by file identity, which handles links and case-insensitive file systems."""
    inner = Path(os.path.realpath(inner))
    return outer.exists() and any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))

"""A store's manifest: its format, the types of its keys, and its checksum."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from paronym.errors import DamagedStoreError, InvalidDataError, MissingFileError
from paronym.io.atomic_write import open_atomic_writer
from paronym.runtime.fork import check_not_forked

MANIFEST_FILENAME = "manifest.json"
Manifest = dict[str, Any]

# A schema is a type, None, a tuple of alternatives, a list of its items' schema, or a dict of its keys' schemas.
Schema = dict[str, Any]
ABSENT = sentinel("ABSENT")  # The alternative for a key that may be omitted.
_COMMON_SCHEMA: Schema = {"version": int, "table_checksums": (dict, ABSENT), "checksum": (int, ABSENT)}


class StoreFormat(NamedTuple):
    name: str
    version: int
    schema: Schema

    def to_manifest(self) -> Manifest:
        return {"format": self.name, "version": self.version}


def read_manifest(directory: Path, expected: StoreFormat) -> Manifest:
    """Read the manifest, and validate it against the schema of `expected` and its own checksum."""
    manifest = parse_manifest(directory, expected)
    check_schema(directory, manifest, _COMMON_SCHEMA | expected.schema)
    if manifest.keys() & {"checksum", "table_checksums"} and manifest.get("checksum") != _compute_checksum(manifest):
        raise DamagedStoreError(f"{directory / MANIFEST_FILENAME} was modified: it does not match its checksum")
    return manifest


def parse_manifest(directory: Path, expected: StoreFormat) -> Manifest:
    """Read the manifest, and validate only its format and version."""
    check_not_forked()
    path, kind = directory / MANIFEST_FILENAME, expected.name.removeprefix("paronym.")
    try:
        manifest = json.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        if not path.exists() and not any(directory.glob("*.parquet")):
            raise MissingFileError(f"no stored {kind} found at {directory}") from error
        raise DamagedStoreError(f"{path} is missing or damaged; write the {kind} again, to a new directory") from error
    check_schema(directory, manifest, {"format": str})
    if manifest["format"] != expected.name:
        raise InvalidDataError(f'{path} has the format "{manifest["format"]}", not "{expected.name}"')
    check_schema(directory, manifest, {"version": int})
    if manifest["version"] > expected.version:
        raise InvalidDataError(
            f"{directory} has format version {manifest['version']}, newer than this paronym's "
            f"{expected.version}; upgrade paronym to open it"
        )
    return manifest


def write_manifest(directory: Path, manifest: Manifest) -> None:
    with open_atomic_writer(directory / MANIFEST_FILENAME) as file:
        file.write(json.dumps(manifest | {"checksum": _compute_checksum(manifest)}, indent=1).encode())


def check_schema(directory: Path, manifest: object, schema: Schema) -> None:
    if violation := next(_find_violations(manifest, schema, ""), None):
        raise DamagedStoreError(f"{directory / MANIFEST_FILENAME} is damaged: {violation}")


def _compute_checksum(manifest: Manifest) -> int:
    return zlib.crc32(json.dumps({key: value for key, value in manifest.items() if key != "checksum"}).encode())


def _find_violations(value: Any, schema: Any, key_path: str) -> Iterator[str]:
    """Describe each missing key and mistyped value. `key_path` locates `value` in the manifest."""
    alternatives = schema if isinstance(schema, tuple) else (schema,)
    matching = [alternative for alternative in alternatives if _has_type(value, alternative)]
    if not matching:
        problem = "is missing" if value is ABSENT else f"has a value of the wrong type ({type(value).__name__})"
        yield f'the key "{key_path}" {problem}' if key_path else "it is not a JSON object"
    elif isinstance(matching[0], dict):
        for key, value_schema in matching[0].items():
            yield from _find_violations(value.get(key, ABSENT), value_schema, f"{key_path}.{key}".lstrip("."))
    elif isinstance(matching[0], list):
        for index, item in enumerate(value):
            yield from _find_violations(item, matching[0][0], f"{key_path}[{index}]")


def _has_type(value: object, schema: Any) -> bool:
    if isinstance(schema, dict | list):
        return type(value) is type(schema)
    if isinstance(schema, type):
        return type(value) is schema or (schema is float and type(value) is int)
    return value is schema

"""The memory that record linkage needs, estimated before any candidate is generated."""

from paronym.errors import PairLimitError
from paronym.options import MemoryLimit
from paronym.record_linkage.comparisons.base import compute_mean
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings
from paronym.runtime.memory import MIN_MEMORY_BYTES, format_bytes, format_memory_limit, get_memory_budget

CELL_BYTES = 400  # A parsed value, with its blocking keys and its q-grams.
PAIR_BYTES, PAIR_FIELD_BYTES, PAIR_TITLE_BYTES = 70, 3, 150
TITLE_CHARACTER_BYTES = 120  # In the q-gram vectors of a title, while they are built.
DUCKDB_RECORD_BYTES = 12_000
MAX_DUCKDB_BYTES = 1_500_000_000  # Above this DuckDB spills to disk, which is cheaper than keeping every key in memory.


def reserve_duckdb_memory(records: Records, settings: Settings, memory_limit: MemoryLimit) -> int:
    """Return DuckDB's share of `memory_limit`. Raise if the job would exceed the limit even though DuckDB spills."""
    field_count, has_title = len(records.fields), records.schema.title is not None
    pair_count = min(len(records.sources) * settings.get_candidate_count(len(records.sources)), records.pair_count)
    pair_bytes = PAIR_BYTES + PAIR_FIELD_BYTES * field_count + PAIR_TITLE_BYTES * has_title
    python_bytes = len(records) * field_count * CELL_BYTES + pair_count * pair_bytes
    if has_title:
        python_bytes += len(records) * compute_mean(records.title_field.cells.str.len_chars()) * TITLE_CHARACTER_BYTES
    required_bytes = python_bytes + min(len(records) * DUCKDB_RECORD_BYTES, MIN_MEMORY_BYTES)

    budget = get_memory_budget(memory_limit)
    if required_bytes > budget:
        requirement = f"comparing {len(records):,} distinct rows needs about {format_bytes(required_bytes)}"
        raise PairLimitError(f"{requirement}, which exceeds {format_memory_limit(memory_limit, budget)}")
    return int(min((budget - python_bytes) / 2, MAX_DUCKDB_BYTES))

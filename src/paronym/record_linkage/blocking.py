"""Blocking: generate candidate pairs from the rare keys that records share. DuckDB runs the scripts in sql/."""

import numpy as np
import polars as pl

from paronym.pairs import Pairs, sort_unique_pairs
from paronym.record_linkage.columns import MAX_COLUMNS
from paronym.record_linkage.comparisons.base import compute_mean
from paronym.record_linkage.fields import Field
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings
from paronym.runtime import resources
from paronym.runtime.memory import open_temporary_database
from paronym.runtime.parallel import raise_if_cancelled

PROBE_BATCH_SIZE = 20_000_000  # Targets scanned per query.
MAX_KEY_WORD_COUNT = 12  # The words of a longer field, such as a description, would crowd out the other keys.
MIN_PROSE_WORD_COUNT = 3
WORD_WEIGHT, UNIQUE_KEY_WEIGHT = 3, 10
# Pairs of frequent keys are formed from these types first.
_PRIORITY_TYPES = (
    "family_name",
    "birth_date",
    "given_name",
    "person_name",
    "address",
    "organization",
    "coordinates",
    "locality",
)
MAX_FIELD_COUNT = 2 * MAX_COLUMNS
LOW_PRIORITY = 100  # See sql/record_keys.sql.


def generate_candidates(records: Records, settings: Settings, memory_bytes: int) -> Pairs:
    """Return each source's best candidates, the labeled pairs, and each record of equal rows paired with itself."""
    repeated = np.flatnonzero(records.sources.row_counts > 1) if records.is_one_table else np.empty(0)
    self_pairs = Pairs(repeated, repeated, np.zeros(len(repeated)))
    sources, targets, distances = Pairs.from_batches(
        [*_query_candidates(records, settings, memory_bytes), records.labels, self_pairs]
    )
    return sort_unique_pairs(Pairs(np.minimum(sources, targets), np.maximum(sources, targets), distances))


def _query_candidates(records: Records, settings: Settings, memory_bytes: int) -> list[Pairs]:
    source_count = len(records.sources)
    probe_count, candidate_count = settings.get_probe_count(source_count), settings.get_candidate_count(source_count)
    with open_temporary_database(memory_bytes) as connection:
        connection.register("cells", _build_cells(records))
        connection.execute(resources.read_sql_scripts("grams", "record_keys", "record_candidates"))
        connection.execute("CREATE TABLE keys AS FROM pn_record_keys('cells')")
        parameters = [records.first_target, probe_count]
        connection.execute("CREATE TABLE rare_keys AS FROM pn_rare_keys('keys', ?, ?)", parameters)
        connection.execute("DROP TABLE keys")

        batches = []
        batch_count = source_count * probe_count // PROBE_BATCH_SIZE + 1
        for queries in np.array_split(np.arange(source_count, dtype=np.uint32), batch_count):
            raise_if_cancelled()
            connection.register("queries", pl.DataFrame({"record": queries}))
            query = "SELECT *, 0::DOUBLE AS distance FROM pn_record_candidates('rare_keys', 'queries', ?, ?, ?)"
            batches.append(Pairs.from_frame(connection.sql(query, params=[*parameters, candidate_count]).pl()))
        return batches


def _build_cells(records: Records) -> pl.DataFrame:
    """Build the input of `pn_record_keys`."""
    fields, title = records.fields, records.schema.title
    frames: list[pl.DataFrame] = []
    rows = pl.DataFrame({"block": records.blocks}).with_row_index("record")

    def add_cells(keys: pl.Series, weight: int, priority: int, by_grams: bool) -> None:
        cells = rows.with_columns(value=field.gather_text(keys)).drop_nulls()
        frames.append(cells.with_columns(weight=pl.lit(weight, pl.UInt8), priority=priority, by_grams=by_grams))

    for rank, index in enumerate(sorted(range(len(fields)), key=lambda index: _rank_field(fields[index]))):
        field = fields[index]
        keys = field.comparison.build_blocking_keys()
        word_count = compute_mean(keys.str.count_matches(" ") + 1)
        if index == title:
            add_cells(keys, WORD_WEIGHT, 0, by_grams=True)
        elif word_count > MAX_KEY_WORD_COUNT and len(fields) > 1:
            continue
        elif title is not None:  # One equal phone number must outweigh a few grams of the title.
            is_key = field.comparison.is_near_unique and word_count < 1.5
            add_cells(keys, UNIQUE_KEY_WEIGHT if is_key else WORD_WEIGHT, LOW_PRIORITY + rank, by_grams=False)
        else:
            is_prose = field.spec.type_name in ("text", "title") and word_count >= MIN_PROSE_WORD_COUNT
            is_priority = field.spec.type_name in _PRIORITY_TYPES
            add_cells(keys, WORD_WEIGHT, rank + LOW_PRIORITY * (not is_priority), by_grams=is_prose)
            if (fallback_keys := field.comparison.build_fallback_keys()) is not None:
                add_cells(fallback_keys, WORD_WEIGHT, LOW_PRIORITY + MAX_FIELD_COUNT + rank, by_grams=False)
    return pl.concat(frames)


def _rank_field(field: Field) -> tuple[int, float]:
    ranked_types = [*_PRIORITY_TYPES, field.spec.type_name]  # Any other type is last.
    return ranked_types.index(field.spec.type_name), -field.information

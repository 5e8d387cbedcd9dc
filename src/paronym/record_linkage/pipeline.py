"""The steps from tables to scored pairs, shared by `match`, `dedupe`, `review` and `MatchModel`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError, advise_on_pair_limit
from paronym.graph.distributed import check_executor
from paronym.io.text_casts import cast_to_text
from paronym.nodes import Comparison
from paronym.pairs import Pairs
from paronym.record_linkage.blocking import generate_candidates
from paronym.record_linkage.columns import Column, find_column, read_columns
from paronym.record_linkage.comparison_vectors import compare_pairs
from paronym.record_linkage.comparisons import COMPARISONS
from paronym.record_linkage.labels import read_labels
from paronym.record_linkage.latent_class_scorer import LatentClassScorer
from paronym.record_linkage.memory import reserve_duckdb_memory
from paronym.record_linkage.parameters import Parameters
from paronym.record_linkage.parsing import parse_field
from paronym.record_linkage.probabilities import compute_match_probabilities
from paronym.record_linkage.records import Records, build_records
from paronym.record_linkage.schema import FieldSpec, RecordSchema
from paronym.record_linkage.settings import Settings
from paronym.record_linkage.titles.features import TitleFeatures
from paronym.record_linkage.titles.scorer import TitleScorer
from paronym.record_linkage.type_inference import resolve_column_types
from paronym.search import Execution
from paronym.tables import On, Table, TableLike, ensure_list


@dataclass(frozen=True)
class LinkageOptions:
    """The arguments that define what is compared. `paronym.options` describes each."""

    comparison: Comparison
    types: Mapping[str, str] | None = None
    null_values: Sequence[str] = ()
    must_agree: On = ()
    labels: TableLike | None = None
    schema: RecordSchema | None = None  # From a fitted model, as are the parameters.
    parameters: Parameters | None = None


type Scorer = LatentClassScorer | TitleScorer


class ScoredPairs(NamedTuple):
    """The candidate pairs at distance 1 - probability, with target indices relative to the right table."""

    pairs: Pairs
    records: Records
    scorer: Scorer


def score_tables(tables: list[Table], options: LinkageOptions, execution: Execution) -> ScoredPairs:
    records = read_records(tables, options)
    scorer = build_scorer(records, options.parameters, execution)
    sources, targets = scorer.vectors.sources, scorer.vectors.targets
    probability = compute_match_probabilities(records, sources, targets, scorer.log_odds, scorer.are_duplicates)
    return ScoredPairs(Pairs(sources, targets - np.uint32(records.first_target), 1 - probability), records, scorer)


def read_tables(table: TableLike, right: TableLike | None) -> list[Table]:
    if right is None:
        return [Table.from_source(table)]
    return [Table.from_source(table, "the left table"), Table.from_source(right, "the right table")]


def read_schema(tables: list[Table], options: LinkageOptions) -> tuple[list[Column], RecordSchema]:
    """Read the compared columns. Infer their schema, or adapt the model's to their names."""
    comparison, schema = options.comparison, options.schema
    null_values = [*(schema.null_values if schema else ()), *_format_null_values(options.null_values)]
    on = [comparison.on, comparison.on if comparison.right_on is None else comparison.right_on]
    columns = read_columns(tables, on, null_values)
    if schema is None:
        return columns, RecordSchema.from_columns(columns, options.types, comparison.normalize, null_values)
    if len(columns) != len(schema.columns):
        names = ", ".join(schema.columns)
        raise InvalidParameterError(f"the model compares {len(schema.columns)} columns ({names}), not {len(columns)}")
    return columns, replace(schema, columns=[column.name for column in columns], null_values=null_values)


def read_records(tables: list[Table], options: LinkageOptions) -> Records:
    columns, schema = read_schema(tables, options)
    constraints = [_read_constraint(tables, name, columns, schema) for name in sorted(ensure_list(options.must_agree))]
    return build_records(tables, columns, schema, options.comparison, constraints, read_labels(options.labels, tables))


def build_scorer(records: Records, parameters: Parameters | None, execution: Execution) -> Scorer:
    """Generate and compare the candidate pairs. Estimate the parameters from them if `parameters` is None."""
    check_executor(execution.pool)
    settings = Settings() if parameters is None else parameters.settings
    with advise_on_pair_limit("increase memory_limit, or process the table in partitions"):
        duckdb_bytes = reserve_duckdb_memory(records, settings, execution.memory_limit)
        sources, targets, _ = generate_candidates(records, settings, duckdb_bytes)
    vectors = compare_pairs(records.fields, sources, targets, execution.pool, skipped_field=records.schema.title)
    if records.schema.title is None:
        return LatentClassScorer(records, vectors, parameters, settings)
    titles = TitleFeatures(records)
    features = titles.compare_pairs(sources, targets, execution.pool)
    return TitleScorer(records, vectors, titles, features, parameters, settings)


def _format_null_values(null_values: Sequence[object]) -> list[str]:
    """Convert numbers and dates to the text that their cells have."""
    if isinstance(null_values, Mapping):
        raise InvalidParameterError(f"{null_values=} must be a list of values, which applies to all the columns")
    values = (
        list(null_values) if isinstance(null_values, Iterable) and not isinstance(null_values, str) else [null_values]
    )
    return [cast_to_text(pl.Series([value])).item() for value in values if value is not None]


def _read_constraint(tables: list[Table], name: str, compared: list[Column], schema: RecordSchema) -> pl.Series:
    """Parse a column of `must_agree` by its type, so that two spellings of one date agree."""
    if (index := find_column(compared, name)) is None:
        column = read_columns(tables, [name, name], schema.null_values)[0]
        type_name = resolve_column_types([column], None, None)[0]
    else:
        is_part = any(index in field.columns and len(field.columns) > 1 for field in schema.fields)
        column, type_name = compared[index], "number" if is_part else schema.types[index]
    if column.is_list:
        raise InvalidDataError(f'must_agree names "{name}", which contains lists; expected one value per row')
    spec, cells = FieldSpec(type_name if type_name in COMPARISONS else "number", (0,)), pl.concat(column.cells)
    values = parse_field([column], spec, "fold")
    # Parsing drops what cannot help a match, but can still forbid one: the size L among numbers, or the sign of A+.
    if spec.type_name in ("number", "age", "date", "birth_date"):
        return values.fill_null(cells.str.extract(r"^(\D+)$").str.to_uppercase())
    return values + cells.str.extract("([+#-]*)$")

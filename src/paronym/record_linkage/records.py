"""`Records`: the distinct rows of one or two tables, as parsed fields."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.nodes import Comparison, Nodes, assign_block_ids, read_sides
from paronym.pairs import Pairs
from paronym.record_linkage.columns import LIST_SEPARATOR, Column
from paronym.record_linkage.comparisons.base import normalize_cells
from paronym.record_linkage.fields import Field
from paronym.record_linkage.label_rows import DISPLAY_LIST_SEPARATOR
from paronym.record_linkage.parsing import parse_fields
from paronym.record_linkage.schema import RecordSchema
from paronym.runtime.parallel import map_parallel
from paronym.tables import Table

_COLUMN_SEPARATOR = "\x1f"


@dataclass(frozen=True, eq=False)
class Records:
    """The nodes of both tables in one index space: the sources, then the targets if there are two tables.

    Equal rows are one record. Within one table, that record is paired with itself to decide whether they match.
    """

    sources: Nodes
    targets: Nodes
    schema: RecordSchema
    fields: list[Field]
    constraints: np.ndarray  # For each column of `must_agree`, each record's value ID, or -1 for null.
    row_labels: pl.DataFrame
    labels: Pairs  # By record, at distance 0 for a match and 1 for a non-match.

    @property
    def is_one_table(self) -> bool:
        return self.sources is self.targets

    @property
    def first_target(self) -> int:
        return 0 if self.is_one_table else len(self.sources)

    @property
    def sides(self) -> list[Nodes]:
        return [self.sources] if self.is_one_table else [self.sources, self.targets]

    def __len__(self) -> int:
        return self.first_target + len(self.targets)

    @property
    def title_field(self) -> Field:
        assert self.schema.title is not None
        return self.fields[self.schema.title]

    @property
    def pair_count(self) -> float:
        """The number of pairs that could match."""
        source_count = len(self.sources)
        return source_count * (source_count - 1) / 2 if self.is_one_table else source_count * len(self.targets)

    @cached_property
    def blocks(self) -> np.ndarray:
        if not self.targets.blocks.width:
            return np.zeros(len(self), np.uint32)
        source_blocks, target_blocks = assign_block_ids(self.sources.blocks, self.targets.blocks)
        return target_blocks if self.is_one_table else np.concatenate([source_blocks, target_blocks])

    def select_targets(self) -> Records:
        """Return the right table as the records of one table, without labels."""
        fields = [Field(field.spec, field.cells, field.cell_ids[self.first_target :]) for field in self.fields]
        constraints = self.constraints[:, self.first_target :]
        return Records(
            self.targets, self.targets, self.schema, fields, constraints, self.row_labels.clear(), Pairs.make_empty()
        )

    def get_spellings(self, column: int) -> pl.Series:
        """Return each record's most frequent original cell in `column`."""
        joined = pl.concat([side.get_spellings() for side in self.sides])
        return joined.str.split(_COLUMN_SEPARATOR).list.get(column)

    def get_row_cells(self, row: int, is_target: bool) -> list[str | None]:
        """Return the original cells of `row` of the left table, or of the right if `is_target`."""
        spellings = (self.targets if is_target else self.sources).row_spellings
        assert spellings is not None
        cells = spellings[int(row)].replace(LIST_SEPARATOR, DISPLAY_LIST_SEPARATOR).split(_COLUMN_SEPARATOR)
        return [cell or None for cell in cells]

    def get_record_index(self, row: int, is_target: bool) -> int:
        """Return the index of the record that contains `row` of the left table, or of the right if `is_target`."""
        nodes = self.targets if is_target else self.sources
        if not 0 <= row < len(nodes.row_nodes):
            raise InvalidParameterError(
                f"row {row} is out of range for {len(nodes.row_nodes):,} rows; indices start at 0"
            )
        if (node := nodes.row_nodes[int(row)]) is None:
            raise InvalidParameterError(f"row {row} has no value to compare")
        return node + self.first_target if is_target else node


def find_conflicts(constraints: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Test whether records `a` and `b` have different non-null values in any row of `constraints`."""
    x, y = constraints[:, a], constraints[:, b]
    return ((x != y) & (x >= 0) & (y >= 0)).any(axis=0)


def build_records(
    tables: list[Table],
    columns: list[Column],
    schema: RecordSchema,
    comparison: Comparison,
    constraints: list[pl.Series],
    row_labels: pl.DataFrame,
) -> Records:
    """Parse `columns`, and merge equal rows. `constraints` has parsed values for the rows of all `tables`."""
    factorized = map_parallel(_factorize_cells, parse_fields(columns, schema) + constraints)
    row_ids = np.array([ids for _, ids in factorized])
    spellings = [_concat_cells([column.original_cells[side] for column in columns]) for side in range(len(tables))]
    keys = _build_row_keys(row_ids, len(schema.fields))
    keys = _separate_labeled_rows(keys, pl.concat(spellings), row_labels, len(keys) - len(spellings[-1]))
    sources, targets = _read_nodes(tables, keys, comparison)
    sides = [sources] if sources is targets else [sources, targets]
    offsets = [0, len(spellings[0])]
    rows = np.concatenate([side.find_representative_rows() + offset for side, offset in zip(sides, offsets)])  # noqa: B905
    sources.row_spellings, targets.row_spellings = spellings[0], spellings[-1]

    record_ids = row_ids[:, rows]
    fields = [Field(spec, factorized[n][0], record_ids[n]) for n, spec in enumerate(schema.fields)]
    records = Records(sources, targets, schema, fields, record_ids[len(fields) :], row_labels, Pairs.make_empty())
    return replace(records, labels=_to_record_labels(records))


def _factorize_cells(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Return the sorted distinct cells, and each row's index in them, or -1 for null."""
    distinct = cells.drop_nulls().unique().sort()
    return distinct, cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _build_row_keys(row_ids: np.ndarray, field_count: int) -> pl.Series:
    """Encode each row's value IDs as one string. A row with no value in the first `field_count` has a null key."""
    ids = pl.DataFrame(dict(zip(map(str, range(len(row_ids))), row_ids, strict=True)))
    has_value = pl.lit(pl.Series((row_ids[:field_count] >= 0).any(axis=0)))
    return ids.select(key=pl.when(has_value).then(pl.concat_str(pl.all(), separator=" "))).to_series()


def _separate_labeled_rows(keys: pl.Series, spellings: pl.Series, labels: pl.DataFrame, right_offset: int) -> pl.Series:
    """Make a labeled row a record of its own, unless its label also applies to its copies."""
    rows = labels.with_columns(pl.col("b") + right_offset)
    rows = rows.filter(pl.all_horizontal(pl.col("a", "b").is_between(0, len(keys) - 1)))
    if rows.is_empty():
        return keys
    # Rows that were labeled different can be equal under another `normalize`. Their spellings then separate them.
    a, b = (keys.gather(rows[side]) for side in "ab")
    is_ambiguous = keys.is_in(a.filter((a == b) & ~rows["same"]).implode()).fill_null(False).arg_true()
    if len(is_ambiguous):
        folded = normalize_cells(spellings.gather(is_ambiguous), "fold")
        keys = keys.clone().scatter(is_ambiguous, keys.gather(is_ambiguous) + " " + folded)
    single_rows = pl.concat(rows.filter(~pl.col("with_copies")).select("a", "b")).unique().sort()
    return keys.clone().scatter(single_rows, keys.gather(single_rows) + " #" + single_rows.cast(pl.String))


def _read_nodes(tables: list[Table], keys: pl.Series, comparison: Comparison) -> tuple[Nodes, Nodes]:
    """Factorize the rows by their keys, so that `Nodes` blocks and weights records like any other value."""
    frames, offset = [], 0
    for table in tables:
        blocks = {f"by{index}": key for index, key in enumerate(table.read_keys(comparison.by))}
        frames.append(pl.DataFrame({"key": keys.slice(offset, table.frame.height), **blocks}))
        offset += table.frame.height
    if comparison.weight is not None:
        frames[0] = frames[0].with_columns(weight=tables[0].read_weights(comparison.weight))
    key_comparison = Comparison(on="key", normalize="none", by=list(blocks), weight=comparison.weight and "weight")
    sources, targets = read_sides(frames[0], frames[1] if len(frames) > 1 else None, key_comparison)
    sources.row_spellings = targets.row_spellings = None
    return sources, targets


def _concat_cells(columns: list[pl.Series]) -> pl.Series:
    cells = [pl.lit(column).fill_null("") for column in columns]
    return pl.select(value=pl.concat_str(cells, separator=_COLUMN_SEPARATOR)).to_series()


def _to_record_labels(records: Records) -> Pairs:
    labels_by_pair: dict[tuple[int, int], bool] = {}
    for a, b, same, _ in records.row_labels.iter_rows():
        indices = records.get_record_index(a, is_target=False), records.get_record_index(b, is_target=True)
        source, target = sorted(indices)
        if labels_by_pair.setdefault((source, target), same) != same:
            raise InvalidDataError(f"labels has conflicting entries for rows {a} and {b}")
    pairs = np.array(list(labels_by_pair), np.uint32).reshape(-1, 2)
    return Pairs(pairs[:, 0], pairs[:, 1], np.array([0.0 if same else 1.0 for same in labels_by_pair.values()]))

"""`RecordSchema`: how typed columns become fields, and which field, if any, is the title."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from paronym.normalization import LegacyRules, Normalization, Rules
from paronym.record_linkage.columns import Column
from paronym.record_linkage.comparisons import COMPARISONS, ColumnComparison
from paronym.record_linkage.comparisons.date import classify_date_part
from paronym.record_linkage.comparisons.person_name import ROLE_HEADER_PATTERN
from paronym.record_linkage.type_inference import TITLE_TYPES, resolve_column_types

GENERAL_PRESETS = ("none", "fold", "latin")
MAX_ROLE_DISTINCT_RATIO = 1.25  # A contact at a company may be spelled in this many more ways than the company.


class FieldSpec(NamedTuple):
    """One compared value. It has several columns if it is a position or a date in parts."""

    type_name: str
    columns: tuple[int, ...]
    name_part: str | None = None  # "given" or "family", if the field is a part of a `person_name` column.

    @property
    def comparison_class(self) -> type[ColumnComparison]:
        return COMPARISONS[self.type_name]

    def format_level(self, level_name: str) -> str:
        return f"{self.name_part} name {level_name}" if self.name_part else level_name


@dataclass(frozen=True)
class RecordSchema:
    columns: list[str]  # As named in the left table.
    types: list[str]  # Per column.
    fields: list[FieldSpec]  # In an order that does not depend on the order of the columns.
    title: int | None  # The field that names the row's entity. A table of people has none.
    rules: Normalization
    null_values: list[str]

    @classmethod
    def from_columns(
        cls, columns: list[Column], types: Mapping[str, str] | None, rules: Normalization, null_values: Sequence[str]
    ) -> Self:
        type_names = resolve_column_types(columns, types, get_preset_name(rules))
        title_column = _select_title_column(columns, type_names)
        fields = _group_columns(columns, type_names, splits_names=title_column is None)
        fields.sort(key=lambda field: (field.type_name, columns[field.columns[0]].name))
        title = next((index for index, field in enumerate(fields) if field.columns == (title_column,)), None)
        return cls([column.name for column in columns], type_names, fields, title, rules, list(null_values))

    @property
    def display_order(self) -> list[int]:
        """The indices of the fields, in the order of their columns."""
        positions = [(min(field.columns), field.name_part == "family") for field in self.fields]
        return sorted(range(len(self.fields)), key=positions.__getitem__)

    def get_field_rules(self, field: FieldSpec) -> Normalization:
        """Return `rules` if they suit the type of `field`: legal forms are not dropped from a town."""
        preset = get_preset_name(self.rules)
        if preset in GENERAL_PRESETS or len(self.fields) == 1:
            return self.rules
        suited = [other for other in self.fields if preset in other.comparison_class.presets]
        specific = [other for other in suited if other.type_name != "title"]
        # Rules of no field's type apply to all the text, as in a model of format 1, which has no types.
        is_suited = field in (specific or suited) if suited else field.type_name == "text"
        return self.rules if is_suited else "fold"


def get_preset_name(rules: Normalization) -> str:
    if isinstance(rules, LegacyRules):
        return get_preset_name(rules.rules)
    return rules.base if isinstance(rules, Rules) else rules


def _select_title_column(columns: list[Column], types: list[str]) -> int | None:
    """Return the column that names the entity, or None if the entities are people or have no name."""
    if len(columns) == 1:
        is_text = types[0] == "identifier" or (types[0] in COMPARISONS and COMPARISONS[types[0]].is_text)
        return 0 if is_text else None
    titles = [index for index, type_name in enumerate(types) if type_name in TITLE_TYPES]
    if not titles or "birth_date" in types or ({"given_name", "family_name"} <= set(types) and "title" not in types):
        return None

    def count_distinct(index: int) -> int:
        return max((sample.distinct_count for sample in columns[index].samples), default=0)

    def is_entity(person: int) -> bool:
        """A table of people has more names than it has employers or job titles."""
        if not any(sample.has_header(ROLE_HEADER_PATTERN) for sample in columns[person].samples):
            return count_distinct(person) >= count_distinct(title)
        return types[title] != "title" and count_distinct(person) >= MAX_ROLE_DISTINCT_RATIO * count_distinct(title)

    title = max(titles, key=lambda index: (types[index] == "title", count_distinct(index), columns[index].name))
    people = (index for index, type_name in enumerate(types) if type_name in ("person_name", "family_name"))
    return None if any(map(is_entity, people)) else title


def _group_columns(columns: list[Column], types: list[str], splits_names: bool) -> list[FieldSpec]:
    def find_columns(type_name: str) -> list[int]:
        indices = (index for index, other in enumerate(types) if other == type_name)
        return sorted(indices, key=lambda index: columns[index].name)

    latitudes, longitudes = find_columns("latitude"), find_columns("longitude")
    fields = [FieldSpec("coordinates", pair) for pair in zip(latitudes, longitudes, strict=False)]
    for type_name in ("date", "birth_date"):
        fields += _group_date_parts(columns, find_columns(type_name), type_name)

    grouped = {index for field in fields for index in field.columns}
    for index, type_name in enumerate(types):
        if index in grouped:
            continue
        if type_name == "person_name" and splits_names and not columns[index].is_list:
            fields += [FieldSpec(f"{part}_name", (index,), part) for part in ("given", "family")]
        else:  # A latitude with no longitude is a plain number.
            fields.append(FieldSpec(type_name if type_name in COMPARISONS else "number", (index,)))
    return fields


def _group_date_parts(columns: list[Column], indices: list[int], type_name: str) -> list[FieldSpec]:
    """Combine a year, a month and a day into one field."""
    parts = {index: classify_date_part(columns[index].samples[0]) for index in indices if columns[index].samples}
    years, months, days = ([index for index in parts if parts[index] == part] for part in ("year", "month", "day"))
    if len(years) != 1 or len(months) != 1 or len(days) > 1:
        return []
    return [FieldSpec(type_name, (*years, *months, *days))]

"""Type inference: each column's type from its values and header, and then from the other columns of the table."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError, check_choice, format_suggestion
from paronym.record_linkage.columns import Column, find_column
from paronym.record_linkage.comparisons import COMPARISONS, ColumnSample
from paronym.record_linkage.comparisons.base import compute_mean, contains_pairwise
from paronym.record_linkage.comparisons.coordinates import classify_coordinate, has_precise_degrees
from paronym.record_linkage.comparisons.date import classify_date_part, has_birth_year_spread
from paronym.record_linkage.comparisons.name import MIN_NAME_COUNT, compute_name_shape_share, is_given_name, is_surname
from paronym.record_linkage.comparisons.person_name import ROLE_HEADER_PATTERN
from paronym.runtime.parallel import map_parallel

TYPE_NAMES = tuple(sorted({*COMPARISONS, "latitude", "longitude"} - {"coordinates"}))
NAME_TYPES = ("given_name", "family_name", "person_name")
TITLE_TYPES = ("title", "organization")
MAX_TITLE_LENGTH = 150  # A column with a greater mean length is a description.
MIN_TITLE_DISTINCT_SHARE = 0.1
MIN_DERIVED_EMAIL_SHARE = 0.3
MIN_FOREIGN_GIVEN_SHARE, MIN_FOREIGN_SURNAME_SHARE = 0.15, 0.4
MIN_LOCALITY_AGREEMENT = 0.7  # Among the rows that share an address.
_NAME_HEADER_PATTERN = r"\w*NAMES?|NM|NOM|NOMBRE|NOME|\w*NAAM|NAZWA|LABEL|DESIGNATION|НАЗВАНИЕ|名称"
_SEX_PATTERN = "^(?:[MFWH]|(?:FE)?MALE|HOMME|FEMME|MANNLICH|WEIBLICH|MASCULINO|FEM[EI]NINO|[МЖ男女]性?)$"


def resolve_column_types(columns: list[Column], types: Mapping[str, str] | None, preset: str | None) -> list[str]:
    """Return each column's type: from `types`, or else inferred. `preset` is the base of the `normalize` option."""
    declared = _resolve_declared_types(columns, types or {})
    inferred = dict(enumerate(map_parallel(_infer_column_type, columns)))
    table = _TableTypes(columns, inferred | declared, set(declared))
    table.apply_preset(preset)
    table.infer_coordinates()
    table.infer_localities()
    table.infer_names()
    table.infer_birth_date()
    table.reject_eponyms()
    table.infer_title()
    return [table.types[index] for index in range(len(columns))]


def _resolve_declared_types(columns: list[Column], types: Mapping[str, str]) -> dict[int, str]:
    if not isinstance(types, Mapping):
        raise InvalidParameterError(f'types={types!r} must map column names to types, such as {{"tel": "phone"}}')
    declared = {}
    for name, type_name in types.items():
        check_choice(f"types[{name!r}]", type_name, TYPE_NAMES)
        if (index := find_column(columns, name)) is None:
            suggestion = format_suggestion(str(name), [column.name for column in columns])
            raise InvalidParameterError(f'types names "{name}", which is not a compared column; {suggestion}')
        declared[index] = type_name
    return declared


def _infer_column_type(column: Column) -> str:
    """Return the most specific type of the column in any table. A type that the header names is tried first."""
    for sample in column.samples:
        if coordinate := classify_coordinate(sample):
            return coordinate
    hinted = [
        comparison
        for comparison in COMPARISONS.values()
        if any(sample.has_header(comparison.header_pattern) for sample in column.samples)
    ]
    for comparison in [*hinted, *COMPARISONS.values()]:
        if any(comparison.is_type_of(sample) for sample in column.samples):
            return comparison.type_name
    return "text"


class _TableTypes:
    """The types of all columns, by index. Its methods revise those that the user did not declare."""

    def __init__(self, columns: list[Column], types: dict[int, str], declared: set[int]) -> None:
        self.columns, self.types, self.declared = columns, types, declared
        self.samples = {index: column.samples[0] for index, column in enumerate(columns) if column.samples}

    def has_type(self, *type_names: str) -> bool:
        return any(type_name in type_names for type_name in self.types.values())

    def find_revisable(self, *type_names: str) -> list[int]:
        """Find the columns of these types that neither the user nor a header decided, most distinct values first."""
        indices = [
            index
            for index, sample in self.samples.items()
            if self.types[index] in type_names
            and index not in self.declared
            and not sample.has_header(COMPARISONS[self.types[index]].header_pattern)
        ]
        return sorted(indices, key=lambda index: (-self.samples[index].distinct_count, self.columns[index].name))

    def has_name_header(self, index: int) -> bool:
        return self.samples[index].has_header(_NAME_HEADER_PATTERN)

    def apply_preset(self, preset: str | None) -> None:
        """`normalize="companies"` implies that the main name is an organization, and "people" that it is a person."""
        implied_type = {"companies": "organization", "people": "person_name"}.get(preset or "")
        if implied_type is None or self.has_type(*(NAME_TYPES if preset == "people" else [implied_type])):
            return
        if (index := self._select_name_column(self.find_revisable("text", "organization", *NAME_TYPES))) is not None:
            self.types[index] = implied_type

    def infer_coordinates(self) -> None:
        degrees = [index for index in self.find_revisable("number") if has_precise_degrees(self.samples[index])]
        if len(degrees) == 2 and not self.has_type("latitude", "longitude"):
            # Either order gives consistent distances, so only the range matters.
            degrees.sort(key=lambda index: self.samples[index].compute_share(r"^-?(?:9\d|1\d\d)[.,]"))
            self.types |= dict(zip(degrees, ("latitude", "longitude"), strict=True))

    def infer_localities(self) -> None:
        """A column that the address determines, and that has far fewer values, is a town or a postcode."""
        addresses = [index for index in self.samples if self.types[index] == "address"]
        for address in addresses:
            for index in self.find_revisable("text", "identifier", "number", "family_name"):
                is_coarser = 2 < self.samples[index].distinct_count < self.samples[address].distinct_count / 3
                if is_coarser and self._compute_agreement(address, index) >= MIN_LOCALITY_AGREEMENT:
                    self.types[index] = "locality"

    def infer_names(self) -> None:
        """Find the names that the English lexicons miss, and reject words that are surnames only by coincidence."""
        if not self.has_type("given_name", "person_name", "title"):
            self._infer_foreign_names()
        if not self.has_type(*NAME_TYPES, "title") and self._is_table_of_people():
            self._assign_name_types("family_name", "given_name")
        elif self.has_type("given_name") and not self.has_type("family_name", "person_name"):
            self._assign_name_types("family_name")
        elif not self.has_type("given_name", "person_name") and self._has_trusted_family_name():
            self._assign_name_types("given_name")

        # Many towns and brands are surnames too.
        guessed = self.find_revisable("family_name")
        has_certain = sum(type_name == "family_name" for type_name in self.types.values()) > len(guessed)
        is_unsupported = len(self.columns) > 1 and not self.has_type("given_name", "birth_date")
        for index in guessed[0 if has_certain or is_unsupported else 1 :]:
            self.types[index] = "text"

    def _infer_foreign_names(self) -> None:
        """In other languages the lexicons know fewer names, but two such columns together are still a full name."""
        words = {index: self.samples[index].words for index in self._find_name_candidates("family_name")}
        given_shares = {index: compute_mean(is_given_name(column)) for index, column in words.items()}
        if not words or max(given_shares.values()) < MIN_FOREIGN_GIVEN_SHARE:
            return
        del words[given := max(given_shares, key=given_shares.__getitem__)]
        family = next((i for i in words if compute_mean(is_surname(words[i])) >= MIN_FOREIGN_SURNAME_SHARE), None)
        if family is not None:
            self.types |= {given: "given_name", family: "family_name"}

    def _has_trusted_family_name(self) -> bool:
        return self.has_type("family_name") and (not self.find_revisable("family_name") or self._is_table_of_people())

    def _is_table_of_people(self) -> bool:
        """Look for a birth date, a sex, or email addresses that derive from the names in another column."""
        if self.has_type("birth_date") or any(map(_is_sex, self.samples.values())):
            return True
        if any(self._is_derived_from_name(index) for index in self.samples if self.types[index] == "email"):
            return True
        dates = (sample for index, sample in self.samples.items() if self.types[index] == "date")
        has_birth_date = any(has_birth_year_spread(sample) and not _is_part(sample, "year") for sample in dates)
        return has_birth_date and self.has_type("address", "phone", "email")

    def _is_derived_from_name(self, email: int) -> bool:
        mailboxes = self.columns[email].cells[0].str.extract("^([^@]*)").str.to_lowercase()
        last_words = (self.columns[i].cells[0].str.extract(r"(\p{L}{3,})\W*$") for i in self._find_name_candidates())
        shares = (compute_mean(contains_pairwise(mailboxes, words.str.to_lowercase())) for words in last_words)
        return max(shares, default=0) >= MIN_DERIVED_EMAIL_SHARE

    def _find_name_candidates(self, *other_types: str) -> list[int]:
        candidates = [
            index
            for index in self.find_revisable("text", *other_types)
            if compute_name_shape_share(sample := self.samples[index]) > 0.9
            and sample.mean_word_count < 4
            and sample.distinct_count >= min(MIN_NAME_COUNT, sample.filled_count / 2)
            and not _is_sex(sample)
        ]
        return sorted(candidates, key=lambda index: not self.has_name_header(index))

    def _assign_name_types(self, *type_names: str) -> None:
        candidates = self._find_name_candidates()
        if len(type_names) == 2 and candidates and _is_full_name(self.samples[candidates[0]]):
            type_names = ("person_name",)
        self.types |= dict(zip(candidates, type_names, strict=False))

    def infer_birth_date(self) -> None:
        if not self.has_type(*NAME_TYPES):
            return
        if not self.has_type("birth_date", *TITLE_TYPES):
            dates = [index for index in self.find_revisable("date") if has_birth_year_spread(self.samples[index])]
            self.types |= dict.fromkeys(dates[:1], "birth_date")
        # The columns of a month and a day hold small numbers, and belong to the birth year.
        years = [i for i, sample in self.samples.items() if self.types[i] == "birth_date" and _is_part(sample, "year")]
        parts = [
            index
            for index, sample in self.samples.items()
            if index not in self.declared and self.types[index] in ("number", "text", "identifier", "date")
            if _is_part(sample, "month", "day") and _is_birth_date_part(sample)
        ]
        if len(years) == 1 and sorted(str(classify_date_part(self.samples[i])) for i in parts) == ["day", "month"]:
            self.types |= dict.fromkeys(parts, "birth_date")

    def reject_eponyms(self) -> None:
        """Places and works are often named after people and streets."""
        has_author = any(sample.has_header(ROLE_HEADER_PATTERN) for sample in self.samples.values())
        is_of_things = (has_author or self.has_type("latitude")) and not self.has_type("phone", "email")
        if is_of_things and not self._is_table_of_people():
            eponyms = filter(self.has_name_header, self.find_revisable(*NAME_TYPES, "address"))
            self.types |= dict.fromkeys(eponyms, "text")

    def infer_title(self) -> None:
        """Select the column that names the row's entity, if no other column does."""
        if self.has_type("title", "given_name", "family_name", "birth_date"):
            return
        people = [index for index in self.samples if self.types[index] == "person_name"]
        is_subject = [not self.samples[index].has_header(ROLE_HEADER_PATTERN) for index in people]
        if any(is_subject) and (any(map(self.has_name_header, people)) or self._is_table_of_people()):
            return
        candidates = self.find_revisable("text")
        if not self.has_type("person_name", "organization", "address", "phone", "email"):  # A gazetteer.
            towns = (index for index in self.samples if self.types[index] == "locality" and index not in self.declared)
            candidates += sorted(
                (index for index in towns if self.samples[index].compute_share(r"\d") < 0.5),
                key=lambda index: self.columns[index].name,
            )
        if (index := self._select_name_column(candidates)) is None:
            return
        # Beside a person or an organization, it must identify the rows better than they do.
        competitors = [
            sample
            for other, sample in self.samples.items()
            if self.types[other] in ("person_name", "organization")
            and not (sample.has_header(ROLE_HEADER_PATTERN) and self.has_name_header(index))
        ]
        if all(self.samples[index].distinct_count > sample.distinct_count for sample in competitors):
            self.types[index] = "title"

    def _select_name_column(self, indices: list[int]) -> int | None:
        def compute_rank(index: int) -> tuple[bool, bool, float]:
            sample = self.samples[index]
            length = compute_mean(sample.words.str.len_chars())
            is_list = sample.compute_share("[,;].*[,;]") > 0.5  # Such as the authors of a paper.
            amount_of_text = sample.distinct_count * length / (3 if is_list else 1)
            return length < MAX_TITLE_LENGTH, self.has_name_header(index), amount_of_text

        names = [
            index
            for index in indices
            if self.samples[index].compute_share(r"\p{L}") > 0.5
            and (self.samples[index].distinct_share >= MIN_TITLE_DISTINCT_SHARE or self.has_name_header(index))
        ]
        return max(names, key=compute_rank, default=None)

    def _compute_agreement(self, key: int, other: int) -> float:
        """Among rows that share their value of column `key`, compute the share that has the mode of column `other`."""
        rows = pl.DataFrame({"key": self.columns[key].cells[0], "other": self.columns[other].cells[0]}).drop_nulls()
        groups = rows.group_by("key", "other").len().group_by("key").agg(mode=pl.max("len"), total=pl.sum("len"))
        agreeing, total = (np.sum(groups[name].to_numpy() - 1) for name in ("mode", "total"))
        return float(agreeing / (total + 1))


def _is_sex(sample: ColumnSample) -> bool:
    has_both = sample.words.n_unique() > 1
    return has_both and compute_mean(sample.words.str.contains(_SEX_PATTERN)) > 0.9


def _is_full_name(sample: ColumnSample) -> bool:
    return sample.mean_word_count > 1.7 or sample.compute_share(r"^[\p{Han}\p{Hangul}]{3,}$") > 0.3


def _is_part(sample: ColumnSample, *parts: str) -> bool:
    return classify_date_part(sample) in parts


def _is_birth_date_part(sample: ColumnSample) -> bool:
    is_named = sample.has_header(COMPARISONS["birth_date"].header_pattern + "|MONTH|DAY|MM|DD|BM|BD")
    return is_named or 12 <= sample.distinct_count <= 13 or 31 <= sample.distinct_count <= 32

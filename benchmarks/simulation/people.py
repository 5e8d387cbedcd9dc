"""Simulated tables of people: one population model and one duplicate model, in the layouts of `people_layouts`."""

import copy
import importlib
import random
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import cache, partial
from itertools import accumulate, islice
from typing import NamedTuple

import polars as pl
from anyascii import anyascii
from faker import Faker

import paronym as pn
from simulation import people_layouts as layouts
from simulation.corruption import Task, add_typo
from simulation.people_layouts import FIRST_RECORD_DATE, Address, Employer, Person, Row


class Country(NamedTuple):
    """The conventions of a country. In a pattern, `#` is a digit, `%` a non-zero digit and `?` a letter."""

    origins: dict[str, float]  # The share of each name list. The first is the Faker locale of the addresses.
    postcode_pattern: str = "%####"
    mobile_pattern: str = "%#########"
    landline_pattern: str = "%#########"
    married_name_rate: float = 0.75
    apartment_rate: float = 0.3
    town_method: str = "city"
    street_method: str = "street_name"
    # Male and female given names by descending frequency, where the list of Faker is unrepresentative.
    given_names: tuple[str, str] | None = None


class Profile(NamedTuple):
    """The population of a table, its layout and its noise."""

    country: Country
    format_row: Callable[[Person, random.Random], Row]
    coverage: float = 0.6  # The probability that a member of a household is in the table.
    min_age: int = 18
    error_rate: float = 0.1  # Per field of a repeated record. A first record has a quarter of this rate.
    change_rate: float = 0.15  # Per address, phone, email and job, between two records.
    null_rate: float = 0.03


RUSSIAN_NAMES = (
    "Александр Сергей Владимир Андрей Алексей Дмитрий Николай Евгений Михаил Юрий Игорь Виктор Иван Максим Олег "
    "Павел Анатолий Роман Денис Василий Артём Виталий Константин Вячеслав Антон Вадим Кирилл Борис Руслан Егор",
    "Елена Татьяна Наталья Ольга Ирина Светлана Анна Екатерина Юлия Мария Марина Людмила Анастасия Галина Надежда "
    "Валентина Оксана Дарья Любовь Ксения Виктория Нина Лариса Вера Алина Полина Евгения Софья Тамара Алла",
)
VICTORIAN_NAMES = (
    "John William Thomas James George Henry Charles Joseph Robert Edward Frederick Alfred Samuel Arthur Richard "
    "Walter Albert David Edwin Frank Benjamin Herbert Ernest Daniel Isaac Francis Peter Alexander Stephen Hugh",
    "Mary Elizabeth Sarah Ann Jane Ellen Emma Eliza Margaret Alice Hannah Emily Martha Catherine Maria Harriet "
    "Louisa Charlotte Caroline Edith Frances Florence Ada Clara Isabella Susan Agnes Esther Lucy Rebecca",
)
NICKNAMES = dict(
    pair.split(":")
    for pair in """William:Bill Robert:Bob James:Jim John:Jack Michael:Mike Thomas:Tom David:Dave Richard:Rick
    Joseph:Joe Charles:Charlie Christopher:Chris Daniel:Dan Matthew:Matt Andrew:Andy Anthony:Tony Stephen:Steve
    Edward:Ted Henry:Harry Frederick:Fred Samuel:Sam Benjamin:Ben Alexander:Alex Elizabeth:Liz Margaret:Peggy
    Mary:Polly Sarah:Sally Ann:Annie Ellen:Nellie Catherine:Kate Jennifer:Jen Susan:Sue Rebecca:Becky Patricia:Pat
    Jessica:Jess Deborah:Debbie Kimberly:Kim Johannes:Hans Josef:Sepp Katharina:Käthe Cornelis:Kees José:Pepe
    Francisco:Paco Guadalupe:Lupe María:Ma. Александр:Саша Дмитрий:Дима Наталья:Наталия Екатерина:Катя""".split()  # noqa: SIM905
)
EMAIL_TEMPLATES = ("{0}.{1}", "{0}.{1}", "{0[0]}{1}", "{0[0]}.{1}", "{0}{1}", "{0}_{1}", "{1}.{0}")
SECTORS = ("Group", "Engineering", "Consulting", "Logistics", "Foods", "Systems", "Homes", "Media", "& Sons")


class Distribution[T]:
    """A categorical distribution over `values`."""

    def __init__(self, values: Iterable[T], weights: Iterable[float]) -> None:
        self.values, self.cumulative_weights = list(values), list(accumulate(weights))

    def draw_value(self, rng: random.Random) -> T:
        return rng.choices(self.values, cum_weights=self.cumulative_weights)[0]


def build_zipf[T](values: Iterable[T], offset: int) -> Distribution[T]:
    """Weight the distinct `values` by 1 / (rank + `offset`)."""
    distinct_values = list(dict.fromkeys(values))
    return Distribution(distinct_values, (1 / (rank + offset) for rank in range(len(distinct_values))))


@cache
def load_names(locale: str, attribute: str) -> Distribution[str]:
    """Load the list `attribute` of a Faker person provider, with Zipf weights if it has none."""
    names = getattr(importlib.import_module(f"faker.providers.person.{locale}").Provider, attribute)
    if isinstance(names, dict):
        return Distribution(names, names.values())
    rng = random.Random(0)
    names = rng.sample(names, len(names))  # Most lists are alphabetical.
    if locale in ("zh_CN", "ja_JP"):  # These lists are very short: recombine their characters as a long tail.
        names += [rng.choice(names)[0] + rng.choice(names)[-1] for _ in range(3000)]
    return build_zipf(names, 30 if attribute.startswith("last") else 10)


@cache
def load_us_family_names(is_hispanic: bool) -> Distribution[str]:
    share = pl.col("pct_hispanic").fill_null(0) / 100
    weight = pl.col("count") * (share if is_hispanic else 1 - share)
    names, weights = pn.datasets.surnames().select(pl.col("name").str.to_titlecase(), weight)
    return Distribution(names.to_list(), weights.to_list())


class Population:
    """The towns, employers and households of a country, sized for `row_count` rows."""

    def __init__(self, profile: Profile, row_count: int, seed: int) -> None:
        self.profile, self.country, self.rng = profile, profile.country, random.Random(seed)
        self.locale = next(iter(self.country.origins))
        self.origins = Distribution(self.country.origins, self.country.origins.values())
        self.given_names = [build_zipf(names.split(), 3) for names in self.country.given_names or ()]
        self.used_emails: set[str] = set()
        self.entity_count = 0

        faker = Faker(self.locale)
        faker.seed_instance(seed)
        self.email_domains = build_zipf((faker.free_email_domain() for _ in range(30)), 1)
        self.job_titles = build_zipf((faker.job() for _ in range(200)), 3)
        self.employers = build_zipf((self.create_employer() for _ in range(1 + row_count // 6)), 20)
        street_names = build_zipf((getattr(faker, self.country.street_method)() for _ in range(1500)), 20)
        town_names = [getattr(faker, self.country.town_method)() for _ in range(12 + row_count // 80)]
        self.towns = build_zipf(town_names, 2)
        self.streets: dict[str, list[Address]] = {}
        for rank, town in enumerate(self.towns.values):
            county = self.rng.choice(self.towns.values[:12])
            prefix = self.fill_pattern(self.country.postcode_pattern[:3])
            postcode_count = 1 + row_count // (400 * (rank + 2))
            postcodes = [prefix + self.fill_pattern(self.country.postcode_pattern[3:]) for _ in range(postcode_count)]
            self.streets[town] = [
                Address(self.rng.randint(1, 60), "", street_names.draw_value(self.rng), postcode, town, county)
                for postcode in postcodes
                for _ in range(12)
            ]

    def draw_flag(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fill_pattern(self, pattern: str) -> str:
        alphabets = {"#": "0123456789", "%": "123456789", "?": "ABDEGHJLNPRSTWXZ"}
        return "".join([self.rng.choice(alphabets.get(symbol, symbol)) for symbol in pattern])

    def draw_given_name(self, origin: str, is_female: bool) -> str:
        if self.given_names:
            return self.given_names[is_female].draw_value(self.rng)
        locale = self.locale if self.draw_flag(0.25) else origin
        return load_names(locale, "first_names_female" if is_female else "first_names_male").draw_value(self.rng)

    def draw_family_name(self, origin: str) -> str:
        if self.locale == "en_US":
            return load_us_family_names(origin == "es_MX").draw_value(self.rng)
        return load_names(origin, "last_names_male" if origin == "ru_RU" else "last_names").draw_value(self.rng)

    def draw_address(self, town: str | None = None) -> Address:
        """Draw a house, or a unit in the apartment building that `streets` holds for each street."""
        building = self.rng.choice(self.streets[town or self.towns.draw_value(self.rng)])
        if self.draw_flag(self.country.apartment_rate):
            return building._replace(unit=str(self.rng.randint(1, 80)))
        return building._replace(number=1 + int(self.rng.expovariate(1 / 50)))

    def create_employer(self) -> Employer:
        name = f"{self.draw_family_name(self.locale)} {self.rng.choice(SECTORS)}"
        domain = normalize_email_part(name) + (".co.uk" if self.locale == "en_GB" else ".com")
        return Employer(
            name, domain, self.fill_pattern(self.country.landline_pattern), self.rng.choice(EMAIL_TEMPLATES)
        )

    def create_email(self, person: Person, template: str, domain: str) -> str:
        """Derive an unused address from the names of `person`."""
        local_part = template.format(normalize_email_part(person.given_name), normalize_email_part(person.family_name))
        while (email := f"{local_part}@{domain}") in self.used_emails:
            local_part += str(self.rng.randrange(10))
        self.used_emails.add(email)
        return email

    def assign_email(self, person: Person) -> None:
        template = self.rng.choice(EMAIL_TEMPLATES) + self.rng.choice(("", "", f"{person.birth_date:%y}"))
        person.email = self.create_email(person, template, self.email_domains.draw_value(self.rng))

    def assign_work_email(self, person: Person) -> None:
        person.work_email = self.create_email(person, person.employer.email_template, person.employer.domain)

    def create_person(self, origin: str, address: Address, age: float, is_female: bool) -> Person:
        self.entity_count += 1
        return Person(
            entity=self.entity_count,
            is_female=is_female,
            given_name=self.draw_given_name(origin, is_female),
            middle_name=self.draw_given_name(origin, is_female) if self.draw_flag(0.65) else "",
            family_name=self.draw_family_name(origin),
            maternal_name=self.draw_family_name(origin),
            father_name=self.draw_given_name(origin, is_female=False),
            birth_date=FIRST_RECORD_DATE - timedelta(int(age * 365.25)),
            birthplace=address.town if self.draw_flag(0.55) else self.towns.draw_value(self.rng),
            address=address,
            landline="",
            mobile=self.fill_pattern(self.country.mobile_pattern),
            identifier=f"{self.rng.randrange(10**12):012}",
            employer=self.employers.draw_value(self.rng),
            job_title=self.job_titles.draw_value(self.rng),
        )

    def create_children(self, origin: str, father: Person, mother: Person, mother_birth_name: str) -> list[Person]:
        children: list[Person] = []
        age = mother.age - self.rng.uniform(20, 33)
        for _ in range(self.rng.choice((0, 1, 1, 2, 2, 2, 3, 4))):
            is_twin = bool(children) and self.draw_flag(0.04)  # About 1% of all people.
            age -= 0 if is_twin else self.rng.uniform(1, 4)
            if age < 0 or (age > 26 and not is_twin and self.draw_flag(0.8)):  # Not born, or in another household.
                continue
            child = self.create_person(origin, father.address, age, self.draw_flag(0.5))
            child.role = "Daughter" if child.is_female else "Son"
            child.father_name, child.maternal_name = father.given_name, mother_birth_name
            if self.draw_flag(0.93):
                child.family_name = father.family_name
            if is_twin:
                child.birth_date, child.birthplace = children[-1].birth_date, children[-1].birthplace
            is_eldest_son = not children and not child.is_female
            if is_eldest_son and self.locale not in ("zh_CN", "ja_JP", "en_IN") and self.draw_flag(0.1):
                child.given_name, child.middle_name, child.suffix = father.given_name, father.middle_name, "JR"
                father.suffix = self.rng.choice(("SR", ""))
            children.append(child)
        return children

    def create_household(self) -> list[Person]:
        """Create a single person, flatmates or a family, and return the members that the table covers."""
        origin, address = self.origins.draw_value(self.rng), self.draw_address()
        age = self.rng.triangular(20, 92, 38)
        kind = self.rng.choices(("single", "flatmates", "family"), (33, 7, 60))[0]
        head = self.create_person(origin, address, age, is_female=kind != "family" and self.draw_flag(0.53))
        members = [head]
        if kind == "flatmates":
            for _ in range(self.rng.randint(1, 3)):
                flatmate_origin, flatmate_age = self.origins.draw_value(self.rng), self.rng.gauss(age, 3)
                members.append(self.create_person(flatmate_origin, address, flatmate_age, self.draw_flag(0.5)))
                members[-1].role = "Lodger"
        elif kind == "family":
            spouse_origin = origin if self.draw_flag(0.85) else self.origins.draw_value(self.rng)
            spouse = self.create_person(spouse_origin, address, max(18, self.rng.gauss(age - 2, 3)), is_female=True)
            spouse.role = "Wife"
            members += [spouse, *self.create_children(origin, head, spouse, spouse.family_name)]
            if self.draw_flag(self.country.married_name_rate):
                spouse.family_name = head.family_name

        members = [m for m in members if m.age >= self.profile.min_age and self.draw_flag(self.profile.coverage)]
        landline = self.fill_pattern(self.country.landline_pattern) if self.draw_flag(0.55) else ""
        shares_email = kind == "family" and self.draw_flag(0.12)
        for member in members:
            member.landline = landline
            self.assign_email(member)
            self.assign_work_email(member)
            if shares_email:
                member.email = members[0].email
        return members

    def generate_people(self) -> Iterator[Person]:
        while True:
            yield from self.create_household()

    def apply_life_events(self, person: Person, rate: float) -> Person:
        """Copy `person` with a new address, married name, mobile, email or job, each in proportion to `rate`."""
        person = copy.copy(person)
        if self.draw_flag(rate):
            person.address = self.draw_address(person.address.town if self.draw_flag(0.6) else None)
            person.landline = ""
        if person.is_female and 20 < person.age < 50 and self.draw_flag(rate * self.country.married_name_rate):
            married_name = self.draw_family_name(self.locale)
            is_hyphenated = married_name.isascii() and self.draw_flag(0.2)
            person.family_name = f"{person.family_name}-{married_name}" if is_hyphenated else married_name
        if self.draw_flag(rate):
            person.mobile = self.fill_pattern(self.country.mobile_pattern)
        if self.draw_flag(rate):
            self.assign_email(person)
        if self.draw_flag(rate):
            person.job_title = self.job_titles.draw_value(self.rng)
            if self.draw_flag(0.5):
                person.employer = self.employers.draw_value(self.rng)
                self.assign_work_email(person)
        return person

    def apply_entry_errors(self, person: Person, rate: float) -> Person:
        """Copy `person` with data entry errors, each in proportion to `rate`."""
        person, born = copy.copy(person), person.birth_date
        is_logographic = self.locale in ("zh_CN", "ja_JP")
        if self.locale != "en_IN" and self.draw_flag(2 * rate):
            person.given_name = NICKNAMES.get(person.given_name, person.given_name)
        if is_logographic:
            if self.draw_flag(rate):  # An input method substitutes a whole character.
                other_name = self.draw_given_name(self.locale, person.is_female)
                person.given_name = person.given_name[:-1] + other_name[-1]
        else:
            for field in ("given_name", "family_name", "maternal_name", "father_name"):
                if self.draw_flag(rate):
                    setattr(person, field, add_typo(getattr(person, field), self.rng))
            if self.draw_flag(rate):
                person.address = person.address._replace(street=add_typo(person.address.street, self.rng))
            if self.draw_flag(rate / 3):
                person.given_name = person.given_name[:1] + self.rng.choice((".", ""))
            if self.draw_flag(rate / 4):
                person.given_name, person.family_name = person.family_name, person.given_name
        for field in ("middle_name", "suffix"):
            if self.draw_flag(2 * rate):
                setattr(person, field, "")
        for field in ("email", "work_email"):
            if self.draw_flag(rate / 3):
                setattr(person, field, add_typo(getattr(person, field), self.rng))
        for field in ("mobile", "identifier"):
            if self.draw_flag(rate / 2):
                digits = getattr(person, field)
                index = self.rng.randrange(1, len(digits))
                setattr(person, field, digits[:index] + self.fill_pattern("#") + digits[index + 1 :])
        if born.day <= 12 and self.draw_flag(rate / 2):
            person.birth_date = born.replace(day=born.month, month=born.day)
        elif born.day <= 28 and self.draw_flag(rate / 2):
            other_year = born.replace(year=born.year - self.rng.choice((1, 10)))
            person.birth_date = self.rng.choice((other_year, born.replace(day=self.rng.randint(1, 28))))
        if self.draw_flag(rate / 20):
            person.is_female = not person.is_female
        return person

    def build_table(self, first_records: Iterable[Person], repeated_records: Iterable[Person] = ()) -> pl.DataFrame:
        """Add entry errors and nulls to the records, then format and shuffle them."""
        rows = []
        for records, noise_scale in ((first_records, 0.25), (repeated_records, 1.0)):
            for person in records:
                entry = self.apply_entry_errors(person, self.profile.error_rate * noise_scale)
                row = self.profile.format_row(entry, self.rng)
                null_rate = self.profile.null_rate * (0.75 + noise_scale)
                for index, (column, value) in enumerate(row.items()):
                    # The first two columns are mostly names, which are rarely null.
                    if value == "" or self.draw_flag(null_rate / 20 if index < 2 else null_rate):
                        row[column] = None
                rows.append({"entity": person.entity} | row)
        self.rng.shuffle(rows)
        return pl.DataFrame(rows, infer_schema_length=None)


@cache
def normalize_email_part(name: str) -> str:
    return re.sub("[^a-z]", "", anyascii(name).lower()) or "x"


def simulate_duplicates(profile: Profile, duplicate_rate: float, row_count: int, seed: int) -> Task:
    """Simulate one table in which a share `duplicate_rate` of the rows repeats the person of another row."""
    population = Population(profile, row_count, seed)
    people = list(islice(population.generate_people(), row_count - int(row_count * duplicate_rate)))
    duplicates: list[Person] = []
    while len(people) + len(duplicates) < row_count:
        source = population.rng.choice(duplicates if duplicates and population.draw_flag(0.12) else people)
        duplicates.append(population.apply_life_events(source, profile.change_rate))
    return Task(population.build_table(people, duplicates), None)


def simulate_orders(profile: Profile, row_count: int, seed: int) -> Task:
    """Simulate one table in which each customer has 1 to 200 rows, with a Pareto distribution."""
    population = Population(profile, row_count, seed)
    customers, orders = population.generate_people(), []
    while len(orders) < row_count:
        customer = next(customers)
        order_count = min(200, int(population.rng.paretovariate(1.1)), row_count - len(orders))
        for day in sorted(population.rng.choices(range(1400), k=order_count)):
            if population.draw_flag(min(1, 4 / order_count)):  # Life events do not scale with order_count.
                customer = population.apply_life_events(customer, profile.change_rate)
            orders.append(copy.replace(customer, record_date=FIRST_RECORD_DATE + timedelta(day)))
    return Task(population.build_table(orders), None)


def simulate_link(profile: Profile, overlap: float, gap_years: int, row_count: int, seed: int) -> Task:
    """Simulate two tables of `row_count` rows, `gap_years` apart; about a share `overlap` of rows has a partner."""
    population = Population(profile, row_count, seed)
    right_date = FIRST_RECORD_DATE + timedelta(365 * gap_years + 100)
    left, partners = [], []
    while len(left) < row_count:
        household = population.create_household()[: row_count - len(left)]
        left += household
        # Households are retained and move together, and single members also leave or move alone.
        if household and population.draw_flag(overlap / 0.9):
            address = population.draw_address() if population.draw_flag(profile.change_rate) else household[0].address
            for member in household:
                if population.draw_flag(0.9):
                    partner = copy.replace(member, address=address, record_date=right_date)
                    partners.append(population.apply_life_events(partner, profile.change_rate / 2))
    right_only = [
        copy.replace(person, record_date=right_date, birth_date=person.birth_date + timedelta(365 * gap_years))
        for person in islice(population.generate_people(), row_count - len(partners))
    ]
    # Both groups of the right table have the same noise, so that noise does not predict a partner.
    return Task(population.build_table(left), population.build_table((), partners + right_only))


GERMANY = Country({"de_DE": 55, "de_AT": 30, "tr_TR": 6, "it_IT": 5, "es_ES": 4})
FRANCE = Country({"fr_FR": 55, "fr_BE": 28, "fr_DZ": 10, "pt_PT": 7}, "%###0", "6########", "4########")
MEXICO = Country({"es_MX": 80, "es_ES": 20}, married_name_rate=0)
RUSSIA = Country(
    {"ru_RU": 1}, mobile_pattern="9#########", apartment_rate=0.75, town_method="city_name", given_names=RUSSIAN_NAMES
)
CHINA = Country({"zh_CN": 1}, mobile_pattern="13#########", married_name_rate=0, town_method="city_name")
JAPAN = Country({"ja_JP": 1}, "%##-####", "90########", "3########", married_name_rate=0.97, street_method="town")
INDIA = Country({"en_IN": 1}, married_name_rate=0.9, town_method="street_name")
UK = Country({"en_GB": 75, "en_IE": 15, "en_IN": 10}, "??% #??", "7#########", "1#########")
VICTORIAN_UK = Country({"en_GB": 70, "en_IE": 30}, married_name_rate=1, given_names=VICTORIAN_NAMES)
US = Country({"en_US": 85, "es_MX": 15})
NETHERLANDS = Country({"nl_NL": 88, "tr_TR": 6, "fr_DZ": 6}, "%### ??", married_name_rate=0.5)
# The towns are provinces, because the order of the Italian cities of Faker depends on PYTHONHASHSEED.
ITALY = Country(
    {"it_IT": 94, "ro_RO": 6},
    mobile_pattern="3#########",
    landline_pattern="0%########",
    married_name_rate=0,
    town_method="administrative_unit",
)

PEOPLE_SIMULATORS: dict[str, Callable[[int, int], Task]] = {
    "german_patients": partial(simulate_duplicates, Profile(GERMANY, layouts.format_german_patient, min_age=0), 0.04),
    "french_members": partial(simulate_duplicates, Profile(FRANCE, layouts.format_french_member, null_rate=0.1), 0.07),
    "russian_clients": partial(simulate_duplicates, Profile(RUSSIA, layouts.format_russian_client), 0.1),
    "chinese_customers": partial(simulate_duplicates, Profile(CHINA, layouts.format_chinese_customer), 0.06),
    "japanese_members": partial(simulate_duplicates, Profile(JAPAN, layouts.format_japanese_member), 0.02),
    "indian_beneficiaries": partial(
        simulate_duplicates, Profile(INDIA, layouts.format_indian_beneficiary, coverage=0.8, change_rate=0.04), 0.05
    ),
    "uk_contacts": partial(simulate_duplicates, Profile(UK, layouts.format_uk_contact, null_rate=0.12), 0.25),
    "sparse_leads": partial(simulate_duplicates, Profile(US, layouts.format_sparse_lead, null_rate=0), 0.1),
    "italian_residents": partial(
        simulate_duplicates, Profile(ITALY, layouts.format_italian_resident, coverage=1, min_age=0), 0
    ),
    "dutch_orders": partial(simulate_orders, Profile(NETHERLANDS, layouts.format_dutch_order, change_rate=0.06)),
    "us_voters": partial(
        simulate_link, Profile(US, layouts.format_us_voter, coverage=0.85, error_rate=0.03, null_rate=0.005), 0.75, 4
    ),
    "historical_census": partial(
        simulate_link,
        Profile(VICTORIAN_UK, layouts.format_census_entry, coverage=1, min_age=0, error_rate=0.18),
        0.5,
        10,
    ),
    "mexican_enrollees": partial(simulate_link, Profile(MEXICO, layouts.format_mexican_enrollee), 0.15, 1),
}

"""Tables of one column, where the text alone decides whether two rows match."""

import re
from collections.abc import Iterator

import polars as pl

import paronym as pn
from simulation import variations
from simulation.assembly import Column, Record, Sampler, Scenario, create_simulators
from simulation.places import NAME_EDITS, add_place_type, generate_slices, select_regions, transliterate_name
from simulation.variations import abbreviate_company, change_case, misspell_word, split_terms, strip_punctuation
from simulation.vocabulary import ROMAN_NUMERALS, Vocabulary, read_companies, read_table

LEGAL_FORM_PATTERN = re.compile(r",? (INC|CORP|CORPORATION|CO|LLC|L\.L\.C|LTD|LP|L\.P|L P)\.?$", re.IGNORECASE)
STRATEGIES = split_terms("""Capital Partners, Growth Fund, Real Estate Fund, Credit Opportunities, Ventures,
    Equity Partners, Infrastructure Fund, Global Macro Fund, Municipal Income Trust, International Value Fund""")
INSTITUTION_TEMPLATES = split_terms("""University of {town}, {town} State University, {town} Institute of Technology,
    {town} General Hospital, {founder} University, {founder} Medical Center, {founder} Research Laboratories""")
UNIT_TYPES = split_terms("Department, School, Division, Faculty")
SUBJECTS = split_terms("Medicine, Surgery, Physics, Chemistry, Economics, Public Health, Electrical Engineering")
FUND_SERIES = [
    ROMAN_NUMERALS,
    [f"Series {number}" for number in range(101, 113)],
    [f"{year}-{number}" for year in range(2015, 2019) for number in (1, 2, 3)],
    split_terms("II, II-A, II-B, III, III-A, III-B"),
    split_terms("Onshore, Offshore, Master, Feeder"),
    split_terms("Class A, Class B, Class C, Class I"),
]

use_nickname = variations.create_substitution("""William=Bill, Robert=Bob, Richard=Rick, James=Jim, Michael=Mike,
    Thomas=Tom, Joseph=Joe, Elizabeth=Liz, Jennifer=Jen, Margaret=Peggy, Katherine=Kate, Christopher=Chris, Daniel=Dan,
    Matthew=Matt, Anthony=Tony, David=Dave, Steven=Steve, Susan=Sue, Rebecca=Becky, Andrew=Andy, Kimberly=Kim""")
respell_legal_form = variations.create_substitution(
    "Inc=Incorporated, Corp=Corporation, Co=Company, Ltd=Limited, LLC=L.L.C., LP=L.P."
)
add_title = variations.create_template_edit("Dr. {}", "Prof. {}", "{}, PhD", "{}, MD", "{} Esq.")


def _create_list(entities: Iterator[Record], headers: str, rng: Sampler, *edits: tuple) -> Scenario:
    """Return a scenario whose duplicates are `edits` of the name."""
    column = Column(headers, field="name")
    return Scenario(entities, lambda entity: {"name": rng.apply_edits(entity["name"], *edits)}, [column])


def _drop_legal_form(name: str, rng: Sampler) -> str:
    return LEGAL_FORM_PATTERN.sub("", name)


def _sort_distinct(table: pl.DataFrame) -> pl.DataFrame:
    """Keep one name per normalized key, because such names are distinct only by accident."""
    keyed = table.select("name", key=pn.normalize("name", "companies")).filter(pl.col("key") != "")
    return keyed.sort("key", "name").unique("key", keep="first", maintain_order=True)


COMPANY_EDITS = [
    (0.3, _drop_legal_form),
    (0.3, respell_legal_form),
    (0.35, abbreviate_company),
    (0.25, misspell_word),
    (0.3, strip_punctuation),
    (0.25, change_case),
]


def build_company_names(rng: Sampler) -> Scenario:
    companies = read_companies(rng.data_directory).filter(pl.col("key") != "")
    if rng.draw_boolean(0.5):
        companies = companies.with_columns(pl.col("name").str.to_titlecase())
    edits = [(0.04, variations.toggle_article), *COMPANY_EDITS]
    return _create_list(generate_slices(companies, rng), "name company issuer employer", rng, *edits)


def build_place_names(rng: Sampler) -> Scenario:
    if rng.draw_boolean(0.3):
        places = read_table(rng.data_directory, "communes").filter(is_arrondissement=False)
    else:
        places = select_regions(read_table(rng.data_directory, "geonames_cities500"), "country", rng)
    edits = [(0.08, transliterate_name), *NAME_EDITS, (0.08, add_place_type)]
    return _create_list(generate_slices(_sort_distinct(places), rng), "name city place town", rng, *edits)


def build_surnames(rng: Sampler) -> Scenario:
    census = read_table(rng.data_directory, "surnames_census2010")
    real_surnames = set(census["name"])
    surnames = _sort_distinct(census.sort("rank", "name").head(max(3000, rng.entity_count * rng.choice([2, 8]))))
    if rng.draw_boolean(0.7):
        surnames = surnames.with_columns(pl.col("name").str.to_titlecase())

    def misspell_surname(name: str, rng: Sampler) -> str:
        misspelt = misspell_word(name, rng)
        return name if misspelt.upper() in real_surnames else misspelt  # a real surname is another entity

    def split_prefix(name: str, rng: Sampler) -> str:
        return re.sub(r"(?i)^(mc|van(?=d)|de(?=l[aeo]))(?=\w{4})", r"\1 ", name)

    edits = [(0.5, misspell_surname), (0.5, split_prefix), (0.4, change_case)]
    return _create_list(generate_slices(surnames, rng), "name surname last_name family_name", rng, *edits)


def _generate_people(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    rare_surnames = read_table(rng.data_directory, "surnames_census2010")["name"].slice(2000, 60_000)
    middle_initial_rate = rng.choice([0.2, 0.6, 0.9])
    while True:
        size, varies_initial, is_rare = rng.draw_family_size(6), rng.draw_boolean(0.4), rng.draw_boolean(0.5)
        surname = rng.choice(rare_surnames).title() if is_rare else words.draw_surname()
        given_name = rng.choice(words.given_names)
        for index, letter in enumerate(rng.sample("ABCDEFGHJKLMPRSTW", size)):
            shares_given_name = size > 1 and varies_initial
            if not shares_given_name:
                given_name = rng.choice(words.given_names)
            initial = f"{letter}." if shares_given_name or rng.draw_boolean(middle_initial_rate) else ""
            person = {"given_name": given_name, "initial": initial, "surname": surname}
            person |= {"name": " ".join(filter(None, person.values())), "can_shorten": "yes" * (is_rare and size == 1)}
            yield person | {"key": given_name + surname + (initial if shares_given_name and index else "")}


def build_person_names(rng: Sampler) -> Scenario:
    def corrupt_person(person: Record) -> Record:
        given_name, initial = rng.apply_edits(person["given_name"], (0.4, use_nickname)), person["initial"]
        if person["can_shorten"] and rng.draw_noise(0.3):
            given_name = f"{person['given_name'][0]}."
        elif person["can_shorten"] and rng.draw_noise(0.4):
            initial = ""
        template = rng.choice(["{1}, {0}", "{1}, {0}", "{1} {0}"]) if rng.draw_noise(0.35) else "{0} {1}"
        name = template.format(f"{given_name} {initial}".strip(), person["surname"])
        edits = [(0.2, misspell_word), (0.08, add_title), (0.3, variations.strip_accents), (0.2, strip_punctuation)]
        return {"name": rng.apply_edits(name, *edits, (0.2, change_case))}

    return Scenario(_generate_people(Vocabulary(rng), rng), corrupt_person, [Column("name full_name person author")])


def _generate_addresses(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    has_city, unit_word = rng.draw_boolean(0.6), {"US": "Apt", "GB": "Flat"}.get(words.locale.country, "App.")
    while True:
        location, street, number = words.draw_location(), words.draw_street(), int(10 ** rng.uniform(0, 3.3))
        suffix = f", {location['city']} {location['postcode']}" * has_city
        has_units, step = rng.draw_boolean(0.35), rng.choice([1, 2, 2, 10])
        for index in range(rng.draw_family_size(20)):
            house_number = number if has_units else number + step * index
            address = words.locale.address_template.format(number=house_number, street=street)
            address += f", {unit_word} {1 + index // 2}{'AB'[index % 2]}" * has_units
            yield {"key": address, "name": address + suffix}


def build_addresses(rng: Sampler) -> Scenario:
    edits = [(0.55, variations.abbreviate_address), (0.2, misspell_word), (0.35, strip_punctuation), (0.3, change_case)]
    return _create_list(_generate_addresses(Vocabulary(rng), rng), "address street_address", rng, *edits)


def _generate_codes(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    prefixes = [words.draw_letters(rng.randint(2, 4)) for _ in range(rng.choice([8, 40, 300]))]
    template = rng.choice(["{0}-{1}-{2}", "{0}-{1}{2}", "{0} {1}/{2}", "{1}.{0}.{2}"])
    while True:
        prefix, number, suffix = rng.choice(prefixes), rng.randrange(100, 99_000), words.draw_letters(1)
        step = rng.choice([0, 1, 1, 10, 100])
        for index in range(rng.draw_family_size(15)):
            code = template.format(prefix, number + step * index, suffix if step else words.draw_letters(1))
            yield {"key": code, "name": code}


def build_product_codes(rng: Sampler) -> Scenario:
    edits = [(0.7, variations.change_separators), (0.3, change_case)]
    return _create_list(_generate_codes(Vocabulary(rng), rng), "part_number sku code", rng, *edits)


def _generate_funds(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    while True:
        sponsor = rng.choice([words.draw_surname(), words.draw_invented_word(), rng.choice(words.town_names)])
        legal_form = rng.choice([", L.P.", " LP", " LLC", " Ltd", ""])
        for strategy in rng.sample(STRATEGIES, rng.choice([1, 1, 2, 3])):
            for series in rng.choice(FUND_SERIES)[: rng.draw_family_size(6) * rng.choice([1, 2])]:
                name = f"{sponsor} {strategy} {series}"
                yield {"key": name, "name": name + legal_form}


def build_fund_series(rng: Sampler) -> Scenario:
    funds = _generate_funds(Vocabulary(rng, "en_US en_GB"), rng)
    respell_series = variations.create_substitution("II=2, III=3, IV=4, Series=Ser., Class=Cl, Fund=Fd")
    return _create_list(funds, "name fund fund_name", rng, (0.15, respell_series), *COMPANY_EDITS)


def _generate_institutions(rng: Sampler) -> Iterator[Record]:
    towns = read_table(rng.data_directory, "geonames_cities500").filter(pl.col("population") > 10_000)
    founders = pn.datasets.surnames()["name"].head(5_000).str.to_titlecase().to_list()
    for town, country in (
        towns.select("name", "country").sample(fraction=1, shuffle=True, seed=rng.randrange(1000)).rows()
    ):
        for template in rng.sample(INSTITUTION_TEMPLATES, rng.draw_family_size(3)):
            name = template.format(town=town, founder=rng.choice(founders))
            yield {"key": name, "name": name, "town": town, "country": country}


def build_institutions(rng: Sampler) -> Scenario:
    """Free-text mentions of institutions, which add a department before the name and a location after it."""
    abbreviate = variations.create_substitution("University=Univ., Institute=Inst., Department=Dept., Center=Ctr")

    def corrupt(entity: Record) -> Record:
        unit = f"{rng.choice(UNIT_TYPES)} of {rng.choice(SUBJECTS)}"
        parts = [(0.5, unit), (1, entity["name"]), (0.5, entity["town"]), (0.4, entity["country"])]
        mention = ", ".join(part for probability, part in parts if rng.draw_boolean(probability))
        return {"name": rng.apply_edits(mention, (0.2, abbreviate), (0.1, misspell_word))}

    return Scenario(_generate_institutions(rng), corrupt, [Column("institution employer name", field="name")])


SIMULATORS = create_simulators(
    company_names=build_company_names,
    place_names=build_place_names,
    surnames=build_surnames,
    person_names=build_person_names,
    street_addresses=build_addresses,
    product_codes=build_product_codes,
    fund_series=build_fund_series,
    institutions=build_institutions,
)

"""Names, words and addresses of one locale, for the simulators to compose entities from."""

import string
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
from faker import Faker

import paronym as pn
from simulation.assembly import Record, Sampler
from simulation.variations import split_terms

ROMAN_NUMERALS = split_terms("I, II, III, IV, V, VI, VII, VIII, IX, X, XI, XII")
WORD_PREFIXES = split_terms("""Ac, Al, Am, Ar, Bel, Bio, Bri, Cal, Cor, Dal, Dyn, El, Ever, Fal, Flex, Gen, Hal, Hy, In,
    Jov, Kel, Kin, Lum, Mar, Med, Nex, Nov, Om, Or, Pal, Pro, Quin, Ren, Sol, Syn, Tal, Tri, Ul, Val, Ver, Wes, Zen""")
WORD_INFIXES = split_terms(", , , a, i, o, ar, en, il, or, ta, ve")
WORD_SUFFIXES = split_terms("co, tex, ra, via, gen, lis, max, tron, dex, na, ris, ton, line, sys, da, mont, x, lux")


class Locale(NamedTuple):
    country: str
    legal_forms: list[str]
    street_templates: list[str]
    address_template: str
    unit_word: str


LOCALES = {
    "en_US": Locale(
        "US",
        split_terms("Inc., Inc, LLC, Corp., Corporation, Co., Company, Incorporated, L.L.C., Ltd."),
        split_terms("{} Street, {} Avenue, {} Road, North {} Street, West {} Avenue, {} Boulevard, {} Drive, {} Lane"),
        "{number} {street}",
        "Suite",
    ),
    "en_GB": Locale(
        "GB",
        split_terms("Ltd, Limited, Ltd., PLC, LLP, & Co"),
        split_terms("{} Street, {} Road, {} Lane, {} Close, {} Place, {} Court"),
        "{number} {street}",
        "Unit",
    ),
    "de_DE": Locale(
        "DE",
        split_terms("GmbH, AG, GmbH & Co. KG, KG, e.K., OHG"),
        split_terms("{}-Straße, {}straße, {}weg, {}platz, {}allee"),
        "{street} {number}",
        "Haus",
    ),
    "fr_FR": Locale(
        "FR",
        split_terms("SARL, SA, SAS, S.A., S.A.R.L., EURL"),
        split_terms("rue {}, avenue {}, boulevard {}, place {}, chemin {}"),
        "{number} {street}",
        "Bât.",
    ),
    "es_ES": Locale(
        "ES",
        split_terms("S.L., SL, S.A., SA, S.L.U."),
        split_terms("Calle {}, Avenida {}, Plaza {}, Paseo de {}"),
        "{street}, {number}",
        "Piso",
    ),
}


@cache
def read_table(data_directory: Path, name: str) -> pl.DataFrame:
    return pl.read_parquet(data_directory / f"{name}.parquet")


@cache
def read_companies(data_directory: Path) -> pl.DataFrame:
    """Return sorted SEC names and their normalized `key`; requiring a legal form excludes individual filers."""
    companies = read_table(data_directory, "companies_sec").filter(pn.legal_form("name").is_not_null())
    return companies.with_columns(key=pn.normalize("name", "companies")).sort("key", "name")


class Vocabulary:
    """Draws values for one locale; `locale_names` lists the candidates, with repeats as weights."""

    def __init__(self, rng: Sampler, locale_names: str = "en_US en_US en_US en_GB de_DE fr_FR es_ES") -> None:
        locale_name = rng.choice(locale_names.split())
        self.rng = rng
        self.locale = LOCALES[locale_name]
        self.faker = Faker(locale_name)
        self.faker.seed_instance(rng.getrandbits(32))
        # Pools keep Faker's frequencies and are much faster to draw from.
        self.given_names = [self.faker.first_name() for _ in range(1000)]
        self.surnames = [self.faker.last_name() for _ in range(2000)]
        english = Faker("en_US")
        self.nouns = [word.title() for word in english.get_words_list("noun")]
        self.adjectives = [word.title() for word in english.get_words_list("adjective")]
        towns = read_table(rng.data_directory, "geonames_cities500").filter(country=self.locale.country)
        self.town_names = towns.sort("population", "geonameid", descending=True)["name"].head(3000).to_list()
        self.cities = [self._create_city(name) for name in rng.sample(self.town_names[:400], rng.choice([2, 20, 300]))]

    def _create_city(self, name: str) -> tuple[str, list[str], str]:
        area_code = str(self.rng.randrange(201, 990))
        prefix = self.faker.postcode()[:-2]
        postcodes = [prefix + self.faker.postcode()[-2:] for _ in range(12)]
        return name, postcodes, area_code if self.locale.country == "US" else f"0{area_code}"

    def draw_surname(self) -> str:
        return self.rng.choice(self.surnames)

    def draw_person(self) -> str:
        return f"{self.rng.choice(self.given_names)} {self.draw_surname()}"

    def draw_phrase(self) -> str:
        return f"{self.rng.choice(self.adjectives)} {self.rng.choice(self.nouns)}"

    def draw_invented_word(self) -> str:
        return "".join(map(self.rng.choice, (WORD_PREFIXES, WORD_INFIXES, WORD_SUFFIXES)))

    def draw_letters(self, length: int) -> str:
        return "".join(self.rng.choices(string.ascii_uppercase, k=length))

    def draw_street(self) -> str:
        return self.rng.choice(self.locale.street_templates).format(self.draw_surname())

    def draw_address(self) -> str:
        number = int(10 ** self.rng.uniform(0.3, 4 if self.locale.country == "US" else 2.3))
        return self.locale.address_template.format(number=number, street=self.draw_street())

    def draw_phone(self, area_code: str) -> str:
        return f"{area_code}-{self.rng.randrange(200, 1000)}-{self.rng.randrange(10_000):04}"

    def draw_location(self) -> Record:
        city, postcodes, area_code = self.cities[int(len(self.cities) * self.rng.random() ** 2)]
        location = {"address": self.draw_address(), "city": city, "postcode": self.rng.choice(postcodes)}
        return location | {"phone": self.draw_phone(area_code), "area_code": area_code}

"""The fields of a simulated person, and the functions that format them as rows of different files.

A formatter draws its format variants for every row, so that the format does not reveal which rows are duplicates.
"""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from anyascii import anyascii

type Row = dict[str, str | int | float | date | None]

FIRST_RECORD_DATE = date(2021, 1, 1)
PLACEHOLDERS = ("unknown", "n/a", "N/A", "-", "none")


class Address(NamedTuple):
    number: int
    unit: str  # Empty for a house.
    street: str
    postcode: str
    town: str
    county: str


class Employer(NamedTuple):
    name: str
    domain: str
    phone: str
    email_template: str


@dataclass(slots=True)
class Person:
    """The values of one record of a person, before formatting."""

    entity: int
    is_female: bool
    given_name: str
    middle_name: str
    family_name: str
    maternal_name: str
    father_name: str
    birth_date: date
    birthplace: str
    address: Address
    landline: str
    mobile: str
    identifier: str  # 12 digits.
    employer: Employer
    job_title: str
    email: str = ""
    work_email: str = ""
    suffix: str = ""
    role: str = "Head"
    record_date: date = FIRST_RECORD_DATE

    @property
    def age(self) -> int:
        return max(0, int((self.record_date - self.birth_date).days / 365.25))

    @property
    def is_in_right_table(self) -> bool:
        return self.record_date > FIRST_RECORD_DATE


def join_words(*words: str) -> str:
    return " ".join(word for word in words if word)


def choose_phone(person: Person, rng: random.Random) -> str:
    return person.landline if person.landline and rng.random() < 0.4 else person.mobile


def misreport_age(age: int, rng: random.Random) -> int:
    """Add an error to `age`; adults also round to a multiple of 5 (age heaping)."""
    if age > 22 and rng.random() < 0.25:
        return 5 * round(age / 5)
    return max(0, round(rng.gauss(age, 0.4 + age / 40)))


def format_german_patient(person: Person, rng: random.Random) -> Row:
    address = person.address
    street = address.street.replace("straße", rng.choice(("straße", "straße", "str.", "strasse")))
    family_name = person.family_name
    if rng.random() < 0.1:
        family_name = family_name.translate(str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"}))
    return {
        "Vorname": person.given_name,
        "Nachname": family_name,
        "Geburtsdatum": f"{person.birth_date:%d.%m.%Y}",
        "Straße": f"{street} {address.number}",
        "PLZ": address.postcode,
        "Ort": address.town,
        "KVNR": chr(ord("A") + int(person.identifier[:3]) % 26) + person.identifier[3:],
    }


def format_french_member(person: Person, rng: random.Random) -> Row:
    address, phone = person.address, "0" + choose_phone(person, rng)
    digit_pairs = [phone[index : index + 2] for index in range(0, 10, 2)]
    family_name = person.family_name.upper()
    return {
        "Civilité": "Mme" if person.is_female else "M.",
        "Adhérent": f"{anyascii(family_name) if rng.random() < 0.5 else family_name} {person.given_name}",
        "Adresse": f"{address.number}{rng.choice(('', '', ','))} {address.street.replace('avenue', 'av.')}",
        "Commune": f"{address.postcode} {address.town.upper()}",
        "Tél.": rng.choice((" ".join(digit_pairs), ".".join(digit_pairs), phone, f"+33{phone[1:]}")),
        "Courriel": person.email,
    }


def format_mexican_enrollee(person: Person, rng: random.Random) -> Row:
    """Format a row; the right table is a legacy export in upper-case ASCII with another date format."""
    address = person.address
    row = {
        "nombre": join_words(person.given_name, person.middle_name),
        "ap_paterno": person.family_name,
        "ap_materno": person.maternal_name,
        "fec_nac": person.birth_date.strftime("%d/%m/%Y" if person.is_in_right_table else "%Y-%m-%d"),
        "sexo": "M" if person.is_female else "H",
        "domicilio": f"{address.street} {rng.choice(('', '#', 'No. '))}{address.number}",
        "municipio": address.town,
    }
    return {key: anyascii(value).upper() for key, value in row.items()} if person.is_in_right_table else dict(row)


def format_russian_client(person: Person, rng: random.Random) -> Row:
    address, phone, family_name = person.address, person.mobile, person.family_name
    if person.is_female and family_name.endswith(("ов", "ев", "ёв", "ин")):
        family_name += "а"
    stem = person.father_name.replace("Павел", "Павл").replace("лий", "льй").replace("ний", "ньй")
    stem = stem[:-1] + "е" if stem.endswith(("й", "ь")) else stem + "о"
    patronymic = stem.replace("Юри", "Юрь") + ("вна" if person.is_female else "вич")
    unit = address.unit and f", кв. {address.unit}"
    return {
        "ФИО": join_words(family_name, person.given_name, patronymic if rng.random() < 0.92 else ""),
        "Дата рождения": f"{person.birth_date:%d.%m.%Y}",
        "Адрес": f"{rng.choice(('г. ', ''))}{address.town}, {address.street}, д. {address.number}{unit}",
        "Телефон": rng.choice((f"+7{phone}", f"8{phone}", f"+7 ({phone[:3]}) {phone[3:6]}-{phone[6:8]}-{phone[8:]}")),
    }


def format_chinese_customer(person: Person, rng: random.Random) -> Row:
    # A resident ID is a region code, the birth date, a serial number that is odd for men, and a check character.
    region_code = 110101 + int.from_bytes(person.birthplace.encode()) % 43 * 10_000 + int(person.identifier[0])
    serial_number = int(person.identifier[-3:]) // 2 * 2 + (not person.is_female)
    digits = f"{region_code}{person.birth_date:%Y%m%d}{serial_number:03}"
    checksum = sum(int(digit) * 2 ** (17 - index) for index, digit in enumerate(digits))
    return {
        "姓名": person.family_name + person.given_name,
        "性别": "女" if person.is_female else "男",
        "手机号": rng.choice(("", "", "", "", "+86 ")) + person.mobile,
        "城市": person.address.town + rng.choice(("市", "市", "")),
        "身份证号": digits + "10X98765432"[checksum % 11] if rng.random() < 0.65 else None,
    }


def format_japanese_member(person: Person, rng: random.Random) -> Row:
    address, phone, born = person.address, "0" + choose_phone(person, rng), person.birth_date
    block = f"{address.number % 5 + 1}{rng.choice(('-', '丁目'))}{address.number}{address.unit and '-'}{address.unit}"
    if rng.random() < 0.3:
        block = block.translate(str.maketrans("0123456789-", "０１２３４５６７８９－"))
    return {
        "氏名": person.family_name + rng.choice(("　", " ", "")) + person.given_name,
        "生年月日": f"{born:%Y/%m/%d}" if rng.random() < 0.85 else f"{born.year}年{born.month}月{born.day}日",
        "郵便番号": address.postcode,
        "住所": address.town + address.street + block,
        "電話番号": rng.choice((phone, f"{phone[:-8]}-{phone[-8:-4]}-{phone[-4:]}")),
    }


def format_indian_beneficiary(person: Person, rng: random.Random) -> Row:
    name = join_words(person.given_name, person.family_name if rng.random() < 0.8 else "")
    father_name = join_words(person.father_name, person.family_name if rng.random() < 0.6 else "")
    if rng.random() < 0.15:  # Another romanization.
        name = name.replace("aa", "a").replace("v", "w").replace("i", "ee", 1)
    return {
        "BEN_NM": name.upper(),
        "FTH_NM": join_words(rng.choice(("", "", "", "SHRI")), father_name.upper()),
        "VILL": person.address.town,
        "BLK": person.address.county,
        "AGE": str(misreport_age(person.age, rng)),
        "SEX": "F" if person.is_female else "M",
    }


def format_uk_contact(person: Person, rng: random.Random) -> Row:
    title = rng.choice(("Ms", "Mrs", "Miss")) if person.is_female else "Mr"
    title = "Dr" if person.identifier < "04" else title
    phone = rng.choice((person.employer.phone, person.mobile))
    return {
        "Contact": join_words(rng.choice((title, "")), person.given_name, person.family_name),
        "Account Name": person.employer.name + rng.choice((" Ltd", " Ltd", " Limited", "")),
        "Job Title": person.job_title,
        "Email": person.work_email if rng.random() < 0.9 else person.email,
        "Phone": f"{rng.choice(('0', '0', '+44 ', '+44 (0)'))}{phone[:4]} {phone[4:]}",
    }


def format_us_voter(person: Person, rng: random.Random) -> Row:
    address, parties = person.address, ("DEM", "REP", "UNA")
    party = rng.choice(parties) if rng.random() < 0.06 else parties[int(person.identifier[:4]) % 3]
    return {
        "last_name": person.family_name.upper(),
        "first_name": anyascii(person.given_name).upper(),
        "midl_name": anyascii(person.middle_name[: 1 if rng.random() < 0.2 else None]).upper(),
        "name_sufx_cd": person.suffix,
        "age": str(person.age),
        "sex_code": "F" if person.is_female else "M",
        "party_cd": party,
        "res_street_address": f"{address.number} {address.street}{address.unit and ' #'}{address.unit}".upper(),
        "zip_code": address.postcode,
        "county_desc": address.county.upper(),
    }


def format_census_entry(person: Person, rng: random.Random) -> Row:
    return {
        "pname": join_words(person.given_name, person.middle_name[:1] if rng.random() < 0.3 else ""),
        "sname": person.family_name,
        "age": str(misreport_age(person.age, rng)),
        "sex": "F" if person.is_female else "M",
        "relat": person.role,
        "bplace": person.birthplace if rng.random() < 0.85 else person.address.county,
        "parish": person.address.town,
    }


def format_dutch_order(person: Person, rng: random.Random) -> Row:
    address = person.address
    return {
        "klantnaam": f"{person.given_name} {person.family_name}",
        "email": person.email,
        "adres": f"{address.street} {address.number}{address.unit and '-'}{address.unit}",
        "postcode": address.postcode if rng.random() < 0.7 else address.postcode.replace(" ", ""),
        "plaats": address.town,
        "besteldatum": person.record_date + timedelta(rng.randrange(90)),
        "bedrag": round(rng.lognormvariate(3.6, 0.8), 2),
    }


def format_italian_resident(person: Person, rng: random.Random) -> Row:
    return {
        "cognome": person.family_name,
        "nome": person.given_name,
        "sesso": "F" if person.is_female else "M",
        "data_nascita": person.birth_date,
        "luogo_nascita": person.birthplace,
        "via": person.address.street,
        "civico": person.address.number,
        "comune": person.address.town,
        "telefono": choose_phone(person, rng),
    }


def format_sparse_lead(person: Person, rng: random.Random) -> Row:
    """Format a row in which about half of the cells are null and about 5% are placeholders."""
    phone, placeholder = choose_phone(person, rng), rng.choice(PLACEHOLDERS)
    phone = rng.choice((phone, f"({phone[:3]}) {phone[3:6]}-{phone[6:]}", f"+1{phone}"))
    cells = {  # The value, its placeholder, and the probability that the cell is not null.
        "fname": (person.given_name if rng.random() < 0.8 else person.given_name.lower(), placeholder, 0.85),
        "lname": (person.family_name, placeholder, 0.75),
        "email": (person.email, "noemail@example.com", 0.6),
        "ph1": (phone, "000-000-0000", 0.45),
        "dob": (person.birth_date.isoformat(), "1900-01-01", 0.3),
        "org": (person.employer.name, placeholder, 0.3),
        "city": (person.address.town, placeholder, 0.4),
        "zip": (person.address.postcode, "00000", 0.35),
    }
    return {
        column: (default if rng.random() < 0.1 else value) if rng.random() < fill_rate else None
        for column, (value, default, fill_rate) in cells.items()
    }

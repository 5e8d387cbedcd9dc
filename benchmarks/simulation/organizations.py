"""Supplier lists, and lists of sites compiled from several sources."""

from collections.abc import Iterator

from simulation import variations
from simulation.assembly import Column, Record, Sampler, Scenario, create_simulators
from simulation.corruption import add_typo
from simulation.variations import abbreviate_company, change_case, fold_text, misspell_word, split_terms
from simulation.vocabulary import ROMAN_NUMERALS, Vocabulary, read_companies

ENGLISH_TRADES = """Plumbing, Roofing, Electric, Manufacturing, Construction, Engineering, Insurance Services, Foods,
    Logistics, Medical Supply, Technologies, Property Management, Printing, Landscaping, Auto Parts, Consulting Group,
    Heating & Cooling, Laboratories, Industries, Distribution, Equipment Rental, Financial Services, Catering, Motors,
    Security Systems, Trucking, Packaging, Tool & Die, Growers Association, Dental, Steel, University Press, Media"""
TRADES = {
    "US": split_terms(ENGLISH_TRADES),
    "GB": split_terms(ENGLISH_TRADES),
    "DE": split_terms("Bau, Maschinenbau, Elektrotechnik, Spedition, Immobilien, Druck, Bäckerei, Sanitär, Autohaus"),
    "FR": split_terms("Transports, Bâtiment, Électricité, Immobilier, Conseil, Menuiserie, Imprimerie, Automobiles"),
    "ES": split_terms("Construcciones, Transportes, Asesores, Ingeniería, Alimentación, Talleres, Inmobiliaria"),
}
AFFILIATE_SUFFIXES = [
    [f"Fund {numeral}" for numeral in ROMAN_NUMERALS],
    split_terms("Onshore Fund, Offshore Fund, Master Fund"),
    split_terms(", Holdings, Leasing, Foundation, Real Estate"),
    split_terms("Europe, Asia, Canada, Mexico, Australia"),
]
# For each kind of site: the types that end a name, and the suffixes that some sources append.
SITE_KINDS = [
    ("Elementary School, Middle School, High School, Academy", "Pre-K, After School Program, Main Campus, (K-12)"),
    ("Child Care Center, Early Learning Center, Day Nursery, Preschool", "Head Start, Early Head Start, Full Day"),
    ("Medical Center, Dental Clinic, Pediatrics, Community Hospital", "Outpatient, Walk-In, Primary Care"),
    ("Hotel, Inn & Suites, Lodge, Resort, Hostel", "& Spa, Downtown, & Conference Center, (Adults Only)"),
    ("Grill, Cafe, Pizzeria, Bistro, Steak House, Sushi Bar, Bakery", "Restaurant, & Bar, Takeaway, & Catering"),
]
LOCATION_COLUMNS = [
    Column("address street address_1 addr"),
    Column("city town locality", 0.9, 0.1),
    Column("postcode zip postal_code", 0.75, 0.4),
]


def _draw_stem(words: Vocabulary, rng: Sampler) -> str:
    """Draw the distinctive part of a name."""
    surname = words.draw_surname()
    stems = [surname, surname, f"{surname} & {words.draw_surname()}", words.draw_person(), words.draw_invented_word()]
    stems += [rng.choice(words.town_names), words.draw_letters(3)]
    if words.locale.country in ("US", "GB"):
        stems += [words.draw_phrase(), f"{surname} Brothers", f"{rng.choice(words.nouns)} International"]
    return rng.choice(stems)


def _create_supplier(base_name: str, location: Record, words: Vocabulary, rng: Sampler) -> Record:
    legal_form = rng.choice(words.locale.legal_forms) if rng.draw_boolean(0.8) else ""
    contact, domain = words.draw_person(), f"{fold_text(base_name)[:22]}.com"
    return location | {
        "key": base_name + location["city"],
        "base_name": base_name,
        "name": f"{base_name} {legal_form}".strip(),
        "contact": contact,
        "email": f"{rng.choice(['info', 'sales', fold_text(contact)])}@{domain}",
        "website": f"www.{domain}",
        "tax_id": f"{rng.randrange(10, 99)}-{rng.randrange(10**7):07}",
    }


def _generate_suppliers(words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    trades, real_names = TRADES[words.locale.country], read_companies(rng.data_directory)["key"]
    real_name_rate = rng.choice([0, 0.2, 0.6]) if words.locale.country == "US" else 0

    def draw_name() -> str:
        if rng.draw_boolean(real_name_rate):
            return rng.choice(real_names).title()
        return f"{_draw_stem(words, rng)} {rng.choice(trades)}"

    while True:
        size, stem, location = rng.draw_family_size(12), _draw_stem(words, rng), words.draw_location()
        match rng.choice(["chain", "building", "stem", "affiliates"]) if size > 1 else "single":
            case "chain":
                head_office, shares_phone = _create_supplier(draw_name(), location, words, rng), rng.draw_boolean(0.3)
                for _ in range(size + 1):
                    branch = head_office | words.draw_location() | {"contact": words.draw_person(), "is_branch": "yes"}
                    # With a shared phone, a second branch in one city would be indistinguishable from a move.
                    branch["key"] = branch["base_name"] + branch["city" if shares_phone else "address"]
                    yield branch | ({"phone": location["phone"]} if shares_phone else {})
            case "stem":
                for trade in rng.sample(trades, min(size, 5)):
                    yield _create_supplier(f"{stem} {trade}", words.draw_location(), words, rng)
            case "affiliates":
                for suffix in rng.choice(AFFILIATE_SUFFIXES)[:size]:
                    affiliate = _create_supplier(f"{stem} {suffix}".strip(), location, words, rng)
                    yield affiliate | {"is_affiliate": "yes", "website": f"www.{fold_text(stem)}.com"}
            case _:
                for _ in range(size):
                    tenant = location | {"phone": words.draw_phone(location["area_code"])}
                    if rng.draw_boolean(0.5 if size > 1 else 0.15):
                        tenant["address"] += f", {words.locale.unit_word} {rng.randrange(1, 40)}"
                    yield _create_supplier(draw_name(), tenant, words, rng)


def _corrupt_location(entity: Record, words: Vocabulary, rng: Sampler) -> Record:
    address = entity["address"]
    if rng.draw_noise(0.3):
        address = address.partition(f", {words.locale.unit_word} ")[0]
    phone = words.draw_phone(entity["area_code"]) if rng.draw_noise(0.12) else entity["phone"]
    return {
        "address": rng.apply_edits(
            address, (0.45, variations.abbreviate_address), (0.1, misspell_word), (0.15, change_case)
        ),
        "city": rng.apply_edits(entity["city"], (0.04, misspell_word), (0.15, change_case)),
        "postcode": rng.apply_edits(entity["postcode"], (0.04, add_typo)),
        "phone": rng.apply_edits(phone, (0.03, add_typo), (0.4, variations.reformat_phone)),
    }


def _corrupt_supplier_name(entity: Record, words: Vocabulary, rng: Sampler) -> str:
    name, tokens = entity["name"], entity["base_name"].replace("& ", "").split()
    # Only the end of an affiliate's name identifies it, so it is never shortened.
    can_shorten = "is_affiliate" not in entity
    if can_shorten and len(tokens) > 2 and rng.draw_noise(0.06):
        name = "".join(token[0] for token in tokens).upper()
    elif can_shorten and len(tokens) > 2 and rng.draw_noise(0.15):
        name = entity["base_name"].rpartition(" ")[0].removesuffix(" &")
    elif rng.draw_noise(0.05):
        name = f"{name} {rng.choice(['dba', 'd/b/a', 't/a'])} {words.draw_phrase()}"
    elif rng.draw_noise(0.07):
        name = f"{entity['base_name']} {rng.choice(['Services', 'Group', '(old)', '- DO NOT USE', entity['city']])}"
    elif rng.draw_noise(0.5):
        name = entity["base_name"] + rng.choice(["", rng.choice([" ", ", "]) + rng.choice(words.locale.legal_forms)])
    return rng.apply_edits(
        name,
        (0.35, abbreviate_company),
        (0.05, variations.toggle_article),
        (0.2, misspell_word),
        (0.15, variations.strip_punctuation),
        (0.07 * can_shorten, variations.truncate_text),
        (0.2, change_case),
    )


def build_suppliers(rng: Sampler) -> Scenario:
    words, has_phone = Vocabulary(rng), rng.draw_boolean(0.8)

    def corrupt_supplier(entity: Record) -> Record:
        record = _corrupt_location(entity, words, rng) | {"name": _corrupt_supplier_name(entity, words, rng)}
        is_independent = "is_branch" not in entity and "is_affiliate" not in entity
        if is_independent and has_phone:  # the phone number is then the evidence for the match
            if rng.draw_noise(0.06):
                record |= {"address": words.draw_address(), "phone": entity["phone"]}
            elif rng.draw_noise(0.015):
                record |= {"name": None, "phone": entity["phone"]}
        if is_independent and record["name"] and rng.draw_noise(0.06):
            record |= {"address": None, "postcode": None}
        contact = words.draw_person() if rng.draw_noise(0.25) else entity["contact"]
        mailbox = fold_text(contact) if contact != entity["contact"] else entity["email"].partition("@")[0]
        return record | {
            "contact": rng.apply_edits(contact, (0.2, variations.reformat_person)),
            "email": f"{mailbox}@{entity['email'].partition('@')[2]}",
            "website": rng.choice(["www.", "", "https://www."]) + entity["website"].removeprefix("www."),
            "tax_id": rng.apply_edits(entity["tax_id"], (0.3, variations.change_separators), (0.03, add_typo)),
        }

    columns = [Column("name company supplier_name vendor customer account_name"), *LOCATION_COLUMNS]
    columns += [Column("phone telephone tel", has_phone, 0.4), Column("contact contact_person", 0.3, 0.5)]
    columns += [Column("email e_mail", 0.3, 0.6), Column("website url", 0.25, 0.6), Column("tax_id vat ein", 0.25, 0.6)]
    return Scenario(_generate_suppliers(words, rng), corrupt_supplier, columns)


def _generate_sites(site_types: list[str], words: Vocabulary, rng: Sampler) -> Iterator[Record]:
    while True:
        operator = f"{_draw_stem(words, rng)} {rng.choice(['Group', 'Community Services', 'Partners', 'Trust'])}"
        shared, shared_stem = words.draw_location(), _draw_stem(words, rng)
        relation, size = rng.choice(["operator", "operator", "stem", "building"]), rng.draw_family_size(15)
        for _ in range(size):
            location = words.draw_location()
            stem = f"Saint {rng.choice(words.given_names)}" if rng.draw_boolean(0.1) else _draw_stem(words, rng)
            if relation == "stem":
                stem = shared_stem
            elif relation == "building":
                location, operator = shared | {"phone": words.draw_phone(shared["area_code"])}, words.draw_phrase()
            elif rng.draw_boolean(0.25):
                location["phone"] = shared["phone"]
            site_type = rng.choice(site_types)
            name = f"{stem} {site_type}"
            site = {"key": name + location["city"], "name": name, "stem": stem, "type": site_type}
            yield location | site | {"operator": operator, "source": f"source_{rng.randrange(1, 7)}"}


def build_sites(rng: Sampler) -> Scenario:
    words = Vocabulary(rng, "en_US en_US en_GB")
    site_types, suffixes = map(split_terms, rng.choice(SITE_KINDS))

    def corrupt_site(entity: Record) -> Record:
        name, stem, operator = entity["name"], entity["stem"], entity["operator"]
        if rng.draw_noise(0.55):
            names = [
                f"{operator} - {name}",
                f"{operator} {stem}",
                f"{name} ({operator})",
                f"{entity['type']} at {stem}",
            ]
            names += [stem, f"{stem} {entity['type'].split()[-1]}", f"{name} {entity['city']}"]
            name = rng.choice(names)
        if rng.draw_noise(0.25):
            name += rng.choice([" ", " - ", " / "]) + rng.choice(suffixes)
        edits = [(0.3, abbreviate_company), (0.12, misspell_word), (0.06, variations.truncate_text), (0.3, change_case)]
        record = {"name": rng.apply_edits(name, *edits), "source": f"source_{rng.randrange(1, 7)}"}
        return _corrupt_location(entity, words, rng) | record

    columns = [Column("name site_name facility business_name"), *LOCATION_COLUMNS, Column("phone tel", 0.85, 0.5)]
    columns += [Column("type category", 0.3, 0.4), Column("operator agency", 0.15, 0.7), Column("source list", 0.15)]
    return Scenario(_generate_sites(site_types, words, rng), corrupt_site, columns)


SIMULATORS = create_simulators(suppliers=build_suppliers, sites=build_sites)

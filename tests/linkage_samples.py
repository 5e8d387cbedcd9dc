"""Seeded simulators of customers, suppliers and products for the record linkage tests. Every row is invented.

Each table has the column `entity`, which is equal for the rows of one entity and is never compared.
"""

import random
from datetime import date, timedelta
from functools import cache
from itertools import accumulate

import polars as pl
import pytest
from samples import add_typos, get_shared_path, mark_slow_except

import paronym as pn

LETTERS = "abcdefghijklmnopqrstuvwxyz"
FIRST_PLANTED_ENTITY = 1_000_000

# One planted group tests the priors. Thirty are enough to shift the estimated parameters.
with_group_counts = pytest.mark.parametrize("group_count", mark_slow_except([1, 30], [30]))


def split_words(text):
    return [word.replace("_", " ") for word in text.split()]


MALE_NAMES = split_words(
    "James Robert John Michael David William Richard Joseph Thomas Charles Christopher Daniel Matthew Anthony Mark "
    "Donald Steven Paul Andrew Joshua Kenneth Kevin Brian George Timothy Ronald Edward Jason Jeffrey Ryan Jacob Gary "
    "Nicholas Eric Jonathan Larry Justin Scott Brandon Benjamin Samuel Gregory Frank Patrick Raymond Dennis Tyler "
    "Aaron Jose Adam Nathan Henry Douglas Peter Kyle Ethan Walter Noah Carl Keith Roger Omar Luis Victor Hugo"
)
FEMALE_NAMES = split_words(
    "Mary Patricia Jennifer Linda Elizabeth Barbara Susan Jessica Sarah Karen Lisa Nancy Betty Margaret Sandra Ashley "
    "Kimberly Emily Donna Michelle Carol Amanda Dorothy Melissa Deborah Stephanie Rebecca Sharon Laura Cynthia "
    "Kathleen Amy Angela Shirley Anna Brenda Pamela Emma Nicole Helen Samantha Christine Rachel Janet Maria Heather "
    "Diane Ruth Julie Olivia Joyce Virginia Victoria Kelly Lauren Joan Evelyn Judith Megan Cheryl Hannah Priya Rosa"
)
GIVEN_NAMES = [name for names in zip(MALE_NAMES, FEMALE_NAMES, strict=False) for name in names]
CITIES = split_words(
    "Chicago Houston Phoenix Philadelphia San_Antonio San_Diego Dallas Austin Jacksonville Columbus Indianapolis "
    "Seattle Denver Nashville El_Paso Boston Portland Detroit Memphis Louisville Baltimore Milwaukee Albuquerque "
    "Tucson Fresno Sacramento Atlanta Omaha Raleigh Miami"
)
STREET_TYPES = {"Street": "St", "Avenue": "Ave", "Road": "Rd", "Drive": "Dr", "Lane": "Ln", "Court": "Ct"}
EMAIL_DOMAINS = ["mail.example", "post.example", "inbox.example", "web.example"]
TRADES = split_words(
    "Manufacturing Logistics Foods Tools Plastics Electric Consulting Printing Steel Packaging Engineering Freight "
    "Chemicals Textiles Software Roofing Plumbing Medical Paper Security"
)
LEGAL_FORMS = ["Inc", "LLC", "Corp", "Co", "Ltd"]
SIZES, CAPACITIES = ["S", "M", "L", "XL"], ["16GB", "32GB", "64GB", "128GB"]
PRODUCT_VARIANTS = {
    **dict.fromkeys(["Trail Jacket", "Running Shorts", "Wool Sweater", "Cycling Gloves"], SIZES),
    **dict.fromkeys(["Memory Card", "Music Player"], CAPACITIES),
    **{product: [""] for product in ["Desk Lamp", "Travel Mug", "Camping Stove", "Office Chair", "Garden Hose"]},
}
COLORS = ["Black", "Blue", "Red", "Green", "White", "Grey"]


@cache
def load_surnames():
    """Return the 5,000 commonest surnames of the census, and their cumulative counts."""
    surnames = pn.datasets.surnames().head(5_000)
    return surnames["name"].str.to_titlecase().to_list(), list(accumulate(surnames["count"]))


def draw_surname(rng):
    names, cumulative_counts = load_surnames()
    return rng.choices(names, cum_weights=cumulative_counts)[0]


def draw_zipf(rng, values, offset=10):
    return rng.choices(values, [1 / (rank + offset) for rank in range(len(values))])[0]


def draw_digits(rng, length):
    return "".join(rng.choices("0123456789", k=length))


def draw_phone(rng):
    return f"({rng.randrange(201, 990)}) {rng.randrange(200, 1_000)}-{draw_digits(rng, 4)}"


def draw_birth_date(rng, first_year=1940, last_year=2004):
    start = date(first_year, 1, 1)
    return (start + timedelta(rng.randrange((date(last_year, 12, 31) - start).days))).isoformat()


def draw_email(rng, given_name, family_name):
    mailbox = rng.choice([f"{given_name}.{family_name}", given_name[0] + family_name, given_name + family_name[0]])
    return f"{mailbox.lower()}{rng.randrange(100)}@{rng.choice(EMAIL_DOMAINS)}"


def draw_location(rng):
    city = draw_zipf(rng, CITIES, offset=3)
    street = f"{rng.choice(load_surnames()[0][:200])} {rng.choice(list(STREET_TYPES))}"
    postcode = str(10_000 + 2_900 * CITIES.index(city) + rng.randrange(12))
    return {"address": f"{rng.randrange(1, 3_000)} {street}", "city": city, "postcode": postcode}


def draw_person(rng, **values):
    """Draw a row with no null. `values` overrides cells, and the email address derives from the resulting name."""
    name = {"first_name": draw_zipf(rng, GIVEN_NAMES), "last_name": draw_surname(rng)}
    name = {column: values.get(column, value) for column, value in name.items()}
    details = {"dob": draw_birth_date(rng), "email": draw_email(rng, *name.values()), "phone": draw_phone(rng)}
    return name | details | draw_location(rng) | values


def draw_relative(rng, person, **values):
    """Draw another member of the household of `person`, with the same family name, address and phone."""
    shared = {column: person[column] for column in ("last_name", "phone", "address", "city", "postcode")}
    return draw_person(rng, **shared | values)


def add_typo(rng, text):
    """Apply one edit to a letter of `text`, other than the first letter of a word."""
    words = text.split()
    index = max(range(len(words)), key=lambda index: len(words[index]) * words[index].isalpha())
    words[index] = words[index][0] + add_typos(rng, words[index][1:], LETTERS, 1)
    return " ".join(words)


def draw_reentered_person(rng, person):
    """Draw a second row of `person`, with the changes that a second registration brings."""
    street, street_type = person["address"].rsplit(" ", 1)
    changes = [
        (0.15, {"first_name": add_typo(rng, person["first_name"])}),
        (0.15, {"last_name": add_typo(rng, person["last_name"])}),
        (0.3, {"address": f"{street} {STREET_TYPES[street_type]}"}),
        (0.1, draw_location(rng)),
        (0.2, {"email": draw_email(rng, person["first_name"], person["last_name"])}),
        (0.2, {"phone": draw_phone(rng)}),
    ]
    return person | {column: value for rate, cells in changes if rng.random() < rate for column, value in cells.items()}


def build_table(rng, entities, draw_duplicate, duplicate_share, null_rates):
    """Number `entities`, add a second row for `duplicate_share` of them, set cells to null and shuffle the rows."""
    rows = [row | {"entity": entity} for entity, row in enumerate(entities)]
    rows += [draw_duplicate(rng, row) for row in rng.sample(rows, round(duplicate_share * len(rows)))]
    rows = [row | {column: None for column, rate in null_rates.items() if rng.random() < rate} for row in rows]
    rng.shuffle(rows)
    return pl.DataFrame(rows, infer_schema_length=None)


@cache
def simulate_customers(count=600, *, has_households=False, duplicate_share=0.05, seed=0):
    """Simulate `count` people. With `has_households`, half of the addresses have from two to four residents."""
    rng, people = random.Random(seed), []
    while len(people) < count:
        person = draw_person(rng)
        relative_count = rng.choice([0, 0, 0, 1, 1, 3]) if has_households else 0
        given_names = rng.sample([name for name in GIVEN_NAMES if name != person["first_name"]], relative_count)
        people += [person, *(draw_relative(rng, person, first_name=name) for name in given_names)]
    null_rates = {"dob": 0.1, "email": 0.2, "phone": 0.15, "postcode": 0.05}
    return build_table(rng, people[:count], draw_reentered_person, duplicate_share, null_rates)


def draw_supplier(rng, **values):
    stem = " ".join(rng.sample(load_surnames()[0], rng.choice([1, 1, 2])))
    name = f"{stem} {rng.choice(TRADES)} {rng.choice(LEGAL_FORMS)}"
    contact = f"{draw_zipf(rng, GIVEN_NAMES)} {draw_surname(rng)}"
    return {"name": name, "contact": contact, **draw_location(rng)} | values


def draw_reentered_supplier(rng, supplier):
    name = supplier["name"]
    name = rng.choice([name.upper(), name.rsplit(" ", 1)[0], add_typo(rng, name)])
    return supplier | {"name": name} | ({"contact": draw_supplier(rng)["contact"]} if rng.random() < 0.3 else {})


@cache
def simulate_suppliers(count=500, *, duplicate_share=0.05, seed=0):
    rng = random.Random(seed)
    suppliers = [draw_supplier(rng) for _ in range(count)]
    return build_table(rng, suppliers, draw_reentered_supplier, duplicate_share, {"contact": 0.15, "address": 0.1})


def draw_product_line(rng, product):
    """Draw a row whose title lacks the color and size."""
    brand, line = rng.choice(load_surnames()[0][300:330]), rng.choice(load_surnames()[0][1_000:])
    return {"title": f"{brand} {line} {product}", "brand": brand, "price": rng.randrange(5, 200) + 0.99}


def draw_relisted_product(rng, product):
    title = product["title"]
    title = rng.choice([title.upper(), add_typo(rng, title), f"{title} - New", title.split(" ", 1)[1]])
    return product | {"title": title, "price": product["price"] - rng.choice([0, 0, 1, 2])}


@cache
def simulate_products(count=500, *, duplicate_share=0.05, seed=0):
    """Simulate a catalogue, in which the colors and sizes of one product line are distinct entities with one price."""
    rng, products = random.Random(seed), []
    while len(products) < count:
        product, variants = rng.choice(list(PRODUCT_VARIANTS.items()))
        line = draw_product_line(rng, product)
        for color in rng.sample(COLORS, rng.randint(1, 3)):
            sizes = rng.sample(variants, rng.randint(1, len(variants)))
            products += [line | {"title": f"{line['title']} {color} {size}".strip()} for size in sizes]
    return build_table(rng, products[:count], draw_relisted_product, duplicate_share, {"brand": 0.05})


def append_groups(table, draw_group, group_count):
    """Append `group_count` lists of rows from `draw_group(rng)`. Return the table and the indices of each list."""
    rng, rows, groups = random.Random(99), [], []
    for index in range(group_count):
        group = draw_group(rng)
        groups.append([table.height + len(rows) + offset for offset in range(len(group))])
        rows += [row | {"entity": FIRST_PLANTED_ENTITY + index} for row in group]
    return pl.concat([table, pl.DataFrame(rows, infer_schema_length=None)], how="diagonal_relaxed"), groups


def split_sides(table):
    """Return a left table with the repeated rows and 50 rows that match nothing, and a right table with the others."""
    is_unmatched = pl.col("entity").is_in(table.filter(pl.col("entity").is_unique())["entity"].head(50).implode())
    is_left = ~pl.col("entity").is_first_distinct() | is_unmatched
    return table.filter(is_left), table.filter(~is_left)


def read_labeled_table(name):
    return pl.read_parquet(get_shared_path(f"data/linkage/{name}_left.parquet"))


def get_compared_columns(table):
    return [column for column in table.columns if column not in ("entity", "row")]


def dedupe_table(table, **options):
    return pn.dedupe(table, on=get_compared_columns(table), **options)


def find_pairs(table, groups, *, is_merged):
    """Return the rows of the planted pairs that `pn.dedupe` merges, or of those that it does not."""
    result = dedupe_table(table)
    return [result[group].rows() for group in groups if (result["cluster"][group].n_unique() == 1) == is_merged]


def compute_scores(table, **options):
    return pn.precision_recall(dedupe_table(table, **options), truth="entity")


def get_partition(result, key="row"):
    """Return the clusters of `result` as sets of its column `key`, so that their numbering does not matter."""
    return {frozenset(rows) for rows in result.group_by("cluster").agg(key)[key].to_list()}


def replace_headers(table):
    """Rename the compared columns to c0, c1 and so on."""
    return table.rename({column: f"c{index}" for index, column in enumerate(get_compared_columns(table))})


def add_random_columns(table, draw_functions):
    """Add a column for each function. Every row gets its own draw, so the columns have no evidence."""
    rng = random.Random(7)
    columns = {f"x{index}": [draw(rng) for _ in range(table.height)] for index, draw in enumerate(draw_functions)}
    return table.hstack(pl.DataFrame(columns))

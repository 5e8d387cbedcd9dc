"""Product catalogues, in which every variant of a product is a distinct entity."""

import itertools
import random
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import polars as pl
from faker import Faker

from simulation import variations
from simulation.assembly import Column, Record, Sampler, Scenario, create_simulators
from simulation.corruption import Task
from simulation.variations import change_case, change_separators, misspell_word, split_terms
from simulation.vocabulary import Vocabulary

COLOURS = "Black, White, Navy, Red, Grey, Light Blue, Dark Blue, Olive, Silver, Pink"


class Domain(NamedTuple):
    """Comma-separated vocabularies of one kind of catalogue."""

    categories: str
    features: str
    variant_axes: list[str]
    typical_price: float
    has_model_number: bool = False


DOMAINS = {
    "clothing": Domain(
        "T-Shirt, Hoodie, Jeans, Rain Jacket, Polo Shirt, Sweater, Shorts, Fleece Vest, Chinos, Running Tights",
        "Cotton, Slim Fit, Lightweight, Stretch, Organic, Relaxed Fit, Breathable, Machine Washable",
        ["Men's, Women's, Kids", COLOURS, "XS, S, M, L, XL, XXL"],
        40,
    ),
    "electronics": Domain(
        "Laptop, Tablet, Smartphone, External SSD, Media Player, Memory Card, Action Camera, E-Reader, Flash Drive",
        "Wireless, Portable, USB-C, High Speed, Compact, Bluetooth, Shock Resistant, Energy Saving",
        ["16GB, 32GB, 64GB, 128GB, 256GB, 512GB, 1TB", COLOURS],
        200,
        has_model_number=True,
    ),
    "groceries": Domain(
        "Yogurt Drink, Sparkling Water, Iced Tea, Juice, Protein Shake, Syrup, Soda, Ice Cream, Smoothie, Oat Milk",
        "Natural, Gluten Free, Premium, Vegan, Chilled, No Preservatives, Recyclable Bottle",
        [
            "Vanilla, Strawberry, Lemon, Lemon Lime, Peach, Mango, Cherry, Original, Raspberry, Chocolate",
            "250ml, 330ml, 500ml, 750ml, 1L, 1.5L, 2L, 12oz",
            "Single, 4 Pack, 6 Pack, 12 Pack, 24 Pack",
        ],
        4,
    ),
    "drugs": Domain(
        """Ibuprofen, Amoxicillin, Metformin, Atorvastatin, Lisinopril, Omeprazole, Sertraline, Prednisone, Losartan,
        Prednisolone, Hydroxyzine, Hydralazine, Cetirizine, Naproxen, Gabapentin, Amlodipine, Simvastatin""",
        "Oral, USP, Rx Only, Blister, Film Coated",
        [
            "2.5mg, 5mg, 10mg, 20mg, 25mg, 50mg, 100mg, 250mg, 500mg",
            "Tablets, Capsules, Extended Release Tablets",
            "14 Count, 28 Count, 30 Count, 90 Count, 100 Count",
        ],
        18,
    ),
    "parts": Domain(
        "Hex Bolt, Socket Screw, Carriage Bolt, Threaded Rod, Anchor, Set Screw, Eye Bolt, Clevis Pin, Spacer",
        "Heavy Duty, Metric, Industrial, Corrosion Resistant, Precision, Coarse Thread",
        ["M3, M4, M5, M6, M8, M10, M12", "x 10mm, x 12mm, x 16mm, x 20mm, x 100mm", "Stainless Steel, Zinc, Brass"],
        7,
        has_model_number=True,
    ),
    "wine": Domain(
        "Cabernet Sauvignon, Sauvignon Blanc, Pinot Noir, Pinot Gris, Chardonnay, Merlot, Rosé, Syrah, Riesling",
        "Dry, Estate Bottled, Oak Aged, Full Bodied, Fruity, Award Winning",
        [", ".join(map(str, range(2012, 2024))), "750ml, 375ml, 1.5L"],
        22,
    ),
}
respell_terms = variations.create_substitution("""Grey=Gray, Black=Blk, White=Wht, Men's=Mens, Women's=Womens,
    T-Shirt=Tee, XL=X-Large, XXL=2XL, Pack=pk, Count=ct, Tablets=Tabs, Capsules=Caps, Extended Release=ER, 1L=1000ml,
    750ml=75cl, 500ml=0.5L, Stainless Steel=SS, Cabernet Sauvignon=Cab Sauv, Chocolate=Choc, Laptop=Notebook""")
add_marketing_words = variations.create_template_edit(
    "NEW {}", "{} - Free Shipping", "Genuine {}", "{} (Best Seller)", "{} | Sale", "{}, Retail Packaging"
)


def respace_units(text: str, rng: Sampler) -> str:
    return re.sub(r"(?<=\d)(ml|mg|mm|oz|GB|TB|L)\b", lambda match: f" {change_case(match[0], rng)}", text)


class Catalogue:
    """The entities and the duplicates of one domain."""

    def __init__(self, domain: Domain, rng: Sampler) -> None:
        self.domain, self.rng, self.words = domain, rng, Vocabulary(rng, "en_US en_US en_GB fr_FR")
        self.features, self.axes = split_terms(domain.features), list(map(split_terms, domain.variant_axes))
        draw_brand = [self.words.draw_invented_word, self.words.draw_surname]
        self.brands = [rng.choice(draw_brand)() for _ in range(3 + rng.entity_count // rng.choice([10, 40, 150]))]
        self.has_brand_column = rng.draw_boolean(0.7)
        self.has_brand_in_title = not self.has_brand_column or rng.draw_boolean(0.5)
        self.has_model_in_title = domain.has_model_number and rng.draw_boolean(0.7)
        self.has_stable_sku = rng.draw_boolean(0.5)  # otherwise a duplicate was entered under a new SKU
        self.separator = rng.choice([" ", " ", ", ", " - ", " / "])

    def _draw_variants(self) -> list[tuple[str, ...]]:
        """Draw one family's attribute combinations; neighbours in the list mostly differ in one attribute."""
        size = self.rng.draw_family_size(12) * self.rng.choice([1, 1, 2])
        values = [self.rng.sample(axis, min(len(axis), self.rng.randint(1, size))) for axis in self.axes]
        return list(itertools.islice(itertools.product(*values), size))

    def generate_entities(self) -> Iterator[Record]:
        rng, words, categories = self.rng, self.words, split_terms(self.domain.categories)
        while True:
            brand, category = rng.choice(self.brands), rng.choice(categories)
            line = rng.choice([words.draw_invented_word(), rng.choice(words.nouns), words.draw_phrase()])
            price, price_step = self.domain.typical_price * rng.lognormvariate(0, 0.6), rng.choice([0, 0, 0.15])
            prefix, number = words.draw_letters(rng.randint(1, 3)), rng.randrange(100, 9000)
            model_suffix, sku = rng.choice(["", "", words.draw_letters(1)]), rng.randrange(10**5, 10**7)
            description = f"{category} by {brand}. {', '.join(rng.sample(self.features, 3)).capitalize()}."
            variants = self._draw_variants()
            if self.has_model_in_title and rng.draw_boolean(0.4):  # only the model number differs
                variants = variants[:1] * len(variants)
            for index, variant in enumerate(variants):
                model = f"{prefix}-{number + index}{model_suffix}"
                entity = {"brand": brand, "line": line, "category": category, "variant": self.separator.join(variant)}
                entity |= {"model": model, "sku": f"{get_sku_prefix(brand)}-{sku + index}", "description": description}
                title = " ".join(self._list_title_parts(entity, self.has_brand_in_title))
                price_text = f"{int(price * (1 + price_step * index))}.99"
                yield entity | {"key": brand + title, "title": title, "price": price_text}

    def _list_title_parts(self, entity: Record, has_brand: bool) -> list[str]:
        parts = [entity["brand"]] * has_brand + [entity["line"]] + [entity["model"]] * self.has_model_in_title
        return [*parts, entity["category"], entity["variant"]]

    def corrupt_product(self, entity: Record) -> Record:
        rng = self.rng
        model = rng.apply_edits(entity["model"], (0.4, change_separators))
        is_brand_moved = self.has_brand_column and rng.draw_noise(0.25)
        parts = self._list_title_parts(entity | {"model": model}, self.has_brand_in_title != is_brand_moved)
        if rng.draw_noise(0.3):
            parts.insert(rng.randrange(len(parts)), parts.pop(rng.randrange(len(parts))))
        if rng.draw_noise(0.2):
            parts.insert(rng.randrange(1, len(parts) + 1), rng.choice(self.features))
        title = rng.apply_edits(
            " ".join(parts),
            (0.3, respell_terms),
            (0.35, respace_units),
            (0.15, add_marketing_words),
            (0.2, misspell_word),
            (0.15, variations.strip_punctuation),
            (0.2, change_case),
        )
        brand = rng.apply_edits(entity["brand"], (0.15, change_case), (0.04, misspell_word))
        price = float(entity["price"]) * (rng.lognormvariate(0, 0.1) if rng.draw_noise(0.55) else 1)
        sku = (
            entity["sku"] if self.has_stable_sku else f"{get_sku_prefix(entity['brand'])}-{rng.randrange(10**5, 10**7)}"
        )
        description = f"{', '.join(rng.sample(self.features, 2))} {entity['category'].lower()}"
        return {
            "title": title,
            "brand": None if is_brand_moved and not self.has_brand_in_title else brand,
            "model": model,
            "price": f"{price:.2f}",
            "sku": rng.apply_edits(sku, (0.2, change_separators)),
            "description": description if rng.draw_noise(0.5) else entity["description"],
        }


def get_sku_prefix(brand: str) -> str:
    return variations.fold_text(brand)[:3].upper()


def build_catalogue(domain: Domain, rng: Sampler) -> Scenario:
    catalogue = Catalogue(domain, rng)
    columns = [
        Column("title name product_name item"),
        Column("brand manufacturer maker", catalogue.has_brand_column, 0.3 * catalogue.has_brand_in_title),
        Column("price unit_price list_price", 0.8, 0.3),
        Column("model mpn model_number", 0.5 * domain.has_model_number, 0.5),
        Column("sku item_code", 0.3, 0.4),
        Column("category product_type", 0.4, 0.2),
        Column("description details", 0.25, 0.5),
    ]
    return Scenario(catalogue.generate_entities(), catalogue.corrupt_product, columns)


def list_in_two_shops(catalogue: pl.DataFrame, overlap: float, rng: random.Random) -> Task:
    """List the products of `catalogue` in two shops, which word their titles independently but quote model numbers."""
    title_column, filler_words = catalogue.columns[1], Faker().get_words_list()[:150]
    drop_rate, max_filler_count, code_rate = rng.uniform(0.05, 0.3), rng.randint(1, 5), rng.uniform(0.4, 1)
    codes = [
        f"{''.join(rng.sample('BCDFHKLMPSTVWX', 2))}-{rng.randrange(10, 9_999)}{rng.choice('BUW')}"
        for _ in catalogue["entity"]
    ]

    def reword_title(title: str, code: str) -> str:
        words = [word for word in title.split() if rng.random() > drop_rate]
        fillers = rng.choices(filler_words, [1 / (rank + 5) for rank in range(150)], k=rng.randint(0, max_filler_count))
        shop_code = [str(rng.randrange(10**4, 10**7))] * (rng.random() < 0.2)
        for word in fillers + shop_code + [change_separators(code, rng)] * (rng.random() < code_rate):
            words.insert(rng.randint(min(1, len(words)), len(words)), word)
        return " ".join(words)

    columns = [name for name in catalogue.columns if catalogue[name].n_unique() < 0.5 * catalogue.height]
    rows = catalogue.select("entity", title_column, *(name for name in columns if name != title_column))
    left, right = (
        rows.with_columns(pl.Series(title_column, list(map(reword_title, rows[title_column], codes, strict=True))))
        for _ in "ab"
    )
    shop = pl.Series([rng.choice([-1, 1]) * (rng.random() > overlap) for _ in codes])  # 0 for both.
    return Task(left.filter(shop <= 0), right.filter(shop >= 0))


SIMULATORS = create_simulators(**{name: partial(build_catalogue, domain) for name, domain in DOMAINS.items()})

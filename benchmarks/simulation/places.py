"""Gazetteers and points of interest, identified by a name with coordinates or a region."""

import itertools
import math
from collections.abc import Iterator

import polars as pl

from simulation import variations
from simulation.assembly import Column, Record, Sampler, Scenario, create_simulators
from simulation.variations import change_case, misspell_word, split_terms
from simulation.vocabulary import Vocabulary, read_table

METRES_PER_DEGREE = 111_320
NEIGHBOUR_TEMPLATES = [
    split_terms("Upper {}, Lower {}"),
    split_terms("North {}, South {}, East {}, West {}"),
    split_terms("Great {}, Little {}"),
    split_terms("New {}, {} Heights, {} Junction"),
]
FRENCH_NEIGHBOUR_TEMPLATES = [split_terms("{}-le-Haut, {}-le-Bas"), split_terms("{}-le-Grand, {}-le-Petit")]
POI_TYPES = split_terms("""Park, Museum, Library, Station, Bridge, Theatre, Market, Square, Church, Gallery, Cafe,
    Pharmacy, Hotel, Playground, Community Center, Memorial, Car Park, Post Office""")

abbreviate_place = variations.create_substitution("""Saint=St, Saint=St., Sainte=Ste, Mount=Mt, Fort=Ft, Santa=Sta.,
    Sankt=St., sur=s/, North=N., South=S., Center=Centre, Theatre=Theater, Station=Stn, Piazza=P.za, San=S.""")
transliterate_name = variations.create_substitution(
    "kh=h, ou=u, y=i, ya=ia, sh=sch, zh=j, ts=tz, w=v, ö=oe, ü=ue, ä=ae, ph=f, k=c", whole_words=False
)
add_place_type = variations.create_template_edit("{} (town)", "{} (village)", "{} (municipality)", "Town of {}")
NAME_EDITS = [
    (0.5, abbreviate_place),
    (0.4, variations.strip_accents),
    (0.25, variations.strip_punctuation),
    (0.15, misspell_word),
    (0.2, change_case),
]


def _shift_point(place: Record, distance_metres: float, rng: Sampler, decimals: int = 5) -> Record:
    """Return the coordinates at `distance_metres` from `place`, in a random direction."""
    latitude, bearing = float(place["lat"]), rng.uniform(0, math.tau)
    degrees = distance_metres / METRES_PER_DEGREE
    longitude = float(place["lon"]) + degrees * math.sin(bearing) / math.cos(math.radians(latitude))
    latitude += degrees * math.cos(bearing)
    return {"lat": f"{latitude:.{decimals}f}", "lon": f"{(longitude + 180) % 360 - 180:.{decimals}f}"}


def select_regions(places: pl.DataFrame, group_column: str, rng: Sampler) -> pl.DataFrame:
    """Select whole random groups until there are enough distinct names, so that real neighbours stay together."""
    name_counts = places.group_by(group_column).agg(pl.col("name").n_unique()).sort(group_column).rows()
    rng.shuffle(name_counts)
    groups, name_count = [], 0
    for group, group_name_count in name_counts:
        groups.append(group)
        name_count += group_name_count
        if name_count >= max(2000, 1.5 * rng.entity_count):
            break
    return places.filter(pl.col(group_column).is_in(groups))


def generate_slices(table: pl.DataFrame, rng: Sampler) -> Iterator[Record]:
    """Yield every row of a sorted `table` once, in shuffled slices of adjacent rows."""
    slices, start = [], 0
    while start < table.height:
        end = min(table.height, start + rng.draw_family_size(20))
        slices.append(range(start, end))
        start = end
    rng.shuffle(slices)
    for index in itertools.chain.from_iterable(slices):
        yield table.row(index, named=True)


def _generate_towns(towns: pl.DataFrame, templates: list[list[str]], rng: Sampler) -> Iterator[Record]:
    # Adjacent rows in name order are homonyms and similar names.
    for town in generate_slices(towns.cast(pl.String).sort("name", "lat", "lon"), rng):
        # Homonyms within one region are skipped: the source itself may have listed one town twice.
        yield town | {"key": f"{town['name']}{town['region']}"}
        if town["name"].isalpha() and rng.draw_boolean(rng.sibling_rate / 5):
            for template in rng.choice(templates):
                name = template.format(town["name"])
                neighbour = {"name": name, "key": f"{name}{town['region']}", "population": str(rng.randrange(50, 3000))}
                yield town | neighbour | _shift_point(town, rng.uniform(1000, 6000), rng)


def _build_gazetteer(towns: pl.DataFrame, templates: list[list[str]], rng: Sampler) -> Scenario:
    has_coordinates = rng.draw_boolean(0.75)
    has_region = not has_coordinates or rng.draw_boolean(0.5)
    jitter_metres, decimals = rng.choice([20, 200, 800, 2000]), rng.choice([2, 3, 4, 5])
    null_rate, transliteration_rate = rng.choice([0, 0.03, 0.15]), rng.choice([0.03, 0.25])

    def corrupt_town(town: Record) -> Record:
        name = rng.apply_edits(town["name"], (transliteration_rate, transliterate_name), *NAME_EDITS)
        if rng.draw_noise(0.15):
            name = rng.choice(["{}, {}", "{} ({})"]).format(name, town["region"])
        elif rng.draw_noise(0.08):
            name = add_place_type(name, rng)
        point = _shift_point(town, rng.expovariate(1 / jitter_metres), rng, rng.choice([decimals, 5]))
        if rng.draw_boolean(null_rate if has_region else null_rate / 5):
            point = {"lat": None, "lon": None}
        population = str(round(int(town["population"]) * rng.choice([1, rng.uniform(0.9, 1.1)])))
        region = rng.apply_edits(town["region"], (0.15, change_case), (0.2, variations.strip_accents))
        return point | {"name": name, "region": region, "population": population}

    columns = [Column("name place_name town locality"), Column("region province district", has_region)]
    columns += [Column("country", 0.3, 0.1), Column("population pop", 0.2, 0.4)]
    columns += [Column("lat latitude", has_coordinates), Column("lon longitude lng", has_coordinates)]
    return Scenario(_generate_towns(towns, templates, rng), corrupt_town, columns)


def build_world_towns(rng: Sampler) -> Scenario:
    towns = select_regions(read_table(rng.data_directory, "geonames_cities500"), "country", rng)
    # The source has only region codes, so a region is named after its largest town.
    region = pl.col("name").sort_by("population", "geonameid").last().over("country", "admin1")
    return _build_gazetteer(towns.with_columns(region=region), NEIGHBOUR_TEMPLATES, rng)


def build_communes(rng: Sampler) -> Scenario:
    communes = read_table(rng.data_directory, rng.choice(["communes", "communes_2016"])).filter(is_arrondissement=False)
    communes = select_regions(communes.drop_nulls("population"), "dept_code", rng)
    communes = communes.with_columns(region="dept_name", country=pl.lit("France"))
    return _build_gazetteer(communes, FRENCH_NEIGHBOUR_TEMPLATES, rng)


def _generate_real_points(rng: Sampler) -> Iterator[Record]:
    name = pl.col("name").str.split(";").list.first().str.replace_all("_", " ").str.replace(r" \(.*\)$", "")
    points = read_table(rng.data_directory, "tripbuilder_pois").with_columns(name)
    for point in generate_slices(points.cast(pl.String).sort("name", "city", "poi_id"), rng):
        yield point | {"key": point["name"] + point["city"], "category": point["name"].split()[0].lower()}


def _generate_invented_points(rng: Sampler) -> Iterator[Record]:
    words = Vocabulary(rng, "en_US en_GB")
    towns = read_table(rng.data_directory, "geonames_cities500").filter(country=words.locale.country)
    cities = rng.sample(towns.sort("population", "geonameid").tail(100).to_dicts(), rng.choice([1, 5, 40]))
    while True:
        city, size, is_chain = rng.choice(cities), rng.draw_family_size(8), rng.draw_boolean(0.3)
        centre = _shift_point(city, rng.expovariate(1 / 3000), rng)
        stem = rng.choice([words.draw_surname(), words.draw_person(), words.draw_phrase(), words.draw_street()])
        categories = [rng.choice(["Cafe", "Pharmacy", "Hotel"])] * size if is_chain else rng.sample(POI_TYPES, size)
        for index, category in enumerate(categories):
            # Branches share a name and are far apart; other siblings share a stem and are adjacent.
            point = _shift_point(centre, 1500 * index if is_chain else rng.uniform(10, 250), rng)
            name = f"{stem} {category}"
            key = f"{name}{city['name']}{index * is_chain}"
            yield point | {"key": key, "name": name, "city": city["name"], "category": category.lower()}


def build_points_of_interest(rng: Sampler) -> Scenario:
    real_points = _generate_real_points(rng) if rng.draw_boolean(0.4) else ()
    jitter_metres = rng.choice([5, 25, 80])

    def corrupt_point(point: Record) -> Record:
        name = point["name"]
        if rng.draw_noise(0.3):
            names = [f"{name}, {point['city']}", f"{name} ({point['city']})", f"{point['city']} {name}", f"The {name}"]
            name = rng.choice(names)
        coordinates = _shift_point(point, rng.expovariate(1 / jitter_metres), rng, rng.choice([3, 4, 5, 6]))
        category = rng.choice(["attraction", "landmark", "other"]) if rng.draw_noise(0.2) else point["category"]
        return coordinates | {"name": rng.apply_edits(name, *NAME_EDITS), "category": category}

    columns = [Column("name poi_name title"), Column("category type", 0.5, 0.3), Column("city town", 0.4, 0.2)]
    columns += [Column("lat latitude"), Column("lon longitude lng")]
    return Scenario(itertools.chain(real_points, _generate_invented_points(rng)), corrupt_point, columns)


SIMULATORS = create_simulators(
    world_towns=build_world_towns, communes=build_communes, points_of_interest=build_points_of_interest
)

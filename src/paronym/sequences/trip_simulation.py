"""Simulated trips among real Tuscan towns, with planted groups, for demos and benchmarks."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym import datasets
from paronym.errors import check_positive_int
from paronym.measures.geo import compute_great_circle_km, to_unit_vectors
from paronym.options import add_option_docs

ITINERARIES = {
    "art cities": ("Florence", "Florence", "Siena", "Florence"),
    "northern coast": ("Viareggio", "Pietrasanta", "Massa", "Carrara"),
    "southern coast": ("Grosseto", "Monte Argentario", "Porto Santo Stefano", "Grosseto"),
    "Elba": ("Piombino", "Portoferraio", "Portoferraio", "Piombino"),
    "eastern hills": ("Arezzo", "Sansepolcro", "Castiglion Fiorentino", "Arezzo"),
    "grand tour": ("Pisa", "Florence", "Siena", "Grosseto"),
    "cruise port": ("Livorno", "Pisa", "Cecina", "Livorno"),
    "spa towns": ("Lucca", "Montecatini-Terme", "Pistoia", "Montecatini-Terme"),
}
COUNTRIES = ("France", "Germany", "Italy", "Netherlands", "United Kingdom", "United States")
ITINERARY_PROBABILITIES = np.arange(12, 4, -1) / 68
TOWN_COUNT = 70  # The largest towns. Their codes are stored in 8 bits.
NEARBY_TOWN_COUNT = 6  # The candidate destinations of an excursion.
EXCURSION_PROBABILITY = 0.12
TRIP_BATCH_SIZE = 50_000


class _Region(NamedTuple):
    names: pl.Series
    stops: np.ndarray  # Each itinerary's towns.
    neighbors: np.ndarray  # Each town's nearest towns.


@add_option_docs
def simulate_trips(n: int = 5_000, *, length: int = 28, events: bool = False, seed: int = 0) -> pl.DataFrame:
    """Simulate trips among real Tuscan towns, in eight groups that clustering should recover.

    Each group follows an itinerary of four stays of random lengths, with excursions to nearby towns.

    Parameters
    ----------
    n : int
        The number of trips.
    length : int
        The mean number of six-hour slots. Each trip is up to 15% shorter or longer.
    events : bool
        Return a row per slot, the input format of `align`, instead of a row per trip.
    {shared}

    Returns
    -------
    polars.DataFrame
        `tourist`, `group` and `country`; then `sequence`, or with `events` the `time`, `town`, `lat` and `lon`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.simulate_trips(10).columns
    ['tourist', 'group', 'country', 'sequence']
    """
    check_positive_int("n", n)
    check_positive_int("length", length)
    towns = datasets.tuscan_towns().head(TOWN_COUNT)
    region, rng = _build_region(towns), np.random.default_rng(seed)
    batch_sizes = [min(TRIP_BATCH_SIZE, int(n) - start) for start in range(0, n, TRIP_BATCH_SIZE)]
    trips = pl.concat([_sample_trips(region, count, length, rng) for count in batch_sizes]).with_row_index("tourist")
    return _expand_to_events(trips, towns, rng) if events else trips


def _build_region(towns: pl.DataFrame) -> _Region:
    points = to_unit_vectors(towns["lat"].to_numpy(), towns["lon"].to_numpy())
    distances = compute_great_circle_km(points[:, None], points)
    neighbors = np.argsort(distances)[:, 1 : NEARBY_TOWN_COUNT + 1].astype(np.uint8)
    town_codes = {name: index for index, name in enumerate(towns["name"])}
    stops = np.array([[town_codes[name] for name in itinerary] for itinerary in ITINERARIES.values()], np.uint8)
    return _Region(towns["name"].cast(pl.Enum(towns["name"].sort())), stops, neighbors)


def _sample_trips(region: _Region, count: int, length: int, rng: np.random.Generator) -> pl.DataFrame:
    group = rng.choice(len(region.stops), count, p=ITINERARY_PROBABILITIES)
    lengths = np.maximum(np.round(length * rng.uniform(0.85, 1.15, count)), 1).astype(np.int64)
    move_times = np.cumsum(rng.dirichlet([8] * 4, count), axis=1)[:, :3] * lengths[:, None]
    stop_indices = (np.arange(lengths.max()) >= move_times[:, :, None]).sum(axis=1, dtype=np.uint8)
    town = region.stops[group[:, None], stop_indices]  # For each trip and slot.
    is_excursion = rng.random(town.shape, np.float32) < EXCURSION_PROBABILITY
    town[is_excursion] = region.neighbors[town[is_excursion], rng.integers(NEARBY_TOWN_COUNT, size=is_excursion.sum())]
    country = (group + rng.binomial(3, 0.4, count)) % len(COUNTRIES)
    sequences = region.names.gather(town.ravel()).reshape(town.shape).arr.to_list()
    groups, countries = pl.Series(list(ITINERARIES)).gather(group), pl.Series(COUNTRIES).gather(country)
    trips = pl.DataFrame({"group": groups, "country": countries, "sequence": sequences, "length": lengths})
    return trips.with_columns(pl.col("sequence").list.head(pl.col("length"))).drop("length")


def _expand_to_events(trips: pl.DataFrame, towns: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    days = pl.Series(rng.integers(300, size=trips.height))
    arrival = pl.lit(datetime(2024, 5, 1)) + pl.duration(days=pl.lit(days))
    slots = trips.with_columns(arrival=arrival, slot=pl.int_ranges(pl.col("sequence").list.len()))
    time, town = pl.col("arrival") + pl.duration(hours=6 * pl.col("slot")), pl.col("sequence").cast(pl.String)
    events = slots.explode("sequence", "slot").select("tourist", "group", "country", time=time, town=town)
    return events.join(towns.select("lat", "lon", town="name"), on="town", maintain_order="left")

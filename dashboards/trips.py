"""A study of tourists' trips, on any file of events, or on simulated trips in Tuscany.

python dashboards/trips.py
python dashboards/trips.py visits.csv --id city --id trip --time start --state place --min-length 3
"""

import argparse

import polars as pl

import paronym as pn
from paronym.io.atomic_write import check_output_path
from paronym.io.overwrite_guard import register_outputs
from paronym.pages.file_options import add_file_options, read_input_file
from paronym.pages.formatting import format_count
from paronym.pages.sections.row_counts import add_row_counts, count_rows_by_outcome, describe_cluster_sizes
from paronym.tables import Table

CITATION = "“Data-Driven Planning for Sustainable Tourism in Tuscany” (Data Science for Social Good, 2018)"
SIMULATION_OPTIONS = {"id": ["tourist"], "time": "time", "state": "town", "resolution": "6h", "origin": "midnight"}


def parse_arguments(arguments):
    parser = argparse.ArgumentParser(prog="paronym demo trips", description=__doc__.splitlines()[0])
    parser.add_argument("events", nargs="?", help="a Parquet, CSV or Excel file with a row for each event")
    parser.add_argument("--id", action="append", help="a column that identifies a trip; may be repeated")
    parser.add_argument("--time", help="the column that says when each event starts")
    parser.add_argument("--state", help="the column that names each event's place")
    parser.add_argument("--end", help="the column that says when it ends, if there is one")
    parser.add_argument("--resolution", help="such as 6h; without it, the order of visits")
    parser.add_argument("--origin", default="first", help="where slots are counted from, such as first or midnight")
    parser.add_argument("--split-after", help="a pause that starts a new trip, such as 8h")
    parser.add_argument("--date-format", help="such as %%d/%%m/%%Y, if the dates can be read in two ways")
    parser.add_argument("--min-length", type=int, default=1, help="leave out shorter trips")
    parser.add_argument("--places", help="a file with the state, lat and lon columns, if the events lack them")
    add_file_options(parser, "the file of events")
    add_file_options(parser, "the file of places", "places-")
    parser.add_argument("--outline", help="a GeoJSON file")
    parser.add_argument("--measure", help="by default lcs(norm=max); with a map, Optimal Matching with its costs")
    parser.add_argument("-k", type=int, help="by default, the best of 2 to 10")
    parser.add_argument("--out", "-o", default="trips.html")
    options = parser.parse_args(arguments)
    if options.events is None:
        vars(options).update(SIMULATION_OPTIONS)
    elif not (options.id and options.time and options.state):
        parser.error("a file of events needs --id, --time and --state")
    return options


def main(arguments=None):
    options = parse_arguments(arguments)
    check_output_path(options.out)
    with register_outputs(options.out):
        write_report(options, *load_inputs(options))


def load_inputs(options):
    """Return the events, and the table in which to look for coordinates."""
    file, simulate = options.events, pn.sequences.simulate_trips
    events = read_input_file(file, options) if file else simulate(20_000, events=True)
    return events, read_input_file(options.places, options, "places-") if options.places else events


def write_report(options, events, places):
    align_parameters = ("id", "time", "state", "end", "resolution", "origin", "split_after", "date_format")
    trips = pn.sequences.align(events, **{name: getattr(options, name) for name in align_parameters})
    long_trips = trips.filter(pl.col("sequence").list.len() >= options.min_length)

    if long_trips.is_empty():
        raise pn.ParonymError(f"all {trips.height:,} trips are shorter than --min-length={options.min_length}")

    places = select_located_places(places, options.state)
    measure, measure_description = choose_measure(options, long_trips, places)
    pairs = pn.all_pairs(long_trips, on="sequence", measure=measure)
    distinct_count = pairs.nodes.height
    clustering = pn.kmedoids(pairs, k=options.k or range(min(2, distinct_count), min(10, distinct_count) + 1))

    is_simulated = options.events is None
    noun = "simulated trip" if is_simulated else "trip"
    summary = f"{describe_cluster_sizes(clustering, noun)} Trips are compared by {measure_description}."
    if short_trip_count := trips.height - long_trips.height:
        excluded_text = format_count(short_trip_count, "shorter trip is", "shorter trips are")
        summary += f" {excluded_text} left out, with under {options.min_length} positions."
    position = f"slot of {options.resolution}" if options.resolution else "visit"
    summary += f" Below, a trip is a sequence with a position for each {position}, and a state is a place."
    if is_simulated:
        summary += " The towns are real; the tourists and their eight planted itineraries are not."
    page = pn.Page(
        "Simulated trips in Tuscany" if is_simulated else "Which trips are alike?",
        f"The study {CITATION} grouped a sample of tourists' trips, from private phone records, to find the usual "
        f"itineraries. This page repeats it on {options.events or 'simulated ones'}, with no sample. {summary}",
        credit="Towns: GeoNames, CC BY 4.0." if is_simulated else "",
    )
    pn.pages.add_sequences(page, clustering, places, state=options.state, outline=options.outline)
    row_counts = count_rows(options, events, short_trip_count, clustering, places)
    add_row_counts(page, row_counts, "What became of the events and the trips")
    print(summary, clustering, page.save(options.out), sep="\n")


def count_rows(options, events, short_trip_count, clustering, places):
    (_, trip_count), *other_counts = count_rows_by_outcome(clustering.source.sources, clustering)
    row_counts = [
        ("Events in the table", events.height),
        ("Events with no place", Table.from_source(events).get_column(options.state).null_count()),
        ("Trips", trip_count + short_trip_count),
        ("Left out, as too short", short_trip_count),
        *other_counts,
    ]
    if places is not None:
        visited = set(clustering.source.sources.get_values().explode().drop_nulls().cast(pl.String))
        unlocated = visited - collect_place_names(places[options.state])
        row_counts.append(("Places on no map, as they have no coordinates", len(unlocated)))
    return row_counts


def select_located_places(places, state):
    """Return one row per place with coordinates, or None if `places` lacks the `lat`, `lon` or `state` column."""
    if not {"lat", "lon", state} <= set(places.columns):
        return None
    return places.drop_nulls(["lat", "lon", state]).unique(state, keep="first")


def choose_measure(options, trips, places):
    """Return the measure and its description for the page."""
    if options.measure:
        return options.measure, f"the measure {options.measure}"
    if places is not None and are_all_located(trips, places[options.state]):
        costs = pn.sequences.costs(places, state=options.state)
        description = "the edits that turn one into the other, where it costs more to replace a place by a farther one"
        return pn.OM(costs=costs, norm="max"), description
    return None, "the places that they visit in the same order"


def are_all_located(trips, names):
    return set(trips["sequence"].explode().cast(pl.String)) <= collect_place_names(names)


def collect_place_names(column):
    return set(column.cast(pl.String).str.strip_chars())


if __name__ == "__main__":
    main()

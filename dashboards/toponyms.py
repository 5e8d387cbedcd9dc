"""A study of French place names, on all 34,841 communes or on a file of your own.

python dashboards/toponyms.py
python dashboards/toponyms.py towns.csv --on name --lat lat --lon lon --label region
"""

import argparse
from dataclasses import dataclass
from functools import cached_property

import polars as pl

import paronym as pn
from paronym.io.atomic_write import check_output_path
from paronym.io.overwrite_guard import register_outputs
from paronym.pages.file_options import add_file_options, read_input_file
from paronym.pages.formatting import format_count, format_kilometers, format_percent
from paronym.pages.sections.results import SILHOUETTE_NOTE, build_members_table
from paronym.pages.sections.row_counts import (
    add_row_counts,
    count_rows_by_outcome,
    describe_cluster_sizes,
    describe_nodes,
)
from paronym.pages.sections.spatial import SpatialSections
from paronym.pages.widgets.explorer import MAX_EXPLORER_ITEMS
from paronym.tables import Table

CITATION = "“citynames-clustering” (github.com/agenis/citynames-clustering)"
FRANCE_DEFAULTS = {"on": "name", "normalize": "fr_places", "label": "dept_name", "name": "TRUC MACHINVILLE-SUR-MER"}
CREDIT = "Communes: INSEE, Etalab (2019). Coordinates: GeoNames, CC BY 4.0. Outlines: Natural Earth."
MAX_DISTANCE = 0.6  # The study treats more distant names as unrelated.
EDIT_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)  # The values of the explorer's slider.


def parse_arguments(arguments):
    parser = argparse.ArgumentParser(prog="paronym demo toponyms", description=__doc__.splitlines()[0])
    parser.add_argument("places", nargs="?", help="a Parquet, CSV or Excel file with a row for each place")
    parser.add_argument("--on", help="the column of names; by default, name")
    parser.add_argument("--lat", default="lat", help="the column of latitudes; by default, lat")
    parser.add_argument("--lon", default="lon", help="the column of longitudes; by default, lon")
    parser.add_argument("--label", help="a column of regions, to predict from the name")
    parser.add_argument("--name", help="a name whose region is predicted, as an example")
    parser.add_argument("--normalize", help="how names are cleaned; by default, fold")
    parser.add_argument("--outline", help="a GeoJSON file")
    add_file_options(parser)
    parser.add_argument("--out", "-o", default="toponyms.html")
    options = parser.parse_args(arguments)
    defaults = {"on": "name", "normalize": "fold"} if options.places else FRANCE_DEFAULTS
    vars(options).update({name: value for name, value in defaults.items() if getattr(options, name) is None})
    return options


@dataclass
class Study:
    table: Table
    spatial: SpatialSections
    options: argparse.Namespace

    @property
    def is_france(self):
        return self.options.places is None

    @property
    def noun(self):
        return "commune" if self.is_france else "place"

    @property
    def name_options(self):
        return {"on": self.options.on, "normalize": self.options.normalize}

    @cached_property
    def edges(self):
        return pn.edges(self.table, measure="toponym", max_distance=MAX_DISTANCE, **self.name_options)

    @property
    def unlocated_count(self):
        return self.spatial.count_missing_coordinates(self.edges.sources.row_nodes.is_not_null())

    @property
    def map_options(self):
        return {"lat": self.spatial.lat, "lon": self.spatial.lon, "outline": self.spatial.outline}

    def clamp_cluster_count(self, k):
        """Reduce `k` so that clusters average at least five names, but not below 2."""
        return min(k, max(len(self.edges.sources) // 5, 2))


def main(arguments=None):
    options = parse_arguments(arguments)
    check_output_path(options.out)
    with register_outputs(options.out):
        page = build_report(load_study(options))
        print(page.lead, page.save(options.out), sep="\n")


def load_study(options):
    if options.places:
        table, outline = Table(read_input_file(options.places, options), options.places), options.outline
    else:
        table, outline = Table(pn.datasets.communes()), pn.datasets.departments()
    table.get_columns([options.on, options.lat, options.lon, *filter(None, [options.label])])  # Fail early.
    return Study(table, SpatialSections(table, options.lat, options.lon, outline), options)


def build_report(study):
    nodes = study.edges.sources
    if len(nodes) < 2:
        raise pn.ParonymError(f"{study.table.name} has {len(nodes)} distinct names; at least 2 are required")
    subject = "them" if study.is_france else study.table.name
    page = pn.Page(
        "What French place names have in common" if study.is_france else "What these place names have in common",
        f"The study {CITATION} asked which French place names are alike, and whether a name gives its region away. "
        f"It could cluster only 15% of them. This page repeats it on all of {subject}. "
        f"{describe_nodes(nodes, 'name')}",
        credit=CREDIT if study.is_france else "",
    )
    clustering = pn.kmedoids(study.edges, k=study.clamp_cluster_count(100))
    coherence = study.spatial.compute_cluster_coherence(clustering)
    explorer = add_explorer(page, study, clustering, coherence)
    study.spatial.add_affixes(page, **study.name_options, min_size=50 if study.is_france else 20)
    if study.is_france:
        add_saints(page, study)
    study.spatial.add_clusters(page, clustering, coherence)
    add_families(page, study)
    add_dbscan(page, study)
    if study.options.label:
        add_prediction(page, study)
    if study.options.name:
        add_nearest_neighbors(page, study)
    pn.pages.add_limits(page, pn.limits(study.table, measure="toponym", numbers="ignore", **study.name_options))
    row_counts = [
        (outcome.replace("a cluster", "one of the explorer's clusters").replace("no cluster", "none of them"), count)
        for outcome, count in count_rows_by_outcome(nodes, clustering)
    ]
    unlocated = ("On no map, as they have no coordinates", study.unlocated_count)
    add_row_counts(page, [*row_counts, *explorer.row_counts, unlocated])
    return page


def format_name_measure(edit_weight, weight=1):
    return f"{weight * (1 - edit_weight)}*cosine(q=3) + {weight * edit_weight}*levenshtein(norm=mean)"


def add_explorer(page, study, clustering, coherence):
    spatial, settings = study.spatial, {"measures": ["toponym"]}
    if study.edges.sources.row_counts.sum() <= MAX_EXPLORER_ITEMS:  # Each setting scores every pair.
        settings["measures"] = [format_name_measure(weight) for weight in EDIT_WEIGHTS]
        settings["slider"] = ("Shared letters", "Edits")
        if (spatial.lat + spatial.lon).isidentifier() and not study.unlocated_count:
            geo_term = f"0.25*geo(lat={spatial.lat}, lon={spatial.lon}, km=200)"
            settings["switched"] = [f"{format_name_measure(weight, 0.75)} + {geo_term}" for weight in EDIT_WEIGHTS]
    explorer = pn.pages.Explorer(
        study.table,
        switch="Count the distance on the map too",
        detail=study.options.label,
        clustering=clustering,
        clusters=coherence["group"][:20].to_list(),
        start="Montigny-sur-Loing",
        **settings,
        **study.map_options,
        **study.name_options,
    )
    stop_word_note = " Words such as SAINT, SUR and LA are ignored." if study.options.normalize == "fr_places" else ""
    page.section(
        "Explore",
        f"Type or pick a {study.noun} to see the 10 names most like it. The study's distance runs from 0, for the "
        "same name, to about 1. Half of it counts the runs of three letters that two names do not share, and half the "
        f"edits that turn one into the other.{stop_word_note}",
        explorer,
        note=f"The buttons light up the most compact of {format_count(clustering.k, 'cluster')} of similar names.",
    )
    return explorer


def add_saints(page, study):
    is_saint = pn.normalize("name").str.contains(r"\bSAINTE?S?\b")
    dispersion = pn.coherence(study.table, is_saint).row(by_predicate=pl.col("group"), named=True)
    radius, expected_radius = format_kilometers(dispersion["radius_km"]), format_kilometers(dispersion["chance_km"])
    page.section(
        "SAINT is everywhere",
        f"Half of the {dispersion['size']:,} communes named for a saint lie within {radius} of their centre, against "
        f"{expected_radius} by chance. That says little of a region, so the study drops the word.",
        pn.charts.cluster_map(is_saint, study.table, outline=study.spatial.outline, name="name"),
    )


def add_families(page, study):
    families = pn.kmedoids(study.edges, k=study.clamp_cluster_count(18), far=10_000)
    page.section(
        "Families of names",
        f"The study chose 18 typical names, and put every other with the nearest of them, if that was within "
        f"{MAX_DISTANCE}. Here, {describe_cluster_sizes(families, study.noun)}",
        build_members_table(families),
        note=f"The method is k-medoids, with names more than {MAX_DISTANCE} apart counted as far beyond all others. "
        "These clusters are numbered apart from those above.",
    )
    k_values = {study.clamp_cluster_count(k) for k in (2, 4, 6, 10, 14, 18, 24, 32, 50)}
    k_search = pn.kmedoids(study.edges, k=k_values, far=10_000)
    if (scores := k_search.scores.drop_nulls("silhouette")).height > 1:
        best = scores.sort("silhouette").row(-1, named=True)
        caveat = " Names shade into each other, so the number is a choice of detail." * (best["silhouette"] < 0.25)
        page.section(
            "How many families?",
            f"{SILHOUETTE_NOTE} The best is {best['silhouette']:.2f}, with {best['k']} families.{caveat}",
            pn.charts.scores(k_search, show=("silhouette", "coverage")),
            note="Coverage is the share of names that have a family. The silhouette counts the others as 0, and is "
            "taken on a random 2,000 names at most.",
        )


def format_share(clustering, cluster):
    """Format the percentage of rows in `cluster`, where 0 is the largest cluster and -1 is noise."""
    return format_percent((clustering.labels == cluster).mean())


def add_dbscan(page, study):
    by_min_size = {size: pn.dbscan(study.edges, eps=0.3, min_size=size) for size in (1, 2, 3, 4, 5, 7, 10)}
    rows = [(size, result.k, format_share(result, -1), format_share(result, 0)) for size, result in by_min_size.items()]
    page.section(
        "Chains of names",
        "The study also tried DBSCAN, which links each name to all that are near it, and so can chain unlike names "
        f"together. If a cluster needs 5 {study.noun}s, the largest holds {format_share(by_min_size[5], 0)} of them "
        f"all when near means within 0.3, and {format_share(pn.dbscan(study.edges, eps=0.4), 0)} when it means within "
        "0.4.",
        pl.DataFrame(rows, ["least size", "clusters", "in none", "in the largest"], orient="row"),
        note="The table is for 0.3.",
    )


def add_prediction(page, study):
    options = study.options
    names, labels = study.table.read_values(options.on), study.table.read_keys(options.label)[0]
    model = pn.KNN(k=10, measure="toponym", normalize=options.normalize, weights="distance", prior=None)
    model.fit(names, labels)
    region = "department" if study.is_france else f"“{options.label}”"
    finding = (
        f"With each {study.noun} hidden in turn, a vote of the 10 nearest names gives its {region} rightly "
        f"{format_percent(model.leave_one_out_accuracy(), 1)} of the time."
    )
    named_row_labels = labels.filter(study.edges.sources.row_nodes.is_not_null())
    majority_share = named_row_labels.drop_nulls().value_counts(name="\0")["\0"].max() / named_row_labels.count()
    finding += f" Always giving the commonest would be right {format_percent(majority_share, 1)} of the time."
    figures = []
    if options.name:
        predictions = model.top([options.name], n=5)
        top_two = predictions.head(2).filter(pl.col("probability") >= 0.005)["label", "probability"].rows()
        prediction_text = " or ".join(f"{label} ({format_percent(probability)})" for label, probability in top_two)
        finding += f" {options.name} would be in {prediction_text}." if prediction_text else ""
        figures.append(pn.charts.probabilities(predictions))
    note = "A nearer name counts for more."
    if named_row_labels.has_nulls():
        note += f" {format_count(named_row_labels.null_count(), 'row has', 'rows have')} a name but no {region}."
    page.section("Does a name give its region away?", finding, *figures, note=note)


def add_nearest_neighbors(page, study):
    name = study.options.name
    chart = pn.charts.lookalike_map(name, study.table, measure="toponym", **study.map_options, **study.name_options)
    page.section("One name's look-alikes", f"The names most like {name} are numbered from the nearest.", chart)


if __name__ == "__main__":
    main()

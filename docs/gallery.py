"""Render every chart of `pn.charts` into docs/gallery/, and write docs/gallery.md."""

import sys
from pathlib import Path

import paronym as pn

INTRODUCTION = """# Gallery

These are all the charts of `pn.charts`, and [the reference](reference.md#charts) gives their parameters.
`make gallery` draws them again.

The trips, the life courses and the people (from FEBRL) are simulated. The communes come from INSEE and Etalab,
their coordinates from GeoNames, and the outlines from Natural Earth.
"""


def iter_examples():
    communes, outline = pn.datasets.communes(), pn.datasets.departments()
    name_options = {"on": "name", "normalize": "fr_places"}
    edges = pn.edges(communes, measure="toponym", max_distance=0.6, **name_options)
    name_clusters, limits = pn.kmedoids(edges, k=100), pn.limits(communes, **name_options)
    yield "cluster_map", [name_clusters, communes], {"outline": outline}
    yield (
        "affix_map",
        [pn.affixes(communes, min_size=50, **name_options), communes],
        {"outline": outline, **name_options},
    )
    yield "lookalike_map", ["Molsheim", communes], {"outline": outline, "measure": "toponym", **name_options}
    yield "cluster_sizes", [name_clusters], {"n": 10}
    yield "neighborhood", [edges, "Savignac"], {}
    yield "nearest_distances", [limits], {}
    yield "matches_by_limit", [limits], {}

    people = pn.datasets.people().head(1_500)
    columns = ["given_name", "surname", "address_1", "suburb", "postcode", "date_of_birth"]
    match_model = pn.MatchModel.fit(people, on=columns)
    entity = people.filter(people["entity"].is_duplicated())["entity"][0]
    duplicate_rows = people.with_row_index().filter(entity=entity)["index"]
    yield "match_weights", [match_model], {}
    yield "evidence", [match_model.evidence(people, rows=(duplicate_rows[0], duplicate_rows[1]))], {}

    train, test = pn.split(communes, on="name", fractions=(0.9, 0.1))
    model = pn.KNN([1, 3, 10, 25], weights="distance", prior=None).fit(train["name"], train["region"])
    evaluation = model.evaluate(test["name"], test["region"])
    yield "probabilities", [model.top(["Plouzinec", "Machinheim"])], {}
    yield "accuracy_by_k", [model], {}
    yield "confusion", [evaluation], {"n": 8}
    yield "calibration", [evaluation], {}

    towns, trips = pn.datasets.tuscan_towns().head(70), pn.sequences.simulate_trips(3_000)
    pairs = pn.all_pairs(trips, on="sequence", measure=pn.OM(costs=pn.sequences.costs(towns, state="name")))
    trip_clusters = pn.kmedoids(pairs, k=6)
    yield "scores", [pn.kmedoids(pairs, k=range(2, 11))], {"show": ("silhouette", "CH")}
    for name in ("routes", "place_heat"):
        yield name, [trip_clusters, towns], {}

    survey = pn.sequences.simulate_lives(800)
    lives = pn.sequences.from_wide(survey, columns="Sep 2015:Aug 2021")
    states = ["school", "college", "university", "training", "work", "jobless"]
    colors = ["#88CCEE", "#44AA99", "#332288", "#DDCC77", "#117733", "#CC6677"]
    style = pn.charts.Style(states, colors, times=survey.columns[5:], time_title="Month")
    life_clusters = pn.linkage(pn.all_pairs(lives, on="sequence", measure="om(costs=trate)"), method="ward", k=4)
    yield "dendrogram", [life_clusters], {"leaves": 16, "style": style}
    for name in ("state_distribution", "index_plot", "representative_sequences", "modal_states", "time_per_state"):
        yield name, [life_clusters], {"style": style}
    for name in ("entropy_by_position", "frequent_sequences", "transitions"):
        yield name, [lives], {"by": "grades", "style": style}
    alignment = pn.alignment(*lives["sequence"].list.gather_every(3)[:2], measure="om(costs=1.5)")
    yield "alignment", [alignment], {"style": style}


def main(output_directory):
    (output_directory / "gallery").mkdir(exist_ok=True)
    sections = [INTRODUCTION]
    for name, arguments, options in iter_examples():
        make_chart = getattr(pn.charts, name)
        pn.charts.save(make_chart(*arguments, **options), output_directory / "gallery" / f"{name}.png", scale=1)
        sections.append(f"## {name}\n\n{make_chart.__doc__.splitlines()[0]}\n\n![{name}](gallery/{name}.png)\n")
    (output_directory / "gallery.md").write_text("\n".join(sections), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)

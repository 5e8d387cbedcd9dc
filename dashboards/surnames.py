"""A study of US surnames, on the 162,253 names of the 2010 census or on a file of your own.

python dashboards/surnames.py
python dashboards/surnames.py people.csv --on surname --label group
python dashboards/surnames.py names.csv --on name --label white --label black --label other --count count
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import polars as pl

import paronym as pn
from paronym.io.atomic_write import check_output_path
from paronym.io.overwrite_guard import register_outputs
from paronym.knn import Evaluation
from paronym.knn.labels import GroundTruth, format_class_names
from paronym.knn.training_set import sum_by_node
from paronym.nodes import Comparison, read_nodes
from paronym.pages.file_options import add_file_options, read_input_file
from paronym.pages.formatting import format_count, format_percent
from paronym.pages.sections.row_counts import add_row_counts, count_rows_by_outcome, describe_nodes
from paronym.tables import Table

CITATION = "“Edit Names”, by Bashar Naji and Gaurav Sood (github.com/appeler/edit_names),"
CENSUS_GROUPS = {
    "pct_white": "White",
    "pct_black": "Black",
    "pct_api": "Asian, Pacific",
    "pct_aian": "Native",
    "pct_2prace": "Two or more",
    "pct_hispanic": "Hispanic",
}
EXAMPLE_SURNAMES = ["De La Cruz", "Red Elk", "Washington Jr.", "O'Brien"]
NORMALIZATION = "surnames"
UNIFORM_VOTE_OPTIONS = {"k": [3, 5, 25], "weights": "uniform", "prior": None}
STUDY_OPTIONS = UNIFORM_VOTE_OPTIONS | {"measure": "levenshtein", "candidates": ("tfidf(q=2)", 0.4)}
STUDY_VARIANT = "The study: fewest edits, among names with shared letters"
WEIGHTED_VARIANT = "The same, with common names counting for more"
DEFAULT_VARIANT = "paronym's defaults"
VARIANTS = {
    STUDY_VARIANT: STUDY_OPTIONS,
    WEIGHTED_VARIANT: STUDY_OPTIONS,
    "The same, with nearer names counting for more": STUDY_OPTIONS | {"weights": "distance"},
    "Shared letters alone (cosine)": UNIFORM_VOTE_OPTIONS | {"measure": "tfidf(q=2)"},
    "An approximate search (MinHash)": UNIFORM_VOTE_OPTIONS | {"measure": "jaccard(q=2)", "approximate": True},
    DEFAULT_VARIANT: {},
}
USAGE_CAVEAT = (
    "Such estimates are fit for statistics about groups, such as an audit of lending or of turnout. "
    "They are unfit for any decision about one person."
)
MIN_NAME_COUNT, MAX_GROUP_COUNT, POPULATION_SIZE = 100, 50, 20_000


class LabeledSurnames(NamedTuple):
    """Distinct surnames, with their class shares and, if known, their person counts."""

    names: pl.Series
    shares: pl.DataFrame
    counts: pl.Series | None

    def select_rows(self, rows):
        return LabeledSurnames(*(None if field is None else field[rows] for field in self))

    def fit(self, settings, validation=None, use_counts=False):
        held_out = None if validation is None else (validation.names, validation.shares)
        model = pn.KNN(normalize=NORMALIZATION, **settings)
        return model.fit(self.names, self.shares, self.counts if use_counts else None, validation=held_out)


class VariantResult(NamedTuple):
    k: int | None
    evaluation: Evaluation
    seconds: float | None = None


def parse_arguments(arguments):
    parser = argparse.ArgumentParser(prog="paronym demo surnames", description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a Parquet, CSV or Excel file with a row for each person or name")
    parser.add_argument("--on", default="name", help="the column of surnames; by default, name")
    parser.add_argument("--label", action="append", help="the column of groups; or repeat it for columns of shares")
    parser.add_argument("--count", help="a column that says how many people each row stands for")
    add_file_options(parser)
    parser.add_argument("--out", "-o", default="surnames.html")
    options = parser.parse_args(arguments)
    if options.file is None:
        vars(options).update(on="name", label=list(CENSUS_GROUPS.values()), count="count")
    elif not options.label:
        parser.error("a file needs --label")
    return options


def main(arguments=None):
    options = parse_arguments(arguments)
    check_output_path(options.out)
    with register_outputs(options.out):
        if options.file:
            table = Table(read_input_file(options.file, options), options.file)
        else:
            table = Table(pn.datasets.surnames().rename(CENSUS_GROUPS))
        page = build_report(table, options)
        print(page.lead, page.save(options.out), sep="\n")


def aggregate_by_surname(table, options):
    """Return the distinct surnames, their nodes, and the number of unlabeled rows."""
    truth = GroundTruth.from_labels(Table(pl.DataFrame(table.read_keys(options.label)), table.name))
    truth.reject_continuous_labels()
    if not 2 <= len(truth.classes) <= MAX_GROUP_COUNT:
        raise pn.ParonymError(f"--label has {len(truth.classes):,} groups; expected 2 to {MAX_GROUP_COUNT}")
    labeled = Table(table.frame.filter(truth.has_label), table.name)
    nodes = read_nodes(labeled, Comparison(on=options.on, normalize=NORMALIZATION, weight=options.count))
    person_counts = sum_by_node(nodes, truth.shares[truth.has_label] * nodes.row_weights.to_numpy()[:, None]).toarray()
    fractions = person_counts / np.maximum(nodes.weights, 1e-300)[:, None]
    shares = pl.DataFrame(fractions, format_class_names(truth.classes), orient="row")
    counts = pl.Series(nodes.weights) if options.count or truth.is_one_hot else None
    surnames = LabeledSurnames(nodes.get_spellings(), shares, counts).select_rows(np.flatnonzero(nodes.weights))
    if (name_count := len(surnames.names)) < MIN_NAME_COUNT:
        raise pn.ParonymError(f"{table.name} has {name_count} labeled surnames; at least {MIN_NAME_COUNT} are required")
    return surnames, nodes, table.frame.height - labeled.frame.height


def build_report(table, options):
    surnames, nodes, unlabeled_count = aggregate_by_surname(table, options)
    indexed = surnames.names.to_frame("name").with_row_index()
    parts = pn.split(indexed, on="name", fractions=(0.9, 0.05, 0.05), normalize=NORMALIZATION)
    train, validation, test = (surnames.select_rows(part["index"]) for part in parts)
    unlabeled_text = f"{format_count(unlabeled_count, 'row has', 'rows have')} no group. Of the rest, "
    page = pn.Page(
        "What a surname says about a group",
        f"The study {CITATION} predicted the race and ethnicity of Florida voters for surnames that it had never "
        f"seen, from the surnames most like them. This page repeats it on {options.file or 'the 2010 census'}. "
        f"{unlabeled_text if unlabeled_count else ''}{describe_nodes(nodes, 'surname')} {USAGE_CAVEAT}",
        credit="" if options.file else "Surnames: US Census Bureau, 2010.",
    )
    results = add_variants(page, train, validation, test)
    add_bias(page, results[STUDY_VARIANT].evaluation, results[DEFAULT_VARIANT].evaluation)
    if surnames.counts is not None:
        model = surnames.fit({}, use_counts=True)
        add_population(page, model, surnames)
        if not options.file:
            add_lookups(page, model)
    add_k_selection(page, train, validation)
    note = "For paronym's defaults. Here a row is a surname, and its class is its largest group."
    pn.pages.add_evaluation(page, results[DEFAULT_VARIANT].evaluation, note)
    row_counts = [
        ("In the table", table.frame.height),
        ("Left out, as they have no group", unlabeled_count),
        *count_rows_by_outcome(nodes)[1:],
    ]
    splits = {"to learn from": train, "to choose the number of neighbours": validation, "to test on": test}
    row_counts += [(f"Values used {purpose}", len(part.names)) for purpose, part in splits.items()]
    add_row_counts(page, row_counts, merged_note="adds to its shares")
    return page


def evaluate_variant(variant, train, validation, test):
    start = time.perf_counter()
    model = train.fit(VARIANTS[variant], validation, use_counts=variant == WEIGHTED_VARIANT)
    return VariantResult(model.k_, model.evaluate(test.names, test.shares), round(time.perf_counter() - start, 1))


def add_variants(page, train, validation, test):
    variants = [variant for variant in VARIANTS if variant != WEIGHTED_VARIANT or train.counts is not None]
    results = {variant: evaluate_variant(variant, train, validation, test) for variant in variants}
    if train.counts is not None:
        baseline = pn.evaluate(test.shares, pn.popular(train.shares, train.counts, k=25))
        results["Ignoring the name: the mean of the 25 commonest"] = VariantResult(None, baseline)
    rows = [
        (variant, k, format_percent(scores.accuracy, 1), scores.macro_f1, scores.squared_error, scores.rmse, seconds)
        for variant, (k, scores, seconds) in results.items()
    ]
    columns = ["method", "neighbours", "right", "macro F1", "squared error", "RMSE", "seconds"]
    page.section(
        "The methods side by side",
        f"Of {len(test.names):,} surnames never seen, the study's method names the largest group rightly for "
        f"{format_percent(results[STUDY_VARIANT].evaluation.accuracy, 1)}, and paronym's defaults for "
        f"{format_percent(results[DEFAULT_VARIANT].evaluation.accuracy, 1)}.",
        pl.DataFrame(rows, columns, orient="row"),
        note="Macro F1 counts each group alike, and is better when higher. The two errors compare the predicted shares "
        "with the true ones. The study reports the RMSE, which rewards overconfidence; the squared error does not.",
    )
    return results


def format_percents(shares):
    return [format_percent(share, 1) for share in shares]


def add_bias(page, study_evaluation, default_evaluation):
    table = {
        "group": default_evaluation.bias["label"],
        "true": format_percents(default_evaluation.bias["observed"]),
        "the study": format_percents(study_evaluation.bias["predicted"]),
        "paronym": format_percents(default_evaluation.bias["predicted"]),
    }
    max_biases = [100 * evaluation.bias["bias"].abs().max() for evaluation in (study_evaluation, default_evaluation)]
    page.section(
        "Do the probabilities add up?",
        "Over the unseen surnames, a group's mean probability should be its true share. The study's method is out by "
        f"up to {max_biases[0]:.1f} points, and paronym's defaults by up to {max_biases[1]:.1f}.",
        pl.DataFrame(table),
    )


def add_population(page, model, surnames):
    """Simulate a population in which the third-largest group (the smallest, if there are fewer) has a 50% share."""
    person_counts = surnames.shares.to_numpy() * surnames.counts.to_numpy()[:, None]
    base_rates = person_counts.sum(axis=0) / person_counts.sum()
    group = int(np.argsort(-base_rates)[: min(3, np.count_nonzero(base_rates))][-1])
    distribution = np.where(np.arange(len(base_rates)) == group, 0.5, base_rates / (1 - base_rates[group]) / 2)
    name_weights = person_counts @ (distribution / np.maximum(base_rates, 1e-300))
    rng = np.random.default_rng(0)
    sample = surnames.names.gather(rng.choice(len(name_weights), POPULATION_SIZE, p=name_weights / name_weights.sum()))
    estimates, mean_probabilities = model.group_shares(sample), model.predict_proba(sample).mean(axis=0)
    table = {
        "group": estimates["label"],
        "true": format_percents(distribution),
        "mean probability": format_percents(mean_probabilities),
        "estimate": format_percents(estimates["share"]),
        "95% interval": [f"{low:.1%} to {high:.1%}" for low, high in estimates["low", "high"].rows()],
    }
    page.section(
        "A population unlike the table's",
        f"Among {POPULATION_SIZE:,} simulated people, of whom half are in the group {estimates['label'][group]}, the "
        f"mean probability gives that group {format_percent(mean_probabilities[group])}. paronym's estimate, "
        "which is the mix of groups that best explains their surnames, gives it "
        f"{format_percent(estimates['share'][group])}.",
        pl.DataFrame(table),
        note="The people are drawn from the table's own surnames, all of which this model has seen.",
    )


def add_lookups(page, model):
    page.section(
        "Surnames as people write them",
        "The census writes no spaces, apostrophes or suffixes. Each of these still finds its own row.",
        pn.charts.probabilities(model.top(EXAMPLE_SURNAMES)),
    )


def add_k_selection(page, train, validation):
    model = train.fit(STUDY_OPTIONS | {"k": [1, 2, 3, 5, 10, 25, 50]}, validation)
    page.section(
        "How many neighbours?",
        f"On {len(validation.names):,} surnames set aside, no number that was tried makes the study's method "
        f"right more often than {model.k_} does. The table above tried only 3, 5 and 25.",
        pn.charts.accuracy_by_k(model),
        note="Surnames that tie with the last neighbour all vote.",
    )


if __name__ == "__main__":
    main()

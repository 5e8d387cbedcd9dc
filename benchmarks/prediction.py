"""Prediction: the surname study's speed, and the defaults' accuracy against logistic regression."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Timing, compare_with_peers, time_call
from rapidfuzz import distance, process
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from similarity_joins import make_qgram_analyzer
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

import paronym as pn
from paronym.knn.labels import GroundTruth

K_VALUES = [3, 5, 25]
REGRESSION_C = 3
# White, Black, Asian and Pacific, Native, two or more, Hispanic.
CLASS_DISTRIBUTIONS = [[35, 50, 3, 1, 1, 10], [10, 5, 5, 0, 0, 80], [30, 5, 50, 2, 3, 10], [95, 1, 1, 1, 1, 1], [1] * 6]
POPULATION_COUNT, POPULATION_SIZE = 40, 20_000
STUDY_OPTIONS = {"measure": "levenshtein", "candidates": ("tfidf(q=2)", 0.4), "weights": "uniform", "prior": None}


def extract_shares(table):
    """Return the names and their class shares as fractions, with suppressed cells imputed as in paronym."""
    return table["name"], GroundTruth.from_labels(table.drop("name", "rank", "count", strict=False)).shares.toarray()


def run_study_with_peers(train, validation, test):
    names, shares = train[0].to_numpy(), train[1]
    vectorizer = TfidfVectorizer(analyzer=make_qgram_analyzer(2), norm=None)
    targets = vectorizer.fit_transform(names)
    targets = sparse.csr_matrix(targets.multiply(1 / sparse.linalg.norm(targets, axis=1)[:, None]).T)

    def iter_predictions(queries, k_values):
        vectors, vocabulary = vectorizer.transform(queries), vectorizer.vocabulary_
        # scikit-learn drops q-grams that are not in the vocabulary, so add them back to the query's norm.
        query_grams = map(make_qgram_analyzer(2), queries)
        unseen_squares = [sum(grams.count(g) ** 2 for g in set(grams) - vocabulary.keys()) for grams in query_grams]
        squared_norms = vectors.power(2).sum(axis=1).A1 + np.array(unseen_squares) * (1 + np.log(1 + len(names))) ** 2
        vectors = sparse.csr_matrix(vectors.multiply(1 / np.sqrt(squared_norms)[:, None]))
        candidates = sp_matmul_topn(vectors, targets, 2_000, 0.6 - 1e-9, n_threads=os.cpu_count())
        rows, cols = np.arange(len(queries)).repeat(np.diff(candidates.indptr)), candidates.indices
        edits = process.cpdist(queries[rows], names[cols], scorer=distance.Levenshtein.distance, workers=-1)
        pairs = pl.DataFrame({"row": rows, "edits": edits})
        ranks = pairs.select(pl.col("edits").rank("min").over("row")).to_series().to_numpy()
        for k in k_values:
            votes = sparse.csr_array((1.0 * (ranks <= k), (rows, cols)), shape=candidates.shape) @ shares
            votes[~votes.any(axis=1)] = shares.mean(axis=0)
            yield votes / votes.sum(axis=1, keepdims=True)

    predictions = iter_predictions(validation[0].to_numpy(), K_VALUES)
    accuracies = [(predicted.argmax(axis=1) == validation[1].argmax(axis=1)).mean() for predicted in predictions]
    return next(iter_predictions(test[0].to_numpy(), [K_VALUES[np.argmax(accuracies)]]))


def time_surname_study(data_dir: Path) -> Iterator[Timing]:
    table = pn.datasets.surnames().sample(fraction=1, shuffle=True, seed=0)
    test, validation, train = map(extract_shares, (table[:8_000], table[8_000:16_000], table[16_000:]))

    def check_results(probabilities, peer_results):
        assert np.allclose(probabilities, *peer_results.values())
        return f"same probabilities; {pn.evaluate(test[1], probabilities)}"

    yield compare_with_peers(
        "The surname study: fit, choose k from 3, 5 and 25, predict 8,000",
        lambda: pn.KNN(K_VALUES, **STUDY_OPTIONS).fit(*train, validation=validation).predict_proba(test[0]),
        {"sparse_dot_topn and `cpdist`": lambda: run_study_with_peers(train, validation, test)},
        check_results,
    )
    model = pn.KNN().fit(*train)
    yield Timing("`pn.KNN()`, one name at a time", time_call(lambda: model.predict(["Kowalczuk"]))[0])


def fit_regression(names, shares):
    """Fit softmax regression on tf-idf 1- to 5-grams to the class shares, by L-BFGS."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=2)

    def append_intercept(vectors):
        return sparse.hstack([vectors, np.ones((vectors.shape[0], 1))]).tocsr()

    features, class_count = append_intercept(vectorizer.fit_transform(names)), shares.shape[1]

    def compute_loss_and_gradient(weights):
        log_probabilities = log_softmax(features @ weights.reshape(-1, class_count), axis=1)
        gradient = features.T @ (np.exp(log_probabilities) - shares)
        loss = weights @ weights / (2 * REGRESSION_C) - (shares * log_probabilities).sum()
        return loss, weights / REGRESSION_C + gradient.ravel()

    initial_weights = np.zeros(features.shape[1] * class_count)
    result = minimize(compute_loss_and_gradient, initial_weights, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights, classes = result.x.reshape(-1, class_count), np.arange(class_count)
    return lambda queries: (softmax(append_intercept(vectorizer.transform(queries)) @ weights, axis=1), classes)


def fit_knn(names, y):
    model = pn.KNN().fit(names, y)
    return lambda queries: (model.predict_proba(queries), model.classes_)


def evaluate_splits(splits, fit):
    """Return the mean training time in seconds, and a note with the mean test scores."""
    metrics, biases = [], []
    for train, test in splits:
        start = time.perf_counter()
        predict = fit(*train)
        seconds, (probabilities, classes) = time.perf_counter() - start, predict(test[0])
        result = pn.evaluate(test[1], probabilities, classes=classes)
        metrics.append((seconds, result.accuracy, result.macro_f1, result.squared_error, result.rmse))
        biases.append(result.bias)
    seconds, *scores = np.mean(metrics, axis=0)
    note = "accuracy {:.4f}, macro F1 {:.3f}, squared error {:.4f}, RMSE {:.4f}".format(*scores)
    large_classes = pl.concat(biases).group_by("label").mean().filter(pl.col("observed") > 0.05)
    if large_classes.height:
        note += f", worst bias {(large_classes['bias'] / large_classes['observed']).abs().max():.1%}"
    return seconds, note


def evaluate_accuracy(data_dir: Path) -> Iterator[Timing]:
    voters = pl.read_parquet(data_dir / "surnames_voters.parquet")
    for task_name, table in [("Census", pn.datasets.surnames()), ("Voters", voters)]:
        splits = [pn.split(table, on="name", fractions=(0.8, 0.2), seed=seed) for seed in range(3)]
        splits = [list(map(extract_shares, parts)) for parts in splits]
        seconds, scores = evaluate_splits(splits, fit_knn)
        peer_seconds, peer_scores = evaluate_splits(splits, fit_regression)
        note = f"paronym: {scores}; peer: {peer_scores}"
        yield Timing(f"{task_name}: train `pn.KNN()`", seconds, "logistic regression", peer_seconds, note)
    communes = pn.datasets.communes()
    shuffles = [communes.sample(fraction=1, shuffle=True, seed=seed) for seed in range(3)]
    for task_name, splits in [
        ("a tenth of the rows", [(table[3_484:], table[:3_484]) for table in shuffles]),
        ("a tenth of the names", [pn.split(communes, on="name", fractions=(0.9, 0.1), seed=seed) for seed in range(3)]),
    ]:
        labeled_splits = [[(part["name"], part["dept_code"]) for part in parts] for parts in splits]
        seconds, scores = evaluate_splits(labeled_splits, fit_knn)
        yield Timing(f"Departments, {task_name} held out", seconds, note=scores)


def evaluate_group_shares(data_dir: Path) -> Iterator[Timing]:
    census = pn.datasets.surnames()
    names, shares = extract_shares(census)
    person_counts = shares * census["count"].to_numpy()[:, None]
    rng = np.random.default_rng(0)

    def fit_rows(rows):
        return pn.KNN().fit(names.gather(rows), shares[rows], census["count"].gather(rows))

    cells = rng.choice(person_counts.size, 100_000, p=person_counts.ravel() / person_counts.sum())
    name_indices, labels = np.unravel_index(cells, person_counts.shape)
    for task_name, model in [
        ("the whole census", fit_rows(np.arange(len(names)))),
        ("its 50,000 commonest names", fit_rows(np.arange(50_000))),
        ("a random four fifths of its names", fit_rows(np.flatnonzero(rng.random(len(names)) < 0.8))),
        ("100,000 labeled people", pn.KNN().fit(names.gather(name_indices), labels)),
    ]:
        errors, covered, baseline_errors = [], [], []
        for distribution in (np.array(distribution) / sum(distribution) for distribution in CLASS_DISTRIBUTIONS):
            name_probabilities = person_counts / person_counts.sum(axis=0) @ distribution
            sample = names.gather(rng.choice(len(names), POPULATION_COUNT * POPULATION_SIZE, p=name_probabilities))
            estimates = model.group_shares(sample, by=np.arange(len(sample)) // POPULATION_SIZE)
            share, low, high = estimates["share", "low", "high"].to_numpy().T.reshape(3, POPULATION_COUNT, -1)
            errors.append(100 * abs(share - distribution))
            covered.append((low <= distribution) & (distribution <= high))
            baseline_errors.append(100 * abs(model.predict_proba(sample[:POPULATION_SIZE]).mean(axis=0) - distribution))
        yield Timing(
            f"`group_shares` of {POPULATION_SIZE:,} people, learned from {task_name}",
            time_call(partial(model.group_shares, sample[:POPULATION_SIZE]))[0],
            note=f"mean error {np.mean(errors):.1f} points, {np.mean(np.less(errors, 2)):.1%} within 2, worst "
            f"{np.max(errors):.1f}; intervals cover {np.mean(covered):.1%}; the mean probability's worst "
            f"{np.max(baseline_errors):.0f}",
        )


SUITES = {"study": time_surname_study, "accuracy": evaluate_accuracy, "populations": evaluate_group_shares}

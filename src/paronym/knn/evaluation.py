"""Classification and calibration metrics for predicted probabilities, against hard or soft labels."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
lazy from sklearn.metrics import precision_recall_fscore_support

from paronym.errors import InvalidDataError, check_positive_int
from paronym.io.interchange import ColumnLike
from paronym.knn.labels import (
    GroundTruth,
    LabelsLike,
    compute_tie_order,
    find_class_indices,
    format_class_names,
    iter_row_slices,
    select_top_classes,
)
from paronym.knn.training_set import read_sample_weights
from paronym.tables import Table, TableLike, is_table, to_series

CALIBRATION_BIN_COUNT = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Prediction metrics. A row's true class is the one with its largest share, and unlabeled rows are ignored.

    With weights, every mean is weighted, and every count is a sum of weights.

    Attributes
    ----------
    accuracy : float
        The fraction of rows whose most probable class is the true one.
    macro_f1 : float
        The mean F1 of the classes that occur as a true or predicted class.
    rmse : float
        The root mean square error of a row's probabilities, averaged over the rows.
    calibration_error : float
        The absolute difference of `predicted` and `observed` in `calibration`, averaged over the rows.
    report : polars.DataFrame
        Each `label`, with its `precision`, `recall`, `f1` and `support` (its number of true rows).
    confusion : polars.DataFrame
        The `count` of rows for each `true` and `predicted` class.
    calibration : polars.DataFrame
        The rows in ten bins by their highest probability: that class's mean `predicted` and
        `observed` share, and the `count` of rows.
    squared_error : float
        The sum over the classes of a row's squared errors, averaged over the rows: the Brier score. Compare
        models by this, since `rmse` rewards overconfidence.
    bias : polars.DataFrame
        Each `label`, with its mean `predicted` and `observed` share, and the `bias`, which is their difference.
    """

    accuracy: float
    macro_f1: float
    rmse: float
    calibration_error: float
    report: pl.DataFrame
    confusion: pl.DataFrame
    calibration: pl.DataFrame
    squared_error: float
    bias: pl.DataFrame

    def __repr__(self) -> str:
        return (
            f"accuracy {self.accuracy:.3f}, macro F1 {self.macro_f1:.3f}, RMSE {self.rmse:.3f}, "
            f"calibration error {self.calibration_error:.3f}, squared error {self.squared_error:.3f}"
        )

    def _repr_html_(self) -> str:
        return f"<pre>{self}</pre>{self.report._repr_html_()}"


class PredictionOutcomes(NamedTuple):
    """The prediction and the truth for each labeled row, from which all metrics are computed."""

    labels: pl.Series  # The model's classes, then those that occur only in the truth.
    true_class: np.ndarray
    predicted_class: np.ndarray
    predicted_share: np.ndarray  # The probability of the predicted class.
    observed_share: np.ndarray  # The true share of the predicted class.
    squared_error: np.ndarray  # Summed over the classes.
    weights: np.ndarray
    predicted_totals: np.ndarray  # Per label.
    observed_totals: np.ndarray

    def compute_accuracy(self) -> float:
        return float(np.average(self.true_class == self.predicted_class, weights=self.weights))

    def compute_rmse(self) -> float:
        return float(np.average(np.sqrt(self.squared_error / len(self.labels)), weights=self.weights))


def compute_outcomes(
    truth: GroundTruth,
    classes: pl.Series,
    tie_order: np.ndarray,
    batches: Iterable[tuple[slice, np.ndarray]],
    sample_weight: ColumnLike | None = None,
) -> PredictionOutcomes:
    """Compare batches of probabilities with `truth`, breaking ties between classes by `tie_order`."""
    class_indices = find_class_indices(truth.classes, classes)
    is_unseen = class_indices < 0
    class_indices[is_unseen] = len(classes) + np.arange(is_unseen.sum())
    labels = pl.Series(format_class_names(classes) + format_class_names(truth.classes.filter(is_unseen)))
    shares = truth.reorder_columns(class_indices, len(labels))
    true_tie_order = np.append(tie_order, class_indices[is_unseen])
    has_label, weights = truth.has_label, read_sample_weights(sample_weight, truth)

    chunks, predicted_totals = [], np.zeros(len(labels))
    for batch, probabilities in batches:
        labeled = np.flatnonzero(has_label[batch])
        for chunk in iter_row_slices(len(labeled), len(labels)):
            rows = batch.start + labeled[chunk]
            actual, predicted = shares[rows].toarray(), probabilities[labeled[chunk]]
            predicted_totals[: len(classes)] += np.einsum("i,ij->j", weights[rows], predicted)
            true_class = select_top_classes(actual, true_tie_order)[:, 0]
            predicted_class = select_top_classes(predicted, tie_order)[:, 0]
            cells = (np.arange(len(predicted)), predicted_class)
            observed_share = actual[cells]
            actual[:, : len(classes)] -= predicted  # In place, to avoid copying the batch.
            error = np.einsum("ij,ij->i", actual, actual)
            chunks.append((true_class, predicted_class, predicted[cells], observed_share, error))
    by_row = [np.concatenate(column) for column in zip(*chunks, strict=True)]
    return PredictionOutcomes._make([labels, *by_row, weights[has_label], predicted_totals, weights @ shares])


def evaluate(
    y: LabelsLike,
    probabilities: TableLike | ArrayLike,
    *,
    classes: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
) -> Evaluation:
    """Score predicted probabilities, from any model, against true labels.

    A tie goes to the class with the highest total probability, then to the first in sorted order.

    Parameters
    ----------
    y : column or table
        The true label of each row, or a column of shares for each class.
    probabilities : table or matrix
        A row for each row of `y` and a column for each class. A single row, as from `pn.popular`,
        is broadcast to every row. Null rows are ignored.
    classes : column, optional
        The class of each column of a matrix. By default, the sorted labels of `y`, or its columns.
    sample_weight : column, optional
        Each row's weight, such as each name's number of people.

    Returns
    -------
    Evaluation
        Accuracy, macro F1, the errors, calibration, each class's bias, a report and the confusion matrix.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.evaluate(["a", "b"], [[0.9, 0.1], [0.6, 0.4]], classes=["a", "b"]).accuracy
    0.5
    """
    truth = GroundTruth.from_labels(y)
    if is_table(probabilities):
        frame = Table.from_source(probabilities).frame
        matrix, classes = frame.to_numpy(), frame.columns
    else:
        matrix = np.asarray(probabilities)
    classes = truth.classes if classes is None else to_series(classes, "classes")
    row_count = truth.shares.shape[0]
    if matrix.shape not in ((1, len(classes)), (row_count, len(classes))):
        raise InvalidDataError(
            f"probabilities has shape {matrix.shape}, expected {(row_count, len(classes))}; check y and classes="
        )
    matrix = np.broadcast_to(matrix.astype(np.float64, copy=False), (row_count, len(classes)))
    truth = truth.mask_rows(np.isnan(matrix[:, 0]))
    tie_order = compute_tie_order(classes, matrix.sum(axis=0, where=truth.has_label[:, None]))
    return summarize_outcomes(
        compute_outcomes(truth, classes, tie_order, [(slice(0, row_count), matrix)], sample_weight)
    )


def summarize_outcomes(outcomes: PredictionOutcomes) -> Evaluation:
    _warn_on_class_mismatch(outcomes)
    report, calibration = _build_classification_report(outcomes), _compute_calibration_curve(outcomes)
    gaps = (calibration["predicted"] - calibration["observed"]).abs()
    return Evaluation(
        accuracy=outcomes.compute_accuracy(),
        macro_f1=float(report["f1"].to_numpy().mean()),
        rmse=outcomes.compute_rmse(),
        calibration_error=float(np.average(gaps, weights=calibration["count"])),
        report=report,
        confusion=_build_confusion_matrix(outcomes),
        calibration=calibration,
        squared_error=float(np.average(outcomes.squared_error, weights=outcomes.weights)),
        bias=_compute_class_bias(outcomes),
    )


def _warn_on_class_mismatch(outcomes: PredictionOutcomes) -> None:
    """Warn of a likely misnamed class: one is only in the truth, and another is only in the predictions."""
    min_total = max(0.02 * outcomes.weights.sum(), 10 * outcomes.weights.mean())  # Not missing by chance.
    totals = outcomes.predicted_totals, outcomes.observed_totals
    only_true, only_predicted = (outcomes.labels.filter((a == 0) & (b > min_total)) for a, b in (totals, totals[::-1]))
    if len(only_true) and len(only_predicted):
        warnings.warn(
            f'the true label "{only_true[0]}" is never predicted, and the class "{only_predicted[0]}" is never true; '
            "if they are the same class, use one name for both",
            stacklevel=4,
        )


def _build_classification_report(outcomes: PredictionOutcomes) -> pl.DataFrame:
    actual, predicted = outcomes.true_class, outcomes.predicted_class
    classes = np.union1d(actual, predicted)
    precision, recall, f1, support = precision_recall_fscore_support(
        actual, predicted, labels=classes, average=None, sample_weight=outcomes.weights, zero_division=0
    )
    labels, support = outcomes.labels.gather(classes), support.astype(outcomes.weights.dtype)
    return pl.DataFrame({"label": labels, "precision": precision, "recall": recall, "f1": f1, "support": support})


def _build_confusion_matrix(outcomes: PredictionOutcomes) -> pl.DataFrame:
    actual, predicted = outcomes.labels.gather(outcomes.true_class), outcomes.labels.gather(outcomes.predicted_class)
    rows = pl.DataFrame({"true": actual, "predicted": predicted, "count": outcomes.weights})
    return rows.group_by("true", "predicted").sum().sort("true", "predicted")


def _compute_class_bias(outcomes: PredictionOutcomes) -> pl.DataFrame:
    total = outcomes.weights.sum()
    predicted, observed = outcomes.predicted_totals / total, outcomes.observed_totals / total
    bias = predicted - observed
    return pl.DataFrame({"label": outcomes.labels, "predicted": predicted, "observed": observed, "bias": bias})


def _compute_calibration_curve(outcomes: PredictionOutcomes) -> pl.DataFrame:
    rows = pl.DataFrame({"predicted": outcomes.predicted_share, "observed": outcomes.observed_share})
    rows = rows.with_columns(count=outcomes.weights).filter(pl.col("count") > 0)
    bins = rows.group_by(bin=(pl.col("predicted") * CALIBRATION_BIN_COUNT).floor().clip(0, CALIBRATION_BIN_COUNT - 1))
    means = (pl.col("predicted", "observed") * pl.col("count")).sum() / pl.col("count").sum()
    return bins.agg(means, pl.col("count").sum()).sort("bin").drop("bin")


def popular(y: LabelsLike, counts: ColumnLike, *, k: int) -> pl.DataFrame:
    """Compute a baseline that ignores the name: the mean shares of the k most frequent names.

    Parameters
    ----------
    y : column or table
        A label for each name, or a column of shares for each class.
    counts : column
        The frequency of each name.
    k : int
        The number of most frequent names to average.

    Returns
    -------
    polars.DataFrame
        One row, with a column for each class. `pn.evaluate` broadcasts it to every row.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.popular(["a", "b", "b"], [90, 70, 1], k=2).rows(named=True)
    [{'a': 0.5, 'b': 0.5}]
    """
    check_positive_int("k", k)
    frequencies = Table(to_series(counts, "counts").to_frame()).read_weights("counts").to_numpy()
    truth = GroundTruth.from_labels(y, len(frequencies))
    labeled = np.flatnonzero(truth.has_label)
    frequent_rows = labeled[np.argsort(-frequencies[labeled], kind="stable")[:k]]
    mean_shares = truth.shares[frequent_rows].mean(axis=0)
    return pl.DataFrame(mean_shares[None], format_class_names(truth.classes), orient="row")

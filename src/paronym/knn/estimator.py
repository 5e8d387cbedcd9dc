"""`pn.KNN`, a scikit-learn classifier for names and sequences."""

import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Literal, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.utils import Tags

from paronym.io.interchange import ColumnLike
from paronym.knn import serialization
from paronym.knn.base_rates import RatesLike
from paronym.knn.evaluation import Evaluation, compute_outcomes, summarize_outcomes
from paronym.knn.fitting import Hyperparameters, PriorKind
from paronym.knn.labels import GroundTruth, LabelsLike
from paronym.knn.model import KNNModel, ValuesLike
from paronym.knn.prediction import Prediction
from paronym.knn.quantification.group_shares import GroupKeysLike, estimate_group_shares
from paronym.knn.voting import WeightScheme
from paronym.measures import Measure
from paronym.normalization import Rules


class KNN(ClassifierMixin, BaseEstimator):
    """Predict a value's label, or its class shares, from its k nearest training rows, including ties.

    Parameters
    ----------
    k : int, list of int or "auto"
        The number of nearest rows that vote. From a list, the most accurate is selected. "auto" is 25 if the
        weights are learned, and otherwise the best of 1, 3, 5, 10 and 25.
    measure : str, Measure or "auto"
        The distance, such as "levenshtein". "auto" is "lcs(norm=max)" for sequences and "tfidf(q=2, pad=true)"
        for names. With 5,000 names or more, it also tries reranking the candidates within 0.5 by Levenshtein.
        With "auto", a name that differs from a training name only in spaces or apostrophes is an exact match.
    normalize : str or Rules
        The normalization of names: "fold" (case, accents and punctuation), "none", or other `pn.normalize` rules.
    weights : "auto", "uniform" or "distance"
        The weight of a neighbor's vote: constant ("uniform"), 1 / distance ("distance"), or decaying
        exponentially with distance at a learned rate ("auto").
    candidates : (measure, float), optional
        Restrict neighbors to this radius by a second measure, such as ("tfidf(q=2)", 0.4).
    prior : "auto", "ngram" or None
        "ngram" blends the vote with a linear model of the value's n-grams, by a learned weight. None uses the
        vote alone, and the overall class distribution if there is no neighbor. "auto" is "ngram" with 300 or
        more distinct values, unless there are too many classes for such a model.
    approximate : bool
        Search by MinHash, which supports only jaccard and can miss neighbors.
    seed : int
        The random seed. Results are deterministic for a given seed.

    Examples
    --------
    >>> import paronym as pn
    >>> model = pn.KNN(k=1, measure="levenshtein").fit(["Schmidt", "Rossi"], ["de", "it"])
    >>> model.predict(["Schmitt", "Rosso"]).tolist()
    ['de', 'it']
    """

    def __init__(
        self,
        k: int | Iterable[int] | Literal["auto"] = "auto",
        *,
        measure: str | Measure = "auto",
        normalize: str | Rules = "fold",
        weights: WeightScheme = "auto",
        candidates: tuple[str | Measure, float] | None = None,
        prior: PriorKind | None = "auto",
        approximate: bool = False,
        seed: int = 0,
    ) -> None:
        self.k = k
        self.measure = measure
        self.normalize = normalize
        self.weights = weights
        self.candidates = candidates
        self.prior = prior
        self.approximate = approximate
        self.seed = seed

    def fit(
        self,
        X: ValuesLike,
        y: LabelsLike,
        sample_weight: ColumnLike | None = None,
        *,
        validation: tuple[ValuesLike, LabelsLike] | None = None,
        population: RatesLike | None = None,
    ) -> Self:
        """Fit the model to labeled values, and tune the "auto" parameters.

        Parameters
        ----------
        X : column or table
            The names or sequences. A table's columns form one value, and are selected by name at prediction.
        y : column or table
            A label for each row, or a column of shares for each class. Unlabeled rows are ignored.
        sample_weight : column, optional
            The number of people that each row represents. It scales votes, and never changes the neighbors.
        validation : (X, y), optional
            The rows on which to tune k and the "auto" parameters. The default is leave-one-out validation on a
            seeded sample of the training rows.
        population : dict, optional
            The class distribution of the people that `y` describes, required by `base_rates=` and `group_shares`.
            Pass it if `y` has shares without counts. Otherwise it is computed from `y` and `sample_weight`.

        Returns
        -------
        KNN
            The fitted estimator.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=[1, 3], measure="levenshtein", weights="uniform")
        >>> model.fit(["Ann", "Anna", "Bob"], ["f", "f", "m"], validation=(["Rob"], ["m"])).k_
        1
        """
        hyperparameters = Hyperparameters(
            **{field.name: getattr(self, field.name) for field in fields(Hyperparameters)}
        )
        self.model_ = hyperparameters.fit_model(X, y, sample_weight, validation, population)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, or the names of the share columns in input order."""
        return self._fitted_model.training.classes.to_numpy()

    @property
    def measure_(self) -> str:
        """The text form of the measure that ranks the neighbors."""
        return str(self._fitted_model.measure)

    @property
    def k_(self) -> int | None:
        """The specified or selected k."""
        return self._fitted_model.weighting.k

    @property
    def scores_(self) -> pl.DataFrame | None:
        """The `accuracy` and `rmse` of each candidate `k`, or None if nothing was tuned."""
        return self._fitted_model.scores

    def predict_proba(self, X: ValuesLike, base_rates: RatesLike | None = None) -> np.ndarray:
        """Predict class probabilities, as an array.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.
        base_rates : table, optional
            Each row's prior class distribution, such as that of its area or another model's `probabilities`.
            It has a column per class, of counts, fractions or percentages, and one row per value or a single
            row for all. Other columns are ignored, and a null row has no effect.

        Returns
        -------
        numpy.ndarray
            A row for each value and a column for each of `classes_`. A value with no neighbor gets the prior,
            and a null gets the overall class distribution.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=2, measure="levenshtein").fit(["Smith", "Smyth"], ["a", "b"])
        >>> model.predict_proba(["Smeth"]).tolist()
        [[0.5, 0.5]]
        """
        return Prediction(self._fitted_model, X, base_rates).to_matrix()

    def probabilities(self, X: ValuesLike, base_rates: RatesLike | None = None) -> pl.DataFrame:
        """Predict class probabilities, as a frame.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.
        base_rates : table, optional
            As for `predict_proba`.

        Returns
        -------
        polars.DataFrame
            A row for each value and a column for each class. A row with no value and no base rates is null.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=2, measure="levenshtein").fit(["Smith", "Smyth"], ["a", "b"])
        >>> model.probabilities(["Smeth", None]).rows(named=True)
        [{'a': 0.5, 'b': 0.5}, {'a': None, 'b': None}]
        >>> model.probabilities(["Smeth"], base_rates={"a": 900, "b": 100}).rows()
        [(0.9, 0.1)]
        """
        return Prediction(self._fitted_model, X, base_rates).to_probability_frame()

    def group_shares(
        self, X: ValuesLike, by: GroupKeysLike = None, weight: str | ColumnLike | None = None
    ) -> pl.DataFrame:
        """Estimate the class distribution of a population from its names, by maximum likelihood.

        Unlike the mean of the probabilities, the estimate remains valid if the class distribution differs from
        that of the training data. It assumes that P(name | class) is the same in both.

        Parameters
        ----------
        X : column or table
            A value for each person. Null values are ignored.
        by : column, table, str or list of str, optional
            Each person's group, which is estimated separately. If `X` is a table, `by` can name its columns.
        weight : column or str, optional
            The number of people that each row represents.

        Returns
        -------
        polars.DataFrame
            The group, then each `label` with its `share`, and the `low` and `high` bounds of a 95% interval.
            `unseen` is the share of the group whose name is not in the training set.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=1).fit(["Lee", "Roe"], {"a": [0.6, 0.2], "b": [0.4, 0.8]}, sample_weight=[500, 500])
        >>> model.group_shares(["Lee"] * 700 + ["Roe"] * 300)["share"].round(2).to_list()
        [0.88, 0.12]
        """
        return estimate_group_shares(self._fitted_model, X, by, weight)

    def predict(self, X: ValuesLike) -> np.ndarray:
        """Predict each value's most probable class.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.

        Returns
        -------
        numpy.ndarray
            A class for each value. A tie goes to the more frequent class, then to the first in sorted order.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"]).predict(["Rosso"]).tolist()
        ['it']
        """
        training, batches = self._fitted_model.training, Prediction(self._fitted_model, X).iter_batches()
        top_classes = [training.select_top_classes(probabilities)[:, 0] for _, probabilities in batches]
        return self.classes_[np.concatenate(top_classes)]

    def top(self, X: ValuesLike, n: int = 3, base_rates: RatesLike | None = None) -> pl.DataFrame:
        """Predict each value's most probable labels, with their probabilities.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.
        n : int
            The number of labels per value.
        base_rates : table, optional
            As for `predict_proba`.

        Returns
        -------
        polars.DataFrame
            `row`, `value`, `rank`, `label`, `probability` and `neighbors`. The last is the number of rows
            that voted, which is 0 where the prediction is the prior alone. A null or empty value with no base
            rates has one row, with no label.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"]).top(["Rosso"], n=1).rows()
        [(0, 'Rosso', 1, 'it', 1.0, 1)]
        """
        return Prediction(self._fitted_model, X, base_rates).to_top_labels_frame(n)

    def neighbors(self, X: ValuesLike) -> pl.DataFrame:
        """List the training values that voted on each value, nearest first.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.

        Returns
        -------
        polars.DataFrame
            The query's `row` and `value`, then the `neighbor`, its `distance`, its number of `rows`, its
            `weight` (its fraction of the prediction; the prior has the remainder), and its majority `label` with
            that label's `share`. A value with no neighbor has one row, in which these are null.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=1, measure="levenshtein").fit(["Schmidt", "Rossi"], ["de", "it"])
        >>> model.neighbors(["Rosso"]).select("neighbor", "distance", "label").rows()
        [('Rossi', 1.0, 'it')]
        """
        return Prediction(self._fitted_model, X).to_neighbor_frame()

    def evaluate(
        self, X: ValuesLike, y: LabelsLike, sample_weight: ColumnLike | None = None, base_rates: RatesLike | None = None
    ) -> Evaluation:
        """Score the predictions for values whose labels are known.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.
        y : column or table
            Their true labels, or a column of shares for each class.
        sample_weight : column, optional
            Each row's weight, such as each name's number of people.
        base_rates : table, optional
            As for `predict_proba`.

        Returns
        -------
        Evaluation
            Accuracy, macro F1, the errors, calibration, each class's bias, a report and the confusion matrix.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"])
        >>> model.evaluate(["Schmitt", "Rosso"], ["de", "de"]).confusion.rows()
        [('de', 'de', 1), ('de', 'it', 1)]
        """
        return summarize_outcomes(Prediction(self._fitted_model, X, base_rates).compute_outcomes(y, sample_weight))

    def score(self, X: ValuesLike, y: LabelsLike, sample_weight: ColumnLike | None = None) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : column or table
            The values, in the same format as for `fit`.
        y : column or table
            Their true labels, or a column of shares for each class, where a row's largest share is its label.
        sample_weight : column, optional
            Each row's weight.

        Returns
        -------
        float
            The fraction of the labeled rows that are predicted correctly.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"]).score(["Schmitt", "Rosso"], ["de", "de"])
        0.5
        """
        return Prediction(self._fitted_model, X).compute_outcomes(y, sample_weight).compute_accuracy()

    def leave_one_out(self) -> np.ndarray:
        """Predict each training row from all the others, including those with the same value.

        The model must have no n-gram prior, since the prior is trained on every row.

        Returns
        -------
        numpy.ndarray
            A row for each training row, with the probability of each of `classes_`.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=1, measure="levenshtein", prior=None).fit(["Ann", "Anna"], ["x", "y"])
        >>> model.leave_one_out().tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        model = self._fitted_model
        return model.concat_probabilities(len(model.training.nodes.row_nodes), model.predict_leave_one_out())

    def leave_one_out_accuracy(self) -> float:
        """Compute the accuracy of `leave_one_out`, in batches to bound memory use.

        Returns
        -------
        float
            The fraction of the labeled training rows that are predicted correctly. Rows of weight 0 are ignored.

        Examples
        --------
        >>> import paronym as pn
        >>> model = pn.KNN(k=1, measure="levenshtein", prior=None).fit(["Ann", "Anna", "Bob", "Rob"], list("ffmm"))
        >>> model.leave_one_out_accuracy()
        1.0
        """
        training = self._fitted_model.training
        truth = GroundTruth(training.classes, training.row_votes.copy())
        truth.shares.eliminate_zeros()
        batches = self._fitted_model.predict_leave_one_out()
        return compute_outcomes(truth, training.classes, training.tie_order, batches).compute_accuracy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a directory of Parquet and JSON files, which contain the training names.

        Parameters
        ----------
        path : path
            A new or empty directory, or one with an earlier model, which is replaced atomically.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"]).save("model")
        """
        serialization.save_knn_model(path, self._fitted_model, self.get_params())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote.

        Parameters
        ----------
        path : path
            The model directory.

        Returns
        -------
        KNN
            The fitted model.

        Examples
        --------
        >>> import paronym as pn
        >>> pn.KNN(k=1).fit(["Schmidt", "Rossi"], ["de", "it"]).save("model")
        >>> pn.KNN.load("model").predict(["Rosso"]).tolist()
        ['it']
        """
        model, parameters = serialization.load_knn_model(path)
        estimator = cls(**parameters)
        estimator.model_ = model
        return estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    @property
    def _fitted_model(self) -> KNNModel:
        check_is_fitted(self)
        return self.model_

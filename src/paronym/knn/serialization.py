"""Save and load a fitted KNN model as a directory of Parquet and JSON."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from paronym.knn.calibration import Calibration
from paronym.knn.model import CandidateFilter, KNNModel
from paronym.knn.ngram_model import NgramModel
from paronym.knn.training_set import TrainingSet
from paronym.knn.voting import Weighting
from paronym.measures.parser import collect_cost_tables
from paronym.normalization import LegacyRules
from paronym.storage import migrations, serialization
from paronym.storage.atomic_directory import load_model, write_model_directory
from paronym.storage.manifests import ABSENT, Schema, StoreFormat, check_schema
from paronym.storage.store import Store

# The stored names of `TrainingSet.row_votes` and `KNNModel.weighting`.
ROW_VOTES_KEY, WEIGHTING_KEY = "ballots", "rule"
VOTE_COLUMNS = ("row", "class", "weight")

_WEIGHTING_SCHEMA: Schema = {
    "k": (int, None),
    "weights": str,
    "strength": float,
    "exact": float,
    "decay": float,
    "sharpness": float,
}
_SCHEMA: Schema = {
    "x_columns": ([str], None, ABSENT),
    "candidates": ([(str, float)], None),
    "approximate": bool,
    "seed": int,
    WEIGHTING_KEY: _WEIGHTING_SCHEMA,
    "asked": {"k": (str, int, [int]), "weights": str, "prior": (str, None), "measure": bool, "candidates": bool},
}
_VERSION_2_SCHEMA: Schema = {
    WEIGHTING_KEY: {"damping": float},
    "ignores_spacing": bool,
    "population": ([float], None),
    "people_per_row": float,
    "calibration": ([[float]], None),
}
KNN_MODEL_FORMAT = StoreFormat("paronym.model", 2, serialization.NODES_SCHEMA | _SCHEMA)

EstimatorParameters = dict[str, Any]  # The arguments of `KNN`.


def save_knn_model(path: str | os.PathLike[str], model: KNNModel, parameters: EstimatorParameters) -> None:
    nodes, frames = model.training.nodes, _build_frames(model)
    candidates = None if model.candidates is None else [str(model.candidates.measure), model.candidates.radius]
    manifest = {
        **serialization.serialize_node_settings(nodes, nodes),
        "x_columns": model.columns,
        "measure": str(model.measure),
        "candidates": candidates,
        "approximate": model.approximate,
        "seed": int(model.seed),
        WEIGHTING_KEY: asdict(model.weighting),
        "ignores_spacing": model.ignores_spacing,
        "population": None if model.population is None else model.population.tolist(),
        "people_per_row": model.people_per_row,
        "calibration": None if model.calibration is None else model.calibration.coefficients.tolist(),
        "asked": _serialize_parameters(parameters),
    }
    write_model_directory(path, KNN_MODEL_FORMAT, manifest, frames)


def _build_frames(model: KNNModel) -> dict[str, pl.DataFrame]:
    training = model.training
    votes = training.row_votes.tocoo()
    frames = serialization.build_node_frames(training.nodes, training.nodes, *model.measures)
    frames["classes"] = training.classes.to_frame("class")
    frames[ROW_VOTES_KEY] = pl.DataFrame({"row": votes.row, "class": votes.col, "weight": votes.data})
    if model.prior is not None:
        frames["prior"] = model.prior.to_frame()
    if model.scores is not None:
        frames["scores"] = model.scores
    return frames


def _serialize_parameters(parameters: EstimatorParameters) -> dict[str, object]:
    """Serialize the estimator's arguments, so that a clone of the loaded model fits in the same way."""
    k = parameters["k"]
    if not isinstance(k, str):  # JSON cannot serialize a set, range or NumPy scalar.
        k = np.asarray(list(k) if isinstance(k, Iterable) else k).tolist()
    return {
        "k": k,
        "weights": parameters["weights"],
        "prior": parameters["prior"],
        "measure": parameters["measure"] != "auto",
        "candidates": parameters["candidates"] is not None,
    }


def load_knn_model(path: str | os.PathLike[str]) -> tuple[KNNModel, EstimatorParameters]:
    store = load_model(path, KNN_MODEL_FORMAT)
    with store.report_inconsistency():
        return _build_model(store)


def _build_model(store: Store) -> tuple[KNNModel, EstimatorParameters]:
    manifest = store.manifest
    nodes, _ = serialization.load_sides(store)
    candidates = None
    if manifest["candidates"]:
        text, radius = manifest["candidates"]
        # Its cost tables are numbered after those of the model's own measure.
        first_table = len(collect_cost_tables(nodes.measure))
        candidates = CandidateFilter(serialization.read_measure(store, text, first_table), radius)
    classes = store.read_table("classes", ["class"])["class"]
    votes = store.read_table(ROW_VOTES_KEY, VOTE_COLUMNS)
    row, column, weight = (votes[name].to_numpy() for name in VOTE_COLUMNS)
    row_votes = sparse.csr_array((weight, (row, column)), shape=(len(nodes.row_nodes), len(classes)))
    training = TrainingSet(nodes, classes, row_votes)
    if manifest["version"] == 1:
        row_weights = training.row_votes.sum(axis=1)
        manifest = migrations.migrate_knn_v1(manifest, row_weights, training.overall_shares, training.has_soft_labels)
    else:
        check_schema(store.directory, manifest, _VERSION_2_SCHEMA)
    model = KNNModel(
        training=training,
        normalize=nodes.normalize,
        measure=nodes.measure,
        candidates=candidates,
        approximate=manifest["approximate"],
        seed=manifest["seed"],
        weighting=Weighting(**manifest[WEIGHTING_KEY]),
        ignores_spacing=manifest["ignores_spacing"],
        population=np.array(manifest["population"]) if manifest["population"] else None,
        people_per_row=manifest["people_per_row"],
        calibration=Calibration(np.array(manifest["calibration"])) if manifest["calibration"] else None,
        prior=_read_prior(store) if "prior" in store.files else None,
        scores=store.read_table("scores") if "scores" in store.files else None,
        columns=migrations.get_x_columns(manifest),
    )
    return model, _restore_parameters(model, manifest["asked"])


def _read_prior(store: Store) -> NgramModel:
    columns = ["hash", "scale", "coefficients"]
    return NgramModel.from_frame(store.read_table("prior", columns).select(columns).sort("hash", nulls_last=True))


def _restore_parameters(model: KNNModel, stored: dict[str, object]) -> EstimatorParameters:
    rules = model.normalize
    return stored | {
        "normalize": rules.rules if isinstance(rules, LegacyRules) else rules,  # A refit uses current rules.
        "measure": model.measure if stored["measure"] else "auto",
        "candidates": tuple(model.candidates) if model.candidates and stored["candidates"] else None,
        "approximate": model.approximate,
        "seed": model.seed,
    }

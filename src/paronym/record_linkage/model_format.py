"""The directory of a saved `MatchModel`: a manifest, and a table of match weights."""

import os
from collections import Counter
from dataclasses import asdict, fields
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.record_linkage.latent_classes import LatentClass
from paronym.record_linkage.match_weights import MatchWeights
from paronym.record_linkage.parameters import Parameters
from paronym.record_linkage.schema import FieldSpec, RecordSchema
from paronym.record_linkage.settings import Settings
from paronym.storage import migrations, serialization
from paronym.storage.atomic_directory import load_model, write_model_directory
from paronym.storage.manifests import ABSENT, Manifest, Schema, StoreFormat, check_schema
from paronym.storage.store import Store
from paronym.tables import On

_COMMON_SCHEMA: Schema = serialization.RULES_SCHEMA | {
    "fold": int,
    "columns": [str],
    "right_on": serialization.COLUMN_NAMES,
}
_VERSION_1_SCHEMA: Schema = {
    "roles": {"keys": [int], "name": (int, None), "fields": [int]},
    "given": [[float]],
    "prior": float,
    "relatives": ({"weights": [[float]], "prior": float}, ABSENT),
}
_SCHEMA: Schema = {
    "types": [str],
    "null_values": [str],
    "fields": [{"type_name": str, "columns": [int], "name_part": (str, None)}],
    "title": (int, None),
    "frequency_scales": [float],
    "conditional_agreement": [[float]],
    "classes": [{"name": str, "is_match": bool, "log_prior": float, "shares": [float], "level_weights": dict}],
    "target_count": (int, None),
    "settings": dict,
}
FORMAT = StoreFormat("paronym.match model", 2, _COMMON_SCHEMA)


class StoredModel(NamedTuple):
    schema: RecordSchema
    parameters: Parameters
    right_on: On | None


def build_weights_frame(schema: RecordSchema, weights: MatchWeights) -> pl.DataFrame:
    keys = _list_level_keys(schema)
    frame = pl.DataFrame(
        [(column, level, weights.m[field][index], weights.u[field][index]) for column, level, field, index in keys],
        {"column": pl.String, "level": pl.String, "m": pl.Float64, "u": pl.Float64},
        orient="row",
    )
    return frame.with_columns(weight=np.log2(frame["m"].to_numpy() / frame["u"].to_numpy()))


def write_model(path: str | os.PathLike[str], model: StoredModel) -> None:
    schema, parameters, right_on = model
    manifest = serialization.serialize_rules(schema.rules) | {
        "columns": schema.columns,
        "right_on": right_on,
        "types": schema.types,
        "null_values": schema.null_values,
        "fields": [field._asdict() for field in schema.fields],
        "title": schema.title,
        "frequency_scales": parameters.weights.frequency_scales.tolist(),
        "conditional_agreement": parameters.weights.conditional_agreement.tolist(),
        "classes": [_serialize_class(latent) for latent in parameters.classes],
        "target_count": parameters.target_count,
        "settings": asdict(parameters.settings),
    }
    write_model_directory(path, FORMAT, manifest, {"weights": build_weights_frame(schema, parameters.weights)})


def read_model(path: str | os.PathLike[str]) -> StoredModel:
    store = load_model(path, FORMAT)
    manifest = store.manifest
    check_schema(store.directory, manifest, _VERSION_1_SCHEMA if manifest["version"] == 1 else _SCHEMA)
    with store.report_inconsistency():
        if manifest["version"] == 1:
            manifest = migrations.migrate_match_model_v1(manifest)
        specs = [FieldSpec(**entry | {"columns": tuple(entry["columns"])}) for entry in manifest["fields"]]
        rules = serialization.parse_rules(manifest)
        schema = RecordSchema(
            manifest["columns"], manifest["types"], specs, manifest["title"], rules, manifest["null_values"]
        )
        weights = MatchWeights(
            *_read_level_probabilities(store, schema),
            np.array(manifest["frequency_scales"], float),
            np.array(manifest["conditional_agreement"], float),
        )
        classes = [_parse_class(entry) for entry in manifest["classes"]]
        settings = Settings(
            **{field.name: manifest["settings"].get(field.name, field.default) for field in fields(Settings)}
        )
        return StoredModel(
            schema, Parameters(weights, classes, manifest["target_count"], settings), manifest["right_on"]
        )


def _list_level_keys(schema: RecordSchema) -> list[tuple[str, str, int, int]]:
    """List (column, level, field index, level index) for each row of the weights table."""
    return [
        (" + ".join(schema.columns[column] for column in spec.columns), spec.format_level(level.name), field, index)
        for field, spec in ((field, schema.fields[field]) for field in schema.display_order if field != schema.title)
        for index, level in enumerate(spec.comparison_class.levels)
    ]


def _read_level_probabilities(store: Store, schema: RecordSchema) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Read m and u for each field. Those of the title are unused, and stay 1."""
    stored, keys = store.read_table("weights", ["column", "level", "m", "u", "weight"]), _list_level_keys(schema)
    stored_keys, expected_keys = stored["column", "level"].rows(), [key[:2] for key in keys]
    if Counter(stored_keys) != Counter(expected_keys):
        raise store.create_error("weights", 'it must have one row for each "column" and "level"')
    if not np.allclose(np.log2(stored["m"] / stored["u"]), stored["weight"], equal_nan=True):
        raise store.create_error("weights", '"weight" is not log2(m / u)')
    if stored_keys != expected_keys:
        stored = stored[[stored_keys.index(key) for key in expected_keys]]
    m, u = ([np.ones(len(spec.comparison_class.levels)) for spec in schema.fields] for _ in "mu")
    for (_, _, field, index), row in zip(keys, stored["m", "u"].rows(), strict=True):
        m[field][index], u[field][index] = row
    return m, u


def _serialize_class(latent: LatentClass) -> Manifest:
    level_weights = {str(field): weights.tolist() for field, weights in latent.level_weights.items()}
    return latent._asdict() | {"shares": latent.shares.tolist(), "level_weights": level_weights}


def _parse_class(entry: Manifest) -> LatentClass:
    level_weights = {int(field): np.array(weights, float) for field, weights in entry["level_weights"].items()}
    return LatentClass(
        entry["name"], entry["is_match"], entry["log_prior"], np.array(entry["shares"], float), level_weights
    )

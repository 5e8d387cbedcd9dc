"""Every migration of a stored format. Each applies after the checksum is verified, and none modifies the store."""

import numpy as np
import polars as pl

from paronym.options import Numbers
from paronym.storage.manifests import Manifest
from paronym.storage.store import Store


def get_fold_version(manifest: Manifest) -> int:
    return manifest.get("fold", 1)


def get_legal_forms_version(manifest: Manifest) -> int:
    return manifest.get("legal_forms", 1)


def get_numbers_option(manifest: Manifest) -> Numbers:
    return manifest.get("numbers", "ignore")


def get_on_columns(manifest: Manifest, prefix: str, struct_field: str | None) -> str | list[str] | None:
    """Fall back to `struct_field`, the only record of `on` in paronym 0.1, which has one for a multi-column value."""
    return manifest.get(f"{prefix}on", struct_field)


def get_x_columns(manifest: Manifest) -> list[str] | None:
    return manifest.get("x_columns")


def migrate_unchecksummed_nodes(store: Store, prefix: str, nodes: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Sort and validate `nodes`, since a store without checksums may have been edited."""
    nodes = nodes.sort("node")
    if not np.array_equal(nodes["node"], np.arange(nodes.height)):
        raise store.create_error(f"{prefix}nodes", '"node" has missing or duplicate values')
    if not np.array_equal(nodes["count"], np.bincount(rows["node"].drop_nulls(), minlength=nodes.height)):
        raise store.create_error(f"{prefix}rows", f'its rows do not add up to "count" in {prefix}nodes.parquet')
    return nodes


def migrate_knn_v1(manifest: Manifest, row_weights: np.ndarray, shares: np.ndarray, has_soft_labels: bool) -> Manifest:
    """Add the keys of KNN format 2, with values that preserve the predictions. `shares` is the class distribution."""
    row_weights = row_weights[row_weights > 0]
    has_counts = not has_soft_labels or not np.allclose(row_weights, 1)
    return manifest | {
        "rule": {"damping": 0.0} | manifest["rule"],
        "ignores_spacing": False,
        "population": shares.tolist() if has_counts else None,
        "people_per_row": 1 / row_weights.min(),  # The row of least weight represents at least one person.
        "calibration": None,
    }


def migrate_match_model_v1(manifest: Manifest) -> Manifest:
    """Add the keys of MatchModel format 2. The name column becomes the `title`, and every other column `text`.

    `text` has the levels of format 1, so the table of weights needs no change.
    """
    column_count, title, fields = len(manifest["columns"]), manifest["roles"]["name"], manifest["roles"]["fields"]
    types = ["title" if column == title else "text" for column in range(column_count)]
    agreement = np.zeros((column_count, column_count))
    agreement[np.ix_(fields, fields)] = np.reshape(manifest["given"], (len(fields), len(fields)))

    match: Manifest = {
        "name": "the same",
        "is_match": True,
        "log_prior": manifest["prior"],
        "shares": [1] * column_count,
    }
    classes: list[Manifest] = [match | {"level_weights": {}}]
    if relatives := manifest.get("relatives"):  # It has the log-odds of a match against relatives.
        level_weights = dict(zip(fields, np.negative(relatives["weights"]), strict=True))
        log_prior = manifest["prior"] - relatives["prior"]
        classes.append(
            match | {"name": "relatives", "is_match": False, "log_prior": log_prior, "level_weights": level_weights}
        )
    return manifest | {
        "types": types,
        "null_values": [],
        "fields": [{"type_name": name, "columns": [column], "name_part": None} for column, name in enumerate(types)],
        "title": title,
        "frequency_scales": [1] * column_count,
        "conditional_agreement": np.where(agreement > 0.05, agreement, 0),  # Format 1 ignored lower rates.
        "classes": classes,
        "target_count": None,
        "settings": {},
    }

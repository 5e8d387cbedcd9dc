"""Serialize the nodes, measures and rules of stored edges and saved models. docs/edges.md specifies the format."""

from pathlib import Path

import numpy as np
import polars as pl

from paronym.measures import Columns, Measure, Texts, parse_measure
from paronym.measures.parser import collect_cost_tables
from paronym.nodes import Nodes
from paronym.nodes.reading import with_channel_count
from paronym.normalization import LegacyCompanies, LegacyRules, Normalization, Rules
from paronym.storage import migrations
from paronym.storage.manifests import ABSENT, Manifest, Schema
from paronym.storage.store import Store

LEGAL_FORMS_VERSION = 2  # Version 1 is `LegacyCompanies`.
COLUMN_NAMES = (str, [str], None)
RULES_SCHEMA: Schema = {
    "normalize": (str, {"stop_words": [str], "replace": dict, "base": (str, ABSENT), "delete": (str, ABSENT)}),
    "fold": (int, ABSENT),
    "legal_forms": (int, ABSENT),
}
NODES_SCHEMA: Schema = RULES_SCHEMA | {
    "tables": int,
    "measure": str,
    "on": (*COLUMN_NAMES, ABSENT),
    "right_on": (*COLUMN_NAMES, ABSENT),
    "numbers": (str, ABSENT),
}


def build_cost_frames(*measures: Measure) -> dict[str, pl.DataFrame]:
    """Map a file stem to the table of each `costs=table` in `measures`."""
    tables = [table for measure in measures for table in collect_cost_tables(measure)]
    return {f"costs-{n}": table for n, table in enumerate(tables)}


def read_measure(store: Store, text: str, first_table: int = 0) -> Measure:
    indices = range(first_table, first_table + text.count("costs=table"))
    return parse_measure(text, [store.read_table(f"costs-{n}") for n in indices])


def build_node_frames(sources: Nodes, targets: Nodes, *measures: Measure) -> dict[str, pl.DataFrame]:
    """Map a file stem to the nodes and the rows of each side, and to the cost tables of `measures`."""
    frames = {}
    for prefix, nodes in _map_sides_by_prefix(sources, targets).items():
        frames[f"{prefix}nodes"] = nodes.frame.with_columns(count=nodes.row_counts, spelling=nodes.get_spellings())
        frames[f"{prefix}rows"] = pl.DataFrame([nodes.row_nodes, nodes.row_weights])
    return frames | build_cost_frames(*measures)


def serialize_node_settings(sources: Nodes, targets: Nodes) -> Manifest:
    sides = _map_sides_by_prefix(sources, targets)
    return {
        "tables": len(sides),
        **{f"{prefix}on": nodes.on for prefix, nodes in sides.items()},
        "measure": str(targets.measure),
        **serialize_rules(sources.normalize),
        "numbers": sources.numbers,
    }


def serialize_rules(rules: Normalization) -> Manifest:
    if isinstance(rules, LegacyRules):
        return {"normalize": serialize_rules(rules.rules)["normalize"], "fold": 1}
    preset = rules.base if isinstance(rules, Rules) else rules
    versions = {"fold": 2}
    if preset == "companies" and not isinstance(preset, LegacyCompanies):
        versions["legal_forms"] = LEGAL_FORMS_VERSION
    if isinstance(rules, Rules):
        entry: Manifest = {"stop_words": list(rules.stop_words), "replace": dict(rules.replace)}
        # Defaults are omitted because the entry is part of the fingerprint of stored edges.
        if rules.base != "fold":
            entry["base"] = rules.base
        if rules.delete:
            entry["delete"] = rules.delete
        return {"normalize": entry, **versions}
    return {"normalize": rules, **versions}


def open_node_store(directory: Path, manifest: Manifest) -> Store:
    """Read the tables that `load_sides` needs."""
    cost_tables = [f"costs-{index}" for index in range(manifest["measure"].count("costs=table"))]
    right_tables = [] if manifest["tables"] == 1 else ["right_nodes", "right_rows"]
    return Store.from_directory(directory, manifest, [*cost_tables, "nodes", "rows", *right_tables])


def load_sides(store: Store) -> tuple[Nodes, Nodes]:
    """Invert `build_node_frames` and `serialize_node_settings`."""
    measure = read_measure(store, store.manifest["measure"])
    sources = _load_nodes(store, measure, "")
    return sources, sources if store.manifest["tables"] == 1 else _load_nodes(store, measure, "right_")


def _map_sides_by_prefix(sources: Nodes, targets: Nodes) -> dict[str, Nodes]:
    return {"": sources} if targets is sources else {"": sources, "right_": targets}


def _load_nodes(store: Store, measure: Measure, prefix: str) -> Nodes:
    nodes = store.read_table(f"{prefix}nodes", ["node", "value", "weight", "count", "spelling"])
    rows = store.read_table(f"{prefix}rows", ["node", "weight"])
    if not store.has_checksums:
        nodes = migrations.migrate_unchecksummed_nodes(store, prefix, nodes, rows)
    values = nodes["value"].struct.unnest() if nodes["value"].dtype == pl.Struct else nodes.select("value")
    columns: dict[str | None, Texts | np.ndarray] = {
        column.name: Texts.from_series(stored) if column.max_degrees is None else stored.to_numpy()
        for column, stored in zip(measure.columns, values, strict=True)
    }
    struct_fields = dict(zip(columns, values.columns, strict=True)) if values.width > 1 else {}
    on = migrations.get_on_columns(store.manifest, prefix, struct_fields.get(None))
    if isinstance(texts := columns.get(None), Texts):
        columns[None] = with_channel_count(texts, on)
    return Nodes(
        measure=measure,
        normalize=parse_rules(store.manifest),
        numbers=migrations.get_numbers_option(store.manifest),
        on=on,
        columns=Columns(columns),
        blocks=nodes["block"].struct.unnest() if "block" in nodes else pl.DataFrame(),
        weights=nodes["weight"].to_numpy(writable=True),
        row_counts=nodes["count"].to_numpy(writable=True),
        row_nodes=rows["node"],
        row_weights=rows["weight"],
        _spellings=nodes["spelling"],
    )


def parse_rules(manifest: Manifest) -> Normalization:
    stored = manifest["normalize"]
    rules = stored if isinstance(stored, str) else Rules(**stored)
    if migrations.get_fold_version(manifest) == 1:
        return LegacyRules(rules)
    preset = rules.base if isinstance(rules, Rules) else rules
    if preset != "companies" or migrations.get_legal_forms_version(manifest) > 1:
        return rules
    legacy_preset = LegacyCompanies(preset)
    return legacy_preset if isinstance(stored, str) else Rules(**stored | {"base": legacy_preset})

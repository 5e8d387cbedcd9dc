"""`pn.coherence`: a permutation test of the spatial concentration of each group of rows."""

from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, check_positive_int
from paronym.graph import Graph
from paronym.io.interchange import ColumnLike
from paronym.measures.geo import EARTH_RADIUS_KM, to_unit_vectors
from paronym.nodes import Nodes
from paronym.nodes.row_labels import read_label_column
from paronym.options import add_option_docs
from paronym.runtime.memory import check_memory
from paronym.runtime.parallel import map_parallel
from paronym.tables import Table, TableLike

MAX_TESTED_ROWS = 2_000  # A larger group is tested on a random sample of this many of its rows.
PERMUTATION_BATCH_ROWS = 1_000_000
SIGNIFICANCE_LEVEL = 0.05


@runtime_checkable
class HasLabels(Protocol):
    """The interface of `Clustering`, which this package may not import."""

    @property
    def labels(self) -> pl.Series: ...

    @property
    def source(self) -> Graph: ...


GroupLabelsLike = HasLabels | ColumnLike | str | pl.Expr


@add_option_docs
def coherence(
    table: TableLike,
    labels: GroupLabelsLike,
    *,
    lat: str = "lat",
    lon: str = "lon",
    permutations: int = 999,
    seed: int = 0,
) -> pl.DataFrame:
    """Test whether each group of rows is more spatially concentrated than equally many random rows.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file. Rows with no coordinates are excluded.
    labels : Clustering, column, str or expression
        Each row's group, or the name of the column that holds it. Noise (-1) and nulls are in no group.
    permutations : int
        The number of random permutations. A group of over 2,000 rows is tested on a sample of 2,000.
    {shared}

    Returns
    -------
    polars.DataFrame
        Each `group`, most concentrated first: its `size`, `radius_km` (the median distance of its rows from their
        center), `chance_km` (the same for random rows), `p_value`, and the `lat` and `lon` of its center.
        The p-value is adjusted for the number of groups (family-wise error rate).

    Examples
    --------
    >>> import paronym as pn
    >>> towns = {"lat": [48.0, 48.2, 43.0, 50.0], "lon": [7.0, 7.0, 0.0, 2.0], "group": ["a", "a", "b", "b"]}
    >>> pn.coherence(towns, "group").select("group", "radius_km").row(0)
    ('a', 11.12)
    """
    check_positive_int("permutations", permutations)
    table = Table.from_source(table)
    row_groups = read_group_labels(table, labels)
    rows = read_coordinates(table, lat, lon).with_columns(group=row_groups).drop_nulls(["lat", "lon"])
    points = to_unit_vectors(rows["lat"].to_numpy(), rows["lon"].to_numpy())
    rows = rows.with_row_index().drop_nulls("group")
    if row_groups.dtype.is_numeric():
        rows = rows.filter(pl.col("group") != -1)
    groups = rows.group_by("group").agg("index").sort("group")
    members = [indices.to_numpy() for indices in groups["index"]]

    check_memory(40 * permutations * len(members), None, f"testing {len(members):,} groups", "decrease permutations")
    chance_km, p_value = _run_permutation_test(points, members, permutations, seed)
    x, y, z = np.array([compute_median_center(points[group]) for group in members]).reshape(-1, 3).T
    columns = {
        "group": groups["group"],
        "size": groups["index"].list.len().cast(pl.Int64),
        "radius_km": np.array([compute_radius_km(points[group]) for group in members]),
        "chance_km": chance_km,
        "p_value": p_value,
        "lat": np.degrees(np.arctan2(z, np.hypot(x, y))),
        "lon": np.degrees(np.arctan2(y, x)),
    }
    return pl.DataFrame(columns).sort("p_value", pl.col("radius_km") / pl.col("chance_km"), maintain_order=True)


def _run_permutation_test(
    points: np.ndarray, members: list[np.ndarray], permutations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's median null radius, and its step-down max-T p-value (Westfall and Young, 1993)."""
    chance_km, p_value = np.zeros(len(members)), np.ones(len(members))
    testable = [n for n, group in enumerate(members) if len(group) > 1]  # A singleton always has radius 0.
    if not testable:
        return chance_km, p_value
    rng = np.random.default_rng(seed)
    samples = [rng.permutation(members[n])[:MAX_TESTED_ROWS] for n in testable]
    sizes = np.array([len(rows) for rows in samples])
    observed = _compute_group_radii(points, np.concatenate(samples)[None], sizes)

    def compute_permuted_radii(start: int) -> np.ndarray:
        generators = [np.random.default_rng([seed, n]) for n in range(start, min(start + batch_size, permutations))]
        draws = np.array([generator.choice(len(points), sizes.sum(), replace=False) for generator in generators])
        return _compute_group_radii(points, draws, sizes)

    batch_size = max(PERMUTATION_BATCH_ROWS // sizes.sum(), 1)
    permuted = map_parallel(compute_permuted_radii, range(0, permutations, batch_size), label="shuffles")
    radii = np.vstack([observed, *permuted])
    chance_km[testable] = np.median(radii[1:], axis=0)

    # Standardized log radii are comparable across group sizes. The offset keeps the log of a radius of 0 finite.
    log_radii = np.log(radii + chance_km[testable] / 100 + 0.001)
    locality = ((log_radii.mean(axis=0) - log_radii) / np.maximum(log_radii.std(axis=0), 1e-6)).round(6)
    order = np.argsort(locality[0])
    running_max = np.maximum.accumulate(locality[:, order], axis=1)
    exceedance_rates = (running_max >= locality[0, order]).mean(axis=0)
    p_value[np.array(testable)[order]] = np.maximum.accumulate(exceedance_rates[::-1])[::-1]
    return chance_km, p_value


def _compute_group_radii(points: np.ndarray, draws: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Split each row of `draws` into groups of `sizes`, and return their radii."""
    starts, radii = np.cumsum(sizes) - sizes, np.empty((len(draws), len(sizes)))
    for size in np.unique(sizes):
        groups = np.flatnonzero(sizes == size)
        radii[:, groups] = compute_radius_km(points.take(draws[:, starts[groups, None] + np.arange(size)], axis=0))
    return radii


def select_separated_groups(results: pl.DataFrame, n: int) -> list[object]:
    """Select `n` groups from a `coherence` result, preferring significant groups that overlap no earlier one."""
    centers = to_unit_vectors(results["lat"].to_numpy(), results["lon"].to_numpy())
    radii = results["radius_km"].to_numpy()
    separated: list[int] = []
    for group in np.flatnonzero(results["p_value"] < SIGNIFICANCE_LEVEL).tolist():
        distances_km = EARTH_RADIUS_KM * np.linalg.norm(centers[separated] - centers[group], axis=1)
        if len(separated) < n and (distances_km > (radii[separated] + radii[group]) / 2).all():
            separated.append(group)
    return results["group"].gather(list(dict.fromkeys([*separated, *range(results.height)]))[:n]).to_list()


def read_group_labels(table: Table, labels: GroupLabelsLike) -> pl.Series:
    """Read one label per row from a `Clustering`, a column, a column name or an expression."""
    if isinstance(labels, str | pl.Expr):
        return table.get_column(labels)
    column = read_label_column(labels, "group", table.frame.height, table.name)
    if isinstance(labels, HasLabels):
        _check_same_order(table, labels.source.sources)
    return column


def _check_same_order(table: Table, clustered: Nodes) -> None:
    """Reject a table that was reordered after clustering, because labels are matched to rows by index."""
    names = clustered.row_spellings
    if names is not None and isinstance(clustered.on, str) and table.has_column(clustered.on):
        current_names = table.read_values(clustered.on)
        if (
            current_names.dtype == names.dtype
            and not current_names.equals(names)
            and current_names.sort().equals(names.sort())
        ):
            raise InvalidDataError(f"{table.name} was reordered after clustering; pass the table in its original order")


def read_coordinates(table: Table, lat: str, lon: str) -> pl.DataFrame:
    return pl.DataFrame({"lat": table.read_degrees(lat, 90), "lon": table.read_degrees(lon, 180)})


def compute_median_center(points: np.ndarray) -> np.ndarray:
    """Return the normalized coordinate-wise median, which is robust to outliers. `points` has shape (..., n, 3)."""
    median = _compute_median(points.swapaxes(-1, -2))
    return median / np.maximum(np.linalg.norm(median, axis=-1, keepdims=True), 1e-300)


def compute_radius_km(points: np.ndarray) -> np.ndarray:
    """Return the median distance of `points` from their center, for each point set."""
    angles = np.arccos(np.einsum("...ij,...j->...i", points, compute_median_center(points)).clip(-1, 1))
    return (EARTH_RADIUS_KM * _compute_median(angles)).round(3)


def _compute_median(values: np.ndarray) -> np.ndarray:
    value_count = values.shape[-1]  # With SIMD, a full sort is several times as fast as np.median.
    return np.sort(values, axis=-1)[..., [(value_count - 1) // 2, value_count // 2]].mean(axis=-1)

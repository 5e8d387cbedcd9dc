"""`costs`: substitution cost tables for `pn.OM`."""

from typing import Literal, get_args

import numpy as np
import polars as pl

from paronym.errors import check_choice, check_non_negative
from paronym.measures import OM
from paronym.measures.geo import compute_great_circle_km, to_unit_vectors
from paronym.measures.sequences.costs import check_cost_matrix_size, fit_costs
from paronym.measures.sequences.states import get_state_alphabet
from paronym.nodes import Comparison, read_nodes
from paronym.options import add_option_docs
from paronym.tables import On, Table, TableLike

CostMethod = Literal["constant", "trate", "future", "indelslog", "geo"]

DEFAULT_RADIUS_FACTOR = 4  # The default `km`, as a multiple of the median nearest-neighbor distance.


@add_option_docs
def costs(
    table: TableLike,
    *,
    method: CostMethod | pl.DataFrame = "trate",
    on: On = "sequence",
    weight: str | None = None,
    cost: float = 2,
    state: str | None = None,
    lat: str = "lat",
    lon: str = "lon",
    km: float | None = None,
) -> pl.DataFrame:
    """Build a table of substitution costs, to inspect, edit and pass to `pn.OM`.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file. It holds sequences, or locations for "geo".
    method : "trate", "constant", "future", "indelslog", "geo" or a frame
        "trate" derives costs from transition rates, "future" from the distance between next-state distributions,
        "indelslog" from state frequencies (rare states cost more), and "geo" from great-circle distance. "constant"
        uses `cost` for every pair. A frame is your own costs, long or square, validated against the table's states.
    on : str or list of str
        The column of sequences. Several columns are the channels of one sequence.
    cost : float
        The cost for "constant", and the maximum cost for "geo".
    state : str, optional
        The column that names each location, by default "name". Setting it selects "geo".
    km : float, optional
        The distance at which two locations reach the maximum cost. By default, four times the median
        nearest-neighbor distance. With a much larger value, trips differ mostly in length.
    {shared}

    Returns
    -------
    polars.DataFrame
        `from_state`, `to_state` and `cost` for every two states. "indelslog" adds `indel`, the cost of
        inserting or deleting the `from_state`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.costs({"sequence": [["A", "A", "B"]]}, method="trate").rows()
    [('A', 'A', 0.0), ('A', 'B', 1.5), ('B', 'A', 1.5), ('B', 'B', 0.0)]
    """
    check_non_negative("cost", cost)
    table = Table.from_source(table)
    if isinstance(method, str):
        check_choice("method", method, get_args(CostMethod))
        if state is not None or method == "geo":
            return _compute_geo_costs(_read_state_locations(table, state or "name", lat, lon), km, cost)
    measure = OM(cost if isinstance(method, str) and method == "constant" else method)
    nodes = read_nodes(table, Comparison(on=on, weight=weight))
    sequences, alphabet = nodes.texts, get_state_alphabet(nodes.texts)
    assert sequences.states is not None
    weights = nodes.weights.astype(float)
    matrix, indels, _ = fit_costs(measure.costs, measure.indel, sequences, weights, alphabet if len(sequences) else [])
    result = to_long_format(sequences.states, matrix)
    return result.with_columns(indel=indels.repeat(len(indels))) if measure.indel is None else result


def _read_state_locations(table: Table, state: str, lat: str, lon: str) -> pl.DataFrame:
    """Return the distinct, sorted `state` values with their `lat` and `lon`."""
    (names,) = table.read_keys(state)
    locations = pl.DataFrame({"state": names, "lat": table.read_degrees(lat, 90), "lon": table.read_degrees(lon, 180)})
    table.raise_on_invalid_rows(names, locations["lat"].is_null() | locations["lon"].is_null(), "has no coordinates")
    location_counts = locations.select(pl.struct("lat", "lon").n_unique().over("state")).to_series()
    table.raise_on_invalid_rows(names, location_counts > 1, "has two locations")
    locations = locations.unique().sort("state")
    check_cost_matrix_size(locations.height)
    return locations


def _compute_geo_costs(locations: pl.DataFrame, km: float | None, cost: float) -> pl.DataFrame:
    points = to_unit_vectors(locations["lat"].to_numpy(), locations["lon"].to_numpy())
    distances = compute_great_circle_km(points[:, None], points)
    if km is None:
        nearest = distances.min(axis=1, where=distances > 1e-6, initial=20_000)
        km = DEFAULT_RADIUS_FACTOR * float(np.median(nearest)) if locations.height else 1
    else:
        check_non_negative("km", km)
    return to_long_format(locations["state"], cost * np.minimum(distances / max(km, 1e-9), 1))


def to_long_format(states: pl.Series, matrix: np.ndarray, name: str = "cost") -> pl.DataFrame:
    cells = np.arange(matrix.size, dtype=np.uint32)  # MAX_COST_MATRIX_STATES squared fits in 32 bits.
    row, column = np.divmod(cells, max(len(states), 1))
    return pl.DataFrame({"from_state": states.gather(row), "to_state": states.gather(column), name: matrix.ravel()})

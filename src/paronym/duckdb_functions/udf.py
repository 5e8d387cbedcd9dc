"""The calling convention of table UDFs: tables and JSON options in, 1-based row positions out."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from paronym.duckdb_functions import interrupts
from paronym.errors import InvalidParameterError
from paronym.io.from_duckdb import ArrowVector, convert_table
from paronym.normalization import Rules
from paronym.tables import Table

UdfOptions = dict[str, Any]  # Keyword arguments of a paronym function.

POSITION = pl.UInt32  # The dtype of a 1-based index into the rows of an input table.
_SQL_TYPES = {POSITION: "UINTEGER", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN", str: "VARCHAR"}


class Udf(NamedTuple):
    """A vectorized function that the macros in sql/ call."""

    function: Callable[..., ArrowVector]
    return_type: str  # In SQL syntax.
    display_name: str  # For error messages.


def parse_json_options(text: str) -> UdfOptions:
    options = {name: value for name, value in json.loads(text).items() if value is not None}
    if isinstance(rules := options.get("normalize"), dict):
        options["normalize"] = Rules(**rules)
    return options


def define_table_udf(**columns: type) -> Callable[[Callable[..., pl.DataFrame]], Udf]:
    """Turn a function `run_pn_*(*tables, **options)` into a UDF that returns its frame as a list of structs.

    `columns` maps the fields of the struct to their types. A field that the frame lacks is null.
    """

    def build_udf(function: Callable[..., pl.DataFrame]) -> Udf:
        def evaluate_row(*arguments: pa.Scalar) -> pa.ListArray:
            *tables, options = arguments
            with interrupts.register_cancel_event():
                result = function(*map(_decode_table, tables), **parse_json_options(options.as_py()))
            result = result.with_columns(**{name: None for name in columns if name not in result})
            structs = result.select(list(columns)).cast(pl.Schema(columns)).rechunk().to_struct()
            return pa.ListArray.from_arrays([0, len(structs)], structs.to_arrow(compat_level=pl.CompatLevel.oldest()))

        def evaluate_batch(*arguments: ArrowVector) -> ArrowVector:
            # A batch has several rows when a lateral join supplies an option.
            return pa.concat_arrays([evaluate_row(*row) for row in zip(*arguments, strict=True)])

        fields = ", ".join(f'"{name}" {_SQL_TYPES[dtype]}' for name, dtype in columns.items())
        return Udf(evaluate_batch, f"STRUCT({fields})[]", function.__name__.removeprefix("run_"))

    return build_udf


def _decode_table(payload: pa.StructScalar) -> Table:
    name, rows, row_type = payload["name"].as_py(), payload["cells"].values, payload.type["cells"].type.value_type
    if row_type.num_fields == 1:  # Only the placeholder pn_none.
        raise InvalidParameterError(f"the column argument is empty; name a column of {name} to compare")
    if rows is None:  # DuckDB's list() of no rows is null.
        rows = pa.array([], row_type)
    return Table(convert_table(pa.Table.from_struct_array(rows).drop_columns("pn_none")), name, json_lists=True)

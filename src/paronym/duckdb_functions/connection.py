"""Registration of the macros and their Python UDFs on a DuckDB connection."""

import os
from threading import Lock

lazy from duckdb import DuckDBPyConnection, IOException
lazy from duckdb.func import FunctionNullHandling, PythonUDFType
lazy from duckdb.sqltypes import DuckDBPyType

from paronym.duckdb_functions import generated_sql
from paronym.errors import MissingFileError
from paronym.normalization import Rules
from paronym.normalization.sql_macro import build_normalize_macro
from paronym.runtime import resources
from paronym.runtime.database import cancel_query_on_sigint, connect_duckdb
lazy from paronym.duckdb_functions.registry import list_udfs

FUNCTION_FILES = ("calling_python", "scalar_functions", "value_functions", "row_functions", "prediction_functions")
STANDALONE_FILES = ("gram_weights", "gram_keys", "segment_keys", "blocks", "scores", "standalone_inputs", "standalone")

# Python UDFs are shared by all connections to a database, so checking for them and creating them must be atomic.
_registration_lock = Lock()


def connect(
    database: str | os.PathLike[str] | None = None, read_only: bool = False, *, rules: dict[str, Rules] | None = None
) -> DuckDBPyConnection:
    """Open a DuckDB database with the `pn_*` functions, which `pn.register` lists.

    Parameters
    ----------
    database : path, optional
        A DuckDB file. By default, the database is in memory.
    read_only : bool
        Open the file in read-only mode.
    rules : dict of Rules, optional
        Custom normalization rules, keyed by the name that `normalize :=` accepts on this connection.

    Returns
    -------
    duckdb.DuckDBPyConnection
        The open connection.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.connect().sql("SELECT pn_distance('Lyon', 'Lion', measure := 'levenshtein')").fetchall()
    [(1.0,)]
    """
    try:
        connection = connect_duckdb(database or ":memory:", read_only=read_only)
    except IOException as error:
        if "database does not exist" not in str(error):
            raise
        raise MissingFileError(f"database={database} not found") from error
    if database:
        return register(connection, rules=rules)
    with cancel_query_on_sigint(connection):
        return _add_functions(connection, rules, registered_names=[])  # Skips a slow catalog query.


def register(connection: DuckDBPyConnection, *, rules: dict[str, Rules] | None = None) -> DuckDBPyConnection:
    """Add the `pn_*` functions to a DuckDB connection. They are temporary, so its database file is unchanged.

    `pn_normalize`, `pn_phonetic`, `pn_grams` and `pn_distance` take values. The others take quoted table and column
    names, followed by the options of the Python functions, as in `max_distance := 1`. `pn_join_rows`, `pn_match`,
    `pn_dedupe_rows`, `pn_predict_rows` and `pn_representatives` return rows, `pn_discrepancy` a significance test,
    `pn_group_shares` a class distribution, and `pn_infer_types` column types. `pn_pairs`, `pn_join`, `pn_dedupe`,
    `pn_clusters` and `pn_predict` return distinct values. `pn_read_edges` takes a directory of stored edges.

    Parameters
    ----------
    connection : duckdb.DuckDBPyConnection
        A connection or a cursor. Each cursor must be registered separately.
    rules : dict of Rules, optional
        Custom normalization rules, keyed by the name that `normalize :=` accepts on this connection.

    Returns
    -------
    duckdb.DuckDBPyConnection
        The same connection.

    Examples
    --------
    >>> import duckdb
    >>> import paronym as pn
    >>> con = pn.register(duckdb.connect())
    >>> _ = con.execute("CREATE TABLE towns AS SELECT unnest(['Lyon', 'Lion', 'Nice']) AS name")
    >>> con.sql("FROM pn_pairs('towns', 'name', measure := 'levenshtein', max_distance := 1)").fetchall()
    [('Lion', 'Lyon', 1.0)]
    """
    with _registration_lock, cancel_query_on_sigint(connection):
        query = "SELECT function_name FROM duckdb_functions() WHERE function_name LIKE 'pn_python_%'"
        return _add_functions(connection, rules, [name for (name,) in connection.execute(query).fetchall()])


def _add_functions(
    connection: DuckDBPyConnection, rules: dict[str, Rules] | None, registered_names: list[str]
) -> DuckDBPyConnection:
    for name, udf in list_udfs().items():
        if f"pn_python_{name}" not in registered_names:
            connection.create_function(
                f"pn_python_{name}",
                udf.function,
                return_type=DuckDBPyType(udf.return_type),
                type=PythonUDFType.ARROW,
                null_handling=FunctionNullHandling.SPECIAL,
            )
    connection.execute(_build_macros(rules or {}))
    return connection


def _build_macros(rules: dict[str, Rules]) -> str:
    return (
        generated_sql.build_defaults_macro()
        + generated_sql.build_query_error_macros()
        + generated_sql.build_rules_macro(rules)
        + build_normalize_macro(rules)
        + resources.read_sql_scripts("grams", "tables", "read_edges", *FUNCTION_FILES)
    )


def build_standalone_script() -> str:
    """Build the macros for any DuckDB 2 client. Those without a pure SQL implementation raise an error."""
    preamble = [generated_sql.build_standalone_constants(), generated_sql.build_udf_stubs()]
    return "\n".join([*preamble, _build_macros({}), resources.read_sql_scripts(*STANDALONE_FILES)])

"""`paronym sql`."""

import re
import sys
from pathlib import Path

import click
lazy import duckdb
lazy import polars as pl
lazy from duckdb import DuckDBPyConnection

from paronym import errors
from paronym.cli import options as shared
from paronym.cli.options import READ_OPTION_HELP, add_flag
from paronym.cli.session import Session, define_command
from paronym.errors import InvalidDataError, InvalidParameterError, ParonymError, format_suggestion
lazy from paronym import duckdb_functions
lazy from paronym.duckdb_functions.generated_sql import QUERY_AS_TABLE_MESSAGE
lazy from paronym.io.from_duckdb import convert_relation
lazy from paronym.io.input_file import InputFile
lazy from paronym.io.overwrite_guard import validate_input_path
lazy from paronym.runtime.database import cancel_query_on_sigint

_SUBQUERY_AS_TABLE_PATTERN = re.compile(r"(?is)\b(from|join)\s+pn_\w+\s*\([^()]*\(\s*(select|from|with)\b")
_NON_CONSTANT_OPTION_MESSAGE = (
    "an expression that selects columns must be a constant. In a pn_ function, these are table and column names, "
    "and by, must_agree, weight, details, measure and max_distance"
)

per_table_options = shared.combine_options(
    *(
        click.option(f"--table-{name}", multiple=True, metavar="NAME=VALUE", help=f"As --{name}, for one --table.")
        for name in READ_OPTION_HELP
    )
)


@define_command
@click.argument("query", required=False)
@click.option("--database", metavar="FILE", help="A DuckDB file. By default, an in-memory database.")
@add_flag("--read-only", "Open the database in read-only mode.")
@click.option("--table", "tables", multiple=True, metavar="NAME=FILE", help="Read a file with paronym's reader.")
@click.option("--print", "script", is_flag=True, help="Print the functions as plain SQL, for clients without Python.")
@shared.output_option
@per_table_options
def run_sql(
    session: Session,
    query: str | None = None,
    database: str | None = None,
    read_only: bool = False,
    tables: tuple[str, ...] = (),
    script: bool = False,
) -> None:
    """Run QUERY, a .sql file or standard input in DuckDB, with the pn_* functions.

    \b
    Examples:
      paronym sql "FROM pn_pairs('towns.csv', 'name', measure := 'levenshtein', max_distance := 1)"
      paronym sql --print > paronym.sql
    """
    if script:
        sys.stdout.buffer.write(duckdb_functions.build_standalone_script().encode())
        return
    session.check_output_path()
    query = _read_query(query)
    try:
        with (
            duckdb_functions.connect(database and validate_input_path(database), read_only) as connection,
            cancel_query_on_sigint(connection),
        ):
            for name, source in _build_sources(session, tables).items():
                connection.register(name, session.load_source(source).frame)
            result = _execute_query(connection, query, track_inputs=session.output_path is not None)
    except duckdb.Error as error:
        raise ParonymError(_extract_error_message(error, query)) from error
    if result is not None:
        session.write_result(result)


def _read_query(query: str | None) -> str:
    if query is None and sys.stdin.isatty():
        raise InvalidParameterError("QUERY is missing; pass a query, a .sql file, or SQL on standard input")
    try:
        if query is None or query == "-":
            return sys.stdin.read()
        if query.lower().endswith(".sql") and Path(query).is_file():
            return validate_input_path(query).read_text("utf-8-sig")
    except UnicodeError as error:
        raise InvalidDataError(f"{query or 'standard input'} is not UTF-8 text ({error}); save it as UTF-8") from error
    return query


def _build_sources(session: Session, tables: tuple[str, ...]) -> dict[str, InputFile]:
    paths = _parse_assignments(tables)
    overrides = {name: _parse_assignments(session.read_options.get(f"table_{name}", ())) for name in READ_OPTION_HELP}
    for setting, values in overrides.items():
        if unknown := [name for name in values if name not in paths]:
            raise InvalidParameterError(
                f'--table-{setting} names "{unknown[0]}", but no --table does; {format_suggestion(unknown[0], paths)}'
            )
    sources = {}
    for name, path in paths.items():
        settings = {setting: values.get(name) for setting, values in overrides.items()}
        sources[name] = session.make_source(path or name, settings, f"--table-{{}} {name}=…")
    return sources


def _parse_assignments(assignments: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, _, value in (pair.partition("=") for pair in assignments)}


def _execute_query(connection: DuckDBPyConnection, query: str, track_inputs: bool) -> pl.DataFrame | None:
    """Run `query`. `track_inputs` takes the input files from DuckDB's log, as views and globs hide them."""
    if track_inputs:
        connection.execute("CALL enable_logging('FileSystem', storage = 'memory')")
    relation = connection.sql(query)
    if relation is None:
        return None
    result = convert_relation(relation, keep_dates=True)
    if track_inputs:
        for (path,) in connection.execute("SELECT DISTINCT path FROM duckdb_logs_parsed('FileSystem')").fetchall():
            validate_input_path(path)
    return result


def _extract_error_message(error: Exception, query: str) -> str:
    """Return the message without DuckDB's prefix to a paronym error, and without the trailing traceback or query."""
    if re.search(r"(?i)subquery", str(error)) and _SUBQUERY_AS_TABLE_PATTERN.search(query):
        return QUERY_AS_TABLE_MESSAGE  # A macro cannot detect a subquery with several columns.
    if "Unsupported expression in COLUMNS" in str(error) and "pn_" in query.lower():
        return _NON_CONSTANT_OPTION_MESSAGE
    if match := re.search(r'Install it first using "INSTALL (\w+)"', str(error)):
        advice = ", or read the workbook with --table NAME=FILE" if match[1] == "excel" else ""
        return f'the DuckDB extension {match[1]} is not installed; run "INSTALL {match[1]}" to download it{advice}'
    paronym_error_prefix = "|".join(f"{name}: " for name in vars(errors) if name.endswith("Error"))
    return re.split(paronym_error_prefix, str(error))[-1].partition("\n\n")[0]

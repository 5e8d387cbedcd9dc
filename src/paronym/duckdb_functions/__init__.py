"""The `pn_*` functions for DuckDB, and their standalone script for clients without Python."""

from paronym.duckdb_functions.connection import build_standalone_script, connect, register

"""Column lookup in input tables, and parsing of text, numbers, dates and sequences."""

from paronym.tables.numbers import align_key_columns
from paronym.tables.table import By, On, Table, TableLike, ensure_list, is_table, to_series

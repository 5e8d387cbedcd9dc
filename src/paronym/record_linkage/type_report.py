"""`pn.infer_types`: the types by which `pn.match` and `pn.dedupe` would compare columns."""

from collections.abc import Mapping, Sequence

import polars as pl

from paronym.errors import InvalidParameterError
from paronym.nodes import Comparison
from paronym.normalization import Rules
from paronym.options import add_option_docs
from paronym.record_linkage.pipeline import LinkageOptions, read_schema, read_tables
from paronym.tables import On, TableLike


@add_option_docs
def infer_types(
    table: TableLike,
    right: TableLike | None = None,
    *,
    on: On | None = None,
    right_on: On | None = None,
    types: Mapping[str, str] | None = None,
    null_values: Sequence[str] = (),
    normalize: str | Rules = "fold",
) -> pl.DataFrame:
    """Infer the type of each column from its values, with its header as a hint.

    A type decides how `pn.match` and `pn.dedupe` parse and compare a column. Pass `types=` to them to correct one.

    Parameters
    ----------
    table, right : table
        The table, and optionally a second one to match it to.
    on : str or list of str, optional
        The columns to compare. A column's type can depend on the others. By default, all the columns of `table`.
    {shared}

    Returns
    -------
    polars.DataFrame
        A row for each `column`, with its `type`.

    Examples
    --------
    >>> import paronym as pn
    >>> people = {"name": ["Ann Lee", "Bob Jones"], "born": ["3 May 1990", "1971-11-20"], "c": ["a@b.org", None]}
    >>> pn.infer_types(people).rows()
    [('name', 'person_name'), ('born', 'birth_date'), ('c', 'email')]
    """
    if right is None and right_on is not None:
        raise InvalidParameterError(f"{right_on=} requires right; pass the second table, or omit right_on")
    tables = read_tables(table, right)
    comparison = Comparison(on=tables[0].frame.columns if on is None else on, right_on=right_on, normalize=normalize)
    _, schema = read_schema(tables, LinkageOptions(comparison, types, null_values))
    return pl.DataFrame({"column": schema.columns, "type": schema.types})

"""Options that several commands share. Those that the Python API also has are built from `paronym.options`."""

import re
from collections.abc import Callable
from typing import Any

import click

from paronym.options import OPTIONS

Callback = Callable[..., object]
Decorator = Callable[[Callback], Callback]

READ_OPTION_HELP = {
    "encoding": "The encoding of text files, such as cp1252. By default, UTF-8.",
    "separator": 'The CSV separator, such as ";" or tab. By default, inferred from the header.',
    "sheet": "The sheet to read from a workbook that has several.",
}
# The metavars of the shared options that are not numbers, choices or columns.
METAVARS = {
    "measure": "MEASURE",
    "normalize": "RULES",
    "suffix": "TEXT",
    "memory_limit": "SIZE",
    "outline": "FILE",
    "labels": "FILE",
    "model": "DIRECTORY",
}


def combine_options(*options: Decorator) -> Decorator:
    def apply_options(function: Callback) -> Callback:
        for option in reversed(options):
            function = option(function)
        return function

    return apply_options


def parse_int_ranges(context: click.Context, parameter: click.Parameter, text: str | None) -> int | list[int] | None:
    """Parse an integer, a list such as 3,5,25, or a range such as 2-10."""
    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
        raise click.BadParameter(f'"{text}" is not an integer, a list such as 3,5,25 or a range such as 2-10')
    numbers: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        numbers += range(int(first), int(last or first) + 1)
    return numbers


def parse_column_types(
    context: click.Context, parameter: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str] | None:
    """Parse each COLUMN=TYPE. It is split at the last "=", because only the column name can contain one."""
    types: dict[str, str] = {}
    for assignment in assignments:
        column, separator, type_name = assignment.rpartition("=")
        if not separator:
            raise click.BadParameter(f'"{assignment}" is not COLUMN=TYPE, such as tel=phone')
        if types.setdefault(column, type_name) != type_name:
            raise click.BadParameter(f'column "{column}" has two types, {types[column]} and {type_name}')
    return types or None


def add_flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=help)


def add_column_option(name: str, help: str, **settings: Any) -> Decorator:
    return click.option(name, metavar="COLUMN", help=help, **settings)


def add_on_option(name: str, help: str) -> Decorator:
    """Add a repeatable option for the compared columns. Its value is one column name, or a list of several."""

    def unwrap_single_name(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> object:
        return names[0] if len(names) == 1 else list(names) or None

    return add_column_option(name, f"{help} May be repeated.", multiple=True, callback=unwrap_single_name)


def add_option(name: str, help: str | None = None) -> Decorator:
    """Add the shared option with this Python `name`. Pass `help` only if the meaning or default differs.

    Validation and defaults are left to the Python function, so that both interfaces behave identically.
    """
    option, flag = OPTIONS[name], "--" + name.replace("_", "-")
    if help is None:
        help = option.description
        if option.default not in (None, ()) and option.type_name != "bool":
            help += f" By default, {option.default}."
    if name in ("on", "left_on", "right_on"):
        return add_on_option(flag, help)
    if name in ("by", "must_agree"):
        return add_column_option(flag, f"{help} May be repeated.", multiple=True)
    if option.type_name == "bool":
        return add_flag(flag, help)
    if option.type_name in ("int", "float"):
        return click.option(flag, type=int if option.type_name == "int" else float, help=help)
    return click.option(flag, metavar="|".join(option.choices) or METAVARS.get(name, "COLUMN"), help=help)


def add_options(*names: str) -> Decorator:
    return combine_options(*map(add_option, names))


def add_read_options(role: str, table: str) -> Decorator:
    """Add the read options that apply to one input table, such as --right-sheet."""
    return combine_options(
        *(click.option(f"--{role}-{name}", help=f"As --{name}, for {table} only.") for name in READ_OPTION_HELP)
    )


lists_option = click.option(
    "--lists/--no-lists", default=None, help="Parse cells as JSON lists. By default, only if every cell is one."
)
# Each occurrence passes one element of the Python parameter, so these flags are singular.
column_type_options = combine_options(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        multiple=True,
        callback=parse_column_types,
        help="The type of a compared column, such as tel=phone. May be repeated. By default, inferred from its values.",
    ),
    click.option(
        "--null-value",
        "null_values",
        metavar="TEXT",
        multiple=True,
        help="A cell that stands for a missing value, beside those that are detected. May be repeated.",
    ),
)
comparison_options = combine_options(add_options("on", "measure", "normalize"), lists_option)
two_table_options = combine_options(add_read_options("left", "the first table"), add_read_options("right", "RIGHT"))
route_options = add_options("route", "approximate", "seed")
cluster_count_option = click.option(
    "-k", callback=parse_int_ranges, help="The number of clusters, or a range to try: 2-10."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="The address of a Dask scheduler.")
output_option = click.option(
    "--out", "-o", metavar="FILE", help=".parquet, .csv, .tsv or .xlsx. By default, CSV on standard output."
)

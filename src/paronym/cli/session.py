"""Command definition, and the input and output handling that all commands share."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click
lazy import polars as pl

from paronym.cli.options import READ_OPTION_HELP, Callback, output_option
from paronym.errors import ParonymError
lazy from paronym.io.csv_writer import write_delimited
lazy from paronym.io.input_file import InputFile
lazy from paronym.io.overwrite_guard import register_outputs
lazy from paronym.io.writing import check_writable, write_table
lazy from paronym.runtime.parallel import progress_disabled
lazy from paronym.tables import On, Table


@dataclass
class Session:
    """The input and output settings of one command invocation."""

    read_options: dict[str, Any]  # Keyed by option name, such as "sheet" or "right_sheet".
    quiet: bool
    output_path: str | None
    json_lists: bool | None
    exit_stack: ExitStack

    def read_input(self, path: str, on: On | None = None, role: str | None = None) -> Table:
        """Read a table. `role`, such as "right", is the prefix of the read options that apply only to it."""
        overrides = {name: self.read_options.get(f"{role}_{name}".replace("-", "_")) for name in READ_OPTION_HELP}
        return self.load_source(self.make_source(path, overrides, f"--{role}-{{}}" if role else "--{}"), on)

    def read_inputs(self, left: str, right: str | None, options: dict[str, Any]) -> list[Table]:
        paths = {"left": left} if right is None else {"left": left, "right": right}
        on = options.get("on")
        return [self.read_input(path, options.get(f"{side}_on", on), side) for side, path in paths.items()]

    def make_source(self, path: str, overrides: dict[str, str | None], option_template: str) -> InputFile:
        encoding, separator, sheet = (overrides[name] or self.read_options.get(name) for name in READ_OPTION_HELP)
        return InputFile.from_cli_options(path, encoding, separator, sheet, option_template)

    def load_source(self, source: InputFile, on: On | None = None) -> Table:
        table = Table.from_file(source, json_lists=self.json_lists is not False)
        return table.decode_json_lists(on) if self.json_lists and on else table

    def check_output_path(self) -> None:
        if self.output_path:
            check_writable(self.output_path)

    def write_result(self, table: pl.DataFrame | Iterable[pl.DataFrame]) -> None:
        batches = [table] if isinstance(table, pl.DataFrame) else table
        if self.output_path:
            write_table(pl.concat(batches), self.output_path)
        else:
            write_delimited(batches, sys.stdout.buffer)

    def print_status(self, message: object) -> None:
        if not self.quiet:
            click.echo(str(message), err=True)

    def resolve_executor(self, options: dict[str, Any]) -> dict[str, Any]:
        """Replace the `scheduler` address in `options` with a Dask client, as `executor`."""
        if "scheduler" in options:
            try:
                from distributed import Client
            except ImportError as error:
                raise ParonymError("--scheduler needs Dask; install paronym with its dask extra") from error
            options["executor"] = self.exit_stack.enter_context(Client(options.pop("scheduler")))
        return options


class _StrictCommand(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Reject a repeated single-value option, for which click would silently keep the last value."""
        _, _, parsed_options = self.make_parser(context).parse_args(list(arguments))
        for option, count in Counter(parsed_options).items():
            if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[0]} takes one value, but was given {count} times")
        return super().parse_args(context, arguments)


def define_command(function: Callback) -> click.Command:
    """Turn `run_group_shares(session, ...)` into the command `group-shares`.

    `function` receives only the options that were passed, so that the defaults of the Python API apply.
    """

    @wraps(function)
    def run_command(quiet: bool, lists: bool | None = None, **options: Any) -> None:
        quiet = quiet or click.get_current_context().find_root().params["quiet"]
        if quiet:
            warnings.simplefilter("ignore")
        options = {name: value for name, value in options.items() if value not in (None, ())}
        read_options = {name: options.pop(name) for name in list(options) if name.endswith(tuple(READ_OPTION_HELP))}
        output_path = options.pop("out", None)
        with ExitStack() as stack, register_outputs(output_path, options.get("save")):
            stack.callback(progress_disabled.reset, progress_disabled.set(quiet))
            function(Session(read_options, quiet, output_path, lists, stack), **options)

    command = click.command(function.__name__.removeprefix("run_").replace("_", "-"), _StrictCommand)(run_command)
    command.params += [click.Option([f"--{name}"], help=help) for name, help in READ_OPTION_HELP.items()]
    command.params.append(click.Option(["-q", "--quiet"], is_flag=True, help="Print only results and errors."))
    return command


def define_table_command(function: Callback) -> click.Command:
    """Define a command that writes a table to --out, and checks that path before the computation starts."""

    @wraps(function)
    def run_command(session: Session, **options: Any) -> None:
        session.check_output_path()
        function(session, **options)

    return define_command(output_option(run_command))

"""Command-line options for the input files of the scripts in dashboards/."""

from argparse import ArgumentParser, Namespace

import polars as pl

from paronym.io.input_file import InputFile
from paronym.io.reading import read_input_table

READER_SETTINGS = ("encoding", "separator", "sheet")


def add_file_options(parser: ArgumentParser, file: str = "the file", prefix: str = "") -> None:
    for setting in READER_SETTINGS:
        parser.add_argument(f"--{prefix}{setting}", help=f"of {file}")


def read_input_file(path: str, options: Namespace, prefix: str = "") -> pl.DataFrame:
    encoding, separator, sheet = (getattr(options, prefix.replace("-", "_") + name) for name in READER_SETTINGS)
    return read_input_table(InputFile.from_cli_options(path, encoding, separator, sheet, f"--{prefix}{{}}")).frame

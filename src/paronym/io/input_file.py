"""The path of an input table, with its reader settings."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import polars as pl

STANDARD_INPUT = "-"


class FileContent(NamedTuple):
    frame: pl.DataFrame
    # Locales that separate cells by ";" write 1700 as 1.700.
    is_semicolon_separated: bool = False


@dataclass(frozen=True)
class InputFile:
    path: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    # How error messages name a setting of this file, such as "--right-{}".
    option_template: str = "pn.read_table(path, {}=…)"

    @classmethod
    def from_cli_options(
        cls, path: str, encoding: str | None, separator: str | None, sheet: str | None, option_template: str
    ) -> Self:
        """Accept "tab" and a backslash followed by "t" as `separator`, because a tab is hard to type in a shell."""
        return cls(path, encoding, "\t" if separator in ("tab", r"\t") else separator, sheet, option_template)

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    def format_hint(self, setting: Literal["encoding", "separator", "sheet"]) -> str:
        return f"specify its {setting} with {self.option_template.replace('{}', setting, 1)}"

"""Read and write the tables of docs/benchmarks.md, each of which is delimited by a pair of HTML comments."""

import re
from pathlib import Path

PAGE_PATH = Path(__file__).parents[1] / "docs" / "benchmarks.md"
NUMERIC_COLUMNS = ("paronym, s", "Peer, s", "Ratio")
SUMMARY_COLUMNS = ("Task", "paronym, s", "Peer", "Ratio")
# The suite of each headline, and a substring that identifies its row.
HEADLINES = [
    ("edits", "197,000 place names, `levenshtein` within 2"),
    ("deletions", "Place names in ASCII, `levenshtein` within 2"),
    ("edits", "197,000 place names, 10 nearest"),
    ("vectors", "100,000 companies, 15 nearest"),
    ("vectors", "20,000 misspelled companies"),
    ("splink", "historical_50k"),
    ("lookups", "200 lookups, the default"),
    ("matrices", "`om(costs=trate)`"),
    ("medoids", "k-medoids of 20,000"),
]
SELF_COMPARISON_SUITES = ("routes", "estimates")  # These compare paronym with itself.

Cells = dict[str, str]


def _find_table(name: str, text: str) -> re.Match[str]:
    return re.search(f"<!-- {name} -->\n(.*?)<!-- /{name} -->", text, re.DOTALL)


def write_table(name: str, rows: list[Cells]) -> None:
    """Replace the table `name`, omitting columns that are empty in every row."""
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    alignments = ["--:" if column in NUMERIC_COLUMNS else "---" for column in columns]
    lines = [columns, alignments, *([row[column] for column in columns] for row in rows)]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    text = PAGE_PATH.read_text("utf-8")
    start, stop = _find_table(name, text).span(1)
    PAGE_PATH.write_text(f"{text[:start]}\n{table}\n{text[stop:]}", "utf-8")


def read_table(name: str) -> list[Cells]:
    table = _find_table(name, PAGE_PATH.read_text("utf-8"))[1]
    columns, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().splitlines())
    return [dict(zip(columns, line, strict=True)) for line in lines]


def write_summary_table(name: str, rows: list[Cells]) -> None:
    write_table(name, [{column: row.get(column, "") for column in SUMMARY_COLUMNS} for row in rows])


def write_summary_tables() -> None:
    headlines = [next(row for row in read_table(suite) if substring in row["Task"]) for suite, substring in HEADLINES]
    write_summary_table("headlines", headlines)
    names = re.findall(r"<!-- (\w+) -->", PAGE_PATH.read_text("utf-8"))
    rows = [row for name in names if name not in ("losses", *SELF_COMPARISON_SUITES) for row in read_table(name)]
    write_summary_table("losses", [row for row in rows if row.get("Ratio") and float(row["Ratio"][:-1]) < 1])

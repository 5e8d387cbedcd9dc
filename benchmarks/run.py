"""Run the benchmarks, and write their rows into docs/benchmarks.md.

python benchmarks/run.py DATA_DIRECTORY [SUITE ...]
"""

import sys
from importlib import import_module
from pathlib import Path

from result_tables import write_summary_tables, write_table

SUITE_MODULES = ["similarity_joins", "record_linkage", "lookups", "sequences", "interfaces", "scale", "prediction"]


def main(data_dir: Path, suite_names: list[str]) -> None:
    suites = {name: suite for module in SUITE_MODULES for name, suite in import_module(module).SUITES.items()}
    for name in suite_names or suites:
        rows = []
        for measurement in suites[name](data_dir):
            rows.append(measurement.format_cells())
            print(*rows[-1].values(), sep=" | ", flush=True)
        write_table(name, rows)
    write_summary_tables()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])

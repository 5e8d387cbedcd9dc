"""An in-process runner for the `paronym` command, and two small input tables of communes."""

import io
import sys

import polars as pl

import paronym as pn
from paronym import cli

COMMAND = [sys.executable, "-m", "paronym"]
COMMUNES = (
    pn.datasets.communes()
    .filter(pl.col("dept_code").is_in(["2A", "29", "67"]))
    .select("name", "dept_name")
    .unique("name", maintain_order=True)
)
LEFT, RIGHT = COMMUNES.gather_every(5), COMMUNES.gather_every(2)


def make_command_runner(tmp_path, capfd, monkeypatch):
    """Write left.csv and right.csv to `tmp_path`, and return a function that runs a command in that directory.

    The function asserts the exit `status`. It returns stdout as a frame if `status` is 0, and stderr otherwise.
    """
    monkeypatch.chdir(tmp_path)
    LEFT.write_csv("left.csv")
    RIGHT.write_csv("right.csv")

    def run_command(command_line, *unsplit_arguments, status=0):
        assert cli.main([*command_line.split(), *unsplit_arguments]) == status
        stdout, stderr = capfd.readouterr()
        if status:
            return stderr
        return pl.read_csv(io.StringIO(stdout), infer_schema_length=None) if stdout else None

    return run_command

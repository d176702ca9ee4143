"""The command line, from file to file."""

import subprocess
import sys

import pandas as pd
import pytest

from pyshap.cli import main
from pyshap.demo import HEART_CSV, HEART_MODEL

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "decimal commas": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
}


@pytest.mark.parametrize("rows", [100, 100_000])
@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("csv", "csv", []),
        ("csv", "csv", ["--top", "3"]),
        ("decimal commas", "parquet", []),
        ("parquet", "parquet", []),
    ],
    ids=["csv", "csv top 3", "decimal commas", "parquet"],
)
def test_explain(benchmark, tmp_path, source, target, options, rows):
    data, output = tmp_path / "data", tmp_path / f"out.{target}"
    WRITERS[source](pd.read_csv(HEART_CSV).sample(rows, replace=True, random_state=0), data)
    arguments = ["explain", HEART_MODEL, data, "--output", output, "--jobs", 1, *options]
    assert benchmark(main, list(map(str, arguments))) == 0


def test_inspect_in_a_new_process(benchmark):
    command = [sys.executable, "-m", "pyshap", "inspect", HEART_MODEL]
    benchmark(subprocess.run, command, check=True, capture_output=True)

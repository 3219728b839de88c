"""Small tables with a known rule, and the command line, for the tests of the pipeline."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
from typer.testing import CliRunner

from rushlight.cli.app import application

ROWS = 400  # one size, so that the tests share their compiled kernels
COLOURS = {"red": -1.0, "green": 0.0, "blue": 1.0}


def shop(rows=ROWS, seed=0, target="price"):
    """`price` is 5000 + 1000 (a + colour) with a noise of 100, and `sold` says whether it is above 5000.

    `a` is as large as a timestamp, and `b` is irrelevant.
    """
    random = np.random.default_rng(seed)
    a, b, noise = random.standard_normal((3, rows)).round(3)
    colour = random.choice(list(COLOURS), rows)
    price = (5000 + 1000 * (a + [COLOURS[name] for name in colour]) + 100 * noise).round(1)
    y = price if target == "price" else np.where(price > 5000, "Muñoz, A.", "no")
    return {"id": [f"s{seed}-{i}" for i in range(rows)], "a": a + 1.7e9, "b": b, "colour": colour, target: y}


def write(path, columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values())])
    return path


def call(*arguments):
    return CliRunner().invoke(application(), list(map(str, arguments)), catch_exceptions=False)


def figures(*arguments):
    result = call(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def predicted(*arguments):
    """The columns that `rushlight predict` prints."""
    result = call("predict", *arguments)
    assert result.exit_code == 0, result.stderr
    names, *rows = csv.reader(result.stdout.splitlines())
    return dict(zip(names, map(list, zip(*rows))))


def process(*arguments, before=(), **environment):
    command = [*before, sys.executable, "-m", "rushlight.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=300)

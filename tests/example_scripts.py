"""Runs a script of examples/ in this process, which saves starting Python and importing matplotlib for each."""

import contextlib
import io
import json
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def example_output(name, out, *arguments):
    """The lines that `python examples/NAME.py --out OUT ARGUMENTS...` prints."""
    pytest.importorskip("matplotlib")
    script = str(EXAMPLES / f"{name}.py")
    with (
        mock.patch.object(sys, "argv", [script, "--out", str(out), *map(str, arguments)]),
        mock.patch.object(sys, "path", [str(EXAMPLES), *sys.path]),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        runpy.run_path(script, run_name="__main__")
    return printed.getvalue().splitlines()


def run_example(name, out, *arguments):
    """The figures on the last line of a run with `--quick`, which must have saved its plot."""
    lines = example_output(name, out, "--quick", *arguments)
    assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return json.loads(lines[-1])

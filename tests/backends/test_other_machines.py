"""Other vector widths, which LLVM legalises for this processor, and AArch64 under emulation."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import rushlight

HERE = Path(__file__).parent


def checked_on(python, seeds, **environment):
    path = os.pathsep.join([str(HERE.parent), str(Path(rushlight.__file__).parents[1])])
    settings = os.environ | {"PYTHONPATH": path, "RUSHLIGHT_BACKEND": "native"} | environment
    done = subprocess.run([python, HERE / "other_machine.py", str(seeds)], env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


@pytest.mark.parametrize("width", [16, 32, 64])
def test_a_forced_vector_width(width):
    assert checked_on(sys.executable, 10, RUSHLIGHT_VECTOR_BYTES=str(width))["vector_bytes"] == width


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86-64 processor")
def test_the_oldest_x86_64_which_has_no_fma_rounding_or_masks():
    assert checked_on(sys.executable, 10, RUSHLIGHT_CPU="x86-64")["vector_bytes"] == 16


@pytest.mark.skipif("RUSHLIGHT_AARCH64_PYTHON" not in os.environ, reason="needs the Python of .ci/aarch64-python")
def test_aarch64():
    assert checked_on(os.environ["RUSHLIGHT_AARCH64_PYTHON"], 8)["triple"].startswith("aarch64")

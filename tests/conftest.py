"""Settings and fixtures for every test."""

import os
from pathlib import Path

import pytest

# Compiled kernels stay out of the user's own cache, and are reused from one run of the tests to the next.
os.environ.setdefault("RUSHLIGHT_CACHE", str(Path(__file__).resolve().parents[1] / ".pytest_cache" / "kernels"))


@pytest.fixture
def fixtures():
    """The folder of files that earlier versions wrote, and that every later one must still open."""
    return Path(__file__).parent / "fixtures"


@pytest.fixture
def data_folder():
    if not os.environ.get("RUSHLIGHT_DATA"):
        pytest.skip("needs RUSHLIGHT_DATA, a folder of real data sets")
    return Path(os.environ["RUSHLIGHT_DATA"])

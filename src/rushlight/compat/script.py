"""Runs a script as `python` would, with `torch` meaning Rushlight."""

from __future__ import annotations

import gc
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from .aliases import install

# Graphs and tapes are many small objects that live long, and each full collection walks them all.
# Young garbage is collected as often as ever.
_YOUNG_COLLECTIONS_PER_FULL = 200


def run_script(path: str | os.PathLike[str], args: Sequence[str] = ()) -> None:
    """Run the file as `__main__`, with `args` as its command line. Its exceptions, `SystemExit` too, pass through.

    The aliases stay for the life of the process, since the script's threads and exit handlers may still import.
    """
    script = Path(path)
    if not script.is_file():
        raise FileNotFoundError(f"there is no script {script}")
    install()
    argv, search_path, thresholds = sys.argv, sys.path[:], gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _YOUNG_COLLECTIONS_PER_FULL)
    sys.argv = [os.fspath(path), *args]
    sys.path[:0] = [str(script.resolve().parent), str(Path(__file__).with_name("standins"))]
    try:
        runpy.run_path(os.fspath(path), run_name="__main__")
    finally:
        sys.argv, sys.path[:] = argv, search_path
        gc.set_threshold(*thresholds)

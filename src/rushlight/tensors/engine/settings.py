"""The back end that the environment chooses, and the observer that `profile` installs."""

from __future__ import annotations

import os
from typing import Any

BACKEND = os.environ.get("RUSHLIGHT_BACKEND") or "auto"
if BACKEND not in ("auto", "numpy", "native"):
    raise ValueError(f"RUSHLIGHT_BACKEND is {BACKEND!r}; it must be auto, numpy or native")

profiler: Any = None

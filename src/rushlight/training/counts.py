"""The check on an argument that counts something."""

from __future__ import annotations

from numbers import Integral
from typing import Any


def require_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, and it is {value!r}")
    return int(value)

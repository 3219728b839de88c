"""Parting nested data into what JSON can hold and the arrays that safetensors can."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

_REFERENCE = "$array"


def set_arrays_aside(value: Any, arrays: dict[str, np.ndarray], label: str = "") -> Any:
    """`value`, with each array in its dicts moved to `arrays` and replaced by a reference."""
    if isinstance(value, np.ndarray):
        arrays[key := f"{len(arrays)}.{label}"] = np.ascontiguousarray(value)
        return {_REFERENCE: key}
    return {key: set_arrays_aside(x, arrays, key) for key, x in value.items()} if isinstance(value, dict) else value


def put_arrays_back(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if not isinstance(value, Mapping):
        return value
    if isinstance(value.get(_REFERENCE), str):
        return np.asarray(arrays[value[_REFERENCE]])
    return {key: put_arrays_back(x, arrays) for key, x in value.items()}

"""What a script gets for `safetensors.torch`."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from typing import Any

import safetensors.numpy

from .. import serialization
from ..serialization.atomic import write_atomically
from ..tensors import Tensor

Path = str | os.PathLike[str]


def save(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    for key, value in tensors.items():
        if not isinstance(value, Tensor):
            raise ValueError(f"a safetensors file holds only tensors, and {key!r} is {type(value).__name__}")
    return safetensors.numpy.save({key: value._array().copy() for key, value in tensors.items()}, metadata)


def save_file(tensors: Mapping[str, Tensor], filename: Path, metadata: dict[str, str] | None = None) -> None:
    write_atomically(filename, save(tensors, metadata))


def load(data: bytes) -> dict[str, Tensor]:
    return serialization.load(io.BytesIO(data))


def load_file(filename: Path, device: Any = "cpu") -> dict[str, Tensor]:
    return serialization.load(filename, device)

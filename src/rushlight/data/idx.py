"""The idx format of MNIST: two zero bytes, an element type, a rank, the sizes, then big-endian elements."""

from __future__ import annotations

import gzip
import math
import os
import zlib
from io import BufferedIOBase

import numpy as np

from .errors import DataError

GZIP_MAGIC = b"\x1f\x8b"
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_BEST_COMPRESSION = 1032  # deflate's limit


def read_idx(path: str | os.PathLike[str]) -> np.ndarray:
    """The array in an idx file, plain or gzipped, in this machine's byte order."""
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        try:
            return _read(stream, os.path.getsize(path) * _BEST_COMPRESSION)
        except (DataError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path} is not a whole idx file: {error}") from None


def _read(stream: BufferedIOBase, most_bytes: int) -> np.ndarray:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES:
        raise DataError(f"it starts with {magic!r}")
    sizes = stream.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise DataError("it ends inside its header")
    shape, dtype = tuple(np.frombuffer(sizes, ">u4").tolist()), np.dtype(_TYPES[magic[2]])
    expected = math.prod(shape) * dtype.itemsize
    raw = np.empty(min(expected, most_bytes), np.uint8)
    found = stream.readinto(raw.data)
    if found < expected or stream.read(1):  # reading to the end also checks gzip's checksum
        raise DataError(f"its shape {shape} needs {expected} bytes, and it has {found if found < expected else 'more'}")
    return raw.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)

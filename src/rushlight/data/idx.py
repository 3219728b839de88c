"""The idx format of MNIST: two zero bytes, an element type, a rank, the sizes, then big-endian elements."""

from __future__ import annotations

import gzip
import math
import os
import zlib
from io import BufferedIOBase

import numpy as np

from .errors import DataError
from .images import require_room

GZIP_MAGIC = b"\x1f\x8b"
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_BEST_COMPRESSION = 1032  # deflate's limit


class _Malformed(Exception):
    pass


def read_idx(path: str | os.PathLike[str]) -> np.ndarray:
    """The array in an idx file, plain or gzipped, in this machine's byte order."""
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        try:
            return _read(stream, path)
        except (_Malformed, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path} is not a whole idx file: {error}") from None


def _read(stream: BufferedIOBase, path: str | os.PathLike[str]) -> np.ndarray:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES:
        raise _Malformed(f"it starts with {magic!r}")
    sizes = stream.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise _Malformed("it ends inside its header")
    shape, dtype = tuple(np.frombuffer(sizes, ">u4").tolist()), np.dtype(_TYPES[magic[2]])
    expected = math.prod(shape) * dtype.itemsize
    possible = min(expected, os.path.getsize(path) * _BEST_COMPRESSION)
    require_room(path, possible)
    raw = np.empty(possible, np.uint8)
    found = stream.readinto(raw.data)
    if found < expected or stream.read(1):  # reading to the end also checks gzip's checksum
        size = found if found < expected else "more"
        raise _Malformed(f"its shape {shape} needs {expected} bytes, and it has {size}")
    return raw.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)

"""Writes idx files for the tests that read them."""

import gzip
import struct

import numpy as np

TYPE_CODES = {"uint8": 0x08, "int8": 0x09, "int16": 0x0B, "int32": 0x0C, "float32": 0x0D, "float64": 0x0E}


def idx_bytes(array):
    header = struct.pack(f">HBB{array.ndim}I", 0, TYPE_CODES[array.dtype.name], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def write_bars(folder, part, count, side=20, suffix=""):
    """Noisy images with a bright bar whose place is the label, in files named as MNIST's. Returns both arrays."""
    random = np.random.default_rng(count)
    labels = random.integers(3, size=count).astype(np.uint8)
    pixels = random.integers(99, size=(count, side, side)).astype(np.uint8)
    pixels[np.arange(count), (labels + 1) * (side // 4)] = 255
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in (("images-idx3", pixels), ("labels-idx1", labels)):
        content = idx_bytes(array)
        (folder / f"{part}-{name}-ubyte{suffix}").write_bytes(gzip.compress(content) if suffix else content)
    return pixels, labels

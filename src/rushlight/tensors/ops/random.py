"""Random numbers. Each draw hashes a key and each element's position, so every back end gives the same bits."""

from __future__ import annotations

import math
import os
import threading
from typing import Any

import numpy as np

from ...graph import elementwise as e
from ...graph import movement
from ...graph.kinds import DType, Shape, float64, int32, int64
from ...graph.node import Node, iota
from ..core import Tensor, method, wrap
from ..engine.tape import local
from ..engine.values import value_of
from ..operation import graph_operation, operation
from ..promotion import get_default_dtype
from .arguments import CPU, as_dtype, check_device, finish, shape_of

__all__ = ["Generator", "default_generator", "initial_seed", "manual_seed", "rand", "randn", "randperm", "seed"]

_MASK = (1 << 64) - 1
_SPLITMIX = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class Generator:
    """A stream of keys. Its whole state is the seed and the number of draws so far."""

    device = CPU
    _lock = threading.Lock()

    def __init__(self, device: Any = "cpu") -> None:
        check_device(device)
        self.manual_seed(67280421310721)

    def manual_seed(self, seed: int) -> Generator:
        self._seed = start = int(seed) & _MASK
        for shift, factor in _SPLITMIX:
            start = (start ^ start >> shift) * factor & _MASK
        self._start, self._draws = start >> 2, 0  # with room to count up in an int64
        return self

    def seed(self) -> int:
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> Tensor:
        return wrap(value_of(np.array([self._seed, self._draws], "<u8").view(np.uint8).copy()))

    def set_state(self, new_state: Tensor) -> Generator:
        seed, draws = np.frombuffer(new_state._array().tobytes(), "<u8").tolist()
        self.manual_seed(seed)._draws = draws
        return self

    def reserve(self, count: int = 1) -> Any:
        """The first of `count` fresh keys: an integer, or inside a scan a tensor that differs at each step."""
        thread = local.thread
        if thread.draws is not None:
            return thread.draws.reserve(self, count)
        assert thread.tracer is None, "the body of an operation is pure: pass it a key as an operand"
        with self._lock:
            self._draws += count
            return self._start + self._draws - count

    def numpy(self) -> np.random.Generator:
        """A NumPy generator seeded by one draw, for sampling that happens at once."""
        return np.random.default_rng(int(self.reserve()))


default_generator = Generator()
default_generator.seed()
manual_seed, initial_seed, seed = default_generator.manual_seed, default_generator.initial_seed, default_generator.seed


def next_key(generator: Generator | None = None) -> Any:
    return (generator or default_generator).reserve()


def _signed(value: int, dtype: DType) -> int:
    bits = 8 * dtype.itemsize
    return value - (value >> bits - 1 << bits)


def _shifted(x: Node, shift: int) -> Node:
    """x >> shift, for an unsigned x."""
    return e.shift_right(x, shift) & (1 << 8 * x.dtype.itemsize - shift) - 1


def _mixed(x: Node, rounds: tuple[tuple[int, int], ...]) -> Node:
    for shift, factor in rounds:
        x = e.bitwise_xor(x, _shifted(x, shift)) * _signed(factor, x.dtype)
    return x


@graph_operation
def uniform(key: Node, *, shape: Shape, dtype: DType, stream: int = 0) -> Node:
    """Uniform on [0, 1). Different `stream`s of one key are independent.

    The key goes through SplitMix64's finaliser, and each position through Wellons's 32-bit hash,
    with half of the key mixed in before it and half in the middle.
    """
    count = math.prod(shape)
    if count >= 1 << 31:
        raise MemoryError(f"one draw gives fewer than 2^31 random numbers, and {shape} is more")

    def bits(word: int, width: int) -> Node:
        mixed = _mixed(e.cast(key, int64) * _signed(0x9E3779B97F4A7C15, int64) + (2 * stream + word), _SPLITMIX)
        mixed = e.bitwise_xor(mixed, _shifted(mixed, 31))
        low, high = e.cast(mixed, int32), e.cast(e.shift_right(mixed, 32), int32)
        x = _mixed(movement.reshape(iota(count, int32), shape) * _signed(0x9E3779B9, int32) + low, ((16, 0x21F0AAAD),))
        x = _mixed(e.bitwise_xor(x, high), ((15, 0x735A2D97), (15, 0x846CA68B)))
        return e.cast(_shifted(x, 32 - width), dtype)

    return (bits(0, 27) * 2.0**26 + bits(1, 26)) * 2.0**-53 if dtype is float64 else bits(0, 24) * 2.0**-24


@operation
def standard_normal(key: Any, *, shape: Shape, dtype: DType) -> Tensor:
    """By the transform of Box and Muller."""
    radius = (-2 * (1 - uniform(key, shape=shape, dtype=dtype)).log()).sqrt()
    return radius * (2 * math.pi * uniform(key, shape=shape, dtype=dtype, stream=1)).cos()


def _floating(dtype: Any) -> DType:
    dtype = as_dtype(dtype or get_default_dtype())
    if not dtype.is_floating_point:
        raise RuntimeError(f"this distribution needs a floating point type, not {dtype.name}")
    return dtype


def _sampler(name: str, draw: Any) -> Any:
    def sample(
        *sizes: Any, size: Any = None, generator: Generator | None = None, dtype: Any = None, device: Any = None,
        requires_grad: bool = False,
    ) -> Tensor:  # fmt: skip
        shape = shape_of(sizes if size is None else (size,))
        return finish(draw(next_key(generator), shape=shape, dtype=_floating(dtype)), device, requires_grad)

    sample.__name__ = name
    return sample


rand, randn = _sampler("rand", uniform), _sampler("randn", standard_normal)


def randperm(n: int, *, generator: Generator | None = None, dtype: Any = int64, device: Any = None) -> Tensor:
    order = (generator or default_generator).numpy().permutation(int(n))
    return finish(wrap(value_of(order.astype(as_dtype(dtype).numpy, copy=False))), device, False)


@method
def uniform_(self: Tensor, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> Tensor:
    return self.copy_(rand(self.shape, generator=generator, dtype=self.dtype) * (b - a) + a)


@method
def normal_(self: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Tensor:
    return self.copy_(randn(self.shape, generator=generator, dtype=self.dtype) * std + mean)

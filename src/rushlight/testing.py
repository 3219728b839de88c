"""`torch.testing.assert_close`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .graph.kinds import float32, float64
from .tensors import Tensor, promote_types, tensor

__all__ = ["assert_close"]

_TOLERANCES = {float32: (1.3e-6, 1e-5), float64: (1e-7, 1e-7)}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless |actual - expected| <= atol + rtol * |expected|, in tensors or nestings of them."""
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close needs both rtol and atol, or neither")
    try:
        for where, a, b in _pairs(actual, expected, ""):
            _compare(where, a, b, rtol, atol, equal_nan, check_dtype)
    except AssertionError as error:
        raise AssertionError(msg(str(error)) if callable(msg) else msg or str(error)) from None


def _pairs(a: Any, b: Any, where: str) -> list[tuple[str, Any, Any]]:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        if a.keys() != b.keys():
            raise AssertionError(f"The keys{where} differ: {list(a)} != {list(b)}.")
        keys = list(a)
    elif isinstance(a, Sequence) and isinstance(b, Sequence) and not isinstance(a, str):
        if len(a) != len(b):
            raise AssertionError(f"The lengths{where} differ: {len(a)} != {len(b)}.")
        keys = list(range(len(a)))
    else:
        return [] if a is None and b is None else [(where, a, b)]
    return [pair for key in keys for pair in _pairs(a[key], b[key], f"{where or ' at '}[{key!r}]")]


def _compare(where: str, a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool, check_dtype: bool) -> None:
    a, b = (x if isinstance(x, Tensor) else tensor(np.asarray(x)) for x in (a, b))
    if a.shape != b.shape:
        raise AssertionError(f"The shapes{where} differ: {tuple(a.shape)} != {tuple(b.shape)}.")
    if check_dtype and a.dtype is not b.dtype:
        raise AssertionError(f"The element types{where} differ: {a.dtype} != {b.dtype}.")
    if rtol is None:
        rtol, atol = max(_TOLERANCES.get(x.dtype, (0, 0)) for x in (a, b))
    x, y = (t._array().astype(promote_types(a.dtype, b.dtype).numpy) for t in (a, b))
    wrong = ~np.isclose(x, y, rtol, atol, equal_nan) if rtol or atol or equal_nan else np.asarray(x != y)
    if wrong.any():
        gaps = np.where(wrong, np.abs(x.astype(float) - y), 0)
        worst = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
        raise AssertionError(
            f"Tensors{where} are not close: {wrong.sum()} of {wrong.size} elements differ. The greatest difference is "
            f"at {worst}, between {x[worst]} and {y[worst]}; rtol is {rtol} and atol is {atol}."
        )

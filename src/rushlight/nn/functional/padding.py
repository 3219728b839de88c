"""Padding: with a constant, or with copies of the input's own edges."""

from __future__ import annotations

from collections.abc import Sequence

from ...graph.kinds import Shape, ShapeError
from ...graph.movement import put
from ...tensors import Tensor, cat
from ...tensors.operation import operation
from ...tensors.ops.shapes import spread

__all__ = ["pad"]


def _extended(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    size = x.shape[axis]
    most = {"reflect": size - 1, "circular": size, "replicate": max(before, after) if size else 0}[mode]
    if max(before, after) > most:
        raise ShapeError(f"{mode} padding of a dimension of size {size} is at most {most}, not {max(before, after)}")
    if mode == "reflect":
        head, tail = x.narrow(axis, 1, before).flip(axis), x.narrow(axis, size - 1 - after, after).flip(axis)
    elif mode == "circular":
        head, tail = x.narrow(axis, size - before, before), x.narrow(axis, 0, after)
    else:
        head, tail = (x.narrow(axis, i, 1).expand(put(x.shape, axis, n)) for i, n in ((0, before), (size - 1, after)))
    return cat([part for part in (head, x, tail) if part.shape[axis]], axis)


@operation
def _pad(x: Tensor, *, widths: Shape, mode: str, value: float) -> Tensor:
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise ValueError(f"mode must be 'constant', 'reflect', 'replicate' or 'circular', not {mode!r}")
    if len(widths) % 2 or len(widths) > 2 * x.ndim:
        raise ShapeError(f"the padding {widths} must hold a pair for each of the last dimensions of {tuple(x.shape)}")
    before, after = widths[-2::-2], widths[::-2]
    if any(n + min(a, 0) + min(b, 0) < 0 for n, a, b in zip(x.shape[::-1], widths[::2], widths[1::2])):
        raise ShapeError(f"the padding {widths} crops more than all of {tuple(x.shape)}")
    if mode == "constant":
        return spread(x, before=before, after=after, fill=value)
    if value:
        raise ValueError(f"a value of {value} has no use in {mode} padding")
    crops = {"before": tuple(min(a, 0) for a in before), "after": tuple(min(b, 0) for b in after)}
    x = spread(x, **crops) if mode == "circular" else x  # PyTorch wraps what is left, but reflects the whole
    for axis, a, b in zip(range(-len(before), 0), before, after):
        if max(a, b) > 0:
            x = _extended(x, axis % x.ndim, max(a, 0), max(b, 0), mode)
    return x if mode == "circular" else spread(x, **crops)


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pad the last dimension by (pad[0], pad[1]), the one before it by (pad[2], pad[3]), and so on. Negative crops."""
    fill = value if isinstance(value, int) else float(value or 0)
    return _pad(input, widths=tuple(map(int, pad)), mode=mode, value=fill)

"""Convolutions. Each is a contraction of the kernel with sliding windows of the input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from operator import index
from typing import Any, NamedTuple

from ...graph.kinds import Shape, ShapeError
from ...tensors import Tensor
from ...tensors.operation import operation, pullback_of
from ...tensors.ops.products import contract
from ...tensors.ops.shapes import interleave, spread, windows

__all__ = ["conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]

Sizes = int | Sequence[int]


def per_axis(value: Sizes, rank: int) -> Shape:
    """One size for each spatial axis, from one for all."""
    sizes: tuple[Any, ...] = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(sizes) not in (1, rank):
        raise ValueError(f"expected one size or {rank}, not {value}")
    return tuple(map(index, sizes)) * (rank // len(sizes))


class Geometry(NamedTuple):
    stride: Shape
    before: Shape  # padding
    after: Shape
    dilation: Shape
    groups: int


def _grouped(equation: str, a: Tensor, b: Tensor, groups: int) -> Tensor:
    """A contraction over batch `n`, channels `c` and `o`, positions `P` and taps `K`, in which `g` joins the next."""
    rank = (max(a.ndim, b.ndim) - 2) // 2
    equation = equation.replace("P", "xyz"[:rank]).replace("K", "ijk"[:rank])
    if groups == 1:
        return contract(equation.replace("g", ""), a, b)
    left, right, out = (term.index("g") for term in equation.replace("->", ",").split(","))
    a, b = (x.unflatten(axis, (groups, x.shape[axis] // groups)) for x, axis in ((a, left), (b, right)))
    return contract(equation, a, b).flatten(out, out + 1)


def _patches(x: Tensor, kernel: Shape, how: Geometry) -> Tensor:
    return windows(spread(x, before=how.before, after=how.after), size=kernel, stride=how.stride, dilation=how.dilation)


@operation
def _correlate(x: Tensor, w: Tensor, *, how: Geometry) -> Tensor:
    """out[n, o, p] = sum over c and k of x[n, c, p * stride + k * dilation - before] * w[o, c, k]."""
    return _grouped("ngcPK,gocK->ngoP", _patches(x, w.shape[2:], how), w, how.groups)


def _kernel_gradient(x: Tensor, g: Tensor, kernel: Shape, how: Geometry) -> Tensor:
    return _grouped("ngcPK,ngoP->gocK", _patches(x, kernel, how), g, how.groups)


class _Phase(NamedTuple):
    """The outputs `start`, `start + stride`, ... of a transposed convolution along one axis, which share `taps`."""

    start: int
    length: int
    taps: range
    first: int  # the input that the last tap meets at the first output
    dilation: int

    @property
    def stop(self) -> int:
        return self.first + self.length + (len(self.taps) - 1) * self.dilation


def _phases(size: int, kernel: int, stride: int, before: int, dilation: int) -> list[_Phase]:
    phases, common = [], math.gcd(stride, dilation)
    for start in sorted({(k * dilation - before) % stride for k in range(kernel)}):
        taps = [k for k in range(kernel) if (start + before - k * dilation) % stride == 0]
        if start < size:
            first = (start + before - taps[-1] * dilation) // stride
            every = range(taps[0], kernel, stride // common)
            phases.append(_Phase(start, len(range(start, size, stride)), every, first, dilation // common))
    return phases


@operation
def _correlate_transposed(g: Tensor, w: Tensor, *, how: Geometry, size: Shape) -> Tensor:
    """The transpose of `_correlate` in its input, whose spatial `size` it gives back.

    With a stride, outputs fall into phases that each meet only some taps, so no work goes on inserted zeros.
    """
    shape = (len(g), w.shape[1] * how.groups, *size)
    if math.prod(g.shape[2:]) == 1 and size == w.shape[2:] and max(how.before) == 0 and max(how.dilation) == 1:
        return _grouped("ngo,goc->ngc", g.flatten(1), w.flatten(1), how.groups).reshape(
            shape
        )  # each output has one tap
    axes = list(map(_phases, size, w.shape[2:], how.stride, how.before, how.dilation))
    if not all(axes):
        return g.new_zeros(shape)
    before = tuple(-min(phase.first for phase in phases) for phases in axes)
    after = tuple(max(phase.stop for phase in phases) - n for phases, n in zip(axes, g.shape[2:]))
    padded, parts, starts = spread(g, before=before, after=after), [], []
    for phases in product(*axes):
        taps = w[(..., *(slice(p.taps.start, None, p.taps.step) for p in phases))].flip(list(range(2, w.ndim)))
        crop = tuple(-p.first - pad for p, pad in zip(phases, before))
        rest = tuple(p.stop + pad - n for p, pad, n in zip(phases, before, padded.shape[2:]))
        dense = Geometry((1,) * len(size), crop, rest, tuple(p.dilation for p in phases), how.groups)
        parts.append(_grouped("ngoPK,gocK->ngcP", _patches(padded, taps.shape[2:], dense), taps, how.groups))
        starts.append(tuple(p.start for p in phases))
    return interleave(*parts, starts=tuple(starts), step=how.stride, shape=shape)


@pullback_of(_correlate)
def _correlate_pullback(g: Tensor, out: Tensor, x: Tensor, w: Tensor, *, how: Geometry) -> tuple[Tensor, Tensor]:
    return _correlate_transposed(g, w, how=how, size=x.shape[2:]), _kernel_gradient(x, g, w.shape[2:], how)


@pullback_of(_correlate_transposed)
def _transposed_pullback(
    g: Tensor, out: Tensor, x: Tensor, w: Tensor, *, how: Geometry, size: Shape
) -> tuple[Tensor, Tensor]:
    return _correlate(g, w, how=how), _kernel_gradient(g, x, w.shape[2:], how)


def _check(x: Tensor, w: Tensor, bias: Tensor | None, how: Geometry, inputs: int, outputs: int) -> None:
    rank = len(how.stride)
    if min(*how.stride, *how.dilation, how.groups) < 1 or min(how.before) < 0:
        raise ValueError("stride, dilation and groups must be positive, and padding must not be negative")
    if x.ndim not in (rank + 1, rank + 2) or x.shape[-rank - 1] != inputs or len(w) % how.groups:
        raise ShapeError(
            f"a weight of {tuple(w.shape)} in {how.groups} group(s) takes {inputs} channels before {rank} spatial "
            f"dimension(s), and the input is {tuple(x.shape)}"
        )
    if bias is not None and bias.shape != (outputs,):
        raise ShapeError(f"there are {outputs} output channels and the bias is {tuple(bias.shape)}")


def _with_bias(y: Tensor, bias: Tensor | None, batched: bool) -> Tensor:
    y = y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))
    return y if batched else y.squeeze(0)


def _reaches(w: Tensor, dilation: Shape) -> list[int]:
    if w.ndim != len(dilation) + 2:
        raise ShapeError(f"the weight must have {len(dilation) + 2} dimensions, and it is {tuple(w.shape)}")
    return [(k - 1) * d for k, d in zip(w.shape[2:], dilation)]


def margins(padding: Sizes | str, reaches: Sequence[int], stride: Shape) -> tuple[Shape, Shape]:
    """The padding before and after each axis. A kernel's last tap is its reach away from its first."""
    if padding == "same" and max(stride) == 1:
        return tuple(r // 2 for r in reaches), tuple(r - r // 2 for r in reaches)
    if isinstance(padding, str) and padding != "valid":
        raise ValueError(f"padding must be sizes, 'valid', or 'same' with a stride of 1, not {padding!r}")
    sizes = per_axis(0 if isinstance(padding, str) else padding, len(stride))
    return sizes, sizes


@operation
def _conv(x: Tensor, w: Tensor, bias: Tensor | None, *, rank: int, options: tuple[Any, ...]) -> Tensor:
    stride, padding, dilation, groups = options
    stride, dilation = per_axis(stride, rank), per_axis(dilation, rank)
    before, after = margins(padding, _reaches(w, dilation), stride)
    how, batched = Geometry(stride, before, after, dilation, groups), x.ndim == w.ndim
    _check(x, w, bias, how, w.shape[1] * groups, len(w))
    return _with_bias(_correlate(x if batched else x.unsqueeze(0), w, how=how), bias, batched)


@operation
def _conv_transpose(x: Tensor, w: Tensor, bias: Tensor | None, *, rank: int, options: tuple[Any, ...]) -> Tensor:
    stride, padding, extra, dilation = (per_axis(option, rank) for option in options[:-1])
    reaches, batched = _reaches(w, dilation), x.ndim == w.ndim
    if any(more >= max(s, d) or more < 0 for more, s, d in zip(extra, stride, dilation)):
        raise ValueError(f"output_padding {extra} must be smaller than the stride or the dilation")
    how = Geometry(stride, padding, tuple(p - more for p, more in zip(padding, extra)), dilation, options[-1])
    _check(x, w, bias, how, len(w), w.shape[1] * how.groups)
    sizes = zip(x.shape[-rank:], stride, reaches, how.before, how.after)
    size = tuple((n - 1) * s + reach + 1 - a - b for n, s, reach, a, b in sizes)
    if min(size) < 1:
        raise ShapeError(f"an input of {tuple(x.shape)} would give an output of size {size}")
    return _with_bias(_correlate_transposed(x if batched else x.unsqueeze(0), w, how=how, size=size), bias, batched)


def hashable(*options: Any) -> tuple[Any, ...]:
    return tuple([tuple(option) if type(option) is list else option for option in options])


def for_rank(rank: int, *functions: Any) -> tuple[Any, ...]:
    """`functions`, renamed as PyTorch names their forms for `rank` spatial dimensions."""
    for function in functions:
        function.__name__ = function.__qualname__ = f"{function.__name__}{rank}d"
    return functions


def _convolutions(rank: int) -> tuple[Any, ...]:
    def conv(
        input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1, padding: Sizes | str = 0,
        dilation: Sizes = 1, groups: int = 1,
    ) -> Tensor:  # fmt: skip
        """Cross-correlate (batch, channels, *size) with a weight of (outputs, channels / groups, *kernel)."""
        return _conv(input, weight, bias, rank=rank, options=hashable(stride, padding, dilation, groups))

    def conv_transpose(
        input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1, padding: Sizes = 0,
        output_padding: Sizes = 0, groups: int = 1, dilation: Sizes = 1,
    ) -> Tensor:  # fmt: skip
        """The transpose of a convolution, with a weight of (channels, outputs / groups, *kernel)."""
        options = hashable(stride, padding, output_padding, dilation, groups)
        return _conv_transpose(input, weight, bias, rank=rank, options=options)

    return for_rank(rank, conv, conv_transpose)


conv1d, conv_transpose1d = _convolutions(1)
conv2d, conv_transpose2d = _convolutions(2)
conv3d, conv_transpose3d = _convolutions(3)

"""Convolutional layers. `nn.functional` has their formulas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..graph.kinds import Shape
from ..tensors import Tensor
from . import functional as F
from . import init
from .functional.convolution import Sizes, margins, per_axis
from .layer import Layer

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]


class _ConvNd(Layer):
    _rank: int
    _bare = 2
    _usual = (
        ("groups", 1), ("bias", True), ("padding_mode", "zeros"),
        *((name, (0,) * rank) for name in ("padding", "output_padding") for rank in (1, 2, 3)),
        *(("dilation", (1,) * rank) for rank in (1, 2, 3)),
    )  # fmt: skip
    transposed: bool

    def __init__(
        self, in_channels: int, out_channels: int, sizes: dict[str, Any], groups: int, bias: bool, padding_mode: str,
        device: Any, dtype: Any,
    ) -> None:  # fmt: skip
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"{in_channels} input and {out_channels} output channels must divide into {groups} groups")
        modes = ("zeros",) if self.transposed else ("zeros", "reflect", "replicate", "circular")
        if padding_mode not in modes:
            raise ValueError(f"the padding_mode of {type(self).__name__} must be one of {modes}, not {padding_mode!r}")
        sizes = {name: size if isinstance(size, str) else per_axis(size, self._rank) for name, size in sizes.items()}
        super().__init__(
            in_channels=in_channels, out_channels=out_channels, **sizes, groups=groups, padding_mode=padding_mode
        )
        rows, columns = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self._add_parameter("weight", (rows, columns // groups, *self.kernel_size), device, dtype)
        self._add_parameter("bias", out_channels, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init._by_fan_in(self.weight, self.bias)

    def _reaches(self) -> list[int]:
        return [(k - 1) * d for k, d in zip(self.kernel_size, self.dilation)]


class _Conv(_ConvNd):
    """`padding` is sizes, "valid", or "same" for an output as large as the input."""

    transposed = False

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Sizes, stride: Sizes = 1, padding: Sizes | str = 0,
        dilation: Sizes = 1, groups: int = 1, bias: bool = True, padding_mode: str = "zeros", device: Any = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        sizes = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "dilation": dilation}
        super().__init__(in_channels, out_channels, sizes, groups, bias, padding_mode, device, dtype)
        before, after = margins(self.padding, self._reaches(), self.stride)
        self._widths = tuple(width for pair in zip(before[::-1], after[::-1]) for width in pair)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._widths, self.padding_mode), 0
        return self._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    _rank, _function = 1, staticmethod(F.conv1d)


class Conv2d(_Conv):
    _rank, _function = 2, staticmethod(F.conv2d)


class Conv3d(_Conv):
    _rank, _function = 3, staticmethod(F.conv3d)


class _ConvTranspose(_ConvNd):
    """With a stride, several sizes convolve to the same one; `output_padding` or `output_size` chooses among them."""

    transposed = True

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Sizes, stride: Sizes = 1, padding: Sizes = 0,
        output_padding: Sizes = 0, groups: int = 1, bias: bool = True, dilation: Sizes = 1, padding_mode: str = "zeros",
        device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        sizes = {"kernel_size": kernel_size, "stride": stride, "padding": per_axis(padding, self._rank)}
        sizes |= {"dilation": dilation, "output_padding": output_padding}
        super().__init__(in_channels, out_channels, sizes, groups, bias, padding_mode, device, dtype)

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> Shape:
        axes = zip(input.shape[-self._rank :], self.stride, self.padding, self._reaches())
        least = [(n - 1) * stride - 2 * padding + reach + 1 for n, stride, padding, reach in axes]
        extra = tuple(wanted - n for wanted, n in zip(output_size[-self._rank :], least))
        if len(extra) != self._rank or not all(0 <= more < stride for more, stride in zip(extra, self.stride)):
            most = [n + stride - 1 for n, stride in zip(least, self.stride)]
            raise ValueError(f"for this input, output_size must be from {least} to {most}, not {list(output_size)}")
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_for(input, output_size)
        return self._function(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class ConvTranspose1d(_ConvTranspose):
    _rank, _function = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTranspose):
    _rank, _function = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTranspose):
    _rank, _function = 3, staticmethod(F.conv_transpose3d)

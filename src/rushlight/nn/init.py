"""Initial values for parameters. Each function fills a tensor in place, outside autograd, and returns it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..tensors import Generator, Tensor, default_generator, no_grad
from ..tensors import tensor as from_data

_GAINS = {"linear": 1.0, "sigmoid": 1.0, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4} | {
    f"conv{kind}{rank}d": 1.0 for kind in ("", "_transpose") for rank in (1, 2, 3)
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's standard deviation that makes up for `nonlinearity`. `param` is a leaky ReLU's slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"no gain is known for {nonlinearity!r}; use leaky_relu or one of {', '.join(_GAINS)}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError(f"a tensor needs two dimensions to have a fan in and a fan out, not {tuple(tensor.shape)}")
    taps = math.prod(tensor.shape[2:])
    return tensor.shape[1] * taps, tensor.shape[0] * taps


def _fill(tensor: Tensor, values: Any) -> Tensor:
    with no_grad():
        return tensor.copy_(from_data(values, dtype=tensor.dtype) if isinstance(values, np.ndarray) else values)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    return _fill(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    return _fill(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    return _fill(tensor, 0)


def _matrix_shape(tensor: Tensor) -> tuple[int, ...]:
    if tensor.ndim != 2:
        raise ValueError(f"expected a matrix, and the tensor is {tuple(tensor.shape)}")
    return tensor.shape


def eye_(tensor: Tensor) -> Tensor:
    rows, columns = _matrix_shape(tensor)
    return _fill(tensor, np.eye(rows, columns))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """The kernel of a convolution that passes as many channels as it can through unchanged."""
    if not 3 <= tensor.ndim <= 5 or len(tensor) % groups:
        raise ValueError(f"{tuple(tensor.shape)} is not the weight of a convolution in {groups} group(s)")
    centre: Any = (..., *(size // 2 for size in tensor.shape[2:]))
    kernel = np.zeros(tensor.shape)
    kernel[centre] = np.tile(np.eye(len(tensor) // groups, tensor.shape[1]), (groups, 1))
    return _fill(tensor, kernel)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:  # fmt: skip
    """The normal distribution, restricted to [a, b]. By rejection, from the proposals of Robert (1995)."""
    if not (a < b and std > 0):
        raise ValueError(f"trunc_normal_ needs a < b and a positive std, not {a=}, {b=} and {std=}")
    sign = -1 if b <= mean else 1  # mirror the lower tail onto the upper
    low, high = sorted((sign * (a - mean) / std, sign * (b - mean) / std))
    nearest, rng, count = max(low, 0), (generator or default_generator).numpy(), tensor.numel()
    rate = (nearest + math.hypot(nearest, 2)) / 2
    kept = np.empty(0)
    while len(kept) < count:
        size = count - len(kept) + 64
        if (high - low) * rate < 2:
            z = rng.uniform(low, high, size)
            z = z[2 * rng.exponential(size=size) > z**2 - nearest**2]
        elif low > 0:
            z = low + rng.exponential(1 / rate, size)
            z = z[2 * rng.exponential(size=size) > (z - rate) ** 2]
        else:
            z = rng.standard_normal(size)
        kept = np.concatenate([kept, z[(low <= z) & (z <= high)]])
    return _fill(tensor, (mean + sign * std * kept[:count]).reshape(tensor.shape))


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Uniform, with a variance of gain^2 * 2 / (fan in + fan out) (Glorot and Bengio, 2010)."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(tensor)))
    if mode.lower() not in fans:
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return calculate_gain(nonlinearity, a) / math.sqrt(max(fans[mode.lower()], 1))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:  # fmt: skip
    """Uniform, with a variance of gain^2 / fan (He et al., 2015). `a` is a leaky ReLU's slope."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:  # fmt: skip
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A random matrix with orthonormal rows or columns, times `gain` (Saxe, McClelland and Ganguli, 2014)."""
    columns, rows = _calculate_fan_in_and_fan_out(tensor)[0], len(tensor)
    draws = (generator or default_generator).numpy().standard_normal((max(rows, columns), min(rows, columns)))
    q, r = np.linalg.qr(draws)
    q *= np.sign(np.diag(r)) * gain  # without the signs, q would not be uniformly distributed
    return _fill(tensor, (q if rows >= columns else q.T).reshape(tensor.shape))


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Normal, with the share `sparsity` of each column zero (Martens, 2010)."""
    shape, rng = _matrix_shape(tensor), (generator or default_generator).numpy()
    values = rng.normal(0, std, shape)
    values[: math.ceil(sparsity * shape[0])] = 0
    return _fill(tensor, rng.permuted(values, axis=0))


def _by_fan_in(weight: Tensor, bias: Tensor | None) -> None:
    """PyTorch's default for linear and convolutional layers: uniform within 1 / sqrt(fan in)."""
    bound = max(_calculate_fan_in_and_fan_out(weight)[0], 1) ** -0.5
    for parameter in (weight, bias):
        if parameter is not None:
            uniform_(parameter, -bound, bound)


# The older names, which scripts still use.
uniform, normal, constant = uniform_, normal_, constant_
eye, dirac, orthogonal, sparse = eye_, dirac_, orthogonal_, sparse_
xavier_uniform, xavier_normal = xavier_uniform_, xavier_normal_
kaiming_uniform, kaiming_normal = kaiming_uniform_, kaiming_normal_

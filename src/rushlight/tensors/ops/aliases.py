"""PyTorch's second names for operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core import Tensor
from . import arithmetic, conversion, cumulative, functions, indexing, joining, products, shapes, special

__all__ = [
    "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argwhere", "clip", "concat",
    "concatenate", "divide", "fix", "ger", "greater", "greater_equal", "less", "less_equal", "moveaxis", "multiply",
    "negative", "not_equal", "row_stack", "sgn", "spmm", "subtract", "swapaxes", "swapdims", "trapz",
]  # fmt: skip


def _alias(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Give the method and the in-place method the same second name, where they exist."""
    for suffix in ("", "_"):
        if hasattr(Tensor, function.__name__ + suffix):
            setattr(Tensor, name + suffix, getattr(Tensor, function.__name__ + suffix))
    return function


absolute, fix = _alias("absolute", functions.abs), _alias("fix", functions.trunc)
clip, negative = _alias("clip", arithmetic.clamp), _alias("negative", arithmetic.neg)
subtract, multiply = _alias("subtract", arithmetic.sub), _alias("multiply", arithmetic.mul)
divide, not_equal = _alias("divide", arithmetic.div), _alias("not_equal", arithmetic.ne)
greater, greater_equal = _alias("greater", arithmetic.gt), _alias("greater_equal", arithmetic.ge)
less, less_equal = _alias("less", arithmetic.lt), _alias("less_equal", arithmetic.le)
arcsin, arcsinh = _alias("arcsin", special.asin), _alias("arcsinh", special.asinh)
arccos, arccosh = _alias("arccos", special.acos), _alias("arccosh", special.acosh)
arctan, arctanh = _alias("arctan", special.atan), _alias("arctanh", special.atanh)
arctan2, sgn = _alias("arctan2", functions.atan2), _alias("sgn", functions.sign)
swapaxes, swapdims = _alias("swapaxes", shapes.transpose), _alias("swapdims", shapes.transpose)
moveaxis, ger = _alias("moveaxis", shapes.movedim), _alias("ger", products.outer)
argwhere = _alias("argwhere", indexing.nonzero)
concat = concatenate = joining.cat
row_stack, spmm, trapz = joining.vstack, products.mm, cumulative.trapezoid
_alias("nelement", conversion.numel)
_alias("ndimension", shapes.dim)

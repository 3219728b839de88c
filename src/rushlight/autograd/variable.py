"""The wrapper that scripts from before PyTorch 0.4 put around every tensor."""

from __future__ import annotations

from ..tensors import Tensor


def Variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    """A new leaf with `data`'s memory."""
    if not isinstance(data, Tensor):
        raise TypeError(f"Variable takes a tensor, not {type(data).__name__}; use tensor() to make one")
    return data.detach().requires_grad_(requires_grad)

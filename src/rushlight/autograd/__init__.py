"""Automatic differentiation, under PyTorch's names."""

from ..tensors.gradients import backward, grad
from ..tensors.modes import enable_grad, no_grad, set_grad_enabled

__all__ = ["backward", "enable_grad", "grad", "no_grad", "set_grad_enabled"]

"""Automatic differentiation, under PyTorch's names."""

from ..tensors.gradients import backward, grad
from ..tensors.modes import enable_grad, no_grad, set_grad_enabled
from . import functional
from .anomaly import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from .checking import GradcheckError, gradcheck, gradgradcheck
from .function import Function
from .learning import derivative_formula, draw, formula, forward_program, reverse_program
from .variable import Variable

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "derivative_formula",
    "detect_anomaly",
    "draw",
    "enable_grad",
    "formula",
    "forward_program",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "is_anomaly_enabled",
    "no_grad",
    "reverse_program",
    "set_detect_anomaly",
    "set_grad_enabled",
]

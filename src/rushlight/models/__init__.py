"""Ready-made networks, written with the public API only."""

from .cnn import cnn
from .mlp import mlp
from .objective import Objective
from .piecewise import PiecewiseLinear
from .scaling import Standardise
from .tabm import tabm

__all__ = ["Objective", "PiecewiseLinear", "Standardise", "cnn", "mlp", "tabm"]

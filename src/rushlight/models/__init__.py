"""Ready-made networks, written with the public API only."""

from .cnn import cnn
from .mlp import mlp
from .scaling import Standardise

__all__ = ["Standardise", "cnn", "mlp"]

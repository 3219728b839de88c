"""The namespace that PyTorch keeps its data loading in."""

from . import data

__all__ = ["data"]

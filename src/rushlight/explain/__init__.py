"""Says what a trained model has learnt, in terms that a person can read."""

from .tree import Tree
from .trepan import trepan

__all__ = ["Tree", "trepan"]

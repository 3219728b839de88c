"""Checkpoints without pickle: tensors in a safetensors file, and plain Python data in its header."""

from .checkpoint import load, save

__all__ = ["load", "save"]

"""`fit`: the training loop, with shuffling, validation, early stopping and a progress bar."""

from .fitting import fit

__all__ = ["fit"]

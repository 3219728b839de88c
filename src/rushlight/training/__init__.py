"""`fit`: the training loop, with validation, early stopping, checkpoints, and data parallelism under `mpiexec`."""

from .fitting import fit
from .ranks import alone, world

__all__ = ["alone", "fit", "world"]

"""The job for models that need no target: `--model autoencoder`, `vae` and `gan`."""

from .describer import Describer
from .job import UnlabelledJob

__all__ = ["Describer", "UnlabelledJob"]

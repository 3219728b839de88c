"""Running scripts that were written for PyTorch."""

from .script import run_script

__all__ = ["run_script"]

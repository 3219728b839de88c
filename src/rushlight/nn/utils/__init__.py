"""Gradient clipping, packed sequences, and other tools that work on a model's parameters."""

from ..missing import module_getattr as _module_getattr
from . import rnn as rnn
from .clipping import *
from .reparameterisation import *
from .vectors import *

__getattr__ = _module_getattr(__name__, "parametrizations", "parametrize")

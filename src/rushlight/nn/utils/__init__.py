"""Gradient clipping, packed sequences, and other tools that work on a model's parameters."""

from . import rnn as rnn
from .clipping import *
from .reparameterisation import *
from .vectors import *

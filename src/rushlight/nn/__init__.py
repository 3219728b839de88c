"""Layers, losses and containers, under PyTorch's names."""

from . import functional as functional
from .activation import *
from .attention import *
from .containers import *
from .linear import *
from .module import Module as Module
from .parameter import Parameter as Parameter
from .recurrent import *
from .transformer import *

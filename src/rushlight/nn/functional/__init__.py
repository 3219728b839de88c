"""Layers and losses as functions, under PyTorch's names."""

from .attention import *
from .classification import *
from .convolution import *
from .dense import *
from .normalization import *
from .pooling import *
from .recurrent import *
from .regularization import *

"""Layers and losses as functions, under PyTorch's names."""

from ..missing import module_getattr as _module_getattr
from .activation import *
from .attention import *
from .classification import *
from .convolution import *
from .dense import *
from .distance import *
from .lookup import *
from .margins import *
from .multihead import *
from .normalization import *
from .padding import *
from .patches import *
from .pooling import *
from .recurrent import *
from .regression import *
from .regularization import *
from .resampling import *

__getattr__ = _module_getattr(__name__)

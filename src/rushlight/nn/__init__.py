"""Layers, losses and containers, under PyTorch's names."""

from . import functional as functional
from . import init as init
from . import utils as utils
from .activation import *
from .attention import *
from .containers import *
from .convolution import *
from .dropout import *
from .embedding import *
from .lazy import *
from .linear import *
from .loss import *
from .missing import module_getattr as _module_getattr
from .module import Module as Module
from .normalization import *
from .padding import *
from .parallel import *
from .parameter import Parameter as Parameter
from .pooling import *
from .recurrent import *
from .reshaping import *
from .transformer import *

__getattr__ = _module_getattr(__name__, "modules")

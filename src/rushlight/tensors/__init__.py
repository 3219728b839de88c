"""`Tensor`, the operations on it, the tape that records them, and autograd."""

from .core import Tensor as Tensor
from .engine.tape import flush as flush
from .gradients import *
from .looping import *
from .mapping import *
from .modes import *
from .ops import copying as copying
from .ops import inplace as inplace
from .ops.arguments import *
from .ops.arithmetic import *
from .ops.conversion import *
from .ops.creation import *
from .ops.functions import *
from .ops.indexing import *
from .ops.norms import *
from .ops.products import *
from .ops.random import *
from .ops.reductions import *
from .ops.shapes import *
from .promotion import *

"""The names of torchvision's second interface, for one image at a time: no boxes, masks or videos."""

from . import *  # noqa: F403
from .conversions import PILToTensor
from .conversions import ToDtype as ToDtype

ToImage = PILToTensor

"""Back ends: a graph in, something that runs it out. They never see a `Tensor`."""

from . import cuda, cudnn, mps

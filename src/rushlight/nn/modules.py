"""The paths under PyTorch's `nn.modules`, from which scripts import base classes such as `_BatchNorm`."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from .functional.convolution import per_axis

_SAME = ("activation", "dropout", "linear", "loss", "module", "normalization", "padding", "pooling", "transformer")
_RENAMED = {
    "batchnorm": "normalization", "container": "containers", "conv": "convolution", "instancenorm": "normalization",
    "rnn": "recurrent", "sparse": "embedding", "upsampling": "reshaping",
}  # fmt: skip

_sizes = ModuleType(f"{__name__}.utils")
vars(_sizes).update({name: partial(per_axis, rank=i + 1) for i, name in enumerate(("_single", "_pair", "_triple"))})
_homes = {name: import_module(f".{home}", __package__) for name, home in (dict(zip(_SAME, _SAME)) | _RENAMED).items()}

__path__: list[str] = []  # so that the import system takes this module for a package
for _name, _home in (_homes | {"utils": _sizes}).items():
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = _home


def __getattr__(name: str) -> Any:
    return getattr(sys.modules[__name__.rpartition(".")[0]], name)

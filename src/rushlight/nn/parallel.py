"""PyTorch's wrapper for several GPUs, which many scripts apply whether or not they have any."""

from __future__ import annotations

from typing import Any

from .module import Module

__all__ = ["DataParallel"]


class DataParallel(Module):
    """Calls `module`, as PyTorch's does on a machine with no GPU. The keys of its state start with "module."."""

    def __init__(self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super().__init__()
        if device_ids or output_device is not None:
            raise NotImplementedError("DataParallel has no devices to spread over; leave out the device arguments")
        self.module, self.dim = module, dim

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)

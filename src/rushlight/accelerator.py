"""`torch.accelerator`, as it answers on a machine without one."""

from __future__ import annotations

from .cuda import device_count, is_available

__all__ = ["current_accelerator", "device_count", "is_available"]


def current_accelerator(check_available: bool = False) -> None:
    return None

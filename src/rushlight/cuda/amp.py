"""`torch.cuda.amp`, the older spelling of `torch.amp`."""

from __future__ import annotations

from typing import Any

from ..amp import GradScaler as _GradScaler
from ..amp import autocast as _autocast


def autocast(enabled: bool = True, dtype: Any = None) -> _autocast:
    return _autocast("cuda", dtype, enabled)


def GradScaler(*, enabled: bool = True) -> _GradScaler:
    return _GradScaler("cuda", enabled=enabled)

"""`torch.cuda`, as it answers on a machine without a GPU: tensors live on the CPU."""

from __future__ import annotations

from typing import Any

from ..tensors.ops.arguments import check_device
from . import amp as amp


def is_available() -> bool:
    return False


def is_bf16_supported() -> bool:
    return False


def device_count() -> int:
    return 0


def manual_seed(seed: int) -> None:
    """Seed the generator of every GPU, of which there is none."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """Release cached GPU memory, of which there is none."""


def _needs_a_gpu(*args: Any, **options: Any) -> Any:
    check_device("cuda")


current_device = get_device_name = set_device = synchronize = FloatTensor = LongTensor = _needs_a_gpu

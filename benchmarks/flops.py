"""Counts the multiply-add work of a step from the products and convolutions that PyTorch runs for it."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten


class _Counter(TorchDispatchMode):
    total = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        out = function(*args, **kwargs or {})
        name = function.overloadpacket
        if name in (aten.mm, aten.bmm, aten.addmm):
            self.total += out.numel() * args[name is aten.addmm].shape[-1]
        elif name is aten.convolution:
            image, weight, transposed = args[0], args[1], args[6]
            self.total += (image if transposed else out).numel() * weight[0].numel()
        elif name is aten.convolution_backward:
            gradient, image, weight, transposed, wanted = *args[:3], args[7], args[-1]
            self.total += (image if transposed else gradient).numel() * weight[0].numel() * sum(wanted[:2])
        return out


def count(step, data):
    """Floating-point operations in the mean step."""
    enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False  # its LSTM hides the products
    try:
        with _Counter() as counter:
            for batch in data:
                step(*batch)
    finally:
        torch.backends.mkldnn.enabled = enabled
    return 2 * counter.total / len(data)

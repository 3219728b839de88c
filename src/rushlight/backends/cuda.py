"""`torch.backends.cuda`: flags that scripts set, and that have no effect without a GPU."""

from types import SimpleNamespace

matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    return False

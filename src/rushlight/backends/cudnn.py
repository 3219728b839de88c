"""`torch.backends.cudnn`: flags that scripts set, and that have no effect without a GPU."""

enabled, benchmark, deterministic, allow_tf32 = True, False, False, True


def is_available() -> bool:
    return False

"""`torch.backends.mps`: there is no back end for Apple's GPUs."""


def is_available() -> bool:
    return False


is_built = is_available

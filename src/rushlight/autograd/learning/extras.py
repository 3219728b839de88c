"""The optional libraries that these tools draw on."""

from importlib import import_module
from typing import Any


def extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}; install it with: pip install {name}") from error

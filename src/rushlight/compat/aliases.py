"""Makes `import torch` and its relatives import Rushlight's modules: the same objects, under a second name."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# A name stands for its submodules too; the longest match wins.
ALIASES = {
    "torch": "rushlight",
    "torch.multiprocessing": "multiprocessing",
    "torchvision": "rushlight.vision",
    "safetensors.torch": "rushlight.compat.safetensors",
}


def real_name(name: str) -> str | None:
    prefix = name
    while prefix and prefix not in ALIASES:
        prefix = prefix.rpartition(".")[0]
    return ALIASES[prefix] + name[len(prefix) :] if prefix else None


class _Aliases:
    """A finder and a loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        real = real_name(name)
        if real is None:
            return None
        if real not in sys.modules and find_spec(real) is None:
            # Raised, because the next finder would look for the name among our own files.
            raise ModuleNotFoundError(
                f"Rushlight has no {name}; its docs/pytorch.md and docs/scripts.md list what it covers", name=name
            )
        return ModuleSpec(name, self, loader_state=real)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import system hands out whatever is in sys.modules afterwards, and leaves its attributes alone.
        assert module.__spec__ is not None
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def install() -> None:
    """From now on, in this process, `torch` is Rushlight and `torchvision` is `rushlight.vision`."""
    loaded = sys.modules.get("torch")
    if loaded is not None and loaded.__name__ == "torch" and hasattr(loaded, "Tensor"):
        raise RuntimeError("PyTorch is already imported in this process; run the script with `rushlight run`")
    if not any(isinstance(finder, _Aliases) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Aliases())


def stand_in_for(name: str) -> None:
    """Install the aliases from inside the import of `name`, and make that import give our module."""
    install()
    sys.modules[name] = import_module(ALIASES[name])

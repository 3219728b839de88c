"""Modules that hold other modules."""

from __future__ import annotations

from typing import Any

from .module import Module


class Sequential(Module):
    """Calls its modules in order, each on the output of the last."""

    def __init__(self, *modules: Module) -> None:
        super().__init__()
        for i, module in enumerate(modules):
            self.add_module(str(i), module)

    def __getitem__(self, index: int) -> Any:
        return list(self._modules.values())[index]

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            # What `module(input)` comes to inside another module, less the cost of that call.
            plain = type(module).__call__ is Module.__call__ and not (
                module._forward_hooks or module._forward_pre_hooks
            )
            input = module.forward(input) if plain else module(input)
        return input

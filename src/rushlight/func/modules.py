"""Modules as pure functions of their parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..tensors import Tensor, no_grad, stack

Module = Any  # an `nn.Module`, which is a layer above this one
State = Mapping[str, Tensor]


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """`module(*args, **kwargs)`, with the tensors given standing in for its parameters and buffers of those names."""
    given = _merged(parameter_and_buffer_dicts)
    own = dict([*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)])
    if tie_weights:
        given |= _tied(own, given)
    missing, unexpected = sorted(own.keys() - given.keys()), sorted(given.keys() - own.keys())
    if strict and (missing or unexpected):
        raise RuntimeError(f"functional_call: missing keys {missing}; unexpected keys {unexpected}")
    modules = dict(module.named_modules(remove_duplicate=False))
    swapped: list[tuple[dict[str, Any], str, Any]] = []
    try:
        for key, tensor in given.items():
            path, _, name = key.rpartition(".")
            if path not in modules or name not in vars(modules[path]):
                raise AttributeError(f"functional_call: {type(module).__name__} has no parameter or buffer {key!r}")
            owner = modules[path]
            for table in (vars(owner), owner._parameters, owner._buffers):
                if name in table:
                    swapped.append((table, name, table[name]))
                    table[name] = tensor
        return module(*(args if isinstance(args, tuple) else () if args is None else (args,)), **(kwargs or {}))
    finally:
        for table, name, original in reversed(swapped):
            table[name] = original


def _merged(states: State | Sequence[State]) -> dict[str, Tensor]:
    merged: dict[str, Tensor] = {}
    for state in [states] if isinstance(states, Mapping) else states:
        if repeated := sorted(merged.keys() & state.keys()):
            raise ValueError(f"functional_call: {repeated} are in more than one of the dictionaries")
        merged |= state
    return merged


def _tied(own: State, given: State) -> dict[str, Tensor]:
    """A tensor that the module holds under several names is replaced under all of them."""
    replacements: dict[int, Tensor] = {}
    for name, tensor in given.items():
        if name in own and replacements.setdefault(id(own[name]), tensor) is not tensor:
            raise ValueError(
                f"functional_call: {name!r} is tied to a tensor given another value; set tie_weights=False"
            )
    return {name: replacements[id(tensor)] for name, tensor in own.items() if id(tensor) in replacements}


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of `models`, each stacked along a new first dimension, ready for `vmap`."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError("stack_module_state needs at least one model, all of one class and in one training mode")

    def stacked(named: Callable[[Module], Iterable[tuple[str, Tensor]]]) -> dict[str, Tensor]:
        states = [dict(named(model)) for model in models]
        with no_grad():
            return {k: stack([s[k] for s in states]).requires_grad_(x.requires_grad) for k, x in states[0].items()}

    return stacked(lambda model: model.named_parameters()), stacked(lambda model: model.named_buffers())

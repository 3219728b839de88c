"""Running a module with its hooks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..autograd.function import Function
from ..tensors import Tensor, is_grad_enabled
from ..tensors.gradients import RemovableHandle

Gradients = tuple[Tensor | None, ...]


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    backward: bool = False


def add_hook(hooks: dict[Any, Hook], hook: Hook, prepend: bool) -> RemovableHandle:
    earlier = list(hooks) if prepend else []
    handle = RemovableHandle(hooks, hook)
    for key in earlier:
        hooks[key] = hooks.pop(key)
    return handle


class _Gate(Function):
    """The identity, whose backward pass gives all of its gradients to `edit` at once."""

    @staticmethod
    def forward(ctx: Any, edit: Callable[[Gradients], Gradients], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.edit = edit
        ctx.set_materialize_grads(False)
        return tuple(x.clone() for x in tensors)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> Gradients:
        return None, *ctx.edit(gradients)


def _tracked(items: Sequence[Any]) -> list[int]:
    return [i for i, x in enumerate(items) if isinstance(x, Tensor) and x.requires_grad]


def _gated(items: tuple[Any, ...], edit: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """`items`, such that `edit` sees a gradient or None for each of them, and may replace those."""
    positions, count = _tracked(items), len(items)

    def edit_tracked(gradients: Gradients) -> Gradients:
        given = dict(zip(positions, gradients))
        edited = edit(tuple(map(given.get, range(count))))
        return tuple(edited[i] for i in positions)

    gated = dict(zip(positions, _Gate.apply(edit_tracked, *(items[i] for i in positions))))
    return tuple(gated.get(i, x) for i, x in enumerate(items))


def _through(hooks: Sequence[Hook], module: Any, gradients: Gradients, *context: Gradients) -> Gradients:
    for hook in hooks:
        changed = hook.function(module, gradients, *context)
        if changed is not None and len(changed) != len(gradients):
            raise RuntimeError(f"a backward hook was given {len(gradients)} gradients and returned {len(changed)}")
        gradients = gradients if changed is None else tuple(changed)
    return gradients


class _BackwardHooks:
    """The backward hooks of one call of a module."""

    def __init__(self, module: Any, before: Sequence[Hook], after: Sequence[Hook], args: tuple[Any, ...]) -> None:
        self.module, self.before, self.after = module, before, after
        self.inputs, self.reaches_inputs = len(args), bool(_tracked(args))
        self.grad_output: Gradients = ()

    def at_output(self, gradients: Gradients) -> Gradients:
        self.grad_output = gradients = _through(self.before, self.module, gradients)
        if not self.reaches_inputs:
            self.at_input((None,) * self.inputs)
        return gradients

    def at_input(self, gradients: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, ()
        return _through(self.after if grad_output else (), self.module, gradients, grad_output)


def call_with_hooks(module: Any, /, *args: Any, **kwargs: Any) -> Any:
    before, after = list(module._forward_pre_hooks.values()), list(module._forward_hooks.values())
    for hook in before:
        if hook.backward:
            continue
        if hook.with_kwargs:
            args, kwargs = hook.function(module, args, kwargs) or (args, kwargs)
        elif (changed := hook.function(module, args)) is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
    backward = None
    if is_grad_enabled() and any(hook.backward for hook in before + after):
        backward = _BackwardHooks(module, [h for h in before if h.backward], [h for h in after if h.backward], args)
        args = _gated(args, backward.at_input)
    output = module.forward(*args, **kwargs)
    for hook in after:
        if not hook.backward:
            changed = hook.function(module, args, *([kwargs] if hook.with_kwargs else []), output)
            output = output if changed is None else changed
    if backward is None:
        return output
    if not isinstance(output, tuple):
        return _gated((output,), backward.at_output)[0]
    return getattr(output, "_make", tuple)(_gated(output, backward.at_output))

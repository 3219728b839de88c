"""`Module`: a callable that owns parameters, buffers and other modules."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ..graph.kinds import float32, float64
from ..tensors import Tensor, no_grad
from ..tensors.engine.tape import local
from ..tensors.gradients import RemovableHandle, clear_gradients
from .parameter import Parameter


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Module:
    """The base of every layer and model. Subclasses assign their parts in `__init__` and define `forward`.

    Parts are listed in three dictionaries and are also ordinary attributes, which are quick to read.
    """

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers: set[str]
    _forward_hooks: dict[Any, Callable[..., Any]]
    _forward_pre_hooks: dict[Any, Callable[..., Any]]
    training: bool

    def __init__(self) -> None:
        vars(self).update(training=True, _parameters={}, _buffers={}, _modules={}, _non_persistent_buffers=set())
        vars(self).update(_forward_hooks={}, _forward_pre_hooks={})

    if TYPE_CHECKING:
        forward: Callable[..., Any]

        def __getattr__(self, name: str) -> Any: ...
    else:

        def forward(self, *args: Any, **kwargs: Any) -> Any:
            raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        forward = self._forward_with_hooks if self._forward_hooks or self._forward_pre_hooks else self.forward
        thread = local.thread
        if thread.in_module:
            return forward(*args, **kwargs)
        if thread.recorder is thread.tape:
            thread.tape.before_model(thread.grad_enabled)
        try:
            thread.in_module = True
            return forward(*args, **kwargs)
        finally:
            thread.in_module = False

    def _forward_with_hooks(self, *args: Any, **kwargs: Any) -> Any:
        for hook in list(self._forward_pre_hooks.values()):
            changed = hook(self, args)
            if changed is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        output = self.forward(*args, **kwargs)
        for hook in list(self._forward_hooks.values()):
            changed = hook(self, args, output)
            output = output if changed is None else changed
        return output

    def register_forward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, inputs, output)` after each `forward`; what it returns replaces the output."""
        return RemovableHandle(self._forward_hooks, hook)

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, inputs)` before each `forward`; what it returns replaces the inputs."""
        return RemovableHandle(self._forward_pre_hooks, hook)

    def _register(self, table: str, name: str, part: Any) -> None:
        if table not in vars(self):
            raise AttributeError(f"call super().__init__() in {type(self).__name__} before assigning {name!r}")
        if not name or "." in name:
            raise KeyError(f"{name!r} cannot name a part of a module: it is empty or contains a dot")
        for other in {"_parameters", "_buffers", "_modules"} - {table}:
            vars(self)[other].pop(name, None)
        vars(self)[table][name] = vars(self)[name] = part

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(f"the parameter {name!r} must be an nn.Parameter or None, not {type(param).__name__}")
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that is not trained. A `persistent` one is part of the `state_dict`."""
        if tensor is not None and not isinstance(tensor, Tensor):
            raise TypeError(f"the buffer {name!r} must be a tensor or None, not {type(tensor).__name__}")
        self._register("_buffers", name, tensor)
        (self._non_persistent_buffers.discard if persistent else self._non_persistent_buffers.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"the submodule {name!r} must be an nn.Module or None, not {type(module).__name__}")
        self._register("_modules", name, module)

    def __setattr__(self, name: str, value: Any) -> None:
        state = vars(self)
        if isinstance(value, Parameter) or (name in state.get("_parameters", ()) and not isinstance(value, Module)):
            self.register_parameter(name, value)
        elif isinstance(value, Module) or name in state.get("_modules", ()):
            self.add_module(name, value)
        elif name in state.get("_buffers", ()):
            self.register_buffer(name, value, name not in self._non_persistent_buffers)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        for table in (self._parameters, self._buffers, self._modules):
            table.pop(name, None)
        object.__delattr__(self, name)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        seen = set()
        for name, child in self._modules.items():
            if child is not None and child not in seen:
                seen.add(child)
                yield name, child

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_modules(self, prefix: str = "", remove_duplicate: bool = True) -> Iterator[tuple[str, Module]]:
        seen, stack = set(), [(prefix, self)]
        while stack:
            name, module = stack.pop()
            if module is not None and not (remove_duplicate and module in seen):
                seen.add(module)
                yield name, module
                stack += [(f"{name}.{key}" if name else key, child) for key, child in reversed(module._modules.items())]

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def _named(self, table: str, prefix: str, recurse: bool, unique: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, module in self.named_modules(prefix, unique) if recurse else [(prefix, self)]:
            for name, tensor in getattr(module, table).items():
                if tensor is not None and not (unique and tensor in seen):
                    seen.add(tensor)
                    yield f"{path}.{name}" if path else name, tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named("_buffers", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def state_dict(self, *, prefix: str = "", keep_vars: bool = False) -> OrderedDict[str, Tensor]:
        """Every parameter and persistent buffer by name. The tensors share the module's memory."""
        state: OrderedDict[str, Tensor] = OrderedDict()
        for path, module in self.named_modules(remove_duplicate=False):
            for name, tensor in (module._parameters | module._buffers).items():
                if tensor is not None and name not in module._non_persistent_buffers:
                    state[prefix + (f"{path}.{name}" if path else name)] = tensor if keep_vars else tensor.detach()
        return state

    def load_state_dict(self, state_dict: Mapping[str, Tensor], strict: bool = True) -> IncompatibleKeys:
        """Copy `state_dict` into the module. If anything does not fit, nothing is copied."""
        own = self.state_dict(keep_vars=True)
        keys = IncompatibleKeys([key for key in own if key not in state_dict], [k for k in state_dict if k not in own])
        problems = [
            f"{label} keys {names}" for label, names in zip(("missing", "unexpected"), keys) if strict and names
        ]
        shared = [(key, tensor, state_dict[key]) for key, tensor in own.items() if key in state_dict]
        for key, tensor, new in shared:
            if not isinstance(new, Tensor):
                problems.append(f"{key} is a {type(new).__name__}, not a tensor")
            elif new.shape != tensor.shape:
                problems.append(f"size mismatch for {key}: {tuple(new.shape)} given, {tuple(tensor.shape)} expected")
        if problems:
            raise RuntimeError(f"cannot load this state into {type(self).__name__}: {'; '.join(problems)}")
        with no_grad():
            for _, tensor, new in shared:
                tensor.copy_(new)
        return keys

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        """Call `fn` on every module, children before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def to(self, *args: Any, **options: Any) -> Self:
        """Convert the floating point parameters and buffers in place, as `Tensor.to` would."""
        with no_grad():
            for tensor in (*self.parameters(), *self.buffers()):
                new = tensor.to(*args, **options)
                if tensor.dtype.is_floating_point and new.dtype is not tensor.dtype:
                    if not new.dtype.is_floating_point:
                        raise TypeError(f"a module converts only to a floating point type, not to {new.dtype.name}")
                    gradient, tensor.data = tensor.grad, new
                    tensor.grad = None if gradient is None else gradient.to(new.dtype)
        return self

    def cpu(self) -> Self:
        return self

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda")

    def double(self) -> Self:
        return self.to(float64)

    def float(self) -> Self:
        return self.to(float32)

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_gradients(self.parameters(), set_to_none)

    def extra_repr(self) -> str:
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        children = [line.replace("\n", "\n  ") for line in self._child_lines()]
        if not children and len(lines) <= 1:
            return f"{type(self).__name__}({''.join(lines)})"
        return f"{type(self).__name__}(\n  " + "\n  ".join(lines + children) + "\n)"

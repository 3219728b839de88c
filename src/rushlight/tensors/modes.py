"""Whether operations record what autograd needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from .engine.tape import local

__all__ = ["enable_grad", "inference_mode", "is_grad_enabled", "no_grad", "set_grad_enabled"]

_GENERATOR_FLAG = 0x20  # inspect.CO_GENERATOR, without the time that importing inspect takes


def is_grad_enabled() -> bool:
    return local.thread.grad_enabled


class _GradMode:
    """A context manager and a decorator."""

    mode: bool

    def __new__(cls, *args: Any, **options: Any) -> Any:
        if args and callable(args[0]):  # used as a decorator without parentheses
            return cls()(args[0])
        return super().__new__(cls)

    def __enter__(self) -> None:
        thread = local.thread
        self.previous, thread.grad_enabled = thread.grad_enabled, self.mode

    def __exit__(self, *error: object) -> None:
        local.thread.grad_enabled = self.previous

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with set_grad_enabled(self.mode):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Iterator[Any]:
            generator, sent = function(*args, **kwargs), None
            while True:
                try:
                    with set_grad_enabled(self.mode):
                        item = generator.send(sent)
                except StopIteration as stop:
                    return stop.value
                sent = yield item

        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        return wraps(function)(generate if flags & _GENERATOR_FLAG else call)


class no_grad(_GradMode):
    """Results computed in this context need no gradient."""

    mode = False


class enable_grad(_GradMode):
    mode = True


class inference_mode(_GradMode):
    """The same as `no_grad`."""

    def __init__(self, mode: bool = True) -> None:
        self.mode = not mode


class set_grad_enabled(_GradMode):
    """Takes effect at once; as a context manager, it puts the previous mode back."""

    def __init__(self, mode: bool) -> None:
        self.mode = bool(mode)
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)

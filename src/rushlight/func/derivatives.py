"""Derivatives of functions, as functions. Arguments and results are tensors, or nestings of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from ..tensors import Tensor, ones_like
from ..tensors.linearisation import Linearisation
from ..tensors.trees import flatten, flatten_like, unflatten

Argnums = int | tuple[int, ...]


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and a function from a cotangent of that to a tuple with one for each primal."""
    linear = Linearisation(func, primals, has_aux)

    def pull(cotangents: Any) -> Any:
        return unflatten(linear.input_tree, linear.pull(flatten_like(linear.output_tree, cotangents)))

    return (linear.value, pull, linear.aux) if has_aux else (linear.value, pull)


def jvp(
    func: Callable[..., Any], primals: tuple[Any, ...], tangents: tuple[Any, ...], *, has_aux: bool = False
) -> tuple[Any, ...]:
    """`func(*primals)`, and its derivative in the direction of `tangents`."""
    if not isinstance(primals, tuple) or not isinstance(tangents, tuple):
        raise RuntimeError("jvp: primals and tangents must be tuples; for one argument write jvp(f, (x,), (t,))")
    linear = Linearisation(func, primals, has_aux)
    tangent = unflatten(linear.output_tree, linear.push(flatten_like(linear.input_tree, tangents)))
    return (linear.value, tangent, linear.aux) if has_aux else (linear.value, tangent)


def linearize(func: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[..., Any]]:
    """`func(*primals)`, and a function from tangents of the primals to the tangent of that."""
    linear = Linearisation(func, primals)
    push = linear.transposed().pull
    return linear.value, lambda *tangents: unflatten(
        linear.output_tree, push(flatten_like(linear.input_tree, tangents))
    )


def _at(
    func: Callable[..., Any], argnums: Argnums, has_aux: bool, args: Sequence[Any], kwargs: dict[str, Any]
) -> Linearisation:
    """`func` as a function of the arguments at `argnums` alone."""
    numbers = (argnums,) if isinstance(argnums, int) else argnums
    positions = [i % len(args) for i in numbers if -len(args) <= i < len(args)]
    if not numbers or len(set(positions)) != len(numbers):
        raise RuntimeError(f"argnums is {argnums}; it must name different ones of the {len(args)} positional arguments")

    def restricted(*chosen: Any) -> Any:
        return func(*(dict(enumerate(args)) | dict(zip(positions, chosen))).values(), **kwargs)

    return Linearisation(restricted, [args[i] for i in positions], has_aux)


def _by_argument(linear: Linearisation, argnums: Argnums, tensors: Sequence[Tensor]) -> Any:
    every = unflatten(linear.input_tree, tensors)
    return every[0] if isinstance(argnums, int) else every


def grad_and_value(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that gives the gradient of `func`, which returns one number, and then what `func` returns."""

    @wraps(func)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        linear = _at(func, argnums, has_aux, args, kwargs)
        if not isinstance(linear.value, Tensor) or linear.value.ndim:
            shapes = [tuple(y.shape) for y in flatten(linear.value)[0]]
            raise RuntimeError(
                f"grad: the function must return one tensor of shape (), not {shapes}; use jacrev or vjp, or has_aux"
            )
        gradient = _by_argument(linear, argnums, linear.pull([ones_like(linear.value)]))
        return gradient, (linear.value, linear.aux) if has_aux else linear.value

    return differentiated


def grad(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The gradient of `func`, which returns one number, with respect to the arguments at `argnums`.

    >>> grad(grad(lambda x: x**3))(tensor(2.0)).item()
    12.0
    """
    both = grad_and_value(func, argnums, has_aux)

    @wraps(func)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        gradient, value = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def _jacobian(
    func: Callable[..., Any], argnums: Argnums, has_aux: bool, blocks: Callable[[Linearisation], list[list[Tensor]]]
) -> Callable[..., Any]:
    @wraps(func)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        linear = _at(func, argnums, has_aux, args, kwargs)
        jacobian = unflatten(linear.output_tree, [_by_argument(linear, argnums, row) for row in blocks(linear)])
        return (jacobian, linear.aux) if has_aux else jacobian

    return differentiated


def jacrev(
    func: Callable[..., Any], argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Callable[..., Any]:
    """The Jacobian of `func`, of shape (*output, *input), by reverse mode: the choice when outputs are few."""
    return _jacobian(func, argnums, has_aux, lambda linear: linear.jacobians(chunk_size))


def jacfwd(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The Jacobian of `func`, of shape (*output, *input), by forward mode: the choice when inputs are few."""
    return _jacobian(func, argnums, has_aux, Linearisation.forward_jacobians)


def hessian(func: Callable[..., Any], argnums: Argnums = 0) -> Callable[..., Any]:
    """The second derivatives of `func`, by forward mode over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)

"""The backward pass: walk the recorded history from the latest call to the earliest, recording each pullback."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from heapq import heappop, heappush
from typing import Any
from weakref import ref

from .core import Tensor, apply, wrap
from .engine.calls import Operation
from .engine.cutting import LoopCutter
from .engine.history import Leaf, Origin, edge_to, split_edge
from .engine.tape import local
from .engine.values import Failure, Value
from .modes import set_grad_enabled
from .whole_pass import propagate_whole

SUM = Operation("accumulate", lambda a, b: a + b)
SUM_IN_PLACE = Operation("accumulate", SUM.build, overwrites=True)
Cotangent = Any  # a tensor where the pass builds a graph of its own, and otherwise a bare value
Seeds = Sequence[tuple[Any, Cotangent]]  # each with its edge
ACCUMULATED = -1  # in place of a result's index, the key of the hooks that run once a leaf's `grad` is filled


class CustomOrigin(Origin):
    """A call whose pullback is Python code over tensors."""

    results: int

    def active_results(self) -> Sequence[int]:
        return range(self.results)

    def pull(self, cotangents: list[Tensor | None], linear: bool) -> Sequence[Tensor | None]:
        """One gradient for each parent, from one cotangent, or None, for each result. See `propagate` for `linear`."""
        raise NotImplementedError


class Retainer:
    """The hook that fills the `grad` of a tensor that is not a leaf. It runs after all the others."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = ref(tensor)

    def __call__(self, gradient: Tensor) -> None:
        if (x := self.tensor()) is not None and x._leaf is not None:
            accumulate(x._leaf, gradient if gradient.requires_grad else gradient._read())


def propagate(
    seeds: Seeds, targets: Collection[Any] | None, retain: bool, create: bool, linear: bool = False
) -> dict[Any, Cotangent]:
    """The cotangent of each edge in `targets`, or of every leaf, from the cotangents of some edges.

    With `create` the pass has a history of its own. A `linear` one leads back to the seeds alone: the values of
    the forward pass count as constants.
    """
    thread = local.thread
    record = thread.recorder.record
    cutter = LoopCutter(thread.tape) if thread.recorder is thread.tape and thread.tape.is_piecemeal() else None
    pending: dict[Any, Cotangent] = {}
    found: dict[Any, Cotangent] = {}
    heap: list[tuple[int, Origin]] = []
    useful = None if targets is None else _leading_to(targets, [edge for edge, _ in seeds])
    arrivals: Any = seeds
    last = None
    while True:
        for edge, cotangent in arrivals:
            table = found if type(edge) is Leaf else pending
            if edge in table:
                both = (table[edge], cotangent)
                cotangent = apply(SUM, both) if create else record(SUM, (), 0, both)[1][0]
            elif table is pending:
                origin = edge[0] if type(edge) is tuple else edge
                heappush(heap, (origin.order, origin))
            table[edge] = cotangent
        arrivals = ()
        if not heap:
            break
        origin = heappop(heap)[1]
        if origin is last:
            continue
        last = origin
        if type(origin) is Origin and not origin.call.several:
            indices: Sequence[int] = (0,)
            cotangents = [pending.pop(origin)]
        else:
            indices = origin.active_results()
            cotangents = [pending.pop(edge_to(origin, i), None) for i in indices]
        if origin.hooks:
            cotangents = [_hooked(origin, i, g, create) for i, g in zip(indices, cotangents)]
        if useful is not None:
            assert targets is not None
            reached = ((edge_to(origin, i), g) for i, g in zip(indices, cotangents) if g is not None)
            found.update((edge, g) for edge, g in reached if edge in targets)
            if origin not in useful:
                continue
        if origin.kept is None:
            raise RuntimeError(
                "backward has already passed through this graph and released its values; pass retain_graph=True "
                "the first time, or detach() what is carried over from an earlier step"
            )
        if type(origin) is not Origin:
            arrivals = _pull_custom(origin, cotangents, create, retain, linear)
            continue
        call, parents = origin.call, origin.parents
        if cutter is not None:
            cutter.before(origin)
        if len(cotangents) == 1:
            operation, positions = call.pullback((True,), create)
        else:
            operation, positions = call.pullback(tuple([g is not None for g in cotangents]), create)
            cotangents = [g for g in cotangents if g is not None]
        if create:
            gradients = apply(operation, [*_recalled(origin, linear), *cotangents])
        else:
            assert call.linear is not None
            gradients = record(operation, (), 0, (*origin.kept[: len(call.linear.saved)], *cotangents))[1]
        arrivals = zip([parents[i] for i in positions], gradients)
        if not retain and call.holds_memory:
            origin.kept = None
    for edge, cotangent in found.items():
        if type(edge) is Leaf and edge.hooks and (targets is None or edge in targets):
            found[edge] = _hooked(edge, 0, cotangent, create)
    return found


def _recalled(origin: Origin, constant: bool) -> list[Tensor]:
    """The operands and results that the pullback needs, as tensors, with their history unless `constant`."""
    assert origin.kept is not None and origin.call.linear is not None
    values, linear, count = dict(zip(origin.call.kept, origin.kept)), origin.call.linear, len(origin.parents)
    edges = {count + i: edge_to(origin, i) for i in linear.active} | dict(enumerate(origin.parents))
    return [wrap(values[i], None if constant else edges.get(i)) for i in linear.recalled]


def _pull_custom(origin: Any, cotangents: list[Cotangent], create: bool, retain: bool, linear: bool) -> Seeds:
    gradients = origin.pull([g if create or g is None else wrap(g) for g in cotangents], linear)
    if not retain and origin.kept:
        origin.kept = None
    pairs = zip(origin.parents, gradients)
    return [(edge, g if create else g._read()) for edge, g in pairs if edge is not None and g is not None]


def _hooked(holder: Leaf | Origin, index: int, cotangent: Cotangent, create: bool) -> Cotangent:
    assert holder.hooks is not None
    if cotangent is None or index not in holder.hooks:
        return cotangent
    gradient = cotangent if create else wrap(cotangent)
    for hook in sorted(holder.hooks[index].values(), key=lambda hook: type(hook) is Retainer):
        changed = hook(gradient)
        if changed is not None:
            if changed._kind is not gradient._kind:
                raise RuntimeError(f"a hook was given a {gradient._kind} gradient and returned a {changed._kind} one")
            gradient = changed
    return gradient if create else gradient._read()


def _leading_to(targets: Collection[Any], edges: Sequence[Any]) -> set[Origin]:
    """The calls behind `edges` that have one of `targets` behind them."""
    origins = list({split_edge(edge)[0] for edge in edges if type(edge) is not Leaf})
    seen = set(origins)
    for origin in origins:
        for parent in origin.parents:
            if parent is not None and type(parent) is not Leaf and (source := split_edge(parent)[0]) not in seen:
                seen.add(source)
                origins.append(source)
    useful: set[Origin] = set()
    for origin in sorted(origins, key=lambda origin: -origin.order):
        if any(p is not None and (p in targets or split_edge(p)[0] in useful) for p in origin.parents):
            useful.add(origin)
    return useful


def accumulate(leaf: Leaf, gradient: Cotangent) -> None:
    old = leaf.grad
    if old is None:
        leaf.grad = gradient.clone() if type(gradient) is not Value else gradient
    elif type(gradient) is not Value:
        leaf.grad = apply(SUM, (wrap(old) if type(old) is Value else old, gradient))
    elif type(old) is Value:
        leaf.grad = local.thread.recorder.record(SUM_IN_PLACE, (), 0, (old, gradient))[1][0]
    else:
        old._write(apply(SUM, (old, wrap(gradient))))


def _forget_failed(leaves: Sequence[Leaf]) -> None:
    for leaf in leaves:
        value = leaf.grad._cell.value if isinstance(leaf.grad, Tensor) else leaf.grad
        if value is not None and value.buffer is None and type(value.source) is Failure:
            leaf.grad = None


def backward_into_leaves(seeds: Seeds, targets: dict[Any, Leaf] | None, retain: bool, create: bool) -> None:
    """Add the gradients to the `grad` of every leaf, or of the holder that `targets` gives for each edge."""
    thread = local.thread
    previous, thread.grad_enabled = thread.grad_enabled, create
    try:
        found = None
        plain = targets is None and not create and len(seeds) == 1
        if plain and thread.recorder is thread.tape and not thread.tape.is_piecemeal():
            found = propagate_whole(*seeds[0], retain, propagate)
        if found is None:
            found = propagate(seeds, targets, retain, create)
        if targets is not None:
            found = {leaf: found[edge] for edge, leaf in targets.items() if edge in found}
        for leaf, gradient in found.items():
            if leaf.grad is None and not create:
                leaf.grad = gradient
            else:
                accumulate(leaf, gradient)
            if leaf.hooks:
                for hook in list(leaf.hooks.get(ACCUMULATED, {}).values()):
                    hook()
        if thread.recorder is thread.tape:
            thread.tape.undo.append((_forget_failed, list(found)))
    finally:
        thread.grad_enabled = previous


def gradients_of(
    seeds: Seeds, edges: Sequence[Any], retain: bool, create: bool, linear: bool = False
) -> list[Tensor | None]:
    with set_grad_enabled(create):
        found = propagate(seeds, set(edges), retain, create, linear)
    return [(found[edge] if create else wrap(found[edge])) if edge in found else None for edge in edges]

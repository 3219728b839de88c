"""`export`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from onnx import ModelProto, helper

from ..graph.kinds import Kind, ShapeError, int64, kind_of
from ..graph.movement import put
from ..graph.node import Graph
from ..nn import Module
from ..serialization.atomic import write_atomically
from ..tensors import Tensor, as_tensor
from ..tensors.trees import map_tree
from ..training.stepping import mode
from .assembly import Interface, assemble
from .batching import HUGE_SIZES, SIZES
from .builder import OPSET, ExportError
from .strings import Categories
from .tracing import traced

Example = Tensor | Categories


def export(
    model: Callable[..., Any],
    args: Any,
    f: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    batch_axes: int | Sequence[int | None] | None = 0,
    labels: Mapping[str, Sequence[str]] | None = None,
    metadata: Mapping[str, str] | None = None,
    dynamic_axes: Mapping[str, Collection[int]] | None = None,
    opset_version: int | None = None,
    export_params: bool = True,
    do_constant_folding: bool = True,
) -> ModelProto:
    """Write what `model(*args)` computes, in evaluation mode, to an ONNX file that takes batches of any size.

    Each tensor in `args` is an input, and only its shape and type matter; other arguments are fixed. `batch_axes`
    says which axis is the batch, in all the inputs or in each, and is None for an input that has none.
    `labels` turns an output of class numbers, by name, into strings. Returns the model that it wrote.

    The last four arguments are PyTorch's. `dynamic_axes` replaces `batch_axes`; runtimes fold constants as they load.
    """
    if opset_version not in (None, OPSET) or not export_params:
        raise ValueError(f"export writes opset {OPSET}, with the weights; leave out opset_version and export_params")
    args = args if type(args) is tuple else (args,)
    args = map_tree(lambda x: as_tensor(x) if isinstance(x, np.ndarray) else x, args)
    examples: list[Example] = []
    map_tree(lambda x: examples.append(x) if isinstance(x, Example) else None, args)
    inputs = _names("input", input_names, [""] * len(examples))
    axes = _axes(examples, batch_axes if dynamic_axes is None else [_only(dynamic_axes, name) for name in inputs])

    def function(*inputs: Tensor) -> Any:
        given = iter(inputs)
        return model(*map_tree(lambda x: next(given) if isinstance(x, Example) else x, args))

    with mode(model, training=False) if isinstance(model, Module) else nullcontext():
        graphs, keys = _graphs(function, examples, axes)
    outputs = _names("output", output_names, keys)
    if strangers := set(dynamic_axes or ()) - {*inputs, *outputs}:
        raise ValueError(f"dynamic_axes names {sorted(strangers)}, and the inputs are {inputs}")
    if len({*inputs, *outputs}) < len(inputs) + len(outputs):
        raise ValueError(f"each input and output needs a name of its own, and they are {inputs} and {outputs}")
    numbered = [name for name, node in zip(outputs, graphs[min(graphs)].outputs) if node.dtype is int64]
    if set(labels or ()) - set(numbered):
        raise ValueError(f"labels are for the outputs of int64, which are {numbered}, not for {list(labels or ())}")

    categories = {name: x for name, x in zip(inputs, examples) if isinstance(x, Categories)}
    weights = {name: x._array() for name, x in model.state_dict().items()} if isinstance(model, Module) else {}
    proto = assemble(graphs, Interface(inputs, outputs, categories, labels or {}), weights)
    helper.set_model_props(proto, dict(metadata or {}))
    if isinstance(f, str | os.PathLike):
        write_atomically(f, proto.SerializeToString())
    elif f is not None:
        f.write(proto.SerializeToString())
    return proto


def _only(dynamic_axes: Mapping[str, Collection[int]], name: str) -> int | None:
    if len(axes := dynamic_axes.get(name, ())) > 1:
        raise ExportError(f"only the batch axis can be free, and dynamic_axes frees {list(axes)} of {name!r}")
    return next(iter(axes), None)


def _axes(examples: list[Example], batch_axes: Any) -> list[int | None]:
    """One number for all the inputs passes over scalars."""
    ranks = [1 if isinstance(x, Categories) else x.ndim for x in examples]
    axes = list(batch_axes) if isinstance(batch_axes, Sequence) else [batch_axes if rank else None for rank in ranks]
    if len(axes) != len(ranks) or any(axis is not None and not -rank <= axis < rank for axis, rank in zip(axes, ranks)):
        raise ValueError(f"batch_axes is {batch_axes}, and the inputs have {ranks} axes; give each an axis or None")
    return [None if axis is None else axis % rank for axis, rank in zip(axes, ranks)]


def _graphs(
    function: Callable[..., Any], examples: list[Example], axes: list[int | None]
) -> tuple[dict[int, Graph], Any]:
    """The graph at each of three batch sizes, or just one if nothing has a batch axis; and the keys of the outputs."""
    sizes = {x.shape[axis] for x, axis in zip(examples, axes) if isinstance(x, Tensor) and axis is not None}
    advice = "name each input's batch axis in batch_axes, with None where there is none"
    if len(sizes) > 1:
        raise ValueError(f"the inputs have different sizes, {sorted(sizes)}, on the axes {axes}; {advice}")

    def kinds(rows: int) -> list[Kind]:
        given = [kind_of((rows,), int64) if isinstance(x, Categories) else x._kind for x in examples]
        return [kind_of(k.shape if axis is None else put(k.shape, axis, rows), k.dtype) for k, axis in zip(given, axes)]

    graph, keys, _ = traced(function, kinds(min(sizes, default=1)))  # a mistake in the model is reported as that
    if all(axis is None for axis in axes):
        return {0: graph}, keys
    try:
        traces = {rows: traced(function, kinds(rows)) for rows in SIZES}
        first, _, last = traces.values()
        if first.operations == last.operations and len(first.graph.nodes) != len(last.graph.nodes):
            traces = {rows: traced(function, kinds(rows)) for rows in HUGE_SIZES}
        return {rows: trace.graph for rows, trace in traces.items()}, keys
    except ShapeError as error:
        raise ExportError(f"the model takes no other batch size on the axes {axes} ({error}); {advice}") from None


def _names(what: str, given: Sequence[str] | None, keys: list[str]) -> list[str]:
    if given is None:
        return [key or (what if len(keys) == 1 else f"{what}_{i}") for i, key in enumerate(keys)]
    if isinstance(given, str) or len(given) != len(keys) or not all(isinstance(name, str) and name for name in given):
        raise ValueError(f"{what}_names must be a list of {len(keys)} name(s), and it is {given!r}")
    return list(given)

"""`fit`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, Literal

import numpy as np

from ..graph.kinds import ShapeError
from ..nn import Module
from ..optim import Optimizer
from ..optim.lr_scheduler import ReduceLROnPlateau
from ..tensors import Tensor, default_generator, enable_grad, get_default_dtype, tensor
from .progress import show_progress
from .scanning import FEWEST_STEPS, Scanner
from .stepping import Examples, Learner, Loss, mode, native_code
from .stopping import BestWeights

History = dict[str, list[float]]
SMALLEST_VALIDATION_BATCH = 256


def fit(
    model: Module,
    data: tuple[Any, Any],
    *,
    loss: Loss,
    optimizer: Optimizer,
    epochs: int = 1,
    batch_size: int = 32,
    validation: tuple[Any, Any] | None = None,
    shuffle: bool = True,
    progress: bool = True,
    drop_last: bool = False,
    scheduler: Any = None,
    schedule_every: Literal["step", "epoch"] = "step",
    patience: int | None = None,
    restore_best: bool = True,
    on_step: Callable[[float], Any] | None = None,
    on_epoch: Callable[[History], Any] | None = None,
) -> History:
    """Train `model` so that `loss(model(x), y)` falls, where `data` is `(x, y)`: tensors or arrays with equal rows.

    Returns each epoch's mean in `history["loss"]` and, given `validation` data, in `history["validation_loss"]`.
    With validation, training stops after `patience` epochs without a better loss, and the weights of the best epoch
    are put back however it ends, an exception and Ctrl-C included.

    `scheduler` moves after every step or every epoch; `ReduceLROnPlateau` always after an epoch. `on_step` gets each
    batch's loss. `on_epoch` gets the history so far, and ends training by returning True.
    """
    _require_counts(epochs=(epochs, 0), batch_size=(batch_size, 1), patience=(1 if patience is None else patience, 1))
    if schedule_every not in ("step", "epoch"):
        raise ValueError(f"schedule_every is 'step' or 'epoch', not {schedule_every!r}")
    if patience is not None and validation is None:
        raise ValueError("patience counts epochs without a better validation loss; pass validation=(x, y) too")
    examples = _examples("data", data, model)
    held_out = None if validation is None else _examples("validation", validation, model)
    rows = len(examples.x)
    used = rows - rows % batch_size if drop_last else rows
    if not used:
        raise ValueError(f"drop_last leaves nothing of {rows} rows in batches of {batch_size}; lower batch_size")
    on_plateau = isinstance(scheduler, ReduceLROnPlateau)
    learner = Learner(model, loss, optimizer, scheduler if schedule_every == "step" and not on_plateau else None)

    history: History = {"loss": []} if held_out is None else {"loss": [], "validation_loss": []}
    best = BestWeights(model)
    steps = epochs * math.ceil(used / batch_size)
    with native_code(), mode(model, training=True), enable_grad(), show_progress(progress, steps) as display:
        try:
            for epoch in range(1, epochs + 1):
                order = default_generator.numpy().permutation(rows) if shuffle else np.arange(rows)
                total = 0.0
                for summed, done in _epoch(learner, examples, order[:used], batch_size, on_step):
                    if not math.isfinite(summed):
                        raise FloatingPointError(
                            f"the loss became {summed} in epoch {epoch}; lower the learning rate, "
                            "and check the data for NaN and for very large values"
                        )
                    total += summed
                    display.advance(done)
                latest = total / used
                history["loss"].append(latest)
                summary = f"epoch {epoch}/{epochs}  loss {latest:.4g}"
                if held_out is not None:
                    latest = learner.mean_loss(held_out, max(batch_size, SMALLEST_VALIDATION_BATCH))
                    history["validation_loss"].append(latest)
                    best.consider(latest)
                    summary += f"  validation loss {latest:.4g}"
                display.end_epoch(summary)
                if scheduler is not learner.scheduler:
                    scheduler.step(*[latest] * on_plateau)
                if (on_epoch is not None and on_epoch(history) is True) or best.age == patience:
                    break
        finally:
            optimizer.zero_grad()
            model.zero_grad()
            if restore_best:
                best.restore()
    return history


def _epoch(
    learner: Learner, examples: Examples, order: np.ndarray, batch_size: int, on_step: Callable[[float], Any] | None
) -> Iterator[tuple[float, int]]:
    """Train on the rows in `order`. After each native call, yields the loss summed over its rows, and its steps."""
    whole = len(order) // batch_size
    scanner = Scanner.of(learner, examples, batch_size) if on_step is None and whole >= FEWEST_STEPS else None
    length = scanner.steps_per_call(whole) if scanner else 0
    batches, done = order[: whole * batch_size].reshape(whole, batch_size), 0
    while scanner and min(length, whole - done) >= FEWEST_STEPS:
        losses = scanner.run(batches[done : done + length])
        if losses is None:
            break
        done += len(losses)
        yield float(losses.sum(dtype=np.float64)) * batch_size, len(losses)
    for start in range(done * batch_size, len(order), batch_size):
        rows = order[start : start + batch_size]
        loss = learner.step(examples, rows)
        if on_step is not None:
            on_step(loss)
        yield loss * len(rows), 1


def _require_counts(**settings: tuple[Any, int]) -> None:
    for name, (value, least) in settings.items():
        if not isinstance(value, Integral) or value < least:
            raise ValueError(f"{name} must be a whole number from {least} up, and it is {value!r}")


def _examples(name: str, pair: Any, model: Module) -> Examples:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"{name} must be a pair (x, y) of tensors or arrays, and it is a {type(pair).__name__}")
    x, y = (_snapshot(part, model) for part in pair)
    if not x.ndim or x.shape[:1] != y.shape[:1] or not len(x):
        raise ShapeError(
            f"fit: in {name}, x is {tuple(x.shape)} and y is {tuple(y.shape)}; "
            "both need one row for each example, and at least one"
        )
    return Examples(x, y)


def _snapshot(part: Any, model: Module) -> Tensor:
    """A computed tensor that NumPy does not share, since shared memory is copied by every operation that reads it."""
    if isinstance(part, Tensor):
        part = part.detach().clone()
        part._read().force()
        return part
    array = np.asarray(part)
    floating = next((p.dtype for p in model.parameters()), get_default_dtype())
    return tensor(array, floating if array.dtype.kind == "f" else None)

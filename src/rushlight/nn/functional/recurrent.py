"""The formulas of recurrent networks: one step, one layer and a stack of layers. `nn.recurrent` wraps them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from ...graph.kinds import ShapeError
from ...tensors import Tensor, arange, cat, scan, stack, where
from ...tensors.operation import operation
from .dense import linear
from .regularization import _dropout

__all__: list[str] = []  # as in PyTorch, the modules are the public face

State = tuple[Tensor, ...]  # (h,), or an LSTM's (h, c)


class Weights(NamedTuple):
    """The parameters of one cell, or of one layer in one direction."""

    weight_ih: Tensor  # (gates * hidden, inputs)
    weight_hh: Tensor  # (gates * hidden, outputs)
    bias_ih: Tensor | None
    bias_hh: Tensor | None
    weight_hr: Tensor | None = None  # (outputs, hidden), an LSTM's projection


def _tanh_step(drive: Tensor, state: State, w: Weights) -> State:
    return ((drive + linear(state[0], w.weight_hh)).tanh(),)


def _relu_step(drive: Tensor, state: State, w: Weights) -> State:
    return ((drive + linear(state[0], w.weight_hh)).relu(),)


def _lstm_step(drive: Tensor, state: State, w: Weights) -> State:
    """Hochreiter and Schmidhuber (1997), with a forget gate, and with the projection of Sak et al. (2014)."""
    h, c = state
    admit, forget, candidate, emit = (drive + linear(h, w.weight_hh)).chunk(4, -1)
    c = forget.sigmoid() * c + admit.sigmoid() * candidate.tanh()
    h = emit.sigmoid() * c.tanh()
    return h if w.weight_hr is None else linear(h, w.weight_hr), c


def _gru_step(drive: Tensor, state: State, w: Weights) -> State:
    """Cho et al. (2014), with the reset gate applied after the product."""
    (h,) = state
    x_reset, x_keep, x_new = drive.chunk(3, -1)
    h_reset, h_keep, h_new = linear(h, w.weight_hh, w.bias_hh).chunk(3, -1)
    new = (x_new + (x_reset + h_reset).sigmoid() * h_new).tanh()
    return (new + (x_keep + h_keep).sigmoid() * (h - new),)


class Mode(NamedTuple):
    step: Callable[[Tensor, State, Weights], State]
    gates: int
    states: int = 1
    gated_bias: bool = False  # a gate multiplies part of `bias_hh`, so the step must add it

    def drive(self, x: Tensor, w: Weights) -> Tensor:
        """The part of the gates' input that does not depend on the state."""
        if x.shape[-1] != w.weight_ih.shape[1]:
            raise ShapeError(f"input_size is {w.weight_ih.shape[1]}, and the input has {x.shape[-1]} features")
        both = w.bias_ih is not None and w.bias_hh is not None and not self.gated_bias
        return linear(x, w.weight_ih, w.bias_ih + w.bias_hh if both else w.bias_ih)  # type: ignore[operator]

    def initial(self, given: tuple[Tensor | None, ...], leading: tuple[int, ...], w: Weights) -> State:
        """The `given` state, checked, or else zeros."""
        widths = w.weight_hh.shape[1], len(w.weight_hh) // self.gates
        state = []
        for name, part, width in zip("hc"[: self.states], given, widths):
            shape = (*leading, width)
            if part is not None and part.shape != shape:
                raise ShapeError(f"for this input the state {name} must be {shape}, not {tuple(part.shape)}")
            if part is not None and part.dtype is not w.weight_hh.dtype:
                raise RuntimeError(
                    f"the state {name} is {part.dtype.name} and the weights are {w.weight_hh.dtype.name}"
                )
            state.append(w.weight_hh.new_zeros(shape) if part is None else part)
        return tuple(state)


MODES = {
    "RNN_TANH": Mode(_tanh_step, gates=1),
    "RNN_RELU": Mode(_relu_step, gates=1),
    "LSTM": Mode(_lstm_step, gates=4, states=2),
    "GRU": Mode(_gru_step, gates=3, gated_bias=True),
}


@operation
def recurrent_cell(x: Tensor, h: Tensor | None, c: Tensor | None, *weights: Any, mode: str) -> State:
    """One step. `x` is (batch, features) or (features,)."""
    if x.ndim not in (1, 2):
        raise ShapeError(f"the input must be (batch, features) or (features,), not {tuple(x.shape)}")
    cell, w = MODES[mode], Weights(*weights)
    return cell.step(cell.drive(x, w), cell.initial((h, c), x.shape[:-1], w), w)


def _layer(
    x: Tensor, running: Tensor | None, state: State, w: Weights, cell: Mode, reverse: bool
) -> tuple[State, Tensor]:
    """One layer in one direction, over time-major `x`. A sequence that is not `running` at a step keeps its state.

    The input's product covers all the steps at once, so the loop holds only what depends on the state.
    """

    def body(old: State, row: tuple[Tensor, Tensor | None]) -> tuple[State, Tensor]:
        drive, active = row
        new = cell.step(drive, old, w)
        if active is not None:
            new = tuple(where(active, a, b) for a, b in zip(new, old))
        return new, new[0]

    return scan(body, state, (cell.drive(x, w), running), reverse=reverse)


@operation
def recurrent_layers(
    x: Tensor,
    lengths: Tensor | None,
    h: Tensor | None,
    c: Tensor | None,
    p: Any,
    key: Any,
    *weights: Any,
    mode: str,
    directions: int,
    batch_first: bool,
) -> tuple[Tensor, ...]:
    """A whole network. Returns the last layer's outputs, and then each part of the final state.

    `weights` holds the fields of `Weights` for each direction of each layer. Dropout uses the keys from `key` on.
    """
    if x.ndim not in (2, 3):
        raise ShapeError(f"the input must be a sequence of vectors or a batch of them, not {tuple(x.shape)}")
    cell, swap = MODES[mode], batch_first and x.ndim == 3
    x = x.transpose(0, 1) if swap else x
    if not len(x):
        raise ShapeError("the sequence has no steps; it needs at least one")
    fields = len(Weights._fields)
    parts = [Weights(*weights[i : i + fields]) for i in range(0, len(weights), fields)]
    initial = cell.initial((h, c), (len(parts), *x.shape[1:-1]), parts[0])
    running = None if lengths is None else arange(len(x)).reshape(-1, 1, 1) < lengths.unsqueeze(1)

    remaining = zip(parts, zip(*(part.unbind() for part in initial)))
    finals: list[State] = []
    for depth in range(len(parts) // directions):
        if depth and p is not None:
            x = _dropout(x, p, key + (depth - 1), mask_shape=x._kind.shape, row_axis=1)
        runs = [
            _layer(x, running, state, w, cell, i == 1) for i, (w, state) in enumerate(islice(remaining, directions))
        ]
        finals += [state for state, _ in runs]
        x = cat([outputs for _, outputs in runs], -1) if directions > 1 else runs[0][1]
    return x.transpose(0, 1) if swap else x, *map(stack, zip(*finals))

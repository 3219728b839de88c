"""Recurrent layers and their cells."""

from __future__ import annotations

import warnings
from typing import Any

from ..tensors import Tensor, empty, no_grad
from .functional.attention import dropout_operands
from .functional.recurrent import MODES, Weights, recurrent_cell, recurrent_layers
from .module import Module
from .parameter import Parameter
from .utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


def _elman_mode(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class _Recurrent(Module):
    """What layers and cells share."""

    _DEFAULTS: tuple[tuple[str, Any], ...]  # the options that `repr` shows when they differ from these

    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        if mode not in MODES:
            raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
        if hidden_size < 1:
            raise ValueError(f"hidden_size must be at least 1, not {hidden_size}")
        self.mode, self.input_size, self.hidden_size, self.bias = mode, input_size, hidden_size, bias

    def _add_weights(self, suffix: str, inputs: int, projected: int = 0, **options: Any) -> None:
        rows = MODES[self.mode].gates * self.hidden_size
        bias = (rows,) if self.bias else None
        projection = (projected, self.hidden_size) if projected else None
        shapes = (rows, inputs), (rows, projected or self.hidden_size), bias, bias, projection
        for name, shape in zip(Weights._fields, shapes):
            self.register_parameter(name + suffix, shape and Parameter(empty(shape, **options)))

    @no_grad()
    def reset_parameters(self) -> None:
        bound = self.hidden_size**-0.5
        for parameter in self.parameters():
            parameter.uniform_(-bound, bound)

    def _split(self, hx: Any) -> tuple[Tensor | None, Tensor | None]:
        """A state as the caller gives it, as (h, c)."""
        if hx is None or (self.mode != "LSTM" and isinstance(hx, Tensor)):
            return hx, None
        if self.mode == "LSTM" and isinstance(hx, tuple | list) and len(hx) == 2:
            return hx[0], hx[1]
        expected = "a pair (h, c)" if self.mode == "LSTM" else "one tensor"
        raise TypeError(f"the state of {type(self).__name__} is {expected}, not this {type(hx).__name__}")

    def extra_repr(self) -> str:
        changed = [
            f"{name}={getattr(self, name)}" for name, usual in self._DEFAULTS if getattr(self, name, usual) != usual
        ]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


class RNNBase(_Recurrent):
    """Layers of recurrent cells, run over a whole sequence as one operation.

    The input is (steps, batch, features), or (batch, steps, features) with `batch_first`, or (steps, features), or a
    `PackedSequence`. The state is (layers * directions, batch, hidden), and zeros if it is not given. The result is the
    last layer's output at every step, and the final state. `dropout` applies between layers.
    """

    _DEFAULTS = (
        ("proj_size", 0), ("num_layers", 1), ("bias", True), ("batch_first", False), ("dropout", 0),
        ("bidirectional", False),
    )  # fmt: skip

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(mode, input_size, hidden_size, bias)
        if num_layers < 1:
            raise ValueError(f"num_layers must be at least 1, not {num_layers}")
        if isinstance(dropout, bool) or not 0 <= dropout <= 1:
            raise ValueError(f"dropout must be a probability between 0 and 1, not {dropout}")
        if dropout and num_layers == 1:
            warnings.warn(f"dropout applies between layers, so {dropout=} does nothing with one layer", stacklevel=3)
        if proj_size and (mode != "LSTM" or not 0 < proj_size < hidden_size):
            raise ValueError(f"proj_size is for an LSTM, and lies between 0 and {hidden_size=}; it is {proj_size}")
        self.num_layers, self.batch_first, self.dropout = num_layers, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size

        directions = ("", "_reverse")[: 1 + bidirectional]
        self._suffixes = [f"_l{layer}{direction}" for layer in range(num_layers) for direction in directions]
        self._weight_names = [name + suffix for suffix in self._suffixes for name in Weights._fields]
        for i, suffix in enumerate(self._suffixes):
            inputs = input_size if i < len(directions) else (proj_size or hidden_size) * len(directions)
            self._add_weights(suffix, inputs, proj_size, device=device, dtype=dtype)
        self.reset_parameters()

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each direction of each layer."""
        groups = ([getattr(self, name + suffix) for name in Weights._fields] for suffix in self._suffixes)
        return [[weight for weight in group if weight is not None] for group in groups]

    def flatten_parameters(self) -> None:
        """In PyTorch this lays the weights out for cuDNN. Here the compiler chooses layouts, so nothing is needed."""

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        packed = isinstance(input, PackedSequence)
        x, lengths = (input.padded(), input.lengths()) if packed else (input, None)
        output, *state = recurrent_layers(
            x,
            lengths,
            *self._split(hx),
            *dropout_operands(self.dropout if self.training else 0, self.num_layers - 1),
            *[getattr(self, name) for name in self._weight_names],
            mode=self.mode,
            directions=1 + self.bidirectional,
            batch_first=self.batch_first and not packed,
        )
        return input.with_padded(output) if packed else output, tuple(state) if len(state) > 1 else state[0]


class RNN(RNNBase):
    """Elman's network: h' = tanh(W_ih x + b_ih + W_hh h + b_hh), or the same with ReLU."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(_elman_mode(nonlinearity), input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory. Its state is a pair (h, c), and its weights hold the gates in the order i, f, g, o."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)


class GRU(RNNBase):
    """Gated recurrent units. The weights hold the gates in the order r, z, n."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)


class RNNCellBase(_Recurrent):
    """One step of a recurrent network: the next state, from a state and a (batch, features) or (features,) input."""

    _DEFAULTS = ("bias", True), ("nonlinearity", "tanh")

    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool, device: Any, dtype: Any) -> None:
        super().__init__(mode, input_size, hidden_size, bias)
        self._add_weights("", input_size, device=device, dtype=dtype)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        h, c = self._split(hx)
        state = recurrent_cell(input, h, c, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh, mode=self.mode)
        return state if len(state) > 1 else state[0]


class RNNCell(RNNCellBase):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(_elman_mode(nonlinearity), input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = nonlinearity


class LSTMCell(RNNCellBase):
    """One step of `LSTM`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__("LSTM", input_size, hidden_size, bias, device, dtype)


class GRUCell(RNNCellBase):
    """One step of `GRU`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__("GRU", input_size, hidden_size, bias, device, dtype)

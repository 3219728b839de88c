"""The perceptron (Rosenblatt, 1958), with averaged weights as in Freund and Schapire (1999)."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

from ..nn.functional import one_hot, pad
from ..tensors import Tensor, arange, cat, full, randint, randperm, scan, stack, where, zeros
from ..tensors.operation import operation
from ..training.counts import require_count
from ..training.stepping import native_code
from .classifier import Classifier, class_scores

_UPDATES_IN_A_CALL = 500_000  # weights times rows. Small epochs are run together, which spares them Python's cost.
_MOST_EPOCHS_IN_A_CALL = 32


class _Progress(NamedTuple):
    weight: Tensor  # (members, units, features + 1), as the rule has left it
    total: Tensor  # (members, units, features + 1): the sum over the epochs of each one's mean weight
    kept: Tensor  # (members, units, features + 1): the best so far
    score: Tensor  # (members,): of `kept`, on the validation rows
    age: Tensor  # (members,): epochs since `kept` was replaced


class Perceptron(Classifier):
    """Units that output 1 if w · x + b > 0, and otherwise 0: one for two classes, and else one for each class.

    `members` > 1 makes an ensemble by bagging: each member learns from its own sample of the rows, drawn with
    replacement, and they vote. With `averaged`, a member predicts with the mean of all the weights that it has held,
    which settles down even where no line separates the classes.
    """

    def __init__(self, features: int, classes: int = 2, members: int = 1, averaged: bool = False) -> None:
        super().__init__(features, classes)
        require_count("members", members, 1)
        self.members, self.averaged = members, averaged
        self.register_buffer("weight", zeros(members, self.units, features))
        self.register_buffer("bias", zeros(members, self.units))
        self.history: dict[str, list[float]] = {}

    def net_input(self, x: Any) -> Tensor:
        """w · x + b, as (rows, members, units)."""
        return _net_input(self._rows(x), self.weight, self.bias)

    def forward(self, x: Any) -> Tensor:
        """The share of the members that vote for each class, as (rows, classes)."""
        return (_choice(self.net_input(x))[..., None] == arange(self.classes)).float().mean(1)

    def fit(
        self, x: Any, y: Any, epochs: int = 100, validation: tuple[Any, Any] | None = None,
        patience: int | None = None, shuffle: bool = True,
    ) -> Self:  # fmt: skip
        """Start from zero, and after each example add (target - output) x to the weights.

        There is no learning rate: from zero it would only scale the weights, and change no output. With `validation`
        data, each member keeps the weights of its most accurate epoch, and stops `patience` epochs after it.
        `history` gets each epoch's "mistakes" (wrong outputs) and "validation_accuracy", as means over the members.
        """
        require_count("epochs", epochs, 1)
        if patience is not None:
            require_count("patience", patience, 1)
            if validation is None:
                raise ValueError("patience counts epochs without a better validation accuracy; pass validation=(x, y)")
        patience = patience or epochs
        x, y = self._examples(x, y)
        held_x, held_y = (None, None) if validation is None else self._examples(*validation)
        inputs = pad(x, (0, 1), value=1.0)  # the bias is the weight of an input that is always 1
        targets = one_hot(y, self.classes)[:, -self.units :].float()

        start = zeros(self.members, self.units, self.features + 1)
        state = _Progress(start, start, start, full((self.members,), -1.0), zeros(self.members).long())
        samples = arange(len(x))[:, None] if self.members == 1 else randint(len(x), (len(x), self.members))
        together = min(max(_UPDATES_IN_A_CALL // len(x) // self.members, 1), _MOST_EPOCHS_IN_A_CALL, patience)
        records, done = [], 0
        with native_code():
            while done < epochs and state.age.min() < patience:
                count = min(together, epochs - done)
                orders = stack([samples[randperm(len(x))] if shuffle else samples for _ in range(count)])
                results = _epochs(inputs, targets, orders, held_x, held_y, patience, *state, averaged=self.averaged)
                state = _Progress(*results[:-3])
                records.append(results[-3:])
                done += count
        mistakes, scores, ages = (cat(part) for part in zip(*records))
        used = min(done, int((ages < patience).any(1).sum()) + 1)
        self.history = {"mistakes": mistakes[:used].mean(1).tolist()}
        if validation is not None:
            self.history["validation_accuracy"] = scores[:used].mean(1).tolist()
        kept = state.kept / (done - state.age)[:, None, None] if self.averaged else state.kept
        self.weight, self.bias = kept[..., :-1].clone(), kept[..., -1].clone()
        return self


@operation
def _epochs(
    inputs: Tensor, targets: Tensor, orders: Tensor, held_x: Tensor | None, held_y: Tensor | None, patience: Any,
    *fields: Tensor, averaged: bool,
) -> tuple[Tensor, ...]:  # fmt: skip
    """An epoch for each of `orders`. Returns the new progress, and each epoch's mistakes, score and age."""

    def epoch(state: _Progress, order: Tensor) -> tuple[_Progress, tuple[Tensor, ...]]:
        weight, mean, mistakes = _online_pass(state.weight, inputs, targets, order, averaged)
        total = state.total + mean
        candidate, score = total if averaged else weight, state.score + 1  # with nothing to judge by, later is better
        if held_x is not None and held_y is not None:
            choices = _choice(_net_input(held_x, candidate[..., :-1], candidate[..., -1]))
            score = (choices == held_y[:, None]).float().mean(0)
        better = (score > state.score) & (state.age < patience)
        kept = where(better[:, None, None], candidate, state.kept)
        state = _Progress(weight, total, kept, where(better, score, state.score), where(better, 0, state.age + 1))
        return state, (mistakes, score, state.age)

    state, records = scan(epoch, _Progress(*fields), orders)
    return *state, *records


def _online_pass(
    weight: Tensor, inputs: Tensor, targets: Tensor, order: Tensor, averaged: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Learn from the rows in `order`, (steps, members). Returns the weights, their mean and the mistakes made."""

    def learn(state: tuple[Tensor, Tensor], rows: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
        weight, total = state
        x = inputs[rows][:, None]  # (members, 1, features + 1)
        output = ((weight * x).sum(-1) > 0).float()
        error = targets[rows] - output
        weight = weight + error[..., None] * x
        return (weight, total + weight if averaged else total), error

    (weight, total), errors = scan(learn, (weight, weight.new_zeros(weight.shape if averaged else ())), order)
    return weight, total / len(order), errors.abs().sum((0, 2))


def _net_input(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return (x @ weight.flatten(0, 1).T).unflatten(1, bias.shape) + bias


def _choice(net_input: Tensor) -> Tensor:
    """Each member's class. Where several units fire, or none does, the largest net input decides."""
    return class_scores(net_input).argmax(-1)

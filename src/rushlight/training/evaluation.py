"""The loss and the metrics of a model on a whole set of examples."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..graph.kinds import ShapeError
from ..nn.functional import l1_loss, mse_loss
from ..tensors import Tensor, cat, no_grad
from ..tensors.engine.tape import immediately
from ..tensors.trees import flatten, unflatten
from .feeds import Feed
from .ranks import Ranks
from .stepping import Learner, mode

Metric = Callable[..., Any]


def accuracy(outputs: Tensor, y: Tensor) -> Tensor:
    """The share of right answers, from a score for each class on axis 1, or from a logit for each yes or no."""
    if outputs.shape == y.shape:
        return ((outputs > 0) == (y > 0.5)).double().mean()
    if outputs.ndim < 2 or (outputs.shape[0], *outputs.shape[2:]) != y.shape:
        raise ShapeError(f"accuracy: outputs of {tuple(outputs.shape)} are not scores for labels of {tuple(y.shape)}")
    return (outputs.argmax(1) == y).double().mean()


METRICS: dict[str, Metric] = {"accuracy": accuracy, "mae": l1_loss, "rmse": lambda *pair: mse_loss(*pair).sqrt()}


def named_metrics(metrics: str | Iterable[str] | Mapping[str, Metric]) -> dict[str, Metric]:
    if not isinstance(metrics, Mapping):
        names = [metrics] if isinstance(metrics, str) else list(metrics)
        if unknown := [name for name in names if name not in METRICS]:
            raise ValueError(
                f"the metrics with names are {', '.join(METRICS)}, not {unknown[0]!r}; "
                "give your own as metrics={'name': function}"
            )
        return {name: METRICS[name] for name in names}
    for name, metric in metrics.items():
        if name in ("loss", "epoch", "seconds", "lr") or not callable(metric):
            raise ValueError(f"the metric {name!r} needs a name that fit does not use, and a function of (outputs, y)")
    return dict(metrics)


@no_grad()
def evaluate(learner: Learner, feed: Feed, metrics: dict[str, Metric], ranks: Ranks) -> dict[str, float]:
    """The mean "loss", and each metric. The ranks take the batches in turn.

    A metric sees all the outputs at once, because most, such as the area under a curve, are not means over batches.
    """
    results = []
    with mode(learner.model, training=False):
        for batch in feed.batches(ranks.rank, ranks.size):
            outputs = learner.model(*batch.x)
            loss = float(learner.loss(outputs, *batch.y))
            results.append((loss * batch.rows, batch.rows, (outputs, *batch.y) if metrics else None))
    shares = ranks.gather(results)
    in_order = [share[turn] for turn in range(len(shares[0])) for share in shares if turn < len(share)]
    if not in_order:
        raise ValueError("the loader gave no batches to evaluate")
    losses, rows, arguments = zip(*in_order)
    scores = {"loss": sum(losses) / sum(rows)}
    if metrics:
        with immediately():  # once an epoch, so not worth compiling
            pieces, nestings = zip(*map(flatten, arguments))
            whole = unflatten(nestings[0], [cat(piece) if piece[0].ndim else piece[0] for piece in zip(*pieces)])
            scores |= {name: float(metric(*whole)) for name, metric in metrics.items()}
    return scores

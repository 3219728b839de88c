"""The partition function Z of a Boltzmann machine, which turns its free energies into probabilities."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from ...graph.kinds import float64
from ...nn import functional as F
from ...tensors import Tensor, arange, bernoulli, linspace, no_grad, scan, zeros
from ...training.counts import require_count
from ...training.stepping import native_code

if TYPE_CHECKING:
    from .rbm import RBM

MOST_HIDDEN = 26
BITS_AT_ONCE = 8


class Estimate(NamedTuple):
    """log Z, and its standard error. Chains that all miss a mode agree on too small a Z, which no error shows."""

    value: float
    error: float


@no_grad()
def exact_log_partition(rbm: RBM) -> float:
    """For each state of the hidden units the visible ones are independent, so their sum has a closed form."""
    if rbm.hidden > MOST_HIDDEN:
        raise ValueError(
            f"RBM: {rbm.hidden} hidden units have too many states to count ({MOST_HIDDEN} is the limit); "
            "estimate with log_partition()"
        )
    batch = 2 ** min(rbm.hidden, BITS_AT_ONCE)
    places = 2 ** arange(rbm.hidden)

    def total(_: None, first: Tensor) -> tuple[None, Tensor]:
        h = (((first + arange(batch))[:, None] & places) > 0).float()
        return None, (h @ rbm.bias + rbm.units.log_total(rbm.down(h))).double().logsumexp(0)

    with native_code():
        return scan(total, None, arange(0, 2**rbm.hidden, batch))[1].logsumexp(0).item()


@no_grad()
def annealed_log_partition(rbm: RBM, runs: int, steps: int) -> Estimate:
    """Annealed importance sampling (Neal, 2001), as Salakhutdinov and Murray (2008) apply it.

    As beta goes from 0 to 1, the weights fade in and a model of independent units, whose Z is known, fades out. Each
    chain multiplies up the ratios by which its state's unnormalised probability changes. Their mean is the ratio of Zs.
    """
    require_count("runs", runs, 2)
    require_count("steps", steps, 1)
    units = rbm.units
    independent = units.average_field().expand(runs, -1)

    def cool(state: tuple[Tensor, Tensor], betas: tuple[Tensor, Tensor]) -> tuple[tuple[Tensor, Tensor], None]:
        (v, log_weights), (before, beta) = state, betas
        odds = rbm.up(v)
        gain = (F.softplus(beta * odds) - F.softplus(before * odds)).sum(1)
        loss = (beta - before) * (units.signal(v) * independent).sum(1)
        field = beta * rbm.down(bernoulli((beta * odds).sigmoid())) + (1 - beta) * independent
        return (units.draw(field), log_weights + (gain - loss).double()), None

    betas = 1 - linspace(1, 0, steps + 1).square()  # closer together near 1, where the chains move slowly
    with native_code():
        (_, log_weights), _ = scan(cool, (units.draw(independent), zeros(runs, dtype=float64)), (betas[:-1], betas[1:]))
        known = units.log_total(independent)[0].item() + rbm.hidden * math.log(2)
    log_mean = log_weights.logsumexp(0) - math.log(runs)
    return Estimate(known + log_mean.item(), (log_weights - log_mean).exp().std().item() / math.sqrt(runs))

"""The two recursions (Rabiner, 1989). There is no backward algorithm: it is the gradient of the forward one.

With P the likelihood, p ∂log P/∂p is the expected number of times that a probability p is used. So the gradient by
the transitions gives the expected transition counts, and that by the evidence gives the posteriors (Eisner, 2016).
"""

from __future__ import annotations

from math import inf

import numpy as np

from ..tensors import Tensor, scan, where, zeros
from ..tensors.operation import operation
from .lanes import Lanes

# A state less probable than this is dropped. Its gradient can be as large as the reciprocal, and must not overflow.
NEGLIGIBLE = 1e-290
SMALLEST = 1e-307  # keeps the reciprocal of 0 finite, and is lost in rounding beside any other scale


@operation
def forward(
    initial: Tensor, transition: Tensor, evidence: Tensor, starts: Tensor, ends: Tensor, used: Tensor, *, in_logs: bool
) -> Tensor:
    """log P(observation | those before it), as (steps, lanes, models): the scaled forward algorithm.

    `initial` is (models, states) and `transition` is (models, states, states). `evidence` is (steps, lanes, models,
    states): the probability of each observation in each state, or with `in_logs` its logarithm.
    The masks are those of `Lanes`. Only the sum over a whole sequence has a meaningful gradient.
    """

    def step(alpha: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor | None]]:
        (seen, start), shift = row, None
        predicted = where(start, initial[:, None], alpha @ transition)  # (models, lanes, states)
        if in_logs:  # a density may underflow in every state, so it is taken relative to the best that can be reached
            seen = where(predicted < NEGLIGIBLE, -inf, seen)
            shift = seen.detach().amax(-1).clamp(min=-1 / NEGLIGIBLE)
            seen = (seen - shift[..., None]).exp()
        joint = predicted * seen
        joint = where(joint < NEGLIGIBLE, 0, joint)
        scale = joint.sum(-1)
        return joint * (scale.detach() + SMALLEST).reciprocal()[..., None], (scale, shift)

    rows = evidence.transpose(1, 2), starts[..., None]
    scales, shifts = scan(step, zeros(rows[0].shape[1:], dtype=evidence.dtype), rows)[1]
    # The divisors were held constant, so a sequence's last scale is P over a constant, and carries the whole gradient.
    logs = where(ends[:, None], scales, scales.detach()).log()
    return where(used[:, None], logs + shifts if in_logs else logs, 0).transpose(1, 2)


@operation
def viterbi(
    log_initial: Tensor, log_transition: Tensor, log_evidence: Tensor, starts: Tensor, ends: Tensor
) -> tuple[Tensor, Tensor]:
    """The most probable states, and the log-probability of the best path up to each step. Both are (steps, lanes).

    The arguments are those of `forward` for one model, in logarithms.
    """

    def extend(best: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        seen, start = row
        best = where(start, log_initial, (best[..., None] + log_transition).amax(-2)) + seen  # (lanes, states)
        return best, best

    def trace_back(following: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        best, end = row
        state = where(end, best, best + log_transition.T[following]).argmax(-1)
        return state, state

    nothing = zeros(log_evidence.shape[1:], dtype=log_evidence.dtype)
    best = scan(extend, nothing, (log_evidence, starts[..., None]))[1]
    path = scan(trace_back, nothing[:, 0].long(), (best, ends[..., None]), reverse=True)[1]
    return path, best.amax(-1)


def require_possible(logs: Tensor, lanes: Lanes) -> None:
    """Name the first observation whose (steps, lanes) log-probability is not finite."""
    for row in np.flatnonzero(~lanes.joined(logs).isfinite().numpy())[:1]:
        if lanes.joined(logs)[int(row)].item() == -inf:
            raise ValueError(f"the model cannot emit the observation at {lanes.locate(row)}: its probability is 0")
        raise ValueError(f"the likelihood at {lanes.locate(row)} is not a number; check the emissions there")

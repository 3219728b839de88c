"""The restricted Boltzmann machine (Smolensky, 1986), trained by contrastive divergence (Hinton, 2002)."""

from __future__ import annotations

from typing import Any, Self

from ... import nn
from ...nn import functional as F
from ...tensors import Tensor, bernoulli, cat, no_grad, randn, scan, zeros
from ...training.counts import require_count
from .partition import Estimate, annealed_log_partition, exact_log_partition
from .units import BinaryUnits
from .unlabelled import Shape, Unlabelled, epochs_or

MOST_HIDDEN_TO_COUNT = 20  # beyond this, `log_likelihood` estimates the partition function


class RBM(Unlabelled):
    """p(v, h) is proportional to exp(h · (W signal(v) + b) - energy(v)), for `hidden` binary units h.

    No link joins two units of one layer, so given one layer, the units of the other are independent.
    """

    def __init__(self, shape: Shape, hidden: int, visible: str = "binary") -> None:
        super().__init__(shape, visible)
        require_count("hidden", hidden, 1)
        self.hidden = hidden
        self.weight, self.bias = nn.Parameter(0.01 * randn(hidden, self.features)), nn.Parameter(zeros(hidden))

    def fit(
        self, x: Any, *, epochs: int | None = None, batch_size: int = 100, lr: float = 0.003, steps: int = 1,
        persistent: bool = True, weight_decay: float = 0.05, **options: Any,
    ) -> Self:  # fmt: skip
        """Lower the free energy of the examples, and raise that of fantasies made by `steps` steps of Gibbs sampling.

        The chains go on from batch to batch if `persistent` (Tieleman, 2008), and otherwise start at the examples.
        """
        require_count("steps", steps, 1)
        rows = self.rows(x)
        epochs = epochs_or(epochs, 20, len(rows), batch_size)
        return self.minimise(
            Contrast(self, steps, min(batch_size, len(rows)) if persistent else 0), rows, epochs=epochs,
            batch_size=batch_size, lr=lr, weight_decay=weight_decay, momentum=0.5, restore_best=False, **options,
        )  # fmt: skip

    def up(self, v: Tensor) -> Tensor:
        """The log odds of each hidden unit."""
        return F.linear(self.units.signal(v), self.weight, self.bias)

    def down(self, h: Tensor) -> Tensor:
        """The field at each visible unit."""
        return h @ self.weight

    def forward(self, x: Tensor) -> Tensor:
        """The probability that each hidden unit is on."""
        return self.up(x.flatten(1)).sigmoid()

    def free_energy(self, x: Tensor) -> Tensor:
        """F(v), with the hidden units summed out: p(v) = exp(-F(v)) / Z."""
        v = x.flatten(1)
        return self.units.energy(v) - F.softplus(self.up(v)).sum(1)

    def gibbs(self, h: Tensor, steps: int) -> Tensor:
        """The hidden states after going down and up `steps` times."""
        if not steps:
            return h
        return scan(lambda h, _: (bernoulli(self(self.units.draw(self.down(h)))), None), h, None, length=steps)[0]

    def encode(self, x: Any) -> Tensor:
        """The features of each example: its hidden units' probabilities."""
        return self.each(self, self.rows(x))

    def reconstruct(self, x: Any) -> Tensor:
        return self.each(lambda v: self.units.mean(self.down(self(v))), self.rows(x)).unflatten(1, self.shape)

    @no_grad()
    def sample(self, count: int, steps: int = 1000, *, means: bool = False) -> Tensor:
        """The ends of `count` chains that start from noise. `means` leaves out the last draw, for smoother pictures."""
        require_count("count", count, 1)
        require_count("steps", steps, 1)
        noise = self.units.draw(self.units.average_field().expand(count, -1))
        field = self.down(self.gibbs(bernoulli(self(noise)), steps - 1))
        return (self.units.mean(field) if means else self.units.draw(field)).unflatten(1, self.shape)

    def log_partition(self, runs: int = 100, steps: int = 10_000) -> Estimate:
        """log Z by annealed importance sampling: `runs` chains, each cooled through `steps` temperatures."""
        return annealed_log_partition(self, runs, steps)

    def exact_log_partition(self) -> float:
        """log Z as a sum over every state of the hidden units."""
        return exact_log_partition(self)

    def log_likelihood(self, x: Any, log_partition: float | None = None) -> Tensor:
        """log p(example) in nats, for each. Unless it is given, log Z is counted if that is quick, or estimated."""
        rows = self.rows(x)
        if isinstance(self.units, BinaryUnits) and (rows * (1 - rows)).max() > 0:
            raise ValueError("RBM: only values of 0 and 1 have a probability; round x, or draw from it with bernoulli")
        if log_partition is None:
            is_small = self.hidden <= MOST_HIDDEN_TO_COUNT
            log_partition = self.exact_log_partition() if is_small else self.log_partition().value
        return -self.each(self.free_energy, rows) - log_partition

    def extra_repr(self) -> str:
        return f"shape={self.shape}, hidden={self.hidden}"


class Contrast(nn.Module):
    """F(examples) - F(fantasies). If the fantasies are fair samples, its gradient is that of -log p(examples)."""

    chains: Tensor | None

    def __init__(self, rbm: RBM, steps: int, chains: int) -> None:
        super().__init__()
        self.rbm, self.steps = rbm, steps
        self.register_buffer("chains", zeros(chains, rbm.hidden) if chains else None)

    def forward(self, v: Tensor) -> Tensor:
        rbm, chains = self.rbm, self.chains if self.training else None
        with no_grad():
            start = bernoulli(rbm(v)) if chains is None else chains
            fantasies = rbm.units.draw(rbm.down(rbm.gibbs(start, self.steps - 1)))
        if chains is None:
            return rbm.free_energy(v).mean() - rbm.free_energy(fantasies).mean()
        both = cat([v, fantasies])  # as one batch, they take one product up and one for the gradient
        with no_grad():
            chains.copy_(bernoulli(rbm(both)[len(v) :]))
        energies = rbm.free_energy(both)
        return energies[: len(v)].mean() - energies[len(v) :].mean()

"""Generative adversarial networks (Goodfellow and others, 2014)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ... import nn, optim
from ...nn import functional as F
from ...tensors import (
    Tensor,
    as_tensor,
    cat,
    enable_grad,
    flush,
    multinomial,
    no_grad,
    ones,
    rand,
    randint,
    randn,
    randperm,
)
from ...tensors.gradients import grad
from ...training.counts import require_count
from ...training.progress import show_progress
from ...training.stepping import mode, native_code
from .coders import Coders
from .unlabelled import Shape, Unlabelled, class_numbers, epochs_or

LOSSES = ("non-saturating", "gradient-penalty")
PENALTY = 10.0
MEMORY = 0.1  # the running mean reaches back over about this share of the steps so far
SETTLING_BATCHES = 50


class GAN(Unlabelled):
    """A `generator` turns `code` random numbers into an example, and a `discriminator` tells those from real ones.

    With `channels` both are convolutional (DCGAN: Radford, Metz and Chintala, 2016). With `classes` both are told the
    class. The "gradient-penalty" loss is Wasserstein's, with the penalty of Gulrajani and others (2017).
    """

    class_shares: Tensor

    def __init__(
        self, shape: Shape, code: int = 64, hidden: Sequence[int] | None = None, *, channels: Sequence[int] = (),
        classes: int = 1, loss: str = "non-saturating", visible: str = "binary",
    ) -> None:  # fmt: skip
        super().__init__(shape, visible)
        require_count("code", code, 1)
        require_count("classes", classes, 1)
        if loss not in LOSSES:
            raise ValueError(f"the loss is 'non-saturating' or 'gradient-penalty', not {loss!r}")
        coders = Coders(self.shape, channels, (() if channels else (512, 256)) if hidden is None else hidden)
        self.code, self.classes, self.loss = code, classes, loss
        self.generator = coders.outward(code + classes, "relu", batch_norm=True)
        self.discriminator = coders.inward(classes, "leaky-relu")  # a verdict for each class (Mescheder, 2018)
        for layer in self.discriminator:
            if isinstance(layer, nn.LeakyReLU):
                layer.negative_slope = 0.2
        self.units.requires_grad_(False)
        self.register_buffer("class_shares", ones(classes) / classes)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        """The example that each code and class give, as (rows, features)."""
        return self.units.mean(self.generator(cat([codes, F.one_hot(labels, self.classes).float()], 1)))

    def judge(self, v: Tensor, labels: Tensor) -> Tensor:
        """Higher for a row that seems a real one of its class. With the non-saturating loss, these are log odds."""
        return (self.discriminator(self.units.scaled(v)) * F.one_hot(labels, self.classes)).sum(1)

    def discriminator_loss(self, real: Tensor, fake: Tensor, labels: Tensor) -> Tensor:
        on_real, on_fake = self.judge(cat([real, fake]), cat([labels, labels])).chunk(2)
        if self.loss == "non-saturating":
            return (F.softplus(-on_real) + F.softplus(on_fake)).mean()
        between = self.units.scaled(real.lerp(fake, rand(len(real), 1))).requires_grad_()
        verdicts = self.discriminator(between) * F.one_hot(labels, self.classes)
        (slope,) = grad(verdicts.sum(), [between], create_graph=True)
        return (on_fake - on_real + PENALTY * (slope.norm(dim=1) - 1).square()).mean()

    def generator_loss(self, fake: Tensor, labels: Tensor) -> Tensor:
        """-log D(fake), which is steepest where the fakes are worst, as log(1 - D(fake)) is not."""
        verdicts = self.judge(fake, labels)
        return (F.softplus(-verdicts) if self.loss == "non-saturating" else -verdicts).mean()

    def fit(
        self, x: Any, y: Any = None, *, epochs: int | None = None, batch_size: int = 64, lr: float = 0.001,
        discriminator_steps: int = 1, progress: bool = False,
    ) -> Self:  # fmt: skip
        """Each batch trains the discriminator, and every `discriminator_steps`-th then trains the generator.

        The two circle about their balance and never reach it, so the generator ends with a running mean of its weights
        (Yazici and others, 2019). `y` has the classes, for a conditional GAN.
        """
        rows = self.rows(x)
        if (y is None) != (self.classes == 1):
            raise ValueError("GAN: pass y to fit and the number of classes to GAN, or neither")
        labels = class_numbers("GAN", [0] * len(rows) if y is None else y, self.classes, len(rows))
        epochs, size = epochs_or(epochs, 10, len(rows), batch_size), min(batch_size, len(rows))
        require_count("the rows of a batch", size, 2)
        require_count("discriminator_steps", discriminator_steps, 1)
        self.adapt(rows)
        self.class_shares.copy_(labels.bincount(minlength=self.classes) / len(labels))
        batches = len(rows) // size
        rivals = Rivals(self, lr, discriminator_steps)
        self.history = {"discriminator_loss": [], "generator_loss": []}
        with native_code(), mode(self, training=True), enable_grad(), show_progress(progress, epochs * batches) as bar:
            for epoch in range(1, epochs + 1):
                losses = []
                for batch in randperm(len(rows))[: batches * size].split(size):
                    losses.append(rivals.step(rows[batch], labels[batch]))
                    bar.advance(1)
                for record, mean in zip(self.history.values(), np.mean(losses, 0)):
                    record.append(float(mean))
                figures = (f"{name.replace('_', ' ')} {record[-1]:.4g}" for name, record in self.history.items())
                bar.end_epoch("  ".join([f"epoch {epoch}/{epochs}", *figures]))
            rivals.settle(labels)
        return self.eval()

    def sample(self, count: int, label: Any = None) -> Tensor:
        """New examples, of the class `label`, or of one class each. By default classes come as often as in training."""
        require_count("count", count, 1)
        label = multinomial(self.class_shares, count, replacement=True) if label is None else as_tensor(label)
        labels = class_numbers("GAN", label.expand(count) if label.ndim == 0 else label, self.classes, count)
        return self.each(self, randn(count, self.code), labels).unflatten(1, self.shape)


class Rivals:
    """The two optimisers, and their turns."""

    def __init__(self, gan: GAN, lr: float, discriminator_steps: int) -> None:
        self.gan, self.turns, self.done = gan, discriminator_steps, 0
        self.means = [p.detach().clone() for p in gan.generator.parameters()]
        self.forger = optim.Adam(gan.generator.parameters(), lr, (0.5, 0.99))
        self.critic = optim.Adam(gan.discriminator.parameters(), lr, (0.5, 0.99))
        self.generator_loss = 0.0

    def step(self, real: Tensor, labels: Tensor) -> tuple[float, float]:
        """Train on one batch, and return the discriminator's loss and the generator's latest."""
        gan = self.gan
        fake = gan(randn(len(real), gan.code), labels)
        loss = self._descend(self.critic, gan.discriminator_loss(real, fake.detach(), labels))
        if self.done % self.turns == 0:
            self.generator_loss = self._descend(self.forger, gan.generator_loss(fake, labels))
            for mean, weight in zip(self.means, gan.generator.parameters()):
                mean.lerp_(weight.detach(), 1 / (1 + MEMORY * (self.done // self.turns)))
        self.done += 1
        return loss, self.generator_loss

    @no_grad()
    def settle(self, labels: Tensor) -> None:
        """Give the generator its mean weights, and let its batch normalisation find the statistics that they give."""
        for mean, weight in zip(self.means, self.gan.generator.parameters()):
            weight.copy_(mean)
        for _ in range(SETTLING_BATCHES):
            self.gan(randn(256, self.gan.code), labels[randint(len(labels), (256,))])
            flush()

    def _descend(self, optimizer: optim.Optimizer, loss: Tensor) -> float:
        (group,) = optimizer.param_groups
        loss.backward(inputs=group["params"])
        optimizer.step()
        optimizer.zero_grad()
        if not math.isfinite(value := loss.item()):
            raise FloatingPointError(f"the loss became {value} at step {self.done + 1}; lower the learning rate")
        return value

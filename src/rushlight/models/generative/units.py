"""The units that meet the data: what each sends into a model, and how it answers the `field` that comes back.

Both kinds are one family, p(v | field) = exp(signal(v) · field - energy(v) - log_total(field)). So one Boltzmann
machine, one annealer and one decoder serve both. Values and fields are (rows, features).
"""

from __future__ import annotations

import math

from ... import nn
from ...nn import functional as F
from ...tensors import Tensor, bernoulli, ones, randn_like, where, zeros

RAREST = 1e-3  # a unit that is never on in the training rows is not thereby impossible
LEAST_NOISE = 0.1  # of a feature's deviation; without a floor, a constant feature's density grows for ever


class BinaryUnits(nn.Module):
    """Each is 0 or 1. A value between them, such as a grey pixel, is the probability of 1."""

    average: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(zeros(features))
        self.register_buffer("average", zeros(features) + 0.5)

    def adapt(self, rows: Tensor, alike: bool) -> None:
        """Match each unit's own statistics to these rows. `alike` features, such as pixels, share one scale."""
        self.average.copy_(rows.mean(0).clamp(RAREST, 1 - RAREST))
        self.bias.copy_(self.average.logit())

    def scaled(self, v: Tensor) -> Tensor:
        """Centred, which makes the weights' gradients far better conditioned (Montavon and Müller, 2012)."""
        return v - self.average

    def signal(self, v: Tensor) -> Tensor:
        return self.scaled(v)

    def gain(self) -> Tensor:
        """The slope of `signal`."""
        return ones(len(self.bias))

    def energy(self, v: Tensor) -> Tensor:
        return -(v * self.bias).sum(1)

    def log_total(self, field: Tensor) -> Tensor:
        return (F.softplus(self.bias + field) - self.average * field).sum(1)

    def mean(self, field: Tensor) -> Tensor:
        return (self.bias + field).sigmoid()

    def draw(self, field: Tensor) -> Tensor:
        return bernoulli(self.mean(field))

    def surprise(self, v: Tensor, field: Tensor) -> Tensor:
        """-log p(v | field), for each row."""
        return F.binary_cross_entropy_with_logits(self.bias + field, v, reduction="none").sum(1)

    def average_field(self) -> Tensor:
        """The field that gives the units the mean of the training rows."""
        return self.average.logit() - self.bias


class GaussianUnits(nn.Module):
    """Real numbers at any scale. Standardised, each is normal about its bias plus its field, with a learnt noise."""

    average: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.bias, self.log_noise = nn.Parameter(zeros(features)), nn.Parameter(zeros(features))
        self.register_buffer("average", zeros(features))
        self.register_buffer("deviation", ones(features))

    @property
    def noise(self) -> Tensor:
        return LEAST_NOISE + (1 - LEAST_NOISE) * self.log_noise.exp()

    def adapt(self, rows: Tensor, alike: bool) -> None:
        variance = rows.double().var(0, correction=0)
        deviation = (variance.mean() if alike else variance).sqrt()
        self.average.copy_(rows.double().mean(0))
        self.deviation.copy_(where(deviation > 0, deviation, 1))

    def scaled(self, v: Tensor) -> Tensor:
        return (v - self.average) / self.deviation

    def signal(self, v: Tensor) -> Tensor:
        return (self.scaled(v) - self.bias) / self.noise.square()

    def gain(self) -> Tensor:
        return 1 / (self.deviation * self.noise.square())

    def energy(self, v: Tensor) -> Tensor:
        return ((self.scaled(v) - self.bias) / self.noise).square().sum(1) / 2

    def log_total(self, field: Tensor) -> Tensor:
        return (field / self.noise).square().sum(1) / 2 + self._log_width()

    def mean(self, field: Tensor) -> Tensor:
        return self.average + self.deviation * (self.bias + field)

    def draw(self, field: Tensor) -> Tensor:
        return self.mean(field + self.noise * randn_like(field))

    def surprise(self, v: Tensor, field: Tensor) -> Tensor:
        return self.energy(v - self.deviation * field) + self._log_width()

    def average_field(self) -> Tensor:
        return -self.bias

    def _log_width(self) -> Tensor:
        return (math.sqrt(2 * math.pi) * self.noise * self.deviation).log().sum()


Units = BinaryUnits | GaussianUnits
UNITS: dict[str, type[Units]] = {"binary": BinaryUnits, "gaussian": GaussianUnits}

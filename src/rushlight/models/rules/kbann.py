"""KBANN (Towell and Shavlik, 1994): a network whose units begin as the conjunctions and disjunctions of rules."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ... import nn
from ...data.errors import DataError
from ...tensors import Tensor, as_tensor, cat, no_grad, tensor
from .binding import Inputs, Probe, class_heads
from .logic import AtLeast, Condition, Not, Test, Theory

STRENGTH = 4.0  # the least weight of a rule's link, which is Towell and Shavlik's
TRUSTS = (1.0, 0.55, 0.3)
MOST_LINKS = 20_000_000


@dataclass(eq=False)
class Unit:
    """Active when the signed sum of its sources reaches `threshold`. A source is a unit, or a test of the inputs."""

    links: Counter[Unit | Test] = field(default_factory=Counter)
    threshold: int = 0
    is_fixed: bool = False
    level: int = 1
    slack: float = 0.25  # how far from 0 or 1 its activation may be

    @property
    def beneath(self) -> dict[Unit, int]:
        return {source: abs(sign) for source, sign in self.links.items() if isinstance(source, Unit) and sign}


class KBANN(nn.Module):
    """Maps rows of `inputs` to a logit for each of the `labels`. Untrained, it computes exactly the `theory`.

    Every unit also has weak links, at first of weight 0, from all the units of the level below, or from all the inputs.
    The parameters are the changes to the rules' weights, so weight decay pulls towards the rules. `hidden` adds units
    that stand for no rule. `first_position` numbers a sequence's first letter, if the theory does not.

    >>> from rushlight.models.rules import parse_rules
    >>> network = KBANN(parse_rules("xor :- a, not b.  xor :- b, not a."), ["a", "b"])
    >>> network(tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])).argmax(1).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self, theory: Theory, inputs: Inputs | Sequence[str], labels: Sequence[str] = ("no", "yes"), *,
        hidden: int = 0, first_position: int | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        inputs = inputs if isinstance(inputs, Inputs) else Inputs(inputs)
        probes = inputs.probes(theory, theory.first_position if first_position is None else first_position)
        heads, units = _units(theory)
        classes = class_heads(theory, labels)
        top = max(heads[head].level for head in classes if head)
        outputs = [replace(heads[head]) if head else Unit(level=top) for head in classes]  # with no rule, a logit is 0
        loose = [heads[head] for head in theory.conclusions if head not in classes]
        free = [Unit() for _ in range(hidden)]
        units = _needed(outputs + loose, units) + free
        if len(units) * (len(units) + len(inputs.names) + len(probes)) > MOST_LINKS:
            raise DataError(f"{theory.name} makes {len(units):,} units, and over {MOST_LINKS:,} links, the limit")

        self.tests = Tests(list(probes.values()))
        self.layers = nn.ModuleList()
        columns: dict[Unit | Test, int] = {test: len(inputs.names) + i for i, test in enumerate(probes)}
        for level in sorted({unit.level for unit in units}):
            group = [unit for unit in units if unit.level == level]
            self.layers.append(RuleLayer(group, columns, len(inputs.names)))
            columns |= {unit: len(inputs.names) + len(columns) + i for i, unit in enumerate(group)}
        self.output = RuleLayer(outputs, columns, len(inputs.names), loose + free)
        self.heads = {str(head): columns[unit] for head, unit in heads.items() if unit in columns}
        self.classes = {str(head): number for number, head in enumerate(classes) if head}
        if hidden:
            nn.init.normal_(self.layers[0].weight[-hidden:], std=len(inputs.names) ** -0.5)

    def activations(self, x: Tensor) -> Tensor:
        """The inputs, the tests and every unit, side by side."""
        x = cat([x, self.tests(x)], 1)
        for layer in self.layers:
            x = cat([x, layer(x).sigmoid()], 1)
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activations(x))

    def truths(self, x: Tensor) -> dict[str, Tensor]:
        """Each head's activation for each row, which is above a half where it holds."""
        activations = self.activations(x)
        outputs = self.output(activations).sigmoid()
        truths = {head: activations[:, column] for head, column in self.heads.items()}
        return truths | {head: outputs[:, number] for head, number in self.classes.items()}

    @no_grad()
    def soften(self, x: Any, y: Any) -> KBANN:
        """Before training, scale the rules' weights by whichever of `TRUSTS` best fits the training rows.

        Rules that are right stay sharp. Under rules that are nearly right, sharp units are saturated and pass no
        gradient, while soft ones count a near miss as evidence.
        """
        x, y = as_tensor(x).to(self.output.weight.dtype), as_tensor(y)

        def loss_with(trust: float) -> float:
            for layer in [*self.layers, self.output]:
                layer.trust.copy_(1 + (trust - 1) * layer.is_free)
            return nn.functional.cross_entropy(self(x), y).item()

        loss_with(min(TRUSTS, key=loss_with))
        return self

    @no_grad()
    def forget(self) -> KBANN:
        """The same units and links with small random weights, to show what the rules are worth."""
        for layer in [*self.layers, self.output]:
            layer.given_weight.zero_()
            layer.given_bias.zero_()
            layer.is_free.fill_(1)
            nn.init.uniform_(layer.weight, -1, 1).mul_(layer.links.sum(1, keepdim=True).clamp(min=1).rsqrt())
        return self


class Tests(nn.Module):
    """1 where a test of the inputs holds, and 0 elsewhere."""

    def __init__(self, probes: list[Probe]) -> None:
        super().__init__()
        self.register_buffer("columns", tensor([probe.column for probe in probes]))
        self.register_buffer("bounds", tensor([[probe.low for probe in probes], [probe.high for probe in probes]]))
        self.register_buffer("gaps", tensor([probe.gap or 0 for probe in probes]))
        self.register_buffer("is_never_missing", tensor([probe.gap is None for probe in probes]))

    def forward(self, x: Tensor) -> Tensor:
        values, is_known = x[:, self.columns], self.is_never_missing | (x[:, self.gaps] == 0)
        return ((values >= self.bounds[0]) & (values <= self.bounds[1]) & is_known).to(x.dtype)


class RuleLayer(nn.Module):
    """The net inputs of some units: ω (the signed sum of the sources - the threshold + 1/2), plus what is learnt.

    With sources of exactly 0 or 1, that is at least ω / 2 from 0. Sigmoids are not exact, so ω is raised until the
    unit keeps within its own slack even when all its sources use up theirs.
    """

    def __init__(
        self, units: list[Unit], columns: dict[Unit | Test, int], inputs: int, loose: Sequence[Unit] = ()
    ) -> None:
        super().__init__()
        weight, bias = np.zeros((len(units), inputs + len(columns)), np.float32), np.zeros(len(units), np.float32)
        levels = np.array([0] * inputs + [source.level if isinstance(source, Unit) else -1 for source in columns])
        links = levels == np.array([[unit.level - 1] for unit in units])
        links[:, [columns[source] for source in loose]] = True
        for row, unit in enumerate(units):
            margin = 0.5 - sum(source.slack * times for source, times in unit.beneath.items())
            strength = max(STRENGTH, math.log(1 / unit.slack - 1) / margin)
            for source, sign in unit.links.items():
                if sign:
                    weight[row, columns[source]] = strength * sign
            bias[row] = strength * (0.5 - unit.threshold) if unit.links else 0
        self.register_buffer("given_weight", tensor(weight))
        self.register_buffer("given_bias", tensor(bias))
        self.register_buffer("links", tensor((links | (weight != 0)).astype(np.float32)))
        self.register_buffer("trust", tensor(1 + 0 * bias))
        self.register_buffer("is_free", tensor([float(not unit.is_fixed) for unit in units]))
        self.weight, self.bias = nn.Parameter(tensor(0 * weight)), nn.Parameter(tensor(0 * bias))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.trust[:, None] * self.given_weight + self.is_free[:, None] * self.links * self.weight
        return nn.functional.linear(x, weight, self.trust * self.given_bias + self.is_free * self.bias)


def _units(theory: Theory) -> tuple[dict[Test, Unit], list[Unit]]:
    """The unit of each head, and all the units with sources first. A head with several rules has one for each too."""
    heads: dict[Test, Unit] = {}
    units: list[Unit] = []

    def link(unit: Unit, source: Unit | Test, sign: int) -> None:
        unit.links[source] += sign
        unit.threshold -= sign < 0  # not a = 1 - a
        unit.level = max(unit.level, source.level + 1 if isinstance(source, Unit) else 1)

    def add(unit: Unit, condition: Condition, sign: int = 1) -> None:
        if isinstance(condition, Not):
            add(unit, condition.part, -sign)
        elif isinstance(condition, Test):
            link(unit, heads.get(condition, condition), sign)
        else:
            link(unit, gate(condition, unit.is_fixed), sign)

    def gate(condition: AtLeast, is_fixed: bool) -> Unit:
        if len(condition.parts) == 1 and isinstance(condition.parts[0], AtLeast):
            return gate(condition.parts[0], is_fixed)
        unit = Unit(threshold=condition.count, is_fixed=is_fixed)
        for part in condition.parts:
            add(unit, part)
        units.append(unit)
        return unit

    for head, rules in theory.heads.items():
        if len(rules) == 1:
            heads[head] = gate(rules[0].body, rules[0].is_fixed)
            continue
        unit = Unit(threshold=1, is_fixed=all(rule.is_fixed for rule in rules))
        for rule in rules:
            if len(rule.body.parts) == 1 and rule.is_fixed == unit.is_fixed:
                add(unit, rule.body.parts[0])
            else:
                link(unit, gate(rule.body, rule.is_fixed), 1)
        heads[head] = unit
        units.append(unit)
    return heads, units


def _needed(wanted: list[Unit], units: list[Unit]) -> list[Unit]:
    """The `units` that those `wanted` rest on. From the top down, each shares a slack of 1/4 among its sources."""
    needed = set(wanted)
    for unit in [*wanted, *reversed(units)]:
        if unit in needed:
            needed.update(beneath := unit.beneath)
            for source in beneath:
                source.slack = min(source.slack, 0.25 / sum(beneath.values()))
    return [unit for unit in units if unit in needed]

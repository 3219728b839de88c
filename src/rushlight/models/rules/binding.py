"""Finds what the names in rules mean in the data: the input that each test asks, and the class of each conclusion."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from ...data.errors import DataError, listing
from ...data.table import folded
from .logic import Condition, Not, Test, Theory

AFFIRMATIVE = ("+", "1", "+1", "yes", "y", "true", "t", "positive", "pos")
_IN_SEQUENCE = re.compile(r"(.+)\[(\d+)\]")


class Probe(NamedTuple):
    """True where low <= x[column] <= high, unless x[gap] marks the value as missing."""

    column: int
    low: float = 0.5
    high: float = math.inf
    gap: int | None = None


NEVER = Probe(0, math.inf, -math.inf)


class Inputs:
    """A network's inputs, by name: "age" is a number, "colour=red" and "age is missing" are 0 or 1, and "dna[3]=t"
    is 1 where the third letter of a sequence is t. `moments` has the mean and deviation of each standardised number.
    """

    def __init__(self, names: Sequence[str], moments: Mapping[str, tuple[float, float]] | None = None) -> None:
        self.names, self.moments = list(names), dict(moments or {})
        self.numbers = {name: i for i, name in enumerate(names) if "=" not in name or name in self.moments}
        self.categories: dict[str, dict[str, int]] = {}
        self.sequences: dict[str, dict[int, dict[str, int]]] = {}
        for i, name in enumerate(names):
            if name not in self.numbers:
                column, value = name.split("=", 1)
                values = self.categories.setdefault(column, {})
                values[value] = i
                if match := _IN_SEQUENCE.fullmatch(column):
                    self.sequences.setdefault(match[1], {})[int(match[2])] = values

    @classmethod
    def of_sequence(cls, length: int, alphabet: str) -> Inputs:
        """Those of a sequence that is one-hot, position by position."""
        return cls([f"sequence[{i + 1}]={letter}" for i in range(length) for letter in alphabet])

    def positional(self, theory: Theory) -> list[Test]:
        """The tests that ask for a position in a sequence, and not for a column that is named like one."""
        return [test for test in theory.tests if test.position is not None and self._column(test.name) is None]

    def probes(self, theory: Theory, first_position: int | None) -> dict[Test, Probe]:
        positional, probes = set(self.positional(theory)), {}
        for test in sorted(theory.tests, key=lambda test: test.line):
            try:
                probes[test] = self._letter(test, first_position) if test in positional else self._probe(test, theory)
            except DataError as error:
                raise theory.error(test.line, str(error)) from None
        return probes

    def _column(self, name: str) -> str | None:
        return _spelling(name, [*self.numbers, *self.categories])

    def _probe(self, test: Test, theory: Theory) -> Probe:
        name = self._column(test.name)
        if name is None:
            known = [*self.numbers, *self.categories, *(head.name for head in theory.heads)]
            close = get_close_matches(test.name, known, 1)
            hint = (
                f"; is it {close[0]!r}?" if close else f"; the inputs are {listing([*self.numbers, *self.categories])}"
            )
            raise DataError(f"{test.name!r} is neither the head of a rule nor an input that the model uses{hint}")
        if name in self.numbers:
            return self._comparison(test, name)
        values = self.categories[name]
        if test.operator not in ("", "="):
            raise DataError(f"{name!r} is a category, with the values {listing(list(values))}; compare it with = or !=")
        value = _spelling(test.value, list(values)) if test.operator else _affirmative(list(values))
        if value is None:
            problem = f"has no value {test.value!r}" if test.operator else f"needs a value, as in {name}=..."
            raise DataError(f"{name!r} {problem}; the training rows have {listing(list(values))}")
        return Probe(values[value])

    def _comparison(self, test: Test, name: str) -> Probe:
        """A bare name holds where the number is above 0."""
        number = _number(test.value) if test.operator else 0.0
        if number is None:
            raise DataError(f"{name!r} is a number, and {test.value!r} is not")
        mean, deviation = self.moments.get(name, (0.0, 1.0))
        with np.errstate(over="ignore"):
            at = np.float32((number - mean) / deviation)  # rounded as the inputs are, so that equal stays equal
        # The neighbours of 0 are denormal, and native code takes those for 0.
        below, above = (float(np.nextafter(at, side * np.inf) if at else side * 1e-37) for side in (-1, 1))
        low = {"=": float(at), ">=": float(at), ">": above, "": above}.get(test.operator, -math.inf)
        high = {"=": float(at), "<=": float(at), "<": below}.get(test.operator, math.inf)
        return Probe(self.numbers[name], low, high, self.numbers.get(f"{name} is missing"))

    def _letter(self, test: Test, first: int | None) -> Probe:
        if len(self.sequences) != 1:
            raise DataError(
                f"{test.name} is a position in a sequence, and the data has {len(self.sequences)} columns of "
                "sequences, not one" + "; name the place as COLUMN[1], COLUMN[2] and so on" * bool(self.sequences)
            )
        (places,), position = self.sequences.values(), test.position or 0
        if first is None:
            raise DataError(f"say where {test.name} is, by numbering the first letter as in ':- first_position(-50).'")
        index = position - first + (not first < 0 < position)  # from 1, and there is no position 0
        if not 1 <= index <= max(places) or first < 0 == position:
            raise DataError(f"{test.name} is not among the {max(places)} positions from {first}, which skip 0")
        alphabet = sorted({letter for letters in places.values() for letter in letters})
        letter = _spelling(test.value, alphabet) if test.operator == "=" else None
        if letter is None:
            raise DataError(
                f"{test} must ask for one of the letters {listing(alphabet, 26)}, or one that a rule defines"
            )
        return Probe(places[index][letter]) if letter in places.get(index, ()) else NEVER


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _spelling(wanted: str, known: list[str]) -> str | None:
    """The one that is written so, or else the only one that differs in case, spaces or the form of a number."""
    if wanted in known:
        return wanted

    def key(text: str) -> str | float:
        return folded(text.replace("_", " ")) if (number := _number(text)) is None else number

    loose = key(wanted)
    matches = [text for text in known if key(text) == loose]
    return matches[0] if len(matches) == 1 else None


def _affirmative(values: list[str]) -> str | None:
    """Which of two values means yes."""
    yes = [value for value in values if folded(value) in AFFIRMATIVE or _number(value) == 1]
    return yes[0] if len(yes) == 1 and len(set(values) - {"(missing)"}) <= 2 else None


def class_heads(theory: Theory, labels: Sequence[str]) -> list[Test | None]:
    """For each class, the head that concludes it: its namesake, or for a yes among two classes the only conclusion."""
    heads = {head.name: head for head in theory.heads if not head.operator}
    found = [heads.get(_spelling(label, list(heads)) or "") for label in labels]
    if any(found):
        return found
    if len(theory.conclusions) == 1 and (yes := _affirmative(list(labels))):
        return [theory.conclusions[0] if label == yes else None for label in labels]
    last = theory.conclusions[0] if theory.conclusions else theory.rules[0].head
    raise theory.error(
        last.line, f"no rule concludes a class ({listing(labels)}); say which one {last} means, as in "
        f"{labels[-1]!r} :- {last}."
    )  # fmt: skip


def first_position(theory: Theory, inputs: Inputs, labels: Sequence[str], x: np.ndarray, y: np.ndarray) -> int | None:
    """The number of a sequence's first letter: as the rules say, or else the one at which they best match the classes
    `y` of the rows `x`. It is 1 if no position is negative, and None if the rules have no positions.
    """
    positions = [test.position or 0 for test in inputs.positional(theory)]
    if theory.first_position is not None or not positions or len(inputs.sequences) != 1:
        return theory.first_position
    if min(positions) >= 0:
        return min(1, *positions)
    (places,), heads = inputs.sequences.values(), class_heads(theory, labels)
    excess = {head: x[y == k].mean(0) - x.mean(0) for k, head in enumerate(heads) if head and (y == k).any()}

    def agreement(first: int) -> float:
        probes = inputs.probes(theory, first)
        return sum(_support(theory, probes, head, more) for head, more in excess.items())

    earliest = max(0, *positions) - max(places)
    return max(range(min(positions), min(earliest, *positions) - 1, -1), key=agreement)


def _support(theory: Theory, probes: dict[Test, Probe], head: Test, excess: np.ndarray) -> float:
    """How much more often than usual the letters beneath `head` are as it wants, given that for each input."""
    support = {test: float(excess[probe.column]) * (probe[1:] == Probe(0)[1:]) for test, probe in probes.items()}

    def of(condition: Condition) -> float:
        if isinstance(condition, Test):
            return support[condition]
        if isinstance(condition, Not):
            return -of(condition.part)
        return sum(map(of, condition.parts)) * condition.count / len(condition.parts)

    for defined, rules in theory.heads.items():
        support[defined] = sum(of(rule.body) for rule in rules) / len(rules)
    return support[head]

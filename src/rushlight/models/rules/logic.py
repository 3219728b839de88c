"""What a file of rules says: heads, each defined by conditions on the inputs and on other heads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from ...data.errors import DataError

MOST_LEVELS = 100
_POSITION = re.compile(r"[p@]([+-]?\d{1,9})")


@dataclass(frozen=True)
class Test:
    """`name operator value`, or a bare name. It stands for a head if a rule defines it, and else asks the inputs."""

    name: str
    operator: str = ""  # one of = < <= > >=
    value: str = ""
    line: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"{self.name}{self.operator}{self.value}"

    @property
    def position(self) -> int | None:
        """In a sequence, for a name such as p-36 or @3."""
        match = _POSITION.fullmatch(self.name)
        return int(match[1]) if match else None


@dataclass(frozen=True)
class Not:
    part: Condition


@dataclass(frozen=True)
class AtLeast:
    """A conjunction needs all of its parts, and a disjunction one."""

    count: int
    parts: tuple[Condition, ...]


Condition = Test | Not | AtLeast


@dataclass(frozen=True)
class Rule:
    head: Test
    body: AtLeast
    is_fixed: bool = False  # a definition, which training must not change


def tests_in(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Test):
        yield condition
    else:
        for part in [condition.part] if isinstance(condition, Not) else condition.parts:
            yield from tests_in(part)


class Theory:
    """Rules without a cycle. `heads` has each head's alternatives, and lists a head after those that it depends on."""

    def __init__(self, rules: list[Rule], name: str = "the rules", first_position: int | None = None) -> None:
        self.rules, self.name, self.first_position = rules, name, first_position
        alternatives: dict[Test, list[Rule]] = {}
        for rule in rules:
            alternatives.setdefault(rule.head, []).append(rule)
        uses = {head: [test for rule in own for test in tests_in(rule.body)] for head, own in alternatives.items()}
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]  # each needs the next
            line = next(test.line for test in uses[cycle[0]] if test == cycle[1])
            raise self.error(line, f"the rules form a cycle: {' needs '.join(map(str, cycle))}") from None
        self.heads = {head: alternatives[head] for head in order if head in alternatives}
        self.tests = [test for test in order if test not in alternatives]  # of the inputs
        used = {test for tests in uses.values() for test in tests}
        self.conclusions = [head for head in alternatives if head not in used and not head.operator]

        levels: dict[Test, int] = {}
        for head, own in self.heads.items():
            levels[head] = 1 + max(levels.get(test, 0) for test in uses[head])
            if levels[head] > MOST_LEVELS:
                raise self.error(own[0].head.line, f"{head} rests on over {MOST_LEVELS} levels of rules, the limit")

    def error(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {line}: {problem}")

"""A network that starts from the user's rules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from ... import nn
from ...data.errors import DataError
from ...data.formats.text import read_text
from ...models.rules import KBANN, Inputs, parse_rules
from ...models.rules.binding import first_position
from ...training.fitting import History
from .base import Lesson, Problem, Recipe, epochs_for


@dataclass(kw_only=True)
class KnowledgeBased(Recipe):
    rules: str  # the file's name
    theory: str  # its text, so that a run loads without it
    first_position: int | None
    hidden: list[int]  # how many units stand for no rule

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        if "rules" not in chosen:
            raise DataError("--model kbann starts from rules; name their file with --rules")
        if problem.labels is None or problem.encoder is None:
            raise DataError(
                "--rules needs a table whose target is a class; for numbered classes, pass --task classification"
            )
        if problem.encoder.whiten:
            raise DataError("rules test the columns one at a time, and --whiten mixes them; leave it out")
        if len(chosen.get("hidden", ())) > 1:
            raise DataError("with --rules, --hidden is one number: the units to add beside those of the rules")
        assert problem.training is not None
        text = read_text(chosen["rules"])
        theory = parse_rules(text, chosen["rules"])
        first = first_position(theory, _inputs(problem), problem.labels, *problem.training)
        if first not in (None, 1, theory.first_position):
            problem.notes.append(
                f"{theory.name} does not say how positions are numbered; its rules match the training rows best if the "
                f"first letter is at {first}. To be sure, add the line :- first_position({first})."
            )
        batch_size = min(problem.rows, 8 if problem.rows < 512 else 32 if problem.rows < 8192 else 128)
        lr = 0.02 * (batch_size / 8) ** 0.5 if chosen.get("optimizer", "sgd") == "sgd" else 0.006
        hidden = [16] if problem.rows >= 1000 else []  # with so many rows, the data can teach more than the rules know
        recipe = cls(
            rules=theory.name, theory=text, first_position=first, hidden=hidden, optimizer="sgd", lr=lr,
            batch_size=batch_size, epochs=epochs_for(450, problem.rows, batch_size, least=15),
        )  # fmt: skip
        recipe.build(problem)  # a rule that does not fit the data is reported before anything is trained
        return recipe

    def build(self, problem: Problem) -> nn.Module:
        theory, labels = parse_rules(self.theory, self.rules), problem.labels or ()
        return KBANN(theory, _inputs(problem), labels, hidden=sum(self.hidden), first_position=self.first_position)

    def fit(self, network: nn.Module, lesson: Lesson) -> History:
        network.soften(*(part[:: len(part) // 4096 + 1] for part in lesson.training))
        return super().fit(network, lesson)


def _inputs(problem: Problem) -> Inputs:
    encoder = problem.encoder
    return Inputs(encoder.matrix_names, dict(zip(encoder.number_names, zip(encoder.mean, encoder.deviation))))

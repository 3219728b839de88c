"""What a finished job found out, as plain data for the report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..data.table import Table
from .assessment import Assessment
from .examples import Examples
from .predictor import Predictor
from .study import Study


@dataclass
class Findings:
    name: str  # of the data
    task: str  # "classification" or "regression"
    target: str  # the column's name, or "label" for images
    labels: list[str] | None  # as the user wrote them; None for regression
    rows: dict[str, int]  # how many were used to "train", "tune" and "test"
    metric: str  # "accuracy" or "rmse"
    score: float  # on the test rows
    interval: tuple[float, float]  # of 95%, for the score
    baselines: dict[str, float]  # the score of "majority" or "mean", and of "linear"
    history: dict[str, list[float]]  # "loss" and "validation_loss", for each epoch
    truth: np.ndarray  # (test rows,): class numbers, with -1 for a label that training never saw; or values
    predicted: np.ndarray  # (test rows,), likewise
    probabilities: np.ndarray | None  # (test rows, classes)
    example: Callable[[int], dict[str, str] | np.ndarray]  # a test row's cells, or its (channels, height, width) pixels
    x: Any = None  # for images, the test rows as the network takes them
    predict: Any = None  # from such rows to probabilities (rows, classes) or values (rows, 1)
    files: list[str] | None = None  # of the test pictures, if each is one
    importances: dict[str, float] = field(default_factory=dict)  # how much worse the score is with a column shuffled
    columns: dict[str, str] = field(default_factory=dict)  # each column's type
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    command: str = ""  # which repeats the run
    seconds: float = 0.0

    @classmethod
    def of(cls, predictor: Predictor, study: Study, assessment: Assessment, examples: Examples) -> Findings:
        target, summary, encoder = predictor.target, predictor.summary, predictor.inputs.encoder
        source, answers = examples.source.take(assessment.rows), assessment.answers
        names = encoder.schema.match(source) if encoder and isinstance(source, Table) else {}

        def example(row: int) -> dict[str, str] | np.ndarray:
            if isinstance(source, Table):
                return {ours: source.cell(theirs, row) for ours, theirs in names.items()}
            return source.pixels[row]

        notes = list(study.notes)
        if "test" not in summary:
            notes.insert(0, f"The scores pool {summary['cv']['folds']} folds, each left out by a model of its own.")
        return cls(
            study.name, target.task, target.name, target.labels, summary["rows"] | {"test": len(source)}, target.metric,
            score=target.measures(answers, assessment.y)[target.metric], interval=tuple(summary["interval"]),
            baselines=summary["baselines"], history=predictor.record["history"], truth=assessment.y,
            predicted=target.decide(answers), probabilities=answers if target.labels else None, example=example,
            x=None if encoder else predictor.inputs.encode(source), predict=predictor.answers,
            files=getattr(source, "files", None), importances=assessment.importances,
            columns={name: choice.kind for name, choice in encoder.choices.items()} if encoder else {}, notes=notes,
            settings={"model": predictor.kind, "seed": study.settings.seed, **asdict(predictor.recipe)},
            command=predictor.record["command"], seconds=summary["seconds"],
        )  # fmt: skip

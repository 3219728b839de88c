"""What a finished job found out, as plain data for the report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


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
    importances: dict[str, float] = field(default_factory=dict)  # how much worse the score is with a column shuffled
    columns: dict[str, str] = field(default_factory=dict)  # each column's type
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    command: str = ""  # which repeats the run
    seconds: float = 0.0

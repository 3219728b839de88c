"""Cross-validation: each row is scored by a model that never saw it, not even to encode the columns."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.errors import DataError
from ..assessment import Assessment
from ..examples import Examples
from ..study import Study
from ..voice import Tell

MOST_FOLDS = 2000


def cross_validated(
    study: Study, examples: Examples, in_depth: bool, say: Tell, folder: Path | None
) -> tuple[Assessment, dict[str, Any]]:
    """All the folds as one, and a summary: their number, the scores over all their rows, and each fold's own."""
    count, target = study.settings.cv, examples.target
    assert count is not None
    units = len(examples) if examples.groups is None else len(np.unique(examples.groups))
    if (models := units if count == "loo" else int(count)) > MOST_FOLDS:
        raise DataError(f"--cv {count} would train {models:,} models, and the limit is {MOST_FOLDS:,}; try --cv 10")
    folds = examples.folds(count, np.random.default_rng([study.settings.seed, 2]))
    parts, scores = [], []
    for number, (kept, held) in enumerate(folds, 1):
        prepared = study.prepare(examples.take(kept))
        predictor = study.learn(prepared, checkpoint=folder and (folder, number))
        parts.append(part := replace(Assessment.of(predictor, prepared, examples.take(held), in_depth), rows=held))
        scores.append(target.measures(part.answers, part.y)[target.metric])
        say(f"Fold {number}/{len(folds)}: {target.metric} {scores[-1]:.6g}")
    whole = Assessment.joined(parts)
    summary = {"folds": len(folds), **target.measures(whole.answers, whole.y), "scores": scores}
    return whole, summary

"""Whether more rows would help, or another model: learning curves, and error split into bias and variance.

Both score on rows held out of the training rows, so that what they suggest leaves the test score honest.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.errors import DataError
from ..examples import Examples
from ..networks import in_batches
from ..settings import Settings
from ..study import FEWEST_ROWS, Study
from ..voice import Voice

HELD_OUT_SHARE = 0.2


def learning_curve(
    data: Any, target: str | int | None = None, *, shares: Sequence[float] = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1),
    progress: bool = False, **options: Any,
) -> dict[str, Any]:  # fmt: skip
    """The score on its own "training" rows and on "held_out" ones, of a model that has each share of the "rows"."""
    if not all(0 < share <= 1 for share in shares):
        raise DataError(f"each share of the rows is above 0 and at most 1, and they are {list(shares)}")
    study, kept, held = _parts(data, target, progress, options)
    metric, order = kept.target.metric, np.random.default_rng([study.settings.seed, 4]).permutation(len(kept))
    curve: dict[str, Any] = {"metric": metric, "rows": [], "training": [], "held_out": []}
    for size in sorted({max(FEWEST_ROWS, round(share * len(kept))) for share in shares}):
        prepared = study.prepare(kept.take(np.sort(order[:size])))
        predictor, (x, y) = study.learn(prepared), prepared.training
        curve["rows"].append(len(x))
        curve["training"].append(kept.target.measures(predictor.answers(x), y)[metric])
        curve["held_out"].append(kept.target.measures(predictor.answers_for(held.source), held.y)[metric])
    return curve


def bias_variance(
    data: Any, target: str | int | None = None, *, repeats: int = 8, progress: bool = False, **options: Any
) -> dict[str, float]:
    """Mean squared "error" = "bias" + "variance", over models trained on bootstrap samples (Geman et al., 1992).

    "bias" is squared, and includes the target's own noise, from which no sample of data can tell it apart. For classes
    the error is that of the probabilities: the Brier score.
    """
    if repeats < 2 or options.get("bag"):
        raise DataError("a variance needs --repeats of 2 or more, which take the place of --bag")
    study, kept, held = _parts(data, target, progress, options | {"bag": repeats})
    predictor = study.learn(study.prepare(kept))
    members, x = next(predictor.network.children()), predictor.inputs.encode(held.source)
    answers = in_batches(lambda batch: predictor.target.answers(members(batch)), x)  # (rows, repeats, outputs)
    truth = held.y[:, None] if predictor.labels is None else held.y[:, None] == np.arange(len(predictor.labels))
    return decomposition(answers, truth)


def decomposition(answers: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`answers` is (rows, models, outputs), and `truth` is (rows, outputs)."""
    error = float(np.square(answers - truth[:, None]).sum(2).mean())
    variance = float(answers.var(1, ddof=1, dtype=np.float64).sum(1).mean())  # unbiased, and so then is the remainder
    return {"error": error, "bias": error - variance, "variance": variance}


def _parts(
    data: Any, target: str | int | None, progress: bool, options: dict[str, Any]
) -> tuple[Study, Examples, Examples]:
    study = Study.of(data, Settings.of(target=target, **options), Voice(progress).note, fewest_rows=2 * FEWEST_ROWS)
    examples, _ = study.set_test_rows_aside()
    kept, held = examples.hold_out(HELD_OUT_SHARE, np.random.default_rng([study.settings.seed, 3]))
    return study, examples.take(kept), examples.take(held)

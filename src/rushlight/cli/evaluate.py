"""`rushlight evaluate`."""

import json
from typing import Any

from .common import AsJson, Data, RunFolder, note, plain_errors, score, score_line
from .options import READING, with_options

OTHER_MEASURES = {"log_loss": "log loss", "mae": "mean absolute error", "r2": "R squared"}


@with_options(READING)
def evaluate(folder: RunFolder, data: Data, as_json: AsJson = False, **reading: Any) -> None:
    """Score a saved model on DATA, which must have the target."""
    from ..pipeline import Predictor

    with plain_errors():
        scores = Predictor.load(folder).evaluate(data, tell=note, **reading)
    if as_json:
        print(json.dumps(scores))
        return
    print(f"On {scores['rows']:,} rows: {score_line(scores, scores['interval'])}")
    print(", ".join(f"{words} {score(name, scores[name])}" for name, words in OTHER_MEASURES.items() if name in scores))

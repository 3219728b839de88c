"""`rushlight train`."""

import json
from enum import StrEnum
from typing import Annotated

from typer import Option

from .common import Data, DecimalOption, HeaderOption, plain_errors, tell

Model = StrEnum("Model", ["auto", "mlp", "cnn"])
Task = StrEnum("Task", ["classification", "regression"])


def train(
    data: Data,
    target: Annotated[
        str | None, Option(help="The column to predict, by name or position.", show_default="last")
    ] = None,
    test: Annotated[str | None, Option(help="Data to score on.", show_default="20% held out")] = None,
    model: Annotated[Model, Option(help="auto is cnn for images like MNIST's, and otherwise mlp.")] = Model.auto,
    task: Annotated[Task | None, Option(help="How to read the target.", show_default="detect")] = None,
    out: Annotated[str | None, Option(help="The folder for the run.", show_default="runs/NAME")] = None,
    force: Annotated[bool, Option("--force", help="Replace a run that is in that folder.")] = False,
    seed: Annotated[int, Option(min=0, help="Decides the split, the first weights and the shuffling.")] = 0,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Fit a model to DATA, score it on rows that it has not seen, and save it."""
    from .. import pipeline
    from ..data.table import TableOptions

    with plain_errors():
        outcome = pipeline.train(
            data, target=target, test=test, model=model.value, task=task and task.value, seed=seed, out=out,
            force=force, options=TableOptions(header, decimal and decimal.value), tell=tell,
        )  # fmt: skip
    summary = outcome.summary
    if as_json:
        print(json.dumps(summary))
        return
    [(metric, value)] = summary["test"].items()
    score = f"accuracy {value:.2%}" if metric == "accuracy" else f"RMSE {value:,.6g}"
    print(f"Test {score} on {summary['rows']['test']:,} rows, in {summary['seconds']:.1f} s")
    print(f"Saved in {outcome.folder}; to use it: rushlight predict {outcome.folder} DATA")

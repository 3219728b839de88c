"""The whole job: read, split, fit, score and save."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..data import sources
from ..data.errors import DataError
from ..data.sources import Location, Source
from ..data.splitting import hold_out
from ..data.table import Table, TableOptions
from ..optim import AdamW
from ..optim.lr_scheduler import OneCycleLR
from ..tensors import manual_seed, tensor
from ..training import fit
from ..training.fitting import History
from ..training.stepping import native_code
from .first_recipes import Recipe, recipe_for
from .inputs import Inputs, Pixels, inputs_of
from .predictor import DESCRIPTION, Predictor
from .targets import Classes, Target, target_of

TEST_SHARE, TUNE_SHARE, MOST_TUNE_ROWS = 0.2, 0.1, 2400
FEWEST_ROWS = 10
Arrays = tuple[np.ndarray, np.ndarray]  # x and y


@dataclass
class Outcome:
    predictor: Predictor
    folder: Path
    summary: dict[str, Any]  # what `rushlight train --json` prints


def train(
    data: Location, *, target: str | int | None = None, test: Location | None = None, model: str = "auto",
    task: str | None = None, seed: int = 0, out: Location | None = None, force: bool = False,
    options: TableOptions | None = None, tell: Callable[[str], Any] | None = None,
) -> Outcome:  # fmt: skip
    """Fit a model to `data` and save it in `out`. With `tell`, that gets each choice made, and progress is shown."""
    start, progress = time.perf_counter(), tell is not None
    tell, options = tell or (lambda line: None), options or TableOptions()
    folder = _free_folder(data) if out is None else Path(out)
    _check_writable(folder, force)
    if test is None and sources.has_own_test_set(data):
        test = data

    source = sources.read(data, "train", options)
    if len(source) < FEWEST_ROWS:
        raise DataError(f"{source.name} has {len(source)} rows, and training needs at least {FEWEST_ROWS}")
    inputs = inputs_of(source, target)
    answers = inputs.answers(source)
    goal = target_of(answers, task or (Classes.task if isinstance(inputs, Pixels) else None))
    rest = _arrays(source, answers, inputs, goal, tell)
    del source, answers
    random = np.random.default_rng(seed)
    if test is None:
        rest, testing = _split(rest, goal, TEST_SHARE, random)
    else:
        source = sources.read(test, "test", options)
        testing = _arrays(source, inputs.answers(source), inputs, goal, tell)
    training, tuning = _split(rest, goal, min(TUNE_SHARE, MOST_TUNE_ROWS / len(rest[0])), random)
    del rest
    rows = {"train": len(training[0]), "tune": len(tuning[0]), "test": len(testing[0])}

    recipe = recipe_for(model, inputs.shape, rows["train"])
    what = "the label" if isinstance(inputs, Pixels) else f"column {inputs.target!r}"
    tell(f"Task: {goal.task} of {what}" + (f", {goal.outputs} classes" if isinstance(goal, Classes) else ""))
    tell("Rows: " + ", ".join(f"{size:,} to {use}" for use, size in rows.items()))
    tell(f"Model: {recipe.network['kind']}, {recipe.epochs} epochs")
    with native_code():
        manual_seed(seed)
        predictor, history = fit_recipe(recipe, inputs, goal, training, tuning, progress)
        held_out = {"tune": tuning, "test": testing}
        scores = {use: predictor.target.score(predictor.outputs(x), y) for use, (x, y) in held_out.items()}

    summary = {"task": goal.task, "model": recipe.network["kind"], "rows": rows, **scores, "out": str(folder)}
    summary["seconds"] = round(time.perf_counter() - start, 3)
    settings = {name: value for name, value in asdict(recipe).items() if name != "network"}
    predictor.save(folder, {"training": {"seed": seed, **settings}, "summary": summary, "history": history})
    return Outcome(predictor, folder, summary)


def fit_recipe(
    recipe: Recipe, inputs: Inputs, goal: Target, training: Arrays, tuning: Arrays, progress: bool
) -> tuple[Predictor, History]:
    """Everything is learnt from the training rows; the tuning rows choose the epoch whose weights are kept."""
    goal = goal.fitted(training[1])
    with np.errstate(all="ignore"):  # values that overflow here end as a loss that is not finite
        predictor = Predictor(inputs, goal, recipe.network, [tensor(x) for x in inputs.moments(training[0])])
    optimizer = AdamW(predictor.model.parameters(), recipe.lr, (0.9, recipe.beta2), weight_decay=recipe.weight_decay)
    steps = recipe.epochs * (len(training[0]) // recipe.batch_size)
    data, validation = ((tensor(x), tensor(goal.encode(y))) for x, y in (training, tuning))
    history = fit(
        predictor.model, data, validation=validation, loss=goal.loss(recipe.label_smoothing), optimizer=optimizer,
        scheduler=OneCycleLR(optimizer, recipe.lr, steps), epochs=recipe.epochs, batch_size=recipe.batch_size,
        drop_last=True, progress=progress,
    )  # fmt: skip
    return predictor, history


def _arrays(source: Source, answers: Table, inputs: Inputs, goal: Target, tell: Callable[[str], Any]) -> Arrays:
    try:
        return inputs.read(source), goal.read(answers)
    finally:  # a note often explains an error
        for note in source.notes + answers.notes:
            tell(f"Note: {note}")


def _split(arrays: Arrays, goal: Target, share: float, random: np.random.Generator) -> tuple[Arrays, Arrays]:
    x, y = arrays
    kept, held = hold_out(goal.strata(y), share, random)
    if not len(held):
        raise DataError("too few rows share a class for any to be held out; choose another column with --target")
    return (x[kept], y[kept]), (x[held], y[held])


def _free_folder(data: Location) -> Path:
    name = Path(os.path.abspath(data)).name.lstrip(".").partition(".")[0] or "run"
    folders = (Path("runs", name if i == 1 else f"{name}-{i}") for i in count(1))
    return next(folder for folder in folders if not folder.exists())


def _check_writable(folder: Path, force: bool) -> None:
    """Before training, so that no work is lost."""
    if (folder / DESCRIPTION).exists() and not force:
        raise DataError(f"{folder} already holds a run; choose another --out, or replace it with --force")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DataError(f"cannot save the run in {folder}: {nearest} is not a folder that can be written to")

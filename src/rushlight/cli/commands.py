"""Parse, call, print. Each command imports what it needs when it runs, since start-up time counts."""

import atexit
import csv
import gc
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Model = StrEnum("Model", ["auto", "mlp", "cnn"])
Task = StrEnum("Task", ["classification", "regression"])
Decimal = StrEnum("Decimal", {"point": ".", "comma": ","})
Data = Annotated[str, Argument(help="A CSV file of numbers, a folder of MNIST's idx files, or 'digits'.")]
HeaderOption = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first line holds names.", show_default="detect")
]
DecimalOption = Annotated[Decimal | None, Option(help="A table's decimal mark.", show_default="detect")]


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """End with one line, not a traceback, where the cause is the user's data or machine."""
    from ..data.errors import DataError

    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, as in `| head`; typer exits quietly
    except (DataError, FloatingPointError, MemoryError, OSError) as error:
        _tell(f"Error: {str(error) or 'out of memory'}")
        raise typer.Exit(1) from None


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rushlight {version('rushlight')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Train neural networks as native code."""


@app.command()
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

    with _plain_errors():
        outcome = pipeline.train(
            data, target=target, test=test, model=model.value, task=task and task.value, seed=seed, out=out,
            force=force, options=TableOptions(header, decimal and decimal.value), tell=_tell,
        )  # fmt: skip
    summary = outcome.summary
    if as_json:
        print(json.dumps(summary))
        return
    [(metric, value)] = summary["test"].items()
    score = f"accuracy {value:.2%}" if metric == "accuracy" else f"RMSE {value:,.6g}"
    print(f"Test {score} on {summary['rows']['test']:,} rows, in {summary['seconds']:.1f} s")
    print(f"Saved in {outcome.folder}; to use it: rushlight predict {outcome.folder} DATA")


@app.command()
def predict(
    folder: Annotated[str, Argument(help="A folder that `rushlight train` wrote.")],
    data: Data,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Print CSV with a prediction for each row of DATA, in order."""
    from ..data import sources
    from ..data.table import TableOptions
    from ..pipeline import Predictor

    with _plain_errors():
        predictor = Predictor.load(folder)
        source = sources.read(data, "test", TableOptions(header, decimal and decimal.value))
        for note in source.notes:
            _tell(f"Note: {note}")
        predictions = predictor.predict(source)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, so that every label can be written
        csv.writer(sys.stdout, lineterminator="\n").writerows([cell] for cell in ("prediction", *predictions))


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: Annotated[str, Argument(help="A Python script written for PyTorch.")],
    arguments: Annotated[list[str] | None, Argument(help="Passed on to the script.")] = None,
) -> None:
    """Run SCRIPT unedited, with `torch` and `torchvision` meaning Rushlight."""
    _run_script(script, arguments or [])


def _run_script(script: str, arguments: list[str]) -> None:
    from ..compat import run_script

    if not os.path.exists(script):
        _tell(f"Error: {script} does not exist")
        raise SystemExit(2)
    run_script(script, arguments)


def main() -> None:
    match sys.argv[1:]:
        # Outside the parser, which would turn the script's own exceptions and Ctrl-C into messages of its own.
        case ["run", script, *arguments] if not script.startswith("-"):
            _run_script(script, arguments)
        case _:
            # Imports and planning make many objects that last, and the search for cycles costs a short job 0.1 s.
            gc.set_threshold(100_000)
            atexit.register(gc.freeze)
            app(prog_name="rushlight")

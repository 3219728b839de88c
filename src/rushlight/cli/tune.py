"""`rushlight tune`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .common import AsJson, Data, plain_errors
from .options import DATA, MODEL, READING, with_options
from .train import Force, Out, summary_of


@with_options(DATA, MODEL, READING)
def tune(
    data: Data,
    trials: Annotated[int, Option(metavar="N", help="Search until the storage holds this many.")] = 20,
    max_parameters: Annotated[int | None, Option(metavar="N", help="Try no model that is larger.")] = None,
    storage: Annotated[
        str | None, Option(metavar="FILE|URL", help="Where trials are kept and shared.", show_default="in the folder")
    ] = None,
    out: Out = None,
    force: Force = False,
    resume: Annotated[bool, Option("--resume", help="Without --out, use the last unfinished search's folder.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Search for the best settings without seeing the test rows, and then train with them."""
    from ..pipeline.folders import default_folder
    from ..training import world

    with plain_errors():
        from ..pipeline.selection import tuning

        folder = world().broadcast(default_folder(data, resume) if out is None else Path(out))
        predictor = tuning.tune(
            data, trials=trials, max_parameters=max_parameters, storage=storage, out=folder, force=force, progress=True,
            **options,
        )  # fmt: skip
    if world().leads:
        print(json.dumps(predictor.summary) if as_json else summary_of(predictor))

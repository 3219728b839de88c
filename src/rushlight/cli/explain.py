"""`rushlight explain`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from .common import AsJson, RunFolder, note, plain_errors
from .options import READING, with_options


@with_options(READING)
def explain(
    folder: RunFolder,
    data: Annotated[str | None, Argument(help="Typical rows.", show_default="the training file")] = None,
    rules: Annotated[bool, Option("--rules", help="As a decision tree (TREPAN), which is the default.")] = True,
    test: Annotated[str | None, Option(metavar="DATA", help="Rows to measure fidelity on; else a fifth.")] = None,
    max_splits: Annotated[int, Option(metavar="N", help="In the whole tree.")] = 15,
    max_conditions: Annotated[int, Option(metavar="N", help="In one split; 1 gives an ordinary tree.")] = 7,
    seed: Annotated[int, Option(metavar="N", help="Decides the queries and the held-out rows.")] = 0,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Print rules that imitate a saved classifier, and how often they agree with it."""
    from ..data.errors import counted
    from ..pipeline import Predictor
    from ..pipeline.explaining import extract_rules

    with plain_errors():
        found = extract_rules(
            Predictor.load(folder), data, test=test, max_splits=max_splits, max_conditions=max_conditions, seed=seed,
            tell=note, **reading,
        )  # fmt: skip
    tree = found.tree
    if as_json:
        print(
            json.dumps({"fidelity": found.fidelity, "rows": found.rows, "splits": tree.splits, "tree": tree.as_data()})
        )
        return
    splits = counted(tree.splits, "split")
    print(f"{tree}\n\nFidelity: {found.fidelity:.1%} of {found.rows:,} held-out rows, with {splits}")

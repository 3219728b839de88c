"""`rushlight diagnose`."""

import json
from typing import Annotated, Any

from typer import Option

from .common import AsJson, Data, plain_errors, score
from .options import DATA, MODEL, READING, with_options


@with_options(DATA, MODEL, READING)
def diagnose(
    data: Data,
    repeats: Annotated[int, Option(metavar="N", help="Bootstrap samples to measure the variance over.")] = 8,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Print a learning curve and the error's bias and variance: whether more rows would help, or another model."""
    import warnings

    from ..pipeline.selection.diagnosis import bias_variance, learning_curve

    with plain_errors():
        parts = bias_variance(data, repeats=repeats, progress=True, **options)
        with warnings.catch_warnings(action="ignore"):  # the notes on the data have been printed once
            curve = learning_curve(data, **options)
    if as_json:
        print(json.dumps({"learning_curve": curve, "bias_variance": parts}))
        return
    print(f"{'rows':>10}{'training':>12}{'held out':>12}   ({curve['metric'].replace('rmse', 'RMSE')})")
    for rows, *scores in zip(curve["rows"], curve["training"], curve["held_out"]):
        print(f"{rows:>10,}" + "".join(f"{score(curve['metric'], value):>12}" for value in scores))
    share = parts["variance"] / (parts["error"] or 1)
    print(f"\nMean squared error {parts['error']:.4g}: {1 - share:.0%} is bias and noise, and {share:.0%} is variance.")
    print("More rows, --bag or stronger penalties lower variance; better columns or a larger model lower bias.")

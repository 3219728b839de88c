"""`rushlight predict`."""

import csv
import io
import sys
from typing import Annotated

from typer import Argument

from .common import Data, DecimalOption, HeaderOption, plain_errors, tell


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

    with plain_errors():
        predictor = Predictor.load(folder)
        source = sources.read(data, "test", TableOptions(header, decimal and decimal.value))
        for note in source.notes:
            tell(f"Note: {note}")
        predictions = predictor.predict(source)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, so that every label can be written
        csv.writer(sys.stdout, lineterminator="\n").writerows([cell] for cell in ("prediction", *predictions))

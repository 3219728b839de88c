"""`rushlight export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .common import RunFolder, plain_errors


def export(
    folder: RunFolder,
    out: Annotated[str | None, Option(metavar="FILE", help="The file to write.", show_default="DIR/model.onnx")] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a saved model as ONNX, with its preprocessing, for any number of rows."""
    from ..data.errors import DataError, listing
    from ..pipeline.folders import EXPORT

    path = Path(folder, EXPORT) if out is None else Path(out)
    with plain_errors():
        if path.exists() and not force:
            raise DataError(f"{path} exists; choose another --out, or replace it with --force")
        from ..pipeline.exporting import export_run

        graph = export_run(folder, path).graph
    print(f"Saved {path}")
    print("Inputs:", listing([value.name for value in graph.input], 20))
    print("Outputs:", listing([value.name for value in graph.output]))

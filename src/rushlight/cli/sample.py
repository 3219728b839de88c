"""`rushlight sample`."""

from typing import Annotated

from typer import Option

from .common import RunFolder, plain_errors


def sample(
    folder: RunFolder,
    out: Annotated[str | None, Option(metavar="FILE", help="A PNG file.", show_default="DIR/samples.png")] = None,
    count: Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many pictures.")] = 100,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Another seed gives other pictures.")] = 0,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a sheet of new pictures, made by a model that was trained with --model gan or vae."""
    from ..pipeline.unlabelled.sheet import write_sheet

    with plain_errors():
        path = write_sheet(folder, out, count, seed, force)
    print(f"Wrote {count:,} picture{'s' * (count > 1)} to {path}")

"""`rushlight run`."""

import os
from typing import Annotated

from typer import Argument

from .common import tell


def run(
    script: Annotated[str, Argument(help="A Python script written for PyTorch.")],
    arguments: Annotated[list[str] | None, Argument(help="Passed on to the script.")] = None,
) -> None:
    """Run SCRIPT unedited, with `torch` and `torchvision` meaning Rushlight."""
    from ..compat import run_script

    if not os.path.exists(script):
        tell(f"Error: {script} does not exist")
        raise SystemExit(2)
    run_script(script, arguments or [])

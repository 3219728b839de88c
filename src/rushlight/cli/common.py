"""The options that several commands share, and how each of them speaks."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

RunFolder = Annotated[str, Argument(help="A folder that `rushlight train` wrote.")]
Decimal = StrEnum("Decimal", {"point": ".", "comma": ","})
Data = Annotated[str, Argument(help="A CSV file of numbers, a folder of MNIST's idx files, or 'digits'.")]
HeaderOption = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first line holds names.", show_default="detect")
]
DecimalOption = Annotated[Decimal | None, Option(help="A table's decimal mark.", show_default="detect")]


def tell(line: str) -> None:
    print(line, file=sys.stderr)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with one line, not a traceback, where the cause is the user's data or machine."""
    from ..data.errors import DataError

    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, as in `| head`; typer exits quietly
    except (DataError, FloatingPointError, MemoryError, OSError) as error:
        tell(f"Error: {str(error) or 'out of memory'}")
        raise typer.Exit(1) from None

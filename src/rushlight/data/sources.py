"""From what a user names to the reader for it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from .digits import read_digits
from .errors import DataError
from .images import Images, find_images, is_images_file, read_images
from .table import Table, TableOptions, read_table

Source = Table | Images
Location = str | os.PathLike[str]
EMBEDDED = "digits"


def read(location: Location, part: Literal["train", "test"], options: TableOptions) -> Source:
    """The data at `location`. Of a folder that has both parts, this reads `part`."""
    path = Path(location)
    if location == EMBEDDED:
        return read_digits()
    if path.is_dir():
        files = find_images(path)
        return read_images(files.get(part) or next(iter(files.values())))
    if not path.exists():
        raise DataError(f"{path} does not exist; name a CSV file, a folder of idx files, or {EMBEDDED!r}")
    return read_images(path) if is_images_file(path) else read_table(path, options)


def has_own_test_set(location: Location) -> bool:
    return location != EMBEDDED and Path(location).is_dir() and len(find_images(Path(location))) > 1

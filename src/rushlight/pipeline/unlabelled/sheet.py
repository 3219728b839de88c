"""A sheet of new pictures, as a file."""

from __future__ import annotations

import io
import math
from pathlib import Path

from ...data.errors import DataError
from ...serialization.atomic import write_atomically
from ...tensors import tensor
from ...vision.utils import save_image
from .describer import Describer

SHEET = "samples.png"


def write_sheet(folder: str, out: str | None, count: int, seed: int, force: bool) -> Path:
    describer, path = Describer.load(folder), Path(folder, SHEET) if out is None else Path(out)
    if path.suffix.lower() != ".png" or path.is_dir():
        raise DataError(f"--out names a file that ends in .png, and {path} is not one")
    if path.exists() and not force:
        raise DataError(f"{path} exists; choose another --out, or replace it with --force")
    if not path.parent.is_dir():
        raise DataError(f"cannot write {path}: the folder {path.parent} does not exist")
    pictures = tensor(describer.sample(count, seed))
    if pictures.shape[1] not in (1, 3):  # they are not colours, so their mean is shown
        pictures = pictures.mean(1, keepdim=True)
    save_image(pictures, content := io.BytesIO(), "PNG", nrow=math.ceil(math.sqrt(count)))
    write_atomically(path, content.getvalue())
    return path

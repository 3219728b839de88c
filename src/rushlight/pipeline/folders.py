"""The run folder: which files are ours, and replacing them so that a failure loses nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..data.errors import DataError
from ..serialization.atomic import write_atomically

DESCRIPTION, WEIGHTS, REPORT = "run.json", "weights.safetensors", "report.html"
EXPORT, TRIALS = "model.onnx", "trials.log"
CHECKPOINT = "checkpoint-{}-{}.safetensors"


def default_folder(data: Any, resume: bool) -> Path:
    """The first free one of runs/NAME, runs/NAME-2 and so on; or with `resume`, the last unfinished one."""
    name = Path(os.path.abspath(data)).name.lstrip(".").partition(".")[0] or "run"
    unfinished = None
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        if not folder.exists():
            break
        is_searching = (folder / TRIALS).exists() and not (folder / DESCRIPTION).exists()
        unfinished = folder if checkpoints(folder) or is_searching else unfinished
    return unfinished if resume and unfinished else folder


def checkpoint(folder: Path, model: int, member: int) -> Path:
    """Where `fit` saves one network until the whole job is done."""
    return folder / CHECKPOINT.format(f"model{model}", member)


def checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob(CHECKPOINT.format("model[0-9]*", "[0-9]*")))


def check_free(folder: Path, force: bool, resume: bool = False) -> None:
    """Raise unless a run can be saved here. Call it before training, so that no work is lost."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DataError(f"cannot save the run in {folder}: {nearest} is not a folder that can be written to")
    for name in (DESCRIPTION, WEIGHTS, REPORT):
        if (folder / name).is_dir():
            raise DataError(f"cannot save the run in {folder}: {folder / name} is a folder")
        if (folder / name).exists() and not force:
            what = "a run" if name == DESCRIPTION else f"a file {name}"
            raise DataError(f"{folder} already holds {what}; choose another --out, or replace it with --force")
    if checkpoints(folder) and not (resume or force):
        raise DataError(f"{folder} holds an unfinished run; carry on with --resume, or start again with --force")


def remove_checkpoints(folder: Path) -> None:
    for path in checkpoints(folder):
        path.unlink()


@contextmanager
def tidied(folder: Path) -> Iterator[None]:
    """If the work within fails, remove the folders on the way to this one that it made and left empty."""
    absent = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        yield
    except BaseException:
        for path in absent:
            with suppress(OSError):
                path.rmdir()
        raise


def write_run(folder: Path, files: dict[str, bytes]) -> None:
    """Write every file under another name first, so that a full disk leaves an earlier run whole."""
    folder.mkdir(parents=True, exist_ok=True)
    staged = {name: folder / f".{name}.new" for name in files}
    try:
        for name, content in files.items():
            write_atomically(staged[name], content)
        if REPORT not in files:
            (folder / REPORT).unlink(missing_ok=True)  # it would describe the model that is being replaced
        for name, path in staged.items():
            path.replace(folder / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)

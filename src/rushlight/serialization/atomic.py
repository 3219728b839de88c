"""Writing a file so that a crash or a full disk leaves the previous one whole."""

from __future__ import annotations

import os
import stat
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    given = Path(path)
    if given.exists() and not given.is_file():  # a device or a pipe must not be replaced, and a folder cannot be
        given.write_bytes(content)
        return
    target = given.resolve()  # write through a symbolic link, not over it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {given}: the folder {target.parent} does not exist")
    temporary = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)

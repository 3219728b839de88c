"""Finding a data set's files, or fetching them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def places(root: str, inside_root: Sequence[str], shared_name: str) -> list[Path]:
    """The folders to search, in order: those in the script's own root, then the one under `RUSHLIGHT_DATA`."""
    shared = os.environ.get("RUSHLIGHT_DATA")
    return [Path(root, name) for name in inside_root] + ([Path(shared, shared_name)] if shared else [])


def first_file(folders: Iterable[Path], *names: str) -> Path | None:
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def not_found(what: str, folders: Iterable[Path]) -> RuntimeError:
    return RuntimeError(
        f"{what} is not in {' or '.join(map(str, folders))}; pass download=True, or set RUSHLIGHT_DATA to the "
        "folder that holds your data sets"
    )


def fetch(urls: Sequence[str], md5: str, target: Path) -> Path:
    """Download from the first of `urls` that gives a file with this checksum. No other file is left at `target`."""
    import pooch

    failures = []
    for url in urls:
        try:
            return Path(pooch.retrieve(url, f"md5:{md5}", target.name, target.parent))
        except (OSError, ValueError) as error:
            failures.append(f"{url}: {error}")
    raise RuntimeError(f"could not download {target.name}; put a copy at {target}. " + "; ".join(failures))

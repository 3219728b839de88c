"""Finding the pictures in a folder, and their classes in the names of its folders or of its files."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .errors import DataError

# The last four cannot be decoded. They count as pictures, so that they are refused by name and not left out.
SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
    | {".avif", ".heic", ".heif", ".jxl"}
)
MOST_FILES = 2_000_000
_NAMED = re.compile(r"(?P<label>.+)_image_\d+", re.IGNORECASE)
_CLUTTER = frozenset({"__macosx", "@eadir", "desktop.ini", "thumbs.db"})  # what systems leave in folders


@dataclass
class PictureFiles:
    paths: list[Path]
    labels: list[str] | None
    notes: list[str]
    why_unlabelled: str = ""


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name, without hidden files and what systems leave there."""
    with os.scandir(folder) as found:
        visible = [entry for entry in found if entry.name[0] != "." and entry.name.lower() not in _CLUTTER]
    return sorted(visible, key=lambda entry: entry.name)


def find_pictures(location: Path) -> PictureFiles:
    """One picture, or all those under a folder."""
    if not location.is_dir():
        return _labelled([location], location.parent, [])
    paths: list[Path] = []
    others: list[Path] = []
    for count, path in enumerate(_files(location, frozenset()), 1):
        if count > MOST_FILES:
            raise DataError(f"{location} has more than {MOST_FILES:,} files, which is the limit")
        (paths if is_picture(path) else others).append(path)
    notes = []
    if others:
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        notes.append(f"{location}: left out what is not a picture: {others[0].relative_to(location)}{more}")
    return _labelled(paths, location, notes)


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real not in above:  # a link may lead back up
        for entry in entries(folder):
            if entry.is_dir():
                yield from _files(folder / entry.name, above | {real})
            else:
                yield folder / entry.name


def _labelled(paths: list[Path], root: Path, notes: list[str]) -> PictureFiles:
    """Several folders are classes. In one folder the files' names may give the classes, and else its own name does."""
    routes = [path.parts[len(root.parts) : -1] for path in paths]
    while routes and all(len(route) > 1 and route[0] == routes[0][0] for route in routes):
        routes = [route[1:] for route in routes]  # an archive often unpacks into a folder of its own
    folders = {route[:1] for route in routes}
    names = [_NAMED.fullmatch(path.stem) for path in paths]
    if all(names) and (len(folders) == 1 or () in folders):
        labels = [name["label"] for name in names if name]
    elif () not in folders:
        labels = [route[0] for route in routes]
    else:
        odd = next((path for path, route, name in zip(paths, routes, names) if not route and not name), None)
        odd = odd or next(path for path, route in zip(paths, routes) if not route)
        reason = f"{odd.name} is neither in a folder named after its class nor named <class>_image_NNNN{odd.suffix}"
        return PictureFiles(paths, None, notes, reason)
    # macOS stores accents apart from their letters, and other systems do not.
    return PictureFiles(paths, [unicodedata.normalize("NFC", label) for label in labels], notes)

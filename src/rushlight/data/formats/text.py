"""From a file's bytes, plain or gzipped, to its lines."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from ..errors import DataError, first_line
from ..limits import LONGEST_LINE

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_BLOCK = 1 << 16


@dataclass
class File:
    name: str  # as the user gave it
    path: Path
    given_encoding: str | None = None

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> BinaryIO:
        with self.path.open("rb") as stream:
            is_gzip = stream.read(2) == b"\x1f\x8b"
        return cast(BinaryIO, gzip.open(self.path)) if is_gzip else self.path.open("rb")

    def open_text(self) -> TextIO:
        """Without a byte-order mark, and with every line ended by a line feed."""
        is_utf8 = self.encoding.lower().replace("-", "").replace("_", "") == "utf8"
        return io.TextIOWrapper(self.open(), "utf-8-sig" if is_utf8 else self.encoding)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, by which the format and the delimiter are judged."""
        with self.open_text() as stream:
            text = stream.read(_BLOCK)
            while text.count("\n") < 5 and len(text) <= LONGEST_LINE and (more := stream.read(len(text))):
                text += more
            text += stream.readline(LONGEST_LINE)
        lines = text.split("\n")
        if 10 * text.count("\0") > len(text):
            raise self.not_text()
        for i in [i for i, line in enumerate(lines, 1) if "\0" in line][:1]:
            raise DataError(f"{self.name}, line {i}: it has a NUL byte, so the file is not plain text; save it as CSV")
        if max(map(len, lines)) > LONGEST_LINE:
            raise DataError(f"{self.name} has a line of more than {LONGEST_LINE:,} characters, which is the limit")
        return lines

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        sample = self._first_block_beyond_ascii()
        if not sample:
            return "UTF-8"
        from charset_normalizer import from_bytes

        # Left to choose among all encodings, it reads Muñoz as Muńoz.
        matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=1.0, preemptive_behaviour=False)
        # A table has too little prose to rank them by, and hardly any text is valid UTF-8 by chance.
        possible = {name for match in matches for name in match.could_be_from_charset}
        for name in _ENCODINGS:
            if name in possible:
                return _ENCODINGS[name]
        raise self.not_text()

    def not_text(self) -> DataError:
        tried = self.given_encoding or "UTF-8, UTF-16 or Windows-1252"
        return DataError(f"{self.name} is not text in {tried}; name its encoding with --encoding, or save it as UTF-8")

    def undecodable(self) -> DataError:
        """The error for a file that starts in its encoding and does not keep to it."""
        with self.open_text() as stream:
            cast(io.TextIOWrapper, stream).reconfigure(errors="replace")
            line = next((i for i, text in enumerate(stream, 1) if "\ufffd" in text), 1)
        return DataError(
            f"{self.name}, line {line}: it is not {self.encoding} text; save the whole file as UTF-8, "
            "or name its encoding with --encoding"
        )

    def _first_block_beyond_ascii(self) -> bytes:
        """Whole lines of it. The first accent may be a million rows down."""
        with self.open() as stream:
            while block := stream.read(_BLOCK):
                if not block.isascii():
                    block += stream.readline(LONGEST_LINE)
                    return block + stream.read(len(block) % 2 if b"\0" in block else 0)  # UTF-16 has pairs of bytes
        return b""


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """A whole text file, plain or gzipped, with every line ended by a line feed."""
    with opened(os.fspath(path), encoding) as file, file.open_text() as stream:
        return stream.read()


@contextmanager
def opened(name: str, encoding: str | None) -> Iterator[File]:
    """Whatever goes wrong with the file's bytes inside this block becomes a `DataError`."""
    try:
        with _on_disk(Path(name)) as path:
            file = File(name, path, encoding)
            try:
                yield file
            except UnicodeEncodeError:
                raise DataError(f"{name} has an escape for half of a character, which is not text") from None
            except UnicodeError:
                raise file.undecodable() from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{name} is not a whole gzip file: {first_line(error)}") from None
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror or first_line(error)}") from None


@contextmanager
def _on_disk(path: Path) -> Iterator[Path]:
    """A pipe can be read only once, and a file's start is read several times."""
    if path.is_file():
        yield path
        return
    with path.open("rb") as pipe, tempfile.TemporaryDirectory() as folder:
        with Path(folder, "table").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield Path(folder, "table")

"""Numbers as people write them: a decimal point or comma, grouped digits, a currency sign, a percentage."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u2009\u202f'\u2019"  # these group digits under either mark
_CURRENCIES = "$\u20ac\u00a3\u00a5\u20b9\u20a9\u20bd"
_MINUS = "\u2212\u2013"


def _pattern(mark: str) -> str:
    sign, currency, space = f"[-+{_MINUS}]", f"[{_CURRENCIES}]", "[ \u00a0\u202f]?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_SPACES}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"(?:(?:\d+|{grouped}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    amount = rf"(?:{currency}{space})?{digits}(?:{space}[{_CURRENCIES}%])?"
    return rf"(?:{sign}?{amount}|{currency}{space}{sign}{digits}|\({amount}\)|{amount}-)"  # accountants: (5) or 5-


def _plain(mark: str) -> dict[int, str | None]:
    """A translation of a number into what `float` reads, but for its percent sign."""
    dropped = dict.fromkeys(_OTHER[mark] + _SPACES + _CURRENCIES + "%)")
    return str.maketrans({**dropped, **dict.fromkeys(_MINUS + "(", "-"), mark: "."})


_NUMBER = {mark: re.compile(_pattern(mark)) for mark in _OTHER}
_PLAIN = {mark: _plain(mark) for mark in _OTHER}
_IN_DOUBT = re.compile(r"^[^\d\n.,]{0,3}[1-9]\d{0,2}[.,]\d{3}[^\d\n.,]{0,3}$", re.MULTILINE)
_ENOUGH = 100  # cells that nearly always prove a decimal point, if there is one
_DIGIT = re.compile(r"\d")
_WITH_UNIT = re.compile(r"(.{0,30}\d)\s?((?:[^\W\d_]|[/\u00b0]){1,7})")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type ASCII
_SURELY_A_POINT = re.compile(r"\.(?!\d{3}$)|^[-+]?(?:0|\d{4,})?\.", re.MULTILINE)


def is_number(cell: str) -> bool:
    """Whether it is a number under either decimal mark."""
    return any(pattern.fullmatch(_narrow(cell)) for pattern in _NUMBER.values())


def _floats(cells: Sequence[str]) -> np.ndarray | None:
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None


def plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    """The quick way, for numbers as a program writes them. None if any is not, or if a point might group thousands."""
    try:
        values = cells.astype(np.float64)
    except ValueError:
        return None
    if (np.strings.find(cells, "_") >= 0).any():  # Python reads 1_0 as 10
        return None
    if _SURELY_A_POINT.search("\n".join(cells[:_ENOUGH].tolist())):
        return values
    pointed = cells[np.strings.find(cells, ".") >= 0].tolist()
    return None if pointed and not _SURELY_A_POINT.search("\n".join(pointed)) else values


def parse_numbers(cells: Sequence[str], mark: str) -> np.ndarray:
    """float64, with NaN for each cell that is not a number."""
    text = "\0".join(cells)
    if _OTHER[mark] not in text and "_" not in text and text.count("\0") == len(cells) - 1:
        values = _floats(text.replace(mark, ".").split("\0"))
        if values is not None:
            return values
    fits = _NUMBER[mark].fullmatch
    return np.array([_value(cell, mark) if fits(cell) else math.nan for cell in map(_narrow, cells)])


def _narrow(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_FULL_WIDTH)


def _value(cell: str, mark: str) -> float:
    plain = cell.translate(_PLAIN[mark])
    value = -float(plain[:-1]) if plain[-1] == "-" else float(plain)
    return value / 100 if "%" in cell else value


def without_unit(cells: Sequence[str]) -> tuple[list[str], str]:
    """Less the unit, as in "12 kg", and that unit, if every cell with a digit has the same one."""
    first = _WITH_UNIT.fullmatch(next((cell for cell in cells if _DIGIT.search(cell)), ""))
    if first and is_number(first[1]) and all(cell.endswith(first[2]) for cell in filter(_DIGIT.search, cells)):
        bare = [cell.removesuffix(first[2]).rstrip() for cell in cells]
        if all(map(is_number, filter(_DIGIT.search, bare))):  # "g" also ends "kg"
            return bare, first[2]
    return list(cells), ""


def proven_marks(cells: Sequence[str]) -> dict[str, str]:
    """Each mark that some cell needs, with that cell: 1.5 is no number with a decimal comma, but 1.500 is."""
    text, proofs = "\n".join(cells), {}
    for mark, other in _OTHER.items():
        if mark in text or re.search(rf"[{other}]\d+[{other}]", text):
            proof = next((c for c in filter(_NUMBER[mark].fullmatch, cells) if not _NUMBER[other].fullmatch(c)), None)
            if proof is not None:
                proofs[mark] = proof
    return proofs


def in_doubt(cells: Sequence[str]) -> list[str]:
    """The cells, such as 1,234, whose value depends on the decimal mark."""
    return list(filter(is_number, _IN_DOUBT.findall("\n".join(cells))))

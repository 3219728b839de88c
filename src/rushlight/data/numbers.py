"""Numbers as people write them: with a decimal point or a decimal comma, and perhaps with grouped digits."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
_OTHER = {".": ",", ",": "."}
_SPACES = " \u202f'\u2019"  # these group digits under either mark
_SIGN = "[-+\u2212]?"


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_SPACES}]\d{{3}})+"
    return rf"{_SIGN}(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"


_NUMBER = {mark: re.compile(_pattern(mark)) for mark in _OTHER}
_PLAIN = {mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(_OTHER[mark] + _SPACES)) for mark in _OTHER}


class AmbiguousNumber(ValueError):
    """The cells do not settle which mark is the decimal one."""


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def is_number(cell: str) -> bool:
    """Whether it is a number under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def parse_numbers(cells: Sequence[str], mark: str) -> np.ndarray:
    """float64, with NaN for each cell that is not a number."""
    if mark == "." and "_" not in "".join(cells):  # Python reads 1_0 as 10
        try:
            return np.array(cells, np.float64)
        except ValueError:
            pass
    pattern, plain = _NUMBER[mark], _PLAIN[mark]
    return np.array([float(cell.translate(plain)) if pattern.fullmatch(cell) else math.nan for cell in cells])


def decimal_mark(columns: Sequence[Sequence[str]], usual: str | None) -> str:
    """The mark that some cell proves: 1.5 is no number with a decimal comma, but 1.500 is.

    With no proof, `usual` stands unless a cell has the other mark.
    """
    text = "\n".join("\n".join(column) for column in columns)

    def first(mark: str, unless: str = "") -> str | None:
        found = mark in text and re.search(rf"^(?=.*[{mark}]){unless}{_pattern(mark)}$", text, re.MULTILINE)
        return found.group() if found else None

    proofs = {mark: cell for mark in _OTHER if (cell := first(mark, f"(?!{_pattern(_OTHER[mark])}$)"))}
    if len(proofs) > 1:
        raise AmbiguousNumber(f"{proofs['.']!r} has a decimal point and {proofs[',']!r} a decimal comma")
    if proofs:
        return next(iter(proofs))
    for mark in _OTHER:
        if mark != usual and (cell := first(mark)):
            raise AmbiguousNumber(f"the {mark!r} in {cell!r} may be a decimal mark or may group thousands")
    return "."

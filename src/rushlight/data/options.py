"""What a user can say about a table that its file leaves in doubt."""

from __future__ import annotations

import codecs
from dataclasses import dataclass

from .errors import DataError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class TableOptions:
    """None means that it is worked out from the file."""

    encoding: str | None = None
    delimiter: str | None = None  # a space stands for any run of spaces and tabs
    decimal: str | None = None
    date_format: str | None = None  # strptime's codes, or an order: "dmy", "mdy" or "ymd"
    header: bool | None = None
    header_row: int | None = None  # a line number, from 1
    sheet: str | int | None = None  # a name, or a position from 1
    quote: str | None = None  # a character, or "none"
    missing: tuple[str, ...] | None = None  # in place of the usual spellings; an empty cell is always missing
    keep_case: bool = False  # whether "Aa" and "aa" are different categories
    comments: tuple[str, ...] = ()  # in delimited text, a line that starts with one of these counts as blank
    expected: tuple[str, ...] | None = None  # the training file's columns, by which a header is recognised

    def __post_init__(self) -> None:
        object.__setattr__(self, "comments", tuple(self.comments))  # from JSON, it is a list
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter))
            if len(self.delimiter) != 1 or self.delimiter in ("\r", "\n", self.quote or '"'):
                raise DataError(f"--delimiter is one character, 'tab' or 'space', not {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"--decimal is '.' or ',', not {self.decimal!r}")
        if self.quote not in (None, "none", '"', "'"):
            raise DataError(f"--quote is a single or a double quotation mark, or 'none', not {self.quote!r}")
        if self.header_row is not None and (self.header_row < 1 or self.header is False):
            raise DataError("--header-row is a line number from 1, and does not go with --no-header")
        if self.date_format not in (None, "dmy", "mdy", "ymd") and "%" not in str(self.date_format):
            raise DataError(f"--date-format is dmy, mdy, ymd or codes such as %d/%m/%y, not {self.date_format!r}")
        try:
            codecs.encode("", self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except (AttributeError, LookupError, TypeError):
            raise DataError(f"--encoding {self.encoding!r} is not known; try utf-8, cp1252 or shift_jis") from None

"""The error for input that cannot be used, and the wording that its messages share."""

from collections.abc import Sequence


class DataError(ValueError):
    """Something is wrong with a user's file or settings. The message is one line, and names the cause."""


def quoted(cell: str, most: int = 40) -> str:
    return repr(cell if len(cell) <= most else cell[:most] + "...")


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_line(error: BaseException) -> str:
    """What a library said, cut to fit in one of our messages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]

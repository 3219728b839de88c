"""The error for input that cannot be used."""


class DataError(ValueError):
    """Something is wrong with a user's file or settings. The message is one line, and names the cause."""

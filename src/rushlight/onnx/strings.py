"""Strings at the edges of an exported model, which tensors cannot hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .builder import Builder

ML_DOMAIN = "ai.onnx.ml"


class Categories:
    """Stands in `args` for an input of strings, of shape (batch,). The model gets each one's number, as int64.

    That is its position in `values`, or what `values` maps it to, and `unknown` for any other string.
    """

    def __init__(self, values: Sequence[str] | Mapping[str, int], unknown: int = -1) -> None:
        self.numbers = dict(values) if isinstance(values, Mapping) else {value: i for i, value in enumerate(values)}
        self.unknown = unknown
        if len(self.numbers) < len(values) or not all(isinstance(value, str) for value in values):
            raise ValueError("categories must be strings, each named once")

    def encode(self, b: Builder, strings: str) -> str:
        keys, numbers = zip(*(self.numbers or {"": self.unknown}).items())
        table = {"keys_strings": keys, "values_int64s": list(map(int, numbers)), "default_int64": self.unknown}
        return b.op("LabelEncoder", strings, domain=ML_DOMAIN, **table)


def decode(b: Builder, numbers: str, labels: Sequence[str]) -> str:
    table = {"keys_int64s": range(len(labels)), "values_strings": list(map(str, labels)), "default_string": ""}
    return b.op("LabelEncoder", numbers, domain=ML_DOMAIN, **table)

"""Every source of random numbers that a model, a sampler or a transform is likely to use, as one state."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..tensors import Generator, default_generator


class Randomness:
    def __init__(self, generators: Iterable[Generator]) -> None:
        self.generators = [default_generator, *generators]

    def state_dict(self) -> dict[str, Any]:
        version, words, spare = random.getstate()
        return {
            "rushlight": [generator.get_state() for generator in self.generators],
            "numpy": np.random.get_state(legacy=False),
            "python": (version, np.array(words, np.uint32), spare),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for generator, state in zip(self.generators, saved["rushlight"]):
            generator.set_state(state)
        np.random.set_state(saved["numpy"])
        version, words, spare = saved["python"]
        random.setstate((version, tuple(words.tolist()), spare))

    @contextmanager
    def rewound(self, earlier: dict[str, Any]) -> Iterator[None]:
        """Within this context, the draws that followed an `earlier` state come again."""
        now = self.state_dict()
        self.load_state_dict(earlier)
        try:
            yield
        finally:
            self.load_state_dict(now)

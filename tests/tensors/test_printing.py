"""Tensors print as PyTorch's do."""

import numpy as np
import pytest

import rushlight as rl

RNG = np.random.default_rng(0)
ARRAYS = [
    *(
        RNG.normal(size=shape).astype(np.float32)
        for shape in [(), (3,), (30,), (2, 2, 3), (2000,), (40, 50), (9, 9, 20)]
    ),
    *(np.array(x, np.float32) for x in ([1, 20, 0], [1e-6, 1], [1e9, 3], [np.nan, 1.5, -np.inf], [np.nan, 2], [0, 0])),
    *(np.zeros(shape, dtype) for shape in [(0,), (0, 3)] for dtype in (np.float32, np.int64)),
    np.array([[1, -200], [3, 4]]),
    np.array([True, False]),
    np.arange(5, dtype=np.uint8),
    RNG.normal(size=(2, 7)),
    RNG.normal(size=8),
]


@pytest.mark.parametrize("options", [{}, {"precision": 2, "linewidth": 40, "sci_mode": False}, {"profile": "short"}])
def test_same_text_as_pytorch(options):
    def texts(t):
        t.set_printoptions(**options)
        try:
            tensors = [*map(t.tensor, ARRAYS), t.ones(2, requires_grad=True), t.ones(2, requires_grad=True) * 2]
            return [repr(x).replace("\n", " \n").split(f"dtype={t.__name__}") for x in tensors]
        finally:
            t.set_printoptions(profile="default")

    for ours, theirs in zip(texts(rl), texts(pytest.importorskip("torch"))):
        assert [part.rstrip() for part in ours] == [part.rstrip() for part in theirs]


def test_one_number_formats_as_a_number():
    assert f"{rl.tensor(2.5) * 2:.2f} {rl.tensor(3)} {rl.tensor([3])}" == "5.00 3 tensor([3])"


def test_printing_inside_a_scan_shows_the_kind():
    seen = []
    rl.scan(lambda carry, x: (carry, seen.append(repr(x))), None, rl.ones(4, 2))
    assert seen == ["tensor(<traced float32[2]>)"]

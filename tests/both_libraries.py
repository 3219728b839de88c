"""Runs one piece of code under Rushlight and under PyTorch, and compares what it returns."""

import numpy as np
import pytest

import rushlight


def sample(library, *shape, seed=0):
    """The same float64 tensor in either library."""
    return library.tensor(np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape)))


def assert_same(ours, theirs):
    """The same nesting of tensors, with the same shapes, types, values and need for gradients."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, tuple | list):
        assert isinstance(ours, tuple) == isinstance(theirs, tuple)
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    elif hasattr(theirs, "requires_grad"):
        assert ours.requires_grad == theirs.requires_grad
        tolerance = 1e-5 if ours.dtype is rushlight.float32 else 1e-9
        np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), tolerance, tolerance, strict=True)
    else:
        assert ours == theirs


def agrees_with_pytorch(code):
    """`code(library)` gives the same in both."""
    expected = code(pytest.importorskip("torch"))
    assert_same(code(rushlight), expected)

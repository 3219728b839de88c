"""Loops that read a value at every turn, and differentiate through a number of turns that keeps changing."""

import numpy as np
import pytest

import rushlight
from rushlight.tensors.engine import settings
from rushlight.tensors.engine.trie import TRIE


@pytest.mark.skipif(settings.BACKEND != "auto", reason="counts tapes, most of which are never worth compiling")
def test_episodes_of_new_lengths_reuse_the_backward_tapes():
    weight = rushlight.tensor([0.3, -0.2], requires_grad=True)

    def episode(length):
        inputs, total, weight.grad = np.linspace(0, 1, length), rushlight.zeros(()), None
        for x in inputs:
            total = total + (weight * x).tanh().sum()
            total.item()
        total.backward()
        expected = (inputs[:, None] / np.cosh(np.outer(inputs, [0.3, -0.2])) ** 2).sum(0)
        assert weight.grad.tolist() == pytest.approx(expected, rel=1e-5)

    for length in range(40, 60):
        episode(length)
    size = TRIE.size
    episode(301)
    assert TRIE.size - size < 301  # uncut, it would add several entries for each turn

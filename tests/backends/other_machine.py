"""Run as a script, on or as another processor: checks native code there, and prints what that processor was."""

import json
import sys

import elementwise_cases
import numpy as np
import random_graphs

import rushlight
from rushlight import nn
from rushlight.backends.cpu.machine import host
from rushlight.tensors.engine.tape import immediately


def gradients():
    rushlight.manual_seed(0)
    image = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1), nn.BatchNorm2d(12), nn.GELU(), nn.AvgPool2d(2), nn.Flatten(2))
    sequence, head = nn.LSTM(25, 19, batch_first=True), nn.Linear(19, 5)
    logits = head(sequence(image(rushlight.randn(16, 3, 10, 10)))[0][:, -1])
    nn.functional.cross_entropy(logits, rushlight.arange(16) % 5).backward()
    return [p.grad.numpy() for model in (image, sequence, head) for p in model.parameters()]


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        random_graphs.check(seed)
        with random_graphs.as_if_large():
            random_graphs.check(1000 + seed, steps=14)
    elementwise_cases.check_floats("float32")
    elementwise_cases.check_integers("int32")
    with rushlight.profile(show=False) as profile:
        native = gradients()
    assert all(tape.compiled for tape in profile.tapes)
    with immediately():
        for ours, expected in zip(native, gradients()):
            np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-6)
    print(json.dumps(host()._asdict()))

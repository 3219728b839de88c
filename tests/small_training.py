"""A training run that depends on its seed alone, and is wide enough to be shared among threads."""

import hashlib

import numpy as np

import rushlight as rl
from rushlight import nn


def fingerprint(tensors):
    return hashlib.sha256(b"".join(x.detach().clone().numpy().tobytes() for x in tensors)).hexdigest()


class Training:
    def __init__(self, seed=0, width=256):
        random = np.random.default_rng(seed)  # not the global generator, which threads share
        self.x = rl.tensor(random.normal(size=(width, width)), dtype=rl.float32)
        self.y = self.x[:, :4].argmax(1)
        self.model = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 4))
        with rl.no_grad():
            for parameter in self.model.parameters():
                parameter.copy_(rl.tensor(random.normal(size=parameter.shape) / width))
        self.optimizer = rl.optim.Adam(self.model.parameters(), 0.003)
        rl.flush()

    def loss(self):
        return nn.functional.cross_entropy(self.model(self.x), self.y)

    def step(self):
        self.optimizer.zero_grad()
        loss = self.loss()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def train(self, steps=10):
        """The first and last losses, and the bits of the weights."""
        losses = [self.step() for _ in range(steps)]
        return [losses[0], losses[-1], fingerprint(self.model.parameters())]

    @classmethod
    def resume_inherited(cls):
        """In a forked child, go on with the training and the pending loss that the parent left in `inherited`."""
        training, pending = cls.inherited
        return [pending.item(), *training.train()]


def train(seed=0, steps=10, width=256):
    return Training(seed, width).train(steps)

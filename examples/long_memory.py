"""The adding problem (Hochreiter and Schmidhuber, 1997): an LSTM remembers over 100 steps, and a plain RNN does not.

A sequence holds random numbers from 0 to 1. One in its first half and one in its second are marked, and the answer,
due at the end, is their sum. Always answering 1 has a mean squared error of 1/6. In a plain RNN the gradient shrinks
at each step back in time, so it never learns that the marks matter. An LSTM's cell carries it back nearly whole.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim

lesson = Lesson(__doc__)
lesson.add_argument("--length", type=lesson.count, help="of the sequences (default: 100, or 40 with --quick)")
options = lesson.start()
length = max(2, options.length or (40 if options.quick else 100))
steps, hidden = 1000 if options.quick else 3000, 32


def sequences(count):
    """(length, count, 2): each step's number and its mark. And (count,): the sums."""
    numbers, time = torch.rand(length, count), torch.arange(length)[:, None]
    marks = (time == torch.randint(length // 2, (count,))) | (time == torch.randint(length // 2, length, (count,)))
    return torch.stack([numbers, marks.float()], 2), (numbers * marks).sum(0)


class Adder(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.recurrent, self.output = layer(2, hidden), nn.Linear(hidden, 1)
        if layer is nn.LSTM:  # the second of its four gates is the forget gate: start by forgetting little
            nn.init.constant_(self.recurrent.bias_ih_l0[hidden : 2 * hidden], 3)

    def forward(self, x):
        return self.output(self.recurrent(x)[0][-1])[:, 0]


def reach(model):
    """How much the input at each time moves the answer."""
    x = sequences(32)[0].requires_grad_()
    return torch.autograd.grad(model(x).sum(), x)[0].abs().mean((1, 2))


def train(model):
    optimizer, losses = optim.Adam(model.parameters(), lr=0.01), []
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        x, sums = sequences(32)
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), sums)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return torch.tensor(losses)


test_x, test_sums = sequences(1000)
errors = {}
with lesson.plot(1, 2, panel=(4.2, 3.0)) as (left, right):
    for layer in (nn.RNN, nn.LSTM):
        name, model = layer.__name__, Adder(layer)
        left.semilogy(range(length - 1, -1, -1), reach(model), label=name)
        right.semilogy(range(25, steps + 1, 25), train(model).reshape(-1, 25).mean(1), label=name)
        with torch.no_grad():
            errors[name] = nn.functional.mse_loss(model(test_x), test_sums).item()
        print(f"{name:4} at length {length}: mean squared error {errors[name]:.4f} (always answering 1: {1 / 6:.4f})")
    left.set(title="The gradient before training", xlabel="steps back in time", ylim=(1e-20, 1))
    right.axhline(1 / 6, color="black", linestyle=":", label="always answering 1")
    right.set(title=f"The adding problem at length {length}", xlabel="step", ylabel="mean squared error")
    right.legend()

lesson.finish(lstm_error=errors["LSTM"], rnn_error=errors["RNN"], guessing_error=1 / 6)

"""Time `fit` on a convolutional network under mpiexec, with one thread for each rank, against one rank.

    python benchmarks/ranks.py                 one rank and two
    python benchmarks/ranks.py --ranks 1 2 4

All see the same global batches, so the losses agree. The first epoch compiles and is not counted; the time is the
median of the others. Needs mpi4py and mpiexec.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time

import numpy as np

import rushlight
from rushlight import nn, optim
from rushlight.training import world

STEPS, EPOCHS = 8, 8


def convnet():
    """For 32 x 32 colour images, with 356,810 parameters."""
    layers = []
    for inputs, outputs in (3, 32), (32, 64), (64, 128):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(2048, 128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 10))


def train(batch_size):
    rushlight.set_num_threads(1)
    rushlight.manual_seed(0)
    model, times = convnet(), []
    x = np.random.default_rng(0).standard_normal((STEPS * batch_size, 3, 32, 32), np.float32)
    history = rushlight.fit(
        model, (x, x[:, 0, 0, :10].argmax(1)), loss=nn.CrossEntropyLoss(), batch_size=batch_size, epochs=EPOCHS,
        optimizer=optim.SGD(model.parameters(), 0.01, 0.9), on_epoch=lambda _: times.append(time.perf_counter()),
        progress=False,
    )  # fmt: skip
    if world().leads:
        print(json.dumps([statistics.median(np.diff(times)) / STEPS, history["loss"][-1]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--batch-size", type=int, default=128, help="of the global batch")
    parser.add_argument("--rank", action="store_true", help="be one rank of a job that is already launched")
    args = parser.parse_args()
    if args.rank:
        train(args.batch_size)
        return
    print(f"{'ranks':>5}{'ms a step':>12}{'speed-up':>10}{'last loss':>12}")
    first = None
    for count in args.ranks:
        script = [sys.executable, __file__, "--rank", f"--batch-size={args.batch_size}"]
        seconds, loss = json.loads(subprocess.check_output(["mpiexec", "-n", str(count), *script]))
        first = first or seconds
        print(f"{count:5}{seconds * 1e3:12.2f}{first / seconds:9.2f}x{loss:12.6f}", flush=True)


if __name__ == "__main__":
    main()

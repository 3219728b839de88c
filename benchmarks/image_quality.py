"""The accuracy and the time of `rushlight train` on images, beside a small network in PyTorch, as whole processes.

    python benchmarks/image_quality.py DATA... [--seeds 0 1 2] [--epochs N] [--peer]

Each DATA has its own test part, as shavlik-lab3, cifar10 and Fashion-MNIST do. Run it twice to time a warm kernel
cache. The peer reads the images with Rushlight's reader, at up to 32 pixels a side.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER_IMAGES, PEER_MOST_EPOCHS = 200_000, 60  # the peer stops when it has seen either


def pytorch_job(data, seed):
    """Convolutions of 32, 64 and 128 channels with batch normalisation; flips and shifts, AdamW and one cycle."""
    import numpy as np
    import torch
    from torch import nn

    from rushlight.data.image_sources import read_images

    training = read_images(data, longest_side=32)
    test, classes = read_images(data, "test", training.pixels.shape[1:]), np.unique(training.labels)
    (x, y), (test_x, test_y) = (
        (torch.tensor(part.pixels).float().sub_(120).div_(64), torch.tensor(classes.searchsorted(part.labels)))
        for part in (training, test)
    )
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    depth, height, width = x.shape[1:]
    layers = []
    for before, after in ((depth, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * (height // 8) * (width // 8), len(classes)))
    model.to(memory_format=torch.channels_last)
    epochs, batch = min(PEER_MOST_EPOCHS, max(1, PEER_IMAGES // len(x))), 128 if len(x) > 8192 else 32
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, epochs * -(-len(x) // batch))
    padded = nn.functional.pad(x, (2, 2, 2, 2), "reflect")
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            top, left = torch.randint(5, (2,)).tolist()
            images = padded[rows, :, top : top + height, left : left + width]
            images = torch.where(torch.rand(len(rows), 1, 1, 1) < 0.5, images.flip(3), images)
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), y[rows], label_smoothing=0.1).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        predictions = torch.cat([model.eval()(images).argmax(1) for images in test_x.split(250)])
    print(json.dumps({"test": {"accuracy": (predictions == test_y).double().mean().item()}}))


def timed(*arguments):
    """Seconds and test accuracy."""
    began = time.perf_counter()
    output = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if output.returncode:
        raise SystemExit(output.stderr)
    return time.perf_counter() - began, json.loads(output.stdout)["test"]["accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--epochs", help="for Rushlight, in place of its default")
    parser.add_argument("--peer", action="store_true", help="run the PyTorch job too")
    parser.add_argument("--pytorch-job", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.pytorch_job:
        return pytorch_job(args.data[0], args.seeds[0])

    def rushlight(data, seed):
        with tempfile.TemporaryDirectory() as scratch:
            options = [
                "--seed",
                seed,
                "--out",
                os.path.join(scratch, "run"),
                *["--epochs", args.epochs] * bool(args.epochs),
            ]
            return timed("-m", "rushlight.cli", "train", data, "--json", *options)

    def torch(data, seed):
        return timed(__file__, data, "--pytorch-job", "--seeds", seed)

    for data in args.data:
        for contender in (rushlight, torch)[: 1 + args.peer]:
            seconds, accuracies = zip(*(contender(data, seed) for seed in args.seeds))
            each = " ".join(f"{accuracy:.2%}" for accuracy in accuracies)
            means = f"{statistics.mean(seconds):7.1f} s  {statistics.mean(accuracies):.2%}"
            print(f"{data.name:16}{contender.__name__:10}{means}  ({each})", flush=True)


if __name__ == "__main__":
    main()

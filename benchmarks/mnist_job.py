"""Time `rushlight train` on MNIST against the same job written for PyTorch, each as a whole process.

    python benchmarks/mnist_job.py MNIST_FOLDER [--seeds 3] [--cold]

Both read the gzipped idx files, train, score the official test set and save their weights; neither writes a report.
Rushlight first runs once untimed to fill its kernel cache, unless `--cold` gives every run an empty one.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EPOCHS, BATCH = 3, 128


def pytorch_job(folder, seed, out):
    """Two 5x5 convolutions of 8 and 16 channels, 128 hidden units, AdamW and one cycle, at PyTorch's best."""
    import numpy as np
    import torch
    from torch import nn

    def read(name, header):
        return torch.tensor(
            np.frombuffer(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes()), "u1", -1, header)
        )

    def part(name):
        images = read(f"{name}-images-idx3", 16).view(-1, 1, 28, 28).float().sub_(33.3).div_(78.6)
        return images, read(f"{name}-labels-idx1", 8).long()

    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    (x, y), (test_x, test_y) = part("train"), part("t10k")
    model = nn.Sequential(
        nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10),
    ).to(memory_format=torch.channels_last)  # fmt: skip
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, EPOCHS * -(-len(x) // BATCH))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(x)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        predictions = torch.cat([model(batch).argmax(1) for batch in test_x.split(500)])
    torch.save(model.state_dict(), out)
    print(json.dumps({"test": {"accuracy": (predictions == test_y).double().mean().item()}}))


def timed(contender, folder, seed, cache):
    """Seconds and test accuracy."""
    ours = ["-m", "rushlight.cli", "train", "--json", "--no-report"]
    start = ours if contender == "rushlight" else [__file__, "--pytorch-job"]
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, *start, str(folder), "--seed", str(seed), "--out", os.path.join(scratch, "run")]
        environment = os.environ | {"RUSHLIGHT_CACHE": cache or os.path.join(scratch, "kernels")}
        began = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        seconds = time.perf_counter() - began
    if result.returncode:
        raise SystemExit(f"{contender} failed:\n{result.stderr}")
    return seconds, json.loads(result.stdout)["test"]["accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="run seeds 0 to this, less one")
    parser.add_argument("--cold", action="store_true", help="give each Rushlight run an empty kernel cache")
    for hidden in ("--seed", "--out"):
        parser.add_argument(hidden, help=argparse.SUPPRESS)
    parser.add_argument("--pytorch-job", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.pytorch_job:
        return pytorch_job(args.folder, int(args.seed), args.out)

    results = {"rushlight": [], "torch": []}
    with tempfile.TemporaryDirectory() as cache:
        if not args.cold:
            timed("rushlight", args.folder, 0, cache)
        for seed in range(args.seeds):
            for contender, runs in results.items():
                runs.append(timed(contender, args.folder, seed, None if args.cold else cache))
                print(f"seed {seed}  {contender:10}{runs[-1][0]:6.2f} s  {runs[-1][1]:.2%}", flush=True)
    means = {contender: [statistics.mean(column) for column in zip(*runs)] for contender, runs in results.items()}
    for contender, (seconds, accuracy) in means.items():
        print(f"mean    {contender:10}{seconds:6.2f} s  {accuracy:.2%}")
    print(f"Rushlight takes {means['rushlight'][0] / means['torch'][0]:.2f} of PyTorch's time")


if __name__ == "__main__":
    main()

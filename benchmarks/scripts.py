"""Runs the scripts of examples/scripts, unedited, under PyTorch and under Rushlight, and times the whole processes.

    RUSHLIGHT_DATA=folder python benchmarks/scripts.py [NAME ...] [--repeats 3] [--json results.json]

Rushlight's first run of a script starts from an empty kernel cache, and its later runs use what that one compiled.
Run number n has the seed n under both libraries, whose random numbers differ: compare qualities across runs.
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
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parents[1] / "examples" / "scripts"


class Script(NamedTuple):
    figure: str  # the key, in the script's last line, that measures its quality
    data: str | None = None  # the folder under RUSHLIGHT_DATA that it reads


SCRIPTS = {
    "image_classifier": Script("accuracy", "cifar10"),
    "vae": Script("test_nats", "mnist"),
    "dcgan": Script("frechet", "mnist"),
    "word_language_model": Script("perplexity", "tinyshakespeare"),
    "time_series": Script("test_rmse"),
    "policy_gradient": Script("best_mean_return"),
    "graph_network": Script("accuracy", "cora"),
    "physics_informed": Script("relative_error"),
}


def data_root(name: str, scratch: Path) -> Path:
    """What to pass as --data. torchvision wants MNIST unpacked under MNIST/raw, so both libraries get that."""
    shared = Path(os.environ["RUSHLIGHT_DATA"]).resolve()
    if name != "mnist":
        return shared
    raw = scratch / "MNIST" / "raw"
    if not raw.exists():
        raw.mkdir(parents=True)
        for file in (shared / name).glob("*.gz"):
            (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    return scratch


def run(launcher: list[str], name: str, seed: int, quick: bool, scratch: Path) -> dict[str, float]:
    script = SCRIPTS[name]
    command = [*launcher, str(FOLDER / f"{name}.py"), "--seed", str(seed), "--out", str(scratch / "out")]
    command += ["--data", str(data_root(script.data, scratch))] if script.data else []
    environment = os.environ | {"RUSHLIGHT_CACHE": str(scratch / "kernels" / name)}
    started = time.perf_counter()
    done = subprocess.run(command + ["--quick"] * quick, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return {"seconds": seconds, "quality": json.loads(done.stdout.splitlines()[-1])[script.figure]}


def median_seconds(runs: list[dict[str, float]]) -> float:
    return statistics.median(one["seconds"] for one in runs)


def qualities(runs: list[dict[str, float]]) -> str:
    values = sorted(one["quality"] for one in runs)
    return f"{values[0]:.4g}" + (f" to {values[-1]:.4g}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(SCRIPTS)}; by default all")
    parser.add_argument("--repeats", type=int, default=1, help="runs under PyTorch, and warm runs under Rushlight")
    parser.add_argument("--torch-python", default=sys.executable, help="a Python that has torch and torchvision")
    parser.add_argument("--quick", action="store_true", help="check that the scripts run; the times mean little")
    parser.add_argument("--json", type=Path, help="also write every run's time and quality here")
    args = parser.parse_args()
    names = args.names or list(SCRIPTS)
    if not set(names) <= set(SCRIPTS) or args.repeats < 1:
        parser.error(f"choose from {', '.join(SCRIPTS)}, with at least one repeat")
    for folder in {SCRIPTS[name].data for name in names} - {None}:
        if not Path(os.environ.get("RUSHLIGHT_DATA", ""), folder).is_dir() or "RUSHLIGHT_DATA" not in os.environ:
            parser.error(f"set RUSHLIGHT_DATA to a folder that holds {folder}/")

    pytorch, rushlight = [args.torch_python], [sys.executable, "-m", "rushlight.cli", "run"]
    results, speedups = {}, []
    print("| Script | Figure | PyTorch | Rushlight | PyTorch, s | First run, s | Later runs, s | Speed-ups |")
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            ours, theirs = [run(rushlight, name, 0, args.quick, Path(scratch))], []
            for seed in range(1, args.repeats + 1):  # in turns, so that a slow spell of the machine hits both
                theirs.append(run(pytorch, name, seed, args.quick, Path(scratch)))
                ours.append(run(rushlight, name, seed, args.quick, Path(scratch)))
            results[name] = {"pytorch": theirs, "rushlight": ours}
            peer, cold, warm = map(median_seconds, (theirs, ours[:1], ours[1:]))
            speedups.append((peer / cold, peer / warm))
            cells = (
                name,
                SCRIPTS[name].figure,
                qualities(theirs),
                qualities(ours),
                f"{peer:.1f} | {cold:.1f} | {warm:.1f}",
            )
            print(f"| {' | '.join(cells)} | {peer / cold:.2f} / {peer / warm:.2f} |", flush=True)
    cold, warm = map(statistics.geometric_mean, zip(*speedups))
    print(f"\nGeometric mean of the speed-ups: {cold:.2f} on a first run, {warm:.2f} on later runs.")
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()

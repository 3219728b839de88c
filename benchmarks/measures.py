"""What the race leaves out: starting up, compiling, memory, and sharing the cores.

    python benchmarks/measures.py                                    every measure on its usual rows, which is slow
    python benchmarks/measures.py first-loss memory --rows lenet     some measures on some rows

Times from a start include the interpreter's own start and the imports.
"""

import argparse
import statistics
import subprocess
import sys
import time
from itertools import accumulate
from tempfile import TemporaryDirectory

import rows
from worker import Worker, fill_cache

BOTH = "rushlight", "torch"
STEADY = 3  # seconds that are enough to see a steady speed


def import_time(_):
    """Seconds for a process that only imports the library, and its `nn` and `optim`."""

    def once(code):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        return time.perf_counter() - start

    for template in "import {0}", "import {0}.nn, {0}.optim":
        ours, theirs = (statistics.median(once(template.format(lib)) for _ in range(3)) for lib in BOTH)
        yield f"{template.format('lib')}: rushlight {ours:.2f} s, torch {theirs:.2f} s, ratio {ours / theirs:.2f}"


def _first(contender, name, **environment):
    with Worker(contender, name, **environment) as worker:
        return worker.first


def first_loss(name):
    """Seconds from the start to the first loss, with an empty cache."""
    with TemporaryDirectory() as cache:
        ours = _first("rushlight", name, RUSHLIGHT_CACHE=cache)
    yield f"rushlight {ours:.2f} s, torch {_first('torch', name):.2f} s"


def full_speed(name):
    """Seconds from the start until steps come within a quarter of their final speed, with a warm cache."""
    fill_cache(name)
    with Worker("rushlight", name) as worker:
        stretches = worker.ask("history", STEADY + rows.find(name).warm_up, 0.02)
    paces = [seconds / steps for steps, seconds in stretches]
    final = statistics.median(paces[len(paces) * 3 // 4 :])
    starts = accumulate((seconds for _, seconds in stretches), initial=worker.first)
    reached = next(start for start, pace in zip(starts, paces) if pace <= 1.25 * final)
    yield f"{reached:.2f} s, to {final * 1e6:.1f} us a step"


def progress(name, seconds=30):
    """Steps done thirty seconds after the start, with an empty cache. PyTorch's are projected from its steady speed,
    and Rushlight's from its last second as soon as that puts it well ahead; it only gets faster as it compiles."""
    with Worker("torch", name) as worker:
        theirs = 1 + (seconds - worker.first) / worker.ask("seconds_per_step", 1)
    with TemporaryDirectory() as cache, Worker("rushlight", name, RUSHLIGHT_CACHE=cache) as worker:
        done, elapsed, ours = 1, worker.first, 0
        while elapsed < seconds and ours < 1.5 * theirs:
            steps, taken = worker.ask("passes", 1)
            done, elapsed = done + steps, elapsed + taken
            ours = done + (seconds - elapsed) * steps / taken
    yield f"rushlight {ours:.0f} steps, torch {theirs:.0f}, ratio {ours / theirs:.2f}, seen after {elapsed:.1f} s"


def compile_time(_):
    """Seconds to compile an LSTM's step: the first native loss with an empty cache, less that with a warm one."""
    for length in 10, 1000:
        with TemporaryDirectory() as cache:
            name, environment = f"lstm:8:65-{length}-32-128", {"RUSHLIGHT_CACHE": cache, "RUSHLIGHT_BACKEND": "native"}
            cold, warm = (_first("rushlight", name, **environment) for _ in range(2))
        yield f"{length:4} steps: {cold - warm:.2f} s ({cold:.2f} s less {warm:.2f} s)"


def memory(name):
    """The peak resident memory of the whole process, at the row's batch size and at ten times that."""
    for scale in 1, 10:
        fill_cache(name, scale)
        peaks = []
        for contender in BOTH:
            with Worker(contender, name, scale) as worker:
                worker.ask("passes", rows.find(name).warm_up, 3)
                peaks.append(worker.ask("megabytes", "VmHWM"))
        yield f"batch x{scale:<2} rushlight {peaks[0]:.0f} MB, torch {peaks[1]:.0f} MB, ratio {peaks[0] / peaks[1]:.2f}"


def flat_memory(name):
    """Resident memory after 10,000 steps and after 100,000."""
    fill_cache(name)
    with Worker("rushlight", name) as worker:
        sizes = []
        for steps in 10_000, 90_000:
            worker.ask("passes", 0, steps)
            sizes.append(worker.ask("megabytes", "VmRSS"))
    yield f"{sizes[0]:.1f} MB, then {sizes[1]:.1f} MB"


def sharing(name):
    """The share of its lone speed that each of two trainings keeps when both run on the same cores."""
    fill_cache(name)
    for contender in BOTH:
        with Worker(contender, name) as one, Worker(contender, name) as other:
            for worker in one, other:
                worker.ask("passes", rows.find(name).warm_up)
            alone = one.ask("seconds_per_step", 1)
            for worker in one, other:
                worker.send("seconds_per_step", STEADY)
            shares = [alone / worker.receive() for worker in (one, other)]
        yield f"{contender} {shares[0]:.0%} and {shares[1]:.0%}"


STEPPED = [name for name, row in rows.RACE.items() if not row.epoch_steps]  # PyTorch has no `fit`
MEASURES = {  # each with its usual rows
    "import": (import_time, None),
    "first-loss": (first_loss, STEPPED),
    "full-speed": (full_speed, STEPPED),
    "progress": (progress, [*STEPPED, *rows.WIDENED]),
    "compile": (compile_time, None),
    "memory": (memory, [*STEPPED, *rows.WIDENED]),
    "flat-memory": (flat_memory, ["tiny-mlp"]),
    "sharing": (sharing, ["tiny-mlp", "mnist-mlp", "lenet", "char-lstm"]),
}


def main():
    listing = "".join(f"  {name:13}{measure.__doc__}\n" for name, (measure, _) in MEASURES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"measures:\n{listing}\n{rows.NAMING}",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("measures", nargs="*", metavar="measure", default=list(MEASURES))
    parser.add_argument("--rows", nargs="+")
    args = parser.parse_args()
    if unknown := [name for name in args.measures if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    chosen = args.rows and [name for name, row in rows.select(args.rows).items() if not row.epoch_steps]
    if chosen == []:
        parser.error("these measures are of plain loops, so they leave out the -fit rows")
    for title in args.measures:
        measure, usual = MEASURES[title]
        print(f"{title}: {measure.__doc__}", flush=True)
        for name in (chosen or usual) if usual else [""]:
            for line in measure(name):
                print(f"  {name:{18 if name else 1}}{line}", flush=True)


if __name__ == "__main__":
    main()

"""What the examples share: their arguments, their data folder, their plots and their last line of JSON."""

import argparse
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import rushlight
from rushlight.data.errors import DataError

STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
}


class Lesson(argparse.ArgumentParser):
    """An argument parser that knows `--quick`, `--seed` and `--out`. Add the script's own arguments, then `start`."""

    def __init__(self, description):
        super().__init__(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.name = Path(sys.argv[0]).stem
        self.add_argument("--quick", action="store_true", help="a small version that takes seconds")
        self.add_argument("--seed", type=int, default=0, help="decides every random number (default: 0)")
        self.add_argument("--out", type=Path, default=Path("runs", self.name), help="where plots go (%(default)s)")

    def start(self):
        """Read the command line and seed the random numbers. Returns the options."""
        self.options = self.parse_args()
        rushlight.manual_seed(self.options.seed)
        return self.options

    def data(self, name, given=None):
        """The path that was `given` on the command line, or else `name` in the folder RUSHLIGHT_DATA."""
        if given is None and not os.environ.get("RUSHLIGHT_DATA"):
            self.error(f"name the data, or set RUSHLIGHT_DATA to the folder that holds {name}")
        return Path(given or Path(os.environ["RUSHLIGHT_DATA"], name))

    @contextmanager
    def reading(self):
        """Inside this block, a missing or malformed file ends the script with one line that says why."""
        try:
            yield
        except (DataError, OSError) as error:
            self.exit(1, f"{self.prog}: {error}\n")

    @contextmanager
    def plot(self, rows=1, columns=1, *, name=None, panel=(3.6, 3.0), **subplots):
        """Gives the axes of a new figure, each `panel` inches in size, and saves it when the block ends."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        path = self.options.out / f"{name or self.name}.png"
        with rc_context(STYLE):
            figure = Figure(figsize=(panel[0] * columns, panel[1] * rows), layout="constrained")
            yield figure.subplots(rows, columns, **subplots)
            with self.reading():
                path.parent.mkdir(parents=True, exist_ok=True)
                figure.savefig(path, dpi=100)
        print(f"The plot is in {path}")

    def finish(self, **figures):
        """Print the figures as one line of JSON. Tensors and arrays become numbers and lists."""
        print(json.dumps(figures, default=lambda value: value.tolist()))

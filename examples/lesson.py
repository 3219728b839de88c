"""What the examples share: their arguments, their data folder, their plots and their last line of JSON."""

import argparse
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import rushlight
from rushlight.data.errors import DataError

PARTS = ("train", "tune", "test")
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

    @staticmethod
    def count(text):
        """The type of an argument that is a whole number from 1 up."""
        if not text.isdecimal() or not int(text):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
        return int(text)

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

    def add_parts(self, default):
        """Add the labs' arguments TRAIN TUNE TEST. `default` is where they are in RUSHLIGHT_DATA, with {} for each."""
        self.default_parts = [default.format(part) for part in PARTS]
        for part, name in zip(PARTS, self.default_parts):
            self.add_argument(part, nargs="?", metavar=part.upper(), help=f"default: {name} under RUSHLIGHT_DATA")

    def parts(self):
        """Those three paths."""
        given = [getattr(self.options, part) for part in PARTS]
        if any(given) and not all(given):
            self.error("name all three of TRAIN, TUNE and TEST")
        return [self.data(name, path) for name, path in zip(self.default_parts, given)]

    def mnist(self, given=None):
        """The training pair and the test pair: images of (1, 28, 28) from 0 to 1, and digits. Few with `--quick`."""
        from rushlight.data.image_sources import image_parts, read_images

        folder = self.data("mnist", given)
        with self.reading():
            if not (folder.is_dir() and {"train", "test"} <= image_parts(folder)):
                raise DataError(f"{folder} is not a folder with MNIST's training and test files")
            sets = [read_images(folder, part, shape=(1, 28, 28)) for part in ("train", "test")]
        counts = (2000, 1000) if self.options.quick else (None, None)
        return [
            (rushlight.tensor(part.pixels[:count]) / 255, rushlight.tensor(part.labels[:count]).long())
            for part, count in zip(sets, counts)
        ]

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

    def print_confusion(self, counts, classes):
        """`counts` has a row for each true class, and a column for each predicted one."""
        width = max(7, *map(len, classes)) + 2
        print(f"\n{'':{width}}predicted")
        for name, cells in zip(["true", *classes], [classes, *counts.tolist()]):
            print(f"{name:{width}}" + "".join(f"{cell:>{width}}" for cell in cells))
        print()

    def finish(self, **figures):
        """Print the figures as one line of JSON. Tensors and arrays become numbers and lists."""
        print(json.dumps(figures, default=lambda value: value.tolist()))

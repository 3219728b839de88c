"""How long a table takes from its file to a model's arrays, beside pandas and scikit-learn doing the same.

    python benchmarks/reading.py [FILE ...] [--rows 100000 1000000]

Each figure is a whole process's, imports included. `--rows` adds made-up CSV files of numbers, categories and dates.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def whole(path):
    from rushlight.data.encoding import Encoder
    from rushlight.data.reading import read_table

    table = read_table(path)
    return len(Encoder.fit(table, -1).transform(table))


def streamed(path):
    from rushlight.data.encoding import Encoder
    from rushlight.data.reading import read_chunks

    encoder = Encoder.fit(next(read_chunks(path)), -1)
    return sum(len(encoder.transform(chunk)) for chunk in read_chunks(path))


def peer(path):
    """It is told what Rushlight has to find out: whether there is a header, and which column has dates."""
    import pandas as pd
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder, StandardScaler

    header = None if path.endswith(".data") else 0
    frame = pd.read_csv(path, header=header, skipinitialspace=True, na_values="?").iloc[:, :-1].rename(columns=str)
    if "day" in frame:
        frame["day"] = pd.to_datetime(frame["day"]).astype("int64")
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    steps = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=OrdinalEncoder())
    return len(steps.fit_transform(frame))


JOBS = {"whole": whole, "streamed": streamed, "peer": peer}


def write_table(path, rows):
    """Six columns of fractions that seldom repeat, two of counts, three categories, a date and a class."""
    import numpy as np

    from rushlight.data.writing import CsvWriter

    random = np.random.default_rng(0)
    with path.open("w", newline="") as stream:
        writer = CsvWriter(stream)
        for start in range(0, rows, 50_000):
            size = min(50_000, rows - start)
            columns = {f"x{i}": random.normal(50, 20, size).round(4) for i in range(6)}
            columns["x0"][random.random(size) < 0.05] = np.nan
            columns |= {f"n{i}": random.poisson(20, size) for i in range(2)}
            columns |= {f"c{n}": random.choice([f"kind{j}" for j in range(n)], size).tolist() for n in (3, 20, 200)}
            columns["day"] = (np.datetime64("2020-01-01") + random.integers(1000, size=size)).astype(str).tolist()
            writer.write(columns | {"y": np.where(columns["x1"] > 50, "yes", "no").tolist()})


def measure(job, path):
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, __file__, "--job", job, str(path)], stdout=subprocess.PIPE)
    rows = int(child.stdout.read())
    _, _, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return {"rows": rows, "seconds": round(time.perf_counter() - start, 2), "megabytes": round(megabytes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", help="comma-separated tables, with the target last")
    parser.add_argument("--rows", nargs="*", type=int, default=[])
    parser.add_argument("--job", choices=[*JOBS, "write"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        path = options.files[0]
        return print(write_table(Path(path), *options.rows) if options.job == "write" else JOBS[options.job](path))
    with tempfile.TemporaryDirectory() as folder:
        made = [Path(folder, f"made-up-{rows}.csv") for rows in options.rows]
        for path, rows in zip(made, options.rows):  # in another process, since children inherit this one's peak memory
            command = [sys.executable, __file__, str(path), "--job", "write", "--rows", str(rows)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for path in [*map(Path, options.files), *made]:
            print(json.dumps({"file": path.name} | {job: measure(job, path) for job in JOBS}), flush=True)


if __name__ == "__main__":
    main()

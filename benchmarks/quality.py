"""Score and time `rushlight train` on tables, with its defaults, beside scikit-learn with its own.

    python benchmarks/quality.py DATA_FOLDER [adult housing small million] [--seeds 3]

adult, housing  Each contender is a whole process that reads the CSV files, trains, and scores the test file. Rushlight
                also writes its report, and first runs once untimed to fill its kernel cache.
small           Five small tables in the same repeated cross-validation: five folds for each seed.
million         Time and peak memory of training and predicting, on 100,000 and on 1,000,000 made-up rows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

PARTS = "adult", "housing", "small", "million"
RUSHLIGHT = sys.executable, "-m", "rushlight.cli"
# A process's peak memory starts at its parent's size, so a small one starts each contender.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, file=sys.stderr)
"""


def peer(kind, x, y, seed):
    """Boosted "trees", which take categories and gaps as they are, or an "mlp" behind the usual preprocessing."""
    from sklearn.compose import TransformedTargetRegressor, make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

    is_regression = y.dtype.kind == "f"
    numbers = list(x.select_dtypes("number"))
    categories = [name for name in x if name not in numbers and x[name].nunique() < 100]  # names and tickets are not
    if kind == "trees":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        trees = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
        columns = make_column_transformer((codes, categories), ("passthrough", numbers))
        model = trees(categorical_features=list(range(len(categories))) or None, random_state=seed)
    else:
        from sklearn.impute import SimpleImputer
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer(
            (one_hot, categories), (make_pipeline(SimpleImputer(), StandardScaler()), numbers)
        )
        regressor = TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
        model = regressor if is_regression else MLPClassifier(random_state=seed)
    return make_pipeline(columns, model).fit(x, y)


def peer_job(kind, train, test, target, seed):
    """What a user of scikit-learn would run."""

    def read(path):
        if path.endswith(".csv"):
            frame = pd.read_csv(path)
            return frame.drop(columns=target), frame[target]
        frame = pd.read_csv(path, header=None, skipinitialspace=True, comment="|").add_prefix("column ")
        return frame.iloc[:, :-1], frame.iloc[:, -1].str.removesuffix(".")

    x, y = read(test)
    found = peer(kind, *read(train), int(seed)).predict(x)
    score = {"rmse": np.sqrt(np.mean((found - y) ** 2))} if y.dtype.kind == "f" else {"accuracy": np.mean(found == y)}
    print(json.dumps({"test": score}))


def measured(*command):
    """Standard output, seconds, and the peak memory in MB."""
    result = subprocess.run([sys.executable, "-c", STOPWATCH, *map(str, command)], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return result.stdout, *map(float, result.stderr.split()[-2:])


def side_by_side(name, train, test, target, seeds, scratch):
    ours = *RUSHLIGHT, "train", train, "--test", test, "--target", target, "--out", scratch / name, "--force", "--json"
    theirs = sys.executable, __file__, "--peer"
    commands = {
        "rushlight": (*ours, "--seed"),
        **{kind: (*theirs, kind, train, test, target) for kind in ("mlp", "trees")},
    }
    measured(*ours)
    for contender, command in commands.items():
        runs = [measured(*command, seed) for seed in range(seeds)]
        scores = [next(iter(json.loads(out)["test"].values())) for out, _, _ in runs]
        seconds = np.mean([run[1] for run in runs])
        shown = [f"{score:.2%}" if score < 1 else f"{score:,.0f}" for score in (np.mean(scores), *scores)]
        print(f"{name:10}{contender:12}{shown[0]:>8}{seconds:7.1f} s   seeds: {' '.join(shown[1:])}")


def adult(data, seeds, scratch):
    side_by_side("adult", data / "adult/adult.data", data / "adult/adult.test", "-1", seeds, scratch)


def housing(data, seeds, scratch):
    frame = pd.read_csv(data / "california-housing/housing.csv")
    train, test = scratch / "train.csv", scratch / "test.csv"
    frame[frame.index % 5 > 0].to_csv(train, index=False)
    frame[::5].to_csv(test, index=False)
    side_by_side("housing", train, test, "median_house_value", seeds, scratch)
    import rushlight

    lower, upper = rushlight.Predictor.load(scratch / "housing").interval(test, 0.9).T
    covered = frame["median_house_value"][::5].between(lower, upper).mean()
    print(f"housing   the last run's 90% intervals cover {covered:.1%} of the test rows")


def small_tables(data):
    """Each as its inputs and its classes."""
    import arff

    def split(frame, target):
        return frame.drop(columns=target), frame[target].astype(str)

    def from_arff(name):
        content = arff.loads((data / f"arff/{name}.arff").read_text())
        frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
        return split(frame, frame.columns[-1])

    heart, votes = (
        pd.read_csv(data / path, header=None, na_values="?").add_prefix("column ")
        for path in ("heart-cleveland/processed.cleveland.data", "house-votes/house-votes-84.data")
    )
    return {
        "titanic": split(pd.read_csv(data / "titanic/train.csv").drop(columns="PassengerId"), "Survived"),
        "credit-g": from_arff("credit-g"),
        "heart": split(heart.assign(ill=heart.pop("column 13") > 0), "ill"),
        "votes": split(votes, "column 0"),
        "labor": from_arff("labor"),
    }


def small(data, seeds, scratch):
    from sklearn.model_selection import StratifiedKFold

    import rushlight

    means = []
    for name, (x, y) in small_tables(data).items():
        scores = []
        for seed in range(seeds):
            for kept, held in StratifiedKFold(5, shuffle=True, random_state=seed).split(x, y):
                ours = rushlight.train(x.assign(answer=y).iloc[kept], test=False, seed=seed)
                models = ours, peer("trees", x.iloc[kept], y.iloc[kept], seed)
                scores.append([np.mean(model.predict(x.iloc[held]) == y.iloc[held]) for model in models])
        means.append(np.mean(scores, 0))
        print(f"{name:10}rushlight {means[-1][0]:.2%}   trees {means[-1][1]:.2%}")
    print("{:10}rushlight {:.2%}   trees {:.2%}".format("mean", *np.mean(means, 0)))


def million(data, seeds, scratch):
    for rows in 100_000, 1_000_000:
        table = scratch / f"{rows}.csv"
        make_table(table, rows)
        train = *RUSHLIGHT, "train", table, "--out", scratch / "run", "--force", "--json"
        predict = *RUSHLIGHT, "predict", scratch / "run", table, "--out", scratch / "out.csv", "--force"
        (out, *training), (_, *predicting) = [measured(*command) for command in (train, predict) * 2][2:]  # warm
        figures = "train {:.1f} s, {:.0f} MB   predict {:.1f} s, {:.0f} MB".format(*training, *predicting)
        print(f"{rows:>9,} rows   {figures}   accuracy {json.loads(out)['test']['accuracy']:.2%}")


def make_table(path, rows):
    """An identifier, eight numbers, two categories and a class."""
    random = np.random.default_rng(0)
    x, region, kind = random.standard_normal((8, rows)), random.integers(20, size=rows), random.integers(4, size=rows)
    score = x[0] * x[1] + np.sin(3 * x[2]) + x[3] * (kind - 1.5) + np.cos(region) + random.normal(0, 0.5, rows)
    columns = {"id": np.arange(rows), **{f"x{i}": column.round(3) for i, column in enumerate(x)}}
    columns |= {"region": np.char.add("r", region.astype(str)), "kind": np.array(list("abcd"))[kind]}
    pd.DataFrame(columns | {"bought": np.where(score > 0, "yes", "no")}).to_csv(path, index=False)


def main():
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--peer"]:
        return peer_job(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seeds", type=int, default=3, help="run seeds 0 to this, less one")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts or PARTS:
            globals()[part](args.data, args.seeds, Path(scratch))


if __name__ == "__main__":
    main()

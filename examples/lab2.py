"""Lab 2: predict the secondary structure of proteins from a window of 17 residues (Qian and Sejnowski, 1988).

FILE is in the UCI format; the lab's is the UCI training file followed by its test file. Counting from 1, proteins
5, 10, 15, ... are for tuning and 6, 11, 16, ... for testing. Whole proteins are held out because neighbouring
windows overlap: splitting by residue would put nearly the same window on both sides.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim
from rushlight.data.errors import DataError
from rushlight.data.protein import STRUCTURES, SYMBOLS, protein_windows, read_proteins
from rushlight.nn.functional import one_hot

WIDTH = 17
CHOSEN = {"hidden": 100, "dropout": 0.5, "weight_decay": 0.001, "momentum": 0.9}  # on the tuning proteins
SWEEP = {"hidden": (10, 100, 1000), "dropout": (0, 0.5), "weight_decay": (0, 0.001, 0.003), "momentum": (0, 0.9)}

lesson = Lesson(__doc__)
lesson.add_argument("file", nargs="*", metavar="FILE", help="default: the two UCI files under RUSHLIGHT_DATA")
lesson.add_argument("--sweep", action="store_true", help="vary the hidden units, dropout, weight decay and momentum")
lesson.add_argument("--dump", action="store_true", help="also write the windows in Lab 1's format, in the --out folder")
options = lesson.start()

with lesson.reading():
    files = options.file or [lesson.data(f"protein/protein-secondary-structure.{part}") for part in ("train", "test")]
    proteins = [protein for file in files for protein in read_proteins(file)]
    if len(proteins) < 6:
        raise DataError(f"proteins 5 and 6 are the first for tuning and testing, and there are only {len(proteins)}")
training = [protein for number, protein in enumerate(proteins, 1) if number < 5 or number % 5 > 1]


def examples(proteins):
    """One-hot in and out: (residues, 17 * 21) and (residues, 3)."""
    windows, structures = map(torch.tensor, protein_windows(proteins, WIDTH))
    return one_hot(windows, len(SYMBOLS)).flatten(1).float(), one_hot(structures, len(STRUCTURES)).float()


parts = {"train": examples(training), "tune": examples(proteins[4::5]), "test": examples(proteins[5::5])}
residues = {name: len(x) for name, (x, _) in parts.items()}
print(f"{len(proteins)} proteins. Residues:", ", ".join(f"{count:,} to {name}" for name, count in residues.items()))


def dump(path, x, y):
    """The number of features, each with its two values; the classes; the number of examples, and the examples."""
    features = [f"{symbol}@{place - WIDTH // 2:+d} - T F" for place in range(WIDTH) for symbol in SYMBOLS]
    classes = list(STRUCTURES.values())
    rows = [
        " ".join([f"window{number}", classes[label], *("FT"[bit] for bit in bits)])
        for number, (label, bits) in enumerate(zip(y.argmax(1).tolist(), x.long().tolist()), 1)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in [len(features), *features, *classes, len(rows), *rows]))
    print(f"Wrote {path}")


def train(hidden, dropout, weight_decay, momentum):
    """The network at its best epoch on the tuning proteins, and its history."""
    torch.manual_seed(options.seed)
    network = nn.Sequential(
        nn.Linear(WIDTH * len(SYMBOLS), hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, len(STRUCTURES))
    )
    history = torch.fit(
        network,
        parts["train"],
        loss=nn.BCEWithLogitsLoss(),  # the three sigmoids are inside this loss, where they cannot overflow
        optimizer=optim.SGD(network.parameters(), lr=0.05, momentum=momentum, weight_decay=weight_decay),
        batch_size=64,
        epochs=6 if options.quick else 1000,
        validation=parts["tune"],
        patience=30,
        progress=False,
    )
    return network.append(nn.Sigmoid()).eval(), history


def confusion(network, part):
    """How many residues of each structure (rows) are given each structure (columns)."""
    x, y = parts[part]
    return (y.T @ one_hot(network(x).argmax(1), len(STRUCTURES)).float()).long()


def accuracy(network, part):
    return confusion(network, part).trace().item() / residues[part]


if options.dump:
    with lesson.reading():
        for name, part in parts.items():
            dump(options.out / f"protein-{name}.data", *part)

network, history = train(**CHOSEN)
best_epoch = torch.tensor(history["validation_loss"]).argmin().item() + 1
print(f"Stopped after {len(history['loss'])} epochs, and went back to epoch {best_epoch}.\n")

sweep, histories = [], {}
if options.sweep:
    print(f"{'':22}{'epochs':>8}{'tune':>8}{'test':>8}")
    for setting, values in SWEEP.items():
        for value in values:
            other, record = (network, history) if value == CHOSEN[setting] else train(**CHOSEN | {setting: value})
            tune, test, histories[setting, value] = accuracy(other, "tune"), accuracy(other, "test"), record
            sweep.append({"setting": setting, "value": value, "tune_accuracy": tune, "accuracy": test})
            print(f"{setting:14}{value:8}{len(record['loss']):8}{tune:8.1%}{test:8.1%}")
    with lesson.plot(1, 4, name="lab2_sweep", panel=(2.5, 2.7), sharey=True) as panels:
        for axes, (setting, values) in zip(panels, SWEEP.items()):
            for value in values:
                axes.plot(histories[setting, value]["validation_loss"], label=str(value), linewidth=1)
            axes.set(title=setting.replace("_", " "), xlabel="epoch")
            axes.legend()
        panels[0].set(ylabel="loss on the tuning proteins")

with lesson.plot(panel=(5, 3)) as axes:
    epochs = range(1, len(history["loss"]) + 1)
    axes.plot(epochs, history["loss"], label="training")
    axes.plot(epochs, history["validation_loss"], label="tuning")
    axes.axvline(best_epoch, color="black", linestyle=":", label="the weights that are kept")
    axes.set(title="Early stopping", xlabel="epoch", ylabel="cross-entropy")
    axes.legend()

counts, score = confusion(network, "test"), accuracy(network, "test")
majority = counts[parts["train"][1].sum(0).argmax()].sum().item() / residues["test"]
lesson.print_confusion(counts, list(STRUCTURES.values()))
print(f"Test accuracy {score:.1%}. Majority class {majority:.1%}, Maclin and Shavlik 61.8%, Qian and Sejnowski 64.3%.")
lesson.finish(accuracy=score, majority=majority, residues=residues, best_epoch=best_epoch, sweep=sweep)

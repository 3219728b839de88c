"""Lab 1: a perceptron on files in the format of CS540's homework 0, stopped early on a tuning set.

No line separates real classes, so the perceptron's weights never come to rest. Two things steady it: it predicts with
the average of the weights that it has held, and the epoch that does best on TUNE is the one that is kept. TEST is
looked at once, at the end. Beside any accuracy, see what always naming the commonest class would score.
"""

from lesson import Lesson

import rushlight as torch
from rushlight.data.errors import DataError
from rushlight.data.reading import read_table
from rushlight.data.vocabulary import MISSING, UNSEEN, Vocabulary
from rushlight.models import Perceptron

lesson = Lesson(__doc__)
lesson.add_parts("shavlik-hw0/red-wine-quality-{}.data")
lesson.add_argument("--plain", action="store_true", help="predict with the latest weights, not with their average")
lesson.add_argument("--members", type=lesson.count, default=1, help="let this many bagged perceptrons vote")
options = lesson.start()


def codes(table, name, unknown):
    """The place of each example's value among those that TRAIN declares."""
    found = Vocabulary(values[name]).codes(table, table.find(name))
    for row in (row for row, code in enumerate(found) if code in unknown):
        raise table.bad_cell(name, row, f"one of {', '.join(values[name])}")
    return torch.tensor(found)


def examples(table):
    """An input of 0 or 1 for each value of a feature but its last, so one for a Boolean feature. And the classes."""
    bits = [codes(table, name, [UNSEEN])[:, None] == torch.arange(len(values[name]) - 1) for name in features]
    return torch.cat(bits, 1).float(), codes(table, "class", [UNSEEN, MISSING])


with lesson.reading():
    tables = [read_table(path) for path in lesson.parts()]
    for table in tables:
        if table.format != "CS540 HW0":
            raise DataError(f"{table.name} does not start as HW0 files do: the number of features, then `name - T F`")
    values = {name: list(tables[0].columns[name].declared) for name in tables[0].names[1:]}
    *features, _ = values
    (x, y), tuning, (test_x, test_y) = map(examples, tables)
for note in (note for table in tables for note in table.notes):
    print(note)
classes = values["class"]


def train(averaged):
    torch.manual_seed(options.seed)
    perceptron = Perceptron(x.shape[1], len(classes), options.members, averaged)
    return perceptron.fit(x, y, epochs=20 if options.quick else 1000, validation=tuning, patience=50)


perceptrons = {"latest weights": train(averaged=False), "averaged weights": train(averaged=True)}
perceptron = perceptrons["latest weights" if options.plain else "averaged weights"]

predicted = perceptron.predict(test_x)
for name, guess, truth in zip(tables[2].text("example"), predicted.tolist(), test_y.tolist()):
    print(f"{name:16} {classes[guess]}" + (f"  (wrong: it is {classes[truth]})" if guess != truth else ""))

accuracy, tune_accuracy = perceptron.accuracy(test_x, test_y), perceptron.accuracy(*tuning)
commonest = y.bincount().argmax().item()
majority = (test_y == commonest).sum().item() / len(test_y)

with lesson.plot(panel=(5, 3)) as axes:
    for name, each in perceptrons.items():
        scores = each.history["validation_accuracy"]
        (line,) = axes.plot(range(1, len(scores) + 1), scores, label=name, linewidth=1)
        axes.plot(scores.index(max(scores)) + 1, max(scores), "o", color=line.get_color())
    axes.set(title="Early stopping keeps the epoch with the dot", xlabel="epoch", ylabel="accuracy on TUNE")
    axes.set_ymargin(0.2)
    axes.legend(ncols=2, loc="upper right")

print(f"Tuning accuracy {tune_accuracy:.1%}, at the best of {len(perceptron.history['mistakes'])} epochs.")
print(f"Test accuracy {accuracy:.1%}. Always answering {classes[commonest]} scores {majority:.1%}.")
print("The course's figures are 75% on red wine and 85% on thoracic surgery.")
lesson.finish(accuracy=accuracy, majority=majority, tune_accuracy=tune_accuracy)

"""KBANN on E. coli promoters (Towell, Shavlik and Noordewier, 1990): rules that are wrong can still help.

A biologist's 14 rules match none of the 53 promoters. Turned into a network and refined on the data, they make fewer
mistakes than the same network from random weights. Each of the 106 sequences is predicted by a network that was
trained on the other 105 alone. Each network's settings were chosen on splice junctions and on made-up promoters.
"""

import numpy as np
from lesson import Lesson

import rushlight
from rushlight import nn, optim
from rushlight.data.reading import read_table
from rushlight.models.rules import KBANN, Inputs, read_rules

BASES, LENGTH, FIRST = "acgt", 57, -50

lesson = Lesson(__doc__)
lesson.add_argument("data", nargs="?")
lesson.add_argument("rules", nargs="?")
options = lesson.start()


def from_rules():
    return KBANN(theory, Inputs.of_sequence(LENGTH, BASES), ["-", "+"], first_position=FIRST)


with lesson.reading():
    table = read_table(lesson.data("promoters/promoters.data", options.data))
    theory = read_rules(lesson.data("promoters/promoters.theory", options.rules))
    untrained = from_rules()
sequences = table.text(table.find(-1))
if set(map(len, sequences)) != {LENGTH}:
    lesson.error(f"the last column of {table.name} must hold sequences of {LENGTH} bases")
x = np.array([[letter == base for letter in sequence.lower() for base in BASES] for sequence in sequences], np.float32)
y = np.array([label == "+" for label in table.text(table.find(1))], np.int64)


def trained(rows, with_rules):
    if with_rules:
        network, rate, epochs = from_rules().soften(x[rows], y[rows]), 0.01, 30
    else:  # four levels of sigmoids are slower to learn from nothing
        network, rate, epochs = from_rules().forget(), 0.03, 100
    optimizer = optim.SGD(network.parameters(), rate, momentum=0.9)
    settings = {"epochs": epochs, "batch_size": 7, "progress": False}
    rushlight.fit(network, (x[rows], y[rows]), loss=nn.CrossEntropyLoss(), optimizer=optimizer, **settings)
    return network


@rushlight.no_grad()
def mistakes(network, rows):
    return int((network(rushlight.tensor(x[rows])).argmax(1).numpy() != y[rows]).sum())


everything = np.arange(len(y))
held_out = everything[::10] if options.quick else everything
errors, errors_without_rules = (
    sum(mistakes(trained(everything != row, with_rules), [row]) for row in held_out) for with_rules in (True, False)
)
print(f"The rules alone are wrong on {mistakes(untrained, everything)} of {len(y)} sequences.")
print(f"Leave-one-out errors in {len(held_out)}: {errors} with the rules (published: 4 in 106),")
print(f"and {errors_without_rules} without them (published: 8).")

# Knowledge is worth most when examples are few.
sizes, random = [14, 28, 56, 84], np.random.default_rng(options.seed)
orders = [random.permutation(len(y)) for _ in range(1 if options.quick else 20)]
with lesson.plot(1, 2, width_ratios=[1, 1.6], panel=(4.6, 3.0)) as (curve, change):
    for with_rules, label in ((True, "from the rules"), (False, "from random weights")):
        wrong = [[mistakes(trained(rows[:n], with_rules), rows[84:]) for rows in orders] for n in sizes[-len(orders) :]]
        curve.plot(sizes[-len(orders) :], np.mean(wrong, 1) / (len(y) - 84), "o-", label=label)
    curve.set(title="Error on unseen sequences", xlabel="training examples", ylim=0)
    curve.legend()

    # The rules' own links pass through tests, so the inputs' gradient shows what training added to them.
    inputs = rushlight.tensor(x, requires_grad=True)
    logits = trained(everything, with_rules=True)(inputs)
    (logits[:, 1] - logits[:, 0]).sum().backward()
    effect = inputs.grad.mean(0).reshape(LENGTH, len(BASES)).T.numpy()
    change.imshow(effect, cmap="RdBu_r", aspect="auto", vmin=-abs(effect).max(), vmax=abs(effect).max())
    change.set_xticks(range(0, 50, 5), range(FIRST, 0, 5))
    change.set_yticks(range(len(BASES)), BASES)
    change.set(title="What the weak links add (red: for a promoter)", xlabel="position")

lesson.finish(errors=errors, errors_without_rules=errors_without_rules, examples=len(held_out))

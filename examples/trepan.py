"""TREPAN (Craven and Shavlik, 1996): a small tree of m-of-n splits that says what a network has learnt.

A network is trained on nine tenths of the rows, with early stopping. The tree is grown from the network's answers
to rows made up from those. Its fidelity is how often the two agree on the last tenth, which neither has seen.
"""

import numpy as np
from lesson import Lesson

from rushlight.data.reading import read_table
from rushlight.data.splitting import folds
from rushlight.pipeline import fit_predictor
from rushlight.pipeline.explaining import extract_rules

VOTES = (
    "party handicapped-infants water-project budget-resolution physician-fee-freeze el-salvador-aid "
    "religion-in-schools anti-satellite-ban contra-aid mx-missile immigration synfuels-cutback education-spending "
    "superfund crime duty-free-exports south-africa-exports"
)
HEART = "age sex chest-pain pressure cholesterol sugar ecg max-rate angina depression slope vessels thal diagnosis"

lesson = Lesson(__doc__)
lesson.add_argument("votes", nargs="?")
lesson.add_argument("heart", nargs="?")
options = lesson.start()


def columns_of(path, names):
    table = read_table(path)
    if len(table.names) != len(names.split()):
        lesson.error(f"{table.name} must have these columns: {names}")
    return {name: np.array(table.text(column)) for name, column in zip(names.split(), table.names)}


with lesson.reading():
    votes = columns_of(lesson.data("house-votes/house-votes-84.data", options.votes), VOTES)
    heart = columns_of(lesson.data("heart-cleveland/processed.cleveland.data", options.heart), HEART)
heart["diagnosis"] = np.where(heart["diagnosis"] == "0", "healthy", "ill")
problems = {"votes": (votes, "party", 0.95), "heart": (heart, "diagnosis", 0.90)}
sizes = [15] if options.quick else [1, 3, 15]

figures = {}
with lesson.plot(1, 2, sharey=True) as panels:
    for panel, (name, (data, target, goal)) in zip(panels, problems.items()):
        strata = np.unique(data[target], return_inverse=True)[1]
        found = {(conditions, size): [] for conditions in (7, 1) for size in sizes}
        for rows in folds(strata, 10, np.random.default_rng(options.seed))[: 1 if options.quick else None]:
            training, test = ({column: cells[part] for column, cells in data.items()} for part in rows)
            network = fit_predictor(training, target, model="mlp", hidden=[20], patience=20, seed=options.seed)
            for (conditions, size), results in found.items():
                limits = {"max_splits": size, "max_conditions": conditions}
                results.append(extract_rules(network, training, test=test, seed=options.seed, **limits))

        fidelity = {key: np.average([r.fidelity for r in x], weights=[r.rows for r in x]) for key, x in found.items()}
        trees = [result.tree for result in found[7, 15]]
        figures[name] = {"fidelity": fidelity[7, 15], "splits": max(tree.splits for tree in trees)}
        print(
            f"{name}: fidelity {fidelity[7, 15]:.1%} (the goal is {goal:.0%}), at most {figures[name]['splits']} splits"
        )
        print(found[7, sizes[len(sizes) // 3]][0].tree, end="\n\n")
        for conditions, label in ((7, "m-of-n splits"), (1, "one condition a split")):
            panel.plot(sizes, [fidelity[conditions, size] for size in sizes], "o-", label=label)
        panel.set(title=name, xlabel="most splits", xticks=sizes)
    panels[0].set_ylabel("fidelity on held-out rows")
    panels[0].legend()

lesson.finish(**{f"{name}_{figure}": value for name in figures for figure, value in figures[name].items()})

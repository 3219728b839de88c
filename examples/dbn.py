"""The deep belief net of Hinton, Osindero and Teh (2006): 784-500-500-2000, learnt a layer at a time without labels.

Backpropagation then starts from those weights. What they are worth shows when labels are few: the second experiment
gives 1,000 labels to the pretrained network, and to the same network with random weights.
"""

from copy import deepcopy
from statistics import mean

from lesson import Lesson
from sheets import show_sheet

import rushlight as torch
from rushlight import models

PUBLISHED = 0.012

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="of MNIST's four files (default: mnist under RUSHLIGHT_DATA)")
options = lesson.start()
(x, y), (test_x, test_y) = lesson.mnist(options.folder)
hidden, labels, repeats = ((100, 100), 200, 1) if options.quick else ((500, 500, 2000), 1000, 5)
progress = not options.quick


def error_of(model):
    return (model.predict(test_x) != test_y).sum().item() / len(test_y)


pretrained = models.DBN((1, 28, 28), hidden, 10).pretrain(x, epochs=60 if options.quick else 10, progress=progress)

# 1. Every label.
error = error_of(deepcopy(pretrained).fit(x, y, epochs=25, progress=progress))
print(f"With {len(y):,} labels the test error is {error:.2%} (published: {PUBLISHED:.1%})", flush=True)

# 2. Few labels. Each repeat draws other images. From random weights, the network needs longer.
errors = {"pretrained": [], "from_scratch": []}
for _ in range(repeats):
    few = torch.randperm(len(x))[:labels]
    errors["pretrained"].append(error_of(deepcopy(pretrained).fit(x[few], y[few], epochs=40)))
    errors["from_scratch"].append(error_of(models.DBN((1, 28, 28), hidden, 10).fit(x[few], y[few], epochs=100)))
for name, figures in errors.items():
    print(f"With {labels:,} labels, {name.replace('_', ' ')}: {mean(figures):.2%}")

with lesson.plot(1, 2) as (left, right):
    left.plot([[100 * error for error in figures] for figures in errors.values()], "o-", color="C0")
    left.set_xticks([0, 1], ["pretrained", "from scratch"])
    left.set(title=f"With {labels:,} labels, a line for each repeat", ylabel="test error (%)", xlim=(-0.4, 1.4), ylim=0)
    show_sheet(right, pretrained.sample(49, steps=20 if options.quick else 1000), "What the stack dreams of")

lesson.finish(error=error, **errors)

"""A Siamese network says whether two pictures show the same digit, for three digits that it has never seen.

One encoder turns each picture into a vector. It is trained on the other seven digits to put pictures of one class
close together, and those of different classes far apart (Bromley et al., 1993; Hadsell, Chopra and LeCun, 2006).
"""

import numpy as np
from lesson import Lesson

from rushlight.models import Siamese, cnn, sample_pairs
from rushlight.pipeline.report.measures import Roc

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="MNIST's files (default: mnist under RUSHLIGHT_DATA)")
lesson.add_argument("--held-out", type=int, nargs=3, choices=range(10), default=[7, 8, 9], metavar="DIGIT")
lesson.add_argument("--upright", action="store_true", help="make no new classes by turning and mirroring")
options = lesson.start()
if len(set(options.held_out)) < 3:
    lesson.error("--held-out takes three different digits")
(images, digits), (test_images, test_digits) = [(x.numpy(), y.numpy()) for x, y in lesson.mnist(options.folder)]
is_seen, is_new = ~np.isin(digits, options.held_out), np.isin(test_digits, options.held_out)
x, y, new_x, new_y = images[is_seen], digits[is_seen], test_images[is_new], test_digits[is_new]

# 1. From seven classes a network learns those seven, and little of likeness in general. So each of the eight ways to
# turn and mirror a digit counts as a class of its own.
views = np.arange(len(x)) % (1 if options.upright else 8)
for view in range(1, 8):
    x[views == view] = np.rot90(x[views == view][..., :: -1 if view >= 4 else 1], view, (2, 3))

# 2. The loss takes every pair in a batch.
network = Siamese(cnn((1, 28, 28), 128, channels=(16, 32), hidden=(), batch_norm=True))
network.fit(x, 8 * y + views, epochs=5)

# 3. Pairs of the new digits, of which half match. The AUC is the chance that a match is closer than a mismatch.
a, b, same = (part.numpy() for part in sample_pairs(new_y, 10_000))
vectors, pixels = network.embed(new_x).numpy(), new_x.reshape(len(new_x), -1)
distances = np.linalg.norm(vectors[a] - vectors[b], axis=1)
curves = {"Siamese": Roc(-distances, same), "pixels": Roc(-np.linalg.norm(pixels[a] - pixels[b], axis=1), same)}
print(f"Trained on {len(x):,} pictures. On {len(same):,} pairs of the unseen digits {options.held_out}:")
print(f"AUC {curves['Siamese'].area:.3f}; by the distance between their pixels, {curves['pixels'].area:.3f}")

with lesson.plot(1, 3, panel=(3.4, 3.0)) as (left, middle, right):
    centred = vectors - vectors.mean(0)
    plane = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    for digit in options.held_out:
        left.scatter(*plane[new_y == digit][:500].T, 5, linewidths=0, label=digit)
    left.set(title="Unseen digits: two principal components", xticks=[], yticks=[])
    left.legend(markerscale=2.5)
    for name, rows in {"same digit": same, "different": ~same}.items():
        middle.hist(distances[rows], 40, alpha=0.6, label=name)
    middle.set(title="Pairs", xlabel="distance", yticks=[])
    middle.legend()
    for name, roc in curves.items():
        right.plot(*roc.curve(), label=f"{name}: {roc.area:.2f}")
    right.set(title="ROC curves and their areas", xlabel="false matches", ylabel="true matches")
    right.legend()

lesson.finish(auc=curves["Siamese"].area, pixel_auc=curves["pixels"].area)

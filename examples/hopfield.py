"""A Hopfield network recalls a whole pattern from a damaged one, until it is asked to hold too many.

Hebb's rule makes each stored pattern a valley of the energy, and recall walks downhill. With N units, the valleys of
random patterns survive up to about 0.138 N of them (Amit, Gutfreund and Sompolinsky, 1985). Beyond that they all go.
"""

from lesson import Lesson

import rushlight as torch
from rushlight.models import Hopfield

lesson = Lesson(__doc__)
options = lesson.start()


def overlap(a, b):
    """1 for equal patterns, and about 0 for unrelated ones."""
    return (a * b).mean(-1)


# 1. Four pictures of 24 by 24 pixels are stored in one network, and recalled with 30% of their pixels flipped.
u, v = torch.meshgrid(torch.linspace(-1, 1, 24), torch.linspace(-1, 1, 24), indexing="ij")
distance = (u**2 + v**2).sqrt()
ring, cross = (distance > 0.5) & (distance < 0.95), (u.abs() - v.abs()).abs() < 0.3
triangle, squares = 2 * v.abs() < u + 1, (5 * u).sin() * (5 * v).sin() > 0
pictures = torch.where(torch.stack([ring, cross, triangle, squares]), 1.0, -1.0).flatten(1)

network = Hopfield(24 * 24).store(pictures)
cues = torch.where(torch.rand(pictures.shape) < 0.3, -pictures, pictures)
states = torch.stack([cues, *network.sweeps(cues)])  # (sweeps + 1, pictures, pixels)
recalled = (states[-1] == pictures).float().mean().item()
print(f"The cues have {(cues == pictures).float().mean().item():.0%} of their pixels right.")
print(f"After {len(states) - 1} sweeps the network is at rest, with {recalled:.0%} right.")

# 2. Capacity: start at a stored pattern, and see whether the network stays there.
units = 400 if options.quick else 2000
loads = [hundredths / 100 for hundredths in range(8, 23, 2 if options.quick else 1)]
overlaps = []
for load in loads:
    patterns = 2.0 * torch.randint(2, (round(load * units), units)) - 1
    overlaps.append(overlap(Hopfield(units).store(patterns).recall(patterns[:32]), patterns[:32]))
overlaps = torch.stack(overlaps)  # (loads, 32)
# In theory the overlap falls gently to 0.967 at capacity, and then drops.
capacity = max(load for load, found in zip(loads, overlaps) if found.mean() >= 0.967)
print(f"\n{units} units hold {capacity:.2f} N random patterns (in theory, as N grows: 0.138 N).")

with lesson.plot(1, 3, panel=(3.5, 2.9)) as (left, middle, right):
    tiles = torch.nn.functional.pad(torch.stack([pictures, cues, states[-1]]).reshape(3, 4, 24, 24), (1, 1, 1, 1))
    left.imshow(tiles.permute(0, 2, 1, 3).reshape(3 * 26, 4 * 26), cmap="Greys")
    left.set(title="Recall from noise", xticks=[], frame_on=False)
    left.set_yticks([13, 39, 65], ["stored", "cue", "recalled"])
    middle.plot(network.energy(states).numpy() / network.units**2, "o-")
    middle.set(title="The energy never rises", xlabel="sweep", ylabel="energy / N²", xticks=range(len(states)))
    right.plot(loads, overlaps.numpy(), ".", color="0.7", markersize=3)
    right.plot(loads, overlaps.mean(1))
    right.axvline(0.138, color="black", linestyle=":")
    right.set(title=f"Capacity of N = {units} units", xlabel="patterns / N", ylabel="overlap with the stored pattern")

lesson.finish(recalled=recalled, capacity=capacity)

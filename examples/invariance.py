"""A multilayer perceptron and a convolutional network learn centred digits, then meet shifted, scaled and skewed ones.

The perceptron has a weight for each pixel, so a digit that has moved is a new digit. A convolution finds a stroke
wherever it is, and pooling over the whole picture forgets where that was: shifts cost it nothing until the digit
leaves the frame. Nothing in its design knows of scale or skew, and there it only bends further before it breaks.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import models, nn, optim
from rushlight.vision.transforms import InterpolationMode
from rushlight.vision.transforms.functional import affine

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="of MNIST's four files (default: mnist under RUSHLIGHT_DATA)")
options = lesson.start()
(x, y), (test_x, test_y) = lesson.mnist(options.folder)
x, y = x[:20_000], y[:20_000]
test_x, test_y = (part[: 250 if options.quick else 2000] for part in (test_x, test_y))

networks = {
    "multilayer perceptron": models.mlp((1, 28, 28), 10, hidden=(300,)),
    "convolutional": nn.Sequential(
        nn.Conv2d(1, 16, 5, padding=2), nn.MaxPool2d(2), nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(),
        nn.Conv2d(32, 64, 3, padding=1), nn.MaxPool2d(7), nn.ReLU(),  # the strongest response anywhere
        nn.Flatten(), nn.Linear(64, 10),
    ),
}  # fmt: skip
epochs = 3 if options.quick else 5
for network in networks.values():
    optimizer = optim.AdamW(network.parameters())
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * (len(x) // 50))
    torch.fit(
        network, (x, y), loss=nn.CrossEntropyLoss(), optimizer=optimizer, scheduler=schedule, epochs=epochs,
        batch_size=50, drop_last=True, progress=False,
    )  # fmt: skip


def changed(images, shift=0, scale=1, skew=0):
    return affine(images, 0, (shift, 0), scale, skew, InterpolationMode.BILINEAR)


@torch.no_grad()
def accuracy(network, images):
    return (network(images).argmax(1) == test_y).sum().item() / len(test_y)


CHANGES = {
    "shift": ("pixels to the right", [-6, -4, -2, 0, 2, 4, 6]),
    "scale": ("times the size", [0.55, 0.7, 0.85, 1, 1.15, 1.3, 1.45]),
    "skew": ("degrees", [-45, -30, -15, 0, 15, 30, 45]),
}
figures = {}
with lesson.plot(2, 3, panel=(3.3, 1.6), height_ratios=(1, 6)) as panels:
    for (top, bottom), (change, (unit, amounts)) in zip(panels.T, CHANGES.items()):
        versions = [changed(test_x, **{change: amount}) for amount in amounts]
        figures[change] = {"amounts": amounts}
        print(f"\n{f'{change}, {unit}':28}" + "".join(f"{amount:7}" for amount in amounts))
        for name, network in networks.items():
            scores = figures[change][name] = [accuracy(network, images) for images in versions]
            print(f"{name:28}" + "".join(f"{score:7.1%}" for score in scores))
            bottom.plot(amounts, scores, "o-", label=name)
        top.imshow(
            torch.cat([nn.functional.pad(images[0, 0], (1, 1, 1, 1), value=0.3) for images in versions], 1),
            cmap="Greys",
        )
        top.set(title=change, xticks=[], yticks=[], frame_on=False)
        bottom.set(xlabel=unit, xticks=amounts, ylim=(0, 1.02), xmargin=1 / 12)
    panels[1, 0].set(ylabel="test accuracy")
    panels[1, 1].legend(loc="lower center")

lesson.finish(**figures)

"""Lab 3: tell six kinds of object apart with convolution, pooling, convolution, pooling and one hidden layer.

Each folder holds pictures named CLASS_image_NNNN.jpg. The lab's are 128 by 128, and are shrunk to --size as they are
read. There are only 554 to learn from, so each is also mirrored, and is moved and stretched a little at every visit.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim
from rushlight.data.errors import DataError
from rushlight.data.image_sources import read_images
from rushlight.models.augmentation import RandomView
from rushlight.nn.functional import one_hot

lesson = Lesson(__doc__)
lesson.add_parts("shavlik-lab3/{}set")
lesson.add_argument("--size", type=int, default=32, choices=(16, 32, 64, 128), help="pixels a side (default: 32)")
options = lesson.start()

with lesson.reading():
    folders = [read_images(path, shape=(3, options.size, options.size)) for path in lesson.parts()]
    for folder in folders:
        if folder.labels is None:
            raise DataError(f"the pictures in {folder.name} have no classes; name them CLASS_image_NNNN.jpg")
classes = sorted({str(label) for folder in folders for label in folder.labels})
(x, y), tuning, (test_x, test_y) = (
    (torch.tensor(folder.pixels) / 127.5 - 1, torch.tensor([classes.index(str(label)) for label in folder.labels]))
    for folder in folders
)
print(f"{len(x)} pictures to train, {len(tuning[0])} to tune and {len(test_x)} to test, in {len(classes)} classes.")
x, y = torch.cat([x, x.flip(3)]), torch.cat([y, y])

maps = 8 if options.quick else 32
side = ((options.size - 4) // 2 - 4) // 2  # a 5 by 5 convolution takes 4 pixels off, and pooling halves the rest
network = nn.Sequential(
    RandomView(shift=0.1, zoom=0.1),
    nn.Conv2d(3, maps, 5, bias=False),
    nn.MaxPool2d(2),
    nn.BatchNorm2d(maps),
    nn.ReLU(),
    nn.Conv2d(maps, 2 * maps, 5, bias=False),
    nn.MaxPool2d(2),
    nn.BatchNorm2d(2 * maps),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(2 * maps * side * side, 128, bias=False),
    nn.BatchNorm1d(128),
    nn.ReLU(),
    nn.Dropout(0.5),
    nn.Linear(128, len(classes)),
)

epochs, batch_size = 5 if options.quick else 40, min(32, len(x))
optimizer = optim.AdamW(network.parameters(), weight_decay=0.05)
history = torch.fit(
    network,
    (x, y),
    loss=nn.CrossEntropyLoss(label_smoothing=0.1),
    optimizer=optimizer,
    scheduler=optim.lr_scheduler.OneCycleLR(optimizer, 0.003, epochs * (len(x) // batch_size)),
    epochs=epochs,
    batch_size=batch_size,
    drop_last=True,
    validation=tuning,  # the weights of the best epoch on these are the ones that are kept
)

with torch.no_grad():
    predicted = network.eval()(test_x).argmax(1)
counts = (one_hot(test_y, len(classes)).float().T @ one_hot(predicted, len(classes)).float()).long()
accuracy = counts.trace().item() / len(test_y)
majority = (test_y == y.bincount().argmax()).sum().item() / len(test_y)

with lesson.plot(1, 2, panel=(4.6, 3.4)) as (left, right):
    left.plot(range(1, epochs + 1), history["loss"], label="training")
    left.plot(range(1, epochs + 1), history["validation_loss"], label="tuning")
    left.set(title="Learning", xlabel="epoch", ylabel="cross-entropy")
    left.legend()
    right.imshow(counts / counts.sum(1, keepdim=True).clamp(min=1), cmap="Blues", vmin=0, vmax=1.6)
    for row, column in counts.nonzero().tolist():
        right.text(column, row, counts[row, column].item(), ha="center", va="center")
    right.set_xticks(range(len(classes)), classes, rotation=30, ha="right", parse_math=False)
    right.set_yticks(range(len(classes)), classes, parse_math=False)
    right.set(title=f"Test pictures: {accuracy:.1%} right", xlabel="predicted", ylabel="true")

lesson.print_confusion(counts, classes)
print(f"Test accuracy {accuracy:.1%}. Majority class {majority:.1%}; the lab asks for 84%.")
lesson.finish(accuracy=accuracy, majority=majority, classes=classes, confusion=counts)

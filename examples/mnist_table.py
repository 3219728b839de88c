"""The table that LeCun, Cortes and Burges publish with MNIST: test errors, from a linear model to LeNet-5.

The sizes are the table's, and the training is today's: ReLU in the plain ones, Adam, and one cycle of the learning
rate. No image is distorted. The second experiment gives each model less data: the linear one soon stops gaining from
more, and the deep ones go on.
"""

from importlib.util import find_spec

from lesson import Lesson

import rushlight as torch
from rushlight import models, nn, optim

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="of MNIST's four files (default: mnist under RUSHLIGHT_DATA)")
lesson.add_argument("--no-svm", action="store_true", help="leave out the SVMs, which no seed changes")
options = lesson.start()
(x, y), (test_x, test_y) = lesson.mnist(options.folder)

NETWORKS = {
    "300 hidden": lambda: models.mlp((1, 28, 28), 10, hidden=(300,)),
    "500+300 hidden": lambda: models.mlp((1, 28, 28), 10, hidden=(500, 300), dropout=0.1),
    "LeNet-5": models.lenet5,
}
PUBLISHED = {"linear": 0.12, "300 hidden": 0.047, "500+300 hidden": 0.0153, "LeNet-5": 0.0095}


def trained(name, x, y):
    if name == "linear":
        return models.LogisticRegression(28 * 28, 10, l2=10 / len(x)).fit(x, y, tolerance=1e-3)
    network, steps = NETWORKS[name](), len(x) // 100
    epochs = 3 if options.quick else max(20, 500 // steps)
    rate, decay = (0.01, 0.2) if name == "LeNet-5" else (0.003, 0.05)
    optimizer = optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, rate, epochs * steps)
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    torch.fit(
        network, (x, y), loss=loss, optimizer=optimizer, scheduler=schedule, epochs=epochs, batch_size=100,
        drop_last=True, progress=False,
    )  # fmt: skip
    return network.eval()


@torch.no_grad()
def predictions(model):
    return torch.cat([model(batch).argmax(1) for batch in test_x.split(1000)])


def error_of(predicted):
    return (predicted != test_y).sum().item() / len(test_y)


# 1. Each model on more and more of the training images. The last column is the published table.
amounts = [len(x)] if options.quick else [100, 300, 1000, 3000, 10_000, len(x)]
curves = {}
print(f"{'Test error':16}" + "".join(f"{amount:9,}" for amount in amounts) + "  published")
for name, published in PUBLISHED.items():
    curves[name] = [error_of(predictions(trained(name, x[:amount], y[:amount]))) for amount in amounts]
    print(f"{name:16}" + "".join(f"{error:9.2%}" for error in curves[name]) + f"{published:11.2%}", flush=True)
figures = {"errors": {name: curve[-1] for name, curve in curves.items()}, "amounts": amounts, "curves": curves}

# 2. A Gaussian SVM, whose cost grows faster than the number of images.
if not options.no_svm:
    few_x, few_y = (part[: 500 if options.quick else 10_000] for part in (x.flatten(1), y))
    ours = models.SVM(28 * 28, 10, kernel="gaussian", C=10).fit(few_x, few_y).predict(test_x)
    figures["svm_error"] = error_of(ours)
    print(f"\nGaussian SVM on {len(few_x):,} images: {error_of(ours):.2%}")
    if find_spec("sklearn"):
        from sklearn.svm import SVC

        theirs = torch.tensor(SVC(C=10).fit(few_x.numpy(), few_y.numpy()).predict(test_x.flatten(1).numpy()))
        figures |= {"sklearn_svm_error": error_of(theirs), "svm_disagreements": (ours != theirs).sum()}
        print(f"scikit-learn's: {error_of(theirs):.2%}, with {figures['svm_disagreements']} different answers")

with lesson.plot(panel=(6, 3.6)) as axes:
    for name, curve in curves.items():
        (line,) = axes.loglog(amounts, [100 * error for error in curve], "o-", label=name)
        axes.plot(60_000, 100 * PUBLISHED[name], "*", color=line.get_color(), markersize=10, fillstyle="none")
    axes.set(title="Error against the amount of data (stars: published)", xlabel="training images")
    axes.set_yticks([0.5, 1, 2, 5, 10, 20], ["0.5%", "1%", "2%", "5%", "10%", "20%"])
    axes.legend()

lesson.finish(**figures)

"""Three autoencoders: the deep one of Hinton and Salakhutdinov (2006), a denoising one, and a variational one.

The first keeps 30 numbers of each digit, as PCA with 30 components does, and gives back a far better picture. The paper
had to pretrain it a layer at a time. With Adam and today's activations it needs none, and `--stacked` tries it anyway.
"""

from lesson import Lesson
from sheets import show_sheet

import rushlight as torch
from rushlight import models
from rushlight.nn import functional as F

PUBLISHED, PUBLISHED_PCA = 3.0, 13.9
SHAPE, NOISE = (1, 28, 28), 0.4

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="of MNIST's four files (default: mnist under RUSHLIGHT_DATA)")
lesson.add_argument("--stacked", action="store_true", help="pretrain the deep one a layer at a time")
options = lesson.start()
(x, _), (test_x, test_y) = lesson.mnist(options.folder)


def squared_error(pictures):
    """Summed over the pixels of a test image."""
    return (pictures.reshape(test_x.shape) - test_x).square().sum().item() / len(test_x)


# 1. Thirty numbers for each image.
deep = models.Autoencoder(SHAPE, code=30, hidden=(100,) if options.quick else (1000, 500, 250))
if options.stacked:
    deep.pretrain(x, epochs=2)
rebuilt = deep.fit(x, epochs=30, progress=not options.quick).reconstruct(test_x)

centre = x.flatten(1).mean(0)
centred = x.flatten(1) - centre
components = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -30:]
by_pca = centre + (test_x.flatten(1) - centre) @ components @ components.T
figures = {"squared_error": squared_error(rebuilt), "pca_squared_error": squared_error(by_pca)}
print(f"Autoencoder: {figures['squared_error']:.2f} (published: {PUBLISHED})")
print(f"PCA: {figures['pca_squared_error']:.2f} (published: {PUBLISHED_PCA})", flush=True)

# 2. Taking noise away, with convolutions. The median of each 3 x 3 square knows nothing of digits.
noisy = test_x + NOISE * torch.randn_like(test_x)
cleaned = models.Autoencoder(SHAPE, code=64, channels=(16, 32), noise=NOISE).fit(x, epochs=3).reconstruct(noisy)
medians = F.unfold(F.pad(noisy, (1, 1, 1, 1)), 3).median(1).values.clamp(0, 1)
figures |= {"denoised_error": squared_error(cleaned), "median_filter_error": squared_error(medians)}
print(f"From noise of {NOISE}: {figures['denoised_error']:.1f}; a median filter: {figures['median_filter_error']:.1f}")

# 3. Two numbers for each image, which the variational loss packs about the origin with no gaps.
variational = models.VariationalAutoencoder(SHAPE, code=2, hidden=(256, 128)).fit(x, epochs=8)
figures["elbo"] = variational.elbo(test_x).mean()
codes = variational.encode(test_x[:3000])

with lesson.plot(1, 3, panel=(3.1, 3.2)) as (left, middle, right):
    rows = {
        "test": test_x,
        "autoencoder": rebuilt,
        "PCA": by_pca,
        "noisy": noisy,
        "denoised": cleaned,
        "median": medians,
    }
    show_sheet(left, torch.cat([row[:5].reshape(-1, *SHAPE) for row in rows.values()]), "Reconstructions", columns=5)
    left.set_yticks(16 + 30 * torch.arange(len(rows)), rows)
    middle.scatter(*codes.T, c=test_y[:3000], cmap="tab10", s=3, linewidths=0, rasterized=True)
    for digit in range(10):
        middle.text(*codes[test_y[:3000] == digit].median(0).values.tolist(), digit, weight="bold", ha="center")
    middle.set_title("The variational codes of test digits")
    steps = torch.linspace(-1.8, 1.8, 9)
    grid = torch.cartesian_prod(steps.flip(0), steps).flip(1)
    show_sheet(right, variational.decode(grid), "What that plane decodes to")

lesson.finish(**figures)

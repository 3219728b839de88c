"""A restricted Boltzmann machine as a model of digits, scored as Salakhutdinov and Murray (2008) scored theirs.

The probability of an image is exp(-free energy) / Z, and Z is a sum over every state. With 20 hidden units that sum
can be counted, which checks the estimate by annealed importance sampling. With 500 there is only the estimate.
"""

from lesson import Lesson
from sheets import show_sheet

import rushlight as torch
from rushlight import models

PUBLISHED = -86.3

lesson = Lesson(__doc__)
lesson.add_argument("folder", nargs="?", help="of MNIST's four files (default: mnist under RUSHLIGHT_DATA)")
options = lesson.start()
(x, _), (test_x, _) = lesson.mnist(options.folder)
x, test_x = torch.bernoulli(x), torch.bernoulli(test_x)  # as in the paper, a grey pixel is on as often as it is bright
few, many, epochs, temperatures = (10, 50, 10, 500) if options.quick else (20, 500, 30, 10_000)

# 1. A machine that is small enough to count.
small = models.RBM((1, 28, 28), few).fit(x, epochs=3)
exact, estimate = small.exact_log_partition(), small.log_partition(steps=temperatures)
print(f"{few} hidden units: log Z is {exact:.2f}, and is estimated as {estimate.value:.2f} ± {estimate.error:.2f}")

# 2. One that is not, trained by persistent contrastive divergence.
rbm = models.RBM((1, 28, 28), many).fit(x, epochs=epochs, progress=not options.quick)
log_z = rbm.log_partition(steps=temperatures)
log_likelihood = rbm.log_likelihood(test_x, log_z.value).mean()
print(f"{many} hidden units: {log_likelihood:.1f} ± {log_z.error:.1f} nats for a test image (published: {PUBLISHED})")

with lesson.plot(1, 2) as (left, right):
    filters = rbm.weight[:49].detach().reshape(-1, 1, 28, 28)
    show_sheet(left, 0.5 + filters / (2 * filters.abs().amax((1, 2, 3), keepdim=True)), "Hidden units' weights")
    show_sheet(right, rbm.sample(49, steps=temperatures // 2, means=True), "Samples, by Gibbs sampling from noise")

lesson.finish(log_likelihood=log_likelihood, standard_error=log_z.error, estimate_error=estimate.value - exact)

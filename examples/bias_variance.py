"""Fitting is not predicting: polynomials are fitted on [0, 1], and tested on [0, 1.2].

Without noise, the polynomial of the true order wins. With noise and few points, a simple one that is wrong beats a
flexible one that is right: its bias costs less than the other's variance. More points tame the variance, but only
near where they lie.
"""

from lesson import Lesson

import rushlight as torch

lesson = Lesson(__doc__)
options = lesson.start()

FUNCTIONS = {"2x": lambda x: 2 * x, "2x - 10x^5 + 15x^10": lambda x: 2 * x - 10 * x**5 + 15 * x**10}
DATA = [(10, 0), (100, 1), (10_000, 1)]  # how many points, and the deviation of their noise
ORDERS = (1, 3, 10)
draws = 15 if options.quick else 201
grid = torch.linspace(0, 1.2, 121, dtype=torch.float64)


def powers(x, order):
    return x[..., None] ** torch.arange(order + 1)


def experiment(truth, points, noise):
    """Fit each order to many draws of the data. Returns one draw, and each order's curves and errors in sample."""
    x = torch.rand(draws, points, dtype=torch.float64)
    y = truth(x) + noise * torch.randn_like(x)
    curves, in_sample = {}, {}
    for order in ORDERS:
        design = powers(x, order)  # (draws, points, order + 1)
        coefficients = torch.linalg.lstsq(design, y[..., None]).solution  # the smallest, where several fit exactly
        in_sample[order] = ((design @ coefficients)[..., 0] - y).square().mean(1)
        curves[order] = (powers(grid, order) @ coefficients)[..., 0]  # (draws, grid)
    return (x[0], y[0]), curves, in_sample


results = []
print(f"Mean squared error, in sample / out of sample, as the median of {draws} draws\n")
print(f"{'':41}" + "".join(f"{f'order {order}':>22}" for order in ORDERS))
with lesson.plot(2, 3, panel=(3.3, 2.7), sharex=True, sharey="row") as panels:
    for row, (name, truth) in zip(panels, FUNCTIONS.items()):
        for axes, (points, noise) in zip(row, DATA):
            sample, curves, in_sample = experiment(truth, points, noise)
            squared = {order: (curves[order] - truth(grid)).square() for order in ORDERS}
            inside = {order: in_sample[order].median().item() for order in ORDERS}
            outside = {order: squared[order].mean(1).median().item() + noise**2 for order in ORDERS}  # new noise too
            results.append(dict(function=name, points=points, noise=noise, in_sample=inside, out_of_sample=outside))
            errors = "".join(f"{inside[order]:11.3g} / {outside[order]:<8.3g}" for order in ORDERS)
            print(f"{name:20}{points:6} points, noise {noise}{errors}")

            axes.axvspan(1, 1.2, color="0.94")
            axes.plot(*(part[:300] for part in sample), ".", color="0.6", markersize=2 if noise else 8)
            for order in ORDERS:
                low, high = curves[order].quantile(torch.tensor([0.25, 0.75]), 0)
                axes.plot(grid, curves[order][0], label=f"order {order}")
                axes.fill_between(grid, low, high, alpha=0.2)
            axes.plot(grid, truth(grid), "k:", label="truth")
            limits = (-3, 6) if name == "2x" else (-5, 25)
            axes.set(title=f"{name}\n{points:,} points, noise {noise}", xlim=(0, 1.2), ylim=limits)
    panels[0, 0].legend(title="one draw, and the\nmiddle half of all", ncols=2, loc="upper left")

# In the last experiment order 10 is the true one, and has 10,000 points. How far beyond them can it be trusted?
typical = {order: squared[order].median(0).values for order in ORDERS}  # at each x
beyond = grid >= 1
within_noise = grid[beyond & (typical[10] < 1)].max().item()
ahead = grid[beyond & (typical[10] < typical[1].minimum(typical[3]))].max().item()
print(
    f"\nWith 10,000 points, order 10 is typically within the noise of the second function up to x = {within_noise:.2f}"
)
print(f"(published: about 1.05), and closer to it than the lower orders up to x = {ahead:.2f}.")
lesson.finish(errors=results, order_10_within_noise_until=within_noise, order_10_ahead_until=ahead)

"""Random numbers have the distributions that they claim, and follow their seed."""

import numpy as np
import pytest
from scipy import stats

import rushlight as rl

COUNT, SIGNIFICANCE = 20_000, 1e-4


@pytest.fixture(autouse=True)
def seeded():
    rl.manual_seed(0)


CONTINUOUS = {
    "rand": (lambda: rl.rand(COUNT), stats.uniform()),
    "rand float64": (lambda: rl.rand(COUNT, dtype=rl.float64), stats.uniform()),
    "rand one at a time": (lambda: rl.cat([rl.rand(1) for _ in range(2000)]), stats.uniform()),
    "randn": (lambda: rl.randn(COUNT), stats.norm()),
    "normal": (lambda: rl.normal(rl.full((COUNT,), 3.0), 2), stats.norm(3, 2)),
    "normal_": (lambda: rl.empty(COUNT).normal_(-1, 0.5), stats.norm(-1, 0.5)),
    "uniform_": (lambda: rl.empty(COUNT).uniform_(-2, 1), stats.uniform(-2, 3)),
    "exponential_": (lambda: rl.empty(COUNT).exponential_(4), stats.expon(scale=0.25)),
}
WEIGHTS = [1.0, 0.0, 2.0, 5.0]
DISCRETE = {
    "randint": (lambda: rl.randint(-2, 3, (COUNT,)) + 2, [1] * 5),
    "randint in a scan": (lambda: rl.scan(lambda c, _: (c, rl.randint(3, (500,))), None, None, length=9)[1], [1] * 3),
    "the low bits of a wide randint": (lambda: rl.randint(1 << 62, (COUNT,)) % 4, [1] * 4),
    "random_": (lambda: rl.empty(COUNT).random_(1, 4), [0, 1, 1, 1]),
    "bernoulli": (lambda: rl.bernoulli(rl.full((COUNT,), 0.2)), [4, 1]),
    "bernoulli_": (lambda: rl.empty(COUNT).bernoulli_(0.75), [1, 3]),
    "randperm": (lambda: rl.stack([rl.randperm(4)[0] for _ in range(1000)]), [1] * 4),
    "multinomial by row": (lambda: rl.multinomial(rl.tensor(WEIGHTS).expand(COUNT, 4), 1), WEIGHTS),
    "multinomial with replacement": (lambda: rl.multinomial(rl.tensor(WEIGHTS), COUNT, True), WEIGHTS),
    "multinomial, very many": (lambda: rl.multinomial(rl.tensor(WEIGHTS), 400_000, True), WEIGHTS),
    "multinomial's second draw": (
        lambda: rl.multinomial(rl.tensor(WEIGHTS).expand(COUNT, 4), 2)[:, 1],
        [sum(a * b / (8 - a) for i, a in enumerate(WEIGHTS) if i != j) for j, b in enumerate(WEIGHTS)],
    ),
    "poisson": (lambda: rl.poisson(rl.ones(COUNT)).clamp(max=3), [*stats.poisson(1).pmf(range(3)), 0.0803]),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous(name):
    draw, law = CONTINUOUS[name]
    assert stats.kstest(draw().numpy(), law.cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete(name):
    draw, weights = DISCRETE[name]
    weights = np.array(weights, float)
    counts = np.bincount(draw().long().numpy().ravel(), minlength=len(weights))
    assert not counts[weights == 0].any()
    assert (
        stats.chisquare(counts[weights > 0], weights[weights > 0] / weights.sum() * counts.sum()).pvalue > SIGNIFICANCE
    )


def test_multinomial_without_replacement_never_repeats():
    assert rl.multinomial(rl.rand(5, 12) + 0.1, 12).sort().values.tolist() == [list(range(12))] * 5


def test_bad_weights_raise_even_when_they_are_still_to_be_computed():
    with pytest.raises(RuntimeError, match="not negative"):
        rl.multinomial(rl.tensor([1.0, -1.0]), 1)
    with pytest.raises((RuntimeError, IndexError)):
        rl.multinomial(rl.zeros(2, 3) / 0, 1).tolist()


@pytest.mark.parametrize("dtype", [rl.float32, rl.float64])
def test_numbers_drawn_at_once_are_those_that_the_tape_draws(dtype):
    draws = []
    for count in (1, 100, 5000):
        rl.manual_seed(7)
        draws.append(rl.rand(count, dtype=dtype).tolist())
    assert draws[0] == draws[2][:1] and draws[1] == draws[2][:100]


def test_a_generator_is_independent_of_the_default_one_and_can_be_rewound():
    generator = rl.Generator().manual_seed(5)
    state = generator.get_state()

    def draw():
        drawn = [rl.randn(3, generator=generator), rl.randperm(9, generator=generator), rl.rand(2)]
        return [x.tolist() for x in (*drawn, rl.randint(99, (4,), generator=generator))]

    first = draw()
    generator.set_state(state)
    assert [a == b for a, b in zip(first, draw())] == [True, True, False, True]
    assert generator.initial_seed() == 5


def test_fork_rng_puts_the_state_back():
    with rl.random.fork_rng():
        inside = rl.rand(3).tolist()
    assert rl.rand(3).tolist() == inside != rl.rand(3).tolist()

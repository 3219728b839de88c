import numpy as np
import pytest

import rushlight as rl
from rushlight import models


def clusters():
    """A quarter of the rows about (100, 0), and the rest about (140, 4)."""
    rl.manual_seed(0)
    y = (rl.arange(640) % 4 > 0).long()
    return (rl.randn(640, 2) + 4 * y[:, None]) * rl.tensor([10, 1]) + rl.tensor([100, 0]), y


@pytest.mark.parametrize(
    ("loss", "steps", "deviations", "spread"), [("non-saturating", 1, 0.5, 0.4), ("gradient-penalty", 5, 1.5, 0.7)]
)
def test_a_conditional_gan_learns_each_class_and_their_shares(loss, steps, deviations, spread):
    """The classes are four deviations apart. With the penalty, the generator goes on circling its class."""
    x, y = clusters()
    gan = models.GAN(2, 4, (32, 32), classes=2, loss=loss, visible="gaussian")
    gan.fit(x, y, epochs=200, discriminator_steps=steps)
    for label in (0, 1):
        samples, real = gan.sample(1000, label), x[y == label]
        assert ((samples.mean(0) - real.mean(0)).abs() < deviations * real.std(0)).all()
        np.testing.assert_allclose(samples.std(0), real.std(0), rtol=spread)
    assert (gan.sample(1000)[:, 0] < 120).float().mean().item() == pytest.approx(0.25, abs=0.06)


def test_the_penalty_is_on_the_slope_of_the_discriminator():
    x, y = clusters()
    gan = models.GAN(2, 4, (), loss="gradient-penalty", visible="gaussian")
    (linear,) = gan.discriminator
    loss = gan.discriminator_loss(x, x, 0 * y)
    loss.backward()
    weight = linear.weight.detach()
    assert loss.item() == pytest.approx(10 * (weight.norm().item() - 1) ** 2, rel=1e-4)
    np.testing.assert_allclose(linear.weight.grad, 20 * (1 - 1 / weight.norm()) * weight, rtol=1e-3)


def test_a_convolutional_gan_makes_images_of_the_shape_it_was_given():
    samples = models.GAN((3, 9, 12), 4, channels=(2, 4)).sample(1)
    assert samples.shape == (1, 3, 9, 12) and 0 < samples.min() < samples.max() < 1


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="or neither"):
        models.GAN(2, classes=2).fit(np.ones((4, 2)))
    with pytest.raises(ValueError, match="a class is 2"):
        models.GAN(2, classes=2).sample(3, 2)
    with pytest.raises(ValueError, match="the loss is"):
        models.GAN(2, loss="hinge")

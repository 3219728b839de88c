import numpy as np
import pytest

import rushlight as rl
from rushlight import models


def patterns(rows):
    """Three patterns of twelve bits, each bit flipped one time in ten."""
    y = rl.randint(3, (rows,))
    return rl.bernoulli(0.1 + 0.8 * (rl.arange(12) // 4 == y[:, None])), y


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_the_network_starts_by_computing_the_features_of_the_stack(visible):
    rl.manual_seed(0)
    x = patterns(40)[0] * (1 if visible == "binary" else 50 * rl.rand(12)) + (visible == "gaussian")
    dbn = models.DBN(12, (8, 8), 3, visible).pretrain(x, epochs=60, lr=0.1, batch_size=40).eval()
    np.testing.assert_allclose(dbn.network[:-1](x).detach(), dbn.encode(x), atol=1e-5)
    assert dbn.encode(x).std(0).max() > 0.01


def test_it_classifies_from_few_labels_and_still_samples_the_patterns():
    rl.manual_seed(0)
    x, y = patterns(800)
    dbn = models.DBN(12, (8, 8), 3).pretrain(x, lr=0.03, epochs=100)
    before = dbn.encode(x)
    dbn.fit(x[:12], y[:12], epochs=100, lr=0.02)
    assert (dbn.predict(x) == y).float().mean() > 0.95 and dbn.encode(x).equal(before)
    groups = dbn.sample(300, steps=50).reshape(300, 3, 4).mean(2)
    assert ((groups > 0.5).sum(1) == 1).float().mean() > 0.8 and groups.argmax(1).bincount().min() > 40


def test_bad_labels_are_named():
    dbn, x = models.DBN(12, (8,), 3), np.zeros((2, 12))
    with pytest.raises(ValueError, match="a class is 3"):
        dbn.fit(x, [0, 3])
    with pytest.raises(rl.ShapeError, match="give one for each"):
        dbn.fit(x, [0])

"""Whole networks in float32, trained for a few steps beside PyTorch."""

import numpy as np
import pytest
from layer_agreement import agree
from second_order import normal

import rushlight


def classifier(nn):
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.GroupNorm(2, 8), nn.SiLU(), nn.Conv2d(8, 17, 1, stride=2),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LayerNorm(17), nn.GELU(), nn.Linear(17, 5),
    )  # fmt: skip


def autoencoder(nn):
    return nn.Sequential(
        nn.ReflectionPad2d(1), nn.Conv2d(3, 9, 4, 2), nn.InstanceNorm2d(9, affine=True), nn.LeakyReLU(0.2),
        nn.AvgPool2d(2), nn.Upsample(scale_factor=2), nn.ConvTranspose2d(9, 3, 4, 2, 1), nn.Sigmoid(),
    )  # fmt: skip


@pytest.mark.parametrize("build", [classifier, autoencoder])
def test_training_follows_pytorch(build):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    rng, finals = np.random.default_rng(0), []
    images, labels = rng.random((6, 3, 12, 12), np.float32), rng.integers(5, size=6)
    start = {name: x.numpy() for name, x in build(torch.nn).state_dict().items()}
    for lib in (rushlight, torch):
        model, x = build(lib.nn), lib.tensor(images)
        model.load_state_dict({name: lib.tensor(array) for name, array in start.items()})
        optimizer = lib.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        loss, target = (lib.nn.CrossEntropyLoss(), lib.tensor(labels)) if build is classifier else (lib.nn.BCELoss(), x)
        for _ in range(4):
            optimizer.zero_grad()
            loss(model(x), target).backward()
            lib.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
        finals.append({"output": model.eval()(x).detach()} | model.state_dict())
    for name, expected in finals[1].items():
        np.testing.assert_allclose(finals[0][name].numpy(), expected.numpy(), 1e-4, 2e-5, err_msg=name, strict=True)


@pytest.mark.parametrize("batch", [(), (3,), (2, 3)])
def test_linear_and_bilinear(batch):
    rng = np.random.default_rng(0)
    a, b = normal(rng, *batch, 4), normal(rng, *batch, 2)
    agree("Linear", a, in_features=4, out_features=5, bias=len(batch) != 1)
    agree("Bilinear", a, b, in1_features=4, in2_features=2, out_features=3, bias=len(batch) != 2)

"""The names, signatures and printed forms in `nn` are PyTorch's."""

import importlib
import inspect
from itertools import takewhile

import pytest

from rushlight import nn

LEFT_OUT = {"_stacklevel", "min_value", "static_k"}  # our positional arguments stop before these


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    kept = takewhile(lambda p: p.name not in LEFT_OUT, parameters)
    return [(p.name, getattr(p.default, "__name__", p.default)) for p in kept if p.kind is p.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("path", ["nn", "nn.functional", "nn.init", "nn.utils"])
def test_arguments_have_pytorchs_names_order_and_defaults(path):
    pytest.importorskip("torch")
    ours, theirs = (importlib.import_module(f"{lib}.{path}") for lib in ("rushlight", "torch"))
    different, compared = {}, 0
    for name, item in vars(ours).items():
        other = getattr(theirs, name, None)
        if name.startswith("_") or name.endswith(("Base", "Tensor")):
            continue
        if not (inspect.isclass(other) or inspect.isfunction(other)):
            continue
        signatures = [inspect.signature(x.__init__ if inspect.isclass(x) else x) for x in (item, other)]
        if not any("args" in signature.parameters for signature in signatures):
            mine, expected = positional(item), positional(other)
            compared += 1
            if mine[: len(expected)] != expected:
                different[name] = mine, expected
    assert not different
    assert compared >= 5


def test_models_print_as_in_pytorch():
    torch = pytest.importorskip("torch")

    def model(nn):
        return nn.ModuleDict({
            "image": nn.Sequential(
                nn.Conv2d(2, 4, 3, padding=1, groups=2, bias=False), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2),
                nn.ConvTranspose2d(4, 2, 3, 2, output_padding=1), nn.LeakyReLU(0.2), nn.AvgPool2d(2), nn.Dropout2d(),
                nn.GroupNorm(1, 2), nn.ZeroPad2d(1), nn.AdaptiveAvgPool2d((1, 1)), nn.Flatten(), nn.Softmax(1),
            ),
            "text": nn.ModuleList([nn.Embedding(9, 4, 0), *[nn.Linear(4, 4)] * 3, nn.LayerNorm(4), nn.GELU()]),
            "loss": nn.CrossEntropyLoss(),
        })  # fmt: skip

    assert repr(model(nn)) == repr(model(torch.nn))


def test_the_paths_under_modules():
    from rushlight.nn.modules.batchnorm import _BatchNorm
    from rushlight.nn.modules.module import Module
    from rushlight.nn.modules.utils import _pair

    assert Module is nn.Module is nn.modules.Module
    assert isinstance(nn.BatchNorm2d(1), _BatchNorm)
    assert _pair(3) == (3, 3)


@pytest.mark.parametrize("namespace", [nn, nn.functional, nn.utils])
def test_a_missing_name_says_where_to_look(namespace):
    with pytest.raises(AttributeError, match=r"docs/pytorch\.md"):
        _ = namespace.nonesuch

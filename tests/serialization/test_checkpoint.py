import io
import json
import math
import os
from collections import Counter, OrderedDict

import numpy as np
import pytest
import safetensors.numpy

import rushlight
from rushlight import nn


def everything():
    """What tests/fixtures/checkpoint-1.safetensors holds. That file is never written again."""
    return {
        "model": OrderedDict(b=rushlight.tensor([[1.0, 2.0], [3.0, 4.0]]).t(), a=rushlight.tensor(7)),
        "state": {0: {"step": 3}, "0": {"step": rushlight.tensor([True, False])}},
        "numbers": [1, 2**70, -0.5, math.inf, -math.inf, math.nan, True, None, "nan", "Muñoz"],
        "nested": ((), (1, [2, (3,)]), {}, {"tensor": "not one"}, {(1, 2): {5}}, Counter([4, 4])),
        "arrays": [np.arange(6, dtype=np.int16)[::2], np.zeros((0, 3)), np.array(1.5, "f2"), np.array([["a", "bc"]])],
        "scalars": [np.float32(0.1), np.float64("inf"), np.int64(-3), np.bool_(True)],
        "trained": [nn.Parameter(rushlight.ones(2)), rushlight.ones(1, dtype=rushlight.float64, requires_grad=True)],
        "about": (rushlight.float32, rushlight.Size([2, 3])),
        "model/a": rushlight.zeros(0),
        "__metadata__": rushlight.ones(1),
    }


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, rushlight.Tensor):
        assert found.requires_grad == expected.requires_grad
        assert_same(found.detach().numpy(), expected.detach().numpy())
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


def test_round_trip_through_a_path_and_a_file_object(tmp_path):
    rushlight.save(everything(), tmp_path / "a.pt")
    assert_same(rushlight.load(str(tmp_path / "a.pt"), map_location="cpu", weights_only=True), everything())
    assert os.listdir(tmp_path) == ["a.pt"]
    file = io.BytesIO()
    rushlight.save(rushlight.arange(3) * 2, file)
    file.seek(0)
    assert rushlight.load(file, lambda storage, location: storage).tolist() == [0, 2, 4]


def test_format_1_still_opens(fixtures):
    assert_same(rushlight.load(fixtures / "checkpoint-1.safetensors"), everything())


def test_training_resumes_exactly(tmp_path):
    def start():
        model = nn.Linear(3, 2)
        return model, rushlight.optim.Adam(model.parameters(), lr=0.1)

    def step(model, optimizer):
        optimizer.zero_grad()
        model(rushlight.ones(4, 3)).square().sum().backward()
        optimizer.step()
        return model.weight.tolist()

    rushlight.manual_seed(0)
    first, second = start(), start()
    step(*first)
    rushlight.save([part.state_dict() for part in first], tmp_path / "a")
    for part, state in zip(second, rushlight.load(tmp_path / "a")):
        part.load_state_dict(state)
    assert step(*first) == step(*second)


def test_weights_move_both_ways_with_pytorch(tmp_path):
    torch = pytest.importorskip("torch", reason="compares with PyTorch")
    from safetensors.torch import load_file, save_file

    ours, theirs = nn.Sequential(nn.Linear(3, 2)), torch.nn.Sequential(torch.nn.Linear(3, 2))
    rushlight.save(ours.state_dict(), tmp_path / "a")
    theirs.load_state_dict(load_file(tmp_path / "a"))
    assert theirs[0].weight.tolist() == ours.state_dict()["0.weight"].tolist()
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        save_file(theirs.to(dtype).state_dict(), tmp_path / "b")
        weight = rushlight.load(tmp_path / "b")["0.weight"]
        assert (weight.dtype, weight.tolist()) == (rushlight.float32, theirs[0].weight.tolist())


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pytorch_pickle_is_refused_with_the_remedy(tmp_path, zipped):
    torch = pytest.importorskip("torch", reason="writes a file with PyTorch")
    torch.save({"w": torch.ones(2)}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match=r"PyTorch pickle.*save_file"):
        rushlight.load(tmp_path / "a.pt")


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (nn.Linear(1, 1), r"a Linear.*model\.state_dict\(\)"),
        ({"a": [0, print]}, r"at \['a'\]\[1\]"),
        (np.array([None]), "an array of object"),
    ],
)
def test_code_is_refused_and_the_old_file_stays(tmp_path, item, message):
    rushlight.save(1, tmp_path / "a")
    with pytest.raises(TypeError, match=message):
        rushlight.save(item, tmp_path / "a")
    assert rushlight.load(tmp_path / "a") == 1


def test_a_full_disk_leaves_the_previous_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    rushlight.save(1, tmp_path / "a")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        rushlight.save(2, tmp_path / "a")
    assert (rushlight.load(tmp_path / "a"), os.listdir(tmp_path)) == (1, ["a"])


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    rushlight.save(1, tmp_path / "a")
    (tmp_path / "a").chmod(0o600)
    (tmp_path / "link").symlink_to("a")
    rushlight.save(2, tmp_path / "link")
    assert (rushlight.load(tmp_path / "a"), (tmp_path / "a").stat().st_mode & 0o777) == (2, 0o600)


def with_header(version, structure):
    return safetensors.numpy.save({}, {"rushlight.version": version, "rushlight.structure": json.dumps(structure)})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_header("2", 0), "format 2.*upgrade"),
        (with_header("1", {"tensor": "absent"}), "damaged"),
        (with_header("1", {"call": "print"}), "damaged"),
        (safetensors.numpy.save({"a": np.ones(9)})[:-1], "damaged"),
        (b"", "not a checkpoint"),
    ],
    ids=range(5),
)
def test_newer_and_damaged_files_are_refused(content, message):
    with pytest.raises(ValueError, match=message):
        rushlight.load(io.BytesIO(content))

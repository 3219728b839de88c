"""Tensors to and from NumPy, DLPack, `copy` and `pickle`."""

import copy
import pickle

import numpy as np
import pytest

import rushlight as rl


@pytest.mark.parametrize("export", [rl.Tensor.numpy, np.asarray, np.from_dlpack])
def test_an_exported_array_follows_the_tensor(export):
    x = rl.zeros(2, 3) + 1
    array = export(x.T[1:])
    x.mul_(2)[0, 1] = 7
    assert array.tolist() == [[7, 2], [2, 2]]


@pytest.mark.parametrize("adopt", [rl.from_numpy, rl.as_tensor, rl.from_dlpack])
def test_a_tensor_follows_its_array_but_earlier_results_do_not(adopt):
    array = np.ones(3)
    x = adopt(array)
    before = x[1:] * 2
    array[:] = 5
    assert (before.tolist(), x[1:].tolist()) == ([2, 2], [5, 5])


def test_dlpack_shares_memory_with_pytorch():
    torch = pytest.importorskip("torch")
    ours, theirs = rl.zeros(2), torch.zeros(2)
    torch.from_dlpack(ours).add_(1)
    rl.from_dlpack(theirs).add_(2)
    assert (ours.tolist(), theirs.tolist()) == ([1, 1], [2, 2])


def test_types_that_tensors_lack_are_widened():
    dtypes = [rl.from_numpy(np.ones(1, name)).dtype for name in ("float16", "int8", "int16", ">f8")]
    assert dtypes == [rl.float32, rl.int32, rl.int32, rl.float64]


def test_data_ptr_tells_shared_memory_from_a_copy():
    x = rl.ones(2, 3)
    assert x.data_ptr() == x.view(6).data_ptr() == x[1].data_ptr() - 12 != x.clone().data_ptr()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_duplicate_is_equal_and_separate(duplicate):
    weight, pending = rl.nn.Parameter(rl.ones(2)), (rl.arange(6) * 2).view(2, 3).T
    weight.note = "kept"
    first, second, third = duplicate([weight, weight, pending])
    with rl.no_grad():
        weight += 1
        pending += 1
    assert first is second and type(first) is rl.nn.Parameter and first.requires_grad and first.note == "kept"
    assert (first.tolist(), third.tolist(), third.dtype) == ([1, 1], [[0, 6], [2, 8], [4, 10]], rl.int64)


def test_a_shallow_copy_shares_memory():
    x = rl.zeros(2)
    copy.copy(x).add_(1)
    assert x.tolist() == [1, 1]

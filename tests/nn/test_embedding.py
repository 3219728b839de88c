import numpy as np
import pytest
from layer_agreement import agree, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight import nn
from rushlight.nn import functional as F


@seeds(8)
def test_embedding(seed):
    rng = np.random.default_rng(seed)
    options = {"padding_idx": pick(rng, None, 0, -2), "max_norm": pick(rng, None, 1.5), "norm_type": pick(rng, 1, 2)}
    index = np.asarray(rng.integers(5, size=sizes(rng, (seed + 2) % 3, 2)))
    scaled = seed > 5  # PyTorch's second derivative leaves the scaling out
    agree(
        "Embedding", index, num_embeddings=5, embedding_dim=3, scale_grad_by_freq=scaled, second_order=not scaled,
        **options,
    )  # fmt: skip


@seeds(4)
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bag(mode, seed):
    rng = np.random.default_rng(seed)
    options = {"mode": mode, "padding_idx": pick(rng, None, 1), "include_last_offset": coin(rng)}
    inputs = [rng.integers(5, size=9), np.array([0, 2, 2, 6, 9][: 4 + options["include_last_offset"]])]
    inputs = [inputs[0].reshape(3, 3), None] if seed == 3 else inputs
    inputs += [normal(rng, *inputs[0].shape)] if mode == "sum" else []
    agree("EmbeddingBag", *inputs, num_embeddings=5, embedding_dim=3, second_order=False, **options)


def test_the_padding_row_starts_as_zeros():
    weight = nn.Embedding(4, 3, padding_idx=-1).weight
    assert weight.detach().numpy().any(1).tolist() == [True, True, True, False]


def test_from_pretrained():
    table = nn.Embedding.from_pretrained(rushlight.tensor([[1.0, 2], [3, 4]]), padding_idx=1)
    assert table(rushlight.tensor([1])).tolist() == [[3, 4]]
    assert not table.weight.requires_grad


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_out_of_range(index):
    with pytest.raises(IndexError, match="out of range"):
        nn.Embedding(4, 3)(rushlight.tensor([index])).tolist()
    with pytest.raises(IndexError, match="out of range"):
        F.one_hot(rushlight.tensor([index]), 4).tolist()


def test_one_hot():
    out = F.one_hot(rushlight.tensor([[2], [0]]))
    assert (out.tolist(), out.dtype) == ([[[0, 0, 1]], [[1, 0, 0]]], rushlight.int64)


def test_sparse_gradients_are_refused():
    with pytest.raises(NotImplementedError, match="sparse=False"):
        nn.Embedding(4, 3, sparse=True)

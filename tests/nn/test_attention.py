"""Attention and the Transformer, against PyTorch."""

from functools import partial

import numpy as np
import pytest
from second_order import assert_same, coin, compare_modules, normal, observe, sizes

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F
from rushlight.training.stepping import native_code


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def forbidden(rng, *shape):
    """A boolean mask that leaves the first key open."""
    mask = rng.random(shape) < 0.4
    mask[..., 0] = False
    return mask


def tensors(lib, options):
    return {name: lib.tensor(x) if isinstance(x, np.ndarray) else x for name, x in options.items()}


@pytest.mark.parametrize("masking", ["none", "causal", "boolean", "learned"])
@pytest.mark.parametrize("heads", ["none", "equal", "broadcast", "grouped"])
@pytest.mark.parametrize("seed", range(2))
def test_scaled_dot_product_attention_agrees_with_pytorch(torch, seed, heads, masking):
    rng = np.random.default_rng([seed, *map(ord, heads + masking)])
    batch, count, targets, sources, width, out = sizes(rng, 6)
    own = {"none": (), "grouped": (batch, 3 * count)}.get(heads, (batch, count))
    shared = {"none": (), "broadcast": (1, count)}.get(heads, (batch, count))
    arrays = [normal(rng, *own, targets, width), *(normal(rng, *shared, sources, size) for size in (width, out))]
    options = {"is_causal": masking == "causal", "enable_gqa": heads == "grouped", "scale": 0.7 if seed else None}
    mask_shape = (*(size if coin(rng) else 1 for size in own), targets, sources)
    if masking == "learned":
        arrays.append(normal(rng, *mask_shape))
    elif masking == "boolean":
        options["attn_mask"] = rng.random(mask_shape) < 0.5  # some queries may look nowhere

    def attention(lib):
        return partial(lib.nn.functional.scaled_dot_product_attention, **tensors(lib, options))

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        assert_same(*(observe(lib, attention(lib), arrays) for lib in (rl, torch)))


def test_a_query_that_may_look_nowhere_gives_zeros_and_finite_gradients():
    x = rl.randn(2, 3, requires_grad=True)
    out = F.scaled_dot_product_attention(x, x, x, rl.tensor([[False, False], [False, True]]))
    out.sum().backward()
    np.testing.assert_allclose(out.tolist(), [[0, 0, 0], x[1].tolist()], rtol=1e-6)
    np.testing.assert_allclose(x.grad.tolist(), [[0, 0, 0], [1, 1, 1]], atol=1e-6)


def test_dropout_falls_on_the_weights():
    def ours(q, k, v):
        rl.manual_seed(0)
        return F.scaled_dot_product_attention(q, k, v, dropout_p=0.4)

    def written_out(q, k, v):
        rl.manual_seed(0)
        return F.dropout((q @ k.transpose(1, 2) / 2).softmax(-1), 0.4) @ v

    arrays = normal(np.random.default_rng(0), 3, 2, 5, 4)
    assert_same(observe(rl, ours, arrays), observe(rl, written_out, arrays))


def test_multihead_dropout_is_for_training_only():
    x, module = rl.randn(6, 2, 4), nn.MultiheadAttention(4, 1, dropout=0.5)
    dropped, whole = (module.train(mode)(x, x, x)[1].detach().numpy() for mode in (True, False))
    assert 0 < (dropped == 0).mean() < 1 and (whole > 0).all()
    np.testing.assert_allclose(dropped, 2 * whole * (dropped != 0), rtol=1e-5)


@pytest.mark.parametrize("seed", range(18))
def test_multihead_attention_agrees_with_pytorch(torch, seed):
    rng = np.random.default_rng(seed)
    (batch, targets, sources), (heads, each) = sizes(rng, 3), sizes(rng, 2, high=3)
    width, alone, batched = heads * each, seed % 3 == 0, seed % 4 != 1
    sources = targets if alone else sources
    settings = {name: coin(rng) for name in ("bias", "add_bias_kv", "add_zero_attn", "batch_first")}
    widths = [width, *(sizes(rng, 2) if seed % 3 == 1 else [width, width])]
    rows = [batch] * batched
    shapes = [(*rows, steps) if settings["batch_first"] else (steps, *rows) for steps in (targets, sources, sources)]
    arrays = [normal(rng, *shape, size) for shape, size in zip(shapes, widths)][: 1 if alone else 3]
    options = {"need_weights": coin(rng), "average_attn_weights": coin(rng)}
    make_mask = partial(forbidden if coin(rng) else normal, rng)
    if coin(rng):
        options["key_padding_mask"] = make_mask(*rows, sources)
    if seed % 5 == 0:
        causal = np.triu(np.ones((targets, sources), bool), 1)
        boolean = options.get("key_padding_mask", causal).dtype == bool
        options |= {"is_causal": True, "attn_mask": causal if boolean else np.where(causal, -np.inf, 0)}
    elif coin(rng):
        options["attn_mask"] = make_mask(*[heads * (batch if batched else 1)] * coin(rng), targets, sources)

    build = lambda lib: lib.nn.MultiheadAttention(width, heads, kdim=widths[1], vdim=widths[2], **settings)
    compare_modules(torch, build, lambda lib, module, *xs: module(*(xs * 3)[:3], **tensors(lib, options)), arrays)


def test_native_attention_agrees_with_pytorch(torch):
    with native_code():
        test_scaled_dot_product_attention_agrees_with_pytorch(torch, 0, "grouped", "boolean")
        test_multihead_attention_agrees_with_pytorch(torch, 0)


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_transformer_agrees_with_pytorch(torch, norm_first, activation):
    rng = np.random.default_rng([norm_first, ord(activation[0])])
    (batch, targets, sources, hidden), first, depths = sizes(rng, 4, 2), coin(rng), sizes(rng, 2, high=2)
    settings = {"batch_first": first, "norm_first": norm_first, "bias": coin(rng), "layer_norm_eps": 1e-3}
    arrays = [normal(rng, *((batch, steps) if first else (steps, batch)), 6) for steps in (sources, targets)]
    padding = forbidden(rng, batch, sources)
    masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
    masks |= {"src_mask": forbidden(rng, sources, sources), "memory_mask": forbidden(rng, targets, sources)}

    def call(lib, module, source, target):
        causal = module.generate_square_subsequent_mask(targets, dtype=lib.float64)
        return module(source, target, tgt_mask=causal, tgt_is_causal=norm_first or None, **tensors(lib, masks))

    build = lambda lib: lib.nn.Transformer(6, 2, *depths, hidden, 0.0, activation, **settings)
    compare_modules(torch, build, call, arrays)


def test_initial_weights_are_spread_like_pytorchs(torch):
    for build in (
        lambda nn: nn.MultiheadAttention(256, 2, add_bias_kv=True, kdim=100),
        lambda nn: nn.Transformer(256, 2, 2, 1, 300, batch_first=True),
    ):
        rl.manual_seed(0)
        torch.manual_seed(0)
        ours, theirs = ([p.std().item() for p in build(lib.nn).parameters()] for lib in (rl, torch))
        np.testing.assert_allclose(ours, theirs, rtol=0.3)


def attend(*shapes, **options):
    return F.scaled_dot_product_attention(*map(rl.ones, shapes), **options)


def multihead(*shapes, **options):
    return nn.MultiheadAttention(4, 2)(*map(rl.ones, shapes), **options)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: attend((2, 3), (2, 4), (2, 4)), rl.ShapeError, "query, key and value"),
        (lambda: attend((2, 3), (5, 3), (5, 3), attn_mask=rl.ones(5, 2)), rl.ShapeError, "does not broadcast"),
        (lambda: attend((2, 3), (2, 3), (2, 3), attn_mask=rl.ones(2, 2).long()), RuntimeError, "boolean"),
        (lambda: attend((3, 2, 4), (2, 2, 4), (2, 2, 4), enable_gqa=True), rl.ShapeError, "multiple"),
        (lambda: attend((2, 3), (2, 3), (2, 3), dropout_p=2), ValueError, "probability"),
        (lambda: nn.MultiheadAttention(5, 2), ValueError, "multiple"),
        (lambda: multihead((3, 5), (3, 5), (3, 5)), rl.ShapeError, "embed_dim"),
        (lambda: multihead((3, 2, 4), (3, 1, 4), (3, 1, 4)), rl.ShapeError, "batch size"),
        (lambda: multihead(*[(3, 2, 4)] * 3, key_padding_mask=rl.ones(3, 2)), rl.ShapeError, r"must be \(2, 3\)"),
        (lambda: nn.TransformerEncoderLayer(4, 2, activation="silu"), ValueError, "activation"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()

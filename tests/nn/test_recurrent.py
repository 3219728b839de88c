"""Recurrent layers, their cells and packed sequences, against PyTorch."""

import numpy as np
import pytest
from second_order import assert_same, coin, compare_modules, normal, observe, sizes

import rushlight as rl
from rushlight import nn
from rushlight.nn.utils import rnn
from rushlight.training.stepping import native_code

KINDS = ["RNN", "LSTM", "GRU"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def random_options(rng, kind):
    return {"bias": coin(rng)} | ({"nonlinearity": str(rng.choice(["tanh", "relu"]))} if kind == "RNN" else {})


def as_state(kind, parts):
    return None if not parts else parts if kind == "LSTM" else parts[0]


@pytest.mark.parametrize("layout", ["batched", "unbatched", "packed"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_layers_agree_with_pytorch(torch, kind, seed, layout):
    rng = np.random.default_rng([seed, len(layout), KINDS.index(kind)])
    (steps, batch, width), (hidden,), (layers,) = sizes(rng, 3), sizes(rng, 1, 2), sizes(rng, 1, high=2)
    first, both = coin(rng), coin(rng)
    options = random_options(rng, kind) | {"num_layers": layers, "batch_first": first, "bidirectional": both}
    if kind == "LSTM" and coin(rng):
        options["proj_size"] = hidden - 1
    rows = [] if layout == "unbatched" else [batch]
    arrays = [normal(rng, *([*rows, steps] if first else [steps, *rows]), width)]
    if coin(rng):
        widths = [options.get("proj_size", hidden), hidden][: 1 + (kind == "LSTM")]
        arrays += [normal(rng, layers * (1 + both), *rows, size) for size in widths]
    lengths = sizes(rng, batch, high=steps)

    def call(lib, module, x, *state):
        if layout != "packed":
            return module(x, as_state(kind, state))
        packed = lib.nn.utils.rnn.pack_padded_sequence(x, lengths, first, enforce_sorted=False)
        out, last = module(packed, as_state(kind, state))
        return lib.nn.utils.rnn.pad_packed_sequence(out, first, 0.5, steps + 1)[0], last

    compare_modules(torch, lambda lib: getattr(lib.nn, kind)(width, hidden, **options), call, arrays)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_cells_agree_with_pytorch(torch, kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    (batch, width, hidden), options = sizes(rng, 3), random_options(rng, kind)
    rows = [batch] if seed % 2 else []
    arrays = [normal(rng, 2, *rows, width), *normal(rng, (1 + (kind == "LSTM")) * (seed // 2), *rows, hidden)]
    call = lambda lib, cell, xs, *state: cell(xs[1], cell(xs[0], as_state(kind, state)))
    compare_modules(torch, lambda lib: getattr(lib.nn, kind + "Cell")(width, hidden, **options), call, arrays)


@pytest.mark.parametrize(("kind", "layout"), [("LSTM", "batched"), ("GRU", "packed")])
def test_native_layers_agree_with_pytorch(torch, kind, layout):
    with native_code():
        test_layers_agree_with_pytorch(torch, kind, 0, layout)


def test_detach_truncates_backpropagation_through_time(torch):
    def call(lib, gru, x):
        early, state = gru(x[:3])
        return early, gru(x[3:], state.detach())

    compare_modules(torch, lambda lib: lib.nn.GRU(2, 3), call, [normal(np.random.default_rng(0), 5, 2, 2)])


def test_dropout_is_that_of_separate_layers_with_dropout_between():
    stack, singles = nn.GRU(3, 3, 3, dropout=0.4).double(), [nn.GRU(3, 3).double() for _ in range(3)]
    for single, weights in zip(singles, stack.all_weights):
        single.load_state_dict(dict(zip(single.state_dict(), weights)))

    def whole(x):
        rl.manual_seed(0)
        return stack(x)[0]

    def separate(x):
        rl.manual_seed(0)
        for i, single in enumerate(singles):
            x = single(nn.functional.dropout(x, 0.4, stack.training and i > 0))[0]
        return x

    arrays = [normal(np.random.default_rng(0), 4, 2, 3)]
    for training in True, False:
        stack.train(training)
        assert_same(observe(rl, whole, arrays), observe(rl, separate, arrays))
    x = rl.tensor(arrays[0])
    assert stack.train()(x)[0].tolist() != stack(x)[0].tolist()


def test_repr_and_initial_weights(torch):
    for build in (
        lambda nn: nn.LSTM(3, 100, 2, False, True, 0.5, True, 2),
        lambda nn: nn.RNN(3, 100, 2, "relu"),
        lambda nn: nn.RNNCell(3, 100, nonlinearity="relu"),
        lambda nn: nn.GRUCell(3, 100, bias=False),
    ):
        module = build(nn)
        assert repr(module) == repr(build(torch.nn))
        assert all(0.08 < p.abs().max().item() <= 0.1 for p in module.parameters())


@pytest.mark.parametrize("ordered", [False, True])
def test_packing_agrees_with_pytorch(torch, ordered):
    rng = np.random.default_rng(0)
    arrays = [normal(rng, length, 2) for length in ([4, 3, 3, 1] if ordered else [3, 1, 4, 2])]

    def run(lib):
        tools = lib.nn.utils.rnn
        packed = tools.pack_sequence([lib.tensor(x) for x in arrays], ordered)
        indices = [x if x is None else x.tolist() for x in (*packed[1:], tools.pad_packed_sequence(packed)[1])]

        def function(*sequences):
            packed = tools.pack_sequence(sequences, ordered)
            changed = tools.PackedSequence(packed.data.tanh(), *packed[1:])
            padded = [tools.pad_sequence(list(sequences), side == "left", -1.0, side) for side in ("left", "right")]
            return packed.data, tools.unpack_sequence(changed), padded

        return indices, observe(lib, function, arrays)

    (our_indices, ours), (their_indices, theirs) = run(rl), run(torch)
    assert our_indices == their_indices
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: nn.LSTM(3, 4)(rl.ones(5, 2, 7)), rl.ShapeError, "input_size is 3"),
        (lambda: nn.GRU(3, 4)(rl.ones(5, 2, 3), rl.ones(2, 4)), rl.ShapeError, r"must be \(1, 2, 4\)"),
        (lambda: nn.GRU(3, 4)(rl.ones(0, 2, 3)), rl.ShapeError, "no steps"),
        (lambda: nn.RNN(3, 4)(rl.ones(3)), rl.ShapeError, "sequence of vectors"),
        (lambda: nn.LSTM(3, 4)(rl.ones(5, 2, 3), rl.ones(2, 1, 2, 4)), TypeError, "pair"),
        (lambda: nn.RNNCell(3, 4)(rl.ones(5, 2, 3)), rl.ShapeError, "batch, features"),
        (lambda: nn.GRUCell(3, 4)(rl.ones(3), rl.ones(4).double()), RuntimeError, "float64"),
        (lambda: nn.GRU(3, 4, proj_size=2), ValueError, "proj_size"),
        (lambda: nn.RNN(3, 4, nonlinearity="gelu"), ValueError, "nonlinearity"),
        (lambda: nn.RNN(3, 4, 2, dropout=1.5), ValueError, "probability"),
        (lambda: rnn.pack_padded_sequence(rl.ones(3, 2, 1), [1, 2]), RuntimeError, "enforce_sorted"),
        (lambda: rnn.pack_padded_sequence(rl.ones(3, 2, 1), [4, 2]), RuntimeError, "between 1 and 3"),
        (lambda: rnn.pack_padded_sequence(rl.ones(3, 2, 1), [3]), rl.ShapeError, "one length"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()

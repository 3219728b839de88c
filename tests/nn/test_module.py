import copy
import gc
import pickle
import weakref

import pytest

import rushlight
from rushlight import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.ReLU())
        self.head = nn.Linear(3, 1, bias=False)
        self.scale = nn.Parameter(rushlight.ones(1))
        self.register_buffer("shift", rushlight.zeros(1))
        self.register_buffer("scratch", rushlight.zeros(1), persistent=False)

    def forward(self, x):
        return self.head(self.body(x)) * self.scale + self.shift


def batch():
    return rushlight.arange(8.0).reshape(4, 2).sin()


def output(net, x):
    """For comparison with another run, which may be fused differently and so round differently."""
    return pytest.approx(net(x).detach().numpy(), abs=1e-5)


def names(pairs):
    return [name for name, _ in pairs]


def test_parts_are_listed_in_order():
    net = Net()
    parameters = ["scale", "body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias", "head.weight"]
    assert names(net.named_parameters()) == parameters
    assert [id(p) for p in net.parameters()] == [id(net.get_parameter(name)) for name in parameters]
    assert names(net.named_modules()) == ["", "body", "body.0", "body.1", "body.2", "head"]
    assert list(net.modules()) == [module for _, module in net.named_modules()]
    assert names(net.named_buffers(recurse=False)) == ["shift", "scratch"]
    assert list(net.state_dict())[:3] == ["scale", "shift", "body.0.weight"]
    assert net.get_submodule("body.1") is net.body[1]


def test_a_shared_part_is_listed_once_but_saved_under_each_name():
    first, second = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
    second.weight = first.weight
    net = nn.Sequential(first, second, first)
    assert (len(list(net.parameters())), len(list(net.children()))) == (1, 2)
    assert list(net.state_dict()) == ["0.weight", "1.weight", "2.weight"]
    twin = copy.deepcopy(net)
    assert twin[0].weight is twin[1].weight is not first.weight


def test_assigning_and_deleting_parts():
    net = Net()
    with pytest.raises(TypeError, match=r"nn\.Parameter"):
        net.scale = rushlight.ones(1)
    net.shift, net.head.weight = rushlight.ones(1), None
    del net.body
    assert {name: x.tolist() for name, x in net.state_dict().items()} == {"scale": [1], "shift": [1]}
    with pytest.raises(KeyError, match="hide a method"):
        net.add_module("train", nn.ReLU())


def test_editing_the_tables_directly():
    net = copy.deepcopy(Net())
    net._modules["head"] = replacement = nn.Identity()
    net._parameters.pop("scale")
    assert net.head is replacement
    assert not hasattr(net, "scale")


def test_forgetting_to_initialise_the_base():
    class Careless(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    with pytest.raises(AttributeError, match=r"super\(\).__init__\(\)"):
        Careless()


def test_a_module_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        weight = weakref.ref(Net().head.weight)
        assert weight() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_is_equal_and_independent(duplicate):
    net = Net().eval()
    twin = duplicate(net)
    before = output(net, batch())
    assert twin(batch()).tolist() == before
    twin.scale = nn.Parameter(rushlight.zeros(1))
    nn.init.zeros_(twin.head.weight)
    assert twin._parameters["scale"] is twin.scale
    assert net(batch()).tolist() == before


def test_loading_a_state():
    source, net = Net(), Net()
    weight = net.head.weight
    assert repr(net.load_state_dict(source.state_dict())) == "<All keys matched successfully>"
    assert net.head.weight is weight
    assert net(batch()).tolist() == output(source, batch())
    keys = net.head.load_state_dict({"other": weight}, strict=False)
    assert (keys.missing_keys, keys.unexpected_keys) == (["weight"], ["other"])


def test_a_state_that_does_not_fit_changes_nothing():
    layer = nn.Linear(2, 2)
    before = layer.weight.tolist()
    with pytest.raises(RuntimeError, match=r"size mismatch for bias: \(3,\) given"):
        layer.load_state_dict({"weight": rushlight.zeros(2, 2), "bias": rushlight.zeros(3)})
    assert layer.weight.tolist() == before


def test_assigning_a_state_takes_its_tensors():
    layer, weight = nn.Linear(1, 1, bias=False), rushlight.ones(1, 1, dtype=rushlight.float64)
    layer.load_state_dict({"weight": weight}, assign=True)
    weight += 1
    assert (layer.weight.item(), layer.weight.dtype, layer.weight.requires_grad) == (2, rushlight.float64, True)


def test_conversion_keeps_the_parameters_and_their_gradients():
    net = Net()
    scale = net.scale
    net(batch()).sum().backward()
    assert net.to("cpu").double() is net
    assert net.scale is scale
    assert scale.dtype is scale.grad.dtype is net.body[1].running_mean.dtype is rushlight.float64
    assert net.body[1].num_batches_tracked.dtype is rushlight.int64
    assert net(batch().double()).dtype is rushlight.float64
    assert net.type(rushlight.FloatTensor).scale.dtype is rushlight.float32
    with pytest.raises(TypeError, match="floating point"):
        net.to(rushlight.int64)
    with pytest.raises(RuntimeError, match="not available"):
        net.cuda()


def test_modes_apply_and_zero_grad():
    net, visited = Net().eval(), []
    assert not any(module.training for module in net.modules())
    net.apply(lambda module: visited.append(type(module).__name__))
    assert visited == ["Linear", "BatchNorm1d", "ReLU", "Sequential", "Linear", "Net"]
    net.body.requires_grad_(False)
    net(batch()).sum().backward()
    assert [name for name, p in net.named_parameters() if p.grad is not None] == ["scale", "head.weight"]
    net.zero_grad()
    assert net.scale.grad is None


def test_sequential_as_a_list():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Linear(1, 1)
    net = nn.Sequential(a).append(b)
    net.insert(0, c)
    assert (list(net), net[-1], list(net[1:]), list(net + nn.Sequential(a))) == ([c, a, b], b, [a, b], [c, a, b, a])
    assert net.pop(1) is a
    net[1] = a
    assert list(net.named_children()) == [("0", c), ("1", a)]
    with pytest.raises(IndexError, match="out of range"):
        net[2]
    with pytest.raises(TypeError, match=r"nn\.Module"):
        net.insert(0, "layer")
    assert list(net) == [c, a]
    named = nn.Sequential({"first": c, "second": a})
    assert (named.first, list(named[:1].state_dict())) == (c, ["first.weight", "first.bias"])


def test_lists_and_dictionaries_register_their_parts():
    net = nn.Module()
    net.layers = nn.ModuleList(nn.PReLU() for _ in range(2))
    net.layers += [nn.PReLU()]
    del net.layers[0]
    net.heads = nn.ModuleDict({"a": nn.PReLU(), "b": nn.PReLU()})
    net.heads.pop("a")
    net.gains = nn.ParameterList([rushlight.ones(2)])
    net.offsets = nn.ParameterDict([("x", nn.Parameter(rushlight.ones(2)))])
    expected = ["layers.0.weight", "layers.1.weight", "heads.b.weight", "gains.0", "offsets.x"]
    assert names(net.named_parameters()) == expected
    assert (list(net.heads), "a" in net.heads, hasattr(net.heads, "a")) == (["b"], False, False)


def test_data_parallel_wraps_a_module():
    layer = nn.Linear(2, 1, bias=False)
    wrapped = nn.DataParallel(layer)
    assert wrapped(batch()).tolist() == output(layer, batch())
    assert list(wrapped.state_dict()) == ["module.weight"]


def lazy_net():
    return nn.Sequential(
        nn.LazyConv2d(4, 3, groups=2),
        nn.LazyBatchNorm2d(),
        nn.LazyConvTranspose2d(3, 2),
        nn.Flatten(),
        nn.LazyLinear(2),
    )


def test_lazy_layers_take_their_sizes_from_the_first_input():
    net = lazy_net()
    optimizer = rushlight.optim.SGD(net.parameters(), lr=1)
    net(rushlight.randn(2, 6, 4, 4)).sum().backward()
    assert (type(net[4]), net[4].in_features, net[0].weight.shape) == (nn.Linear, 27, (4, 3, 3, 3))
    before = net[4].bias.detach().clone()
    optimizer.step()
    assert (before - net[4].bias).tolist() == pytest.approx([2, 2])


def test_lazy_layers_take_their_sizes_from_a_state():
    trained, net, x = lazy_net(), lazy_net(), rushlight.randn(2, 6, 4, 4)
    expected = output(trained, x)
    net.load_state_dict(trained.state_dict())
    assert repr(net) == repr(trained)
    assert net(x).tolist() == expected


def test_fit_takes_a_lazy_model():
    x, net = rushlight.randn(4096, 3), nn.Sequential(nn.LazyLinear(1))
    optimizer = rushlight.optim.SGD(net.parameters(), lr=0.1)
    rushlight.fit(
        net, (x, x[:, :1] * 2), loss=nn.MSELoss(), optimizer=optimizer, epochs=1, batch_size=16, progress=False
    )
    assert net[0].weight[0].tolist() == pytest.approx([2, 0, 0], abs=1e-3)

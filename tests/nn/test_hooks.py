import pytest

import rushlight
from rushlight import nn


class Product(nn.Module):
    def forward(self, a, b, factor=1):
        return a * b * factor


def number(value, requires_grad=False):
    return rushlight.tensor(float(value), requires_grad=requires_grad)


def test_forward_hooks_replace_inputs_and_outputs_inside_a_sequential():
    net = nn.Sequential(nn.Identity())
    with net[0].register_forward_pre_hook(lambda module, args: args[0] + 1):
        net[0].register_forward_hook(lambda module, args, out: out * 10)
        net[0].register_forward_hook(lambda module, args, out: out + args[0], prepend=True)
        assert net(number(1)).item() == 40
    assert net(number(1)).item() == 20


def test_hooks_with_keyword_arguments():
    layer, seen = Product(), []
    layer.register_forward_pre_hook(lambda module, args, kwargs: (args, {"factor": 5}), with_kwargs=True)
    layer.register_forward_hook(lambda module, args, kwargs, out: seen.append(kwargs), with_kwargs=True)
    assert (layer(number(2), number(3), factor=0).item(), seen) == (30, [{"factor": 5}])


def test_a_backward_hook_sees_and_replaces_the_gradients_of_its_own_call():
    layer, seen = Product(), []

    def hook(module, grad_input, grad_output):
        seen.append([None if g is None else g.item() for g in grad_input + grad_output])
        return grad_input[0] * 100, *grad_input[1:]

    layer.register_full_backward_hook(hook)
    a, b = number(2, True), number(3, True)
    (7 * layer(a, b, 1) + a).backward()
    assert seen == [[21, 14, None, 7]]
    assert (a.grad.item(), b.grad.item()) == (2101, 14)


def test_backward_hooks_run_when_only_parameters_need_gradients():
    layer, seen = nn.Linear(1, 1), []
    layer.register_full_backward_pre_hook(lambda module, grad_output: (grad_output[0] * 3,))
    handle = layer.register_full_backward_hook(lambda module, inputs, outputs: seen.append((inputs, outputs[0].item())))
    layer(rushlight.ones(1)).backward()
    assert (seen, layer.bias.grad.item()) == ([((None,), 3)], 3)
    handle.remove()
    layer(rushlight.ones(1)).backward()
    assert len(seen) == 1


def test_a_backward_hook_must_return_a_gradient_for_each_input():
    layer = Product()
    layer.register_full_backward_hook(lambda module, inputs, outputs: inputs[:1])
    with pytest.raises(RuntimeError, match="given 2 gradients and returned 1"):
        layer(number(2, True), number(3, True)).backward()

"""Checks that Rushlight computes what PyTorch does on a row, from equal weights and on equal batches."""

from dataclasses import replace

import loops
import numpy as np
import torch

import rushlight

TOLERANCE = 0.02  # a ReLU input within rounding of zero moves a gradient by about 0.003
STEPS = 3


def _copy(values):
    return np.asarray(values).astype(np.float64)


def _observe(module, row, start):
    """{label: array}: each step's result, each first gradient, and the whole change of the weights and the buffers."""
    lib, seen = loops.Library(module), {}
    model = row.model(lib)
    model.load_state_dict({name: lib.tensor(value) for name, value in start.items()})
    data = replace(row, batches=STEPS, workload=None).data()[:STEPS]
    if row.epoch_steps and module is rushlight:
        epoch = loops.fit_epoch(lib, model, row.workload.optimizer, row.batch, shuffle=False)
        epoch(*(lib.tensor(np.concatenate(part)) for part in zip(*data)))
    else:
        step = row.loop(lib, model)
        for i, batch in enumerate(data):
            seen[f"result {i + 1}"] = _copy(step(*map(lib.tensor, batch)))
            if i == 0:
                seen |= {f"{name}.grad": _copy(p.grad) for name, p in model.named_parameters() if p.grad is not None}
    if row.epoch_steps:
        seen.clear()  # `fit` shows neither the steps nor their gradients
    for label, tensors in ("weights", model.named_parameters()), ("buffers", model.named_buffers()):
        changes = [(_copy(x.detach()) - start[name]).ravel() for name, x in tensors if x.is_floating_point()]
        seen[f"change of {label}"] = np.concatenate([[], *changes])
    return seen


def _gap(ours, theirs):
    if ours.shape != theirs.shape or not np.isfinite(ours).all():
        return np.inf
    return float(np.linalg.norm(ours - theirs) / max(np.linalg.norm(theirs), 1e-30))


def _uneven(value):
    """Norm layers start as ones and zeros, which hides mistakes and can leave a gradient of nothing but rounding."""
    constant = value.is_floating_point() and bool((value == value.flatten()[0]).all())
    return (value + 0.2 * torch.rand_like(value) if constant else value).numpy()


def disagreement(row):
    """The largest relative gap from PyTorch in anything observed, and its label."""
    torch.manual_seed(1)
    start = {name: _uneven(value) for name, value in row.model(torch).state_dict().items()}
    theirs, ours = (_observe(module, row, start) for module in (torch, rushlight))
    missing = np.array(np.nan)
    return max((_gap(ours.get(label, missing), theirs.get(label, missing)), label) for label in theirs | ours)

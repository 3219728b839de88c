"""Operations that are common inside a training step stay on its tape, and work under `vmap`."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.tensors.engine import settings

IN_A_STEP = {
    "cumsum": lambda x: x.cumsum(0),
    "cumprod": lambda x: x.cumprod(-1),
    "softmax": lambda x: x.softmax(-1),
    "argmax": lambda x: x.argmax(-1),
    "topk": lambda x: x.topk(3).values,
    "einsum": lambda x: rl.einsum("...i,...j->...", x, x),
    "scatter": lambda x: x.scatter(-1, x.argmax(-1, keepdim=True), 0),
    "index_add": lambda x: x.index_add(-1, rl.arange(5) // 2, x),
    "masked assignment": lambda x: (y := x * 1, y.__setitem__(x > 0.5, 0))[0],
    "slice assignment": lambda x: (y := x * 1, y.__setitem__((..., 1), 0))[0],
}


@pytest.mark.skipif(settings.BACKEND == "numpy", reason="this back end defers nothing")
@pytest.mark.parametrize("name", [*IN_A_STEP, "multinomial"])
def test_nothing_is_computed_early(name):
    rl.flush()
    x = rl.rand(4, 5)
    result = IN_A_STEP.get(name, lambda x: x.multinomial(2))(x)
    assert x._read().buffer is None and result._read().buffer is None
    assert result.isfinite().all()


@pytest.mark.parametrize("name", [*IN_A_STEP, "sort"])
def test_vmap_gives_what_a_loop_gives(name):
    function, x = IN_A_STEP.get(name, lambda x: x.sort().values), rl.rand(4, 5)
    np.testing.assert_allclose(rl.vmap(function)(x).numpy(), rl.stack([*map(function, x)]).numpy(), rtol=1e-6)

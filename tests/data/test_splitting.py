import numpy as np
import pytest

from rushlight.data.splitting import hold_out


@pytest.mark.parametrize("sizes", [(178, 182, 177), (95, 5), (3,) * 20, (50, 1, 0, 2)])
def test_each_stratum_gives_its_share_and_keeps_a_row(sizes):
    strata = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    kept, held = hold_out(strata, 0.2, np.random.default_rng(1))
    assert sorted([*kept, *held]) == list(range(len(strata)))
    assert len(held) == round(0.2 * len(strata))
    assert np.abs(np.bincount(strata[held], minlength=len(sizes)) - 0.2 * np.array(sizes)).max() < 1
    assert set(strata[kept]) == set(strata)


def test_the_seed_decides_the_rows():
    first, again, other = (hold_out(np.arange(99) % 3, 0.2, np.random.default_rng(seed))[1] for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()

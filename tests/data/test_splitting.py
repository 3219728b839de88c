import numpy as np
import pytest

from rushlight.data.errors import DataError
from rushlight.data.splitting import folds, groups_of, hold_out, hold_out_groups, hold_out_latest, times_of
from rushlight.data.table import Table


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


@pytest.mark.parametrize("seed", range(5))
def test_no_group_is_on_both_sides(seed):
    random = np.random.default_rng(seed)
    groups = np.r_[random.integers(40, size=500), np.full(500, 99)]
    kept, held = hold_out_groups(groups, 0.2, random)
    assert sorted([*kept, *held]) == list(range(1000))
    assert not set(groups[kept]) & set(groups[held])
    assert abs(len(held) - 200) < 15


def test_held_out_rows_are_later_than_all_others():
    times = np.random.default_rng(0).integers(50, size=1000).astype(float)
    kept, held = hold_out_latest(times, 0.2)
    assert times[kept].max() < times[held].min()
    assert (len(kept) + len(held), abs(len(held) - 200) < 20) == (1000, True)


def test_folds_hold_each_row_out_once_and_share_each_class():
    strata = np.repeat([0, 1, 2], [50, 21, 3])
    splits = folds(strata, 5, np.random.default_rng(0))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(74))
    assert np.ptp([np.bincount(strata[held], minlength=3) for _, held in splits], axis=0).max() == 1


def test_groups_and_times_come_from_columns():
    table = Table.of({"who": ["Ann", "ann", "Bob", ""], "day": ["9/1/2020", "25/12/2019", "1/2/2020", "2/1/2020"]})
    assert (groups_of(table, "who").tolist(), times_of(table, "day").argsort().tolist()) == ([1, 1, 2, 0], [1, 3, 0, 2])
    with pytest.raises(DataError, match="row 1: column 'who' has 'Ann', which is not a date or a number"):
        times_of(table, "who")


def test_one_group_or_one_time_cannot_be_split():
    with pytest.raises(DataError, match="--group"):
        hold_out_groups(np.zeros(9), 0.2, np.random.default_rng(0))
    with pytest.raises(DataError, match="--time"):
        hold_out_latest(np.zeros(9), 0.2)

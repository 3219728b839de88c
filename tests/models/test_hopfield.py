import numpy as np
import pytest

import rushlight
from rushlight.models import Hopfield


def signs(seed, *shape):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def test_recall_is_one_unit_at_a_time_in_a_random_order():
    patterns, state = signs(0, 6, 21), signs(1, 21)
    network = Hopfield(21).store(patterns[:5]).store(patterns[5])
    weight = sum(np.outer(p, p) - np.eye(21) for p in patterns)
    rushlight.manual_seed(0)
    sweeps = [states.tolist() for states in network.sweeps(state)]
    rushlight.manual_seed(0)
    for found in sweeps:
        for unit in rushlight.randperm(21).tolist():
            state[unit] = np.sign(weight[unit] @ state) or state[unit]
        assert found == state.tolist()
        assert network.energy(found).item() == -state @ weight @ state / 2
    assert len(sweeps) > 1 and (state * (weight @ state) >= 0).all()


def test_noisy_cues_fall_in_energy_to_their_patterns():
    rushlight.manual_seed(0)
    patterns = signs(0, 4, 100)
    network, cues = Hopfield(100).store(patterns), patterns * np.where(np.arange(100) < 20, -1, 1)
    energies = [network.energy(states).numpy() for states in (cues, *network.sweeps(cues))]
    assert (np.diff(energies, axis=0) <= 0).all()
    assert network(cues).tolist() == patterns.tolist()


def test_bits_and_wrong_lengths_are_refused():
    with pytest.raises(ValueError, match="2 \\* bits - 1"):
        Hopfield(3).store([0, 1, 1])
    with pytest.raises(rushlight.ShapeError, match="has 3 units"):
        Hopfield(3).recall([1, 1])

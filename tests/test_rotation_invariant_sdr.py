import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise

import phasefast as pf
from phasefast.metrics import rotation_invariant_sdr, si_sdr


@given(st.integers(3, 200), st.sampled_from([0, 1, -5]), st.integers(0, 99))
def test_is_the_best_si_sdr_over_all_angles(length, offset, seed):
    reference, estimate = noise(2, length, seed=seed) + np.array([[offset], [0.5]])
    every = pf.reference.rotate(reference[None], np.linspace(0, 2 * np.pi, 720))
    best = every[si_sdr(every[:, None], estimate).argmax()]
    nearby = pf.reference.rotate(best[None], np.linspace(-0.01, 0.01, 401))
    expected = si_sdr(nearby[:, None], estimate).max()
    assert rotation_invariant_sdr(reference, estimate) == pytest.approx(expected, abs=1e-3)


@given(st.floats(-10, 10), st.floats(-40, 100), st.sampled_from([-3, 1e-200, 1e200]))
def test_a_known_error_at_any_angle_and_scale(isa, theta, decibels, scale):
    t = 2 * np.pi * np.arange(100) / 100
    estimate = np.sin(t + theta) + 10 ** (-decibels / 20) * np.cos(3 * t)
    score = rotation_invariant_sdr(np.sin(t) / scale, scale * estimate)
    assert score == pytest.approx(decibels, abs=1e-6)


@pytest.mark.parametrize("length", [1000, 1001])
def test_an_offset_in_the_estimate_is_distortion(length):
    """However small the reference's own offset is, it must not excuse a larger one."""
    x = noise(length)
    x = (x - x.mean()) / x.std() + 1e-9
    assert rotation_invariant_sdr(x, pf.rotate(x, 1) + 0.1) == pytest.approx(20, abs=1e-3)


def test_each_signal_has_its_own_angle():
    x = noise(3, 2, 101) + 1
    assert rotation_invariant_sdr(x, pf.rotate(x, noise(3, 2))).min() > 250
    assert rotation_invariant_sdr(x, x[0, 0]).shape == (3, 2)


def test_edge_cases():
    assert rotation_invariant_sdr(noise(50), np.zeros(50)) == -np.inf
    assert rotation_invariant_sdr([2.0], [-3.0]) == np.inf
    assert rotation_invariant_sdr(np.ones((0, 5)), np.ones(5)).shape == (0,)
    assert np.isnan(rotation_invariant_sdr(np.zeros(5), np.ones(5)))

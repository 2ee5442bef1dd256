import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise

import phasefast as pf


@given(st.floats(-40, 100), st.sampled_from([-3, 1e-200, 1e200]))
def test_si_sdr_of_a_known_orthogonal_error_at_any_scale(decibels, scale):
    t = 2 * np.pi * np.arange(100) / 100
    estimate = np.sin(t) + 10 ** (-decibels / 20) * np.cos(3 * t)
    assert pf.metrics.si_sdr(np.sin(t) / scale, scale * estimate) == pytest.approx(
        decibels, abs=1e-6
    )


def test_si_sdr_broadcasts():
    references, mixture = noise(3, 2, 50), noise(2, 50, seed=1)
    scores = pf.metrics.si_sdr(references, mixture)
    assert scores.shape == (3, 2)
    assert scores[2, 1] == pytest.approx(pf.metrics.si_sdr(references[2, 1], mixture[1]))


def test_si_sdr_of_perfect_and_of_silent_estimates():
    x = noise(50)
    assert (pf.metrics.si_sdr(x, 2 * x), pf.metrics.si_sdr(x, 0 * x)) == (np.inf, -np.inf)


@pytest.mark.parametrize("name", ["si_sdr", "rotation_invariant_sdr", "si_bss_eval"])
def test_the_others_score_as_they_would_without_a_silent_reference(name):
    measure, references = getattr(pf.metrics, name), noise(3, 50) * [[1], [0], [1]]
    estimates = references + references.sum(0) / 3 + noise(3, 50, seed=1) / 5
    scores = np.array(measure(references, estimates))
    np.testing.assert_allclose(scores[..., ::2], measure(references[::2], estimates[::2]))
    assert np.isnan(scores[..., 1]).all()


@pytest.mark.parametrize(
    ("reference", "estimate", "message"),
    [
        (np.ones((2, 0)), np.ones(0), "no samples"),
        (np.ones(5), np.ones(6), "same length"),
        (np.ones((2, 5)), np.ones((3, 5)), "broadcast"),
        (np.ones(5), np.full(5, np.nan), "estimate must be finite"),
    ],
)
def test_si_sdr_errors(reference, estimate, message):
    with pytest.raises(ValueError, match=message):
        pf.metrics.si_sdr(reference, estimate)

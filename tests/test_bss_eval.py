import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise

import phasefast as pf


def test_against_fast_bss_eval():
    peer = pytest.importorskip("fast_bss_eval.numpy")
    reference = noise(2, 3, 500) + 0.3 * noise(500, seed=2)
    estimate = (np.eye(3) + 0.2 * noise(3, 3)) @ reference + 0.1 * noise(2, 3, 500, seed=1)
    *expected, order = peer.si_bss_eval_sources(reference, estimate)
    assert (order == np.arange(3)).all()
    np.testing.assert_allclose(pf.metrics.si_bss_eval(reference, estimate, source_axis=1), expected)


@given(st.floats(-20, 100), st.floats(-20, 100), st.sampled_from([-3, 1e-200, 1e200]))
def test_known_orthogonal_errors_at_any_scale(sir, snr, scale):
    a, b, other = np.sin(2 * np.pi * np.outer([1, 2, 3], np.arange(100)) / 100)
    leak, artefact = 10 ** (-sir / 10), 10 ** (-snr / 10)
    estimate = a + leak**0.5 * b + artefact**0.5 * other
    ratios = pf.metrics.si_bss_eval([a / scale, b], [scale * estimate, b])
    expected = 10 * np.log10([1 / (leak + artefact), 1 / leak, (1 + leak) / artefact])
    assert np.array(ratios)[:, 0] == pytest.approx(expected, abs=1e-6)


def test_a_mixture_broadcasts_and_has_no_artefacts():
    reference = noise(3, 2, 100)
    sdr, sir, sar = pf.metrics.si_bss_eval(reference, reference.sum(0))
    np.testing.assert_allclose(sdr, pf.metrics.si_sdr(reference, reference.sum(0)))
    np.testing.assert_allclose(sir, sdr)
    assert (sar > 250).all()


def test_equal_references_and_a_silent_estimate():
    x = noise(100)
    ratios = np.array(pf.metrics.si_bss_eval([x, 2 * x], [x + noise(100, seed=1), 0 * x]))
    assert ratios[0, 0] == pytest.approx(ratios[2, 0])
    assert (ratios[:, 1] == -np.inf).all()


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        (np.ones(5), {}, "for one signal, use si_sdr"),
        (np.ones((2, 5)), {"source_axis": -1}, "the last axis is the samples"),
    ],
)
def test_errors(reference, options, message):
    with pytest.raises(ValueError, match=message):
        pf.metrics.si_bss_eval(reference, reference, **options)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf
from phasefast._phase.gaps import gap_framings, refine_gaps


def mask(length, *gaps):
    damaged = np.zeros(length, bool)
    for start, size in gaps:
        damaged[start : start + size] = True
    return damaged


def gap_sdr(x, damaged, **options):
    restored = pf.declick(np.where(damaged, 3, x), damaged, **options)
    return -20 * np.log10(relative_error(restored[damaged], x[damaged]) + 1e-20)


def chord(length):
    return np.sin(np.outer(np.arange(length), [0.031, 0.0947, 0.31]) + np.arange(3)).sum(1)


@settings(max_examples=30)
@given(
    length=st.integers(2, 400),
    gaps=st.lists(st.tuples(st.integers(0, 399), st.integers(1, 100)), max_size=4),
    n_fft=st.sampled_from([4, 15, 64, 256]),
)
def test_any_mask_gives_finite_output_and_keeps_the_rest(dtype, length, gaps, n_fft):
    x, damaged = noise(length, dtype=dtype), mask(length, *gaps)
    damaged[length // 2] = False
    restored = pf.declick(x, damaged, n_fft=n_fft, n_iter=2)
    assert restored.dtype == dtype
    assert restored[~damaged].tobytes() == x[~damaged].tobytes()
    assert np.abs(restored).max() < 4 * np.abs(x).max()
    other = pf.declick(np.where(damaged, 9, x), damaged, n_fft=n_fft, n_iter=2)
    np.testing.assert_array_equal(other, restored)


@pytest.mark.parametrize("size", [1, 9, 220])
def test_steady_tones_are_restored(dtype, size):
    x, damaged = chord(24000).astype(dtype), mask(24000, (12000, size))
    assert gap_sdr(x, damaged, n_iter=0) > 10
    assert gap_sdr(x, damaged) > 60


def test_a_gap_longer_than_a_block_is_carried_by_the_unwrapping():
    assert gap_sdr(chord(24000), mask(24000, (11000, 2500))) > 10


@pytest.mark.parametrize("start", [0, 7960])
def test_a_gap_at_either_end(start):
    assert gap_sdr(chord(8000), mask(8000, (start, 40))) > 1


def test_crackle_that_touches_every_frame(rng):
    assert gap_sdr(voices(1)[0], rng.random(16000) < 0.02, n_fft=512) > 25


def test_nearly_as_good_as_the_true_model_of_an_autoregressive_signal():
    model = np.poly(0.99 * np.exp(1j * np.array([0.3, -0.3, 1.1, -1.1]))).real
    x = lfilter([1], model, noise(60000))
    damaged = mask(60000, *((start, 8) for start in range(5000, 55000, 1000)))
    columns = np.array([np.convolve(np.arange(60000) == n, model) for n in np.flatnonzero(damaged)])
    pull = columns @ np.convolve(x * ~damaged, model)
    best = np.linalg.solve(columns @ columns.T, -pull)
    assert gap_sdr(x, damaged) > -20 * np.log10(relative_error(best, x[damaged])) - 1.5


@settings(max_examples=25)
@given(
    length=st.integers(2, 3000),
    gaps=st.lists(st.tuples(st.integers(0, 2999), st.integers(1, 700)), max_size=2),
    crackle=st.sampled_from([0, 0.01, 0.3]),
    n_fft=st.sampled_from([4, 15, 64, 2048]),
)
def test_agrees_with_the_reference(isa, dtype, length, gaps, crackle, n_fft):
    x = (chord(length) + noise(length) / 10).astype(dtype)
    damaged = mask(length, *gaps) | (np.random.default_rng(length).random(length) < crackle)
    damaged[length // 2] = False
    actual, expected = (m.declick(x, damaged, n_fft=n_fft, n_iter=2) for m in (pf, pf.reference))
    assert relative_error(actual, expected) < ITERATIVE[dtype]


def test_crackle_is_restored_alike_by_any_number_of_threads(rng):
    x, damaged = noise(200_000), rng.random(200_000) < 0.01
    pf.set_num_threads(1)
    expected = pf.declick(x, damaged, n_iter=1)
    pf.set_num_threads(3)
    np.testing.assert_array_equal(pf.declick(x, damaged, n_iter=1), expected)


@pytest.mark.parametrize("positions", [[-1], [100], [5, 5], [6, 5]])
def test_the_kernel_refuses_positions_outside_the_signal_or_out_of_order(positions):
    with pytest.raises(ValueError, match="rising positions"):
        refine_gaps(noise(100), np.array(positions), *gap_framings(16, False))


def test_masks_broadcast_and_rows_are_independent():
    x, damaged = noise(2, 3, 500), mask(500, (200, 5))
    restored = pf.declick(x, damaged, n_fft=64)
    np.testing.assert_array_equal(restored[1, 2], pf.declick(x[1, 2], damaged, n_fft=64))
    first_only = pf.declick(x, damaged & [[[True]], [[False]]], n_fft=64)
    np.testing.assert_array_equal(first_only, [restored[0], x[1]])


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_damaged_samples_may_hold_anything(value):
    x, damaged = chord(8000).astype("float32"), mask(8000, (4000, 9))
    spoiled = np.where(damaged, np.float32(value), x)
    np.testing.assert_array_equal(pf.declick(spoiled, damaged), pf.declick(x, damaged))
    spoiled[5000] = np.nan
    with pytest.raises(ValueError, match=r"x\[5000\] is nan"):
        pf.declick(spoiled, damaged)


@pytest.mark.parametrize(
    "framing", [{"n_fft": 64}, {"n_fft": 75, "win_length": 50, "hop_length": 23}], ids=str
)
@pytest.mark.parametrize("crackle", [0, 0.003, 0.1])
def test_unwrapping_in_pieces_gives_what_one_piece_does(monkeypatch, rng, framing, crackle):
    x = chord(6000) + noise(6000) / 10
    damaged = mask(6000, (0, 9), (900, 400), (1390, 1), (5990, 10)) | (rng.random(6000) < crackle)
    whole = pf.declick(x, damaged, n_iter=0, **framing)
    monkeypatch.setattr("phasefast._phase.lost_frames._PIECE", 1)
    assert relative_error(pf.declick(x, damaged, n_iter=0, **framing), whole) < 1e-12


def test_a_click_in_silence_and_no_samples():
    damaged = mask(5000, (2000, 10))
    np.testing.assert_array_equal(pf.declick(damaged * 1.0, damaged), 0)
    assert pf.declick(np.zeros((2, 0)), np.zeros(0, bool)).shape == (2, 0)


def test_callback_sees_the_changes_shrink():
    log = []
    pf.declick(voices(1)[0], mask(16000, (8000, 40)), callback=lambda *a: log.append(a))
    iterations, changes = np.transpose(log)
    np.testing.assert_array_equal(iterations, range(4))
    assert 0 < changes[-1] < changes[0] / 10


@pytest.mark.parametrize(
    ("damaged", "error", "message"),
    [
        (np.ones(100, bool), ValueError, "every sample"),
        (np.zeros(99, bool), ValueError, r"damaged has shape \(99,\)"),
        ([3, 4], TypeError, "boolean mask"),
    ],
)
def test_errors(damaged, error, message):
    with pytest.raises(error, match=message):
        pf.declick(np.ones(100), damaged)

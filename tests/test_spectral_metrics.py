import librosa
import numpy as np
import pytest
from support import noise

import phasefast as pf
from phasefast.metrics import inconsistency, spectral_convergence


def both_halves(spectra, n_fft):
    return np.fft.fft(np.fft.irfft(spectra, n_fft, axis=-2), axis=-2)


@pytest.mark.parametrize("n_fft", [15, 64])
def test_spectral_convergence_is_the_relative_error_over_the_whole_fft(n_fft):
    x, y = noise(2, 3, 500)
    X, Y = (librosa.stft(signal, n_fft=n_fft) for signal in (x, y))
    V, A = (np.abs(both_halves(spectra, n_fft)) for spectra in (X, Y))
    expected = 10 * np.log10(((A - V) ** 2).sum((1, 2)) / (V**2).sum((1, 2)))
    for reference, estimate in ((abs(X), y), (X, Y), (abs(X), abs(Y))):
        np.testing.assert_allclose(spectral_convergence(reference, estimate, n_fft=n_fft), expected)


@pytest.mark.parametrize("center", [True, False])
def test_inconsistency_is_the_residual_of_a_dense_least_squares_fit(center):
    n_fft, length = 16, 43
    basis = both_halves(librosa.stft(np.eye(length), n_fft=n_fft, center=center), n_fft)
    S = pf.stft(noise(length), n_fft=n_fft, center=center)
    S *= np.abs(noise(*S.shape, seed=1))
    matrix, whole = basis.reshape(length, -1).T, both_halves(S, n_fft).ravel()
    residual = whole - matrix @ np.linalg.lstsq(matrix, whole, rcond=None)[0]
    expected = 20 * np.log10(np.linalg.norm(residual) / np.linalg.norm(whole))
    assert inconsistency(S, center=center) == pytest.approx(expected)


@pytest.mark.parametrize("pad_mode", ["constant", "reflect"])
@pytest.mark.parametrize("length", [496, 511])
def test_a_true_stft_is_consistent(dtype, pad_mode, length):
    S = pf.stft(noise(2, length, dtype=dtype), n_fft=64, pad_mode=pad_mode)
    assert np.all(inconsistency(S, pad_mode=pad_mode) < 20 * np.log10(10 * np.finfo(dtype).eps))


@pytest.mark.parametrize("scale", np.float32([1e-25, 1e25]))
def test_the_level_does_not_matter(scale):
    x, y = noise(2, 500, dtype="float32")
    V = np.abs(pf.stft(x, n_fft=64))
    assert spectral_convergence(V * scale, y * scale) == pytest.approx(spectral_convergence(V, y))
    assert inconsistency(V * scale + 0j) == pytest.approx(inconsistency(V + 0j), abs=1e-4)


def test_an_estimate_may_be_any_amount_too_loud():
    V = np.abs(noise(9, 5))
    assert pf.metrics.spectral_convergence(1e-200 * V, 1e200 * V) == pytest.approx(8000)


def test_silence_and_an_exact_match():
    V = np.ones((9, 5))
    assert inconsistency(0j * V) == spectral_convergence(V, V) == -np.inf
    assert spectral_convergence(V, np.zeros(16)) == 0
    assert np.isnan(spectral_convergence(0 * V, V))


@pytest.mark.parametrize(
    ("reference", "estimate", "message"),
    [
        (np.ones((9, 5)), np.ones(32), r"hop_length=4 has \(9, 9\).*\(9, 5\)"),
        (np.ones((9, 5)), np.ones((5, 9)), "transposed"),
        (-np.ones((9, 5)), np.ones(16), "dB"),
        (np.ones((9, 5)), np.full(16, np.nan), "estimate must be finite"),
    ],
)
def test_errors(reference, estimate, message):
    with pytest.raises(ValueError, match=message):
        spectral_convergence(reference, estimate)

"""Every kernel once against the numpy reference: the check of a new compiler or processor.

It needs only numpy and scipy, and is short enough for an emulator.
"""

import numpy as np
import pytest
from blocks import run
from support import ITERATIVE, TRANSFORM, noise, relative_error

import phasefast as pf


def separator(name, **options):
    return lambda m, x, S, V, **framing: getattr(m, name)(x, V, **options, **framing)


#: Functions of a module, a mixture, its sources' STFTs and their magnitudes.
TRANSFORMS = {
    "stft": lambda m, x, S, V, **framing: m.stft(x, **framing),
    "istft": lambda m, x, S, V, **framing: m.istft(S, **framing),
    "spectrogram": lambda m, x, S, V, **framing: m.spectrogram(x, **framing),
    "melspectrogram": lambda m, x, S, V, **framing: m.melspectrogram(x, n_mels=4, **framing),
    "rotate": lambda m, x, S, V, **framing: m.rotate(x, 1),
    "hilbert": lambda m, x, S, V, **framing: m.hilbert(x),
    "sinusoidal_frequencies": lambda m, x, S, V, **framing: m.sinusoidal_frequencies(V, **framing),
    "wiener": separator("wiener"),
}
METHODS = {
    "detect_onsets": lambda m, x, S, V, **framing: 1.0 * m.detect_onsets(V),
    "phase_concentration": lambda m, x, S, V, **framing: m.phase_concentration(S, **framing),
    "sinusoidal_phase": lambda m, x, S, V, **framing: np.exp(1j * m.sinusoidal_phase(V, **framing)),
    "griffinlim": lambda m, x, S, V, **framing: m.griffinlim(V, n_iter=2, rng=0, **framing),
    "reconstruct": lambda m, x, S, V, **framing: m.reconstruct(V, n_iter=2, **framing),
    "mel_to_audio": lambda m, x, S, V, **framing: m.mel_to_audio(V[0, :16], n_iter=2, **framing),
    "Reconstructor": lambda m, x, S, V, **framing: run(
        getattr(m, "stream", m).Reconstructor(n_iter=2, dtype=None, **framing), [4], V[0, :, :6]
    ),
    "NoiseTracker": lambda m, x, S, V, **framing: getattr(m, "stream", m).NoiseTracker()(S),
    "denoise": lambda m, x, S, V, **framing: m.denoise(x, 2 * framing["n_fft"]),
    "declick": lambda m, x, S, V, **framing: m.declick(x, np.arange(len(x)) % 90 < 4, **framing),
    "find_clicks": lambda m, x, S, V, **framing: 1.0 * m.find_clicks(x**7, 8000),
    "phase_vocoder": lambda m, x, S, V, **framing: m.phase_vocoder(S, rate=0.8),
    "time_stretch": lambda m, x, S, V, **framing: m.time_stretch(x[:600], rate=1.3, sr=4000),
    "pitch_shift": lambda m, x, S, V, **framing: m.pitch_shift(x[:600], n_steps=2, sr=4000),
    "anisotropic_wiener": separator("anisotropic_wiener"),
    **{
        name: separator(name, n_iter=2)
        for name in ("misi", "beta_misi", "online_misi", "consistent_wiener", "pu_iter")
    },
}
KERNELS = TRANSFORMS | METHODS


def test_no_kernel_is_left_out():
    assert {*KERNELS, "min_peak_angle"} == set(pf.reference.__all__)


def test_the_least_peak_agrees_with_the_reference(isa, dtype):
    x = noise(2, 3001, dtype=dtype)
    actual, expected = (np.abs(pf.rotate(x, m.min_peak_angle(x))).max() for m in (pf, pf.reference))
    assert abs(20 * np.log10(actual / expected)) < 0.01


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("n_fft", "length"), [(37, 307), (400, 2400), (512, 4096), (448, 3001)])
def test_agrees_with_the_reference(isa, dtype, name, n_fft, length):
    stems = noise(2, length, dtype=dtype)
    S = pf.reference.stft(stems, n_fft=n_fft)
    actual, expected = (
        KERNELS[name](module, stems.sum(0), S, np.abs(S), n_fft=n_fft)
        for module in (pf, pf.reference)
    )
    assert (
        relative_error(actual, expected) < (TRANSFORM if name in TRANSFORMS else ITERATIVE)[dtype]
    )

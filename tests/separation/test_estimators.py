"""The default is no worse than an estimator's own output, and far better where it can be."""

import librosa
import numpy as np
import pytest
from blocks import run
from hypothesis import given
from hypothesis import strategies as st
from support import ITERATIVE, TRANSFORM, noise, relative_error, voices

import phasefast as pf
from phasefast._cli.estimation import smooth_error
from phasefast._separation.registry import SEPARATORS

FRAMING = {"n_fft": 512, "hop_length": 128}
stems = voices(2, 3)
voice = stems[0]
noisy = voice + voice.std() * noise(len(voice), dtype="float32")
both = pytest.mark.parametrize("separate", [pf.misi, pf.online_misi])


def spectra(signals):
    return librosa.stft(signals, **FRAMING)


def own_output(mixture, V):
    phase = np.exp(1j * np.angle(spectra(mixture)))
    return librosa.istft(V * phase, length=len(mixture), **FRAMING)


def gain_over_own(separate, true, mixture, V, **options):
    sources = separate(mixture, V, **options, **FRAMING)
    assert relative_error(sources.sum(0), mixture) < 1e-5
    ours, own = (pf.metrics.si_sdr(true, s) for s in (sources[: len(V)], own_output(mixture, V)))
    return (ours - own).mean()


def masked(true, mixture):
    """As from sigmoid masks that are 2 dB off, and do not sum to 1."""
    S, X = np.abs(spectra(true)), np.abs(spectra(mixture))
    masks = S / np.hypot(S, np.abs(spectra(mixture - true)))
    return X * np.minimum(masks * smooth_error(S.shape, 2, np.random.default_rng(0)), 1)


@pytest.mark.parametrize(("separate", "least"), [(pf.misi, 6), (pf.online_misi, 3)])
def test_one_exact_magnitude_gains(isa, separate, least):
    V = np.abs(spectra(voice[None]))
    assert gain_over_own(separate, voice[None], noisy, V, residual=True) > least


@both
@pytest.mark.parametrize("gain", [0.25, 1, 4])
@pytest.mark.parametrize("decibels", [0, 1, 3])
def test_one_imperfect_magnitude_gains_at_any_level(rng, separate, gain, decibels):
    V = np.abs(spectra(voice[None]))
    V *= gain * smooth_error(V.shape, decibels, rng)
    assert gain_over_own(separate, voice[None], noisy, V, residual=True) > 0.3


@both
@pytest.mark.parametrize("gain", [0.25, 1, 4])
def test_one_mask_comes_to_no_harm(isa, separate, gain):
    V = gain * masked(voice[None], noisy)
    assert gain_over_own(separate, voice[None], noisy, V, residual=True) > -0.05


def test_a_loud_mask_after_a_stretch_of_noise_is_still_a_mask():
    late = np.where(np.arange(len(voice)) < 16000, voice / 8, voice)
    mixture = late + noisy - voice
    V = 4 * masked(late[None], mixture)
    assert gain_over_own(pf.online_misi, late[None], mixture, V, residual=True) > -0.05


@both
@pytest.mark.parametrize("gains", [(0.25, 0.25), (1.8, 1.8), (4, 4), (0.25, 4), (2, 1)])
@pytest.mark.parametrize("residual", [False, True])
def test_two_masks_come_to_no_harm(isa, separate, gains, residual):
    V = np.float32(gains)[:, None, None] * masked(stems, stems.sum(0))
    assert gain_over_own(separate, stems, stems.sum(0), V, residual=residual) > -0.05


@pytest.mark.parametrize("gains", [(0.25, 0.25), (4, 4), (0.3, 3)])
def test_arbitrary_gains_are_undone(isa, gains):
    V = np.float32(gains)[:, None, None] * np.abs(spectra(stems))
    sources = pf.misi(stems.sum(0), V, **FRAMING)
    np.testing.assert_allclose(sources.std(-1), stems.std(-1), rtol=0.1)
    assert gain_over_own(pf.misi, stems, stems.sum(0), V) > 3


def test_a_long_note_does_not_drift_online(rng):
    note = np.sin(0.1 * np.arange(64000), dtype="float32")
    V = np.abs(spectra(note[None]))
    V *= smooth_error(V.shape, 1, rng)
    mixture = note + 0.5 * noise(64000, dtype="float32")
    assert gain_over_own(pf.online_misi, note[None], mixture, V, residual=True) > 0


@both
def test_sources_with_little_left_over_still_hold_each_other(separate):
    mixture, V = stems.sum(0) + 0.01 * (noisy - voice), np.abs(spectra(stems))
    assert gain_over_own(separate, stems, mixture, V, residual=True) > 15


@pytest.mark.parametrize("separate", SEPARATORS.values(), ids=SEPARATORS)
def test_complex_estimates_beside_a_residual_are_kept(isa, separate):
    estimates = spectra(noisy) * masked(voice[None], noisy) / np.abs(spectra(noisy)) * np.exp(0.1j)
    own = librosa.istft(estimates[0], length=len(noisy), **FRAMING)
    sources = separate(noisy, estimates, residual=True, **FRAMING)
    assert relative_error(sources, [own, noisy - own]) < 1e-6


def test_with_a_residual_the_classic_algorithm_is_griffin_lim(isa):
    x, V = noisy.astype("float64"), np.abs(spectra(voice.astype("float64")))
    found = own_output(x, V)
    for _ in range(5):
        found = own_output(found, V)
    sources = pf.misi(x, V, n_iter=5, classic=True, residual=True, **FRAMING)
    assert relative_error(sources, [found, x - found]) < 1e-10


@pytest.mark.parametrize("name", ["misi", "online_misi"])
@given(
    gains=st.lists(st.sampled_from([0.25, 0.6, 1, 1.7, 4]), min_size=2, max_size=3),
    kind=st.sampled_from(["true", "mask", "complex"]),
    residual=st.booleans(),
    length=st.sampled_from([100, 1500]),
)
def test_gains_and_masks_agree_with_the_reference(isa, dtype, name, gains, kind, residual, length):
    true = noise(len(gains), 2, length, dtype=dtype)
    S = pf.stft(true, n_fft=64)
    mask = np.abs(S) / np.abs(S).sum(0)
    V = {"true": np.abs(S), "mask": mask * np.abs(S.sum(0)), "complex": S}[kind]
    V = V * np.array(gains, dtype)[:, None, None, None]
    ours, theirs = (
        getattr(library, name)(true.sum(0), V, n_iter=2, residual=residual)
        for library in (pf, pf.reference)
    )
    assert relative_error(ours, theirs) < ITERATIVE[dtype]


@pytest.mark.parametrize("with_phase", [False, True])
@pytest.mark.parametrize("residual", [False, True])
def test_no_method_is_the_estimators_own_pipeline(isa, dtype, with_phase, residual):
    window = np.sqrt(librosa.filters.get_window("hann", 64))
    mask = np.linspace(0, 2, 33, dtype=dtype)[:, None]

    def estimator(frames):
        return [frames * mask * 1j if with_phase else np.abs(frames) * mask]

    framing = {"n_fft": 64, "hop_length": 32}
    stream = pf.stream.Separator(
        estimator, 1, method=None, residual=residual, window="sqrt_hann", **framing
    )
    x = noise(960, dtype=dtype)
    X = librosa.stft(x, window=window, **framing)
    own = librosa.istft(X * mask * (1j if with_phase else 1), window=window, length=960, **framing)
    assert stream.latency == 64
    sources = run(stream, [50], x)[:, stream.latency :]
    assert relative_error(sources, [own, x - own][: 1 + residual]) < TRANSFORM[dtype]


def test_no_method_has_no_options():
    with pytest.raises(ValueError, match=r"n_iter is an option of .* but method is None"):
        pf.stream.Separator(np.abs, 1, method=None, n_iter=3)

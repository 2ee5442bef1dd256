import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from support import ITERATIVE, noise, peak_megabytes, relative_error, voices

import phasefast as pf

SPEECH = {"sr": 16000, "n_fft": 512}
SMALL = {"sr": 8000, "n_fft": 64}


def convergence(M, y, power=1, **options):
    """In dB, between the roots of the bands."""
    found = pf.melspectrogram(y, power=power, n_mels=M.shape[-2], **options)
    return 20 * np.log10(relative_error(found ** (1 / power), M ** (1 / power)))


def by_pseudo_inverse(M, power=1, hop_length=None, **mel):
    """librosa's method, whose least squares start from this and seldom move."""
    inverse = np.linalg.pinv(pf.mel_filterbank(n_mels=M.shape[-2], **mel))
    return pf.griffinlim(np.maximum(inverse @ M, 0) ** (1 / power), hop_length=hop_length, rng=0)


@settings(max_examples=8)
@given(
    n_fft=st.integers(8, 44),
    bands=st.integers(8, 20),
    power=st.sampled_from([1, 2, 1.5, 4]),
    density=st.sampled_from([0.5, 1]),
)
def test_agrees_with_the_reference(isa, dtype, n_fft, bands, power, density):
    """On any filterbank: dense, or with empty bands and bins that are in none. Neighbouring bins
    share no set of bands, or their equal magnitudes would leave PGHI's order to rounding."""
    rng = np.random.default_rng(0)
    shape = bands, n_fft // 2 + 1
    bank = rng.random(shape) * (rng.random(shape) < density)
    bank[2] = bank[:, 3] = 0
    options = {"filterbank": bank, "power": power, "n_fft": n_fft}
    M = pf.spectrogram(noise(2, 2 * n_fft, dtype=dtype), **options)
    M[0, :, 3] = 0
    actual, expected = (m.mel_to_audio(M, n_iter=3, **options) for m in (pf, pf.reference))
    assert actual.dtype == expected.dtype == dtype
    assert relative_error(actual, expected) < ITERATIVE[dtype]


@pytest.mark.parametrize("power", [1, 2, 3])
@pytest.mark.parametrize(
    "mel", [{}, {"htk": True, "norm": None}, {"fmin": 60, "fmax": 4000}], ids=str
)
def test_it_converges_far_beyond_the_pseudo_inverse(isa, power, mel):
    x, options = voices(2)[1], {"sr": 16000, "n_fft": 1024, "power": power} | mel
    M, V = pf.melspectrogram(x, n_mels=80, **options), np.abs(pf.stft(x, n_fft=1024))
    ours, usual = pf.mel_to_audio(M, **options), by_pseudo_inverse(M, **options)
    assert convergence(M, ours, **options) < convergence(M, usual, **options) - 13
    # It is also nearer to the magnitudes, which it never saw.
    assert pf.metrics.spectral_convergence(V, ours) < pf.metrics.spectral_convergence(V, usual) - 3


def test_it_takes_the_call_that_librosa_does_and_does_better():
    librosa = pytest.importorskip("librosa")
    options = {"sr": 16000, "n_fft": 512, "hop_length": 120, "win_length": 480, "fmax": 7000}
    M = librosa.feature.melspectrogram(y=voices(2, 0.3)[1], n_mels=64, **options)
    ours = pf.mel_to_audio(M, **options)
    theirs = librosa.feature.inverse.mel_to_audio(M, rng=0, **options)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert convergence(M, ours, 2, **options) < convergence(M, theirs, 2, **options) - 10


@pytest.mark.parametrize("fault", ["smooth", "2 dB off"])
def test_a_models_errors_do_less_harm_than_to_the_pseudo_inverse(fault):
    x = voices(1)[0]
    M, V = pf.melspectrogram(x, n_mels=64, power=1, **SPEECH), np.abs(pf.stft(x, n_fft=512))
    if fault == "smooth":
        M = np.exp(gaussian_filter(np.log(M + 1e-6), (0.7, 1)))
    else:
        M = M * 10 ** (2 * noise(*M.shape) / 20)
    ours, usual = pf.mel_to_audio(M, power=1, **SPEECH), by_pseudo_inverse(M, **SPEECH)
    assert convergence(M, ours, **SPEECH) < convergence(M, usual, **SPEECH)
    assert pf.metrics.spectral_convergence(V, ours) < pf.metrics.spectral_convergence(V, usual)


@pytest.mark.parametrize("power", [1, 2])
def test_almost_nothing_is_made_above_fmax(power):
    options = SPEECH | {"fmax": 3000, "power": power}
    y = pf.mel_to_audio(pf.melspectrogram(noise(8000), n_mels=40, **options), **options)
    energy = pf.spectrogram(y, n_fft=512)[:, 3:-3].sum(-1)
    assert energy[110:].sum() < 1e-4 * energy.sum()


def test_what_an_empty_band_holds_has_no_effect(isa):
    with pytest.warns(UserWarning, match="hold no bin"):
        bank = pf.mel_filterbank(n_mels=30, htk=True, **SMALL)
    M = pf.spectrogram(noise(500), filterbank=bank, n_fft=64)
    floored = np.where(bank.any(axis=1)[:, None], M, 1e3)
    np.testing.assert_array_equal(
        pf.mel_to_audio(floored, htk=True, **SMALL), pf.mel_to_audio(M, filterbank=bank)
    )


def test_the_scale_of_each_filter_makes_no_difference(rng):
    bank = pf.mel_filterbank(n_mels=12, dtype="float64", **SMALL)
    M, gains = (
        pf.spectrogram(noise(500), filterbank=bank, n_fft=64),
        4.0 ** rng.integers(5, size=12),
    )
    scaled = pf.mel_to_audio(gains[:, None] * M, filterbank=gains[:, None] * bank)
    assert relative_error(scaled, pf.mel_to_audio(M, filterbank=bank)) < 1e-9


@pytest.mark.parametrize("power", [1, 2, 4])
def test_silence_stays_silent_beside_sound_at_any_level(isa, power):
    M = pf.melspectrogram(noise(960, dtype="float32"), n_mels=12, power=power, **SMALL)
    M[:, 20:40] = 0
    M[:, 45:] *= np.float32(1e-30)
    for level in (1e-6, 1e18):
        y = pf.mel_to_audio(M * np.float32(level), power=power, **SMALL)
        assert np.isfinite(y).all()
        assert np.abs(y[400:560]).max() < 1e-3 * np.abs(y).max() < level ** (1 / power)


@pytest.mark.parametrize("center", [True, False, "same"])
def test_lengths_types_and_empty_batches(center):
    options = SMALL | {"center": center}
    M = pf.melspectrogram(noise(2, 3, 333, dtype="float32"), n_mels=12, **options)
    y = pf.mel_to_audio(M, length=333, dtype="float64", **options)
    assert (y.shape, y.dtype) == ((2, 3, 333), np.float64)
    assert np.abs(y).max() < 15
    assert convergence(M, y, 2, **options) < -25
    assert pf.mel_to_audio(M[:0], length=333, **options).shape == (0, 3, 333)
    assert np.isfinite(pf.mel_to_audio(M[..., :1, :1], length=70, **options)).all()


@pytest.mark.parametrize("power", [1, 2])
def test_the_callback_has_the_convergence_of_the_bands(isa, power):
    options, logs = SMALL | {"power": power}, {pf: [], pf.reference: []}
    M = pf.melspectrogram(noise(160), n_mels=12, **options)
    for library, log in logs.items():
        library.mel_to_audio(M, n_iter=3, callback=lambda *a, log=log: log.append(a), **options)
    np.testing.assert_allclose(logs[pf], logs[pf.reference], rtol=1e-6)
    after_two = convergence(M, pf.mel_to_audio(M, n_iter=2, **options), **options)
    assert logs[pf][2] == (2, pytest.approx(10 ** (after_two / 20)))


def test_memory_is_two_magnitudes_and_four_waveforms():
    setup = "M = np.ones((8000, 80), 'float32').T"
    expected = 8000 * (2 * 513 + 4 * 256) * 4 / 1e6
    assert peak_megabytes(setup, "pf.mel_to_audio(M, n_fft=1024, n_iter=2)") < 1.15 * expected


ONES = np.ones((12, 20))
BANK = np.ones((12, 33))


@pytest.mark.parametrize(
    ("M", "options", "message"),
    [
        (np.log(ONES / 9), {}, r"looks logarithmic.*np\.exp\(M\).*10 \*\* M.*dB / 10"),
        (np.where(np.eye(12, 20), -np.inf, 1), {}, "looks logarithmic"),
        (np.eye(12, 20) - 1e-4, {}, r"clip it with np\.maximum\(M, 0\)"),
        (ONES * np.nan, {}, "must be finite"),
        (np.float32(ONES * 1e37), {}, "would overflow float32"),
        (ONES[0], {}, r"must be \(\.\.\., bands, frames\)"),
        (ONES[:, :0], {}, "with a band and a frame"),
        (ONES.T, {"n_mels": 12}, "20 bands, but n_mels is 12.*transposed"),
        (ONES.T, {"filterbank": BANK}, "20 bands, but filterbank has 12.*transposed"),
        (ONES.T, {"length": 304}, "12 frames, but length=304 takes 20.*transposed"),
        (np.ones((100, 12)), {}, "only 33 bins.*transposed"),
        (np.ones((33, 12)), {}, "`reconstruct` inverts a linear magnitude"),
        (ONES, {"length": 1000}, "use a length from 304 to 319"),
        (ONES, {"power": 0.5}, "power must be at least 1"),
        (ONES, {"filterbank": -BANK}, "no negative weights"),
        (ONES, {"filterbank": 0 * BANK}, "none of its bands holds a bin"),
        (ONES, {"filterbank": 1e20 * BANK}, "scale it"),
        (ONES, {"filterbank": BANK.T, "n_fft": None}, "transpose it"),
        (ONES, {"hop_length": 64}, "leave gaps"),
    ],
)
def test_errors(M, options, message):
    with pytest.raises(ValueError, match=message):
        pf.mel_to_audio(M, **SMALL | options)


def test_arguments_of_the_wrong_kind():
    with pytest.raises(TypeError, match="`istft` inverts a complex spectrogram"):
        pf.mel_to_audio(1j * ONES)
    with pytest.raises(TypeError, match="filterbank and fmax were both given"):
        pf.mel_to_audio(ONES, filterbank=BANK, fmax=100)


@pytest.mark.parametrize("invert", [pf.reconstruct, pf.griffinlim])
def test_the_linear_inverses_point_here(invert):
    bank = pf.mel_filterbank(n_mels=80, **SPEECH)
    M = pf.spectrogram(voices(1, 0.3)[0], filterbank=bank, n_fft=512)
    for refused, options in (
        (M, {"n_fft": 512}),
        (M, {"hop_length": 256}),
        (M, {"length": 4800}),
        (np.linalg.pinv(bank) @ M, {}),
    ):
        with pytest.raises(ValueError, match="mel_to_audio"):
            invert(refused, **options)
    for linear, options in (np.ones((38, 257)), {"n_fft": 512}), (np.ones((9, 5)), {"length": 99}):
        with pytest.raises(ValueError, match=r"^(?!.*mel)"):
            invert(linear, **options)

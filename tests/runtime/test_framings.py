"""Lengths and framings that trip other libraries, against every call that takes a framing."""

from functools import partial

import numpy as np
import pytest
from blocks import by_band, run
from calls import model, on_tensors, over
from support import noise, relative_error

import phasefast as pf

SEPARATORS = "misi online_misi beta_misi wiener anisotropic_wiener consistent_wiener pu_iter"


def channels_of(array, own_axes):
    return len(array) if array.ndim > own_axes else None


def stream_stft(x, **framing):
    return run(pf.stream.STFT(channels=channels_of(x, 1), dtype=None, **framing), [50], x)


def stream_istft(S, length=None, **framing):
    stream = pf.stream.ISTFT(channels=channels_of(S, 2), dtype=None, **framing)
    return run(stream, [50], S, length=length)


def stream_reconstructor(S, length=None, **framing):
    stream = pf.stream.Reconstructor(channels=channels_of(S, 2), dtype=None, **framing)
    return run(stream, [50], np.abs(S), length=length)


def stream_misi(S, length=None, **framing):
    stream = pf.stream.OnlineMISI(2, channels=channels_of(S, 2), **framing)
    return run(stream, [50], S, by_band(S), length=length)[0]


def unfolded(S, length=None, **framing):
    invert = on_tensors(lambda _, V: pf.torch.UnfoldedADMM(2, **framing)(V, length=length))
    return invert(np.abs(S))


def from_magnitude(function, **options):
    return lambda S, **framing: function(np.abs(S), **options, **framing)


#: From an STFT to a waveform. These take `length`.
INVERSES = {
    "istft": pf.istft,
    "griffinlim": from_magnitude(pf.griffinlim, n_iter=3, rng=0),
    **{
        f"reconstruct-{method}": from_magnitude(pf.reconstruct, method=method, n_iter=3)
        for method in ("pghi", "griffinlim", "gradient", "admm")
    },
    "stream.ISTFT": stream_istft,
    "stream.OnlineMISI": stream_misi,
    "stream.Reconstructor": stream_reconstructor,
    "torch.UnfoldedADMM": unfolded,
}


def of_stft(name, S, **framing):
    return getattr(pf, name)(S, by_band(S), **framing)


def nmf_of(method, mixture, **framing):
    return pf.nmf.separate(mixture, model(**framing), method, sample_rate=8000, n_iter=2)


#: The other calls on an STFT that invert it.
CONSISTENT = {
    **{name: partial(of_stft, name) for name in SEPARATORS.split()},
    **{f"nmf.separate-{method}": partial(nmf_of, method) for method in pf.nmf.METHODS},
    "inconsistency": pf.metrics.inconsistency,
}
ON_STFTS = {
    **INVERSES,
    **CONSISTENT,
    "sinusoidal_frequencies": from_magnitude(pf.sinusoidal_frequencies),
    "sinusoidal_phase": from_magnitude(pf.sinusoidal_phase),
    "phase_concentration": pf.phase_concentration,
    "spectral_convergence": lambda S, **options: pf.metrics.spectral_convergence(
        S, S / 2, **options
    ),
}


def of_waveform(name, x, **framing):
    return getattr(pf, name)(x, by_band(pf.stft(x, **framing)), **framing)


def stream_separator(x, **framing):
    stream = pf.stream.Separator(by_band, 2, channels=channels_of(x, 1), **framing)
    return run(stream, [50], x)[..., stream.latency :]


def declick(x, **framing):
    return pf.declick(x, np.arange(x.shape[-1]) == 5, **framing)[None]


def learn(x, **framing):
    return pf.nmf.learn([x], sample_rate=8000, n_iter=2, rng=0, **framing).dictionaries[0]


def convergence(x, **framing):
    V = pf.stft(x, **framing)
    return pf.metrics.spectral_convergence(np.abs(V) + 1, x, **framing)


#: From a waveform to its sources.
OFFLINE = {
    **{name: partial(of_waveform, name) for name in SEPARATORS.split()},
    **{f"nmf.separate-{method}": partial(nmf_of, method) for method in pf.nmf.METHODS},
}
SPLITTERS = OFFLINE | {"stream.Separator": stream_separator, "declick": declick}
ANALYSERS = {
    "stft": pf.stft,
    "spectrogram": pf.spectrogram,
    "stream.STFT": stream_stft,
    "nmf.learn": learn,
    "spectral_convergence": convergence,
}
ON_WAVEFORMS = SPLITTERS | ANALYSERS


@over(INVERSES)
def test_an_inverse_has_librosas_length_or_the_one_given(call):
    S = pf.stft(noise(103), n_fft=16)
    assert call(S, n_fft=16).shape == (100,)
    assert call(S, n_fft=16, length=103).shape == (103,)


@over(INVERSES)
def test_a_length_that_shows_a_forgotten_hop_is_refused(call):
    S = pf.stft(noise(5003), n_fft=512, hop_length=256)
    with pytest.raises(
        ValueError, match=r"length=5003 gives 40 frames with hop_length=128.*has 20"
    ):
        call(S, n_fft=512, length=5003)


@over(SPLITTERS)
@pytest.mark.parametrize(("length", "n_fft"), [(103, 16), (103, 15), (10, 64), (1, 16), (1009, 64)])
def test_sources_have_the_mixtures_length(call, length, n_fft):
    sources = call(noise(length), n_fft=n_fft)
    assert sources.shape[1:] == (length,)
    assert np.isfinite(sources).all()


SPIKY = pytest.mark.parametrize(
    ("length", "framing"),
    [(4096, {"n_fft": 1024, "center": False}), (1535, {"n_fft": 1024, "hop_length": 512})],
)


@over(INVERSES)
@SPIKY
def test_a_masked_stft_gives_no_spike(call, rng, length, framing):
    """In the outer 64 samples, a plain inverse reaches hundreds of times the signal's level."""
    S = pf.stft(noise(length), **framing)
    y = np.abs(call(S * (rng.random(S.shape) < 0.5), length=length, **framing))
    assert max(y[:64].max(), y[-64:].max()) < y[64:-64].max()


@over(OFFLINE)
@SPIKY
def test_sources_have_no_spike(call, length, framing):
    assert np.abs(call(noise(length), **framing)).max() < 8


@over(INVERSES | CONSISTENT)
def test_gaps_between_the_windows_of_an_stft_are_named(call):
    with pytest.raises(ValueError, match="win_length=16 and hop_length=16 leave gaps"):
        call(pf.stft(noise(103), n_fft=16, hop_length=16), n_fft=16, hop_length=16)


@over(SPLITTERS | {"nmf.learn": learn})
def test_gaps_between_the_windows_of_a_waveform_are_named(call):
    with pytest.raises(ValueError, match="win_length=16 and hop_length=16 leave gaps"):
        call(noise(103), n_fft=16, hop_length=16)


@pytest.mark.parametrize("name", ANALYSERS | OFFLINE)
@pytest.mark.parametrize("mode", ["reflect", "edge", "symmetric", "linear_ramp"])
def test_a_pad_mode_is_padding_and_then_framing(name, mode):
    call, x = ON_WAVEFORMS[name], noise(203)
    framing = {"n_fft": 32, "win_length": 24, "window": "hamming"}
    expected = call(np.pad(x, 16, mode), center=False, **framing)
    if name in OFFLINE:
        expected = expected[:, 16:-16]
    assert relative_error(call(x, pad_mode=mode, **framing), expected) < 1e-9


@over(ON_STFTS)
def test_an_odd_n_fft_is_taken_as_given(call):
    S = pf.stft(noise(103), n_fft=15)
    assert np.isfinite(call(S, n_fft=15)).all()
    with pytest.raises(ValueError, match=r"has shape \((2, )?8, 35\).*9"):
        call(S, n_fft=16)


@over(INVERSES)
def test_an_odd_n_fft_gives_its_own_length(call):
    assert call(pf.stft(noise(103), n_fft=15), n_fft=15).shape == (103,)


@over(ON_STFTS)
def test_a_transposed_spectrogram_is_called_so(call):
    with pytest.raises(ValueError, match="transposed"):
        call(pf.stft(noise(103), n_fft=16).T, n_fft=16)


@over(ON_STFTS)
@pytest.mark.parametrize("length", [1, 10])
def test_the_stft_of_a_clip_shorter_than_the_window(call, length):
    assert not np.isnan(call(pf.stft(noise(length), n_fft=32), n_fft=32)).any()


@over(ANALYSERS)
@pytest.mark.parametrize("length", [1, 10])
def test_a_clip_shorter_than_the_window(call, length):
    assert np.isfinite(call(noise(length), n_fft=32)).all()


@over({name: call for name, call in ON_STFTS.items() if not name.startswith("stream")})
def test_an_empty_batch_of_stfts(call):
    assert call(np.zeros((0, 9, 26), complex), n_fft=16).size == 0


@over(OFFLINE | {"stft": pf.stft, "declick": declick, "spectral_convergence": convergence})
def test_an_empty_batch_of_waveforms(call):
    assert call(np.zeros((0, 100)), n_fft=16).size == 0


@over(SPLITTERS)
def test_no_samples_give_no_samples(call):
    assert call(np.zeros(0), n_fft=16).shape[1:] == (0,)


@pytest.mark.parametrize("name", ON_STFTS | ON_WAVEFORMS)
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_a_window_whose_squares_would_overflow_is_refused(name, scale):
    x = noise(103, dtype="float32")
    call = ON_STFTS.get(name) or ON_WAVEFORMS[name]
    with pytest.raises(ValueError, match=r"window peaks at 1e.25.*divide it by its peak"):
        call(pf.stft(x, n_fft=16) if name in ON_STFTS else x, n_fft=16, window=np.full(16, scale))


@over(SPLITTERS | INVERSES)
@pytest.mark.parametrize("scale", [2.0**-29, 2.0**29])
def test_a_waveform_does_not_depend_on_the_windows_scale(call, scale):
    def result(scale):
        x, window = noise(203, dtype="float32"), scale * np.hanning(33)[:-1]
        given = pf.stft(x, n_fft=32, window=window) if call in INVERSES.values() else x
        return call(given, n_fft=32, window=window)

    assert relative_error(result(scale), result(1)) < 1e-6


def sixteen_sources(x, method):
    if method in pf.nmf.METHODS:
        return pf.nmf.separate(x, model(16, n_fft=64), method, sample_rate=8000, n_iter=2)
    shares = np.arange(16)[:, None, None]  # the first source is silent
    stream = pf.stream.Separator(lambda X: shares * np.abs(X), 16, method=method, n_fft=64)
    return run(stream, [50], x)[:, stream.latency :]


@pytest.mark.parametrize("method", [*pf.nmf.METHODS, "misi", "wiener", "anisotropic_wiener"])
def test_sixteen_sources_with_silence_sum_to_the_mixture(method):
    x = noise(1000)
    x[300:600] = 0
    assert relative_error(sixteen_sources(x, method).sum(0), x) < 1e-13


def test_one_magnitude_is_refused_by_the_stream_of_frames():
    with pytest.raises(ValueError, match="residual=True"):
        pf.stream.OnlineMISI(1)

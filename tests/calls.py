"""Every public call as a function of one array, for the promises that they all make."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from blocks import by_band
from support import noise

import phasefast as pf

N_FFT = 64


@dataclass
class Call:
    #: Makes the argument from two stems.
    prepare: Callable
    run: Callable
    #: Scaling the argument by c scales the result by c to this power.
    degree: int = 1
    #: Whether a silent argument has no score.
    needs_sound: bool = False


def first(stems):
    return stems[0]


def spectrogram(stems):
    return pf.stft(stems[0], n_fft=N_FFT)


def magnitude(stems):
    return np.abs(spectrogram(stems))


def over(calls):
    return pytest.mark.parametrize("call", calls.values(), ids=calls)


def of_mixture(separate):
    """The magnitudes come from the argument, so that they scale with it."""

    def run(x):
        clean = np.nan_to_num(np.asarray(x) * np.float32(1), posinf=0)
        V = np.abs(pf.stft(clean, n_fft=N_FFT))
        return separate(x, [V, V[..., ::-1]])

    return Call(first, run)


def of_magnitudes(separate):
    """The mixture comes from the argument, so that they scale together."""

    def run(V):
        X = np.nan_to_num(np.asarray(V) * np.complex64(0.6 + 0.8j), posinf=0)
        return separate(X[..., ::-1], [V], residual=True)

    return Call(magnitude, run)


def declick(x):
    damaged = np.zeros(np.shape(x)[-1], bool)
    damaged[300:305] = True
    return pf.declick(x, damaged, n_fft=N_FFT)


def model(sources=2, **framing):
    dictionaries = np.random.default_rng(0).random((sources, framing["n_fft"] // 2 + 1, 3))
    return pf.nmf.Model(dictionaries, sample_rate=8000, **framing)


def by_nmf(method):
    options = {"sample_rate": 8000, "n_iter": 3}
    return Call(first, lambda x: pf.nmf.separate(x, model(n_fft=N_FFT), method, **options))


#: Those whose kernels share a large call among threads.
CALLS = {
    "stft": Call(first, lambda y: pf.stft(y, n_fft=N_FFT)),
    "istft": Call(spectrogram, pf.istft),
    "spectrogram": Call(first, lambda y: pf.spectrogram(y, power=1, n_fft=N_FFT)),
    "melspectrogram": Call(first, lambda y: pf.melspectrogram(y, power=1, n_mels=9, n_fft=N_FFT)),
    "rotate": Call(first, lambda x: pf.rotate(x, 1)),
    "min_peak_angle": Call(first, lambda x: np.asarray(pf.min_peak_angle(x), "float32"), degree=0),
    "RandomRotation": Call(first, lambda x: pf.RandomRotation(peak=0, rng=0)(x)),
    "hilbert": Call(first, pf.hilbert),
    "sinusoidal_frequencies": Call(magnitude, pf.sinusoidal_frequencies, degree=0),
    "sinusoidal_phase": Call(magnitude, pf.sinusoidal_phase, degree=0),
    "griffinlim": Call(magnitude, lambda S: pf.griffinlim(S, n_iter=3, rng=0)),
    "reconstruct": Call(magnitude, lambda V: pf.reconstruct(V, n_iter=3)),
    "reconstruct-admm": Call(
        magnitude, lambda V: pf.reconstruct(V, method="admm", beta=1, n_iter=3)
    ),
    "declick": Call(first, declick),
    "denoise": Call(first, lambda x: pf.denoise(x, 1000)),
    "find_clicks": Call(
        first, lambda x: np.float32(pf.find_clicks(x, 8000, threshold=4)), degree=0
    ),
    "beta_misi-mixture": of_mixture(pf.beta_misi),
    "beta_misi-magnitudes": of_magnitudes(pf.beta_misi),
    "misi-mixture": of_mixture(pf.misi),
    "misi-magnitudes": of_magnitudes(pf.misi),
    "online_misi-mixture": of_mixture(pf.online_misi),
    "online_misi-magnitudes": of_magnitudes(pf.online_misi),
    "wiener": of_mixture(pf.wiener),
    "anisotropic_wiener": of_magnitudes(pf.anisotropic_wiener),
    "consistent_wiener": of_mixture(lambda x, V: pf.consistent_wiener(x, V, n_iter=3)),
    "pu_iter": of_magnitudes(lambda X, V, **options: pf.pu_iter(X, V, n_iter=3, **options)),
    "detect_onsets": Call(magnitude, lambda V: np.float32(pf.detect_onsets(V)), degree=0),
    "nmf.decompose": Call(magnitude, lambda S: pf.nmf.decompose(S, 3, n_iter=3, rng=0)[1]),
    **{f"nmf.separate-{method}": by_nmf(method) for method in pf.nmf.METHODS},
}


def ratio_of(measure, *, of_reference):
    """The argument is one side of a metric, and the other is fixed. Its decibels are bounded."""

    def run(array):
        other = noise(*np.shape(array), dtype="float32", seed=1)
        return np.tanh(np.asarray(measure(*(array, other)[:: 1 if of_reference else -1])) / 40)

    return Call(first, run, degree=0, needs_sound=of_reference)


def convergence(V):
    clean = np.nan_to_num(np.abs(np.asarray(V) * np.float32(1)), posinf=0)
    return pf.metrics.spectral_convergence(V, clean[..., ::-1])


def inconsistent(stems):
    return spectrogram(stems)[..., ::-1].copy()


def learn(x):
    return pf.nmf.learn([x], sample_rate=8000, n_components=2, n_iter=3, rng=0, n_fft=N_FFT)


#: The rest of the functions of arrays.
MEASURES = {
    "phase_concentration": Call(spectrogram, pf.phase_concentration, degree=0),
    "nmf.learn": Call(first, lambda x: learn(x).dictionaries[0], degree=0),
    "nmf.estimator": Call(magnitude, model(n_fft=N_FFT).estimator(sample_rate=8000, n_iter=3)),
    **{
        f"{name}-{side}": ratio_of(getattr(pf.metrics, name), of_reference=side == "reference")
        for name in ("si_sdr", "rotation_invariant_sdr", "si_bss_eval")
        for side in ("reference", "estimate")
    },
    "spectral_convergence": Call(magnitude, convergence, degree=0, needs_sound=True),
    "inconsistency": Call(
        inconsistent, lambda S: 10 ** (pf.metrics.inconsistency(S) / 20), degree=0
    ),
}


def through(make, *arguments, **options):
    """A stream of two channels that gets its whole signal as one block."""

    def run(*blocks):
        stream = make(*arguments, channels=2, dtype=None, **options)
        return np.concatenate([stream.process(*blocks), stream.flush()], axis=-1)

    return run


STREAMS = {
    "stream.STFT": Call(first, through(pf.stream.STFT, n_fft=N_FFT)),
    "stream.ISTFT": Call(spectrogram, through(pf.stream.ISTFT, n_fft=N_FFT)),
    "stream.OnlineMISI": of_magnitudes(
        lambda X, V, **options: through(pf.stream.OnlineMISI, 1, n_fft=N_FFT, **options)(X, *V)
    ),
    "stream.Separator": Call(first, through(pf.stream.Separator, by_band, 2, n_fft=N_FFT)),
    "stream.Rotator": Call(first, through(pf.stream.Rotator, 1, 16000, low_hz=300)),
    "stream.Denoiser": Call(first, through(pf.stream.Denoiser, 1000)),
    "stream.NoiseTracker": Call(spectrogram, lambda S: pf.stream.NoiseTracker()(S)),
}


def on_tensors(function):
    """`function(torch, tensor)`, on a tensor that shares the array's memory and strides."""

    def run(array):
        torch = pytest.importorskip("torch")
        return function(torch, torch.from_numpy(array)).detach().numpy()

    return run


def torch_sdr(torch, x):
    other = torch.from_numpy(noise(*x.shape, dtype="float32", seed=1))
    return 10 ** (pf.torch.rotation_invariant_sdr(other, x) / 20)


TORCH = {
    "torch.rotate": Call(first, on_tensors(lambda _, x: pf.torch.rotate(x, 1.0))),
    "torch.RandomRotation": Call(
        first, on_tensors(lambda _, x: pf.torch.RandomRotation(peak=0, rng=0)(x))
    ),
    "torch.rotation_invariant_sdr": Call(first, on_tensors(torch_sdr), degree=0),
    "torch.UnfoldedADMM": Call(magnitude, on_tensors(lambda _, V: pf.torch.UnfoldedADMM(2)(V))),
}

ON_ARRAYS = CALLS | MEASURES | STREAMS
EVERY_CALL = ON_ARRAYS | TORCH

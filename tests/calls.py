"""Every public call as a function of one array, for the promises that they all make."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import phasefast as pf

N_FFT = 64


@dataclass
class Call:
    #: Makes the argument from two stems.
    prepare: Callable
    run: Callable
    #: Scaling the argument by c scales the result by c to this power.
    degree: int = 1


def first(stems):
    return stems[0]


def spectrogram(stems):
    return pf.stft(stems[0], n_fft=N_FFT)


def magnitude(stems):
    return np.abs(spectrogram(stems))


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


def by_nmf(method):
    dictionaries = np.random.default_rng(0).random((2, N_FFT // 2 + 1, 3))
    model = pf.nmf.Model(dictionaries, sample_rate=8000)
    return Call(first, lambda x: pf.nmf.separate(x, model, method, n_iter=3))


CALLS = {
    "stft": Call(first, lambda y: pf.stft(y, n_fft=N_FFT)),
    "istft": Call(spectrogram, pf.istft),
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

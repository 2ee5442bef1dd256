"""Cases for the public calls. What they return for finite input must be finite."""

import functools
import warnings

import numpy as np

import phasefast as pf

WINDOWS = ["hann", "hann", "hamming", "boxcar", ("kaiser", 8.0), np.bartlett]
PAD_MODES = ["constant", "constant", "constant", "reflect", "edge", "symmetric", "linear_ramp"]


def finite(result):
    assert result is None or np.isfinite(result).all()


class Framed:
    """Framing keywords, and arrays that fit them."""

    def __init__(self, draw, leading=None):
        self.draw, n_fft = draw, draw.n_fft()
        size = draw.choice([n_fft, draw.randint(1, n_fft)])
        self.hop = max(draw.choice([size // 4, size // 2, draw.randint(size // 16, size)]), 1)
        window, center = draw.choice(WINDOWS), draw.choice([*[True] * 5, False, False, "same"])
        if draw.chance(0.15):
            window = np.hamming(size) * 10 ** draw.uniform(-10, 10)
        self.options = {
            "n_fft": n_fft,
            "hop_length": self.hop,
            "win_length": size,
            "window": window,
            "center": center,
            "pad_mode": draw.choice(PAD_MODES),
        }
        self.leading = (
            draw.choice([(0,), (2, 1), *[(), (), (2,)] * 4]) if leading is None else leading
        )
        self.bins, self.count = n_fft // 2 + 1, draw.size(1, 30)
        first = {True: n_fft % 2, False: n_fft, "same": self.hop}[center]
        shortest = (self.count - 1) * self.hop + first
        self.length = shortest + draw.randrange(self.hop)

    def signals(self, *first, length=None):
        shape = (*first, *self.leading, self.length if length is None else length)
        return self.draw.relaid(self.draw.values(shape, self.draw.real))

    def magnitudes(self, *first, count=None, dtype=None):
        shape = (*first, *self.leading, self.bins, self.count if count is None else count)
        return self.draw.relaid(self.draw.frames(shape, dtype or self.draw.real))

    def spectra(self, *first, count=None):
        return self.magnitudes(*first, count=count, dtype=self.draw.complex)

    def run(self, function, *arguments, **options):
        finite(self.draw.call(function, *arguments, **options, **self.options))


def iterative(draw):
    return {"n_iter": draw.iterations(), "callback": draw.callback()}


def divergence(draw):
    return {
        "beta": draw.choice([0.0, 0.5, 1.0, 2.0]),
        "power": draw.randint(1, 2),
        "direction": draw.choice(["left", "right"]),
        "step": draw.uniform(0.1, 1.5),
        "momentum": draw.random(),
    }


def online(draw):
    return {
        "lookahead": draw.size(0, 5),
        "n_iter": draw.iterations(),
        "init": draw.choice(["mixture", "sinusoidal"]),
        "classic": draw.chance(),
    }


def features(draw):
    return {"power": draw.choice([1, 2, 0.3]), "log_floor": draw.choice([None, 1e-5])}


def spectrograms(draw):
    f = Framed(draw)
    mel = {"sr": draw.uniform(1, 96000), "n_mels": draw.size(1, 40), "htk": draw.chance()}
    mel |= {"fmin": draw.choice([0, 20]), "norm": draw.choice(["slaney", None, 2])}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* mel bands hold no bin")
        weights = draw.call(pf.mel_filterbank, n_fft=f.options["n_fft"], **mel)
        f.run(pf.melspectrogram, f.signals(), **features(draw), **mel)
    f.run(pf.spectrogram, f.signals(), filterbank=draw.choice([None, weights]), **features(draw))


def inversion(draw):
    f, power = Framed(draw, draw.choice([(), (2,)])), draw.choice([1, 2, 1.5])
    weights = np.nan_to_num(abs(draw.values((draw.size(1, 20), f.bins), "f8")))
    weights *= draw.mask(1, f.bins)
    weights[0, 0] = 1
    bands = {"filterbank": weights / weights.max(), "power": power}
    M = draw.relaid(draw.frames((*f.leading, len(weights), f.count), draw.real))
    match draw.randrange(3):
        case 0:
            mel = {"n_mels": len(weights), "htk": draw.chance(), "power": power}
            f.run(pf.mel_to_audio, M, **draw.choice([bands, mel]), **iterative(draw))
        case 1:
            phase = draw.choice([f.magnitudes, f.spectra])()
            f.run(pf.reconstruct, f.magnitudes(), phase=phase, **iterative(draw))
        case 2:
            given, options = draw.choice([(M, bands), (f.magnitudes(), {})])
            options |= {"lookahead": draw.size(0, 5), "n_iter": draw.iterations(), **f.options}
            channels = f.leading[0] if f.leading else None
            stream = draw.call(pf.stream.Reconstructor, channels=channels, dtype=None, **options)
            finite(draw.call(stream.process, given))
            finite(draw.call(stream.flush))


def transforms(draw):
    f = Framed(draw)
    x = f.signals()
    match draw.randrange(7):
        case 0 | 1:
            f.run(pf.stft, x, out=draw.choice([None, None, f.spectra()]))
        case 2:
            length = draw.choice([None, f.length, draw.size(0, 3000)])
            f.run(pf.istft, f.spectra(), length=length, dtype=draw.choice([None, "f4", "f8"]))
        case 3:
            theta = draw.choice([draw.uniform(-7, 7), draw.values(f.leading, "f8")])
            finite(draw.call(pf.rotate, x, theta, axis=-1, out=draw.choice([None, x, f.signals()])))
        case 4:
            draw.call(
                pf.hilbert, x, draw.choice([None, draw.size(1, 3000)]), draw.randrange(x.ndim)
            )
        case 5:
            finite(draw.call(pf.min_peak_angle, x, axis=draw.randrange(x.ndim)))
        case 6:
            transform = draw.call(pf.RandomRotation, 0.9, -3.0, 3.0, draw.random(), 0)
            for result in draw.call(transform.together, x, f.signals()):
                finite(result)


def phase(draw):
    f = Framed(draw)
    V = f.magnitudes()
    match draw.randrange(10):
        case 0:
            f.run(pf.sinusoidal_frequencies, V)
        case 1:
            f.run(pf.sinusoidal_phase, V, phase=f.magnitudes(), known=draw.mask(*V.shape))
        case 2:
            assert (draw.call(pf.phase_concentration, f.spectra(), **f.options) >= 0).all()
        case 3:
            finite(draw.call(pf.detect_onsets, V))
        case 4:
            start = {"init": draw.choice(["random", None]), "rng": 0, "momentum": draw.random()}
            S = draw.choice([V, f.spectra()])
            f.run(pf.griffinlim, S, length=f.length, **start, **iterative(draw))
        case 5:
            f.run(pf.reconstruct, V, length=f.length, **divergence(draw), **iterative(draw))
        case 6:
            method = draw.choice(["pghi", "griffinlim", "admm"])
            beta = draw.randrange(3) if method == "admm" else 2
            f.run(pf.reconstruct, V, method=method, beta=beta, rho=draw.random(), **iterative(draw))
        case 7:
            damaged = np.arange(f.length) % draw.size(50, 2000) < draw.size(0, 9)
            f.run(pf.declick, f.signals(), damaged, **iterative(draw))
            draw.call(pf.find_clicks, f.signals(), draw.choice([8000, 44100.0]), threshold=4.0)
        case 8:
            noise = draw.choice([None, f.signals()])
            finite(draw.call(pf.denoise, f.signals(), draw.uniform(1, 2000), noise=noise))
        case 9:
            stems = f.signals(draw.size(1, 3))
            mixture = draw.choice([f.signals(), stems.sum(0)])
            residual = draw.choice([None, True, False])
            finite(
                draw.call(pf.refine, mixture, stems, draw.uniform(1, 2000), residual=residual).stems
            )


def separation(draw):
    f, residual = Framed(draw), draw.chance()
    sources = draw.size(2, 5)
    mixture = draw.choice([f.signals, f.spectra])()
    given = draw.choice([f.magnitudes, f.magnitudes, f.spectra])(sources - residual)
    onsets = draw.choice([None, draw.mask(sources, *f.leading, f.count)])
    model = {"kappa": draw.choice([0.0, 3.0, 1e6]), "onsets": onsets}
    unwrapping = {
        "init": draw.choice(["sinusoidal", "mixture", "random"]),
        "onsets": onsets,
        "onset_phase": draw.choice(["mixture", "repeated", f.magnitudes()]),
        "rng": 0,
    }
    separate, options = draw.choice(
        [
            (pf.misi, {"classic": draw.chance(), **iterative(draw)}),
            (pf.beta_misi, divergence(draw) | iterative(draw)),
            (pf.online_misi, iterative(draw) | online(draw)),
            (pf.wiener, {}),
            (pf.anisotropic_wiener, model),
            (pf.consistent_wiener, {"delta": draw.uniform(0, 20), **model, **iterative(draw)}),
            (pf.pu_iter, unwrapping | iterative(draw)),
        ]
    )
    given = draw.choice([given, list(given)])
    f.run(separate, mixture, given, residual=residual, source_axis=0, **options)


def nmf(draw):
    f, beta = Framed(draw), draw.randrange(3)
    settings = {"rng": 0, **iterative(draw)}
    if draw.chance(0.3):
        for factor in draw.call(
            pf.nmf.decompose, f.magnitudes(), draw.size(1, 9), beta=beta, **settings
        ):
            finite(factor)
        return
    rate = {"sample_rate": 8000}
    common = {**rate, "beta": beta, **f.options}
    if draw.chance(0.3):
        model = draw.call(pf.nmf.learn, list(f.signals(2)), n_components=2, **settings, **common)
    else:
        dictionaries = draw.values((2, f.bins, draw.size(1, 5)), draw.real, signed=False)
        model = draw.call(pf.nmf.Model, list(dictionaries), **common)
    if draw.chance(0.2):
        finite(draw.call(draw.call(model.estimator, **rate, n_iter=draw.iterations()), f.spectra()))
    else:
        mixture, method = draw.choice([f.signals, f.spectra])(), draw.choice(pf.nmf.METHODS)
        finite(
            draw.call(
                pf.nmf.separate, mixture, model, method, residual=draw.chance(), **rate, **settings
            )
        )


def nan_only_for_silence(measure, axes):
    """Decibels may be infinite. `axes` are those of one reference."""

    @functools.wraps(measure)
    def checked(reference, estimate, **options):
        level = measure(reference, estimate, **options)
        assert np.all(np.isnan(level) != np.any(reference, axes))

    return checked


def metrics(draw):
    f = Framed(draw)
    match draw.randrange(5):
        case 0:
            assert not np.isnan(draw.call(pf.metrics.inconsistency, f.spectra(), **f.options)).any()
        case 1:
            estimate = draw.choice([f.signals, f.spectra, f.magnitudes])()
            measure = nan_only_for_silence(pf.metrics.spectral_convergence, (-2, -1))
            draw.call(measure, f.magnitudes(), estimate, **f.options)
        case _:
            name = draw.choice(["si_sdr", "si_bss_eval", "rotation_invariant_sdr"])
            measure = nan_only_for_silence(getattr(pf.metrics, name), -1)
            draw.call(measure, f.signals(2), f.signals(2))


def streams(draw):
    channels, residual = draw.choice([None, 1, 2]), draw.chance()
    f, sources = Framed(draw, (channels,) if channels else ()), draw.size(2, 4) - residual
    common = {"channels": channels, "dtype": draw.choice([None, "f4", "f8"])}
    separating = {"residual": residual, **common}

    def block(count):
        return [f.signals(length=draw.randint(0, count * f.hop))]

    def frames(count):
        return [f.spectra(count=count)]

    def frames_and_magnitudes(count):
        return f.spectra(count=count), f.magnitudes(sources, count=count)

    def estimator(mixture):
        return f.magnitudes(sources, count=mixture.shape[-1])

    match draw.randrange(8):
        case 0 if draw.chance():
            options = features(draw) | common | f.options
            options["filterbank"] = draw.choice([None, draw.values((5, f.bins), "f8")])
            stream, inputs = draw.call(pf.stream.Spectrogram, **options), block
        case 0:
            stream, inputs = draw.call(pf.stream.STFT, **common, **f.options), block
        case 1:
            stream, inputs = draw.call(pf.stream.ISTFT, **common, **f.options), frames
        case 2:
            options = online(draw) | separating | f.options
            stream, inputs = (
                draw.call(pf.stream.OnlineMISI, sources, **options),
                frames_and_magnitudes,
            )
        case 3:
            method = draw.choice(["misi", "wiener", "anisotropic_wiener", "pu_iter"])
            options = f.options | {"center": True, "pad_mode": "constant", "method": method}
            options |= {"frames_per_call": draw.size(1, 4), "estimator_delay": draw.size(0, 4)}
            options |= separating | (online(draw) if method == "misi" else {})
            stream, inputs = draw.call(pf.stream.Separator, estimator, sources, **options), block
        case 4:
            options = {"low_hz": draw.uniform(20, 2000), **common}
            stream, inputs = draw.call(pf.stream.Rotator, draw.random(), 8000, **options), block
        case 5:
            tracker = draw.call(pf.stream.NoiseTracker, 8000, f.hop)
            for _ in range(3):
                finite(draw.attempt(tracker, *frames(draw.size(0, 12))))
            return
        case 6:
            options = {"limit_db": draw.uniform(0, 40), "look_ahead": draw.chance(), **common}
            stream, inputs = draw.call(pf.stream.Denoiser, draw.uniform(1, 2000), **options), block
        case 7:
            options = f.options | {"center": True, "pad_mode": "constant", **common}
            options |= {"frames_per_call": draw.size(1, 4), "delay": draw.size(0, 4)}
            stream, inputs = draw.call(pf.stream.Effect, np.conj, **options), block
    for _ in range(draw.randint(1, 4)):
        finite(draw.attempt(stream.process, *inputs(draw.size(0, 12))))
        if draw.chance(0.4):
            finite(draw.attempt(stream.flush))


def stretching(draw):
    channels = draw.choice([None, 1, 2])
    f, sr = Framed(draw, (channels,) if channels else ()), draw.choice([1000, 4000, 8000.0])
    rate, n_steps = 4 ** draw.uniform(-1, 1), draw.choice([0, 24, draw.uniform(-24, 24)])
    options = {"preserve_formants": draw.chance()}
    match draw.randrange(4):
        case 0:
            times = draw.numpy.uniform(0, f.count, draw.size(1, 30))
            when = draw.choice([{"rate": rate}, {"t_out": times}])
            finite(draw.call(pf.phase_vocoder, f.spectra(), **when))
        case 1:
            rate = draw.choice([rate, 4 ** draw.numpy.uniform(-1, 1, draw.size(1, 50))])
            n_steps = draw.choice([n_steps, draw.numpy.uniform(-24, 24, draw.size(1, 50))])
            y = f.signals(length=draw.size(0, 1000))
            function, speed = draw.choice([(pf.time_stretch, {"rate": rate}), (pf.pitch_shift, {})])
            finite(draw.call(function, y, sr=sr, n_steps=n_steps, **speed, **options))
        case kind:
            make = pf.stream.TimeStretcher if kind == 2 else pf.stream.PitchShifter
            stream = draw.call(make, rate, sr, channels=channels, **options)
            for _ in range(draw.randint(1, 4)):
                setattr(stream, "rate" if kind == 2 else "n_steps", 4 ** draw.uniform(-1, 1))
                finite(draw.attempt(stream.process, f.signals(length=draw.size(0, 1000))))
                if draw.chance(0.4):
                    finite(draw.attempt(stream.flush))


CASES = [transforms, spectrograms, phase, separation, nmf, metrics, streams, stretching, inversion]

"""Cases for the compiled modules, which get none of the checks that Python makes."""

from collections import namedtuple
from functools import wraps

import numpy as np

from phasefast import _core
from phasefast._phase.divergence import Descent
from phasefast.stream._ports import Port, Ports

PADDINGS = ["none", "constant", "edge", "linear_ramp", "reflect", "symmetric"]


class Framed:
    """A framing, and arrays that fit it. The kernels take any length with any number of frames."""

    def __init__(self, draw, padding=None):
        self.draw, self.kernels = draw, _core.kernels[draw.real]
        n_fft = draw.n_fft()
        window = np.hanning(draw.choice([n_fft, draw.randint(1, n_fft)]) + 1)[:-1]
        if draw.chance(0.4):
            window = draw.values(window.shape, "f8", signed=draw.chance(0.2))
        size = len(window)
        self.hop = max(draw.choice([size // 4, size // 2, draw.randint(size // 16, size + 1)]), 1)
        padding = padding or draw.choice(PADDINGS)
        same = draw.chance(0.25)
        self.plan = draw.call(self.kernels.Framing, window, n_fft, self.hop, padding, same)
        self.rows, self.bins, self.count = (
            draw.choice([0, *[1, 1, 2, 3] * 5]),
            n_fft // 2 + 1,
            draw.size(1, 40),
        )
        first = n_fft if padding == "none" else self.hop if same else n_fft % 2
        exact = (self.count - 1) * self.hop + first
        self.length = exact + draw.randrange(self.hop) if draw.chance(0.8) else draw.size(0, 2000)

    def signals(self):
        return self.draw.rows((self.rows, self.length), self.draw.real)

    def magnitudes(self):
        return self.draw.frames((self.rows, self.bins, self.count), self.draw.real)

    def spectra(self):
        return self.draw.frames((self.rows, self.bins, self.count), self.draw.complex)

    def marks(self):
        return self.draw.mask(self.rows, self.count)

    def run(self, name, *arguments):
        self.draw.call(getattr(self.kernels, name), *arguments, self.draw.threads())


def descent(draw):
    beta, power = draw.choice([0.0, 0.5, 1.0, 2.0]), draw.choice([1.0, 2.0])
    return beta, power, draw.chance(), draw.uniform(0, 2), draw.choice([0.0, 0.9])


def named(**fields):
    return namedtuple("Settings", fields)(**fields)


def anisotropy(draw):
    mean, relation = draw.choice([(0.0, 0.0), (0.7, -0.05), (0.886, 0.21)])
    return named(mean=mean, relation=relation)


def separator(draw, f, sources, residual):
    """A method that goes frame by frame, for that many outputs."""
    n_iter, classic = draw.iterations(), draw.chance()
    online = named(lookahead=draw.size(0, 5), sinusoidal=draw.chance(), classic=classic)
    name, settings = draw.choice(
        [
            ("own_output", ()),
            ("wiener", ()),
            ("anisotropic_wiener", anisotropy(draw)),
            ("pu_iter", named(start=draw.randrange(3), seed=draw.getrandbits(32))),
            ("online_misi", online),
        ]
    )
    common = named(n_sources=sources - residual, residual=residual, n_iter=n_iter)
    return draw.call(f.kernels.Method, name, f.plan, 1, (common, settings))


def tracker(draw, f, channels, rows, denoise):
    settings = named(
        sample_rate=f.hop * draw.uniform(1, 100),
        hop_length=f.hop,
        denoise=denoise,
        least_gain=draw.random(),
        look_ahead=denoise and draw.chance(),
        floor=draw.values((rows, f.bins), draw.real) if denoise and draw.chance() else None,
    )
    return draw.call(f.kernels.Method, "noise_tracker", f.plan, channels, settings)


def transforms(draw):
    f = Framed(draw)
    match draw.randrange(5):
        case 0 | 1:
            f.run(draw.choice(["stft", "istft_adjoint"]), f.plan, f.signals(), f.spectra())
        case 2 | 3:
            name = draw.choice(["istft", "linear_istft", "stft_adjoint"])
            f.run(name, f.plan, draw.relaid(f.spectra()), f.signals())
        case 4:
            make = draw.choice([f.spectra, f.magnitudes])
            f.run("copy_frames", draw.relaid(make()), make())
            f.run("all_within", draw.values((f.length,), draw.real), -1.0, 1.0)
            draw.call(_core._baseline.cpu_supports, draw.choice(_core.INSTRUCTION_SETS))


def features_for(draw, f):
    """The plan, and its number of bands."""
    bands, bank = f.bins, None
    if draw.chance(0.7):
        bands = draw.size(1, 40)
        weights = draw.values((bands, f.bins), draw.real) * draw.mask(bands, f.bins)
        bank = draw.call(f.kernels.Filterbank, weights)
    settings = {"power": draw.choice([1.0, 2.0, 0.3]), "log_floor": draw.choice([0.0, 1e-5])}
    return draw.call(f.kernels.Features, filterbank=bank, **settings), bands


def spectrograms(draw):
    f = Framed(draw)
    features, bands = features_for(draw, f)
    out = draw.frames((f.rows, bands, f.count), draw.real)
    if draw.chance():
        f.run("spectrogram", f.plan, features, f.signals(), out)
    else:
        f.run("spectrogram_gradient", f.plan, features, f.signals(), draw.relaid(out), f.signals())


def training(draw):
    f = Framed(draw)
    x, y, sums = f.signals(), f.signals(), draw.rows((f.rows, 4), draw.real)
    draw.call(f.kernels.well_covered, f.plan)
    match draw.randrange(4):
        case 0:
            f.run("project", f.plan, x, f.magnitudes(), y)
        case 1:
            f.run("project_gradients", f.plan, x, f.magnitudes(), y, f.signals(), f.magnitudes())
        case 2:
            f.run("distances", f.plan, x, y, 1e-8, sums)
        case 3:
            f.run("distances_gradient", f.plan, x, y, 1e-8, sums, f.signals())


def rotation(draw):
    length = draw.size(1, 2000) if draw.chance(0.7) else draw.size(1, 40) << draw.randrange(10)
    rows = draw.choice([0, 1, 1, 1, 2, 3, 17 if length < 500 else 1])
    plan = draw.call(_core.kernels[draw.real].HilbertTransform, length, draw.threads())
    assert plan.nbytes >= 0
    draw.returned.append("nbytes")

    def signals(dtype=draw.real):
        return draw.rows((rows, length), dtype)

    x, theta, threads = signals(), draw.values((rows,), "f8"), draw.threads()
    match draw.randrange(4):
        case 0:
            draw.call(plan.rotate, x, theta, draw.chance(), signals(), threads)
        case 1:
            draw.call(plan.gradient, x, theta, signals(), signals(), np.zeros(rows), threads)
        case 2:
            draw.call(plan.min_peak_angle, x, threads)
        case 3:
            draw.call(plan.analytic, x, signals(draw.complex), threads)


def phase(draw):
    f = Framed(draw)
    V = f.magnitudes()
    match draw.randrange(8):
        case 0:
            f.run("sinusoidal_frequencies", f.plan, draw.relaid(V), f.magnitudes())
        case 1:
            f.run("sinusoidal_phase", f.plan, draw.relaid(V), f.magnitudes(), draw.chance())
        case 2:
            f.run("sinusoidal_agreement", f.plan, draw.relaid(f.spectra()), np.zeros(f.rows))
        case 3:
            f.run("detect_onsets", draw.relaid(V), f.marks())
        case 4:
            f.run("pghi", f.plan, V, f.magnitudes(), draw.uniform(1, 2))
        case 7:
            count = draw.size(1, 40)
            bank = draw.call(f.kernels.Filterbank, draw.values((count, f.bins), draw.real))
            bands = (
                bank,
                draw.choice([1.0, 2.0, 1.5]),
                draw.frames((f.rows, count, f.count), draw.real),
            )
            f.run("spread_bands", *bands, f.magnitudes())
            problem = f.plan, V, f.magnitudes(), f.signals(), draw.iterations()
            f.run("fit_bands", *problem, *bands, Descent(*descent(draw)), draw.callback())
        case method:
            start = f.magnitudes() if draw.chance() else None
            problem = f.plan, V, start, f.signals(), draw.iterations()
            if method == 5:
                f.run("descend", *problem, Descent(*descent(draw)), draw.callback())
            else:
                f.run(
                    "admm",
                    *problem,
                    named(beta=draw.randrange(3), rho=draw.random()),
                    draw.callback(),
                )


def repair(draw):
    f = Framed(draw)
    x = draw.rows((f.rows, f.length), draw.real)
    with np.errstate(over="ignore"):
        x[draw.mask(*x.shape)] *= 100
    if draw.chance():
        f.run("find_suspects", x, float(draw.choice([1, 8000, 16000, 44100, 192000])))
    else:
        make = _core.kernels[np.dtype("f8")].Framing
        sizes = draw.n_fft(), draw.n_fft()
        plans = [make(np.hanning(n), n, draw.randint(n // 4 + 1, n), "none") for n in sizes]
        missing = np.flatnonzero(draw.mask(f.length))
        signal, out = (draw.values((n,), draw.real) for n in (f.length, len(missing)))
        f.run("refine_gaps", *plans, signal, missing, out)


def separation(draw):
    f, residual = Framed(draw), draw.chance()
    sources = draw.size(2, 5)
    mixed, given = draw.choice([f.signals, f.spectra]), draw.choice([f.magnitudes, f.spectra])

    def each(make, count=sources):
        return [make() for _ in range(count)]

    arrays = mixed(), each(given, sources - residual), each(mixed)
    plan = draw.call(f.kernels.Problem, f.plan, *arrays)
    draw.call(plan.scale_sums, draw.size(0, 40))
    onsets, n_iter, callback = each(f.marks) * draw.chance(), draw.iterations(), draw.callback()
    steps = named(
        **dict(zip(("beta", "power", "left", "step", "momentum"), descent(draw), strict=True))
    )
    consistent = anisotropy(draw), named(delta=9.0, n_iter=n_iter)
    phases = each(f.magnitudes) * draw.chance()
    method, settings = draw.choice(
        [
            (plan.misi, lambda: (n_iter, draw.chance(), callback)),
            (plan.beta_misi, lambda: (n_iter, steps, callback)),
            (plan.wiener, tuple),
            (plan.consistent_wiener, lambda: (consistent, onsets, callback)),
            *[
                (
                    plan.process,
                    lambda: (separator(draw, f, sources, residual), onsets, phases, callback),
                )
            ]
            * 3,
        ]
    )
    draw.call(method, *settings(), draw.threads())


def denoising(draw):
    f, channels = Framed(draw), draw.size(1, 3)
    method = tracker(draw, f, channels, f.rows * channels, True)
    assert method.nbytes > 0
    x = draw.rows((f.rows * channels, draw.choice([f.length, draw.size(0, 2000)])), draw.real)
    plan = draw.call(f.kernels.Problem, f.plan, x, [], [f.signals() for _ in range(channels)])
    draw.call(plan.process, method, [], [], None, draw.threads())


def nmf(draw):
    f = Framed(draw)

    def matrix(dtype=draw.real):
        return draw.rows((f.count, f.bins), dtype, signed=False)

    def pair():
        return f.magnitudes(), f.magnitudes()

    match draw.randrange(5):
        case 0:
            draw.call(f.kernels.nmf_rescale, matrix(), matrix(), matrix(), draw.chance(), 1e-9)
        case 1:
            count = draw.randint(1, 20)
            H, W = (
                draw.rows(s, draw.real, signed=False) for s in [(f.count, count), (count, f.bins)]
            )
            settings = draw.randint(0, count), draw.randint(0, 2), 1e-9, 1e-12, draw.iterations()
            f.run("nmf_fit", matrix(), H, W, *settings)
        case 2:
            f.run("nmf_links", f.plan, f.magnitudes(), matrix(), pair())
        case method:
            first = draw.randrange(f.count)
            parts = draw.frames((f.rows, f.bins, 2 * draw.randint(1, f.count - first)), draw.real)
            step = matrix(draw.complex), pair(), pair(), parts, first, 1e-9, draw.chance()
            if method == 3:
                f.run("nmf_complex_step", *step)
            else:
                f.run("nmf_anisotropic_step", anisotropy(draw), *step)


class Unchecked(Port):
    def convert(self, value, *_):
        return value


def live_inversion(draw):
    f, channels = Framed(draw), draw.size(1, 2)
    weights = draw.choice([None, draw.values((draw.size(1, 40), f.bins), draw.real)])
    counts = named(lookahead=draw.size(0, 5), n_iter=draw.iterations())
    bands = named(filterbank=weights, power=draw.choice([1.0, 2.0, 1.5]), sharpness=1.2)
    settings = counts, bands, named(step=draw.uniform(0, 2), momentum=draw.random())
    method = draw.call(f.kernels.Method, "reconstructor", f.plan, channels, settings)
    feed = named(frames_per_call=1, estimator_delay=0), named(takes_samples=False)
    stream = f.kernels.method_stream(
        method, channels, feed, Ports(*[Unchecked("", (channels,))] * 2)
    )
    size = f.bins if weights is None else len(weights)
    for _ in range(draw.randint(1, 3)):
        frames = draw.frames((channels, size, draw.size(0, 12)), draw.real)
        draw.attempt(stream.process, frames, None, None)
        if draw.chance(0.4):
            draw.attempt(stream.flush, None, None)


def streams(draw):
    kind = draw.choice(["stft", "rotator", "tracker", "denoiser", "effect", "separator"])
    takes_frames = kind == "tracker" or (kind in ("effect", "separator") and draw.chance())
    f = Framed(draw, None if takes_frames or kind == "stft" else "constant")
    kernels, leading = f.kernels, draw.choice([(), (1,), (2,)])
    channels, residual = max(leading, default=1), draw.chance()
    outputs = {"tracker": [2], "separator": [draw.size(2, 4)]}.get(kind, [])
    sources = [outputs[0] - residual] if kind == "separator" else []
    given = draw.choice([draw.real, draw.complex]) if sources else draw.complex
    growth = draw.choice([1.0, 1e18])
    ports = Ports(*(Unchecked("", (*axes, *leading), growth) for axes in ([], outputs, sources)))

    def make(factory, *arguments):
        return draw.call(wraps(factory)(lambda *given: factory(*given, ports)), *arguments)

    def block(*first, length):
        return draw.relaid(draw.values((*first, *leading, length), draw.real))

    def frames(count, *first, dtype=draw.complex):
        return draw.frames((*first, *leading, f.bins, count), dtype)

    def estimator(mixture):
        answer = frames(mixture.shape[-1], *sources, dtype=given)
        return draw.spoiled(answer, []) if draw.chance(0.02) else answer

    def arguments():
        if takes_frames:
            count = draw.size(0, 12)
            return frames(count), frames(count, *sources, dtype=given), None
        samples = block(length=draw.size(0, 12 * f.hop))
        out = draw.choice([None, None, samples, block(*outputs, length=samples.shape[-1])])
        return samples, estimator, out

    if kind == "stft" and draw.chance():
        stream = make(kernels.spectrogram_stream, f.plan, features_for(draw, f)[0], channels)
    elif kind == "stft":
        stream = make(kernels.stft_stream, f.plan, channels)
    elif kind == "rotator":
        taps = draw.values((2 * draw.size(0, 1000) + 1,), "f8") if draw.chance() else None
        band = named(sample_rate=8000, low_hz=draw.uniform(5, 2000), taps=taps)
        stream = make(kernels.rotator_stream, band, channels)
    else:
        schedule = named(frames_per_call=1, estimator_delay=0)
        if kind in ("tracker", "denoiser"):
            method = tracker(draw, f, channels, channels, kind == "denoiser")
        elif kind == "effect":
            method = draw.call(kernels.Method, "pass_on", f.plan, channels, ())
        else:
            method = separator(draw, f, outputs[0], residual)
        if kind in ("effect", "separator") and not takes_frames:
            schedule = named(frames_per_call=draw.size(1, 4), estimator_delay=draw.size(0, 4))
        feed = schedule, named(takes_samples=not takes_frames)
        stream = make(kernels.method_stream, method, channels, feed)

    for _ in range(draw.randint(1, 5)):
        if draw.chance():
            draw.attempt(stream.set_control, draw.uniform(-7, 7))
        if draw.chance():
            draw.attempt(stream.restore, draw.call(stream.state), draw.size(0, 500))
        draw.attempt(stream.process, *arguments())
        if draw.chance(0.4):
            length = draw.choice([None, None, stream.taken() * f.hop, draw.size(0, 5000)])
            draw.attempt(stream.flush, estimator, length if takes_frames else None)
        if draw.chance(0.1):
            draw.call(stream.reset)
    assert draw.call(stream.taken) >= 0
    assert draw.call(stream.latency) >= 0


def stretching(draw):
    kernels, channels = _core.kernels[draw.real], draw.size(1, 3)
    if draw.chance(0.25):
        f = Framed(draw)
        times = draw.numpy.uniform(0, f.count, draw.size(1, 30))
        out = draw.frames((f.rows, f.bins, len(times)), draw.complex)
        return f.run("phase_vocoder", f.spectra(), times, out)
    hop = draw.choice([24, 48, 72])
    plan = draw.call(
        kernels.Framing, np.hanning(3 * hop), 3 * hop, hop, "constant", draw.chance(0.1)
    )
    ratios = 4 ** draw.numpy.uniform(-1, 1, draw.size(1, 20))
    settings = named(
        sample_rate=8000,
        rate=draw.choice([1.0, 0.25, 4.0, ratios[0]]),
        pitch=draw.choice([1.0, 0.25, 4.0, ratios[-1]]),
        positions=draw.choice([None, None, hop * (np.cumsum(ratios) - ratios[0])]),
        pitches=draw.choice([None, None, ratios]),
        controls_pitch=draw.chance(),
        preserve_formants=draw.chance(),
    )
    method = draw.call(kernels.Method, "stretch", plan, channels, settings)

    def samples():
        return draw.rows((channels, draw.size(0, 1000)), draw.real)

    if draw.chance():
        problem = draw.call(kernels.Problem, plan, samples(), [], list(samples()[:, None]))
        return draw.call(problem.process, method, [], [], None, draw.threads())
    feed = named(frames_per_call=1, estimator_delay=0, takes_samples=True)
    stream = kernels.method_stream(method, channels, feed, Ports(*[Unchecked("", (channels,))] * 3))
    for _ in range(draw.randint(1, 5)):
        draw.attempt(stream.set_control, draw.uniform(0, 5))
        draw.attempt(stream.length_from, draw.size(0, 1000))
        draw.attempt(stream.process, samples(), None, None)
        if draw.chance(0.4):
            draw.attempt(stream.flush, None, None)


CASES = [
    transforms,
    spectrograms,
    training,
    rotation,
    phase,
    repair,
    separation,
    denoising,
    nmf,
    streams,
    stretching,
    live_inversion,
]

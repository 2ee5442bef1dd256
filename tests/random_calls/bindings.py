"""Cases for the compiled modules, which get none of the checks that Python makes."""

import numpy as np

from phasefast import _core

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


def anisotropy(draw):
    return draw.choice([(0.0, 0.0), (0.7, -0.05), (0.886, 0.21)])


def online(draw, frames):
    return draw.size(0, min(frames - 1, 5)), draw.iterations(), draw.chance(), draw.chance()


def unwrapping(draw):
    return draw.iterations(), draw.randrange(3), draw.getrandbits(32)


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


def spectrograms(draw):
    f = Framed(draw)
    bands, bank = f.bins, None
    if draw.chance(0.7):
        bands = draw.size(1, 40)
        weights = draw.values((bands, f.bins), draw.real) * draw.mask(bands, f.bins)
        bank = draw.call(f.kernels.Filterbank, weights)
    settings = {"power": draw.choice([1.0, 2.0, 0.3]), "log_floor": draw.choice([0.0, 1e-5])}
    features = draw.call(f.kernels.Features, filterbank=bank, **settings)
    out = draw.frames((f.rows, bands, f.count), draw.real)
    if settings["log_floor"] or draw.chance():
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
    match draw.randrange(7):
        case 0:
            f.run("sinusoidal_frequencies", f.plan, draw.relaid(V), f.magnitudes())
        case 1:
            f.run("sinusoidal_phase", f.plan, draw.relaid(V), f.magnitudes(), draw.chance())
        case 2:
            f.run("sinusoidal_agreement", f.plan, draw.relaid(f.spectra()), np.zeros(f.rows))
        case 3:
            f.run("detect_onsets", draw.relaid(V), f.marks())
        case 4:
            f.run("pghi", f.plan, V, f.magnitudes())
        case method:
            start = f.magnitudes() if draw.chance() else None
            problem = f.plan, V, start, f.signals(), draw.iterations()
            if method == 5:
                f.run("descend", *problem, *descent(draw), draw.callback())
            else:
                f.run("admm", *problem, draw.randrange(3), draw.random(), draw.callback())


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

    plan = draw.call(
        f.kernels.Separation,
        f.plan,
        mixed(),
        each(given, sources - residual),
        residual,
        each(mixed),
    )
    draw.call(plan.scale_sums, draw.size(0, 40))
    onsets, n_iter, callback = each(f.marks) * draw.chance(), draw.iterations(), draw.callback()
    method, settings = draw.choice(
        [
            (plan.misi, lambda: (n_iter, draw.chance(), callback)),
            (plan.beta_misi, lambda: (n_iter, *descent(draw), callback)),
            (plan.online_misi, lambda: (*online(draw, f.count), callback)),
            (plan.wiener, tuple),
            (plan.anisotropic_wiener, lambda: (*anisotropy(draw), onsets)),
            (plan.consistent_wiener, lambda: (*anisotropy(draw), 9.0, n_iter, onsets, callback)),
            (
                plan.pu_iter,
                lambda: (*unwrapping(draw), onsets, each(f.magnitudes) * draw.chance(), callback),
            ),
        ]
    )
    draw.call(method, *settings(), draw.threads())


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
                f.run("nmf_anisotropic_step", *anisotropy(draw), *step)


def frame_method(draw, kernels):
    make, settings = draw.choice(
        [
            (kernels.own_output_method, ()),
            (kernels.wiener_method, ()),
            (kernels.anisotropic_wiener_method, anisotropy(draw)),
            (kernels.pu_iter_method, unwrapping(draw)),
            (kernels.online_misi_method, online(draw, 6)),
        ]
    )
    return draw.call(make, *settings)


def streams(draw):
    kind = draw.randrange(7)
    f = Framed(draw, "constant" if kind in (3, 6) else None)
    kernels, channels, residual = f.kernels, draw.randrange(3), draw.chance()
    leading, sources = (channels,) * (channels > 0), draw.size(2, 4) - residual
    common = channels, draw.choice([1e20, np.inf])
    given = draw.choice([draw.real, draw.complex])

    def block(*first, length=None):
        length = draw.size(0, 12 * f.hop) if length is None else length
        return draw.relaid(draw.values((*first, *leading, length), draw.real))

    def with_out(*first):
        samples = block()
        return samples, draw.choice([None, None, samples, block(*first, length=samples.shape[-1])])

    def frames(count, *first, dtype=draw.complex):
        return draw.frames((*first, *leading, f.bins, count), dtype)

    def estimator(mixture):
        answer = frames(mixture.shape[-1], sources, dtype=given)
        return draw.spoiled(answer, []) if draw.chance(0.02) else answer

    def conform(answer, is_complex):
        return answer

    def no_arguments():
        return ()

    rate = f.hop * draw.uniform(1, 100)

    # What `process` takes for a number of frames, and what `flush` takes.
    match kind:
        case 0:
            stream = draw.call(kernels.StftStream, f.plan, *common)
            process, flush = lambda _: [block()], no_arguments
        case 1 | 2:
            method = frame_method(draw, kernels) if kind == 2 else None
            stream = draw.call(kernels.SynthesisStream, f.plan, *common, sources, residual, method)
            process, flush = (
                lambda count: (frames(count), frames(count, sources, dtype=given)),
                lambda: [draw.choice([None, stream.taken() * f.hop, draw.size(0, 5000)])],
            )
        case 3:
            settings = frame_method(draw, kernels), draw.size(1, 4), draw.size(0, 4)
            stream = draw.call(
                kernels.SeparatorStream, f.plan, *common, sources, residual, *settings
            )
            process, flush = (
                lambda _: (*with_out(sources + residual), estimator, conform),
                lambda: (estimator, conform),
            )
        case 4:
            taps = draw.values((2 * draw.size(0, 1000) + 1,), "f8")
            stream = draw.call(kernels.RotatorStream, taps, *common, draw.size(1, 500))
            process, flush = lambda _: with_out(), no_arguments
        case 5:
            stream = draw.call(kernels.NoiseTracker, channels, f.bins, common[1], rate, f.hop)
            process, flush = lambda count: [frames(count)], None
        case 6:
            floor = draw.values((max(channels, 1), f.bins), draw.real) if draw.chance() else None
            settings = rate, draw.random(), draw.chance(), floor
            stream = draw.call(kernels.DenoiserStream, f.plan, *common, *settings)
            process, flush = lambda _: with_out(), no_arguments

    for _ in range(draw.randint(1, 5)):
        if kind == 4 and draw.chance():
            draw.attempt(stream.set_angle, draw.uniform(-7, 7))
        if kind == 5 and draw.chance():
            draw.attempt(stream.restore, draw.call(stream.state), draw.size(0, 500))
        draw.attempt(stream.process, *process(draw.size(0, 12)))
        if flush and draw.chance(0.4):
            draw.attempt(stream.flush, *flush())
        if draw.chance(0.1):
            draw.call(stream.reset)
    assert draw.call(stream.taken) >= 0
    assert kind not in (3, 4, 6) or draw.call(stream.latency) >= 0


CASES = [transforms, spectrograms, training, rotation, phase, repair, separation, nmf, streams]

from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ITERATIVE, TRANSFORM, noise, relative_error, voices

import phasefast as pf

each_method = pytest.mark.parametrize("method", pf.nmf.METHODS)

STEMS = voices(2, 0.5, "float64")
MIXTURE = STEMS.sum(0)

separate = partial(pf.nmf.separate, sample_rate=16000)


@cache
def model(beta=1, sources=2):
    options = {"n_components": 6, "n_iter": 60, "beta": beta, "rng": 0, "n_fft": 512}
    return pf.nmf.learn(STEMS[:sources], sample_rate=16000, **options)


def losses_of(*arguments, **options):
    losses = []
    sources = separate(*arguments, callback=lambda _, x: losses.append(x), **options)
    return np.array(losses), sources


def gain(sources):
    return (pf.metrics.si_sdr(STEMS, sources) - pf.metrics.si_sdr(STEMS, MIXTURE)).min()


@each_method
@pytest.mark.parametrize("beta", [2, 1, 0])
def test_two_voices_come_apart(method, beta, dtype):
    sources = separate(MIXTURE.astype(dtype), model(beta), method, n_iter=20)
    assert sources.dtype == dtype
    assert relative_error(sources.sum(0), MIXTURE) < TRANSFORM[dtype]
    assert gain(sources) > 6, "more than a quarter of the mixture's error is left"


@each_method
def test_a_source_with_no_example_is_the_residual(method):
    options = {"residual": True, "residual_components": 3, "rng": 0}
    assert gain(separate(MIXTURE, model(sources=1), method, **options)) > 4


@pytest.mark.parametrize("name", pf.nmf.PHASE_METHODS)
def test_two_stages_are_decompose_and_then_the_phase_method(name):
    W = np.hstack(model().dictionaries)
    _, H = pf.nmf.decompose(abs(pf.stft(MIXTURE, n_fft=512)), dictionary=W, fixed=True, n_iter=9)
    magnitudes = [W[:, :6] @ H[:6], W[:, 6:] @ H[6:]]
    for then in name, getattr(pf, name):
        sources = separate(MIXTURE, model(), "nmf", n_iter=9, then=then)
        assert relative_error(sources, getattr(pf, name)(MIXTURE, magnitudes)) < 1e-6


@given(
    options=st.one_of(
        st.fixed_dictionaries({"method": st.just("nmf"), "residual": st.booleans()}),
        st.fixed_dictionaries({"method": st.just("complex"), "sigma": st.floats(0, 10)}),
        st.fixed_dictionaries(
            {"method": st.just("complex-is"), "kappa": st.floats(0, 20), "tau": st.floats(0, 10)}
        ),
    ),
    beta=st.sampled_from([0, 1, 2]),
    start=st.integers(0, 6000),
    length=st.integers(1, 1500),
)
def test_no_cost_ever_rises(options, beta, start, length):
    mixture = MIXTURE[start : start + length] + 0.01 * noise(length)
    losses, sources = losses_of(mixture, model(beta), n_iter=12, rng=0, **options)
    assert len(losses) == 12
    assert (np.diff(losses) < 1e-11).all()
    assert relative_error(sources.sum(0), mixture) < 1e-13


def test_complex_isnmf_with_kappa_zero_is_isnmf():
    """Against the EM algorithm for ISNMF and a Wiener filter, written out."""
    X = pf.stft(MIXTURE + 0.05 * noise(len(MIXTURE)), n_fft=512)
    W = np.array(model(0).dictionaries) ** 2 + 1e-4
    floored = pf.nmf.Model(np.sqrt(W), sample_rate=16000, beta=0)
    options = {"beta": 0, "dictionary": np.hstack(W), "fixed": True, "n_iter": 50}
    H = pf.nmf.decompose(abs(X) ** 2, **options)[1].reshape(2, 6, -1)
    divergences = []
    for _ in range(10):
        v = W @ H
        share, ratio = v / v.sum(0), abs(X) ** 2 / v.sum(0)
        divergences.append((ratio - np.log(ratio) - 1).mean())
        power = abs(share * X) ** 2 + (1 - share) * v
        H *= np.sqrt((W.swapaxes(1, 2) @ (power / v**2)) / (W.swapaxes(1, 2) @ (1 / v)))
    losses, sources = losses_of(X, floored, "complex-is", kappa=0, tau=0, n_iter=10)
    assert relative_error(sources, W @ H / (W @ H).sum(0) * X) < 1e-7
    assert np.ptp(losses - divergences) < 1e-7
    with_tau = separate(X, floored, "complex-is", kappa=0, n_iter=10)
    assert relative_error(with_tau, sources) < 1e-12


@each_method
@pytest.mark.parametrize("level", [1e-25, 1e-12, 1e12, 1e25])
def test_any_level_gives_the_same_to_scale(method, dtype, level):
    run = partial(separate, model=model(), method=method, n_iter=5)
    mixture = (MIXTURE[:2000] + 0.01 * noise(2000)).astype(dtype)
    error = relative_error(run(mixture * dtype.type(level)) / level, run(mixture))
    assert error < ITERATIVE[dtype]


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in pf.nmf.METHODS),
        {"method": "complex", "sigma": 1e6},
        {"method": "complex-is", "kappa": 100, "tau": 1e6},
    ],
    ids=str,
)
@pytest.mark.parametrize("beta", [2, 1, 0])
def test_silence_and_zeros_give_finite_sources_that_sum_to_the_mixture(options, beta, dtype):
    first, second = (dictionary.copy() for dictionary in model(beta).dictionaries)
    first[:, 2] = first[10:20] = second[10:20] = 0  # a column, and bins that nothing explains
    holed = pf.nmf.Model([first, second, 0 * first], sample_rate=16000, beta=beta)
    mixture = np.zeros((2, 6000), dtype)
    mixture[0, :1500], mixture[0, 4500:] = MIXTURE[:1500], 1e-38 * MIXTURE[:1500]
    losses, sources = losses_of(mixture, holed, n_iter=10, **options)
    assert np.isfinite(losses).all()
    assert relative_error(sources.sum(0), mixture) < TRANSFORM[dtype]
    assert not sources[:, 1].any()
    assert not sources[:, 0, 2100:3900].any()


@each_method
def test_a_silent_example_gives_a_silent_source(method):
    silent = pf.nmf.learn([STEMS[0], np.zeros(99)], sample_rate=16000, n_iter=5, n_fft=512, rng=0)
    assert not separate(STEMS[0], silent, method, n_iter=3)[1].any()


@each_method
def test_channels_are_independent_and_an_stft_gives_stfts(method):
    run = partial(separate, model=model(), method=method, n_iter=3)
    # An STFT stands for the longest signal that has its frames.
    stereo = np.array([MIXTURE[:2047], 100 * STEMS[0, :2047]])
    assert relative_error(run(stereo)[:, 0], run(stereo[0])) < 1e-12
    assert run(stereo[:0]).shape == (2, 0, 2047)
    X = np.ascontiguousarray(pf.stft(stereo, n_fft=512))
    spectra = run(X)
    assert relative_error(spectra.sum(0), X) < 1e-13
    assert relative_error(pf.istft(spectra, length=2047), run(stereo)) < 1e-6


@pytest.mark.parametrize("method", ["complex", "complex-is"])
def test_neither_threads_nor_a_callback_change_the_result(method):
    arguments = np.tile(MIXTURE, 35).astype("f"), model(), method  # several blocks of frames
    pf.set_num_threads(3)
    threaded = separate(*arguments, n_iter=3)
    pf.set_num_threads(1)
    assert np.array_equal(threaded, separate(*arguments, n_iter=3))
    losses, measured = losses_of(*arguments, n_iter=3)
    assert (np.diff(losses) < 0).all()
    assert relative_error(measured, threaded) < 1e-4


@pytest.mark.parametrize("beta", [2, 1, 0])
@pytest.mark.parametrize("frames_per_call", [1, 3])
def test_a_stream_gives_the_offline_result(beta, frames_per_call):
    stereo = np.array([MIXTURE[:3000], STEMS[0, :3000]]) + 0.01 * noise(2, 3000)
    options = {"channels": 2, "frames_per_call": frames_per_call, **model(beta).framing}
    stream = pf.stream.Separator(model(beta).estimator(sample_rate=16000, n_iter=10), 2, **options)
    blocks = [stream.process(block) for block in np.array_split(stereo, 17, axis=-1)]
    live = np.concatenate([*blocks, stream.flush()], axis=-1)[..., stream.latency :]
    offline = separate(stereo, model(beta), "nmf", n_iter=10, then="online_misi")
    assert relative_error(live, offline) < 1e-3


def test_a_stream_with_another_framing_or_rate_is_refused():
    with pytest.raises(ValueError, match=r"learned with n_fft=512; frame with \*\*model.framing"):
        pf.stream.Separator(model().estimator(sample_rate=16000), 2, n_fft=256).process(MIXTURE)
    with pytest.raises(ValueError, match="learned at 16000 Hz"):
        model().estimator(sample_rate=48000)


@pytest.mark.parametrize("rate", [{}, {"sample_rate": None}], ids=str)
def test_the_rate_is_required(rate):
    with pytest.raises(TypeError, match="sample_rate"):
        pf.nmf.separate(MIXTURE, model(), **rate)
    with pytest.raises(TypeError, match="sample_rate"):
        model().estimator(**rate)


def test_the_models_own_rate_and_framing_may_be_repeated():
    options = {"sample_rate": 16000.0, "n_fft": 512, "hop_length": 128, "window": "hann"}
    expected = separate(MIXTURE, model(), n_iter=1)
    for given_again in options, model().framing:
        assert np.array_equal(separate(MIXTURE, model(), n_iter=1, **given_again), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_rate": 44100}, "sample_rate is 44100, but the model was learned at 16000 Hz"),
        ({"n_fft": 1024}, "n_fft is 1024, but the model was learned with 512"),
        ({"hop_length": 64}, "hop_length is 64, but the model was learned with 128"),
        ({"window": "hamming"}, "window is not the one"),
        ({"pad_mode": "reflect"}, "pad_mode is 'reflect'"),
        ({"hop": 64}, "unexpected keyword argument 'hop'"),
        ({"mixture": pf.stft(MIXTURE, n_fft=256)}, "learned with n_fft=512"),
        ({"mixture": pf.stft(MIXTURE, n_fft=512).T}, "transposed"),
        ({"mixture": STEMS.T}, "transpose"),
        ({"mixture": MIXTURE * np.nan}, "mixture must be finite"),
        ({"model": "model.npz"}, "pf.nmf.load"),
        ({"method": "is"}, "use one of 'nmf', 'complex', 'complex-is'"),
        ({"method": "nmf", "then": "best"}, "then is 'best'; use one of 'wiener'"),
        ({"method": "nmf", "kappa": 1}, "kappa is for method='complex-is'"),
        ({"method": "complex", "sigma": -1}, "sigma must be at least 0"),
        ({"model": pf.nmf.Model([np.ones((5, 1))], sample_rate=16000)}, "residual=True"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        separate(**{"mixture": MIXTURE, "model": model(), **options})

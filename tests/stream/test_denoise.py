import functools

import numpy as np
import pytest
import scipy.signal
from blocks import block_sizes, cut, run
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ITERATIVE, noise, peak_megabytes, relative_error, voices

import phasefast as pf

RATE = 16000
TIME = np.arange(6 * RATE) / RATE


@functools.cache
def speech():
    """Six seconds at unit level: a voice from the first sample, which pauses once a second."""
    x = voices(1, 6.2)[0, -len(TIME) :] * np.clip(3 * np.cos(2 * np.pi * TIME) + 2, 0, 1)
    return x / x.std()


def decibels(a, b):
    return 10 * np.log10(np.sum(np.square(a)) / np.sum(np.square(b)))


def live(x, rate=RATE, **options):
    return np.concatenate([*pf.stream.Denoiser(rate, **options).process_all([x])], axis=-1)


def wave(hertz, seconds, rate=RATE, step=1):
    """A sawtooth, or with a step of 2 a square."""
    phase = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate
    return sum(np.sin(k * phase) / k for k in range(1, min(int(rate / 2 / hertz), 40), step))


def unit(x):
    return x / np.sqrt(np.mean(x**2))


both = pytest.mark.parametrize("denoise", [pf.denoise, live])

NOISES = {
    "hiss": lambda hiss: hiss,
    "rumble": lambda hiss: scipy.signal.lfilter([1], [1, -0.99], hiss),
    "swelling": lambda hiss: hiss * (1 + 0.3 * np.sin(2 * TIME)),
    "hum": lambda hiss: wave(50, 6, step=2) + 0.1 * hiss,
    "whine": lambda hiss: np.sin(2 * np.pi * 1230 * TIME) + 0.2 * hiss,
}

CLEAN = {
    "speech": speech,
    "a word": lambda: speech()[:4000],
    "a hissing word": lambda: np.r_[noise(3000) * np.hanning(3000), speech()[:3000]],
    "singing": lambda: voices(1, 4)[0],
    "a choir": lambda: voices(5, 4).sum(0),
    "a sine": lambda: np.sin(TIME * 6000),
    "a held sawtooth": lambda: wave(440, 4),
    "a held bass": lambda: wave(55, 4),
    "a struck and held note": lambda: wave(220, 6) * (0.2 + np.exp(-5 * TIME)),
    "a bass line": lambda: np.concatenate([wave(f, 0.25, step=2) for f in [41, 62, 55, 82] * 4]),
    "drums": lambda: noise(len(TIME)) * np.exp(-25 * (TIME % 0.4)),
}


@pytest.mark.parametrize("sample", [False, True])
def test_agrees_with_the_reference(isa, dtype, sample):
    background = 0.2 * unit(NOISES["hum"](noise(len(TIME))))
    x = np.array([speech() + background, (speech() + 0.1 * noise(len(TIME))) * (TIME % 4 > 0.5)])
    options = {"limit_db": 20, "noise": background[:5000] if sample else None}
    actual, expected = (m.denoise(x.astype(dtype), RATE, **options) for m in (pf, pf.reference))
    assert actual.dtype == dtype
    assert relative_error(actual - x, expected - x) < ITERATIVE[dtype]


@settings(max_examples=15)
@given(st.sampled_from([1, 50, 1000, 8000, 11025]), st.integers(0, 5000), st.integers(0, 99))
def test_agrees_with_the_reference_at_any_rate_and_length(rate, length, seed):
    x = noise(length, seed=seed)
    assert relative_error(pf.denoise(x, rate), pf.reference.denoise(x, rate)) < 1e-9


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize(("snr", "least_gain"), [(5, 5), (15, 3), (30, 0)])
def test_speech_from_the_first_sample_is_improved(kind, snr, least_gain):
    x = speech() + unit(NOISES[kind](noise(len(TIME)))) * 10 ** (-snr / 20)
    assert decibels(x - speech(), pf.denoise(x, RATE) - speech()) > least_gain
    assert decibels(x - speech(), live(x) - speech()) > least_gain / 4


def test_intelligibility_rises():
    stoi = pytest.importorskip("pystoi").stoi
    x = speech() + 0.56 * noise(len(TIME))
    assert stoi(speech(), pf.denoise(x, RATE), RATE) > stoi(speech(), x, RATE)


@both
@pytest.mark.parametrize("kind", CLEAN)
def test_clean_sound_comes_back(denoise, kind):
    x = CLEAN[kind]()
    assert relative_error(denoise(x, RATE), x) < 10 ** (-25 / 20)


@both
@pytest.mark.parametrize("rate", [8000, 11025, 44100, 192000])
def test_noise_goes_and_a_note_stays_at_any_rate(denoise, rate):
    hiss, note = noise(4 * rate, dtype="float32"), wave(110, 0.1, rate)
    assert decibels(hiss[-rate:], denoise(hiss, rate)[-rate:]) > 10
    note = np.tile(note, 30)
    assert relative_error(denoise(note, rate), note) < 0.01


@both
def test_silence_stays(denoise):
    np.testing.assert_array_equal(denoise(np.zeros(4 * RATE), RATE), 0)


STARTS = {
    "fade": np.minimum(TIME / 0.5, 1),
    "dither": np.where(TIME < 0.5, 1e-4, 1),
    "silence": TIME >= 0.5,
    "mute": (TIME < 0.2) | (TIME >= 0.5),
}


@pytest.mark.parametrize("start", STARTS)
def test_noise_that_starts_goes_as_if_it_had_always_been_there(start):
    hiss, second = noise(len(TIME)), slice(RATE // 2, 3 * RATE // 2)
    always = pf.denoise(np.r_[noise(len(TIME), seed=1), hiss], RATE)[len(TIME) :][second]
    assert decibels(hiss[second], always) > 11
    assert decibels(pf.denoise(hiss * STARTS[start], RATE)[second], always) < 0.5


@pytest.mark.parametrize("start", STARTS)
def test_a_live_stream_converges_a_second_after_the_noise_starts(start):
    x, then = noise(len(TIME)) * STARTS[start], slice(3 * RATE // 2, 2 * RATE)
    assert decibels(x[then], live(x)[then]) > 9


@both
def test_frequent_mutes_do_not_hide_the_noise(denoise):
    x = noise(len(TIME)) * (TIME % 1.5 < 1.3)
    assert decibels(x[3 * RATE :], denoise(x, RATE)[3 * RATE :]) > 8


@both
def test_hum_stays_down_when_the_speech_ends(denoise):
    x = np.r_[speech(), 0 * TIME] + 0.1 * wave(60, 12)
    assert decibels(x[-RATE:], denoise(x, RATE)[-RATE:]) > 12


@pytest.mark.parametrize("limit", [0, 3, 9])
def test_the_limit_holds(limit):
    x = noise(4 * RATE)
    assert limit - 1 < decibels(x, pf.denoise(x, RATE, limit_db=limit)) < limit + 1e-9


@both
def test_a_sample_of_the_noise_works_at_once_and_even_on_a_note(denoise):
    tone, x = wave(300, 1), speech()[:RATE]
    sample = np.r_[np.zeros(4 * RATE), tone]  # its silence does not count
    assert decibels(tone, denoise(tone, RATE, noise=sample)) > 12
    assert decibels(tone / 5, denoise(x + tone / 5, RATE, noise=sample / 5) - x) > 3
    assert relative_error(denoise(tone, RATE, noise=0 * tone), tone) < 1e-9


def test_each_channel_has_its_own_sample():
    x, samples = noise(2, RATE), noise(2, RATE, seed=1) * [[1], [0]]
    cleaned = pf.denoise([x, x, x], RATE, noise=samples)
    assert decibels(x[0], cleaned[2, 0]) > 10
    assert relative_error(cleaned[2, 1], x[1]) < 1e-9
    np.testing.assert_array_equal(live(x, noise=samples, channels=2, look_ahead=True), cleaned[0])


@both
@pytest.mark.parametrize("scale", [2.0**-80, 2.0**100])
@pytest.mark.parametrize("sample", [False, True])
def test_any_level(isa, denoise, scale, sample):
    hum = np.float32(0.2 * NOISES["hum"](noise(len(TIME))))
    x = np.float32(speech()) + hum
    plain, scaled = (denoise(x * c, RATE, noise=hum * c if sample else None) for c in (1, scale))
    assert relative_error(scaled / scale, plain) < 1e-6


@settings(max_examples=15)
@given(block_sizes, st.booleans())
def test_however_the_signal_is_cut(isa, dtype, sizes, look_ahead):
    x = noise(2, 4000, dtype=dtype)
    stream = pf.stream.Denoiser(1000, look_ahead=look_ahead, channels=2)
    expected = pf.denoise(x, 1000) if look_ahead else [live(row, 1000) for row in x]
    np.testing.assert_array_equal(run(stream, sizes, x)[:, stream.latency :], expected)
    stream.process(x)  # `process_all` starts afresh
    parts = stream.process_all(block for (block,) in cut(sizes, x))
    np.testing.assert_array_equal(np.concatenate([*parts], axis=-1), expected, strict=True)


def test_a_live_stream_is_a_separator_behind_a_noise_tracker():
    x = speech() + 0.3 * noise(len(TIME))
    separator = pf.stream.Separator(pf.stream.NoiseTracker(), 2, method=None, n_fft=512)
    assert (
        relative_error(pf.stream.Denoiser(RATE, limit_db=200).process(x), separator.process(x)[0])
        < 1e-9
    )


def test_in_place_and_past_a_call_that_fails():
    x = noise(3 * RATE, 2).T
    stream = pf.stream.Denoiser(RATE, channels=2)
    expected = run(stream, [300], x)[:, : x.shape[1]]
    for (block,) in cut([1000], x):
        with pytest.raises(ValueError, match="finite"):
            stream.process(np.c_[block, [0, np.nan]])
        assert stream.process(block, out=block) is block
    np.testing.assert_array_equal(x, expected)


def test_threads_make_no_difference(monkeypatch):
    x = noise(3, 5 * RATE, dtype="float32")
    expected = [pf.denoise(row, RATE) for row in x]
    monkeypatch.setattr("phasefast._denoise.get_num_threads", lambda: 3)
    np.testing.assert_array_equal(pf.denoise(x, RATE), expected)


def test_looking_ahead_takes_constant_memory():
    setup = """
        stream = pf.stream.Denoiser(16000, look_ahead=True)
        second = np.random.default_rng(0).standard_normal(16000, "float32")
    """
    assert peak_megabytes(setup, "for _ in stream.process_all([second] * 600): pass") < 4


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sample_rate": 0}, ValueError, "sample_rate must be at least 1"),
        ({"limit_db": -12}, ValueError, "limit_db must be at least 0"),
        ({"limit_db": None}, TypeError, "limit_db must be a real number"),
        ({"noise": np.ones(100)}, ValueError, "noise has 100 samples, but needs at least"),
        ({"noise": np.full(2000, np.nan)}, ValueError, "noise must be finite"),
        ({"noise": np.ones((3, 2000))}, ValueError, r"noise has the leading axes \(3,\)"),
        ({"noise": np.ones((2000, 2))}, ValueError, "noise has shape .* transpose it"),
        ({"noise": np.ones(2000, "int16")}, TypeError, "noise holds int16"),
    ],
)
def test_bad_arguments_are_explained(options, error, message):
    options = {"sample_rate": RATE} | options
    with pytest.raises(error, match=message):
        pf.denoise(np.ones((2, 100)), **options)
    with pytest.raises(error, match=message):
        pf.stream.Denoiser(channels=2, **options)

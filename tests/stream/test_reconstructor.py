import numpy as np
import pytest
from blocks import block_sizes, run
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf
from phasefast.metrics import spectral_convergence
from phasefast.stream import Reconstructor

#: With no two bins alike, whose equal magnitudes would leave PGHI's order to rounding.
BANK = np.random.default_rng(0).random((7, 17)) ** 4
KINDS = [{}, {"filterbank": BANK}, {"filterbank": BANK, "power": 2}]


def features(x, kind, **framing):
    return pf.spectrogram(x, **{"power": 1, "n_fft": 32} | kind | framing)


@settings(max_examples=12)
@given(
    kind=st.sampled_from(KINDS),
    lookahead=st.sampled_from([0, 1, 3, 9]),
    n_iter=st.integers(0, 3),
    framing=st.sampled_from(
        [{}, {"hop_length": 13}, {"win_length": 25}, {"center": False}, {"center": "same"}]
    ),
)
def test_agrees_with_the_reference(isa, dtype, kind, lookahead, n_iter, framing):
    V = features(noise(2, 67, dtype=dtype), kind, **framing)
    options = {"lookahead": lookahead, "n_iter": n_iter, "n_fft": 32} | kind | framing
    actual, expected = (
        run(make(channels=2, dtype=dtype, **options), [3], V, length=67)
        for make in (Reconstructor, pf.reference.Reconstructor)
    )
    assert relative_error(actual, expected) < ITERATIVE[dtype]


@settings(max_examples=15)
@given(kind=st.sampled_from(KINDS), sizes=block_sizes, lookahead=st.integers(0, 4))
def test_blocks_channels_and_earlier_signals_make_no_difference(kind, sizes, lookahead):
    V = features(noise(2, 500, dtype="float32"), kind)
    options = {"n_fft": 32, "lookahead": lookahead} | kind
    stream = Reconstructor(channels=2, **options)
    stream.process(V[..., 7:18])
    stream.reset()
    for _ in range(2):
        np.testing.assert_array_equal(
            run(stream, sizes, V)[1], run(Reconstructor(**options), [10**6], V[1])
        )


@pytest.mark.parametrize("lookahead", [0, 3])
def test_samples_come_lookahead_frames_later_than_from_the_inverse_stft(lookahead):
    V = features(noise(400), {})
    live = Reconstructor(n_fft=32, lookahead=lookahead).process(V[:, : 20 + lookahead])
    assert len(live) == len(pf.stream.ISTFT(n_fft=32).process(V[:, :20])) > 0


def test_three_frames_of_lookahead_beat_offline_griffin_lim(isa):
    V = np.abs(pf.stft(voices(), n_fft=512))
    none, three = (
        spectral_convergence(V, run(Reconstructor(n_fft=512, channels=2, lookahead=K), [1], V))
        for K in (0, 3)
    )
    assert np.all(three < spectral_convergence(V, pf.griffinlim(V, rng=0)) - 3)
    assert np.all(three < none)


@pytest.mark.parametrize("power", [1, 2])
def test_a_live_mel_beats_the_offline_pseudo_inverse(power):
    bank = pf.mel_filterbank(sr=16000, n_fft=512, n_mels=64)
    options = {"filterbank": bank, "power": power, "n_fft": 512}
    M = pf.spectrogram(voices(1)[0], **options)
    usual = pf.griffinlim(np.maximum(np.linalg.pinv(bank) @ M, 0) ** (1 / power), rng=0)
    live, offline = (
        relative_error(pf.spectrogram(y, **options) ** (1 / power), M ** (1 / power))
        for y in (run(Reconstructor(filterbank=bank, power=power), [1], M), usual)
    )
    assert live < offline / 2


@pytest.mark.parametrize("kind", KINDS, ids=len)
def test_many_iterations_on_what_no_signal_has_stay_bounded(kind, rng):
    V = features(noise(400), kind)
    V *= rng.random(V.shape) < 0.3
    assert 0.1 < np.abs(run(Reconstructor(n_fft=32, n_iter=300, **kind), [5], V)).max() < 15


@pytest.mark.parametrize(
    ("frames", "error", "message"),
    [
        (-np.ones((17, 2), "float32"), ValueError, r"looks logarithmic.*np\.exp\(magnitudes\)"),
        (np.ones((7, 2)), ValueError, "a mel spectrogram needs its own filterbank="),
        (np.ones((2, 17)), ValueError, "looks transposed"),
        (np.ones(17), ValueError, r"must be \(17, frames\)"),
        (np.ones((17, 2), "complex64"), TypeError, r"take np\.abs\(magnitudes\)"),
    ],
)
def test_a_refused_block_leaves_the_stream_as_it_was(frames, error, message):
    V, stream = features(noise(200), {}), Reconstructor(n_fft=32)
    first = stream.process(V[:, :9])
    with pytest.raises(error, match=message):
        stream.process(frames)
    np.testing.assert_array_equal(np.r_[first, run(stream, [9], V[:, 9:])], run(stream, [9], V))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lookahead": 1025}, ValueError, "lookahead must be at most 1024"),
        ({"power": 2}, ValueError, "power=2 needs a filterbank"),
        ({"filterbank": BANK, "n_fft": 64}, ValueError, r"must be \(bands, 33\)"),
        ({"n_fft": 2**20, "lookahead": 1024, "channels": 4096}, MemoryError, "would take"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        Reconstructor(**options)

"""An hour of audio, and more than 2**31 values. `--large` runs these, in 10 GB of memory."""

import numpy as np
import pytest
from calls import CALLS, N_FFT, STREAMS
from support import ITERATIVE, noise, relative_error

import phasefast as pf

PAST_32_BITS = 2**31 + 2**20


@pytest.fixture(autouse=True)
def _on_request(request):
    if not request.config.getoption("large"):
        pytest.skip("needs --large")


#: In these, a part of the result depends on the whole signal, on chance, or on all earlier phases.
NOT_LOCAL = {
    *("min_peak_angle", "griffinlim", "reconstruct", "reconstruct-admm", "sinusoidal_phase"),
    *("nmf.decompose", "nmf.separate-complex", "nmf.separate-complex-is"),
}


@pytest.mark.parametrize("name", CALLS | STREAMS)
def test_an_hour_ends_as_it_starts(name):
    """At 8 kHz in all, of one period over and over."""
    call, period = (CALLS | STREAMS)[name], 4000 // N_FFT * N_FFT
    periods, channels = 3600 * 8000 // period, 2 if name in STREAMS else 1
    stems = np.tile(noise(1, channels, period, dtype="float32"), periods // channels)
    result = call.run(call.prepare(stems))
    assert np.isfinite(result).all()
    if name not in NOT_LOCAL:
        step = round(result.shape[-1] / (periods // channels))
        early, late = (result[..., i * step :][..., :step] for i in (50, periods // channels - 9))
        assert relative_error(late, early) < ITERATIVE[stems.dtype]


def test_the_stft_of_more_samples_than_32_bits_count():
    y, framing = np.zeros(PAST_32_BITS, "float32"), {"n_fft": 64, "hop_length": 2**16}
    y[-(2**18) :] = tail = noise(2**18, dtype="float32")
    np.testing.assert_array_equal(pf.stft(y, **framing)[:, -4:], pf.stft(tail, **framing)[:, -4:])
    y[-1000] = np.nan
    with pytest.raises(ValueError, match=rf"y\[{PAST_32_BITS - 1000}\] is nan"):
        pf.stft(y, **framing)


def test_an_stft_of_more_values_than_32_bits_count():
    y = np.zeros(PAST_32_BITS // 4, "float32")  # each sample is in four frames
    y[-8192:] = tail = noise(8192, dtype="float32")
    S = pf.stft(y)
    assert 2 * S.size > 2**31
    np.testing.assert_array_equal(S[:, -8:], pf.stft(tail)[:, -8:])


def test_an_inverse_of_more_samples_than_32_bits_count():
    frame = pf.stft(noise(1024, dtype="float32"), n_fft=1024, center=False)
    long, short = (
        pf.istft(np.broadcast_to(frame, (513, frames)), hop_length=512)
        for frames in (PAST_32_BITS // 512 + 1, 100)
    )
    assert len(long) == PAST_32_BITS
    np.testing.assert_array_equal(long[-9999:], short[-9999:])


def test_a_rotation_of_more_samples_than_32_bits_count():
    x = noise(4096, dtype="float32")
    rotated = pf.rotate(np.broadcast_to(x, (PAST_32_BITS // 4096, 4096)), 1)
    np.testing.assert_array_equal(rotated[-1], pf.rotate(x, 1))


def test_sources_of_more_samples_than_32_bits_count():
    stems, rows = noise(2, 4096, dtype="float32"), PAST_32_BITS // 8192
    framing = {"n_fft": 1024, "hop_length": 1024, "window": "boxcar"}
    x, V = stems.sum(0), np.zeros((2, rows, 5, 513), "float32").swapaxes(-1, -2)
    V[:, -1] = np.abs(pf.stft(stems, **framing))
    sources = pf.wiener(np.broadcast_to(x, (rows, 4096)), V, **framing)
    np.testing.assert_array_equal(sources[:, -1], pf.wiener(x, V[:, -1], **framing))


def test_a_stream_of_more_samples_than_32_bits_count():
    block, framing = noise(2**20, dtype="float32"), {"n_fft": 1024, "hop_length": 512}
    analysis, synthesis = pf.stream.STFT(**framing), pf.stream.ISTFT(**framing)
    for i in range(PAST_32_BITS // len(block) + 1):
        samples = synthesis.process(analysis.process(block))
        if i == 1:
            early = samples
    np.testing.assert_array_equal(samples, early)


def test_the_largest_n_fft():
    y = noise(2**24, dtype="float32")
    assert relative_error(pf.istft(pf.stft(y, n_fft=2**24)), y) < 1e-6

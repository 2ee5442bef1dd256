"""Time stretching and pitch shifting, beside Signalsmith Stretch and librosa."""

import pytest
import stretchers
from grid import noise
from peers import installed

import phasefast as pf

#: Channels, sample rate and seconds.
SIGNALS = [(1, 16_000, 1), (1, 44_100, 3.8), (2, 48_000, 10)]


@pytest.mark.parametrize("contender", ["phasefast", "Signalsmith", "librosa"])
@pytest.mark.parametrize("signal", SIGNALS, ids=str)
@pytest.mark.parametrize(("rate", "n_steps"), [(0.8, 0), (1, 3)])
def test_stretch(smoke, race, rate, n_steps, signal, contender, dtype):
    module, call = stretchers.ALL[contender]
    installed(module)
    channels, sr, seconds = signal
    x = noise(channels, round(sr * (0.2 if smoke else seconds)), dtype=dtype) / 10
    case = f"{channels} x {seconds} s at {sr} Hz"
    race("pitch_shift" if n_steps else "time_stretch", case, lambda: call(x, sr, rate, n_steps))


@pytest.mark.parametrize("contender", ["phasefast", "librosa"])
@pytest.mark.parametrize("frames", [40, 4000])
def test_phase_vocoder(smoke, race, frames, contender, dtype):
    D = pf.stft(noise(512 * (4 if smoke else frames), dtype=dtype))
    vocoder = installed(contender).phase_vocoder
    race("phase_vocoder", f"{frames} frames", lambda: vocoder(D, rate=0.8))

"""The stated limits hold, and what is past them or cannot fit is refused before it takes memory."""

import re
from pathlib import Path

import numpy as np
import pytest
from blocks import by_band, run
from support import PEAK_MEMORY, glibc_only, noise, relative_error, run_python

import phasefast as pf
from phasefast._runtime import limits

SETUP = """
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    from phasefast.stream import *
    def repeated(*shape):
        return np.broadcast_to(np.float32(1), shape)
    x, V = repeated(100), repeated(2, 9, 26)
    V_long = np.broadcast_to(np.ones((1025, 1), 'f4'), (256, 1025, 2049))
"""

PAST_A_LIMIT = {
    "pf.stft(x, n_fft=2**24 + 1)": "n_fft must be at most 16777216",
    "pf.istft(repeated(2**23 + 2, 1))": "n_fft must be at most 16777216",
    "STFT(n_fft=2**24 + 1)": "n_fft must be at most 16777216",
    "pf.online_misi(x, V, lookahead=1025)": "lookahead must be at most 1024",
    "OnlineMISI(2, lookahead=1025)": "lookahead must be at most 1024",
    "Separator(abs, 2, lookahead=1025)": "lookahead must be at most 1024",
    "pf.misi(x, repeated(10**12, 9, 26))": "sources, but must hold at most 256",
    "pf.wiener(x, [V[0]] * 257)": "257 sources, but must hold at most 256",
    "pf.nmf.learn([x] * 257, sample_rate=8000)": "257 sources, but must hold at most 256",
    "pf.nmf.Model([V[0]] * 257, sample_rate=8000)": "257 sources, but must hold at most 256",
    "OnlineMISI(257)": "n_sources must be at most 256",
    "Separator(abs, 257)": "n_sources must be at most 256",
    "ISTFT(channels=4097)": "channels must be at most 4096",
    "Rotator(1, 8000, channels=4097)": "channels must be at most 4096",
    "Separator(abs, 2, frames_per_call=4097)": "frames_per_call must be at most 4096",
    "Separator(abs, 2, estimator_delay=4097)": "estimator_delay must be at most 4096",
}

#: Each setting is within its limit.
TOO_LARGE = [
    "pf.stft(repeated(10**7), n_fft=2**20, hop_length=1)",
    "pf.rotate(repeated(2**50), 1)",
    "pf.misi(repeated(2**22), repeated(256, 1025, 8193))",
    "pf.online_misi(repeated(2**20), V_long, lookahead=1024)",
    "OnlineMISI(256, lookahead=1024, channels=4096)",
    "OnlineMISI(256, lookahead=1024)",
    "Separator(abs, 256, channels=4096, n_fft=16)",
    "Separator(abs, 2, channels=4096, estimator_delay=4096, method='wiener')",
    "STFT(n_fft=2**20, channels=4096)",
    "ISTFT(n_fft=2**16, channels=4096)",
    "Rotator(1, 48000, low_hz=0.5, channels=4096)",
]


@glibc_only
def test_refusals_come_before_the_memory_is_taken():
    expected = {code: f"ValueError.*{message}" for code, message in PAST_A_LIMIT.items()}
    expected |= dict.fromkeys(TOO_LARGE, r"MemoryError.*would take .* GiB.*at most [0-4]")
    printed = run_python(
        f"""{SETUP}
    {PEAK_MEMORY}
    for code in {list(expected)!r}:
        outcome = "no error"
        with peak_memory() as peak:
            try:
                eval(code)
            except (ValueError, MemoryError) as error:
                outcome = repr(error)
        print(peak.bytes >> 20, outcome)
    """,
        OPENBLAS_NUM_THREADS="1",
    )
    for (code, pattern), line in zip(expected.items(), printed.splitlines(), strict=True):
        megabytes, error = line.split(maxsplit=1)
        assert re.match(pattern, error), code
        assert int(megabytes) < 64, code


@pytest.mark.parametrize("length", [2**50, 2**61, 2**62])
@pytest.mark.parametrize(
    "call",
    [
        lambda n: pf.istft(np.ones((9, 1)), length=n),
        lambda n: pf.griffinlim(np.ones((9, 1)), length=n),
        lambda n: pf.reconstruct(np.ones((9, 1)), length=n),
        lambda n: pf.hilbert([1.0], N=n),
        lambda n: pf.stream.ISTFT().flush(n),
        lambda n: pf.stream.OnlineMISI(2).flush(n),
    ],
)
def test_an_absurd_length_raises_memory_error(call, length):
    with pytest.raises(MemoryError):
        call(length)


@pytest.mark.parametrize(
    ("sources", "options"),
    [
        (limits.MAX_SOURCES, {}),
        (2, {"lookahead": limits.MAX_LOOKAHEAD}),
        (2, {"channels": limits.MAX_CHANNELS}),
    ],
)
def test_each_limit_can_be_reached(sources, options):
    x = noise(options.get("channels", 1), 20)
    settings = {"n_fft": 8, "n_iter": 1, "lookahead": options.get("lookahead", 1)}

    def estimator(X):
        return np.tile(by_band(X), (sources // 2, 1, 1, 1))

    stream = pf.stream.Separator(estimator, sources, channels=len(x), **settings)
    offline = pf.online_misi(x, estimator(pf.stft(x, n_fft=8)), **settings)
    assert relative_error(run(stream, [20], x)[..., stream.latency :], offline) < 1e-9


def test_the_manual_states_the_limits():
    manual = (Path(__file__).parents[2] / "docs/conventions.md").read_text()
    settings = {
        "`lookahead`": limits.MAX_LOOKAHEAD,
        "Sources": limits.MAX_SOURCES,
        "`channels`": limits.MAX_CHANNELS,
        "`estimator_delay`": limits.MAX_FRAMES_HELD,
    }
    for setting, limit in settings.items():
        assert f"{setting} | {limit} |" in manual

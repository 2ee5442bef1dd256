import copy
import pickle

import numpy as np
import pytest
import soundfile
from blocks import cut, run
from support import ITERATIVE, noise, relative_error, run_python, voices

import phasefast as pf

FRAMING = {"n_fft": 512, "win_length": 256, "hop_length": 128}


def noisy_voice(dtype="float32"):
    voice = np.pad(voices(1, 3, dtype)[0], (8000, 0))
    return voice, voice + 0.1 * noise(len(voice), dtype=dtype)


def test_agrees_with_the_reference_however_the_frames_are_cut(isa, dtype):
    _, x = noisy_voice(dtype)
    X = pf.stft([x, np.pad(x[:9000], (3000, len(x) - 12000))], **FRAMING)
    tracker = pf.stream.NoiseTracker()
    joined = np.concatenate([tracker(frames) for (frames,) in cut([1, 0, 30], X)], axis=-1)
    assert joined.dtype == dtype
    assert relative_error(joined, pf.reference.NoiseTracker()(X)) < ITERATIVE[dtype]
    assert relative_error(joined.sum(0), np.abs(X)) < 1e-6
    tracker.reset()
    np.testing.assert_array_equal(tracker(np.ascontiguousarray(X[0])), joined[:, 0])


@pytest.mark.parametrize("scale", [2.0**-70, 1, 2.0**70])
def test_raises_the_sdr_at_any_level(isa, scale):
    voice, x = noisy_voice()
    stream = pf.stream.Separator(pf.stream.NoiseTracker(), 2, **FRAMING)
    speech, _ = run(stream, [160], x * scale)[:, stream.latency :]
    assert pf.metrics.si_sdr(voice, speech) > pf.metrics.si_sdr(voice, x) + 3


@pytest.mark.parametrize("earlier", [0, 0.01])
def test_follows_a_noise_that_starts_or_grows(earlier):
    x = noise(6 * 16000) * np.repeat([earlier, 1, 1], 32000)
    speech, rest = pf.stream.NoiseTracker()(pf.stft(x, **FRAMING))[..., -100:]
    assert np.sum(speech**2) < 0.05 * np.sum(rest**2)


@pytest.mark.parametrize("library", [pf.stream, pf.reference])
@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda tracker: pickle.loads(pickle.dumps(tracker))]
)
def test_a_copy_carries_on_by_itself(isa, dtype, library, shape, duplicate):
    x = noise(*shape, 16000, dtype=dtype) * np.linspace(1, 30, 16000, dtype=dtype)
    X = pf.stft(x, **FRAMING)
    expected = library.NoiseTracker(8000, 128)(X)[..., 42:]
    tracker = duplicate(library.NoiseTracker(8000, 128))
    tracker(X[..., :42])
    for each in (duplicate(tracker), tracker):
        np.testing.assert_array_equal(each(X[..., 42:]), expected, strict=True)


def test_speech_at_the_start_is_not_taken_for_noise():
    voice = voices(1, 1.2)[0, 3200:]
    speech, rest = pf.stream.NoiseTracker()(pf.stft(voice, **FRAMING))
    assert np.sum(rest**2) < 1e-3 * np.sum(speech**2)


@pytest.mark.parametrize("library", [pf.stream, pf.reference])
def test_magnitudes_are_refused(library):
    tracker = library.NoiseTracker()
    for _ in range(2):
        with pytest.raises(TypeError, match="frames must be complex"):
            tracker(np.ones((5, 1)))
        tracker(np.ones((5, 1), complex))


def test_frames_of_another_shape_are_refused():
    tracker = pf.stream.NoiseTracker()
    with pytest.raises(ValueError, match="bins, frames"):
        tracker(np.ones(5, complex))
    tracker(np.ones((5, 1), complex))
    with pytest.raises(ValueError, match=r"must be \(5, frames\)"):
        tracker(np.ones((6, 1), complex))


def test_the_live_example_runs_from_a_file(tmp_path, pytestconfig):
    voice, x = noisy_voice()
    paths = [str(tmp_path / name) for name in ("noisy.wav", "clean.wav")]
    soundfile.write(paths[0], np.c_[x, x], 16000, "FLOAT")
    script = str(pytestconfig.rootpath / "examples" / "live_denoise.py")
    run_python(
        f"import sys, runpy; sys.argv[1:] = {paths}; runpy.run_path({script!r}, None, '__main__')"
    )
    cleaned, rate = soundfile.read(paths[1])
    assert (cleaned.shape, rate) == ((len(x), 2), 16000)
    assert pf.metrics.si_sdr(voice, cleaned.T).min() > pf.metrics.si_sdr(voice, x) + 3

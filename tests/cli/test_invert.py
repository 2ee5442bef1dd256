import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import contents, figures, invoke, read, refusal, run
from support import relative_error, voices

import phasefast as pf

X = 0.1 * voices(3, 0.25)
S = pf.stft(X, n_fft=256)
V = np.abs(S)
LINEAR = "--sr", 16000, "--n-fft", 256
MEL = *LINEAR, "--mel", 40, "--power", 2
M = pf.melspectrogram(X[0], sr=16000, n_fft=256, n_mels=40)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inverted(array, *options):
    np.save("in.npy", array)
    result = run("invert", "in.npy", "out.wav", "--float", "--force", *options)
    assert not result.stderr
    return read("out.wav")


def refused(*options):
    line = refusal("invert", "in.npy", "out.wav", *options)
    assert contents(Path()) == ["in.npy"]
    return line


def test_each_kind_gives_what_its_function_does():
    np.testing.assert_array_equal(inverted(S[:2], *LINEAR), pf.istft(S[:2]))
    np.testing.assert_array_equal(inverted(V[0], *LINEAR), pf.reconstruct(V[0], n_iter=36))
    mel = {"fmin": 50, "fmax": 7000, "htk": True, "norm": None}
    framing = {"hop_length": 50, "win_length": 200, "window": "hamming", "center": "same"}
    options = {"sr": 16000, "n_fft": 256, "power": 1} | mel | framing
    bands = pf.melspectrogram(X[0, :3999], n_mels=30, **options)
    flags = (
        "--mel 30 --power 1 --fmin 50 --fmax 7000 --htk --norm none --hop-length 50 --win-length "
        "200 --window hamming --center same --length 3999 --iterations 5"
    )
    np.testing.assert_array_equal(
        inverted(bands, *LINEAR, *flags.split()),
        pf.mel_to_audio(bands, length=3999, n_iter=5, **options),
    )


@pytest.mark.parametrize(
    ("saved", "flags"),
    [
        (M.T, ""),
        (np.ascontiguousarray(M).astype(">f4"), ""),
        (M[None, None], ""),
        (M.T[None, :, :, None], ""),
        (np.array([0 * M, M, 0 * M])[:, None], "--item 1"),
        (M[None], "--item 0"),
    ],
)
def test_any_arrangement_gives_the_same_audio(saved, flags):
    expected = pf.mel_to_audio(M, sr=16000, n_fft=256)
    np.testing.assert_array_equal(inverted(saved, *MEL, *flags.split()), expected)


@pytest.mark.parametrize(
    ("saved", "flags"),
    [
        (np.float16(V[0]), ""),
        (np.longdouble(V[0]), ""),
        (V[0] ** 2, "--power 2"),
        (np.float16(np.log(V[0])), "--log e"),
        (np.log10(V[0] ** 2), "--log 10 --power 2"),
        (20 * np.log10(V[0]), "--log dB"),
        (10 * np.log10(V[0] ** 2), "--log db --power 2"),
        (np.log1p(V[0]), "--log 1p"),
        (np.where(V[0] > 1e-3, np.log(V[0]), -np.inf), "--log e"),
    ],
)
def test_any_scale_gives_the_same_magnitudes(saved, flags):
    y = inverted(saved, *LINEAR, *flags.split())
    found, best = (pf.metrics.spectral_convergence(V[0], s) for s in (y, pf.reconstruct(V[0])))
    assert found < best + 0.5 < -15


def test_a_mel_in_decibels():
    y = inverted(10 * np.log10(M, dtype=float), *MEL, "--log", "db")
    assert relative_error(y, inverted(np.float64(M), *MEL)) < 1e-5


def test_the_report_and_the_format():
    np.save("in.npy", V.mT)
    found = figures("invert", "in.npy", "out.flac", *LINEAR, "--channels", 3)
    info = soundfile.info("out.flac")
    assert (info.samplerate, info.channels, info.subtype) == (16000, 3, "PCM_24")
    assert (found["frames"], found["transposed"], found["seconds"]) == (63, True, info.duration)
    error = np.abs(pf.stft(read("out.flac"), n_fft=256))
    assert found["convergence_db"] == pytest.approx(
        20 * np.log10(relative_error(error, V)), abs=0.5
    )
    assert "exists; pass --force" in refusal("invert", "in.npy", "out.flac", *LINEAR, "--item", 0)


@pytest.mark.parametrize(
    ("saved", "flags", "message"),
    [
        (np.log(M) - np.log(M).min(), "", "if it is logarithmic, pass --log"),
        (10 * np.log10(M / M.max()), "--log db", "relative to its peak"),
        (M / M.max(), "--log e", "is --log e right?"),
        (10 * np.log10(M), "--log 10 --float", "no signal fits"),
        (1e6 * M, "", "would clip"),
    ],
)
def test_warnings(saved, flags, message):
    np.save("in.npy", saved)
    assert message in run("invert", "in.npy", "out.wav", *MEL, *flags.split()).stderr


@pytest.mark.parametrize(
    ("saved", "flags", "message"),
    [
        (M, "", "must be 129 for --n-fft 256; if it is a mel spectrogram, pass --mel"),
        (M, "--mel 80 --power 1", "must be 80 for --mel 80"),
        (V[0, :-1], "", "its highest bin was dropped"),
        (np.log(V[0]), "", "pass --log"),
        (200 + np.log(V[0]), "--log e", "too large for --log e"),
        (np.nan * V[0], "", "NaN or infinite"),
        (S[0], "--log e", "is complex; leave out"),
        (np.stack([S[0].real, S[0].imag], -1), "", "real and imaginary parts"),
        (V, "", "with --item, or pass --channels 3"),
        (V, "--channels 2", "so 3 channel(s) and not 2"),
        (V, "--item 3", "--item must be under 3"),
        (np.array([V, V]), "", "a batch of channels"),
        (X[0], "", "a spectrogram has two axes"),
        (V[0, :, :0], "", "empty"),
        (V[0, :, :1], "", "one frame"),
        (np.uint8(V[0]), "", "holds uint8 values"),
        (V[0], "--window nonesuch", "nonesuch"),
        (V[0], "--length 9000", "or the hop_length that it was computed with"),
    ],
)
def test_a_refusal_names_the_cause(saved, flags, message):
    np.save("in.npy", saved)
    assert message in refused(*LINEAR, *flags.split())


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_other_files_are_named_and_never_unpickled():
    path = Path("in.npy")
    np.save(path, {"mel": Trap()})
    assert "holds pickled objects" in refused(*LINEAR)
    path.write_bytes(pickle.dumps(Trap()))
    assert "it is a pickle" in refused(*LINEAR)
    with path.open("wb") as file:
        np.savez(file, V)
    assert "zip archive" in refused(*LINEAR)
    path.write_bytes(b"")
    assert "not a .npy file" in refused(*LINEAR)
    np.save(path, V)
    whole = path.read_bytes()
    for damaged in whole[:-4], whole[:7], whole[:30], whole.replace(b"), }", b"(, }", 1):
        path.write_bytes(damaged)
        assert "cut short or damaged" in refused(*LINEAR)


@pytest.mark.parametrize(
    ("flags", "message"), [("--mel 40", "--mel needs --power"), ("--htk", "--htk needs --mel")]
)
def test_options_that_need_another(flags, message):
    result = invoke("invert", "in.npy", "out.wav", *LINEAR, *flags.split())
    assert result.exit_code == 2
    assert message in result.output

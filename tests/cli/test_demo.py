import re

import numpy as np
import pytest
import soundfile
from commands import figures, invoke, read
from support import voices

import phasefast as pf
from phasefast import _core


def demo(*arguments):
    return invoke("demo", *arguments)


def scores(result):
    assert result.exit_code == 0, result.output
    return {name: float(dB) for name, dB in re.findall(r"^(.+?) +(\S+) dB", result.output, re.M)}


def test_needs_no_files(tmp_path):
    result = demo("-o", tmp_path)
    found = scores(result)
    assert min(found["MISI"], found["online MISI, lookahead 1"]) > found["mixture's phase"] + 6
    assert all(text in result.output for text in ("16 ms", "24 ms", _core.instruction_set))
    sources = [soundfile.read(path)[0] for path in (tmp_path / "online-misi-1").iterdir()]
    np.testing.assert_allclose(sum(sources), soundfile.read(tmp_path / "mixture.wav")[0], atol=1e-6)


def test_an_imperfect_estimator_stands_beside_the_exact_one(tmp_path):
    found = figures("demo", "-o", tmp_path)["methods"]
    own, misi = (found[name]["imperfect_si_sdr_db"] for name in ("mixture-phase", "misi"))
    assert own + 2 < misi < found["misi"]["si_sdr_db"] - 6
    exact, rough = (read(tmp_path / folder / "misi/low-voice.wav") for folder in (".", "imperfect"))
    assert pf.metrics.si_sdr(exact, rough) == pytest.approx(misi, abs=2)


def test_stereo_stems_of_one_name_other_lengths_and_a_silent_one(tmp_path):
    stems = [*voices(4).reshape(2, 2, -1), np.zeros((2, 100))]
    paths = [tmp_path / name for name in ("声 a.flac", "声 a.wav", "silent.flac")]
    for path, stem in zip(paths, stems, strict=True):
        soundfile.write(path, stem.T, 44100)
    found = scores(demo(*paths, "-o", tmp_path / "out"))
    assert found["MISI"] > found["mixture's phase"]
    estimate, rate = soundfile.read(tmp_path / "out" / "misi" / "2-声 a.wav")
    assert rate == 44100
    assert pf.metrics.si_sdr(stems[1], estimate.T).min() > 6


def test_a_folder_of_stems(tmp_path):
    for name, voice in zip("ab", voices(2), strict=True):
        soundfile.write(tmp_path / f"{name}.wav", voice, 16000)
    assert "Sources: a, b " in demo(tmp_path).output


def test_overwrites_only_when_forced(tmp_path):
    (tmp_path / "mixture.wav").write_text("mine")
    assert "pass --force" in demo("-o", tmp_path).output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert demo("-o", tmp_path, "--force").exit_code == 0


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: soundfile.write(path, np.ones(99), 8000), "b.wav is at 8000 Hz"),
        (lambda path: soundfile.write(path, np.ones((99, 2)), 16000), "b.wav has 2 channel"),
        (lambda path: soundfile.write(path, np.ones(0), 16000), "b.wav holds no samples"),
        (lambda path: soundfile.write(path, [np.nan], 16000, "FLOAT"), "b.wav holds samples that"),
        (lambda path: path.write_text("not audio"), "cannot read"),
        (lambda path: None, "b.wav: No such file"),
    ],
)
def test_a_bad_stem_is_named(tmp_path, write, message):
    soundfile.write(tmp_path / "a.wav", np.ones(99), 16000)
    write(tmp_path / "b.wav")
    result = demo(tmp_path / "a.wav", tmp_path / "b.wav")
    assert result.exit_code != 0
    assert message in result.output

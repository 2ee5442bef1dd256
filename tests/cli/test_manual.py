"""The examples on the manual's page about the command line."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from commands import contents, run, write
from support import voices

import phasefast as pf

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"
EXAMPLES = re.findall(r"^```sh\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split()[1])
def test_an_example_runs_and_writes_its_files(tmp_path, monkeypatch, example):
    a, b, c = 0.3 * voices(3, 0.5)
    inputs = {
        "voice.wav vocals.wav alice.flac interview.wav record.flac clips/a.wav": a,
        "drums.wav bob/b.wav": b,
        "bass.wav room.wav": c,
        "song.wav meeting.flac": a + b + c,
        "take.wav": np.tile(a, 32),
    }
    for names, samples in inputs.items():
        for name in names.split():
            write(tmp_path / name, samples, subtype=None)
    np.save(tmp_path / "magnitude.npy", abs(pf.stft(a, n_fft=512)))
    np.save(tmp_path / "mel.npy", pf.melspectrogram(a, n_fft=1024, n_mels=80, log_floor=1e-5))
    monkeypatch.chdir(tmp_path)

    def state():
        return [(name, Path(name).stat().st_ino) for name in contents(tmp_path)]

    for line in example.splitlines():
        before = state()
        run(*shlex.split(line, comments=True)[1:])
        assert state() != before

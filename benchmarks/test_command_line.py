"""Whole commands, from the start of Python to the file written."""

import subprocess
import sys

import pytest
import soundfile
from grid import noise

pytestmark = pytest.mark.no_variants

RATE = 44_100

#: What a user would write instead of `phasefast rotate`.
SCRIPT = """
import sys, numpy, scipy.signal, soundfile
x, rate = soundfile.read(sys.argv[1], dtype="float32")
soundfile.write(sys.argv[2], (scipy.signal.hilbert(x, axis=0) * numpy.complex64(1j)).real, rate)
"""


@pytest.fixture(params=[2, 180], ids=lambda seconds: f"{seconds} s")
def song(request, smoke, tmp_path):
    """Writes two stereo stems and their mixture, and names the case."""
    if smoke and request.param > 2:
        pytest.skip("not in the smoke grid")
    a, b = noise(2, request.param * RATE, 2) / 16
    for name, samples in {"a": a, "b": b, "mixture": a + b}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
    return f"stereo {request.param} s"


def python(folder, *arguments):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)


def phasefast(folder, arguments):
    return python(folder, "-m", "phasefast", *arguments.split(), "--force")


@pytest.mark.parametrize("contender", ["phasefast", "scipy"])
def test_rotate(race, song, contender, tmp_path):
    command = phasefast(tmp_path, "rotate mixture.wav out.wav --degrees 90")
    if contender == "scipy":
        command = python(tmp_path, "-c", SCRIPT, "mixture.wav", "out.wav")
    race("phasefast rotate", song, command)


@pytest.mark.parametrize("contender", ["phasefast"])
@pytest.mark.parametrize(
    "arguments", ["refine mixture.wav a.wav b.wav -o out", "denoise mixture.wav out.wav"]
)
def test_others(race, song, arguments, contender, tmp_path):
    race(f"phasefast {arguments.split()[0]}", song, phasefast(tmp_path, arguments))

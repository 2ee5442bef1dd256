"""Running the commands, and making files for them."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from phasefast._cli.group import phasefast

#: The commands that make one audio file of another, with the options that they need.
ONE_TO_ONE = [("rotate", "--degrees", 30), ("denoise",), ("declick",)]
each_command = pytest.mark.parametrize("command", ONE_TO_ONE, ids=lambda command: command[0])
#: Changes no sample, so that only the way in and the way out are tested.
COPY = "rotate", "--degrees", 0


def invoke(*arguments):
    return CliRunner().invoke(phasefast, list(map(str, arguments)), catch_exceptions=False)


def run(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result


def figures(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json").stdout, parse_constant=refuse)


def refusal(*arguments):
    """The one line with which a command fails."""
    result = invoke(*arguments)
    assert result.exit_code == 1, result.output
    (line,) = result.output.splitlines()
    return line


def write(path, samples, rate=16000, subtype="FLOAT", **options):
    """From `([channels,] samples)`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.transpose(samples), rate, subtype, **options)
    return path


def read(path):
    return soundfile.read(path)[0].T


def _program(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"needs the {name} program")
    command = [name, "-v", "error", *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ffmpeg(*arguments):
    """The system's program, which is no part of the libraries that the commands use."""
    return _program("ffmpeg", "-y", *arguments)


def encoded(path, samples, *options, rate=48000):
    """A file that the ffmpeg program made of `([channels,] samples)`."""
    raw = path.with_name(".samples")
    np.transpose(samples).astype("<f4").tofile(raw)
    ffmpeg(
        "-f", "f32le", "-ar", rate, "-ac", len(np.atleast_2d(samples)), "-i", raw, *options, path
    )
    raw.unlink()
    return path


def decoded(path, channels=2):
    """What the ffmpeg program reads, as `(channels, samples)`."""
    return np.frombuffer(ffmpeg("-i", path, "-f", "f64le", "-")).reshape(-1, channels).T


def probed(path):
    sections = "-show_format", "-show_streams", "-show_chapters"
    return json.loads(_program("ffprobe", "-of", "json", *sections, path))


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def add_chunks(path, before=b"", after=b""):
    """Into a WAV file, on either side of its audio."""
    head, name, tail = path.read_bytes()[8:].partition(b"data")
    path.write_bytes(chunk(b"RIFF", head + before + name + tail + after))
    return path


def contents(folder):
    """Everything under a folder, hidden files too."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def is_picture(path):
    from matplotlib.image import imread

    return imread(path)[..., :3].std() > 0.05

"""Files of any length. `--large` runs those of an hour, and one of over 4 GiB."""

import os
import pty
import subprocess
import sys
import termios
import tracemalloc

import numpy as np
import pytest
import soundfile
from commands import COPY, decoded, ffmpeg, probed, run, write
from support import noise, run_python

STREAMED = {
    "rotate": "rotate IN out.wav --degrees 30 --force",
    "min-peak": "rotate IN out.flac --min-peak --true-peak --force",
    "plot": "rotate IN out.wav --degrees 30 --plot out.png --force",
    "info": "info IN",
    "denoise": "denoise IN out.wav --force",
}


@pytest.fixture(scope="module")
def large(request):
    if not request.config.getoption("large"):
        pytest.skip("needs --large")


@pytest.fixture(scope="module")
def hour(large, tmp_path_factory):
    path = tmp_path_factory.mktemp("hour") / "hour.wav"
    with soundfile.SoundFile(path, "w", 48000, 2, "PCM_16") as file:
        for minute in range(60):
            file.write(0.1 * noise(60 * 48000, 2, seed=minute))
    yield path
    path.unlink()


def arguments(name, source):
    return [str(source) if word == "IN" else word for word in STREAMED[name].split()]


@pytest.mark.parametrize("name", STREAMED)
def test_memory_does_not_grow_with_the_length(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("phasefast._cli.rotate._HELD_BYTES", 0)

    def peak(length):
        source = write(tmp_path / "a.wav", 0.1 * noise(length), subtype="PCM_16")
        tracemalloc.start()
        try:
            run(*arguments(name, source))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    run(*arguments(name, write(tmp_path / "a.wav", 0.1 * noise(99))))  # for the imports
    assert peak(300_000) + 1e6 > peak(2_000_000)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", STREAMED)
def test_an_hour_takes_under_300_mb(hour, tmp_path, monkeypatch, name):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.chdir(tmp_path)
    code = f"""
        from phasefast._cli import main
        main({arguments(name, hour)}, standalone_mode=False)
        with open("/proc/self/status") as status:
            print(status.read().partition("VmHWM:")[2].split()[0])
    """
    assert 1024 * int(run_python(code).split()[-1]) < 300e6
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.mark.parametrize(
    ("name", "title"), [("rotate", "Rotating"), ("info", "Reading"), ("denoise", "Denoising")]
)
def test_a_terminal_is_shown_the_progress_through_a_file(tmp_path, monkeypatch, name, title):
    source = write(tmp_path / "a.wav", 0.1 * noise(4 << 16))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    # tqdm's clock is made to run fast, since a bar waits for a second before it shows.
    code = "import itertools, tqdm.std; tqdm.std.time = itertools.count().__next__; "
    code += f"from phasefast._cli import main; main({arguments(name, source)})"
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", code], stderr=terminal, cwd=tmp_path, check=True)
    os.write(terminal, b"\n")
    assert f"{title}:  50%" in os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)


def test_a_result_that_outgrows_wav_becomes_rf64(tmp_path, monkeypatch):
    monkeypatch.setattr("phasefast._cli.encoding._LARGEST", 3000)
    source = write(tmp_path / "a.wav", 0.1 * noise(1000), subtype="PCM_16")
    (tmp_path / "piped.flac").write_bytes(ffmpeg("-i", source, "-f", "flac", "-"))  # of no length
    for command in [(*COPY, source), (*COPY, tmp_path / "piped.flac"), ("declick", source)]:
        run(*command, tmp_path / "b.wav", "--float", "--force")
        assert (tmp_path / "b.wav").read_bytes().startswith(b"RF64")
        np.testing.assert_array_equal(decoded(tmp_path / "b.wav", 1), decoded(source, 1))


def test_a_result_of_over_4_gib_has_its_end(large, tmp_path):
    source, target, length = tmp_path / "a.wav", tmp_path / "b.wav", 2**29 + 48000
    with soundfile.SoundFile(source, "w", 48000, 2, "PCM_U8") as file:
        file.title = "Long"
        for _ in range(2**9):
            file.write(np.zeros((2**20, 2), np.int16))
        file.write(np.full((48000, 2), 0.5))
    try:
        run(*COPY, source, target, "--float")
        found = probed(target)
        assert found["streams"][0]["duration_ts"] == length
        assert found["format"]["tags"]["title"] == "Long"
        end = ffmpeg("-sseof", -0.5, "-i", target, "-f", "f32le", "-")
        assert set(np.frombuffer(end, np.float32)) == {0.5}
    finally:
        source.unlink()
        target.unlink(missing_ok=True)

"""What holds for the files of every command."""

import os
import signal
import struct

import numpy as np
import pytest
import soundfile
from commands import contents, each_command, figures, invoke, read, refusal, run, write
from support import noise, run_python, voices

from phasefast._cli.outputs import Outputs

SQUARE = np.repeat([0.99, -0.99], 50)


@each_command
@pytest.mark.parametrize(
    ("name", "subtype"),
    [("声 a.WAV", "PCM_U8"), ("a.flac", "PCM_24"), ("a.aifc", "ULAW"), ("a.ogg", "VORBIS")],
)
def test_the_format_is_kept(tmp_path, command, name, subtype):
    container = {"a.aifc": "AIFF"}.get(name)
    source = write(tmp_path / name, voices(2, 0.3), 22050, subtype, format=container)
    run(*command, source, tmp_path / "new" / name)
    before, after = soundfile.info(source), soundfile.info(tmp_path / "new" / name)
    for field in ("samplerate", "channels", "frames", "format", "subtype"):
        assert getattr(after, field) == getattr(before, field)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32"])
def test_no_rotation_changes_no_sample_even_at_full_scale(tmp_path, subtype):
    source = write(tmp_path / "a.wav", noise(500).clip(-1, 1), subtype=subtype)
    assert run("rotate", source, tmp_path / "b.wav", "--degrees", 0).stderr == ""
    np.testing.assert_array_equal(read(tmp_path / "b.wav"), read(source))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_what_would_clip_is_turned_down_aloud(tmp_path, subtype):
    source = write(tmp_path / "a.wav", np.tile(SQUARE, 20), subtype=subtype)
    assert "would clip" in run("rotate", source, tmp_path / "b.wav", "--degrees", 90).stderr
    run("rotate", source, tmp_path / "c.wav", "--degrees", 90, "--float")
    whole = read(tmp_path / "c.wav")
    assert whole.max() > 2.9
    np.testing.assert_allclose(read(tmp_path / "b.wav"), whole / abs(whole).max(), atol=1e-4)


def test_the_name_chooses_the_container_and_tags_are_kept(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1, "FLOAT") as file:
        file.title = "Étude"
        file.write(0.1 * SQUARE)
    command = "rotate", "--degrees", 1, tmp_path / "a.wav"
    assert "PCM_24 samples, not FLOAT" in run(*command, tmp_path / "b.flac").stderr
    with soundfile.SoundFile(tmp_path / "b.flac") as file:
        assert (file.format, file.title) == ("FLAC", "Étude")
    assert "cannot tell a format" in refusal(*command, tmp_path / "b.txt")
    assert "cannot hold FLOAT" in refusal(*command, tmp_path / "c.flac", "--float")
    assert "cannot write" in refusal(*command, tmp_path / "a.wav" / "b.wav")


@each_command
def test_a_file_is_replaced_only_by_force_and_may_be_the_input(tmp_path, command):
    path = write(tmp_path / "a.wav", noise(3))
    before = path.read_bytes()
    assert "pass --force" in refusal(*command, path, path)
    assert path.read_bytes() == before
    run(*command, path, path, "--force")
    assert (contents(tmp_path), read(path).shape) == (["a.wav"], (3,))


@each_command
def test_a_late_fault_leaves_nothing(tmp_path, command):
    source = write(tmp_path / "a.wav", np.r_[noise(70000), np.nan])
    assert "NaN" in refusal(*command, source, tmp_path / "new" / "b.wav")
    assert contents(tmp_path) == ["a.wav"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(tmp_path, number):
    source = write(tmp_path / "a.wav", noise(1000))
    code = f"""
        import signal, soundfile
        from phasefast._cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        soundfile.SoundFile.write = lambda *_: signal.raise_signal({int(number)})
        try:
            main(["denoise", {str(source)!r}, {str(tmp_path / "new" / "b.wav")!r}])
        except SystemExit as end:
            print(end.code)
    """
    assert run_python(code) == "1"
    assert contents(tmp_path) == ["a.wav"]


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    def work(path):
        with Outputs([path], force=False) as outputs, outputs.file(path):
            path.write_text("mine")

    with pytest.raises(Exception, match="exists"):
        work(tmp_path / "a")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_unreadable_files_are_named_with_the_cause(tmp_path):
    # 24-bit samples in 4 bytes, which libsndfile would read 3 bytes at a time.
    header = b"RIFF", 52, b"WAVEfmt ", 16, 1, 2, 48000, 384000, 8, 24, b"data", 16
    (tmp_path / "a.wav").write_bytes(struct.pack("<4sI8sIHHIIHH4sI", *header) + bytes(range(16)))
    (tmp_path / "b.aiff").write_text("not audio")
    (tmp_path / "c.m4a").write_text("not audio")
    header = b"RIFF", 52, b"WAVEfmt ", 16, 1, 1, 48000, 384000, 8, 64, b"data", 16
    (tmp_path / "f.wav").write_bytes(struct.pack("<4sI8sIHHIIHH4sI", *header) + bytes(16))
    causes = {
        "a.wav": "two different sizes",
        "b.aiff": "not recognised",
        "c.m4a": "no audio file",
        "d.wav": "No such file",
        "e.raw": "raw file",
        "f.wav": "over 32 bits",
    }
    for name, cause in causes.items():
        line = refusal("info", tmp_path / name)
        assert name in line
        assert cause in line


@pytest.mark.parametrize(("name", "channels"), [("b.flac", 9), ("b.mp3", 3), ("b.opus", 1)])
def test_what_a_codec_cannot_hold_is_named(tmp_path, name, channels):
    source = write(tmp_path / "a.wav", noise(channels, 99), 44100)
    line = refusal("denoise", source, tmp_path / name)
    assert f"{name} cannot hold {channels} channel(s) at 44100 Hz" in line


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    assert "is a pipe" in refusal("info", tmp_path / "a.wav")


def test_a_name_that_is_not_utf8(tmp_path):
    try:
        path = write(tmp_path / "a.wav", SQUARE).rename(tmp_path / os.fsdecode(b"caf\xe9.wav"))
    except OSError:
        pytest.skip("this file system has no such names")
    run("rotate", path, tmp_path / "out" / path.name, "--random")
    assert figures("info", tmp_path / "out")["files"][0]["samples"] == 100


def test_a_folder_is_mirrored_and_a_bad_file_passed_over(tmp_path):
    for name in ("a.wav", "deep/b c.wav", ".hidden.wav"):
        write(tmp_path / name, SQUARE)
    (tmp_path / "bad.wav").touch()
    for flags in ([], ["--force"]):
        result = invoke("rotate", tmp_path, tmp_path / "out", "--random", *flags)
        assert (result.exit_code, "bad.wav" in result.stderr) == (1, True)
        assert contents(tmp_path / "out") == ["a.wav", "deep", "deep/b c.wav"]
    assert not np.allclose(read(tmp_path / "out/a.wav"), read(tmp_path / "out/deep/b c.wav"))


def test_starting_imports_nothing_heavy():
    heavy = {"av", "matplotlib", "msgspec", "scipy", "tqdm"}
    assert (
        run_python(f"import sys, phasefast._cli.group; print({heavy} & set(sys.modules))")
        == "set()"
    )


def test_the_demo_does_without_scipy():
    code = """
        import sys
        from phasefast._cli import main
        main(["demo"], standalone_mode=False)
        print("scipy" in sys.modules)
    """
    assert run_python(code).endswith("False")

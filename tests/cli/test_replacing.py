"""A file is replaced only by a whole result, and stays the file that it was."""

import os
import resource
import stat

import numpy as np
import pytest
from commands import (
    COPY,
    contents,
    decoded,
    each_command,
    encoded,
    invoke,
    read,
    refusal,
    run,
    write,
)
from support import noise, run_python

SOUND = 0.1 * noise(2, 12000)
ENDINGS = ["wav", "aiff", "w64", "caf", "au", "flac", "mp3", "ogg", "opus", "m4a"]


def with_room_for(size, *arguments):
    """As under `ulimit -f`: a write beyond this many bytes of any file fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        return invoke(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("has_tags", [False, True], ids=["bare", "tagged"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_original_survives_a_disk_that_fills_at_any_point(tmp_path, ending, has_tags):
    tags = ["-metadata", "title=Take"] if has_tags else ["-fflags", "bitexact"]
    path = encoded(tmp_path / f"a.{ending}", SOUND, *tags)
    original, command = path.read_bytes(), (*COPY, path, path, "--force", "--allow-loss")
    run(*command)
    size = path.stat().st_size
    path.write_bytes(original)
    for room in [*np.linspace(0, size - 2048, 30), *(size - np.geomspace(2000, 1, 20).round())]:
        result = with_room_for(int(room), *command)
        assert (result.exit_code, f"cannot write {path}" in result.stderr) == (1, True), room
        assert (path.read_bytes(), contents(tmp_path)) == (original, [path.name])


def test_no_stem_is_replaced_unless_all_can_be(tmp_path):
    mixture = write(tmp_path / "mixture.wav", SOUND.sum(0))
    stems = [
        write(tmp_path / "a.flac", SOUND[0], subtype=None),
        write(tmp_path / "b.wav", SOUND[1]),
    ]
    before = [stem.read_bytes() for stem in stems]
    result = with_room_for(40000, "refine", mixture, *stems, "-o", tmp_path, "--force")
    assert f"cannot write {stems[1]}" in result.stderr
    assert [stem.read_bytes() for stem in stems] == before


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("length", [1, 1001])
def test_a_short_result_is_written_in_every_format(tmp_path, ending, length):
    source = write(tmp_path / "a.wav", SOUND[:, :length], 48000, "PCM_16")
    run(*COPY, source, tmp_path / f"b.{ending}")
    run(*COPY, tmp_path / f"b.{ending}", tmp_path / "c.wav")
    assert read(tmp_path / "c.wav").shape == (2, length)


@pytest.mark.parametrize("ending", ["flac", "mp3", "ogg", "opus", "m4a"])
def test_a_result_that_would_clip_from_its_start_is_turned_down(tmp_path, ending):
    source = write(tmp_path / "a.wav", 20 * SOUND, 48000)
    assert "would clip" in run(*COPY, source, tmp_path / f"b.{ending}").stderr
    assert decoded(tmp_path / f"b.{ending}")[:, :12000].shape == SOUND.shape


@each_command
@pytest.mark.parametrize("mode", [0o600, 0o660], ids=oct)
def test_the_mode_and_a_symlink_are_kept(tmp_path, command, mode):
    real, link = write(tmp_path / "vault/a.wav", SOUND), tmp_path / "link.wav"
    real.chmod(mode)
    link.symlink_to(real)
    before = real.stat().st_ino
    run(*command, link, link, "--force")
    assert link.readlink() == real
    assert real.stat().st_ino != before
    assert stat.S_IMODE(real.stat().st_mode) == mode


def test_a_new_file_has_the_usual_mode(tmp_path):
    source = write(tmp_path / "a.wav", SOUND)
    run(*COPY, source, tmp_path / "b.flac")
    assert (tmp_path / "b.flac").stat().st_mode == source.stat().st_mode


def test_a_result_is_synced_before_it_takes_its_name(tmp_path, monkeypatch):
    source, target, synced = write(tmp_path / "a.wav", SOUND), tmp_path / "b.wav", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file), target.exists())))
    run(*COPY, source, target)
    status, was_named = synced[0]
    assert (status.st_ino, status.st_size) == (target.stat().st_ino, target.stat().st_size)
    assert not was_named


def test_an_input_is_not_replaced_by_the_result_of_another(tmp_path):
    paths = [write(tmp_path / name, SOUND) for name in ("p/in/x.wav", "p/in/in/x.wav")]
    before = [path.stat().st_ino for path in paths]
    line = refusal(*COPY, tmp_path / "p/in", tmp_path / "p", "--force")
    assert f"would replace the input {paths[0]}" in line
    assert [path.stat().st_ino for path in paths] == before


@each_command
def test_a_rate_that_vorbis_cannot_have_is_refused(tmp_path, command):
    source = write(tmp_path / "a.wav", SOUND, 352_800)
    assert "at 352800 Hz" in refusal(*command, source, tmp_path / "b.ogg")


def test_a_residual_of_an_earlier_run_is_named(tmp_path):
    a, b, mixture = (
        write(tmp_path / f"{name}.wav", samples)
        for name, samples in {"a": SOUND[0], "b": SOUND[1], "mixture": SOUND.sum(0)}.items()
    )
    run("refine", mixture, a, "-o", tmp_path / "out")
    said = run("refine", mixture, a, b, "-o", tmp_path / "out", "--force").stderr
    assert "residual.wav is not from this run" in said


def test_a_missing_extra_is_named_in_one_line():
    code = """
        import sys
        sys.modules["av"] = None
        from phasefast._cli import main
        try:
            main(["info"])
        except SystemExit as end:
            print(end.code)
    """
    assert run_python(code) == "Error: the commands need av: pip install 'phasefast[cli]'"

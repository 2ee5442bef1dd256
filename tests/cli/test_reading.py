"""A file is read whole, or what is wrong with it is named."""

import struct

import numpy as np
import pytest
import soundfile
from commands import (
    COPY,
    contents,
    decoded,
    each_command,
    encoded,
    ffmpeg,
    figures,
    invoke,
    read,
    refusal,
    run,
    write,
)
from support import noise

RATE = 48000
SOUND = 0.1 * noise(2, 5 * RATE)


def length_of(path, *options):
    return figures("info", path, *options)["files"][0]["samples"]


def assert_refused(path, cause):
    """By `info`, and in place by `rotate`, which leaves the file as it was."""
    before = path.read_bytes()
    for line in (refusal("info", path), refusal(*COPY, path, path, "--force")):
        assert path.name in line
        assert cause in line.replace(str(path), "")
    assert (path.read_bytes(), contents(path.parent)) == (before, [path.name])


@each_command
def test_a_vbr_mp3_with_no_xing_frame_is_read_whole(tmp_path, command):
    # Its loud start makes a length that is estimated from the bit rate much too short.
    samples = np.concatenate([SOUND[:, : RATE // 2], np.zeros((2, 2 * RATE))], axis=1)
    path = encoded(tmp_path / "a.mp3", samples, "-q:a", 2, "-write_xing", 0)
    whole = decoded(path).shape
    run(*command, path, path, "--force")
    assert decoded(path).shape == whole


@pytest.mark.parametrize("ending", ["wav", "aiff", "w64", "caf", "mp3", "ogg", "opus", "m4a"])
def test_joined_files_are_refused(tmp_path, ending):
    path = encoded(tmp_path / f"a.{ending}", SOUND[:, :RATE])
    first = path.read_bytes()
    path.write_bytes(first + encoded(path, SOUND[:, RATE : 3 * RATE]).read_bytes())
    assert_refused(path, "joined")


@pytest.mark.parametrize(
    ("ending", "options"), [("flac", []), ("mp3", ["-write_xing", 0, "-id3v2_version", 0])]
)
def test_joined_files_with_no_break_between_them_are_read_whole(tmp_path, ending, options):
    path = encoded(tmp_path / f"a.{ending}", SOUND[:, :RATE], *options)
    one = decoded(path).shape[1]
    path.write_bytes(2 * path.read_bytes())
    assert length_of(path) == 2 * one


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("low.mp3", ["-b:a", "32k"]),
        ("tone.mp3", ["-q:a", 4]),
        ("phone.m4a", ["-c:a", "aac"]),
        ("lossless.m4a", ["-c:a", "alac"]),
        ("a.ogg", []),
        ("a.flac", []),
        ("a.w64", ["-c:a", "pcm_f32le"]),
        ("a.wv", []),
    ],
)
def test_blocks_join_up_to_what_one_whole_read_gives(tmp_path, name, options):
    tones = 0.5 * np.sin(np.outer([0.05, 0.08], np.arange(201_600)))
    source = encoded(tmp_path / name, tones, *options)
    run(*COPY, source, tmp_path / "b.wav", "--float")
    np.testing.assert_allclose(read(tmp_path / "b.wav"), decoded(source)[:, :201_600], atol=1e-5)


@pytest.mark.parametrize(
    "ending", ["wav", "aiff", "w64", "caf", "au", "flac", "mp3", "ogg", "opus", "m4a"]
)
def test_half_a_file_is_named(tmp_path, ending):
    path = encoded(tmp_path / f"a.{ending}", SOUND)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_refused(path, "cut short")


@pytest.mark.parametrize("container", ["RF64", "NIST"])
def test_half_of_a_rarer_file_is_named(tmp_path, container):
    path = write(tmp_path / "a.wav", SOUND, RATE, "PCM_16", format=container)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_refused(path, "cut short")


@pytest.mark.parametrize("ending", ["flac", "mp3", "ogg", "opus", "m4a"])
def test_a_hole_is_named(tmp_path, ending):
    path = encoded(tmp_path / f"a.{ending}", SOUND)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    path.write_bytes(data)
    assert_refused(path, "damaged")


@pytest.mark.parametrize("ending", ["ogg", "opus"])
def test_an_ogg_that_lacks_whole_pages_is_named(tmp_path, ending):
    path = encoded(tmp_path / f"a.{ending}", SOUND)
    pages = path.read_bytes().split(b"OggS")
    path.write_bytes(b"OggS".join(pages[:-3] + pages[-2:]))
    assert_refused(path, "damaged")
    path.write_bytes(b"OggS".join(pages[:-2]))
    assert "may be cut short" in run("info", path).stderr


def test_every_command_refuses_a_damaged_input_unless_told_to_read_what_there_is(tmp_path):
    good, bad = (write(tmp_path / name, SOUND[0, :10000]) for name in ("good.wav", "bad.wav"))
    run("learn", good, "-o", tmp_path / "model.npz", "--iterations", 1)
    bad.write_bytes(bad.read_bytes()[:-4000])
    for command in [
        ("denoise", bad, tmp_path / "a.wav"),
        ("declick", bad, tmp_path / "b.wav"),
        ("refine", good, bad, "-o", tmp_path / "c"),
        ("learn", bad, "-o", tmp_path / "d.npz", "--iterations", 1),
        ("separate", bad, tmp_path / "model.npz", "-o", tmp_path / "e"),
        ("listen", bad, "-o", tmp_path / "f", "--seconds", 0.5),
        ("demo", good, bad),
    ]:
        assert "bad.wav is cut short" in refusal(*command)
        assert "bad.wav is cut short" in run(*command, "--allow-loss").stderr
    assert length_of(bad, "--allow-loss") == 9000


@pytest.mark.parametrize("container", ["wav", "aiff", "au", "flac"])
def test_a_file_saved_from_a_pipe_is_read(tmp_path, container):
    source, piped = write(tmp_path / "a.wav", SOUND, RATE, "PCM_16"), tmp_path / f"b.{container}"
    piped.write_bytes(ffmpeg("-i", source, "-f", container, "-"))
    assert run(*COPY, piped, tmp_path / "c.wav").stderr == ""
    np.testing.assert_array_equal(read(tmp_path / "c.wav"), read(source))


@pytest.mark.parametrize(("size", "cause"), [(4000, "header leaves out"), (0, "cut off")])
def test_a_recording_whose_header_was_never_finished_is_not_cut(tmp_path, size, cause):
    path = write(tmp_path / "a.wav", SOUND, RATE, "PCM_16")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    path.write_bytes(data)
    assert_refused(path, cause)


def test_a_name_is_never_taken_for_a_fault_or_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("edge detection failed.wav", "concat:a.flac", "100%d.mp3"):
        assert length_of(write(tmp_path / name, SOUND[:, :9000], RATE, None).name) == 9000


@pytest.mark.parametrize(
    ("real", "given"), [("mp3", "wav"), ("wav", "mp3"), ("flac", "dat"), ("m4a", "mp3")]
)
def test_a_file_with_the_wrong_ending_is_read(tmp_path, real, given):
    path = encoded(tmp_path / f"a.{real}", SOUND[:, :RATE]).rename(tmp_path / f"a.{given}")
    assert length_of(path) == RATE


def test_big_endian_wav_is_read(tmp_path):
    source = write(tmp_path / "a.wav", SOUND, RATE, "PCM_24", endian="BIG")
    run(*COPY, source, tmp_path / "b.wav")
    np.testing.assert_array_equal(decoded(tmp_path / "b.wav"), read(source))


def test_a_folder_is_read_whole_or_what_is_skipped_is_named(tmp_path):
    for name in ("in/a.wave", "in/b.bwf", "in/c.WAV", "elsewhere/d.wav", "in/e.snd"):
        write(tmp_path / name, SOUND[0, :99], format="WAV")
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    said = run(*COPY, tmp_path / "in", tmp_path / "out").stderr
    assert contents(tmp_path / "out") == ["a.wave", "b.bwf", "c.WAV", "linked", "linked/d.wav"]
    assert soundfile.info(tmp_path / "out/b.bwf").format == "WAV"
    assert "e.snd" in said
    assert "loop" in said


@pytest.mark.parametrize("ending", ["wav", "aiff", "caf", "w64", "flac", "mp3", "opus", "m4a"])
def test_a_broken_header_gives_a_result_or_a_message(tmp_path, ending, rng):
    path = encoded(tmp_path / f"a.{ending}", SOUND[:, :3000], "-metadata", "title=Étude")
    whole = path.read_bytes()
    for trial in range(30):
        data = bytearray(whole[: rng.integers(200)] if trial % 3 == 0 else whole)
        if trial % 3:
            data[rng.integers(-700, 0) if ending == "m4a" else rng.integers(150)] ^= 0x81
        path.write_bytes(data)
        result = invoke(*COPY, path, tmp_path / f"{trial}.{ending}")  # raises what is not caught
        assert (tmp_path / f"{trial}.{ending}").exists() == (result.exit_code == 0)
        assert result.exit_code == 0 or f".{ending}" in result.stderr

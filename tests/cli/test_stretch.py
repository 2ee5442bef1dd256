"""`phasefast stretch`. mutagen, ffprobe and `struct` make the markers and look for them."""

import struct

import mutagen
import numpy as np
import pytest
from commands import add_chunks, chunk, encoded, figures, invoke, probed, read, refusal, run, write
from mutagen import id3
from support import glibc_only, noise, peak_megabytes

import phasefast as pf

SOUND = (0.1 * noise(2, 8001)).astype("float32")


@pytest.fixture
def wav(tmp_path):
    return write(tmp_path / "a.wav", SOUND)


def test_it_gives_the_librarys_result(wav):
    out = wav.with_name("b.wav")
    found = figures("stretch", wav, out, "--rate", 0.8, "--semitones", -3, "--keep-formants")
    expected = pf.time_stretch(SOUND, rate=0.8, sr=16000, n_steps=-3, preserve_formants=True)
    np.testing.assert_array_equal(read(out), expected)
    assert found["seconds"] == expected.shape[1] / 16000


@pytest.mark.parametrize("seconds", [0.13, 0.7777, 2])
def test_a_duration_is_met_to_the_sample_also_in_place(wav, seconds):
    assert run("stretch", wav, wav, "--duration", seconds, "--force").stderr == ""
    assert read(wav).shape == (2, round(16000 * seconds))


def test_bad_settings_are_refused(wav):
    out = wav.with_name("b.wav")
    for options in ([], ["--rate", 5], ["--rate", "nan"], ["--rate", 1, "--duration", 1]):
        assert invoke("stretch", wav, out, *options).exit_code == 2
    assert "must be from 0.125016 to 2.00025" in refusal("stretch", wav, out, "--duration", 3)
    assert not out.exists()


def test_wav_markers_regions_and_loops_move(wav):
    def chunks(cue, start, end, length):
        region = chunk(b"ltxt", struct.pack("<2I4s4H", 1, length, b"rgn ", 0, 0, 0, 0))
        return [
            chunk(b"cue ", struct.pack("<3I4s3I", 1, 1, cue, b"data", 0, 0, cue)),
            chunk(
                b"smpl", struct.pack("<15I", 0, 0, 62500, 60, 0, 0, 0, 1, 0, 1, 0, start, end, 0, 0)
            ),
            chunk(b"LIST", b"adtl" + chunk(b"labl", b"\1\0\0\0Hi\0") + region),
            chunk(b"plst", struct.pack("<4I", 1, 1, length, 2)),
        ]

    add_chunks(wav, after=b"".join(chunks(500, 100, 8000, 300)))
    assert run("stretch", wav, wav, "--rate", 0.5, "--force").stderr == ""
    assert wav.read_bytes().endswith(b"".join(chunks(1000, 200, 16001, 600)))


def test_aiff_markers_move(tmp_path):
    def marks(first, second):
        data = struct.pack(">HHI3sxHI2s", 2, 1, first, b"\2Go", 2, second, b"\1B")
        return b"MARK" + struct.pack(">I", len(data)) + data

    path = write(tmp_path / "a.aiff", SOUND, subtype="PCM_16")
    rest = path.read_bytes()[8:] + marks(400, 6000)
    path.write_bytes(b"FORM" + struct.pack(">I", len(rest)) + rest)
    run("stretch", path, path, "--rate", 2, "--force")
    assert path.read_bytes().endswith(marks(200, 3000))


def test_caf_markers_and_regions_move(tmp_path):
    def chunks(time):
        marker = struct.pack(">4sdI8xI", b"rbeg", time, 1, 0)
        bodies = {b"mark": struct.pack(">2I", 0, 1), b"regn": struct.pack(">5I", 0, 1, 7, 0, 1)}
        return b"".join(
            n + struct.pack(">Q", len(b + marker)) + b + marker for n, b in bodies.items()
        )

    path = write(tmp_path / "a.caf", SOUND, subtype="PCM_16")
    path.write_bytes(path.read_bytes() + chunks(401))
    run("stretch", path, path, "--rate", 2, "--force")
    assert path.read_bytes().endswith(chunks(200.5))


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("flac", "flac"), ("ogg", "ogg"), ("mp3", "mp3"), ("wav", "wav"), ("flac", "m4a")],
)
def test_chapters_and_loop_tags_move(tmp_path, given, wanted):
    file = mutagen.File(encoded(tmp_path / f"a.{given}", SOUND, rate=16000))
    if given in ("mp3", "wav"):
        if file.tags is None:
            file.add_tags()
        file.tags.add(id3.CHAP("1", 0, 200, sub_frames=[id3.TIT2(text="One")]))
        file.tags.add(id3.CHAP("2", 200, 500, sub_frames=[id3.TIT2(text="Two")]))
    else:
        file.update(chapter000="00:00:00.000", chapter000name="One", title="Étude 声")
        file.update(chapter001="00:00:00.200", chapter001name="Two", loopstart="600")
    file.save()
    run("stretch", file.filename, out := tmp_path / f"b.{wanted}", "--rate", 0.5)
    assert [float(each["start_time"]) for each in probed(out)["chapters"]] == [0, 0.4]
    if wanted in ("flac", "ogg"):
        tags = mutagen.File(out)
        assert (tags["loopstart"], tags["title"]) == (["1200"], ["Étude 声"])


def test_what_cannot_be_moved_is_kept_and_named(wav):
    cut_short, tempo = chunk(b"cue ", struct.pack("<3I", 9, 1, 500)), chunk(b"acid", bytes(24))
    add_chunks(wav, after=cut_short + tempo)
    said = run("stretch", wav, wav, "--rate", 2, "--force").stderr
    assert "the old times or tempo: the cue chunk, the acid chunk" in said
    assert wav.read_bytes().endswith(cut_short + tempo)


@glibc_only
def test_memory_does_not_grow_with_the_file(tmp_path):
    """The samples alone would take 19 MB."""
    short = write(tmp_path / "short.wav", SOUND[0], 8000, "PCM_16")
    long = write(tmp_path / "long.wav", np.tile(SOUND[0], 600), 8000, "PCM_16")
    setup = f"""
        from phasefast._cli import main
        def stretch(path):
            main(["stretch", path, path, "--rate", "4", "--force", "--json"], standalone_mode=False)
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()):
            stretch({str(short)!r})
    """
    work = f"""
        with contextlib.redirect_stdout(io.StringIO()):
            stretch({str(long)!r})
    """
    assert peak_megabytes(setup, work) < 8

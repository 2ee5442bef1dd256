"""What is not audio goes with it, or is named. mutagen and ffprobe make it and look for it."""

import base64
import io
import struct

import mutagen
import numpy as np
import pytest
from commands import (
    COPY,
    add_chunks,
    chunk,
    decoded,
    each_command,
    encoded,
    ffmpeg,
    probed,
    read,
    refusal,
    run,
    write,
)
from matplotlib.image import imsave
from mutagen import apev2, flac, id3, mp4
from scipy.signal import resample_poly
from support import noise, voices

SOUND = 0.1 * noise(2, 48000)
TITLE = "Étude 声"
CHUNKS = {
    b"bext": b"Scene 4".ljust(338, b"\0") + struct.pack("<Q", 48000 * 3600).ljust(264, b"\0"),
    b"iXML": b"<BWFXML><TAKE>12</TAKE></BWFXML>\n",
    b"cue ": struct.pack("<3I4s3I", 1, 1, 500, b"data", 0, 0, 500),
    b"smpl": struct.pack("<15I", 0, 0, 20833, 60, 0, 0, 0, 1, 0, 1, 0, 100, 900, 0, 0),
}


@pytest.fixture(scope="module")
def cover():
    """Large enough to span several of Ogg's pages."""
    imsave(file := io.BytesIO(), noise(200, 200), format="png")
    return file.getvalue()


def tagged(path, cover):
    """With a title, two artists, a composer, an ISRC, a cover and, but for M4A, two chapters."""
    file = mutagen.File(encoded(path, SOUND))
    if path.suffix == ".m4a":
        file.update({"©nam": TITLE, "©ART": "Ann", "©wrt": "Bach"})
        file["covr"] = [mp4.MP4Cover(cover, mp4.MP4Cover.FORMAT_PNG)]
    elif path.suffix in (".mp3", ".wav", ".aiff"):
        if file.tags is None:
            file.add_tags()
        for frame in (
            id3.TIT2(text=TITLE),
            id3.TPE1(text=["Ann", "Bo"]),
            id3.TCOM(text="Bach"),
            id3.TSRC(text="GBAAA2600001"),
            id3.APIC(mime="image/png", type=3, data=cover),
            id3.POPM(email="me", rating=200),
            id3.CHAP("1", 0, 400, sub_frames=[id3.TIT2(text="One")]),
            id3.CHAP("2", 400, 1000, sub_frames=[id3.TIT2(text="Two")]),
        ):
            file.tags.add(frame)
    else:
        file.update(title=TITLE, artist=["Ann", "Bo"], composer="Bach", isrc="GBAAA2600001")
        file.update(chapter000="00:00:00.000", chapter000name="One")
        file.update(chapter001="00:00:00.400", chapter001name="Two")
        picture = flac.Picture()
        picture.data, picture.mime, picture.type = cover, "image/png", 3
        if path.suffix == ".flac":
            file.add_picture(picture)
        else:
            file["metadata_block_picture"] = base64.b64encode(picture.write()).decode()
    file.save()
    return path


def tags_of(path):
    file = mutagen.File(path)
    tags = {name: value for name, value in file.tags.items() if name != "©too"}  # the encoder
    return tags, [picture.write() for picture in getattr(file, "pictures", [])]


@each_command
@pytest.mark.parametrize("ending", ["flac", "mp3", "ogg", "opus", "m4a", "wav", "aiff"])
def test_every_tag_is_kept_in_place(tmp_path, cover, command, ending):
    path = tagged(tmp_path / f"a.{ending}", cover)
    before = tags_of(path)
    assert run(*command, path, path, "--force").stderr == ""
    assert tags_of(path) == before
    assert decoded(path)[:, :48000].shape == SOUND.shape


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        *(("flac", wanted) for wanted in ("mp3", "ogg", "opus", "m4a", "wav", "aiff")),
        *((given, "flac") for given in ("mp3", "opus", "wav")),
    ],
)
def test_tags_cover_and_chapters_go_into_another_format(tmp_path, cover, given, wanted):
    source, target = tagged(tmp_path / f"a.{given}", cover), tmp_path / f"b.{wanted}"
    said = run(*COPY, source, target).stderr
    found = probed(target)
    tags = found["format"].get("tags", {}) | found["streams"][0].get("tags", {})
    tags = {name.lower(): text for name, text in tags.items()}
    if wanted == "wav":  # ffprobe passes over an ID3 tag that has an INFO chunk beside it
        frames = mutagen.File(target)
        tags |= {"composer": str(frames["TCOM"]), "tsrc": str(frames["TSRC"])}
    assert (tags["title"], tags["composer"]) == (TITLE, "Bach")
    chapters = [(float(each["start_time"]), each["tags"]["title"]) for each in found["chapters"]]
    assert chapters == [(0, "One"), (0.4, "Two")]
    assert ffmpeg("-i", target, "-an", "-c", "copy", "-f", "image2pipe", "-") == cover
    if wanted == "m4a":
        assert "the tag isrc" in said
    else:
        assert tags["tsrc" if wanted in ("mp3", "wav", "aiff") else "isrc"] == "GBAAA2600001"
    if given in ("mp3", "wav"):
        assert "POPM" in said
        assert "all but the first value of the TPE1" in said
    else:
        assert tags["artist"] == "Ann;Bo"


def test_what_a_format_cannot_hold_is_named(tmp_path, cover):
    said = run(*COPY, tagged(tmp_path / "a.flac", cover), tmp_path / "b.au").stderr
    for lost in ("the tag title", "the cover", "the chapters"):
        assert lost in said


@pytest.mark.parametrize("name", ["----:com.apple.iTunes:ISRC", "©wrk"])
def test_an_input_is_replaced_by_less_only_when_that_is_allowed(tmp_path, name):
    file = mutagen.File(path := encoded(tmp_path / "a.m4a", SOUND))
    file[name] = [b"x" if name.startswith("-") else "x"]
    file.save()
    before = path.read_bytes()
    assert name[-3:] in refusal(*COPY, path, path, "--force")
    assert path.read_bytes() == before
    assert name[-3:] in run(*COPY, path, path, "--force", "--allow-loss").stderr


def test_a_phones_recording_keeps_its_date(tmp_path):
    date = "2026-05-04T03:02:01.000000Z"
    path = encoded(tmp_path / "a.m4a", SOUND, "-metadata", f"creation_time={date}")
    assert run("denoise", path, path, "--force").stderr == ""
    assert probed(path)["format"]["tags"]["creation_time"] == date


def test_id3_tags_around_a_flac_file_are_kept(tmp_path):
    path, tag = encoded(tmp_path / "a.flac", SOUND), id3.ID3()
    tag.add(id3.TIT2(text="Take"))
    tag.save(path, v1=2)
    run(*COPY, path, path, "--force")
    assert id3.ID3(path, load_v1=False)["TIT2"] == "Take"
    assert path.read_bytes()[-128:].startswith(b"TAGTake")


@pytest.mark.parametrize("ending", ["mp4", "ogg"])
def test_a_video_is_read_but_not_replaced_by_its_sound(tmp_path, ending):
    video = "-f", "lavfi", "-i", "color=s=16x16:d=1", "-map", 0, "-map", 1
    path = encoded(tmp_path / f"a.{ending}", SOUND, *video, "-metadata", "title=Take")
    assert "the video stream" in run(*COPY, path, tmp_path / f"b.{ending}").stderr
    assert "Take" in mutagen.File(tmp_path / f"b.{ending}").pprint()
    assert "the video stream" in refusal(*COPY, path, path, "--force")


def test_tags_at_the_end_of_an_mp3_are_kept(tmp_path):
    path = encoded(tmp_path / "a.mp3", SOUND)
    ape = apev2.APEv2()
    ape["MP3GAIN_UNDO"] = "+001,+001,N"
    ape.save(path)
    version_1 = b"TAG" + "Étude".encode("latin-1").ljust(125, b"\0")
    path.write_bytes(path.read_bytes() + version_1)
    run(*COPY, path, path, "--force")
    assert apev2.APEv2(path) == ape
    assert path.read_bytes().endswith(version_1)


@each_command
@pytest.mark.parametrize("ending", ["wav", "rf64"])
def test_broadcast_chunks_and_loops_are_kept(tmp_path, command, ending):
    bext, *others = (chunk(*pair) for pair in CHUNKS.items())
    source = add_chunks(write(tmp_path / "a.wav", SOUND, 48000, "PCM_24"), bext, b"".join(others))
    assert run(*command, source, target := tmp_path / f"b.{ending}").stderr == ""
    assert all(whole in target.read_bytes() for whole in (bext, *others))
    assert probed(target)["format"]["tags"]["time_reference"] == str(48000 * 3600)
    assert decoded(target).shape == SOUND.shape


def test_chunks_that_another_format_cannot_hold_are_named(tmp_path):
    chunks = b"".join(chunk(*pair) for pair in CHUNKS.items())
    source = add_chunks(write(tmp_path / "a.wav", SOUND, 48000, "PCM_24"), chunks)
    said = run(*COPY, source, tmp_path / "b.flac").stderr
    assert all(f"the {name.decode().strip()} chunk" in said for name in CHUNKS)


def test_each_stem_and_each_source_keeps_its_timecode(tmp_path):
    bext = chunk(b"bext", CHUNKS[b"bext"])
    a, b, mixture = (
        add_chunks(write(tmp_path / f"{name}.wav", samples), bext)
        for name, samples in {"a": SOUND[0], "b": SOUND[1], "mixture": SOUND.sum(0)}.items()
    )
    run("refine", mixture, a, b, "-o", tmp_path / "out/refined")
    run("learn", a, b, "-o", tmp_path / "model.npz", "--iterations", 1)
    run("separate", mixture, tmp_path / "model.npz", "-o", tmp_path / "out/separated")
    assert [bext in path.read_bytes() for path in tmp_path.glob("out/*/*")] == [True] * 4


def test_a_latin_1_title_is_kept(tmp_path):
    title = chunk(b"LIST", b"INFO" + chunk(b"INAM", "Étude\0".encode("latin-1")))
    source = add_chunks(write(tmp_path / "a.wav", SOUND, 48000, "PCM_16"), title)
    for name in ("b.wav", "b.flac"):
        run(*COPY, source, tmp_path / name)
    assert title in (tmp_path / "b.wav").read_bytes()
    assert mutagen.File(tmp_path / "b.flac")["title"] == ["Étude"]


def surround(path, layout, channels):
    """Channel k, in a WAV file's order, has a tone of 40 + 10 k Hz, which even LFE can carry."""
    tones = 0.3 * np.sin(np.outer(40 + 10 * np.arange(channels), np.arange(48000) * np.pi / 24000))
    return encoded(path, tones, "-af", f"channelmap=channel_layout={layout}")


@pytest.mark.parametrize(
    ("layout", "channels", "given", "wanted"),
    [
        *(("7.1", 8, "wav", wanted) for wanted in ("wav", "rf64", "w64", "flac", "ogg", "opus")),
        *(("5.1", 6, "wav", wanted) for wanted in ("flac", "ogg", "opus", "m4a")),
        *(("5.1", 6, given, "wav") for given in ("flac", "ogg", "opus", "m4a")),
        *(("5.1", 6, same, same) for same in ("flac", "ogg", "opus", "m4a")),
        *(("5.1(side)", 6, given, "wav") for given in ("flac", "aiff", "caf")),
        *(("5.1(side)", 6, same, same) for same in ("flac", "aiff", "caf")),
        ("2.1", 3, "wav", "flac"),
    ],
)
def test_each_channel_keeps_its_speaker(tmp_path, layout, channels, given, wanted):
    source, target = surround(tmp_path / f"a.{given}", layout, channels), tmp_path / f"b.{wanted}"
    run(*COPY, source, target)
    assert probed(target)["streams"][0]["channel_layout"] == layout
    hertz = abs(np.fft.rfft(decoded(target, channels), 48000)).argmax(1)
    np.testing.assert_array_equal(hertz, 40 + 10 * np.arange(channels))


@pytest.mark.parametrize("ending", ["ogg", "opus", "aiff", "m4a"])
def test_speakers_that_a_format_cannot_name_are_refused(tmp_path, ending):
    source = surround(tmp_path / "a.wav", "FL+FR+LFE+TC", 4)
    assert "FL FR LFE TC" in refusal(*COPY, source, tmp_path / f"b.{ending}")


def test_unnamed_channels_stay_unnamed_or_their_new_speakers_are_named(tmp_path):
    tones = 0.3 * np.sin(np.outer(np.arange(1, 7), np.arange(48000) * np.pi / 24))
    source = write(tmp_path / "a.wav", tones, 48000)
    run(*COPY, source, target := tmp_path / "b.opus")
    assert run(*COPY, target, target, "--force").stderr == ""
    assert "channel_layout" not in probed(target)["streams"][0]
    hertz = abs(np.fft.rfft(decoded(target, 6), 48000)).argmax(1)
    np.testing.assert_array_equal(hertz, 1000 * np.arange(1, 7))
    assert "FL FR FC LFE BL BR" in run(*COPY, source, tmp_path / "b.ogg").stderr


def test_b_format_stays_b_format_or_is_refused(tmp_path):
    guid = bytes.fromhex("010000002107d3118644c8c1ca000000")
    form = struct.pack("<HHIIHHHHI", 0xFFFE, 4, 48000, 384000, 8, 16, 22, 16, 0) + guid
    audio = chunk(b"data", np.arange(400, dtype="<i2").tobytes())
    (source := tmp_path / "a.amb").write_bytes(
        chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + audio)
    )
    run(*COPY, source, tmp_path / "b.wav")
    assert chunk(b"fmt ", form) in (tmp_path / "b.wav").read_bytes()
    np.testing.assert_array_equal(read(tmp_path / "b.wav"), read(source))
    for ending in ("flac", "ogg"):
        assert "B-format" in refusal(*COPY, source, tmp_path / f"b.{ending}")


@pytest.mark.parametrize(
    ("ending", "option", "value"),
    [
        ("mp3", "-b:a", "320k"),
        ("mp3", "-b:a", "64k"),
        ("mp3", "-q:a", 2),
        ("opus", "-b:a", "128k"),
        ("opus", "-b:a", "32k"),
        ("ogg", "-q:a", 8),
        ("ogg", "-q:a", 1),
        ("m4a", "-b:a", "96k"),
    ],
)
def test_the_bit_rate_is_kept(tmp_path, ending, option, value):
    music = resample_poly(voices(2, 4.0), 3, 1, axis=1) + 0.01 * noise(2, 192_000)
    source = encoded(tmp_path / f"a.{ending}", music, option, value)
    run("rotate", source, target := tmp_path / f"b.{ending}", "--degrees", 30)
    assert target.stat().st_size == pytest.approx(source.stat().st_size, rel=0.15)

"""Which of the two libraries does what. Each format has one decoder and one encoder.

libsndfile ends an MP3 early without a word, knows no M4A, refuses some FLAC files, and takes the
floats of some W64 files for integers. FFmpeg takes some of WAV's sample formats for others, gets
the length of a short Vorbis file wrong, and decodes Opus only at 48 kHz. As PyAV builds it, it has
no good Vorbis encoder, and its MP3 files at low rates come out too long.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from phasefast._cli.encoding import Encoding
from phasefast._cli.formats import chunks, sndfile
from phasefast._cli.formats.header import Header
from phasefast._cli.formats.tags import Tags
from phasefast._runtime.arrays import Array

_COMPRESSED_ENDINGS = (
    *(".3gp", ".aac", ".amr", ".ape", ".flac", ".m4a", ".m4b", ".mka", ".mp2", ".mp3", ".mp4"),
    *(".oga", ".ogg", ".opus", ".webm", ".wma", ".wv"),
)
_FFMPEG_OPENS = ("AAC", "AMR", "APE", "ASF", "FLAC", "MATROSKA", "MP3", "MP4", "OGG", "W64", "WV")
#: FFmpeg reads the tags of these too. Of the last two, only it knows the length that they state.
_FFMPEG_DESCRIBES = ("AIFF", "CAF", "RF64", "WAV", "WAVEX", "AU", "NIST")


def header(path: Path, ending: str) -> Header:
    """The ending says which library is asked what the file is. The file may be of either's."""
    from_ffmpeg = ending.lower() in (*_COMPRESSED_ENDINGS, ".w64")
    found = _ffmpeg_header(path) if from_ffmpeg else sndfile.header(path)
    if from_ffmpeg != _ffmpeg_opens(found.encoding):
        found = sndfile.header(path) if from_ffmpeg else _ffmpeg_header(path)
    encoding = found.encoding
    if encoding.container == "OGG" and not _ffmpeg_decodes(encoding):
        own = sndfile.header(path)
        return replace(found, encoding=replace(encoding, rate=own.encoding.rate), length=own.length)
    if encoding.container in ("AU", "NIST") and encoding.bits:
        stated = _ffmpeg_header(path)
        return replace(found, length=max(found.length, stated.length if stated.is_stated else 0))
    if encoding.container in ("AIFF", "CAF") and encoding.channels > 2:
        speakers = _ffmpeg_header(path).encoding.speakers
    elif encoding.container == "W64":
        with path.open("rb") as file:
            speakers = chunks.speakers_of(file)
    else:
        return found
    return replace(found, encoding=replace(encoding, speakers=speakers))


def decode(path: Path, encoding: Encoding, on_damage: Callable[[str], None]) -> Iterator[Array]:
    if not _ffmpeg_decodes(encoding):
        return sndfile.decode(path, encoding)
    from phasefast._cli.formats import ffmpeg

    return ffmpeg.decode(path, encoding, on_damage)


def count(path: Path, found: Header, on_damage: Callable[[str], None]) -> int:
    """The samples that are really there. libsndfile goes by the file's size, or its last page."""
    if not _ffmpeg_decodes(found.encoding):
        return sndfile.header(path).length
    return sum(block.shape[1] for block in decode(path, found.encoding, on_damage))


def padding(encoding: Encoding) -> float:
    """The most samples of a stated length that are no audio. Encoders differ on counting them."""
    return 0.15 * encoding.rate if encoding.is_lossy and _ffmpeg_decodes(encoding) else 0


def tags(path: Path, container: str) -> Tags:
    if container not in (*_FFMPEG_OPENS, *_FFMPEG_DESCRIBES):
        return Tags()
    from phasefast._cli.formats import ffmpeg

    return ffmpeg.tags(path)


def can_encode(encoding: Encoding) -> bool:
    if not _ffmpeg_encodes(encoding):
        return sndfile.can_encode(encoding)
    from phasefast._cli.formats import ffmpeg

    return ffmpeg.can_encode(encoding)


def encode(path: Path, encoding: Encoding, blocks: Iterable[Array], tags: Tags) -> None:
    """The tags are written only where the library has a way to."""
    if not _ffmpeg_encodes(encoding):
        return sndfile.encode(path, encoding, blocks, tags)
    from phasefast._cli.formats import ffmpeg

    return ffmpeg.encode(path, encoding, blocks, tags)


def _ffmpeg_header(path: Path) -> Header:
    from phasefast._cli.formats import ffmpeg

    return ffmpeg.header(path)


def _ffmpeg_opens(encoding: Encoding) -> bool:
    return encoding.container in _FFMPEG_OPENS or encoding.is_lossy


def _ffmpeg_decodes(encoding: Encoding) -> bool:
    is_xiph = encoding.container == "OGG" and encoding.subtype in ("OPUS", "VORBIS")
    return _ffmpeg_opens(encoding) and not is_xiph


def _ffmpeg_encodes(encoding: Encoding) -> bool:
    return encoding.container == "MP4" or encoding.subtype == "OPUS"

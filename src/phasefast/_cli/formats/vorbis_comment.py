"""Tags as FLAC, Vorbis and Opus files hold them (RFC 9639, sections 8.6 and 8.8)."""

import base64
import struct

from phasefast._cli.formats import speakers as layouts
from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.tags import Cover, Tags

#: The fields that FFmpeg has other names for.
_FIELDS = {"album_artist": "ALBUMARTIST", "disc": "DISCNUMBER", "track": "TRACKNUMBER"}
_PICTURE_TYPES = {"Cover (front)": 3, "Cover (back)": 4}


def comment(tags: Tags, *, speakers: Speakers = (), with_covers: bool = False) -> bytes:
    fields = [
        (_FIELDS.get(name.lower(), name.upper()), text)
        for name, text in tags.text.items()
        if name.isascii() and name.isprintable() and "=" not in name
    ]
    for number, chapter in enumerate(tags.chapters):
        minutes, milliseconds = divmod(round(1000 * chapter.start), 60_000)
        start = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        fields += [(f"CHAPTER{number:03}", start), (f"CHAPTER{number:03}NAME", chapter.title)]
    if not layouts.are_plain(speakers):
        fields.append(("WAVEFORMATEXTENSIBLE_CHANNEL_MASK", f"0x{layouts.mask_of(speakers):04X}"))
    for cover in tags.covers if with_covers else ():
        fields.append(("METADATA_BLOCK_PICTURE", base64.b64encode(picture(cover)).decode()))
    entries = [_counted("<I", f"{name}={text}".encode()) for name, text in fields]
    return _counted("<I", b"phasefast") + struct.pack("<I", len(entries)) + b"".join(entries)


def picture(cover: Cover) -> bytes:
    return b"".join(
        [
            struct.pack(">I", _PICTURE_TYPES.get(cover.role, 0)),
            _counted(">I", f"image/{cover.codec.replace('mjpeg', 'jpeg')}".encode()),
            _counted(">I", cover.title.encode()),
            struct.pack(">4I", cover.width, cover.height, 0, 0),
            _counted(">I", cover.data),
        ]
    )


def _counted(layout: str, data: bytes) -> bytes:
    return struct.pack(layout, len(data)) + data

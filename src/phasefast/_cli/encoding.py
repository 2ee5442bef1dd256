"""How a file stores its audio, and what that leaves room for."""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
import soundfile

from phasefast._cli.formats.speakers import Speakers
from phasefast._runtime.arrays import Array

#: Samples of each channel that go to or from a library in one call.
BLOCK = 1 << 16
#: The container that is written for each ending of a name.
CONTAINERS = {
    **dict.fromkeys((".aif", ".aifc", ".aiff"), "AIFF"),
    **dict.fromkeys((".amb", ".bwf", ".wav", ".wave"), "WAV"),
    **dict.fromkeys((".m4a", ".m4b"), "MP4"),
    **dict.fromkeys((".oga", ".ogg", ".opus"), "OGG"),
    ".au": "AU",
    ".caf": "CAF",
    ".flac": "FLAC",
    ".mp3": "MP3",
    ".rf64": "RF64",
    ".sph": "NIST",
    ".w64": "W64",
}
_FLOATS = ("FLOAT", "DOUBLE")
_LOSSY = ("AAC", "AC3", "AMR", "EAC3", "MPEG", "OPUS", "SPEEX", "VORBIS", "WMA")
#: The sample formats of the containers that FFmpeg writes, and Ogg's. libsndfile knows the others'.
_SUBTYPES = {
    "MP3": ("MPEG_LAYER_III",),
    "MP4": ("AAC", "ALAC_16", "ALAC_24"),
    "OGG": ("OPUS", "VORBIS"),
}
#: The containers that count their bytes in 32 bits, and what each becomes when that is too few.
_LARGER = {"AIFF": None, "WAV": "RF64", "WAVEX": "RF64"}
_LARGEST = 2**32 - 2**16  # less room for the header


@dataclass(frozen=True)
class Encoding:
    rate: int
    channels: int
    container: str = "WAV"
    subtype: str = "FLOAT"  #: the sample format, by libsndfile's name
    speakers: Speakers = ()
    bit_rate: int = 0  #: for a lossy encoder to aim at; 0 leaves it to that

    @property
    def bits(self) -> int:
        """Of an integer sample; 0 for other kinds."""
        kind, _, bits = self.subtype.partition("_")
        return int(bits.lstrip("SU")) if kind in ("ALAC", "PCM") and bits[-1].isdigit() else 0

    @property
    def width(self) -> int:
        """The bits that a sample takes, at most, unless it is lossy."""
        return self.bits or {"DOUBLE": 64, "FLOAT": 32}.get(self.subtype, 8)

    @property
    def dtype(self) -> str:
        """The narrowest type that holds every sample exactly."""
        return "float64" if self.subtype == "DOUBLE" or self.bits > 24 else "float32"

    @property
    def is_lossy(self) -> bool:
        return self.subtype.startswith(_LOSSY)

    @property
    def padding(self) -> int:
        """The most samples that an encoder adds, to fill its last block or an odd byte."""
        if "ADPCM" in self.subtype or self.subtype.startswith(("G72", "GSM")):
            return BLOCK
        return int(self.container in ("AIFF", "VOC") and self.bits <= 8)

    def converted(self, source: Path, target: Path, as_float: bool) -> Encoding:
        """For a file `target` made from `source`: the same, as far as its name allows."""
        suffix, container = target.suffix.lower(), self.container
        if suffix != source.suffix.lower() or not _is_written(container):
            if suffix not in CONTAINERS:
                raise click.ClickException(
                    f"cannot tell a format to write from {target}; "
                    f"end it in one of {' '.join(sorted(CONTAINERS))}"
                )
            container = CONTAINERS[suffix]
        if as_float:
            choices = [self.subtype if self.subtype in _FLOATS else "FLOAT"]
        elif container == "OGG":
            choices = ["OPUS"] if suffix == ".opus" else [self.subtype, "VORBIS"]
        elif container == "MP4":
            choices = ["AAC" if self.is_lossy else "ALAC_16" if 0 < self.bits <= 16 else "ALAC_24"]
        elif self.is_lossy or container == "MP3":  # floats are what a lossy codec decodes to
            choices = ["MPEG_LAYER_III"] if container == "MP3" else ["FLOAT", "PCM_24"]
        else:
            sizes = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
            wide_enough = [name for name, bits in sizes.items() if 0 < self.bits <= bits]
            choices = [self.subtype, *wide_enough, "PCM_24"]
        for subtype in choices:
            if _holds(container, subtype):
                return replace(self, container=container, subtype=subtype)
        raise click.ClickException(f"{target} cannot hold {choices[0]} samples; use a .wav file")

    def with_room(self, length: int, other_bytes: int, target: Path) -> Encoding:
        """RF64 for a WAV file that would be over 4 GiB."""
        size = length * self.channels * self.width // 8 + other_bytes
        if self.container not in _LARGER or size <= _LARGEST:
            return self
        if (larger := _LARGER[self.container]) and _holds(larger, self.subtype):
            return replace(self, container=larger)
        raise click.ClickException(f"{target} cannot hold over 4 GiB; use a .caf or .w64 file")

    def headroom(self, lowest: float, highest: float) -> float:
        """The largest gain, up to 1, with which samples in this range do not clip."""
        if self.subtype in _FLOATS:
            return 1.0
        step = 2.0 ** (1 - (self.bits or 16))
        if lowest > -1 - step / 2 and highest < 1 - step / 2:  # they round to within full scale
            return 1.0
        return (1 - step) / max(-lowest, highest)

    def quantised(self, samples: Array) -> Array:
        """As the nearest integers, in the top bits of their type. libsndfile would round down."""
        if not self.bits:
            return samples
        width = 16 if self.bits <= 16 else 32
        exact = np.float64 if self.bits > 24 else samples.dtype
        steps = np.multiply(samples, 2.0 ** (self.bits - 1), dtype=exact)
        integers: Array = np.rint(steps, out=steps).astype(f"int{width}")
        return integers << (width - self.bits) if width > self.bits else integers


def _is_written(container: str) -> bool:
    return container in _SUBTYPES or container in soundfile.available_formats()


def _holds(container: str, subtype: str) -> bool:
    if container in _SUBTYPES:
        return subtype in _SUBTYPES[container]
    return subtype in soundfile.available_subtypes(container)

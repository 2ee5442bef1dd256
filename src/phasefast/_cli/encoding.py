"""How a file stores its audio, and what that leaves room for."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import numpy as np
import soundfile

from phasefast._runtime.arrays import Array

#: libsndfile's container for each ending of a name.
CONTAINERS = {
    ".aif": "AIFF",
    ".aifc": "AIFF",
    ".aiff": "AIFF",
    ".au": "AU",
    ".caf": "CAF",
    ".flac": "FLAC",
    ".mp3": "MP3",
    ".oga": "OGG",
    ".ogg": "OGG",
    ".opus": "OGG",
    ".rf64": "RF64",
    ".sph": "NIST",
    ".w64": "W64",
    ".wav": "WAV",
}
_FLOATS = ("FLOAT", "DOUBLE")
_BITS = {
    "PCM_S8": 8,
    "PCM_U8": 8,
    **{f"PCM_{bits}": bits for bits in (16, 24, 32)},
    **{f"ALAC_{bits}": bits for bits in (16, 20, 24, 32)},
}


@dataclass(frozen=True)
class Encoding:
    rate: int
    channels: int
    container: str = "WAV"
    subtype: str = "FLOAT"  #: the sample format, by libsndfile's name
    tags: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(file: soundfile.SoundFile) -> Encoding:
        return Encoding(
            file.samplerate, file.channels, file.format, file.subtype, file.copy_metadata()
        )

    @property
    def dtype(self) -> str:
        """The narrowest type that holds every sample exactly."""
        return "float64" if self.subtype == "DOUBLE" or _BITS.get(self.subtype) == 32 else "float32"

    @property
    def is_lossy(self) -> bool:
        return self.subtype.startswith(("MPEG", "VORBIS", "OPUS"))

    def converted(self, source: Path, target: Path, as_float: bool) -> Encoding:
        """For a file `target` made from `source`: the same, as far as its name allows."""
        suffix, container = target.suffix.lower(), self.container
        if suffix != source.suffix.lower():
            if suffix not in CONTAINERS:
                raise click.ClickException(
                    f"cannot tell a format from {target}; end it in one of {' '.join(CONTAINERS)}"
                )
            container = CONTAINERS[suffix]
        if as_float:
            choices = [self.subtype if self.subtype in _FLOATS else "FLOAT"]
        elif suffix == ".opus":
            choices = ["OPUS"]
        elif container == "MP3":
            choices = ["MPEG_LAYER_III"]
        elif self.is_lossy and container != "OGG":
            choices = ["FLOAT", "PCM_24"]  # what a lossy codec decodes to
        else:
            nearest = {8: ["PCM_S8", "PCM_U8"], 16: ["PCM_16"]}.get(_BITS.get(self.subtype, 0), [])
            choices = [self.subtype, *nearest, "PCM_24", "VORBIS"]
        for subtype in choices:
            if soundfile.check_format(container, subtype):
                return replace(self, container=container, subtype=subtype)._writable(target)
        raise click.ClickException(f"{target} cannot hold {choices[0]} samples; use a .wav file")

    def _writable(self, target: Path) -> Encoding:
        """Codecs limit the rate and the channels, which is best found out before the work."""
        try:
            soundfile.SoundFile(
                io.BytesIO(), "w", self.rate, self.channels, self.subtype, format=self.container
            ).close()
        except soundfile.LibsndfileError:
            raise click.ClickException(
                f"{target} cannot hold {self.channels} channel(s) at {self.rate} Hz; use .wav"
            ) from None
        return self

    def headroom(self, lowest: float, highest: float) -> float:
        """The largest gain, up to 1, with which samples in this range do not clip."""
        if self.subtype in _FLOATS:
            return 1.0
        step = 2.0 ** (1 - _BITS.get(self.subtype, 16))
        if lowest > -1 - step / 2 and highest < 1 - step / 2:  # they round to within full scale
            return 1.0
        return (1 - step) / max(-lowest, highest)

    def rounded(self, samples: Array) -> Array:
        """To the nearest integer sample. libsndfile would round down, by half a step on average."""
        if self.subtype not in _BITS:
            return samples
        steps = 2.0 ** (_BITS[self.subtype] - 1)
        nearest: Array = np.rint(samples.astype(np.float64) * steps) / steps
        return nearest

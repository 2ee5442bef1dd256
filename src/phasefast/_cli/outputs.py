"""Writing a command's files: all of them or none, and over nothing unless forced."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import numpy as np
import soundfile

from phasefast._cli.encoding import Encoding
from phasefast._cli.files import BLOCK, named_errors
from phasefast._cli.terminal import warn
from phasefast._runtime.units import decibels
from phasefast._runtime.arrays import Array


class Outputs:
    """Files are written under hidden names, and take their own when the `with` block ends well.

    The paths are given first, so that a refusal comes before the work and not after it.
    """

    def __init__(self, paths: Iterable[Path | None], force: bool) -> None:
        self._force = force
        self._partial: dict[Path, Path] = {}
        self._new_folders: list[Path] = []
        check_free(paths, force)

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                check_free(self._partial, self._force)  # one may have appeared during the work
                for path, partial in self._partial.items():
                    with named_errors("write", path):
                        partial.replace(path)
        finally:
            for partial in self._partial.values():
                with suppress(OSError):
                    partial.unlink()
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    folder.rmdir()  # only if it is still empty

    @contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """The place to write what will become `path`."""
        with named_errors("write", path):
            for folder in reversed(path.parents):
                if not folder.exists():
                    folder.mkdir()
                    self._new_folders.append(folder)
            hidden = path.with_name(f".phasefast-{secrets.token_hex(6)}.partial")
            partial = self._partial.setdefault(path, hidden)
            partial.touch()
            yield partial

    def blocks(self, path: Path, blocks: Iterable[Array], encoding: Encoding) -> None:
        """Writes blocks of `(channels, samples)`. The caller sees to it that they do not clip."""
        with (
            self.file(path) as partial,
            soundfile.SoundFile(
                os.fsencode(partial),
                "w",
                encoding.rate,
                encoding.channels,
                encoding.subtype,
                format=encoding.container,
            ) as file,
        ):
            for tag, text in encoding.tags.items():
                with suppress(soundfile.LibsndfileError):  # not every container has tags
                    setattr(file, tag, text)
            for block in blocks:
                # libsndfile's Vorbis encoder overflows the stack on a long write.
                for start in range(0, block.shape[1], BLOCK):
                    file.write(encoding.rounded(block[:, start : start + BLOCK]).T)

    def audio(
        self, paths: Sequence[Path], signals: Sequence[Array] | Array, encodings: Sequence[Encoding]
    ) -> float:
        """Writes signals that belong together. Returns the one gain that kept all from clipping."""
        gain, tightest = min(
            (encoding.headroom(float(signal.min()), float(signal.max())), path)
            for path, signal, encoding in zip(paths, signals, encodings, strict=True)
        )
        if gain < 1:
            warn_of_gain(tightest, gain, len(paths))
        for path, signal, encoding in zip(paths, signals, encodings, strict=True):
            self.blocks(path, [signal if gain == 1 else scaled(signal, gain)], encoding)
        return gain


def check_free(paths: Iterable[Path | None], force: bool) -> None:
    """Refuses outputs that would replace a folder, a device, each other or, unforced, a file."""
    seen = set()
    for path in filter(None, paths):
        with named_errors("write", path):
            if path.is_dir():
                raise click.ClickException(f"{path} is a folder")
            if path.exists() and not path.is_file():
                raise click.ClickException(f"{path} is not a regular file")
        if not force and os.path.lexists(path):
            raise click.ClickException(f"{path} exists; pass --force to replace it")
        if (name := os.path.abspath(path).casefold()) in seen:
            raise click.ClickException(f"two outputs would both be named {path}")
        seen.add(name)


def scaled(signal: Array, gain: float) -> Array:
    """In float64, since float32 could round a 24-bit peak back up over full scale."""
    return np.multiply(signal, gain, dtype=np.float64)


def warn_of_gain(path: Path, gain: float, count: int = 1) -> None:
    what = "it is" if count == 1 else f"all {count} files are"
    warn(
        f"{path} would clip, so {what} turned down by {-decibels(gain):.2g} dB; "
        "--float keeps the level"
    )


def output_encoding(source: Path, encoding: Encoding, target: Path, as_float: bool) -> Encoding:
    """The input's encoding, with a warning if the output's container has no such samples."""
    converted = encoding.converted(source, target, as_float)
    if converted.subtype != encoding.subtype and not as_float:
        warn(f"{target} will hold {converted.subtype} samples, not {encoding.subtype}")
    return converted


def output_name(name: Path, as_float: bool) -> Path:
    """An output named after its input. Few containers but WAV hold floating-point samples."""
    return name.with_suffix(".wav") if as_float and name.suffix.lower() != ".wav" else name


def residual_name(taken: Iterable[str]) -> str:
    """A name for what some sources leave, that none of them has."""
    name, others = "residual", {other.casefold() for other in taken}
    while name in others:
        name += "_"
    return name

"""The one way out for a command's files: all of them or none, and over nothing unless forced."""

import os
import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import click
import numpy as np

from phasefast._cli.encoding import BLOCK
from phasefast._cli.files import named_errors
from phasefast._cli.meter import Meter
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress_of_samples, warn
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels


class Outputs:
    """Files are written under hidden names, and take their own when the `with` block ends well.

    The paths are given first, so that a refusal comes before the work and not after it. `inputs`
    are files that no output may replace, even by force.
    """

    def __init__(
        self, paths: Iterable[Path | None], force: bool, inputs: Iterable[Path] = ()
    ) -> None:
        self._force = force
        self._finished: dict[Path, Path] = {}
        self._hidden: list[Path] = []
        self._new_folders: list[Path] = []
        check_free(paths, force, inputs)

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                check_free(self._finished, self._force)  # one may have appeared during the work
                for path, partial in self._finished.items():
                    with named_errors("write", path):
                        partial.replace(path.resolve())
                for folder in {partial.parent for partial in self._finished.values()}:
                    with suppress(OSError):  # not every file system can sync a folder
                        _sync(folder)
        finally:
            for partial in self._hidden:
                with suppress(OSError):
                    partial.unlink()
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    folder.rmdir()  # only if it is still empty

    @contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """The place to write what will become `path`."""
        with named_errors("write", path):
            partial = self._beside(path)
            yield partial
            _sync(partial)
            if path.exists():
                _inherit(path, partial)
            self._finished[path] = partial

    def stream(self, result: Result, signal: Callable[[], Iterable[Array]]) -> tuple[Meter, float]:
        """Writes the blocks of `(channels, samples)` that `signal()` gives, in constant memory.

        The peak and the length are known only at the end, so a signal that would clip, or outgrow
        its container, is asked for again. Returns its measure, and the gain that it was given.
        """
        meter = Meter()
        result = result.with_room(result.origin.header.length if result.origin else 0)

        def headroom() -> float:
            return result.encoding.headroom(meter.lowest, meter.highest)

        with self._bare(result) as bare:
            blocks = meter.watch(signal())
            result.encode(takewhile(lambda _: headroom() == 1, blocks), bare)
            deque(blocks, maxlen=0)
            gain, roomy = headroom(), result.with_room(meter.length)
            if gain < 1:
                _warn_of_gain(result.path, gain)
            if gain < 1 or roomy is not result:
                roomy.encode(_scaled(signal(), gain), bare)
            self._finish(roomy, bare, meter.length)
        return meter, gain

    def audio(self, results: Sequence[Result], signals: Sequence[Array] | Array) -> float:
        """Writes signals that belong together. Returns the one gain that kept all from clipping."""
        gain, tightest = min(
            (result.encoding.headroom(float(signal.min()), float(signal.max())), result.path)
            for result, signal in zip(results, signals, strict=True)
        )
        if gain < 1:
            _warn_of_gain(tightest, gain, len(results))
        for result, signal in zip(results, signals, strict=True):
            length = signal.shape[1]
            blocks = (signal[:, start : start + BLOCK] for start in range(0, length, BLOCK))
            roomy = result.with_room(length)
            with self._bare(roomy) as bare:
                roomy.encode(_scaled(progress_of_samples(blocks, "Writing", length), gain), bare)
                self._finish(roomy, bare, length)
        return gain

    @contextmanager
    def _bare(self, result: Result) -> Iterator[Path]:
        with named_errors("write", result.path):
            yield self._beside(result.path)

    def _finish(self, result: Result, bare: Path, length: int) -> None:
        with self.file(result.path) as partial:
            result.wrap(bare, partial)
        result.check(partial, length)

    def _beside(self, path: Path) -> Path:
        """A new hidden file in the folder that the path, or the link that it is, leads to."""
        target = path.resolve()
        for folder in reversed(target.parents):
            if not folder.exists():
                folder.mkdir()
                self._new_folders.append(folder)
        self._hidden.append(target.with_name(f".phasefast-{secrets.token_hex(6)}.partial"))
        self._hidden[-1].touch(0o600 if target.exists() else 0o666, exist_ok=False)
        return self._hidden[-1]


def check_free(paths: Iterable[Path | None], force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses to replace a folder, a device, an input, another output or, unforced, a file."""
    seen, needed = set(), {identity(path): path for path in inputs}
    for path in filter(None, paths):
        with named_errors("write", path):
            if path.is_dir():
                raise click.ClickException(f"{path} is a folder")
            if path.exists() and not path.is_file():
                raise click.ClickException(f"{path} is not a regular file")
        if identity(path) in needed:
            raise click.ClickException(
                f"an output would replace the input {needed[identity(path)]}"
            )
        if not force and os.path.lexists(path):
            raise click.ClickException(f"{path} exists; pass --force to replace it")
        if (name := os.path.realpath(path).casefold()) in seen:
            raise click.ClickException(f"two outputs would both be named {path}")
        seen.add(name)


def identity(path: Path) -> object:
    """The same for all the names of one file."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


def output_name(name: Path, as_float: bool) -> Path:
    """An output named after its input. Few containers but WAV hold floating-point samples."""
    return name.with_suffix(".wav") if as_float and name.suffix.lower() != ".wav" else name


def residual_name(taken: Iterable[str]) -> str:
    """A name for what some sources leave, that none of them has."""
    name, others = "residual", {other.casefold() for other in taken}
    while name in others:
        name += "_"
    return name


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _inherit(old: Path, new: Path) -> None:
    """The owner, the mode and the extended attributes, as far as the file system and user may."""
    status = old.stat()
    for owner in (-1, status.st_uid):
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(OSError):
        shutil.copystat(old, new)
    os.utime(new)


def _scaled(blocks: Iterable[Array], gain: float) -> Iterable[Array]:
    """In float64, since float32 could round a 24-bit peak back up over full scale."""
    return blocks if gain == 1 else (np.multiply(block, gain, dtype=np.float64) for block in blocks)


def _warn_of_gain(path: Path, gain: float, count: int = 1) -> None:
    what = "it is" if count == 1 else f"all {count} files are"
    warn(
        f"{path} would clip, so {what} turned down by {-decibels(gain):.2g} dB; "
        "--float keeps the level"
    )

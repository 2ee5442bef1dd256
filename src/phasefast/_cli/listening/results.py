"""The results file that the page saves, and how its answers are scored.

The format is a promise to users, and docs/experiments.md describes it. A change that an older
reader would misread takes a new version.
"""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import click
import msgspec

from phasefast._cli.files import named_errors
from phasefast._cli.terminal import warn

FORMAT = "phasefast-listening-results"
VERSION = 1

AudioName = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]


class Trial(msgspec.Struct):
    category: str
    reference: AudioName
    a: AudioName
    b: AudioName
    answer: Literal["A", "B"]

    def __post_init__(self) -> None:
        self.category = unicodedata.normalize("NFC", self.category)  # macOS parts the accents
        if self.a == self.b:
            raise ValueError("a and b are the same sound")

    @property
    def right(self) -> bool:
        chosen = self.a if self.answer == "A" else self.b
        return chosen == original_first(self.reference, (self.a, self.b))[0]


class Session(msgspec.Struct, frozen=True):
    """One listener's way through the test."""

    session: str
    trials: Annotated[list[Trial], msgspec.Meta(min_length=1)]  #: in the order they were heard
    listener: str = ""
    test: object = None  #: the build of the test that was taken


class _Header(msgspec.Struct):
    format: str = ""
    version: float = 0  #: some editors write 1 as 1.0


def original_first(reference: str, candidates: Iterable[str]) -> list[str]:
    """Which candidate is the unrotated one follows from the random names, by a hash.

    So the page holds no answers, and there is no key file to keep from listeners, or to lose.
    """
    return sorted(candidates, key=lambda name: hashlib.sha256((reference + name).encode()).digest())


def read_sessions(paths: Iterable[Path]) -> list[Session]:
    """A session that was saved twice counts once."""
    sessions: dict[str, tuple[Path, Session]] = {}
    for path in paths:
        session = _read(path)
        if session.session not in sessions:
            sessions[session.session] = path, session
            continue
        first_path, first = sessions[session.session]
        if first.trials != session.trials:
            raise click.ClickException(f"{path} is the session in {first_path}, with other answers")
        warn(f"{path} is the session in {first_path} again, and counts once")
    tests = {str(session.test): path for path, session in sessions.values() if session.test}
    if len(tests) > 1:
        first_path, other_path, *_ = tests.values()
        warn(
            f"the results of {len(tests)} different tests are pooled, "
            f"as in {first_path} and {other_path}"
        )
    return [session for _, session in sessions.values()]


def _read(path: Path) -> Session:
    try:
        with named_errors("read", path):
            document = json.loads(path.read_bytes())
        header = msgspec.convert(document, _Header, strict=False)
        if header.format != FORMAT:
            raise ValueError(f'its "format" is not "{FORMAT}"')
        if header.version != VERSION:
            raise ValueError(
                f"it has version {header.version:g}, and this phasefast reads {VERSION}"
            )
        return msgspec.convert(document, Session)
    except json.JSONDecodeError as error:
        raise click.ClickException(f"cannot read {path}: it is not JSON ({error})") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise click.ClickException(f"cannot read {path} as listening results: {error}") from None

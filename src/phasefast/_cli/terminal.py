"""What the commands say: figures on standard output, warnings and progress on standard error."""

import json
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

import click


def say(line: str) -> None:
    click.echo(click.format_filename(line))  # names need not be valid UTF-8


def warn(message: str) -> None:
    click.echo(f"Warning: {click.format_filename(message)}", err=True)


def report(figures: Mapping[str, object], lines: Iterable[str], as_json: bool) -> None:
    for line in [json.dumps(_finite(figures), indent=2)] if as_json else lines:
        say(line)


def progress[T](steps: Iterable[T], title: str, total: int | None = None) -> Generator[T]:
    """Shows a bar on a terminal, once the work has taken a second."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    yield from tqdm(steps, title, total, leave=False, disable=None, delay=1, bar_format=layout)


@contextmanager
def counter(title: str, total: int) -> Iterator[Callable[[int, float], None]]:
    """The same bar, as a callback for the library's iterations."""
    with closing(progress(range(total), title)) as steps:

        def count(_iteration: int, _loss: float) -> None:
            next(steps, None)

        yield count


def _finite(value: object) -> object:
    """JSON has no infinity or NaN, so the level of silence and an undefined figure are null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

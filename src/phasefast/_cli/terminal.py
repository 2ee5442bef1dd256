"""What the commands say: figures on standard output, warnings and progress on standard error."""

import json
import math
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from contextlib import closing, contextmanager

import click

from phasefast._runtime.arrays import Array


def say(line: str) -> None:
    click.echo(click.format_filename(line))  # names need not be valid UTF-8


def warn(message: str) -> None:
    click.echo(f"Warning: {click.format_filename(message)}", err=True)


def report(figures: Mapping[str, object], lines: Iterable[str], as_json: bool) -> None:
    for line in [json.dumps(_finite(figures), indent=2)] if as_json else lines:
        say(line)


def progress[T](steps: Iterable[T], title: str, total: int | None = None) -> Generator[T]:
    """Shows a bar on a terminal, once the work has taken a second."""
    if total is None and isinstance(steps, Sized):
        total = len(steps)
    yield from _with_bar(steps, title, total, lambda _: 1)


def progress_of_samples(blocks: Iterable[Array], title: str, length: int) -> Generator[Array]:
    """The same bar. The length may be an estimate, or 0 if there is none."""
    yield from _with_bar(blocks, title, length or None, lambda block: block.shape[-1])


@contextmanager
def counter(title: str, total: int) -> Iterator[Callable[[int, float], None]]:
    """The same bar, as a callback for the library's iterations."""
    with closing(progress(range(total), title)) as steps:

        def count(_iteration: int, _loss: float) -> None:
            next(steps, None)

        yield count


def _with_bar[T](
    steps: Iterable[T], title: str, total: int | None, size: Callable[[T], int]
) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from steps
        return
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}" if total else "{desc}: {elapsed}"
    with tqdm(desc=title, total=total, leave=False, delay=1, bar_format=layout) as bar:
        for step in steps:
            yield step
            bar.update(min(size(step), total - bar.n) if total else size(step))


def _finite(value: object) -> object:
    """JSON has no infinity or NaN, so the level of silence and an undefined figure are null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

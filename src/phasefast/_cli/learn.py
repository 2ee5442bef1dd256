"""`phasefast learn`: a dictionary of spectra for each source, from an example of it."""

import os
from itertools import chain
from pathlib import Path

import click
import numpy as np

from phasefast import nmf
from phasefast._cli import files, losses, options
from phasefast._cli.outputs import Outputs
from phasefast._cli.terminal import counter, report
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import window_length


@click.command()
@click.argument("paths", metavar="EXAMPLE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", metavar="MODEL", type=options.PATH, required=True, help="The .npz to write."
)
@click.option(
    "--components",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="The spectra to learn for each source.",
)
@click.option("--iterations", type=click.IntRange(1), default=200, show_default=True)
@options.n_fft
@options.seed
@options.as_json
@options.force
@losses.option
def learn(
    paths: tuple[Path, ...],
    output: Path,
    components: int,
    iterations: int,
    n_fft: int | None,
    seed: int | None,
    as_json: bool,
    force: bool,
) -> None:
    """Learn what some sources sound like.

    Each EXAMPLE is a recording of one source alone, or a folder of them, and names that source.
    """
    names = [Path(os.path.abspath(path)).name if path.is_dir() else path.stem for path in paths]
    for place, (path, name) in enumerate(zip(paths, names, strict=True)):
        if name.casefold() in map(str.casefold, names[:place]):
            raise click.ClickException(f"{path} would be a second source named {name}; rename it")
    found = [files.find(path) for path in paths]
    with Outputs([output], force, chain.from_iterable(found)) as outputs:
        sources = [[files.read(file) for file in recordings] for recordings in found]
        first = sources[0][0]
        examples = {
            name: _joined(path, recordings, first)
            for name, path, recordings in zip(names, paths, sources, strict=True)
        }
        n_fft = n_fft or window_length(0.08, first.rate)
        with counter("Learning", len(paths) * iterations) as count:
            model = nmf.learn(
                examples,
                sample_rate=first.rate,
                n_components=components,
                n_iter=iterations,
                rng=seed,
                callback=count,
                n_fft=n_fft,
            )
        with outputs.file(output) as partial:
            model.save(partial)
    figures = {"output": str(output), "sources": names, "sample_rate": first.rate, "n_fft": n_fft}
    report(figures, [f"{output}: {', '.join(names)}, at {first.rate} Hz"], as_json)


def _joined(path: Path, recordings: list[files.Audio], first: files.Audio) -> Array:
    """Every channel of every recording, end to end."""
    for audio in recordings:
        files.check_alike(audio, first, channels=False)
    joined = np.concatenate([row for audio in recordings for row in audio.samples])
    if not joined.any():
        raise click.ClickException(f"{path} is silent")
    return joined

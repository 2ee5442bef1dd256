"""`phasefast learn` and `phasefast separate`: separation from an example of each source."""

from __future__ import annotations

import os
from pathlib import Path

import click
import numpy as np

from phasefast._cli import files, options
from phasefast._cli.outputs import Outputs, output_encoding, output_name, residual_name
from phasefast._cli.refinement import SEPARATORS, summing
from phasefast._cli.segments import in_segments, window_length
from phasefast._cli.terminal import counter, decibels, report, rms_db
from phasefast._runtime.arrays import Array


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
    from phasefast import nmf

    names = [Path(os.path.abspath(path)).name if path.is_dir() else path.stem for path in paths]
    for place, (path, name) in enumerate(zip(paths, names, strict=True)):
        if name.casefold() in map(str.casefold, names[:place]):
            raise click.ClickException(f"{path} would be a second source named {name}; rename it")
    with Outputs([output], force) as outputs:
        sources = [[files.read(file) for file in files.find(path)] for path in paths]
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


@click.command()
@click.argument("mixture_path", metavar="MIXTURE", type=options.PATH)
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@options.folder
@click.option(
    "--method",
    type=click.Choice(["nmf", "complex", "complex-is"]),
    default="nmf",
    show_default=True,
    help="nmf fits magnitudes and then phases. The others fit both at once, and take longer.",
)
@click.option("--then", type=click.Choice(SEPARATORS), help="How nmf finds the phases.")
@click.option(
    "--residual", is_flag=True, help="Add a file for sounds that the model has no example of."
)
@options.seed
@options.as_float
@options.plot
@options.as_json
@options.force
def separate(
    mixture_path: Path,
    model_path: Path,
    output: Path,
    method: str,
    then: str | None,
    residual: bool,
    seed: int | None,
    as_float: bool,
    plot: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Separate a mixture into learned sources.

    MODEL comes from `phasefast learn`. Each of its sources is written to DIR, in MIXTURE's format.
    """
    from phasefast import nmf

    if then and method != "nmf":
        raise click.UsageError(f"--then is for --method nmf; {method} finds its own phases")
    with files.naming("read", model_path):
        model = nmf.load(model_path)
    mixture = files.read(mixture_path)
    if mixture.rate != model.sample_rate:
        raise click.ClickException(
            f"{mixture_path} is at {mixture.rate} Hz, "
            f"but {model_path} was learned at {model.sample_rate} Hz"
        )
    # A model's names are any text, and must not lead out of the folder.
    numbered = [f"source-{j + 1}" for j in range(model.n_sources)]
    names = [name.replace("/", "_") for name in model.names or numbered]
    if residual := residual or model.n_sources == 1:
        names.append(residual_name(names))
    ending = output_name(mixture_path, as_float).suffix or ".wav"
    paths = [output / (name + ending) for name in names]
    encodings = [output_encoding(mixture_path, mixture.encoding, paths[0], as_float)] * len(paths)

    def solve(span: slice) -> Array:
        phases = summing(then) if then else None
        part = mixture.samples[:, span]
        return nmf.separate(part, model, method, then=phases, residual=residual, rng=seed)

    with Outputs([*paths, plot], force) as outputs:
        length, n_fft = mixture.samples.shape[1], 2 * (len(model.dictionaries[0]) - 1)
        sources = in_segments(solve, length, n_fft, "Separating")
        gain = outputs.audio(paths, sources, encodings)
        if plot:
            from phasefast._cli import plots

            panels = dict(zip(names, sources, strict=True))
            plots.save(plots.spectrograms(panels, mixture.rate), plot, outputs)
    written = [
        {"output": str(path), "rms_db": rms_db(source) + decibels(gain)}
        for path, source in zip(paths, sources, strict=True)
    ]
    lines = map("{output}: RMS {rms_db:.1f} dBFS".format_map, written)
    report({"sources": written, "gain_db": decibels(gain)}, lines, as_json)

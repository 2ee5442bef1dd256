"""`phasefast separate`: a mixture into the sources that `phasefast learn` was shown."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from phasefast import nmf
from phasefast._cli import files, losses, options
from phasefast._cli.outputs import Outputs, output_name, residual_name
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress, report
from phasefast._runtime.arrays import Array
from phasefast._runtime.segments import in_segments
from phasefast._runtime.units import decibels, rms_db
from phasefast._separation.registry import SEPARATORS, summing_separator


@click.command()
@click.argument("mixture_path", metavar="MIXTURE", type=options.PATH)
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@options.folder
@click.option(
    "--method",
    type=click.Choice(nmf.METHODS),
    default="nmf",
    show_default=True,
    help="nmf fits magnitudes and then phases. The others fit both at once, and take longer.",
)
@click.option("--then", type=options.hyphenated(SEPARATORS), help="How nmf finds the phases.")
@click.option(
    "--residual", is_flag=True, help="Add a file for sounds that the model has no example of."
)
@options.seed
@options.as_float
@options.plot
@options.as_json
@options.force
@losses.option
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
    if then and method != "nmf":
        raise click.UsageError(f"--then is for --method nmf; {method} finds its own phases")
    with files.named_errors("read", model_path):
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
    first = Result.of(mixture.source, paths[0], as_float)
    results = [replace(first, path=path) for path in paths]

    def solve(span: slice) -> Array:
        phases = summing_separator(then.replace("-", "_")) if then else None
        part = mixture.samples[:, span]
        return nmf.separate(
            part, model, method, sample_rate=mixture.rate, then=phases, residual=residual, rng=seed
        )

    with Outputs([*paths, plot], force, [mixture_path, model_path]) as outputs:
        length, n_fft = mixture.samples.shape[1], 2 * (len(model.dictionaries[0]) - 1)
        sources = in_segments(solve, length, n_fft, partial(progress, title="Separating"))
        gain = outputs.audio(results, sources)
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

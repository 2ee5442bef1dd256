"""`phasefast refine`: make any separator's stems sum to their mixture."""

from pathlib import Path

import click
import numpy as np

from phasefast._cli import files, losses, options
from phasefast._cli.encoding import CONTAINERS
from phasefast._cli.mismatch import error_db
from phasefast._cli.outputs import Outputs, check_free, output_name, residual_name
from phasefast._cli.refinement import refine_stems
from phasefast._cli.results import Result
from phasefast._cli.separators import SEPARATORS
from phasefast._cli.terminal import report, warn
from phasefast._cli.units import decibels, window_length

#: Codecs pad or trim by less than this.
_CODEC_SECONDS = 0.2


@click.command()
@click.argument("mixture_path", metavar="MIXTURE", type=options.PATH)
@click.argument("stem_paths", metavar="STEM...", nargs=-1, required=True, type=options.PATH)
@options.folder
@click.option(
    "--method",
    type=click.Choice(["auto", "share", *SEPARATORS]),
    default="auto",
    help="auto, the default, runs misi on stems that came from masks, and share on others.",
)
@click.option(
    "--residual/--no-residual",
    default=None,
    help="Write what the stems leave as a file, or share it out. By default this is measured.",
)
@options.n_fft
@options.as_float
@options.plot
@options.as_json
@options.force
@losses.option
def refine(
    mixture_path: Path,
    stem_paths: tuple[Path, ...],
    output: Path,
    method: str,
    residual: bool | None,
    n_fft: int | None,
    as_float: bool,
    plot: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Make a separator's stems sum to their mixture.

    Each STEM, or each file in a folder of them, is written to DIR under its own name. What the
    stems leave out of MIXTURE is written there as a residual file.
    """
    mixture = files.read(mixture_path)
    stems = _read_stems(stem_paths, mixture_path)
    if len(stems) == 1 and residual is False:
        raise click.UsageError("one stem with --no-residual would only be the mixture again")
    length = mixture.samples.shape[1]
    given = files.stack(stems, mixture, length)
    compared = _common_length(mixture, stems)
    n_fft = n_fft or window_length(0.08, mixture.rate)

    rest = residual_name(stem.path.stem for stem in stems)
    names = [*(stem.path for stem in stems), mixture_path.with_stem(rest)]
    paths = [output / output_name(Path(name.name), as_float) for name in names]
    check_free([*paths[:-1], plot], force, [mixture_path])  # before the work, where that is known

    before = error_db(mixture.samples, given)
    refined = refine_stems(mixture.samples, given, n_fft, method, residual, compared)
    if error_db(mixture.samples, np.tensordot(refined.gains, given, 1)[None]) > 0:
        warn(f"the stems' sum is unlike {mixture_path}; are they its stems, and lined up with it?")
    paths = paths[: len(refined.sources)]
    results = [
        Result.of(origin.source, path, as_float)
        for origin, path in zip([*stems, mixture], paths, strict=False)
    ]
    if any(result.encoding.is_lossy for result in results):
        warn("lossy files will not quite sum to the mixture; --float writes ones that do")
    with Outputs([*paths, plot], force, [mixture_path]) as outputs:
        gain = outputs.audio(results, refined.sources)
        if plot:
            from phasefast._cli import plots

            panels = dict(zip((path.name for path in paths), refined.sources, strict=True))
            panels["mixture less the stems as given"] = mixture.samples - given.sum(0)
            plots.save(plots.spectrograms(panels, mixture.rate), plot, outputs)
    for earlier in sorted(output.glob(f"{rest}.*")):
        if earlier not in paths and earlier.suffix.lower() in CONTAINERS:
            warn(f"{earlier} is not from this run, whose files sum to the mixture without it")

    changes = [error_db(old, new[None]) for old, new in zip(given, refined.sources, strict=False)]
    rest_path = str(paths[-1]) if len(paths) > len(stems) else None
    figures = {
        "method": refined.method,
        "cause": refined.cause,
        "error_db": before,
        "stems": [
            {"output": str(path), "level_db": decibels(float(level)), "change_db": change}
            for path, level, change in zip(paths, refined.gains, changes, strict=False)
        ],
        "residual": rest_path,
        "gain_db": decibels(gain),
    }
    lines = [
        f"Mixture less stems: {before:.1f} dB. Cause: {refined.cause}. Method: {refined.method}.",
        *(
            f"{path}: " + ("unchanged" if change < -120 else f"corrected at {change:.1f} dB")
            for path, change in zip(paths, changes, strict=False)
        ),
        *([f"{rest_path}: what the stems leave out"] if rest_path else []),
    ]
    report(figures, lines, as_json)


def _read_stems(paths: tuple[Path, ...], mixture: Path) -> list[files.Audio]:
    """A song's folder often holds its mixture too, which as a stem would spoil all the others."""
    found = [files.read(file) for path in paths for file in files.find(path)]
    stems = [stem for stem in found if not stem.path.samefile(mixture)]
    if not stems:
        raise click.ClickException(f"{mixture} is the mixture, and there is no other stem")
    return stems


def _common_length(mixture: files.Audio, stems: list[files.Audio]) -> int:
    """Leaves out an end that a codec took from some stem, which would look like a lost source."""
    length: int = mixture.samples.shape[1]
    common = length
    for stem in stems:
        surplus = (stem.samples.shape[1] - length) / mixture.rate
        if abs(surplus) <= _CODEC_SECONDS:
            common = min(common, stem.samples.shape[1])
        elif surplus > 0:
            warn(f"{stem.path} is {surplus:.1f} s longer than the mixture, and is cut")
        else:
            warn(f"{stem.path} is {-surplus:.1f} s shorter than the mixture, and ends in silence")
    return common

"""`phasefast refine`: make any separator's stems sum to their mixture."""

import shutil
from functools import partial
from pathlib import Path

import click
import numpy as np

import phasefast as pf
from phasefast._cli import files, losses, options
from phasefast._cli.encoding import CONTAINERS
from phasefast._cli.outputs import Outputs, check_free, output_name, residual_name
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress, report, warn
from phasefast._refining.alignment import window
from phasefast._refining.levels import error_db
from phasefast._refining.refine import CODEC_SECONDS, METHODS, Refined
from phasefast._refining.surplus import SurplusStemError
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels

#: A smaller change than this is not worth encoding a lossy stem again, which adds about as much.
_CODEC_NOISE_DB = -20


@click.command()
@click.argument("mixture_path", metavar="MIXTURE", type=options.PATH)
@click.argument("stem_paths", metavar="STEM...", nargs=-1, required=True, type=options.PATH)
@options.folder
@click.option(
    "--method",
    type=options.hyphenated(METHODS),
    default="auto",
    help="auto, the default, chooses by the cause of the error. The others can harm good stems.",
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
    stems = _read_stems(stem_paths, mixture)
    if len(stems) == 1 and residual is False:
        raise click.UsageError("one stem with --no-residual would only be the mixture again")
    paths = [output / output_name(Path(stem.path.name), as_float) for stem in stems]
    check_free([*paths, plot], force, [mixture_path])  # before the work, where that is known
    results = [Result.of(s.source, path, as_float) for s, path in zip(stems, paths, strict=True)]

    try:
        refined = pf.refine(
            mixture.samples,
            [stem.samples for stem in stems],
            mixture.rate,
            method=method.replace("-", "_"),
            residual=residual,
            n_fft=n_fft,
            progress=partial(progress, title="Refining"),
        )
    except SurplusStemError as error:
        raise click.ClickException(
            f"{stems[error.index].path} {error.reason}; leave it out"
        ) from None
    sources, length = refined.stems, mixture.samples.shape[1]
    given = np.array([window(stem.samples, 0, length) for stem in stems])
    changes = [error_db(old, new[None]) for old, new in zip(given, sources, strict=False)]
    kept = [
        j
        for j, stem in enumerate(stems)
        if not (as_float or refined.delays[j]) and _can_keep(stem, changes[j], length)
    ]
    if any(_clips(results[j], sources[j]) for j in range(len(stems)) if j not in kept):
        kept = []  # all are turned down together
    for j in kept:
        sources[j], changes[j] = given[j], -np.inf

    rest, rest_path = residual_name(stem.path.stem for stem in stems), None
    if len(sources) > len(stems):
        sources[-1] = mixture.samples - sources[:-1].sum(0)
        results.append(
            _residual(mixture, output / (rest + mixture_path.suffix), sources[-1], as_float)
        )
        paths.append(rest_path := results[-1].path)
    written = [j for j in range(len(sources)) if j not in kept]
    if any(results[j].encoding.is_lossy for j in written):
        warn("lossy files will not quite sum to the mixture; --float writes ones that do")
    if refined.cause == "unknown" and rest_path:
        warn(f"the stems miss {mixture_path} for no known cause, so the difference is {rest_path}")

    with Outputs([*paths, plot], force, [mixture_path]) as outputs:
        for j in kept:
            with outputs.file(paths[j]) as copy:
                shutil.copyfile(stems[j].path, copy)
        gain = (
            outputs.audio([results[j] for j in written], [sources[j] for j in written])
            if written
            else 1
        )
        if plot:
            from phasefast._cli import plots

            panels = dict(zip((path.name for path in paths), sources, strict=True))
            panels["mixture less the stems as given"] = mixture.samples - given.sum(0)
            plots.save(plots.spectrograms(panels, mixture.rate), plot, outputs)
    for earlier in sorted(output.glob(f"{rest}.*")):
        if earlier not in paths and earlier.suffix.lower() in CONTAINERS:
            warn(f"{earlier} is not from this run, whose files sum to the mixture without it")

    _report(refined, error_db(mixture.samples, given), paths, changes, gain, as_json)


def _report(
    refined: Refined,
    before: float,
    paths: list[Path],
    changes: list[float],
    gain: float,
    as_json: bool,
) -> None:
    """`paths` has one more entry than `changes` if there is a residual."""
    used, rest_path = refined.method.replace("_", "-"), paths[-1] if paths[len(changes) :] else None
    each = list(zip(paths, refined.gains.tolist(), refined.delays.tolist(), changes, strict=False))
    figures = {
        "method": used,
        "cause": refined.cause,
        "error_db": before,
        "stems": [
            {
                "output": str(path),
                "level_db": decibels(abs(level)),
                "delay": delay,
                "change_db": change,
            }
            for path, level, delay, change in each
        ],
        "residual": rest_path and str(rest_path),
        "gain_db": decibels(gain),
    }
    lines = [
        f"Mixture less stems: {before:.1f} dB. Cause: {refined.cause}. Method: {used}.",
        *(f"{path}: {_described(delay, change)}" for path, _, delay, change in each),
        *([f"{rest_path}: what the stems leave out"] if rest_path else []),
    ]
    report(figures, lines, as_json)


def _read_stems(paths: tuple[Path, ...], mixture: files.Audio) -> list[files.Audio]:
    """A song's folder often holds its mixture too, which is left out."""
    found = [file for path in paths for file in files.find(path)]
    stems = [stem for stem in map(files.read, found) if not stem.path.samefile(mixture.path)]
    if not stems:
        raise click.ClickException(f"{mixture.path} is the mixture, and there is no other stem")
    for stem in stems:
        files.check_alike(stem, mixture)
        surplus = (stem.samples.shape[1] - mixture.samples.shape[1]) / mixture.rate
        if surplus > CODEC_SECONDS:
            warn(f"{stem.path} is {surplus:.1f} s longer than the mixture, and is cut")
        elif surplus < -CODEC_SECONDS:
            warn(f"{stem.path} is {-surplus:.1f} s shorter than the mixture, and ends in silence")
    return stems


def _can_keep(stem: files.Audio, change_db: float, length: int) -> bool:
    """Whether the stem's own bytes serve for its result."""
    surplus = abs(stem.samples.shape[1] - length)
    if stem.source.encoding.is_lossy:
        return change_db < _CODEC_NOISE_DB and surplus <= CODEC_SECONDS * stem.rate
    return change_db == -np.inf and not surplus


def _clips(result: Result, signal: Array) -> bool:
    return result.encoding.headroom(float(signal.min()), float(signal.max())) < 1


def _residual(mixture: files.Audio, path: Path, signal: Array, as_float: bool) -> Result:
    """In the mixture's format, unless it would clip there and have the stems turned down."""
    result = Result.of(mixture.source, output_name(path, as_float), as_float)
    return _residual(mixture, path, signal, True) if _clips(result, signal) else result


def _described(delay: int, change_db: float) -> str:
    if delay:
        return f"moved {abs(delay)} sample(s) {'earlier' if delay > 0 else 'later'}"
    return "unchanged" if change_db < -120 else f"corrected at {change_db:.1f} dB"

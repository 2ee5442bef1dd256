"""`phasefast listen`: build the test as a folder that a browser opens from disk."""

import json
import math
import os
from importlib import resources
from pathlib import Path

import click
import numpy as np

from phasefast._cli import files, losses, options
from phasefast._cli.encoding import Encoding
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress, say


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.folder
@click.option(
    "--seconds",
    type=options.Number(0.5, 60),
    default=3,
    show_default=True,
    help="The length of an excerpt.",
)
@options.seed
@options.force
@losses.option
def listen(
    paths: tuple[Path, ...], output: Path, seconds: float, seed: int | None, force: bool
) -> None:
    """Build a test of whether rotation can be heard.

    Each FILE, or each file under a folder, gives one trial, whose category is the name of the
    folder that holds it. Listeners open DIR/index.html, and send back the file that it saves.
    """
    from phasefast._cli.listening import results, stimuli

    page, sounds, rng = output / "index.html", output / "audio", np.random.default_rng(seed)
    recordings = [
        file
        for path in paths
        for file in files.find(path)
        if file.resolve().parent != sounds.resolve()  # an earlier build's
    ]
    if not recordings:
        raise click.ClickException(f"the only recordings are the test's own, in {sounds}")
    names = [[rng.bytes(8).hex() for _ in range(3)] for _ in recordings]
    wavs = {name: sounds / f"{name}.wav" for trial in names for name in trial}
    trials = []
    with Outputs([page, *wavs.values()], force, recordings) as outputs:
        for path, (reference, *candidates) in progress(
            zip(recordings, names, strict=True), "Cutting", len(names)
        ):
            audio = files.read(path)
            pair = stimuli.make_pair(audio, seconds, rng)
            original, rotated = results.original_first(reference, candidates)
            signals = {reference: pair.original, original: pair.original, rotated: pair.rotated}
            encoding = Encoding(audio.rate, len(audio.samples), subtype="PCM_24")
            for name in sorted(signals):  # so that the files' times tell nothing either
                outputs.audio([Result(wavs[name], encoding)], [signals[name]])
            trials.append(
                {
                    "file": click.format_filename(path.name),
                    "category": click.format_filename(Path(os.path.abspath(path)).parent.name),
                    "start_seconds": round(pair.start / audio.rate, 6),
                    "degrees": round(math.degrees(pair.theta), 3),
                    "reference": reference,
                    "candidates": sorted(candidates),
                }
            )
        test = {
            "format": results.FORMAT,
            "version": results.VERSION,
            "test": rng.bytes(8).hex(),
            "trials": trials,
        }
        with outputs.file(page) as partial:
            partial.write_text(_page(test), encoding="utf-8")
    say(f"{len(trials)} trial(s). Open {page} in a browser.")


def _page(test: object) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    # With no "<" in the data, no name can end its element or open a comment.
    return template.replace("TEST_AS_JSON", json.dumps(test).replace("<", r"\u003c"))

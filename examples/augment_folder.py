"""Write randomly rotated copies of every recording in a folder, on a Dask cluster.

    pip install "dask[distributed]"
    python examples/augment_folder.py recordings/ augmented/ --copies 4

Workers read and write the files themselves, so no audio crosses the network. With `--scheduler`,
they must all have phasefast and see both folders at the same paths.
"""

import hashlib
from pathlib import Path

import click
import soundfile
from distributed import Client, as_completed

import phasefast as pf

SUFFIXES = {".aif", ".aiff", ".flac", ".mp3", ".ogg", ".wav"}


def augment(name: Path, source: Path, target: Path, copies: int, seed: int) -> None:
    """Writes `target / name.0.wav` and so on, in floating point."""
    samples, rate = soundfile.read(source / name, dtype="float32", always_2d=True)
    # A seed for each file, so that its angles do not depend on the worker or on the other files.
    transform = pf.RandomRotation(rng=[seed, *hashlib.sha256(name.as_posix().encode()).digest()])
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    for copy in range(copies):
        soundfile.write(target / f"{name}.{copy}.wav", transform(samples.T).T, rate, "FLOAT")


@click.command(help=__doc__.partition("\n")[0])
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
@click.option("--copies", type=click.IntRange(1), default=1, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--scheduler", metavar="ADDRESS", help="By default, a cluster on this machine.")
def main(source: Path, target: Path, copies: int, seed: int, scheduler: str | None) -> None:
    source, target = source.resolve(), target.resolve()
    if target.exists() and any(target.iterdir()):
        raise click.ClickException(f"{target} is not empty")
    paths = sorted(p for p in source.rglob("*") if p.suffix.lower() in SUFFIXES and p.is_file())
    names = [path.relative_to(source) for path in paths]
    if not names:
        raise click.ClickException(f"{source} holds no audio files")

    failures = 0
    with Client(scheduler) if scheduler else Client(dashboard_address=None) as client:
        futures = client.map(
            augment, names, source=source, target=target, copies=copies, seed=seed, pure=False
        )
        name_of = dict(zip(futures, names, strict=True))
        for future in as_completed(futures):
            if error := future.exception():
                failures += 1
                click.echo(f"skipped {name_of[future]}: {error}", err=True)
    click.echo(f"augmented {len(names) - failures} of {len(names)} files")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()

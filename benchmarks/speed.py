"""Runs the pytest-benchmark suite, and writes benchmarks.md and benchmarks.png in FOLDER.

Any other arguments go to pytest, such as --grid=full, --seed=1 or -k stft.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click
import realtime
import speed_chart
from report import table
from timings import DEFAULT, REFERENCE, Race, Timing, figure, mean_and_worst, races, speed_table

import phasefast as pf
from phasefast import _core

type Races = dict[str, list[Race]]

PEERS = "numpy scipy librosa torch ducc0 asteroid-filterbanks norbert pghipy scikit-learn"
LENGTH = "length: "

TEXT = """\
# Benchmarks

Written by `{command}`. [Performance](performance.md) explains the cases and the losses.

{cpu}, with {cores} cores; phasefast {version}, built with {compiler}; Python {python}; {peers}.
The default is {isa}, float32 and one thread. The peers always have float32 and one thread.

![Each call's speed against its fastest peer](benchmarks.png)

## Against the peers

Times as fast as the fastest peer on each case, and as the numpy reference: the geometric mean, and
the worst case. Figures in bold miss their goal.

{speed}

## Instruction sets, precision and threads

A narrower instruction set is given against the fastest peer, and then, in its worst case, against
the faster of librosa and the reference. float64 is its time over float32's: the mean and the most.
Two threads are the mean gain over one, on a batch and on one long signal.

{variants}

## Peak memory

MB beyond the inputs, the result included, on three minutes.

{memory}

## From a tiny input to a long one

One signal at 16 kHz, with two iterations where there are any. The last column is for ten times the
length: the growth in time, and in peak memory.

{lengths}

## Calls with no peer

{alone}

## Streams

{streams}
"""


def run_suite(arguments: tuple[str, ...]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "timings.json")
        options = "-q", "--variants", f"--benchmark-json={path}", *arguments
        if subprocess.call([sys.executable, "-m", "pytest", Path(__file__).parent, *options]):
            raise click.ClickException("the suite failed, so no report was written")
        return json.loads(path.read_text())


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{figure(seconds / size)} {unit}"


def megabytes(timing: Timing | None) -> str:
    return "" if timing is None or timing.peak_bytes is None else f"{timing.peak_bytes / 1e6:.0f}"


def variant_table(by_call: Races) -> str:
    sets = [name for name in _core.INSTRUCTION_SETS[::-1] if name != _core.instruction_set]
    timed = {name for cases in by_call.values() for name in cases[0].ours}
    sets = [name for name in sets if name in timed]

    def narrower(cases: list[Race], name: str) -> str:
        plain = [
            race.ratio(race.others[other], name)
            for race in cases
            for other in {"librosa", REFERENCE} & race.others.keys()
        ]
        cell = mean_and_worst([race.ratio(race.peer, name) for race in cases])
        return f"{cell}; {figure(min(plain), 1)}" if plain else cell

    def threads(cases: list[Race], signal: str) -> str:
        gains = [r.ratio(r.ours[DEFAULT], "2 threads") for r in cases if r.case.startswith(signal)]
        return figure(geometric_mean(gains), 1.7) if gains else ""

    def rows() -> Iterator[list[str]]:
        for call, cases in by_call.items():
            cases = [race for race in cases if race.peer and "float64" in race.ours]
            if len(cases) > 1:
                costs = [race.ratio(race.ours["float64"]) for race in cases]
                yield [
                    f"`{call}`",
                    *(narrower(cases, name) for name in sets),
                    f"{geometric_mean(costs):.1f} / {max(costs):.1f}",
                    *(threads(cases, signal) for signal in ("64 clips", "3 min")),
                ]

    return table(["Call", *sets, "float64", "2 threads, 64 clips", "2 threads, 3 min"], rows())


def memory_table(by_call: Races) -> str:
    def rows() -> Iterator[list[str]]:
        for call, cases in by_call.items():
            long = [r for r in cases if r.peer and r.case.startswith("3 min")]
            for race in ([r for r in long if "2048/512" in r.case] or long)[:1]:
                peer = f"{megabytes(race.peer)} ({race.peer.contender})"
                cells = megabytes(race.ours[DEFAULT]), peer, megabytes(race.others.get(REFERENCE))
                yield [f"`{call}`", race.case, *cells]

    return table(["Call", "Case", "phasefast", "Fastest peer", "Reference"], rows())


def length_table(by_call: Races) -> str:
    def rows() -> Iterator[list[str]]:
        for call, cases in by_call.items():
            if call.startswith(LENGTH):
                tiny, *longer = (race.ours[DEFAULT] for race in cases)
                cells = ["", ""]
                if longer:
                    usual, long = longer
                    growth = [long.seconds / usual.seconds]
                    growth += [long.peak_bytes / usual.peak_bytes] if usual.peak_bytes else []
                    cells = [duration(usual.seconds), " / ".join(map(figure, growth))]
                yield [f"`{call.removeprefix(LENGTH)}`", duration(tiny.seconds), *cells]

    return table(["Call", "32 samples", "3 min", "30 min"], rows())


def alone_table(by_call: Races) -> str:
    rows = (
        [call, race.case, duration(race.ours[DEFAULT].seconds)]
        for call, cases in by_call.items()
        for race in cases
        if not race.others and not call.startswith(LENGTH)
    )
    return table(["Call", "Case", "Time"], rows)


def versions() -> Iterator[str]:
    installed = {each.name.replace("_", "-"): each.version for each in metadata.distributions()}
    return (f"{name} {installed[name]}" for name in PEERS.split() if name in installed)


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option("--stream-seconds", default=realtime.SECONDS, help="How long to time each stream.")
def main(folder: Path, arguments: tuple[str, ...], stream_seconds: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results = run_suite(arguments)
    machine = results["machine_info"]
    timings = [Timing(**benchmark["extra_info"]) for benchmark in results["benchmarks"]]
    by_call = races(timings)
    streams = realtime.deadline_table(seconds=stream_seconds)
    text = TEXT.format(
        command=shlex.join(["python", "benchmarks/speed.py", folder.name, *arguments]),
        cpu="{brand_raw} (family {family})".format_map({"family": "unknown"} | machine["cpu"]),
        cores=machine["cpu"]["count"],
        version=pf.__version__,
        compiler=_core.compiler,
        python=machine["python_version"],
        peers=", ".join(versions()),
        isa=_core.instruction_set,
        speed=speed_table(timings),
        variants=variant_table(by_call),
        memory=memory_table(by_call),
        lengths=length_table(by_call),
        alone=alone_table(by_call),
        streams=f"{realtime.deadline_table.__doc__}\n\n{streams}",
    )
    (folder / "benchmarks.md").write_text(text, encoding="utf-8")
    speed_chart.draw(by_call, folder / "benchmarks.png")


if __name__ == "__main__":
    main()

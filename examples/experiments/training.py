"""What the experiments do alike: their options, the training loop, and tables over seeds."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import phasefast as pf

type Command = Callable[..., None]
POSITIVE = click.IntRange(1)


@dataclass(frozen=True)
class Scale:
    """The size of an experiment. Each field is a command-line option."""

    seeds: int
    steps: int
    batch: int
    width: int
    clip: int
    learning_rate: float
    rate: int = 8000
    threads: int = 1


HELP = {
    "seeds": "Runs to average over.",
    "steps": "Training steps in each run.",
    "batch": "Clips in each step.",
    "width": "The network's channels.",
    "clip": "Samples in each training clip.",
    "learning_rate": "Adam's, at its peak.",
    "rate": "Recordings are resampled to this, in Hz.",
    "threads": "For torch and for phasefast.",
}


def scale_options(defaults: Scale) -> Callable[[Command], Command]:
    """Gives a command the options of `Scale`, which it receives as one argument, `scale`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> None:
            scale = Scale(**{field.name: options.pop(field.name) for field in fields(Scale)})
            torch.set_num_threads(scale.threads)
            pf.set_num_threads(scale.threads)
            command(scale=scale, **options)

        for name, text in reversed(HELP.items()):
            default = getattr(defaults, name)
            kind = POSITIVE if isinstance(default, int) else click.FloatRange(0, min_open=True)
            flag = "--" + name.replace("_", "-")
            click.option(flag, default=default, type=kind, help=text, show_default=True)(run)
        return run

    return decorate


def mixture_arguments(command: Command) -> Command:
    """FOLDER and NOISE..., as `recordings.load_mixtures` takes them."""
    command = click.argument("noise", nargs=-1, type=click.Path(True, path_type=Path))(command)
    return click.argument("folder", type=click.Path(True, file_okay=False, path_type=Path))(command)


def train(
    network: nn.Module, loss: Callable[[np.random.Generator], Tensor], scale: Scale, seed: int
) -> None:
    """`loss` draws a batch from the generator, which only the seed decides. Ends in eval mode."""
    rng = np.random.default_rng(seed)
    optimizer = torch.optim.Adam(network.parameters(), scale.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(  # up for a tenth of the steps, then down
        optimizer,
        lambda step: min(10 * (step + 1) / scale.steps, (1 - step / scale.steps) / 0.9, 1),
    )
    network.train()
    with click.progressbar(range(scale.steps), label=f"Seed {seed}", file=sys.stderr) as steps:
        for _ in steps:
            optimizer.zero_grad()
            torch.autograd.backward(loss(rng))
            if not nn.utils.clip_grad_norm_(network.parameters(), 1).isfinite():
                raise click.ClickException("training diverged; try a lower --learning-rate")
            optimizer.step()
            schedule.step()
    network.eval()


def compare_augmentation(
    run: Callable[[pf.torch.RandomRotation, int], Sequence[float]],
    columns: Sequence[str],
    seeds: int,
) -> None:
    """Prints the scores of `run(rotation, seed)`, with a rotation that never acts and always does.

    The angles have a generator of their own, so a seed's two runs have the same first weights,
    batches and dropout, and their difference is the rotation's doing.
    """
    scores = np.empty((2, seeds, len(columns)))
    for seed, p in np.ndindex(seeds, 2):
        torch.manual_seed(seed)
        # Nothing here can clip, and a gain would be a second augmentation.
        scores[p, seed] = run(pf.torch.RandomRotation(p, peak=None, rng=[seed, 1]), seed)
        click.echo(f"{'With' if p else 'Without'} rotation: {scores[p, seed].round(2)}", err=True)
    rows = {"None": scores[0], "Rotation": scores[1], "Difference": scores[1] - scores[0]}
    print_table(
        ["Augmentation", *columns], ([name, *map(spread, row.T)] for name, row in rows.items())
    )


def spread(values: ArrayLike) -> str:
    """The mean, and the sample standard deviation if there is one."""
    values = np.asarray(values)
    return f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if values.size > 1 else "")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        click.echo(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |")

"""The arguments that several commands share."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

#: Whether it can be read or written is found out by trying, which names the cause in one line.
PATH = click.Path(path_type=Path, readable=False)
_PICTURES = (".png", ".svg", ".pdf")


class Number(click.FloatRange):
    """click's own lets NaN through every range."""

    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _picture(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"{path} must end in one of {', '.join(_PICTURES)}")
    return path


force = click.option("--force", is_flag=True, help="Replace files that exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
as_float = click.option(
    "--float", "as_float", is_flag=True, help="Write floating-point samples, which cannot clip."
)
plot = click.option(
    "--plot", metavar="FILE", type=PATH, callback=_picture, help="Draw a .png, .svg or .pdf."
)
seed = click.option("--seed", type=click.IntRange(0), help="Make the random choices repeatable.")
n_fft = click.option(
    "--n-fft",
    type=click.IntRange(16, 1 << 18),
    help="The window, in samples; about 80 ms by default.",
)
folder = click.option(
    "-o", "--output", metavar="DIR", type=PATH, required=True, help="The folder to write into."
)
source = click.argument("source", metavar="IN", type=PATH)
target = click.argument("target", metavar="OUT", type=PATH)


def hyphenated(names: Iterable[str]) -> click.Choice[str]:
    """A choice among the library's names, as a command line spells them."""
    return click.Choice([name.replace("_", "-") for name in names])

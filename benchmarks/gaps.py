"""Prints how well each way of filling a gap restores FILES, as the SDR within the gaps."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import librosa
import numpy as np
from numpy.typing import NDArray
from recordings import FILE, read
from report import print_numbers
from scipy.linalg import solve_toeplitz

import phasefast as pf

#: Samples between clicks, so that no frame touches two.
SPACING = 6000


def runs(damaged: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(damaged, prepend=False, append=False))
    return [slice(*pair) for pair in edges.reshape(-1, 2)]


def linear(x: NDArray, damaged: NDArray[np.bool_]) -> NDArray:
    return np.interp(np.arange(len(x)), np.flatnonzero(~damaged), x[~damaged])


def autoregressive(x: NDArray, damaged: NDArray[np.bool_], order: int) -> NDArray:
    """Janssen, Veldhuis and Vries's method: fit a model, fill the gap by it, and repeat."""
    restored, context = x.copy(), max(2 * order, 512)
    for gap in runs(damaged):
        around, size = restored[gap.start - context : gap.stop + context], gap.stop - gap.start
        for _ in range(4):
            model = librosa.lpc(around, order=order)
            kernel = np.correlate(model, model, "full")
            restored[gap] = 0
            pull = np.convolve(around, kernel, "same")[context:-context]
            restored[gap] = solve_toeplitz(np.pad(kernel[order:], (0, size))[:size], -pull)
    return restored


METHODS: dict[str, Callable[[NDArray, NDArray[np.bool_]], NDArray]] = {
    "zeros": lambda x, damaged: x,
    "linear": linear,
    **{f"AR, order {order}": partial(autoregressive, order=order) for order in (32, 128, 512)},
    "unwrapping alone": partial(pf.declick, n_iter=0),
    "declick": pf.declick,
}


def score(method: Callable, x: NDArray, gap: int) -> float:
    """The mean over the gaps, in dB."""
    damaged = np.arange(len(x)) % SPACING < gap
    damaged[:SPACING] = damaged[-SPACING:] = False
    error = method(np.where(damaged, 0, x), damaged) - x
    gaps = [g for g in runs(damaged) if x[g].any()]
    return float(np.mean([10 * np.log10(x[g] @ x[g] / (error[g] @ error[g])) for g in gaps]))


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--ms", multiple=True, default=(0.2, 1.0, 5.0), help="The lengths of the clicks.")
def main(files: tuple[Path, ...], ms: tuple[float, ...]) -> None:
    clips = [read(path, 8, dtype="float64") for path in files]
    rows = {
        name: [
            [score(method, x, round(length * rate / 1000)) for length in ms] for x, rate in clips
        ]
        for name, method in METHODS.items()
    }
    title = f"SDR in dB, for clicks of {' / '.join(f'{length:g}' for length in ms)} ms"
    print_numbers(title, [path.stem for path in files], rows)


if __name__ == "__main__":
    main()

"""Prints how far `patch_librosa` moves librosa's features on FILES.

Each figure is a worst relative L2 error in float32: between patched and unpatched, and, as a
measure of what rounding alone does to that feature, between librosa's float32 and its float64.
"""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import click
import numpy as np
from numpy.typing import ArrayLike, NDArray
from recordings import FILE, read
from report import print_table
from test_patch import features

import phasefast as pf

SECONDS = 3


def evaluate(feature: Callable[[], ArrayLike]) -> NDArray:
    # mel_to_audio takes no seed.
    with mock.patch("numpy.random.default_rng", return_value=np.random.RandomState(0)):
        return np.asarray(feature())


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=FILE)
def main(files: tuple[Path, ...]) -> None:
    errors = defaultdict(list)
    for path in files:
        y, _ = read(path, SECONDS)
        in_float64 = features(y.astype(np.float64))
        for name, feature in features(y).items():
            expected = evaluate(feature)
            with pf.patch_librosa():
                patched = evaluate(feature)
            others = patched, evaluate(in_float64[name])
            errors[name].append(
                [np.linalg.norm(o - expected) / np.linalg.norm(expected) for o in others]
            )
    rows = ([name, *(f"{e:.1e}" for e in np.max(pairs, 0))] for name, pairs in errors.items())
    print_table("Relative errors", ["Call", "Patched", "float64"], rows)


if __name__ == "__main__":
    main()

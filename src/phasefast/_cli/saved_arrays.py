"""The way in for a spectrogram that was saved by `numpy.save`, with its axes put in order."""

from pathlib import Path
from tokenize import TokenError

import click
import numpy as np

from phasefast._cli.files import named_errors
from phasefast._cli.formats.header import FormatError
from phasefast._runtime.arrays import Array

#: How the files start that are most often mistaken for a .npy file.
_OTHER_FORMATS = {
    b"PK": "it is a zip archive, as .npz and PyTorch's .pt files are",
    b"\x80": "it is a pickle, which could run any code",
}


def read(path: Path) -> Array:
    """Real or complex floats of 32 or 64 bits. Nothing is ever unpickled."""
    with named_errors("read", path):
        if path.is_fifo():
            raise FormatError("it is a pipe; save the array to a file first")
        with path.open("rb") as file:
            start = file.read(len(np.lib.format.MAGIC_PREFIX))
        if start != np.lib.format.MAGIC_PREFIX:
            causes = (cause for mark, cause in _OTHER_FORMATS.items() if start.startswith(mark))
            cause = next(causes, "it is not a .npy file")
            raise FormatError(f"{cause}; save the spectrogram by itself with numpy.save")
        try:
            # Mapping it checks the header's shape against the file, before any memory is taken.
            saved = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
            if "Python objects" in str(error):
                raise FormatError(
                    "it holds pickled objects, which could run any code; save a plain array"
                ) from None
            raise FormatError("it is cut short or damaged") from None
        if saved.dtype.kind not in "fc":
            raise FormatError(
                f"it holds {saved.dtype.name} values, but a spectrogram is floating point; "
                "undo any quantisation first"
            )
        widest = np.dtype(np.complex128 if saved.dtype.kind == "c" else np.float64)
        dtype = np.promote_types(saved.dtype, np.float32)
        return np.array(saved, dtype if dtype.itemsize < widest.itemsize else widest)


def in_order(path: Path, saved: Array, rows: int, why: str) -> tuple[Array, bool]:
    """As `(..., rows, frames)`, and whether that swapped the last two axes. `why` is the option
    that gives `rows`. Axes of one entry are dropped, wherever they are."""
    spare = [axis for axis, size in enumerate(saved.shape) if size == 1][: max(saved.ndim - 2, 0)]
    array = saved.squeeze(tuple(spare))
    problem = f"{path} has shape {saved.shape}"
    if array.ndim < 2 or not array.size:
        raise click.ClickException(f"{problem}, but a spectrogram has two axes, and is not empty")
    if array.ndim > 2 and array.shape[-1] == 2 and rows in array.shape[-3:-1]:
        raise click.ClickException(
            f"{problem}; if its last axis holds real and imaginary parts, save it as complex "
            "numbers, and if it holds channels, move them to the first axis"
        )
    if rows not in array.shape[-2:]:
        raise click.ClickException(f"{problem}, but one of its last two axes must be {rows} {why}")
    is_swapped = array.shape[-2] != rows
    return array.swapaxes(-1, -2) if is_swapped else array, is_swapped

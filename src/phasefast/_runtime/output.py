"""The `out=` and `dtype=` arguments."""

from typing import Any

import numpy as np

from phasefast._runtime.arrays import COMPLEX, REAL, Array, DType, as_array
from phasefast._runtime.layout import empty_spectrogram
from phasefast._runtime.limits import check_result


class Output:
    """Where a call's result goes, and the type that it is computed in.

    That type is the wider of the input's and the one asked for. A spectrogram, as every complex
    output is, has each frame contiguous.
    """

    __slots__ = ("_dtype", "_is_spectrogram", "_out", "shape", "work_dtype")

    def __init__(
        self,
        shape: tuple[int, ...],
        natural: DType,
        dtype: Any,
        out: Any,
        is_spectrogram: bool = False,
    ) -> None:
        self.shape = shape
        self._is_spectrogram = is_spectrogram or natural.kind == "c"
        self.work_dtype = self._dtype = natural
        self._out: Array | None = out
        if dtype is not None:
            self._ask_for("dtype", _as_dtype(dtype))
        if out is None:
            check_result(shape, self.work_dtype.itemsize)
        else:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out must be a numpy array, but is a {type(out).__name__}")
            if as_array("out", out).shape != shape:
                raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
            if not out.flags.writeable:
                raise ValueError("out is read-only; pass an array that can be written to")
            self._ask_for("out", out.dtype)

    def _ask_for(self, name: str, dtype: DType) -> None:
        natural = self.work_dtype
        if dtype.kind != natural.kind or dtype.newbyteorder("=") not in REAL:
            types = sorted({str(t) for t in (COMPLEX if natural.kind == "c" else REAL).values()})
            raise TypeError(f"{name} is {dtype}, but the result must be {' or '.join(types)}")
        self.work_dtype = np.promote_types(natural, dtype)
        self._dtype = dtype

    def buffer(self, source: Array) -> Array:
        """An array for a kernel to fill while it reads `source`: `out` itself, if that is safe."""
        out, is_spectrogram = self._out, self._is_spectrogram
        if out is not None and out.dtype == self.work_dtype and out.flags.aligned:
            in_order = out.swapaxes(-1, -2) if is_spectrogram else out
            if in_order.flags.c_contiguous and not np.may_share_memory(out, source):
                return out
        return (empty_spectrogram if is_spectrogram else np.empty)(self.shape, self.work_dtype)

    def deliver(self, result: Array) -> Array:
        if result.dtype != self._dtype:
            result = _converted(result, self._dtype)
        if self._out is None:
            return result
        if result is not self._out:
            self._out[...] = result
        return self._out


def _converted(result: Array, dtype: DType) -> Array:
    try:
        with np.errstate(over="raise"):
            return result.astype(dtype)
    except FloatingPointError:
        raise ValueError(
            f"the result would overflow {dtype}; ask for {result.dtype}, or scale the input down"
        ) from None


def _as_dtype(dtype: Any) -> DType:
    try:
        checked: DType = np.dtype(dtype)
    except TypeError:
        raise TypeError(f"dtype must be a numpy type, but is {dtype!r}") from None
    return checked

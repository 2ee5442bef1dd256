"""The one place where the caller's arrays are taken in, and their faults explained."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasefast._core import kernels
from phasefast._runtime.threads import get_num_threads

type Array = NDArray[Any]
type DType = np.dtype[Any]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)

#: The real and the complex type of each precision.
REAL: dict[DType, DType] = {
    FLOAT32: FLOAT32,
    FLOAT64: FLOAT64,
    COMPLEX64: FLOAT32,
    COMPLEX128: FLOAT64,
}
COMPLEX: dict[DType, DType] = {
    dtype: COMPLEX64 if real == FLOAT32 else COMPLEX128 for dtype, real in REAL.items()
}

_LARGEST = {dtype: float(np.finfo(dtype).max) for dtype in REAL}

#: An array looks like `(samples, channels)` from a sound card's shortest block, and up to 7.1.
_SHORTEST_BLOCK, _MOST_CHANNELS = 32, 8


def as_array(name: str, value: ArrayLike) -> Array:
    if type(value) is np.ndarray:
        return value
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # the last is torch's, for gradients
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} cannot be read as an array: {error}") from None
    if _has_masked_values(value, array.ndim):
        raise TypeError(
            f"{name} has masked values, and the mask would be ignored; pass a plain array, such as "
            "np.ma.filled(array, 0)"
        )
    return array


def _has_masked_values(value: object, ndim: int) -> bool:
    """Whether it is, or is a list of, a masked array that hides something."""
    if isinstance(value, (list, tuple)):
        if ndim > 1:
            for item in value:
                if type(item) is not np.ndarray and _has_masked_values(item, ndim - 1):
                    return True
        return False
    return isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value)


def as_inexact(name: str, value: ArrayLike) -> Array:
    """`value` in one of the four types that the kernels take."""
    array = as_array(name, value)
    dtype = array.dtype
    if dtype in REAL:
        return array
    if dtype.kind in "iu":
        middle = 2 ** (8 * dtype.itemsize - 1)
        centred = f"{name}.astype('float32')"
        if dtype.kind == "u":
            centred = f"({centred} - {middle})"
        advice = f"scale full-range PCM samples as {centred} / {middle}"
        if dtype.itemsize == 8:  # no audio format has these
            advice = "convert it with astype(float), and if it is PCM, divide by its full scale"
        raise TypeError(f"{name} holds {dtype.name} integers, but must be floating point; {advice}")
    native = FLOAT32 if dtype.kind == "f" and dtype.itemsize == 2 else dtype.newbyteorder("=")
    if native not in REAL:
        raise TypeError(f"{name} has dtype {dtype}, but must hold floats of 16, 32 or 64 bits")
    return array.astype(native)


def as_real(name: str, value: ArrayLike, advice: str = "") -> Array:
    array = as_inexact(name, value)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, but has dtype {array.dtype}{advice}")
    return array


def as_waveform(name: str, value: ArrayLike, *, axis_given: bool | None = None) -> Array:
    """Real samples. `axis_given` is None for a function that has no `axis` argument."""
    array = as_real(name, value)
    check_waveform_shape(name, array.shape, axis_given)
    return array


def check_waveform_shape(name: str, shape: tuple[int, ...], axis_given: bool | None) -> None:
    if not shape:
        raise ValueError(f"{name} must be (..., samples), but is a single number")
    if axis_given or len(shape) == 1:
        return
    if shape[-1] <= _MOST_CHANNELS and shape[-2] >= _SHORTEST_BLOCK:
        other_way = "" if axis_given is None else ", or say where time is with axis="
        raise ValueError(
            f"{name} has shape {shape}, which looks like (samples, channels), but time is the "
            f"last axis; transpose it{other_way}"
        )


def as_spectrogram(name: str, value: ArrayLike) -> Array:
    """Real or complex `(..., bins, frames)`."""
    array = as_inexact(name, value)
    check_spectrogram_shape(name, array.shape)
    return array


def check_spectrogram_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or shape[-2] < 2 or shape[-1] < 1:
        raise ValueError(
            f"{name} must be (..., bins, frames) with at least 2 bins and 1 frame, "
            f"but has shape {shape}"
        )


def as_magnitude(name: str, value: ArrayLike) -> Array:
    return as_spectrogram(name, as_real(name, value, f"; take np.abs({name})"))


def broadcast(name: str, array: Array, shape: tuple[int, ...], meaning: str) -> Array:
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}, which does not broadcast to {meaning}, {shape}"
        ) from None


def addressable(array: Array) -> Array:
    """Copies the rare array whose elements are not aligned and a whole number of them apart."""
    flags = array.flags
    if not flags.aligned:
        return array.copy()
    if not flags.forc:
        for axis, stride in enumerate(array.strides):
            if stride % array.itemsize and array.shape[axis] > 1:
                return array.copy()
    return array


def check_values(name: str, array: Array, *, growth: float = 1, magnitude: bool = False) -> None:
    """Refuse NaN, infinity, what would overflow times `growth`, and negative magnitudes."""
    limit = _LARGEST[array.dtype] / growth
    values = addressable(array).ravel("K").view(REAL[array.dtype])
    low = 0.0 if magnitude else -limit
    if not kernels[array.dtype].all_within(values, low, limit, get_num_threads()):
        raise bad_values(name, array, magnitude=magnitude)


def bad_values(name: str, array: Array, *, magnitude: bool = False) -> ValueError:
    """The error for an array whose values a kernel or `check_values` has refused."""

    def first(bad: Array) -> str:
        index = tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        return f"{name}{list(index) if index else ''} is {array[index]:g}"

    finite = np.isfinite(array)
    if not finite.all():
        return ValueError(f"{name} must be finite, without NaN or infinity, but {first(~finite)}")
    if magnitude and array.min() < 0:
        return ValueError(
            f"{name} must not be negative, but {first(array < 0)}; "
            "if it is in dB, convert it with 10 ** (dB / 20)"
        )
    peak = max(np.abs(array.real).max(), np.abs(array.imag).max())
    return ValueError(
        f"{name} reaches {peak:g}, which would overflow {REAL[array.dtype]}; scale it down"
    )

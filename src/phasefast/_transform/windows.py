"""Windows, specified as in librosa."""

import numbers
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_array
from phasefast._runtime.limits import MAX_WINDOW_SCALE

#: A name, a name with parameters or a Kaiser beta for `scipy.signal.get_window`; "sqrt_hann"; a
#: function of the length; or the weights themselves.
type Window = str | float | tuple[Any, ...] | Callable[[int], ArrayLike] | ArrayLike


def _is_named(window: Any) -> bool:
    if isinstance(window, tuple):
        return bool(window) and isinstance(window[0], str)
    return isinstance(window, (str, numbers.Real))


def window_key(window: Window) -> Hashable | None:
    """What stands for the window in a cache, or None if only its weights can."""
    parts = window if isinstance(window, tuple) else (window,)
    if _is_named(window) and all(isinstance(part, (str, numbers.Real)) for part in parts):
        return parts
    return None


def window_weights(window: Any, win_length: int) -> Array:
    """The float64 weights. Named windows are periodic, as spectral analysis wants."""
    if isinstance(window, str) and window == "sqrt_hann":
        return np.sqrt(window_weights("hann", win_length))
    if isinstance(window, str) and window == "hann" and win_length > 1:
        # The default does without scipy.signal, which takes most of a second to import.
        return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(win_length) / win_length)
    if _is_named(window):
        from scipy.signal import get_window

        try:
            with np.errstate(all="ignore"):  # weights that are not finite are refused below
                window = get_window(window, win_length)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"window={window!r} is not 'sqrt_hann' or one of scipy.signal.get_window's: {error}"
            ) from None
    elif callable(window):
        window = window(win_length)

    weights = as_array("window", window)
    if weights.dtype.kind not in "biuf":
        raise TypeError(
            f"window must be a name, a function or real weights, but has dtype {weights.dtype}"
        )
    if weights.shape != (win_length,):
        advice = f"; pass win_length={weights.size}" if weights.ndim == 1 else ""
        raise ValueError(
            f"window has shape {weights.shape}, but win_length is {win_length}{advice}"
        )
    if not np.isfinite(weights).all():
        raise ValueError("window must be finite, but holds NaN or infinity")
    weights = weights.astype(np.float64)
    peak = np.abs(weights).max()
    if peak and not 1 / MAX_WINDOW_SCALE <= peak <= MAX_WINDOW_SCALE:
        raise ValueError(
            f"window peaks at {peak:g}, but must peak between {1 / MAX_WINDOW_SCALE:g} and "
            f"{MAX_WINDOW_SCALE:g}; divide it by its peak"
        )
    return weights

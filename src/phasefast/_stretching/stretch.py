"""Time stretching and pitch shifting of whole signals."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.limits import check_memory
from phasefast._runtime.threads import get_num_threads
from phasefast._stretching.settings import StretchSettings, stretch_arguments

if TYPE_CHECKING:
    from phasefast._core._baseline import FramingPlan, Kernels, MethodPlan


def time_stretch(
    y: ArrayLike,
    *,
    rate: ArrayLike,
    sr: float,
    n_steps: ArrayLike = 0,
    preserve_formants: bool = False,
) -> Array:
    """Change the speed of audio, and not its pitch.

    Attacks keep their shape, and the channels of a signal keep their phase relations.
    `stream.TimeStretcher` does the same block by block.

    Parameters
    ----------
    y : `(samples,)` or `(..., channels, samples)`. Pass a batch of mono clips as `y[:, None]`.
    rate : from 0.25 to 4; over 1 is faster. A row of rates cuts `y` into as many equal parts, and
        plays each at its own; there may be one for every sample.
    sr : the sample rate in Hz, which sets the lengths of the frames
    n_steps, preserve_formants : to change the pitch in the same pass, as in `pitch_shift`

    Returns
    -------
    `(..., round(samples / rate))`, or with a row of rates the sum of the parts' lengths

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    >>> pf.time_stretch(tone, rate=0.8, sr=16000).shape
    (20000,)
    >>> pf.time_stretch(tone, rate=[0.5, 2], sr=16000).shape
    (20000,)
    """
    samples, length, settings = stretch_arguments(y, sr, rate, n_steps, preserve_formants)
    result = np.empty((*samples.shape[:-1], length), samples.dtype)
    if result.size:
        channels = math.prod(samples.shape[-2:-1])
        module, plan = kernels[samples.dtype], settings.framing.plan(samples.dtype)
        is_steady = settings.positions is None and settings.pitches is None
        method = (_kept_method if is_steady else _method)(module, plan, channels, settings)
        outputs = list(result.reshape(-1, channels, length).swapaxes(0, 1))
        problem = module.Problem(plan, signal_rows(samples), [], outputs)
        problem.process(method, [], [], None, get_num_threads())
    return result


def pitch_shift(
    y: ArrayLike, *, sr: float, n_steps: ArrayLike, preserve_formants: bool = False
) -> Array:
    """Change the pitch of audio, and not its speed.

    `stream.PitchShifter` does the same block by block.

    Parameters
    ----------
    y : `(samples,)` or `(..., channels, samples)`. Pass a batch of mono clips as `y[:, None]`.
    sr : the sample rate in Hz, which sets the lengths of the frames
    n_steps : semitones, from -24 to 24. A row of them cuts `y` into as many equal parts, and shifts
        each by its own.
    preserve_formants : keep the envelope of the spectrum where it is, so that a voice keeps its
        vowels and its size

    Returns
    -------
    An array like `y`, and lined up with it.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    >>> octave = pf.pitch_shift(tone, sr=16000, n_steps=12)
    >>> int(np.abs(np.fft.rfft(octave)).argmax())
    880
    """
    return time_stretch(y, rate=1, sr=sr, n_steps=n_steps, preserve_formants=preserve_formants)


def _method(
    module: Kernels, plan: FramingPlan, channels: int, settings: StretchSettings
) -> MethodPlan:
    method = module.Method("stretch", plan, channels, settings)
    check_memory("the frames of so many channels", method.nbytes)
    return method


#: Planning its transforms takes as long as stretching a twentieth of a second.
_kept_method: Callable[..., MethodPlan] = functools.lru_cache(maxsize=4)(_method)

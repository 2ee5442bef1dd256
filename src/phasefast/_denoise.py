"""Denoising of whole signals."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.limits import check_memory, check_result
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Framing
from phasefast.stream._denoiser import LIMIT_DB, Settings, growth_of
from phasefast.stream._noise_tracker import TrackerSettings


def denoise(
    x: ArrayLike, sample_rate: float, *, limit_db: float = LIMIT_DB, noise: ArrayLike | None = None
) -> Array:
    """Lower steady background noise, such as hiss, hum, rain or traffic.

    The noise at each moment is judged from 2.5 s on either side of it, so `x` need not begin with
    noise alone. Held notes, dense music and clips too short to judge are left nearly as they are.
    `stream.Denoiser` does the same block by block.

    Parameters
    ----------
    x : `(..., samples)`; each signal is treated by itself
    sample_rate : Hz
    limit_db : the most by which any frequency is lowered; 0 changes nothing
    noise : a sample of the noise by itself, at its level in `x`, to use instead of looking for it.
        It is `(..., samples)`, of any length from about 64 ms, and its leading axes broadcast to
        those of `x`.

    Returns
    -------
    An array like `x`, and lined up with it.

    Examples
    --------
    >>> t = np.arange(64000) / 16000
    >>> beeps = np.sin(2 * np.pi * 440 * t) * (t % 1 < 0.5)
    >>> noisy = beeps + 0.2 * np.random.default_rng(0).standard_normal(64000)
    >>> bool(np.std(pf.denoise(noisy, 16000) - beeps) < 0.07)
    True
    """
    x, framing, settings = checked(x, sample_rate, limit_db, noise)
    check_result(x.shape, x.itemsize)
    cleaned = np.empty(x.shape, x.dtype)
    module, plan = kernels[x.dtype], framing.plan(x.dtype)
    method = module.Method("noise_tracker", plan, 1, settings)
    check_memory("the frames that are held", method.nbytes)
    problem = module.Problem(plan, signal_rows(x), [], [signal_rows(cleaned)])
    problem.process(method, [], [], None, get_num_threads())
    return cleaned


def checked(
    x: ArrayLike, sample_rate: float, limit_db: float, noise: ArrayLike | None
) -> tuple[Array, Framing, TrackerSettings]:
    samples = as_waveform("x", x)
    settings = Settings.of(sample_rate, limit_db, noise, look_ahead=True)
    check_values("x", samples, growth=growth_of(settings.framing))
    return samples, settings.framing, settings.tracker(samples.shape[:-1])

"""Denoising of whole signals."""

import threading
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.limits import check_result
from phasefast._runtime.threads import get_num_threads
from phasefast.stream._denoiser import LIMIT_DB, Denoiser, Settings, growth_of

#: In samples: enough for a stream to release the GIL, and few enough to stay in the cache and to
#: let Ctrl-C through. Less work than a block is not worth a thread.
_BLOCK = 1 << 16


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
    x, _ = checked(x, sample_rate, limit_db, noise)
    check_result(x.shape, x.itemsize)
    cleaned = np.empty(x.shape, x.dtype)
    leading, length = x.shape[:-1], x.shape[-1]
    if noise is not None:
        noise = as_waveform("noise", noise)
        noise = np.broadcast_to(noise, (*leading, noise.shape[-1]))

    def clean(row: int) -> Iterator[None]:
        index = np.unravel_index(row, leading)
        sample = None if noise is None else noise[index]
        stream = Denoiser(
            sample_rate, limit_db=limit_db, noise=sample, look_ahead=True, dtype=x.dtype
        )
        rest = cleaned[index]
        for block in stream.process_all(x[index][i : i + _BLOCK] for i in range(0, length, _BLOCK)):
            rest[: len(block)] = block
            rest = rest[len(block) :]
            yield

    if x.size:
        rows = x.size // length
        _share(clean, rows, max(min(get_num_threads(), rows, x.size // _BLOCK), 1))
    return cleaned


def checked(
    x: ArrayLike, sample_rate: float, limit_db: float, noise: ArrayLike | None
) -> tuple[Array, Settings]:
    samples = as_waveform("x", x)
    settings = Settings.of(sample_rate, limit_db, noise, look_ahead=True)
    check_values("x", samples, growth=growth_of(settings.framing))
    settings.floors(samples.shape[:-1], samples.dtype)  # refuses axes that do not broadcast
    return samples, settings


def _share(task: Callable[[int], Iterator[None]], count: int, threads: int) -> None:
    """Runs `count` tasks. An error or Ctrl-C stops the others where they next yield."""
    failures: list[BaseException] = []

    def work(first: int) -> None:
        try:
            for number in range(first, count, threads):
                for _ in task(number):
                    if failures:
                        return
        except BaseException as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=work, args=(first,)) for first in range(1, threads)]
    try:
        for helper in helpers:
            helper.start()
        work(0)
        for helper in helpers:
            helper.join()
    except BaseException as failure:
        failures.append(failure)
    if failures:
        raise failures[0]

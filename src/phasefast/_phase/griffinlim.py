"""Fast Griffin-Lim."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._phase.divergence import Descent
from phasefast._runtime.arrays import REAL, Array, as_spectrogram, check_values
from phasefast._runtime.layout import contiguous_frames, empty_spectrogram, signal_rows
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import (
    Callback,
    Seed,
    as_callback,
    as_choice,
    as_generator,
    as_integer,
    as_number,
)
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Center, Framing, FramingOptions, PadMode
from phasefast._transform.lengths import iteration_framing
from phasefast._transform.windows import Window


def griffinlim(
    S: ArrayLike,
    *,
    n_iter: int = 32,
    hop_length: int | None = None,
    win_length: int | None = None,
    n_fft: int | None = None,
    window: Window = "hann",
    center: Center = True,
    dtype: DTypeLike | None = None,
    length: int | None = None,
    pad_mode: PadMode = "constant",
    momentum: float = 0.99,
    init: str | None = "random",
    rng: Seed = None,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    callback: Callback | None = None,
) -> Array:
    """A signal whose STFT has about the magnitude `S`, as from `librosa.griffinlim`.

    The defaults are librosa's. Unless you need its result, `reconstruct` is more accurate.

    Parameters
    ----------
    S : (..., bins, frames). Magnitudes, or a complex spectrogram whose magnitudes are taken.
    n_iter : iterations
    hop_length, win_length, n_fft, window, center, pad_mode : as given to `stft`
    dtype : the real type of the result; by default that of `S`'s precision
    length : the samples to return; a signal of that length must have as many frames as `S`
    momentum : 0 is Griffin and Lim's algorithm; near 1 converges faster, and over 1 may diverge
    init : "random", or None to start from the phase of `S` (zero, if it is real)
    rng : what `numpy.random.default_rng` takes
    random_state : instead of `rng`, a seed that gives the same start as in librosa 0.11
    callback : called as `callback(iteration, loss)`, from 0, with the spectral convergence of the
        estimate that the iteration starts from

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> S = abs(pf.stft(np.sin(0.1 * np.arange(8000)), n_fft=512))
    >>> pf.griffinlim(S, length=8000, rng=0).shape
    (8000,)
    """
    options = FramingOptions(
        n_fft=n_fft,
        hop_length=hop_length,
        win_length=win_length,
        window=window,
        center=center,
        pad_mode=pad_mode,
    )
    task = GriffinLimTask.of(
        S, options, n_iter, momentum, init, rng, random_state, length, dtype, callback
    )
    result = task.output.buffer(task.magnitude)
    kernels[result.dtype].descend(
        task.framing.plan(result.dtype),
        contiguous_frames(task.magnitude),
        None if task.phase is None else contiguous_frames(task.phase),
        signal_rows(result),
        task.n_iter,
        *Descent(momentum=task.momentum),
        task.callback,
        get_num_threads(),
    )
    return task.output.deliver(result)


@dataclass
class GriffinLimTask:
    """Checked arguments, in the precision to compute in."""

    magnitude: Array
    phase: Array | None
    framing: Framing
    n_iter: int
    momentum: float
    callback: Callback | None
    output: Output

    @staticmethod
    def of(
        S: ArrayLike,
        options: FramingOptions,
        n_iter: int,
        momentum: float,
        init: str | None,
        rng: Seed,
        random_state: Seed,
        length: int | None,
        dtype: DTypeLike | None,
        callback: Callback | None,
    ) -> GriffinLimTask:
        S = as_spectrogram("S", S)
        framing, length = iteration_framing("S", S.shape, options, length)
        n_iter = as_integer("n_iter", n_iter, 0)
        momentum = as_number("momentum", momentum, 0, 100)
        as_choice("init", init, ("random", None))
        output = Output((*S.shape[:-2], length), REAL[S.dtype], dtype, None)

        is_complex = S.dtype.kind == "c"
        growth = 8 * framing.growth * (1 + momentum)
        check_values("S", S, growth=growth, magnitude=not is_complex)
        magnitude = (np.abs(S) if is_complex else S).astype(output.work_dtype, copy=False)
        phase = None
        if init and rng is None and random_state is None:
            # With no seed to honour, they are drawn in the kernels' own type and order.
            phase = empty_spectrogram(S.shape, output.work_dtype)
            as_generator(None).random(dtype=phase.dtype, out=phase.swapaxes(-1, -2))
            phase *= 2 * np.pi
        elif init:
            # Drawn as librosa draws them, so that a seed gives the same start.
            phase = np.empty(S.shape, output.work_dtype)
            np.multiply(_generator(rng, random_state).random(S.shape), 2 * np.pi, out=phase)
        elif is_complex:
            phase = np.angle(S).astype(output.work_dtype, copy=False)
        return GriffinLimTask(
            magnitude, phase, framing, n_iter, momentum, as_callback(callback), output
        )


def _generator(rng: Seed, random_state: Seed) -> np.random.Generator | np.random.RandomState:
    if random_state is None:
        return rng if isinstance(rng, np.random.RandomState) else as_generator(rng)
    if rng is not None:
        raise ValueError("rng and random_state were both given; pass only one")
    if isinstance(random_state, (np.random.Generator, np.random.RandomState)):
        return random_state
    return np.random.RandomState(as_integer("random_state", random_state, 0, 2**32 - 1))

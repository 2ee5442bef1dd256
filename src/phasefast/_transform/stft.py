"""The short-time Fourier transform and its inverse."""

from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import (
    COMPLEX,
    REAL,
    Array,
    as_spectrogram,
    as_waveform,
    bad_values,
    check_values,
)
from phasefast._runtime.layout import signal_rows, spectrogram_rows
from phasefast._runtime.output import Output
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Center, Framing, FramingOptions, PadMode
from phasefast._transform.lengths import inverse_framing
from phasefast._transform.windows import Window


def stft(
    y: ArrayLike,
    *,
    n_fft: int | None = 2048,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Window = "hann",
    center: Center = True,
    dtype: DTypeLike | None = None,
    pad_mode: PadMode = "constant",
    out: Array | None = None,
) -> Array:
    """The short-time Fourier transform, with the signature and the values of `librosa.stft`.

    Parameters
    ----------
    y : (..., samples), float32 or float64
    n_fft : the size of the FFT; any integer from 2 to 2**24
    hop_length : samples from one frame to the next; by default `win_length // 4`
    win_length : samples under the window, which is centred in the frame; by default `n_fft`
    window : what `scipy.signal.get_window` takes, "sqrt_hann", a function of the length, or the
        weights
    center : True pads both ends by `n_fft // 2`, so that frame `t` is centred on sample
        `t * hop_length`. "same" pads `n_fft - hop_length` in all, so that there is one frame for
        each whole hop. False does not pad.
    dtype : the complex type of the result; by default that of `y`'s precision
    pad_mode : how to pad, as for `numpy.pad`: "constant" (zeros), "reflect", "edge", "symmetric",
        "linear_ramp" or a function
    out : an array for the result. If it has more frames than needed, its first ones are returned.

    Returns
    -------
    (..., n_fft // 2 + 1, frames), complex, with each frame contiguous in memory

    Examples
    --------
    >>> pf.stft(np.zeros(16000, "float32"), n_fft=512, hop_length=128).shape
    (257, 126)
    """
    framing = Framing.of(n_fft, hop_length, win_length, window, center, pad_mode)
    y, framing, output = stft_arguments(y, framing, dtype, out)
    result = output.buffer(y)
    plan = framing.plan(y.dtype)
    if not kernels[y.dtype].stft(plan, signal_rows(y), spectrogram_rows(result), get_num_threads()):
        raise bad_values("y", y)
    return output.deliver(result)


def istft(
    stft_matrix: ArrayLike,
    *,
    hop_length: int | None = None,
    win_length: int | None = None,
    n_fft: int | None = None,
    window: Window = "hann",
    center: Center = True,
    dtype: DTypeLike | None = None,
    length: int | None = None,
    out: Array | None = None,
    pad_mode: PadMode = "constant",
) -> Array:
    """The least-squares inverse of `stft`, with the signature and the values of `librosa.istft`.

    It departs from librosa in three cases. Where the windows fade out at either end of the signal,
    librosa amplifies a modified spectrogram's error without bound, and this damps it. A window and
    hop that leave gaps inside the signal are an error. And so is a `length` that needs more frames
    than there are and would end in zeros, which usually means a wrong `hop_length`.

    Parameters
    ----------
    stft_matrix : (..., bins, frames), complex, in any memory order
    hop_length, win_length, window, center : as given to `stft`
    n_fft : by default `2 * (bins - 1)`, so an odd size must be given
    dtype : the real type of the result; by default that of `stft_matrix`'s precision
    length : the samples to return. Without it, up to a hop less one of the original are missing.
    out : an array for the result
    pad_mode : has no effect; it is taken so that one set of keywords serves both directions

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> y = np.random.default_rng(0).standard_normal(103)
    >>> np.allclose(pf.istft(pf.stft(y, n_fft=16), length=103), y)
    True
    """
    options = FramingOptions(
        n_fft=n_fft,
        hop_length=hop_length,
        win_length=win_length,
        window=window,
        center=center,
        pad_mode=pad_mode,
    )
    spectra, framing, output = istft_arguments(stft_matrix, options, dtype, length, out)
    result = output.buffer(spectra)
    plan, rows = framing.plan(spectra.dtype), spectrogram_rows(spectra)
    if not kernels[spectra.dtype].istft(plan, rows, signal_rows(result), get_num_threads()):
        raise bad_values("stft_matrix", spectra)
    return output.deliver(result)


def framed_waveform(y: ArrayLike, framing: Framing) -> tuple[Array, Framing, int]:
    """The waveform and the framing that a kernel is to get, and the number of frames."""
    y = as_waveform("y", y)
    frames = framing.check_signal("y", y.shape[-1])
    if callable(framing.pad_mode):
        y, framing = framing.padded(y), framing.with_options(center=False)
    return y, framing, frames


def stft_arguments(
    y: ArrayLike, framing: Framing, dtype: DTypeLike | None, out: Array | None
) -> tuple[Array, Framing, Output]:
    """Checks all but the values of `y`, and returns it in the precision to compute in."""
    y, framing, frames = framed_waveform(y, framing)
    if out is not None and getattr(out, "ndim", 0) == y.ndim + 1 and out.shape[-1] > frames:
        out = out[..., :frames]
    output = Output((*y.shape[:-1], framing.bins, frames), COMPLEX[y.dtype], dtype, out)
    return y.astype(REAL[output.work_dtype], copy=False), framing, output


def istft_arguments(
    stft_matrix: ArrayLike,
    options: FramingOptions,
    dtype: DTypeLike | None,
    length: int | None,
    out: Array | None,
) -> tuple[Array, Framing, Output]:
    """Returns the frames that reach the output, in the precision to compute in and unchecked."""
    spectra = as_spectrogram("stft_matrix", stft_matrix)
    framing, length = inverse_framing("stft_matrix", spectra.shape, options, length)
    output = Output((*spectra.shape[:-2], length), REAL[spectra.dtype], dtype, out)
    needed = (length + framing.pad) // framing.hop_length + 1
    if needed < spectra.shape[-1]:
        check_values("stft_matrix", spectra)
        spectra = spectra[..., :needed]
    return spectra.astype(COMPLEX[output.work_dtype], copy=False), framing, output

"""The best signal that we can find for a mel spectrogram."""

from dataclasses import dataclass
from typing import Any, Unpack

from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._phase.bands import MOMENTUM, STEP, Bands, check_bands, given_filters
from phasefast._phase.divergence import Descent
from phasefast._runtime.arrays import Array, as_real
from phasefast._runtime.layout import contiguous_frames, empty_spectrogram, signal_rows
from phasefast._runtime.limits import check_result
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import Callback, as_callback, as_integer
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.filterbank import Filterbank, Mel, MelOptions, take_mel_options
from phasefast._transform.framing import TRANSPOSE_ADVICE, Framing, FramingOptions
from phasefast._transform.lengths import iteration_framing

#: On speech, these converge 18 dB further than librosa. Twice as many gain about 2.5 dB.
N_ITER = 36
DESCENT = Descent(step=STEP, momentum=MOMENTUM)


class MelAndFramingOptions(MelOptions, FramingOptions, total=False):
    """The keywords written `**mel, **framing`."""


def mel_to_audio(
    M: ArrayLike,
    *,
    sr: float = 22050,
    power: float = 2.0,
    filterbank: ArrayLike | None = None,
    n_iter: int = N_ITER,
    length: int | None = None,
    dtype: DTypeLike | None = None,
    callback: Callback | None = None,
    **options: Unpack[MelAndFramingOptions],
) -> Array:
    """A signal whose mel spectrogram is about `M`. Nothing in it is random.

    It has the keywords of `librosa.feature.inverse.mel_to_audio`, apart from `rng`, and a more
    accurate method: the linear magnitudes are chosen together with the phase.

    Parameters
    ----------
    M : (..., bands, frames), not negative. Undo any logarithm first.
    sr : the sample rate, in hertz
    power : the exponent of the magnitudes that were summed, from 1 to 4. It is 2 for the default
        of librosa and torchaudio, and 1 for most text-to-speech models.
    filterbank : (bands, bins), in place of `sr` and the mel keywords; any weights that are not
        negative
    n_iter : iterations
    length : the samples to return; a signal of that length must have as many frames as `M`
    dtype : the type of the result; by default that of `M`
    callback : called as `callback(iteration, loss)`, from 0, with the convergence of the estimate
        that the iteration starts from, measured between the bands' roots `** (1 / power)`
    **options : the mel keywords and the framing, as given to `melspectrogram`. `n_fft` is 2048
        unless it or `filterbank` is given.

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> options = dict(sr=8000, n_fft=512, n_mels=40, power=1)
    >>> M = pf.melspectrogram(np.sin(1e-4 * np.arange(8000) ** 2), **options)
    >>> y = pf.mel_to_audio(M, length=8000, **options)
    >>> bool(np.linalg.norm(pf.melspectrogram(y, **options) - M) < 0.05 * np.linalg.norm(M))
    True
    """
    task = MelTask.of(M, sr, power, filterbank, n_iter, length, dtype, callback, options)
    signal, threads = task.output.buffer(task.M), get_num_threads()
    kernel, plan = kernels[signal.dtype], task.framing.plan(signal.dtype)
    values = contiguous_frames(task.M)
    bands = task.bands.filterbank.plan(signal.dtype), task.bands.power, values
    shape = len(values), task.framing.bins, values.shape[-1]
    check_result((2, *shape), signal.itemsize)
    magnitude, phase = (empty_spectrogram(shape, signal.dtype) for _ in range(2))
    kernel.spread_bands(*bands, magnitude, threads)
    kernel.pghi(plan, magnitude, phase, task.bands.sharpness(task.framing), threads)
    problem = plan, magnitude, phase, signal_rows(signal), task.n_iter
    kernel.fit_bands(*problem, *bands, DESCENT, task.callback, threads)
    return task.output.deliver(signal)


@dataclass
class MelTask:
    """Checked arguments, in the precision to compute in."""

    M: Array
    bands: Bands
    framing: Framing
    n_iter: int
    callback: Callback | None
    output: Output

    @staticmethod
    def of(
        M: ArrayLike,
        sr: float,
        power: float,
        filterbank: ArrayLike | None,
        n_iter: int,
        length: int | None,
        dtype: DTypeLike | None,
        callback: Callback | None,
        options: MelAndFramingOptions,
    ) -> MelTask:
        M = as_real("M", M, "; `istft` inverts a complex spectrogram")
        if M.ndim < 2 or 0 in M.shape[-2:]:
            raise ValueError(
                f"M must be (..., bands, frames) with a band and a frame, but has shape {M.shape}"
            )
        rest: Any = dict(options)
        mel = take_mel_options(rest)
        if filterbank is None:
            framing = Framing.of(**rest)
            bank = _mel_filters(M.shape, sr, mel, framing)
        elif mel:
            raise TypeError(f"filterbank and {next(iter(mel))} were both given; pass only one")
        else:
            bank, framing = given_filters(filterbank, rest)
        if bank.bands != M.shape[-2]:
            source = f"n_mels is {bank.bands}" if mel else f"filterbank has {bank.bands}"
            advice = TRANSPOSE_ADVICE if bank.bands == M.shape[-1] else ""
            raise ValueError(f"M has shape {M.shape}, so {M.shape[-2]} bands, but {source}{advice}")
        bands = Bands.of(bank, power)
        framing, length = _framing_and_length(M.shape, framing, rest, length)
        output = Output((*M.shape[:-2], length), M.dtype, dtype, None)
        M = M.astype(output.work_dtype, copy=False)
        check_bands("M", M, framing.growth * bands.growth)
        return MelTask(
            M, bands, framing, as_integer("n_iter", n_iter, 0), as_callback(callback), output
        )


def _mel_filters(
    shape: tuple[int, ...], sr: float, mel: MelOptions, framing: Framing
) -> Filterbank:
    rows = shape[-2]
    if "n_mels" not in mel and rows >= framing.bins:
        advice = (
            "`reconstruct` inverts a linear magnitude"
            if rows == framing.bins
            else ("the axes are (..., bands, frames), so it may be transposed")
        )
        raise ValueError(
            f"M has shape {shape}, so {rows} bands, but n_fft={framing.n_fft} has only "
            f"{framing.bins} bins; {advice}. If it does have that many, pass n_mels={rows}"
        )
    stated: MelOptions = {"n_mels": rows, **mel}
    return Filterbank.of_mel(Mel.of(sr, framing.n_fft, **stated), warn=False)


def _framing_and_length(
    shape: tuple[int, ...], framing: Framing, options: FramingOptions, length: int | None
) -> tuple[Framing, int]:
    rows, frames = shape[-2:]
    if length is not None:
        count = framing.frame_count(as_integer("length", length, 0))
        if count == rows != frames > 1:
            raise ValueError(
                f"M has shape {shape}, so {frames} frames, but length={length} takes "
                f"{count}{TRANSPOSE_ADVICE}"
            )
    resolved: FramingOptions = {**options, "n_fft": framing.n_fft}
    return iteration_framing("M", (framing.bins, frames), resolved, length)

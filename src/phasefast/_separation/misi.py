"""Multiple input spectrogram inversion, offline and online."""

from typing import NamedTuple, Unpack

from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.limits import MAX_LOOKAHEAD
from phasefast._runtime.scalars import Callback, as_callback, as_choice, as_flag, as_integer
from phasefast._runtime.threads import get_num_threads
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._separation.registry import separator
from phasefast._transform.framing import FramingOptions

#: Online MISI's defaults, which its streams and its numpy reference share.
LOOKAHEAD, ONLINE_N_ITER, INIT = 1, 7, "mixture"


@separator()
def misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    n_iter: int = 15,
    classic: bool = False,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """Sources that sum to the mixture and have about the given magnitudes.

    Parameters
    ----------
    mixture : a waveform `(..., samples)`, or a complex STFT `(..., bins, frames)`
    magnitudes : `(sources, ..., bins, frames)`, or a list of spectrograms, on the scale of `stft`.
        Powers are refused, and so is a level over 12 times too high or too low. If they are
        complex, they are estimates of the sources, and the iterations start from them.
    n_iter : iterations. More than 15 help only if the magnitudes are nearly exact.
    classic : run the published algorithm, which trusts the magnitudes fully. The default allows
        for the estimator's gain and measures how far it can be trusted. It gains much more on good
        magnitudes, and returns the estimator's own output where there is nothing to find.
    residual : add a last source, which is the mixture less the others. Complex estimates then
        leave nothing to find, and come back as they are.
    source_axis : where the sources are, in `magnitudes` and in the result
    callback : called as `callback(iteration, loss)`, from 0, with the spectral convergence of the
        given sources that the iteration starts from
    **framing : as given to `stft` for the magnitudes

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture. Leading axes, such as
    channels, are solved independently.

    Examples
    --------
    >>> stems = np.random.default_rng(0).standard_normal((2, 8000))
    >>> a, b = pf.misi(stems.sum(0), abs(pf.stft(stems, n_fft=512)))
    >>> np.allclose(a + b, stems.sum(0))
    True
    """
    n_iter, classic = as_integer("n_iter", n_iter, 0), as_flag("classic", classic)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    n_iter = 0 if problem.is_settled else n_iter
    return problem.solve(lambda plan: plan.misi(n_iter, classic, callback, get_num_threads()))


class OnlineSettings(NamedTuple):
    lookahead: int
    n_iter: int
    sinusoidal: bool
    classic: bool

    @staticmethod
    def of(
        lookahead: int, n_iter: int = ONLINE_N_ITER, init: str = INIT, classic: bool = False
    ) -> OnlineSettings:
        return OnlineSettings(
            as_integer("lookahead", lookahead, 0, MAX_LOOKAHEAD),
            as_integer("n_iter", n_iter, 0, 2**31),
            as_choice("init", init, ("mixture", "sinusoidal")) == "sinusoidal",
            as_flag("classic", classic),
        )


@separator(stream=OnlineSettings.of, stream_name="misi")
def online_misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    lookahead: int = LOOKAHEAD,
    n_iter: int = ONLINE_N_ITER,
    init: str = INIT,
    classic: bool = False,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`misi` as it runs in real time: frame by frame, seeing only `lookahead` frames ahead.

    No output sample depends on input more than `win_length + lookahead * hop_length` samples later.

    Parameters
    ----------
    mixture, magnitudes, classic, residual, source_axis, **framing : as for `misi`
    lookahead : the frames that are seen beyond the one being finished; 0 to 1024. Each adds a
        hop of latency, and the first brings most of the gain.
    n_iter : iterations at each frame, over it and the frames ahead. More than 7 help only if the
        magnitudes are nearly exact.
    init : where a new frame starts from: the phase of the "mixture", or the frame before by the
        "sinusoidal" model, which does less well on real recordings
    callback : called as `callback(iteration, loss)` for each iteration once all frames are done,
        with the spectral convergence over those frames at the start of that iteration

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> stems = np.random.default_rng(0).standard_normal((2, 8000))
    >>> framing = dict(n_fft=512, win_length=256, hop_length=128)
    >>> pf.online_misi(stems.sum(0), abs(pf.stft(stems, **framing)), **framing).shape
    (2, 8000)
    """
    settings = OnlineSettings.of(lookahead, n_iter, init, classic)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    settings = settings._replace(lookahead=min(settings.lookahead, problem.frames - 1))
    return problem.process("online_misi", settings, callback=callback)

"""Puts our kernels behind librosa's own functions.

A patched program must see what it saw before. So each stand-in below takes only the calls in which
the two libraries agree. It refuses the rest, as our own checks do, with a `ValueError` or a
`TypeError`, and librosa's function then gives its own result, warning or error.
"""

import functools
import importlib
import inspect
import numbers
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from phasefast import _unpatched
from phasefast._phase.griffinlim import griffinlim
from phasefast._runtime.arrays import REAL, Array
from phasefast._transform.filterbank import Filterbank, Mel, MelOptions, take_mel_options
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.lengths import inverse_framing
from phasefast._transform.spectrogram import Features, features_of
from phasefast._transform.stft import istft, stft

type Function = Callable[..., Array]

#: Twice the share of the greatest coverage under which our inverse is damped and librosa's is not.
_WEAK_COVERAGE = 0.02

_patches: set[LibrosaPatch] = set()

#: For each name, librosa's function and what stands in for it, while there is a patch.
_replaced: dict[str, tuple[Function, Function]] = {}


class LibrosaPatch:
    """One call of `patch_librosa`. librosa is restored when every such call has been undone."""

    def undo(self) -> None:
        """End this patch. Doing so again has no effect."""
        _patches.discard(self)
        while _replaced and not _patches:
            name, (original, replacement) = _replaced.popitem()
            _rebind(name, replacement, original)
            original.__module__ = replacement.__module__
            delattr(_unpatched, name)

    def __enter__(self) -> LibrosaPatch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch_librosa() -> LibrosaPatch:
    """Run librosa's transforms, and all in librosa that calls them, on our kernels.

    The functions replaced are `stft`, `istft`, `griffinlim` and `feature.melspectrogram`.

    Results stay the same, to rounding. A call that phasefast would refuse or treat differently
    goes to librosa's own function. The patch holds for all threads of this process, but not for a
    name that a program has already taken with `from librosa import stft`.

    Returns
    -------
    The patch, which is already in force. Use it in a `with`, call its `undo()`, or ignore it.

    Examples
    --------
    >>> import librosa
    >>> with pf.patch_librosa():
    ...     librosa.feature.melspectrogram(y=np.ones(22050, "float32")).shape
    (128, 44)
    """
    homes = {name: importlib.import_module(home) for name, home in _unpatched.HOMES.items()}
    patch = LibrosaPatch()
    _patches.add(patch)
    for name, home in homes.items():
        original = getattr(home, name)
        pair = original, _replacement(name, original)
        if _replaced.setdefault(name, pair) is pair:
            # pickle finds a function by its module and name, and a program may still hold this one.
            setattr(_unpatched, name, original)
            original.__module__ = _unpatched.__name__
            _rebind(name, *pair)
    return patch


def _rebind(name: str, old: Function, new: Function) -> None:
    """librosa's modules import these names from one another, some of them only when first used."""
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] == "librosa" and vars(module).get(name) is old:
            setattr(module, name, new)


def _replacement(name: str, original: Function) -> Function:
    keywords = set(inspect.signature(original).parameters)
    if "kwargs" in keywords:  # which librosa hands to `filters.mel`
        keywords |= MelOptions.__annotations__.keys()
    stand_ins: dict[str, Function] = {
        "stft": _stft,
        "istft": _istft,
        "griffinlim": functools.partial(_griffinlim, "rng" in keywords),
        "melspectrogram": _melspectrogram,
    }
    stand_in = stand_ins[name]

    @functools.wraps(original)
    def replacement(*args: Any, **options: Any) -> Array:
        # A program may hold on to this function after the patch has ended.
        if _patches and options.keys() <= keywords:
            try:
                return stand_in(*args, **options)
            except TypeError, ValueError:
                pass
        return original(*args, **options)

    return replacement


def _stft(y: Any, **options: Any) -> Array:
    _require(_is_plain(y, "f") and y.ndim > 0 and options.get("n_fft", 0) is not None)
    framing = Framing.of(**_framing_options(options))
    _require_same_analysis(framing, options, y.shape[-1])
    return stft(y, **options)


def _istft(stft_matrix: Any, **options: Any) -> Array:
    _require(_is_plain(stft_matrix, "c"))
    _require_same_synthesis(stft_matrix.shape, options)
    return istft(stft_matrix, **options)


def _griffinlim(has_rng: bool, /, S: Any, **options: Any) -> Array:
    _require(_is_plain(S, "f") and options.get("momentum", 0) <= 1)  # librosa warns above that
    seed = options.get("rng" if has_rng else "random_state")
    if has_rng:  # librosa 1.x, which warns of the older keyword
        _require("random_state" not in options)
    else:
        _require(not isinstance(seed, np.integer))
    _require(seed is None or options.get("init", "random") is not None)  # it checks an unused one
    framing, length = _require_same_synthesis(S.shape, options)
    _require_same_analysis(framing, options, length)
    return griffinlim(S, **options)


def _melspectrogram(
    *, y: Any = None, sr: float = 22050, S: Any = None, power: float = 2.0, **options: Any
) -> Array:
    _require(S is None and _is_plain(y, "f") and y.ndim > 0)
    mel = take_mel_options(options)
    options = {"n_fft": 2048, "hop_length": 512, **options}
    _require(
        options["n_fft"] is not None and options.keys() <= FramingOptions.__annotations__.keys()
    )
    # librosa's result takes the type of a numpy exponent.
    _require(type(power) in (int, float))
    framing = Framing.of(**_framing_options(options))
    _require_same_analysis(framing, options, y.shape[-1])
    bank = Filterbank.of_mel(Mel.of(sr, framing.n_fft, **mel), warn=False)
    _require(not bank.empty_bands)  # librosa warns of them
    return features_of(y, framing, Features.of(power, bank, None))


def _require(agreed: bool) -> None:
    if not agreed:
        raise ValueError("librosa treats this call differently")


def _is_plain(array: Any, kind: str) -> bool:
    """librosa refuses what is no array, and has its own ways with other types and subclasses."""
    is_array = type(array) in (np.ndarray, np.memmap)
    return is_array and array.dtype in REAL and array.dtype.kind == kind and array.size > 0


def _framing_options(options: dict[str, Any]) -> FramingOptions:
    _require(not isinstance(options.get("center"), str))  # librosa takes "same" for True
    window = options.get("window", "hann")
    _require(not (isinstance(window, str) and window == "sqrt_hann"))  # ours alone
    if isinstance(window, tuple):  # never weights, to librosa
        _require(bool(window) and isinstance(window[0], str))
    else:
        _require(isinstance(window, (str, np.ndarray, list, numbers.Real)) or callable(window))
    framing: Any = {name: options[name] for name in options.keys() & FramingOptions.__annotations__}
    checked: FramingOptions = framing
    return checked


def _require_same_hop(framing: Framing, options: dict[str, Any]) -> None:
    """librosa's default hop is 0 for the shortest windows, and it fails on some long hops."""
    _require(framing.win_length >= 4 or options.get("hop_length") is not None)
    _require(framing.hop_length <= framing.n_fft)


def _require_same_analysis(framing: Framing, options: dict[str, Any], length: int) -> None:
    _require_same_hop(framing, options)
    _require(length >= framing.n_fft)  # librosa warns of a shorter signal
    # librosa pads each end from a short piece of the signal. A padding function would see that,
    # and so does a reflection if the last frame is the only one to reach past the end.
    _require(not callable(framing.pad_mode))
    if framing.pad_mode == "reflect" and 2 * framing.hop_length >= framing.n_fft - 1:
        _require((length - framing.n_fft % 2) % framing.hop_length > 0)


def _require_same_synthesis(shape: tuple[int, ...], options: dict[str, Any]) -> tuple[Framing, int]:
    framing, length = inverse_framing("", shape, _framing_options(options), options.get("length"))
    _require_same_hop(framing, options)
    _require(length > 0 and shape[-1] > 1)  # librosa reads length=0 as None
    # A few frames have the same ends as any more, and all that lies between.
    hop, end = framing.hop_length, framing.pad + length
    few = min(shape[-1], framing.n_fft // hop + 2)
    reach = max(end - (shape[-1] - few) * hop, min(end, few * hop))
    _require(reach <= _first_weak_sample(framing, few))
    return framing, length


@functools.lru_cache(maxsize=16)
def _first_weak_sample(framing: Framing, frames: int) -> int:
    """From the start of the first frame, and not counting the padding there."""
    coverage = np.zeros(framing.n_fft + frames * framing.hop_length)
    squares = framing.window**2
    for t in range(frames):
        coverage[framing.lead + t * framing.hop_length :][: framing.win_length] += squares
    weak = coverage[framing.pad :] <= _WEAK_COVERAGE * coverage.max()
    return framing.pad + int(weak.argmax())

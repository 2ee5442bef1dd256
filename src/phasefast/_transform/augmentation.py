"""Rotation by a random angle, as data augmentation (Krishnan and Condit-Schultz, section 4)."""

import math
import random
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_waveform, bad_values, check_values
from phasefast._runtime.scalars import Seed, as_generator, as_number
from phasefast._transform.rotation import rotate_into

#: A gain is made smaller by this factor, so that no rounding takes a sample over its ceiling.
GAIN_MARGIN = 1 - 2**-22


class RotationSettings:
    """What the transforms for arrays and for tensors share: their arguments, and their `rng`."""

    def __init__(
        self, p: float, min_angle: float, max_angle: float, peak: float | None, rng: Seed
    ) -> None:
        self.p = as_number("p", p, 0, 1)
        self.min_angle = as_number("min_angle", min_angle)
        self.max_angle = as_number("max_angle", max_angle, self.min_angle)
        self.peak = None if peak is None else as_number("peak", peak, 0)
        self._rng = None if rng is None else as_generator(rng)
        self._worker_seed: int | None = None

    def _own_generator(self) -> np.random.Generator | None:
        """The generator from `rng`, if one was given.

        Each DataLoader worker gets the same copy of it in each epoch, and would repeat the others'
        angles. So there it branches, by the seed that the loader has given to the worker.
        """
        if self._rng is not None and (data := sys.modules.get("torch.utils.data")) is not None:
            worker = data.get_worker_info()
            if worker is not None and worker.seed != self._worker_seed:
                self._worker_seed = worker.seed
                self._rng = np.random.default_rng([int(self._rng.integers(2**63)), worker.seed])
        return self._rng

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("p", "min_angle", "max_angle", "peak")}

    def _describe(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self._settings().items())


class RandomRotation(RotationSettings):
    """Rotates a clip by a uniformly random angle, the same for all of its channels.

    It can stand in audiomentations' `Compose`, `OneOf` and `SomeOf`, and it pickles. Since a call
    sets `parameters`, each thread needs a transform of its own.

    Parameters
    ----------
    p : the probability that a call rotates; otherwise it returns its input
    min_angle, max_angle : radians
    peak : Rotation can raise a clip's peak. If that would end above both `peak` and the input's
        own, the clip is turned down to the higher of the two. It is never clipped. With 0 no peak
        ever rises, at any level, and with None there is no gain.
    rng : what `numpy.random.default_rng` takes. By default angles come from Python's `random`,
        as audiomentations' do. Either way, each DataLoader worker and epoch draws its own.

    Attributes
    ----------
    parameters : the last call's "should_apply", "angle" and "gain"

    Examples
    --------
    >>> transform = pf.RandomRotation(rng=0)
    >>> square = np.repeat([1.0, -1.0], 50)
    >>> print(abs(transform(square)).max().round(3), round(transform.parameters["gain"], 3))
    1.0 0.321
    """

    supports_mono = supports_multichannel = True

    def __init__(
        self,
        p: float = 1.0,
        min_angle: float = -math.pi,
        max_angle: float = math.pi,
        peak: float | None = 1.0,
        rng: Seed = None,
    ) -> None:
        super().__init__(p, min_angle, max_angle, peak, rng)
        self.parameters: dict[str, Any] = {"should_apply": None, "angle": None, "gain": None}
        self.are_parameters_frozen = False

    def __call__(self, samples: ArrayLike, sample_rate: float | None = None) -> Array:
        """Rotate `(..., samples)`. The sample rate makes no difference."""
        return self._apply({"samples": samples})[0]

    def together(self, mixture: ArrayLike, *stems: ArrayLike) -> tuple[Array, ...]:
        """Give all one angle and one gain, so that stems that summed to the mixture still do.

        The gain is low enough for each of them. They are returned in the order given.
        """
        named = {f"stems[{j}]": stem for j, stem in enumerate(stems)}
        return tuple(self._apply({"mixture": mixture, **named}))

    def randomize_parameters(self, samples: object = None, sample_rate: object = None) -> None:
        """Draw whether to rotate, and the angle. The gain is set by the next clip."""
        draw = (self._own_generator() or random).random
        should_apply, share = draw() < self.p, draw()
        angle = self.min_angle + share * (self.max_angle - self.min_angle)
        self.parameters = {
            "should_apply": should_apply,
            "angle": angle if should_apply else 0.0,
            "gain": None if should_apply else 1.0,
        }

    def freeze_parameters(self) -> None:
        """Repeat the last angle and gain. A clip that needed a lower gain brings a warning."""
        self.are_parameters_frozen = True

    def unfreeze_parameters(self) -> None:
        """Draw a new angle at each call again."""
        self.are_parameters_frozen = False

    def serialize_parameters(self) -> dict[str, Any]:
        return self.parameters

    def to_dict_private(self) -> dict[str, Any]:
        """audiomentations calls this to print a composition."""
        return {"__class_fullname__": "phasefast.RandomRotation", **self._settings()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._describe()})"

    def _apply(self, named: dict[str, ArrayLike]) -> list[Array]:
        clips = {name: as_waveform(name, value) for name, value in named.items()}
        if not self.are_parameters_frozen or self.parameters["should_apply"] is None:
            self.randomize_parameters()
        parameters = self.parameters
        if not parameters["should_apply"]:
            for name, clip in clips.items():
                check_values(name, clip)  # so that an error does not depend on the draw
            return list(clips.values())

        results = [_rotated(name, clip, parameters["angle"]) for name, clip in clips.items()]
        safe_gain = min(map(self._safe_gain, clips.values(), results, strict=True))
        if parameters["gain"] is None:
            parameters["gain"] = safe_gain
        elif parameters["gain"] > safe_gain:
            warnings.warn(
                f"the frozen gain leaves this clip above peak={self.peak}; "
                "pass a mixture and its stems to together() for a gain that suits them all",
                stacklevel=3,
            )
        if parameters["gain"] != 1:
            for result in results:
                result *= parameters["gain"]
        return results

    def _safe_gain(self, clip: Array, rotated: Array) -> float:
        if self.peak is None or (reached := _peak_of(rotated)) <= self.peak:
            return 1.0
        ceiling = max(self.peak, _peak_of(clip))
        return 1.0 if reached <= ceiling else GAIN_MARGIN * ceiling / reached


def _rotated(name: str, clip: Array, angle: float) -> Array:
    result = np.empty(clip.shape, clip.dtype)
    if not rotate_into(result, clip, np.full(math.prod(clip.shape[:-1]), angle, np.float64)):
        raise bad_values(name, clip)
    return result


def _peak_of(signal: Array) -> float:
    return float(max(signal.max(initial=0), -signal.min(initial=0)))

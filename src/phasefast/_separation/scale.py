"""Whether magnitudes are on their mixture's scale, and if not, the likeliest reason."""

import math
from typing import TYPE_CHECKING

from phasefast._transform.framing import Framing

if TYPE_CHECKING:
    from phasefast._core._baseline import ProblemPlan

#: Magnitudes are refused beyond this many times the mixture's level, or one over it. An estimator's
#: own gain stays well within that, and another library's scale is well outside.
MAX_RATIO = 12
#: A spectrogram of fewer values says too little about its scale.
_LEAST_VALUES = 1024
#: The most frames that are looked at first, and the frames that confirm a fault.
_FEW, _MANY = 32, 512


def check_scale(plan: ProblemPlan, frames: int, framing: Framing, residual: bool) -> None:
    """`frames` counts those of every channel."""
    if (
        frames * framing.bins >= _LEAST_VALUES
        and _fault(plan.scale_sums(min(frames // 64 + 1, _FEW)), framing, residual)
        and (fault := _fault(plan.scale_sums(_MANY), framing, residual))
    ):
        raise ValueError(fault)


def _fault(sums: tuple[float, ...], framing: Framing, residual: bool) -> str | None:
    mixture, total, cross, root, root_cross = sums
    if not (0 < mixture < math.inf and 0 < total < math.inf):
        return None
    ratio = math.sqrt(total) / math.sqrt(mixture)
    # The shares of the mixture's energy that are missed by the magnitudes at their best gain, and
    # by their roots as they are.
    misfit = 1 - (cross / total) * (cross / mixture)
    root_misfit = (root - 2 * root_cross + mixture) / mixture
    # Quiet sources are no fault if they leave a residual, or are not the mixture's at all.
    is_off = ratio > MAX_RATIO or (ratio < 1 / MAX_RATIO and not residual and misfit < 0.5)
    if (is_off and root_misfit < 0.4) or (misfit > 0.1 and root_misfit < min(misfit / 2, 0.1)):
        return (
            "magnitudes look like powers: their square roots fit the mixture, and they do not; "
            "pass np.sqrt(magnitudes)"
        )
    if not is_off:
        return None
    window_sum = abs(float(framing.window.sum()))
    causes = {
        32768: "; were they computed from int16 samples? Divide them by 32768",
        1 / 32768: "; is the mixture at int16's scale? Divide it by 32768",
        1 / max(window_sum, 1): (
            "; were they computed by scipy.signal.stft, which divides by the window's sum? "
            f"Multiply them by {window_sum:g}"
        ),
    }
    nearest = min(causes, key=lambda scale: abs(math.log(ratio / scale)))
    advice = causes[nearest] if 1 / 3 < ratio / nearest < 3 else ""
    return (
        f"magnitudes are {ratio:.3g} times the mixture's, but must be on the scale of "
        f"abs(pf.stft(source)){advice}"
    )

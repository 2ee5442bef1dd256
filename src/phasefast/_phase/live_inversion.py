"""The checked settings of `stream.Reconstructor`."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from phasefast._phase.bands import MOMENTUM, STEP, Bands, given_filters
from phasefast._runtime.arrays import Array
from phasefast._runtime.limits import MAX_LOOKAHEAD
from phasefast._runtime.scalars import as_integer, as_number
from phasefast._transform.framing import Framing, FramingOptions

#: At the default hop, these are all the later frames that overlap a frame.
LOOKAHEAD = 3
#: On speech, twice as many gain about 2 dB of convergence, and half as many lose as much.
N_ITER = 4


class LiveSettings(NamedTuple):
    lookahead: int
    n_iter: int
    filterbank: Array | None = None
    power: float = 1
    sharpness: float = 1
    step: float = STEP
    momentum: float = MOMENTUM


class LiveInversion(NamedTuple):
    framing: Framing
    settings: LiveSettings
    bands: Bands | None

    @staticmethod
    def of(
        lookahead: int,
        n_iter: int,
        filterbank: ArrayLike | None,
        power: float,
        options: FramingOptions,
    ) -> LiveInversion:
        counts = (
            as_integer("lookahead", lookahead, 0, MAX_LOOKAHEAD),
            as_integer("n_iter", n_iter, 0),
        )
        if filterbank is None:
            if as_number("power", power) != 1:
                raise ValueError(
                    f"power={power:g} needs a filterbank; for linear bins, pass their magnitudes"
                )
            task = LiveInversion(Framing.of(**options), LiveSettings(*counts), None)
        else:
            bank, framing = given_filters(filterbank, options)
            bands = Bands.of(bank, power)
            settings = LiveSettings(*counts, bank.weights, bands.power, bands.sharpness(framing))
            task = LiveInversion(framing, settings, bands)
        task.framing.check_invertible()
        return task

    @property
    def size(self) -> int:
        """The values in each frame."""
        return self.framing.bins if self.bands is None else self.bands.filterbank.bands

    @property
    def growth(self) -> float:
        """Undoing the fade of the newest frame scales samples by up to 200."""
        return 256 * self.framing.growth * (64 if self.bands is None else self.bands.growth)

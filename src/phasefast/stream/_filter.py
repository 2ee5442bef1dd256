"""What the streams share that return as many samples as they take."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast.stream._base import Stream, process_into

if TYPE_CHECKING:
    from phasefast._core._baseline import FilterEngine


class Filter[Engine: FilterEngine](Stream[Engine]):
    @property
    def latency(self) -> int:
        """The samples by which the output is late."""
        return self._engine.latency()

    def process(self, block: ArrayLike, out: Array | None = None) -> Array:
        """As many samples as `block` has, in `out` if that is given, which may be `block`."""
        filtered = self._engine.process(block, out)
        if filtered is None:
            samples = self._as_block(block)
            return process_into(
                lambda out: self._engine.process(samples, out), samples.shape, samples, out
            )
        return filtered

    def flush(self) -> Array:
        """End the signal: return the last `latency` samples, and reset."""
        return self._engine.flush()

    def process_all(self, blocks: Iterable[ArrayLike]) -> Iterator[Array]:
        """Reset, and yield the output for a whole signal, lined up with it and just as long."""
        self.reset()
        early = self.latency
        for block in blocks:
            filtered = self.process(block)
            if filtered.shape[-1] > early:
                yield filtered[..., early:]
            early = max(early - filtered.shape[-1], 0)
        yield self.flush()[..., early:]

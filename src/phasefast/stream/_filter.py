"""What the streams share that return as many samples as they take."""

from collections.abc import Callable, Iterable, Iterator

from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.stream._base import Stream, stream_framing


class Filter(Stream):
    #: The user's function of the frames, if the stream has one.
    _function: Callable[[Array], object] | None = None

    @property
    def latency(self) -> int:
        """The samples by which the output is late."""
        return self._engine.latency()

    def process(self, block: ArrayLike, out: Array | None = None) -> Array:
        """As many samples as `block` has, in `out` if that is given, which may be `block`."""
        if self._follows_input:
            self._follow(block)
        return self._engine.process(block, self._function, out)

    def flush(self) -> Array:
        """End the signal: return the last `latency` samples, and reset."""
        samples = self._engine.flush(self._function, None)
        self._reset_function()
        return samples

    def reset(self) -> None:
        """Forget the signal, as if the stream were new."""
        super().reset()
        self._reset_function()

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

    def _reset_function(self) -> None:
        if callable(reset := getattr(self._function, "reset", None)):
            reset()


def filter_framing(stream: str, options: FramingOptions) -> Framing:
    framing = stream_framing(options, invertible=True)
    if not framing.center or framing.pad_mode != "constant":
        raise ValueError(
            f"{stream} always frames as center=True and pad_mode='constant', but got "
            f"center={framing.center} and pad_mode={framing.pad_mode!r}; leave those out"
        )
    return framing

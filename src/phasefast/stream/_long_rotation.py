"""Rotation of a whole recording that passes by in blocks: not circular, and in constant memory.

A rotation by theta is `d + a cos(theta) - h sin(theta)`, with the parts of `peak_search`. Here `d`
and `h` come from two filters that share one window. The lower 2 Hz and the upper 2 Hz of the
spectrum pass from being turned to being kept, as `rotate` keeps DC and Nyquist.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast.stream._ports import Port, Ports, Samples
from phasefast.stream._rotator import GROWTH, RotatorSettings

#: This Kaiser window's main lobe ends at 1.9 Hz, and its side lobes change the gain by 0.01 dB.
_REACH_SECONDS, _KAISER_BETA = 0.75, 8.5
#: The reach in samples is at least enough for a filter, and no more than at 768 kHz.
_SHORTEST, _LONGEST = 16, 576_000


def rotated(blocks: Iterable[Array], theta: float, rate: int) -> Iterator[Array]:
    """From and to blocks of `(channels, samples)`, with as many samples in all."""
    if theta % math.tau == 0:  # rounding would change the samples
        yield from blocks
        return
    unturned, hilbert = _filters(rate)
    taps = (1 - math.cos(theta)) * unturned - math.sin(theta) * hilbert
    taps[len(taps) // 2] += math.cos(theta)
    for _, filtered in _with_filtered(blocks, [taps]):
        yield filtered


def parts(blocks: Iterable[Array], rate: int) -> Iterator[Array]:
    """`d`, `a` and `h`, as blocks of `(3, channels, samples)`."""
    for x, unturned, hilbert in _with_filtered(blocks, _filters(rate)):
        yield np.stack([unturned, x - unturned, hilbert])


@lru_cache(maxsize=1)
def _filters(rate: int) -> tuple[Array, Array]:
    """The taps for `d`, which are at the even lags, and for `h`, at the odd ones."""
    reach = min(max(math.ceil(_REACH_SECONDS * rate), _SHORTEST), _LONGEST)
    lag, window = np.arange(-reach, reach + 1), np.kaiser(2 * reach + 1, _KAISER_BETA)
    odd = lag % 2 == 1
    hilbert = np.divide(2 / np.pi * window, lag, out=np.zeros(len(lag)), where=odd)
    return np.where(odd, 0, window) / window[~odd].sum(), hilbert


def _with_filtered(blocks: Iterable[Array], filters: Sequence[Array]) -> Iterator[list[Array]]:
    """The signal, and what each filter makes of it, all lined up.

    Beyond each end the signal goes on at its mean there. With silence instead, an offset would end
    in a step, which a rotation makes a thump of.
    """
    reach, blocks = len(filters[0]) // 2, iter(blocks)
    first: list[Array] = []
    while sum(block.shape[1] for block in first) < reach:
        if (block := next(blocks, None)) is None:
            break
        first.append(block)
    if not first:
        return
    start = np.concatenate(first, axis=1)
    axes, growth = (len(start),), GROWTH * len(filters[0]) ** 0.5
    ports = Ports(Samples("the signal", axes, growth), Port("out", axes))
    make = kernels[start.dtype].rotator_stream
    engines = [make(RotatorSettings(taps=taps), len(start), ports) for taps in filters]
    for engine in engines:
        engine.set_control(-np.pi / 2)  # which leaves the filter's output alone
    latency = engines[0].latency()

    def filtered(block: Array) -> list[Array]:
        return [engine.process(block, None, None) for engine in engines]

    filtered(_level(start[:, :reach], reach))
    recent, early = start[:, :0], latency  # the last `latency` samples in, and the outputs to drop
    for block in chain([start], blocks, [None]):
        block = _level(recent[:, -reach:], latency) if block is None else block
        recent = np.concatenate([recent, block], axis=1)
        outputs = [output[:, early:] for output in filtered(block)]
        early = max(early - block.shape[1], 0)
        if count := outputs[0].shape[1]:
            yield [recent[:, :count], *outputs]
            recent = recent[:, count:]


def _level(samples: Array, length: int) -> Array:
    """The mean under a taper, to which a note that is cut off adds next to nothing."""
    taper = np.arange(1.0, samples.shape[1] + 1)
    taper = np.minimum(taper, taper[::-1])
    mean = np.einsum("ct,t->c", samples, taper / taper.sum()).astype(samples.dtype)
    repeated: Array = np.repeat(mean[:, None], length, axis=1)
    return repeated

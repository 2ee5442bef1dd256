"""Cutting signals into blocks, and estimators for the streams' tests."""

import itertools

import numpy as np
from hypothesis import strategies as st

#: Sizes that are used in turn: empty, single, prime, more than a frame, and everything at once.
block_sizes = st.lists(
    st.sampled_from([0, 1, 2, 7, 31, 64, 127, 300, 10**6]), min_size=1, max_size=5
).filter(any)


def cut(sizes, *arrays):
    """Blocks along the last axis, from each array."""
    start = 0
    for size in itertools.cycle(sizes):
        yield [array[..., start : start + size] for array in arrays]
        start += size
        if start >= arrays[0].shape[-1]:
            return


def run(stream, sizes, *arrays, **flush):
    """All that a stream returns, joined."""
    parts = [stream.process(*blocks) for blocks in cut(sizes, *arrays)]
    return np.concatenate([*parts, stream.flush(**flush)], axis=-1)


def by_band(frames):
    """Two sources' magnitudes, which depend on each frame alone and are no mask."""
    tilt = np.linspace(0.1, 1, frames.shape[-2], dtype=frames.real.dtype)[:, None]
    return np.array([np.abs(frames) * tilt, np.abs(frames.real) * tilt[::-1]])


class Lagging:
    """An estimator's answers, some frames late, and always in the same array."""

    def __init__(self, estimator, delay):
        self.estimator, self.delay = estimator, delay
        self.reset()

    def reset(self):
        self.queue = self.answer = None

    def __call__(self, frames):
        new = self.estimator(frames)
        frames[...] = np.nan  # it is the estimator's to change
        if self.queue is None:
            self.queue, self.answer = np.ones((*new.shape[:-1], self.delay), new.dtype), new.copy()
        self.answer[...], self.queue = np.split(
            np.concatenate([self.queue, new], -1), [new.shape[-1]], -1
        )
        return self.answer

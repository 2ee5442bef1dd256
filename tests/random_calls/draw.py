"""The random choices of one case, and the ways to spoil an argument."""

import math
import random

import numpy as np

#: How often a call gets one argument that was not made for it.
SPOILED = 0.12

STRANGE = [None, "hann", b"", (), [], [[]], {}, 1.5, 2j, True, object(), np.zeros(()), np.zeros(3)]
NUMBERS = [0.0, -1.0, 1e-300, 1e-30, 1e30, 1e300, -1e300, math.inf, math.nan]
HUGE = [2**62, 2**63 - 1, 2**64]
TYPES = ["f2", "f4", "f8", "g", "c8", "c16", ">f4", ">c16", "i2", "u1", "?", "O"]


class Iterations(int):
    """A count that is never made huge, since the call would be right to run for ever."""


def in_any_order(array, axes):
    return np.ascontiguousarray(array.transpose(axes)).transpose(np.argsort(axes))


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numpy = np.random.default_rng(self.getrandbits(64))
        self.real = np.dtype(self.choice(["f4", "f8"]))
        self.complex = np.promote_types(self.real, "c8")
        #: The names of the calls that returned.
        self.returned = []

    def chance(self, probability=0.5):
        return self.random() < probability

    def size(self, low, high):
        """Small sizes are as likely as large ones, by octaves."""
        return low + int((high - low + 2) ** self.random()) - 1

    def n_fft(self):
        if self.chance(0.3):  # those that fill the widest vectors
            return self.choice([16, 32, 64, 64, 80, 128, 256, 256, 272, 400, 512, 1024])
        return self.size(2, 300)

    def iterations(self):
        return Iterations(self.choice([0, 1, 1, 2, 2, 3]))

    def threads(self):
        return self.randint(1, 3)

    def callback(self):
        return self.choice([None, lambda iteration, loss: None])

    def mask(self, *shape):
        return self.numpy.random(shape) < self.choice([0, 0.05, 0.3, 1])

    def values(self, shape, dtype, *, signed=True):
        """In an allocation of exactly their size, so that a sanitizer sees one step past it."""
        array = np.empty(shape, dtype)
        parts = array.reshape(-1).view(array.real.dtype)
        self.numpy.random(out=parts, dtype=parts.dtype)
        if signed:
            parts -= 0.5
        if not parts.size or self.chance(0.75):
            return array
        limits = np.finfo(parts.dtype)
        match self.randrange(6):
            case 0:
                parts[:] = self.choice([0, 1, limits.tiny, limits.smallest_subnormal])
            case 1:
                parts[self.numpy.random(parts.size) < 0.9] = 0
            case 2:
                parts[self.randrange(parts.size) :] = 0
            case 3:
                parts *= 2.0 ** self.randrange(limits.minexp - 10, limits.maxexp)
            case 4:
                parts *= 2.0 ** self.numpy.integers(limits.minexp, limits.maxexp - 30, parts.size)
            case 5:
                odd = self.choice([np.nan, np.inf, -np.inf, limits.max, -1])
                parts[self.randrange(parts.size) :: self.choice([1, 3, parts.size])] = odd
        return array

    def rows(self, shape, dtype, **options):
        """Contiguous along the last axis only."""
        if len(shape) < 2 or self.chance(0.7):
            return self.values(shape, dtype, **options)
        wider = self.values((*shape[:-1], shape[-1] + self.randrange(4)), dtype, **options)
        return np.flip(wider[..., : shape[-1]], self.randrange(len(shape) - 1))

    def frames(self, shape, dtype):
        """`(..., bins, frames)` with each frame contiguous: complex, or magnitudes."""
        swapped = (*shape[:-2], shape[-1], shape[-2])
        return self.rows(swapped, dtype, signed=dtype.kind == "c").swapaxes(-1, -2)

    def relaid(self, array):
        """The same shape and type, with any strides."""
        if not array.ndim or array.dtype == object:
            return array
        axis = self.randrange(array.ndim)
        along = (slice(None),) * axis
        match self.randrange(10):
            case 0 | 1:
                return in_any_order(array, self.sample(range(array.ndim), array.ndim))
            case 2:
                return np.flip(array, axis)
            case 3:
                return array.repeat(2, axis)[(*along, slice(1, None, 2))]
            case 4:
                return np.broadcast_to(array[(*along, slice(1))], array.shape)
            case 5:
                unaligned = np.frombuffer(bytearray(b"x" + array.tobytes()), array.dtype, offset=1)
                return unaligned.reshape(array.shape)
        return array

    def spoiled(self, value, others):
        if self.chance(0.15):
            return self.choice([*STRANGE, *(o for o in others if not isinstance(o, int))])
        if isinstance(value, np.ndarray) and value.ndim:
            return self._spoiled_array(value)
        if fields := getattr(value, "_fields", None):
            name = self.choice(fields)
            return value._replace(**{name: self.spoiled(getattr(value, name), others)})
        if isinstance(value, (list, tuple)) and value:
            parts, i = list(value), self.randrange(len(value))
            parts[i : i + 1] = self.choice([[], parts[:1] * 2, [self.spoiled(parts[i], others)]])
            return type(value)(parts)
        if isinstance(value, int):
            huge = [] if isinstance(value, Iterations) else HUGE
            return self.choice([-(2**63), -1, 0, 1, value - 1, value + 1, 2 * value, *huge])
        return self.choice(NUMBERS if isinstance(value, float) else STRANGE)

    def _spoiled_array(self, array):
        axis = self.randrange(array.ndim)
        match self.randrange(7):
            case 0:
                with np.errstate(all="ignore"):
                    return array.real.astype(self.choice(TYPES))
            case 1 | 2:
                shape = list(array.shape)
                shape[axis] = self.choice([0, 1, max(shape[axis] - 1, 0), shape[axis] + 1])
                return (
                    np.resize(array.T, shape[::-1]).copy().T
                    if self.chance()
                    else np.resize(array, shape).copy()
                )
            case 3:
                return self.choice([array[None], array.ravel(), array.T, array.tolist()])
            case 4:
                return np.broadcast_to(array, array.shape)  # read-only
        return self.relaid(array)

    def call(self, function, *arguments, **options):
        given = {**dict(enumerate(arguments)), **options}
        if given and self.chance(SPOILED):
            key = self.choice(list(given))
            given[key] = self.spoiled(given[key], given.values())
        positional = [given.pop(i) for i in range(len(arguments))]
        result = function(*positional, **given)
        self.returned.append(getattr(function, "__name__", type(function).__name__))
        return result

    def attempt(self, function, *arguments, **options):
        """A call on an object that must outlive a refusal."""
        try:
            return self.call(function, *arguments, **options)
        except ValueError, TypeError, MemoryError:
            return None

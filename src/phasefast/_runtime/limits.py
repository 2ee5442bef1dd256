"""The largest settings that a call takes, and the memory that it may ask for."""

import math
import os
import resource

from phasefast._runtime.cgroups import memory_limits

MAX_N_FFT = 2**24
MAX_HOP_LENGTH = 2**31
MAX_LOOKAHEAD = 1024
MAX_SOURCES = 256

#: Of a stream. The leading axes of an offline call may be a batch, and have no limit.
MAX_CHANNELS = 4096

#: A stream's `frames_per_call`, and its `estimator_delay`.
MAX_FRAMES_HELD = 4096

#: A window peaks between one over this and this. Overlap-add divides by its squares, which must
#: stay within float32 from the peak down to the rounding error.
MAX_WINDOW_SCALE = 1e9

#: Asking the system how much there is would cost more than a request this small.
_SMALL = 64 << 20


def check_memory(what: str, nbytes: float) -> None:
    """Refuse what cannot fit.

    The system would grant it piece by piece, or before it is written to, and then kill the process.
    """
    if nbytes > _SMALL and nbytes > (limit := _memory_limit()):
        raise MemoryError(
            f"{what} would take {nbytes / 2**30:.3g} GiB, but this process can have at most "
            f"{limit / 2**30:.3g} GiB"
        )


def check_result(shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array that cannot fit. numpy refuses an empty one with such axes too."""
    nbytes = itemsize * math.prod(shape)
    if not 0 < nbytes <= _SMALL:
        addressed = itemsize * math.prod(filter(None, shape))
        check_memory(f"a result of shape {shape}", addressed if addressed >> 63 else nbytes)


def _memory_limit() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *memory_limits()]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(addresses)
    return min(limits)

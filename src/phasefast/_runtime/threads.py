"""How many threads a call may use."""

import math
import os
import sys

from phasefast._runtime.cgroups import cpu_quotas
from phasefast._runtime.scalars import as_integer

_MAX_THREADS = 1024

_chosen: int | None = None
_default: int | None = None


def set_num_threads(n: int | None) -> None:
    """Set the most threads that one call may use, or restore the default with `None`.

    Small calls use one thread regardless. Results do not depend on the number.

    Examples
    --------
    >>> pf.set_num_threads(1)
    >>> pf.get_num_threads()
    1
    >>> pf.set_num_threads(None)
    """
    global _chosen, _default
    _chosen = None if n is None else as_integer("n", n, 1, _MAX_THREADS)
    _default = None


def get_num_threads() -> int:
    """The most threads that one call may use.

    By default that is the number of cores open to this process, limited by a container's CPU quota
    and by `OMP_NUM_THREADS`. In a `multiprocessing` or DataLoader worker it is one, since the other
    workers have the other cores.

    Examples
    --------
    >>> pf.get_num_threads() >= 1
    True
    """
    global _default
    if _chosen is not None:
        return _chosen
    if _default is None:
        _default = _default_threads()
    return _default


def _default_threads() -> int:
    if _is_worker():
        return 1
    limits = [os.process_cpu_count() or 1, *map(math.ceil, cpu_quotas())]
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        limits.append(int(asked))
    return min(limits)


def _is_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None:
        return False
    # A spawned child, or a fork server, imports the program's modules before it has a parent. This
    # flag, by which multiprocessing itself knows that stage, has no public counterpart.
    starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    return starting or multiprocessing.parent_process() is not None


def _forget_default() -> None:
    global _default
    _default = None


os.register_at_fork(after_in_child=_forget_default)

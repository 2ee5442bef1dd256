"""A description of the build and the machine, for bug reports and benchmarks."""

import platform

import numpy as np

from phasefast import _core
from phasefast._runtime.threads import get_num_threads

__version__ = "0.1.0"


def show_config() -> None:
    """Print the versions, the instruction set in use and the number of threads.

    Examples
    --------
    >>> pf.show_config()  # doctest: +ELLIPSIS
    phasefast ...
    """
    print(f"phasefast {__version__}, built with {_core.compiler}")
    print(f"Python {platform.python_version()}, numpy {np.__version__}, {platform.platform()}")
    print(f"instruction set: {_core.instruction_set} (available: {', '.join(_core.available())})")
    print(f"threads: {get_num_threads()}")

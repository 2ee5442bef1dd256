"""The compiled kernels: a module for each instruction set, and the choice among them."""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from phasefast._core import _baseline

if TYPE_CHECKING:
    from phasefast._core._baseline import Kernels

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")

#: The instruction set in use, and its kernels for each real and complex type.
instruction_set: str
kernels: dict[np.dtype[Any], Kernels] = {}

compiler = _baseline.compiler


def available() -> list[str]:
    """The instruction sets that were built and that this processor runs, narrowest first."""
    return [
        name
        for name in INSTRUCTION_SETS
        if _baseline.cpu_supports(name) and importlib.util.find_spec(f"{__name__}._{name}")
    ]


def use(name: str) -> None:
    """Send later calls to the kernels of an instruction set that is `available`."""
    global instruction_set
    module = importlib.import_module(f"{__name__}._{name}")
    kernels[np.dtype(np.float32)] = kernels[np.dtype(np.complex64)] = module.float32
    kernels[np.dtype(np.float64)] = kernels[np.dtype(np.complex128)] = module.float64
    instruction_set = name


def _widest_allowed() -> str:
    cap = os.environ.get("PHASEFAST_ISA", "").strip().lower() or INSTRUCTION_SETS[-1]
    if cap not in INSTRUCTION_SETS:
        raise ValueError(f"PHASEFAST_ISA is {cap!r}; use one of {', '.join(INSTRUCTION_SETS)}")
    allowed = INSTRUCTION_SETS[: INSTRUCTION_SETS.index(cap) + 1]
    return [name for name in available() if name in allowed][-1]


use(_widest_allowed())

"""Signals and measures that the tests share."""

import os
import platform
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from phasefast._cli.voices import sing

#: The relative L2 error allowed to a transform, and to an iterative method.
TRANSFORM = {np.dtype("float32"): 1e-6, np.dtype("float64"): 1e-13}
ITERATIVE = {np.dtype("float32"): 1e-3, np.dtype("float64"): 1e-9}

#: Gives the code of `run_python` the benchmarks' `peak_memory`.
PEAK_MEMORY = (
    f"import sys; sys.path.append({str(Path(__file__).parents[1] / 'benchmarks')!r}); "
    "from peak_memory import peak_memory"
)

glibc_only = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or "san.so" in os.environ.get("LD_PRELOAD", ""),
    reason="needs glibc's heap, which a sanitizer replaces",
)


def relative_error(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    scale = np.abs(expected).max(initial=0).astype(np.float64)
    if scale == 0:
        return float(np.abs(actual).max(initial=0))
    wide = np.promote_types(expected.dtype, np.float64)
    actual, expected = actual.astype(wide) / scale, expected.astype(wide) / scale
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def noise(*shape, dtype="float64", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def voices(count=2, seconds=1.0, dtype="float32", seed=0):
    """`(count, samples)` of singing at 16 kHz."""
    rng = np.random.default_rng(seed)
    return np.array([sing(110 + 47 * j, seconds, 16000, rng) for j in range(count)], dtype)


def peak_megabytes(setup, work):
    """The most memory that `work` takes, beyond what `setup` left in use, in a fresh interpreter.

    `ru_maxrss` would not do: a child starts with its parent's, and pytest's is larger than these.
    """
    code = f"{PEAK_MEMORY}\n{textwrap.dedent(setup)}\nwith peak_memory() as peak:\n"
    code += f"{textwrap.indent(textwrap.dedent(work), '    ')}\nprint(peak.bytes / 1e6)"
    return float(run_python(code))


def run_python(code, **environment):
    """What a fresh interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, phasefast as pf\n" + textwrap.dedent(code)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()

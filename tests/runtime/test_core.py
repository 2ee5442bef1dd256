"""The choice of instruction set, and the bindings' own guards."""

import numpy as np
import pytest
from support import run_python

import phasefast as pf
from phasefast import _core


def test_the_environment_caps_the_instruction_set():
    for cap in _core.INSTRUCTION_SETS:
        if cap in _core.available():
            expected = cap  # or else the one before
        assert f"instruction set: {expected} " in run_python("pf.show_config()", PHASEFAST_ISA=cap)
    with pytest.raises(AssertionError, match="PHASEFAST_ISA is 'sse9'"):
        run_python("", PHASEFAST_ISA="sse9")


def test_import_loads_no_heavy_module():
    code = "import sys; pf.stft([1.0]); print({'scipy', 'click', 'soundfile'} & set(sys.modules))"
    assert run_python(code) == "set()"


def test_every_public_name_exists():
    assert all(hasattr(pf, name) for name in pf.__all__)
    assert not hasattr(pf, "nonesuch")


def test_the_bindings_refuse_arrays_that_do_not_fit(isa):
    kernels = _core.kernels[np.dtype("float32")]
    framing = kernels.Framing(np.ones(16), 16, 4, "constant")
    y, S = np.zeros((2, 40), "float32"), np.zeros((2, 11, 9), "complex64").swapaxes(1, 2)
    assert kernels.stft(framing, y, S, 1)
    for bad in (S[:1], S[:, :8], S[:, ::-1], S[0], S.astype(complex), np.broadcast_to(S, S.shape)):
        with pytest.raises((ValueError, TypeError), match="the kernel needs"):
            kernels.stft(framing, y, bad, 1)
    with pytest.raises(ValueError, match="a hop no longer than the window"):
        kernels.istft(kernels.Framing(np.ones(16), 16, 17, "none"), S, y, 1)
    with pytest.raises(ValueError, match="the planned length"):
        kernels.HilbertTransform(41, 1).rotate(y, np.zeros(2), True, y.copy(), 1)

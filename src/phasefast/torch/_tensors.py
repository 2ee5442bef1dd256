"""The one place where the caller's tensors are taken in."""

import torch
from torch import Tensor

from phasefast._runtime.arrays import Array, check_values, check_waveform_shape


def as_tensor(name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, but is a {type(value).__name__}")
    return value


def as_waveform(name: str, value: object, *, axis_given: bool | None = None) -> Tensor:
    """Real samples in float32 or float64. `axis_given` is None if there is no such argument."""
    value = as_tensor(name, value)
    if not value.is_floating_point():
        advice = "" if value.is_complex() else "; scale int16 samples, for one, by 1 / 32768"
        raise TypeError(f"{name} must hold real floats, but has dtype {value.dtype}{advice}")
    check_waveform_shape(name, tuple(value.shape), axis_given)
    return value if value.dtype in (torch.float32, torch.float64) else value.float()


def is_readable(tensor: Tensor) -> bool:
    """Whether numpy can see the values: on the CPU, and not while torch traces the program."""
    return (
        not torch.compiler.is_compiling()
        and type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and torch._C._get_tracing_state() is None
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._functorch.is_legacy_batchedtensor(tensor)
    )


def values_of(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)


def check_finite(name: str, tensor: Tensor) -> None:
    """Elsewhere than on the CPU, looking would stall the device, so NaN spreads as is usual."""
    if is_readable(tensor):
        check_values(name, values_of(tensor))

"""The one place where the caller's tensors are taken in, and where arrays become tensors."""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_scalar
from torch.utils.weak import WeakIdKeyDictionary

from phasefast._runtime.arrays import (
    Array,
    check_spectrogram_shape,
    check_values,
    check_waveform_shape,
)
from phasefast._runtime.cache import PlanCache

_PLAIN = Tensor, torch.nn.Parameter
_PRECISE = torch.float32, torch.float64, torch.complex64, torch.complex128


def as_tensor(name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, but is a {type(value).__name__}")
    return value


def as_inexact(name: str, value: object) -> Tensor:
    """Real or complex, in single or double precision. Half precision becomes single."""
    value = as_tensor(name, value)
    if value.dtype in _PRECISE:
        return value
    if not (value.is_floating_point() or value.is_complex()):
        raise TypeError(
            f"{name} must hold floats, but has dtype {value.dtype}; scale int16 samples, for one, "
            "by 1 / 32768"
        )
    return value.to(torch.complex64 if value.is_complex() else torch.float32)


def as_waveform(name: str, value: object, *, axis_given: bool | None = None) -> Tensor:
    """Real samples in float32 or float64. `axis_given` is None if there is no such argument."""
    value = as_inexact(name, value)
    if value.is_complex():
        raise TypeError(f"{name} must hold real floats, but has dtype {value.dtype}")
    check_waveform_shape(name, tuple(value.shape), axis_given)
    return value


def as_spectrogram(name: str, value: object) -> Tensor:
    """Real or complex `(..., bins, frames)`."""
    value = as_inexact(name, value)
    check_spectrogram_shape(name, tuple(value.shape))
    return value


def as_stft(name: str, value: object) -> Tensor:
    spectra = as_spectrogram(name, value)
    if not spectra.is_complex():
        raise TypeError(
            f"{name} must be complex, but has dtype {spectra.dtype}; if its last axis holds real "
            "and imaginary parts, pass it through torch.view_as_complex"
        )
    return spectra


def precision_of(*tensors: Tensor) -> torch.dtype:
    """float64 if any of them is in double precision, and otherwise float32."""
    is_double = any(tensor.dtype in (torch.float64, torch.complex128) for tensor in tensors)
    return torch.float64 if is_double else torch.float32


def in_precision(tensor: Tensor, real: torch.dtype) -> Tensor:
    dtype = real
    if tensor.is_complex():
        dtype = torch.complex128 if real == torch.float64 else torch.complex64
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def is_tracing() -> bool:
    """Whether torch is recording the program, or would otherwise miss what numpy does."""
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._get_tracing_state() is not None
        or torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    )


def is_recording() -> bool:
    """Whether a graph is being made that will run without this Python code."""
    return (
        torch.compiler.is_exporting()
        or torch._C._get_tracing_state() is not None
        or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None
    )


def is_transformed() -> bool:
    """Whether this runs under `vmap` or another transform of `torch.func`."""
    return torch._C._are_functorch_transforms_active()


def is_readable(*tensors: Tensor) -> bool:
    """Whether numpy can see the values: on the CPU, and not while torch traces the program."""
    if is_tracing() or is_transformed():
        return False
    for tensor in tensors:
        if type(tensor) not in _PLAIN or not tensor.is_cpu or _is_wrapper(tensor):
            return False
    return True


def _is_wrapper(tensor: Tensor) -> bool:
    functorch = torch._C._functorch
    return functorch.is_functorch_wrapped_tensor(tensor) or functorch.is_legacy_batchedtensor(
        tensor
    )


def values_of(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)


def check_finite(name: str, tensor: Tensor) -> None:
    """Elsewhere than on the CPU, looking would stall the device, so NaN spreads as is usual."""
    if is_readable(tensor):
        check_values(name, values_of(tensor))


_constants: PlanCache[Tensor] = PlanCache(max_bytes=128 << 20, max_count=128)
_sources = WeakIdKeyDictionary()


def source_of(tensor: Tensor) -> Any:
    """What `constant` made this tensor from, or None."""
    return _sources.get(tensor)  # type: ignore[no-untyped-call]


def constant[Source: Hashable](
    source: Source, read: Callable[[Source], Array], dtype: torch.dtype, device: torch.device
) -> Tensor:
    """`read(source)` as a tensor, which is kept so that no later call copies it to the device."""

    def make() -> Tensor:
        return torch.tensor(read(source), dtype=dtype, device="cpu").to(device, non_blocking=True)

    if torch._C._len_torch_dispatch_stack() > 0 or is_transformed():  # it may hold no values
        return make()
    key = source, dtype, device
    tensor = _constants.get(key)
    if tensor is None:
        with torch.inference_mode(False):  # or it could not be saved for a later backward pass
            tensor = _constants.add(key, make())
        _sources[tensor] = source
    return tensor


def in_graph[**P](function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """For a function from settings to a `constant`, which `torch.compile` is to call, not read."""
    torch.compiler.allow_in_graph(function)  # type: ignore[no-untyped-call]
    return function


def run_once[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function from settings to numbers, which `torch.compile` is to run as it compiles."""
    torch.compiler.assume_constant_result(function)  # type: ignore[no-untyped-call]
    return function


def fixed(value: Any) -> Any:
    """A setting as a constant, where `torch.compile` has made a symbol of a number that varied."""
    if not torch.compiler.is_compiling() or not isinstance(value, (int, float)):
        return value
    return guard_scalar(value)

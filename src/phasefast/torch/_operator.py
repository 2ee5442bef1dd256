"""How a kernel becomes an operator of torch, and which of its forms a call takes.

An eager call on the CPU runs the kernel, on the tensors' own memory. One that is traced, compiled,
exported or under `torch.func` goes to the same kernel through the registered operator. Other
devices, ONNX, forward mode and settings that are to be learned take the formula.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from phasefast.torch._tensors import is_readable, is_transformed, values_of

_library = torch.library.Library("phasefast", "DEF")  # type: ignore[no-untyped-call]


class Operator:
    """`torch.ops.phasefast.NAME`, with its derivatives.

    The first `operands` arguments are tensors with the same leading axes. The rest are settings.

    Parameters
    ----------
    schema : the operator's name and types, in torch's notation
    kernel : takes the operands as arrays, and returns an array or a list of them
    formula : the same in torch's own operators
    empty : returns a result of the right shape and strides, with no values
    """

    def __init__(
        self,
        schema: str,
        *,
        kernel: Callable[..., Any],
        formula: Callable[..., Any],
        empty: Callable[..., Any],
        operands: int = 1,
    ) -> None:
        self.kernel, self.formula, self.operands = kernel, formula, operands
        #: If the operator is linear, its adjoint. Each takes its result's last size second.
        self.adjoint: Operator | None = None
        #: Otherwise an operator for its gradients. With neither, they come from the formula.
        self.gradient: Operator | None = None
        name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])  # type: ignore[no-untyped-call]
        self.registered = getattr(torch.ops.phasefast, name).default
        for key, function in [
            ("CPU", self._run_kernel),
            ("CompositeExplicitAutograd", formula),  # an exported program may move to a GPU
            ("Autograd", self._run_differentiably),
        ]:
            _library.impl(name, function, key)  # type: ignore[no-untyped-call]
        torch.library.register_fake(self.registered, empty, lib=_library)
        torch.library.register_vmap(self.registered, self._run_batched, lib=_library)

    def __call__(self, *arguments: Any) -> Any:
        if self._needs_formula(arguments) or torch.onnx.is_in_onnx_export():
            return self.formula(*arguments)
        if torch.compiler.is_compiling():
            # A registered operator has no derivatives for torch.func, and a Function is not traced.
            return (self.formula if is_transformed() else self.registered)(*arguments)
        if is_transformed():
            # A batch of settings does not show whether it needs a gradient.
            settings = [a for a in arguments[self.operands :] if isinstance(a, Tensor)]
            if any(map(torch._C._functorch.is_batchedtensor, settings)):
                return self.formula(*arguments)
            return _TransformedCall.apply(self, *arguments)
        if not is_readable(*arguments[: self.operands]):
            # The batches of `is_grads_batched` cannot pass an operator that returns a list.
            is_batch = torch._C._functorch.is_legacy_batchedtensor(arguments[0])
            return (self.formula if is_batch else self.registered)(*arguments)
        if self._needs_gradient(arguments):
            return _Call.apply(self, self._run_kernel, *arguments)
        return self._run_kernel(*arguments)

    def _needs_formula(self, arguments: Sequence[Any]) -> bool:
        if not arguments[0].is_cpu or forward_ad._current_level >= 0:
            return True
        for setting in arguments[self.operands :]:
            if isinstance(setting, Tensor) and setting.requires_grad and torch.is_grad_enabled():
                return True
        return False

    def _needs_gradient(self, arguments: Sequence[Any]) -> bool:
        return torch.is_grad_enabled() and any(a.requires_grad for a in arguments[: self.operands])

    def _run_kernel(self, *arguments: Any) -> Any:
        arrays = map(values_of, arguments[: self.operands])
        result = self.kernel(*arrays, *arguments[self.operands :])
        if isinstance(result, list):
            return tuple(map(torch.from_numpy, result))
        return torch.from_numpy(result)

    def _run_below_autograd(self, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            result = self.registered(*arguments)
        return tuple(result) if isinstance(result, list) else result

    def _run_differentiably(self, *arguments: Any) -> Any:
        if self._needs_formula(arguments):
            return self.formula(*arguments)
        if self._needs_gradient(arguments):
            return _Call.apply(self, self._run_below_autograd, *arguments)
        return self._run_below_autograd(*arguments)

    def _run_batched(self, info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
        """The batch is one more leading axis."""
        if any(isinstance(axis, int) for axis in axes[self.operands :]):
            raise NotImplementedError(f"{self.registered} takes one window and one filterbank")
        operands = [
            operand.expand(info.batch_size, *operand.shape)
            if axis is None
            else operand.movedim(axis, 0)
            for operand, axis in zip(arguments[: self.operands], axes, strict=False)
        ]
        return self.registered(*operands, *arguments[self.operands :]), 0

    def save(self, ctx: Any, arguments: Sequence[Any]) -> None:
        """Keeps the arguments for the backward pass, which for a linear operator is only a size."""
        if self.adjoint is not None:
            arguments = arguments[0].shape[-1], *arguments[2:]
        ctx.operator = self
        ctx.others = [None if isinstance(value, Tensor) else value for value in arguments]
        ctx.save_for_backward(
            *[value if isinstance(value, Tensor) else None for value in arguments]
        )

    def pull_back(self, ctx: Any, gradients: Sequence[Tensor], needs: Sequence[bool]) -> list[Any]:
        """A gradient or None for each argument."""
        saved = [b if a is None else a for a, b in zip(ctx.saved_tensors, ctx.others, strict=True)]
        wanted = list(needs[: self.operands])
        if any(needs[self.operands :]):  # nested transforms hid that it had to take the formula
            raise NotImplementedError("a window or a filterbank has no gradient in this transform")
        found: Sequence[Tensor]
        if self.adjoint is not None:
            found = [self.adjoint(*gradients, *saved)]
        elif self.gradient is not None:
            found = self.gradient(*gradients, *saved, wanted)
        else:
            found = gradients_of(self.formula, gradients, *saved, wanted)
        results = iter(found)
        return [next(results) if need else None for need in needs]


def gradients_of(
    formula: Callable[..., Any], gradients: Any, *arguments: Any
) -> tuple[Tensor, ...]:
    """By differentiating a formula. The last argument marks the operands that need one."""
    *values, wanted = arguments
    places = [place for place, is_wanted in enumerate(wanted) if is_wanted]

    def of_wanted(*operands: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(places, operands, strict=True))
        result = formula(*(given.get(place, value) for place, value in enumerate(values)))
        return (result,) if isinstance(result, Tensor) else tuple(result)

    pull_back = torch.func.vjp(of_wanted, *(values[place] for place in places))[1]
    found: tuple[Tensor, ...] = pull_back(
        (gradients,) if isinstance(gradients, Tensor) else tuple(gradients)
    )
    return found


def with_gradient(
    operator: Operator, kernel: Callable[..., Any], empty: Sequence[Callable[[Tensor], Tensor]]
) -> Operator:
    """Gives an operator `NAME_backward(gradient, *arguments, wanted)`, which returns the gradients
    of the operands that are wanted. `empty` lays each out like that of its operand."""
    name, _, types = str(operator.registered._schema).removeprefix("phasefast::").partition("(")

    def empties(_: Tensor, *arguments: Any) -> list[Tensor]:
        choices = zip(empty, arguments, arguments[-1], strict=False)
        return [make(operand) for make, operand, is_wanted in choices if is_wanted]

    operator.gradient = Operator(
        f"{name}_backward(Tensor gradient, {types.partition(')')[0]}, bool[] wanted) -> Tensor[]",
        kernel=kernel,
        formula=partial(gradients_of, operator.formula),
        empty=empties,
        operands=1 + operator.operands,
    )
    return operator


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, run: Callable[..., Any], *arguments: Any) -> Any:
        operator.save(ctx, arguments)
        return run(*arguments)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        return None, None, *ctx.operator.pull_back(ctx, gradients, ctx.needs_input_grad[2:])


class _TransformedCall(torch.autograd.Function):
    """The same in the style that `torch.func` needs, which takes several times as long to call."""

    generate_vmap_rule = True

    @staticmethod
    def forward(operator: Operator, *arguments: Any) -> Any:
        result = operator.registered(*arguments)
        return tuple(result) if isinstance(result, list) else result

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        inputs[0].save(ctx, inputs[1:])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        return None, *ctx.operator.pull_back(ctx, gradients, ctx.needs_input_grad[1:])

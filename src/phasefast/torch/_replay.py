"""Random draws from outside torch that come out the same when a checkpoint repeats them."""

from collections import OrderedDict
from collections.abc import Callable

import torch

from phasefast._runtime.arrays import Array

#: The calls whose draws are kept: far more than lie between a forward pass and its backward pass.
_MOST_DRAWS = 1024


class Replay:
    """`torch.utils.checkpoint` restores only torch's generator. So within a checkpoint, a number
    from that generator names each draw, and the backward pass finds the draw again by its name."""

    def __init__(self) -> None:
        self._draws: OrderedDict[int, Array] = OrderedDict()

    def __call__(self, draw: Callable[[], Array]) -> Array:
        is_repeat = torch._C._current_graph_task_id() != -1
        if not is_repeat and not _may_be_repeated():
            return draw()
        name = int(torch.randint(2**62, (), device="cpu"))
        if not is_repeat:
            self._draws.pop(name, None)
            self._draws[name] = draw()
            if len(self._draws) > _MOST_DRAWS:
                self._draws.popitem(last=False)
        elif name not in self._draws:
            raise ValueError(
                "the backward pass cannot repeat this draw of rng; leave the checkpoint's "
                "preserve_rng_state=True"
            )
        return self._draws[name]


def _may_be_repeated() -> bool:
    """One kind of checkpoint hooks the saved tensors, and the other is an `autograd.Function`."""
    hooks = torch._C._autograd._top_saved_tensors_default_hooks(True)
    in_function = not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
    return hooks is not None or in_function

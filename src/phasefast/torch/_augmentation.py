"""Rotation by random angles, as a layer."""

import math

import torch
from torch import Tensor

from phasefast._runtime.scalars import Seed, as_flag
from phasefast._transform.augmentation import GAIN_MARGIN, RotationSettings
from phasefast.torch._replay import Replay
from phasefast.torch._rotation import turn
from phasefast.torch._tensors import as_waveform, is_recording


class RandomRotation(torch.nn.Module, RotationSettings):
    """`phasefast.RandomRotation` for batches of tensors. In eval mode it returns its input.

    The first axis is the batch: `(batch, samples)` or `(batch, channels, samples)`. Each example
    gets its own angle and gain, which its channels share. Gradients take the gain as a constant.

    Parameters
    ----------
    p, min_angle, max_angle, peak : as for `phasefast.RandomRotation`, for each example
    rng : what `numpy.random.default_rng` takes. By default angles come from torch's CPU generator,
        so `torch.manual_seed` repeats them on any device, and only then can the layer be exported
        or compiled as one graph.
    batched : False if the input is one example, such as `(channels, samples)` in a `Dataset`

    Attributes
    ----------
    angle, gain : those of the last call in training mode, `(batch,)`, or `()` for one example

    Examples
    --------
    >>> import torch
    >>> layer = pf.torch.RandomRotation()
    >>> layer(torch.rand(8, 2, 16000)).shape, layer.angle.shape
    (torch.Size([8, 2, 16000]), torch.Size([8]))
    """

    def __init__(
        self,
        p: float = 1.0,
        min_angle: float = -math.pi,
        max_angle: float = math.pi,
        peak: float | None = 1.0,
        rng: Seed = None,
        *,
        batched: bool = True,
    ) -> None:
        torch.nn.Module.__init__(self)
        RotationSettings.__init__(self, p, min_angle, max_angle, peak, rng)
        self.batched = as_flag("batched", batched)
        self.angle: Tensor | None = None
        self.gain: Tensor | None = None
        self._replay = Replay()

    def forward(self, samples: Tensor, sample_rate: float | None = None) -> Tensor:
        """Rotate `(batch, ..., samples)`. The sample rate makes no difference."""
        return self._augment({"samples": samples})[0]

    def together(self, mixture: Tensor, *stems: Tensor) -> tuple[Tensor, ...]:
        """Give each example's mixture and stems one angle and one gain, low enough for them all.

        Each has the batch first, so stems may be stacked as `(batch, stems, channels, samples)`.
        """
        named = {f"stems[{j}]": stem for j, stem in enumerate(stems)}
        return tuple(self._augment({"mixture": mixture, **named}))

    def extra_repr(self) -> str:
        return f"{self._describe()}, batched={self.batched}"

    def _augment(self, named: dict[str, Tensor]) -> list[Tensor]:
        if not self.training:
            return list(named.values())
        clips = {name: as_waveform(name, value) for name, value in named.items()}
        first = next(iter(clips.values()))
        batch = first.shape[:1] if self.batched and first.ndim > 1 else torch.Size()
        for name, clip in clips.items():
            if clip.shape[:-1][: len(batch)] != batch:
                raise ValueError(
                    f"{name} has shape {tuple(clip.shape)}, but must start with the mixture's "
                    f"batch of {batch[0]}; for one example, use batched=False"
                )

        angle = self._draw_angles(batch).to(first.dtype).to(first.device, non_blocking=True)
        results = [
            turn(clip, _spread(angle, clip.ndim - 1), name=name) for name, clip in clips.items()
        ]
        gain = torch.ones_like(angle)
        if self.peak is not None:
            for clip, result in zip(clips.values(), results, strict=True):
                ceiling, reached = _peaks(clip, batch).clamp(min=self.peak), _peaks(result, batch)
                safe = torch.where(reached > ceiling, GAIN_MARGIN * (ceiling / reached), 1)
                gain = torch.minimum(gain, safe)
            results = [r * _spread(gain, r.ndim).to(r.dtype) for r in results]
        if not torch.compiler.is_exporting():
            self.angle, self.gain = angle, gain
        return results

    def _draw_angles(self, batch: torch.Size) -> Tensor:
        """An example that is left alone has the angle 0."""
        if self._rng is None:
            coin, share = torch.rand((2, *batch), dtype=torch.float64, device="cpu")
        else:
            coin, share = self._draw_from_rng((2, *batch))
        angle = self.min_angle + share * (self.max_angle - self.min_angle)
        return torch.where(coin < self.p, angle, 0)

    @torch.compiler.disable(reason="RandomRotation's rng is outside the graph; leave rng=None")  # type: ignore[no-untyped-call, untyped-decorator]
    def _draw_from_rng(self, shape: tuple[int, ...]) -> Tensor:
        if is_recording():
            raise ValueError(
                "a traced or exported RandomRotation would repeat one draw of rng for ever; leave "
                "rng=None, for torch's generator, or put the module in eval mode"
            )
        generator = self._own_generator()
        assert generator is not None
        return torch.from_numpy(self._replay(lambda: generator.random(shape)))


def _spread(per_example: Tensor, ndim: int) -> Tensor:
    return per_example.reshape(per_example.shape + (1,) * (ndim - per_example.ndim))


def _peaks(signal: Tensor, batch: torch.Size) -> Tensor:
    if signal.numel() == 0:
        return signal.new_zeros(batch)
    values = signal.detach().flatten(len(batch))
    return torch.maximum(values.amax(-1), -values.amin(-1))

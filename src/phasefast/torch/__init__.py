"""Differentiable rotation and inversion. This needs PyTorch, which phasefast does not install.

Nothing is compiled against torch: CPU tensors share their memory with our kernels, and other
devices use `torch.fft`.
"""

from phasefast.torch._augmentation import RandomRotation
from phasefast.torch._rotation import rotate
from phasefast.torch._sdr import rotation_invariant_sdr
from phasefast.torch._unfolded import UnfoldedADMM

__all__ = ["RandomRotation", "UnfoldedADMM", "rotate", "rotation_invariant_sdr"]

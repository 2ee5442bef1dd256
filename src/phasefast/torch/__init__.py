"""Transforms, losses and phase recovery with gradients. They need PyTorch, which you install.

Nothing is compiled against torch: CPU tensors share their memory with our kernels, and other
devices use torch's own operators.
"""

from phasefast.torch._augmentation import RandomRotation
from phasefast.torch._misi import misi
from phasefast.torch._phase_losses import consistency_loss, phase_loss
from phasefast.torch._rotation import rotate
from phasefast.torch._sdr import rotation_invariant_sdr, si_sdr
from phasefast.torch._spectrogram import melspectrogram, spectrogram
from phasefast.torch._stft import istft, stft
from phasefast.torch._stft_loss import MultiResolutionSTFTLoss
from phasefast.torch._unfolded import UnfoldedADMM

__all__ = [
    "MultiResolutionSTFTLoss",
    "RandomRotation",
    "UnfoldedADMM",
    "consistency_loss",
    "istft",
    "melspectrogram",
    "misi",
    "phase_loss",
    "rotate",
    "rotation_invariant_sdr",
    "si_sdr",
    "spectrogram",
    "stft",
]

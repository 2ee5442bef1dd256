import itertools

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from grid import noise
from peers import OURS, installed

import phasefast as pf

THETA = 1.0

#: A new length for each call, as augmentation brings: more of them than any cache holds.
NEW_LENGTHS = np.random.default_rng(0).choice(np.arange(30_000, 60_000), 2000, replace=False)


def fft_library(name):
    """`rfft`, `irfft`, `ifft`, and the conversion of an array for them."""
    if name == "ducc0":
        fft = installed("ducc0").fft

        def ifft(half, n):
            whole = np.zeros((*half.shape[:-1], n), half.dtype)
            whole[..., : half.shape[-1]] = half
            return fft.c2c(whole, axes=(-1,), forward=False, inorm=2, out=whole)

        return (
            lambda x: fft.r2c(x, axes=(-1,)),
            lambda half, n: fft.c2r(half, axes=(-1,), lastsize=n, forward=False, inorm=2),
            ifft,
            np.asarray,
        )
    if name == "torch":
        torch = installed("torch")
        return torch.fft.rfft, torch.fft.irfft, torch.fft.ifft, torch.from_numpy
    return scipy.fft.rfft, scipy.fft.irfft, scipy.fft.ifft, np.asarray


def on_signals(clip, dtype, function, convert=np.asarray):
    x = convert(noise(*clip.shape, dtype=dtype))
    if not clip.new_lengths:
        return lambda: function(x)
    lengths = itertools.cycle(NEW_LENGTHS.tolist())
    return lambda: [function(x[:length]) for length in itertools.islice(lengths, 50)]


@pytest.mark.parametrize("contender", [*OURS, "ducc0", "torch", "scipy"])
def test_rotate(race, clip, contender, dtype):
    if contender in OURS:
        call = on_signals(clip, dtype, lambda x: OURS[contender].rotate(x, THETA))
        return race("rotate", clip, call)
    rfft, irfft, _, convert = fft_library(contender)
    turn = complex(np.exp(1j * THETA))

    def rotate(x):
        spectrum = rfft(x)
        spectrum[..., 1 : (x.shape[-1] + 1) // 2] *= turn
        return irfft(spectrum, x.shape[-1])

    race("rotate", clip, on_signals(clip, dtype, rotate, convert))


@pytest.mark.parametrize("contender", [*OURS, "ducc0", "torch", "scipy"])
def test_hilbert(race, clip, contender, dtype):
    if contender in (*OURS, "scipy"):
        library = OURS.get(contender, scipy.signal)
        return race("hilbert", clip, on_signals(clip, dtype, library.hilbert))
    rfft, _, ifft, convert = fft_library(contender)

    def hilbert(x):
        spectrum = rfft(x)
        spectrum[..., 1 : (x.shape[-1] + 1) // 2] *= 2
        return ifft(spectrum, x.shape[-1])

    race("hilbert", clip, on_signals(clip, dtype, hilbert, convert))


@pytest.mark.parametrize("contender", ["phasefast", "scipy"])
def test_random_rotation(race, clip, contender, dtype):
    """Against the paper's recipe, which has no gain to find. This noise always needs one."""
    rng = np.random.default_rng(0)

    def recipe(x):
        return (scipy.signal.hilbert(x) * complex(np.exp(1j * rng.uniform(-np.pi, np.pi)))).real

    def clipped(x):
        return x.clip(-1, 1)

    transform = pf.RandomRotation(rng=rng) if contender == "phasefast" else recipe
    race("RandomRotation", clip, on_signals(clip, dtype, transform, clipped))


@pytest.mark.parametrize("contender", ["phasefast", "torch"])
@pytest.mark.parametrize("wanted", ["x", "x,theta"])
def test_torch_rotate(race, clip, wanted, contender, dtype):
    """Forward and backward, with an angle for each example."""
    torch = installed("torch")

    def by_fft(x, theta):
        # The least that torch can do: it does not even keep DC and Nyquist as they are.
        return torch.fft.irfft(torch.fft.rfft(x) * torch.exp(1j * theta)[..., None], x.shape[-1])

    rotate = pf.torch.rotate if contender == "phasefast" else by_fft
    theta = torch.full(clip.shape[:-1], THETA, dtype=getattr(torch, dtype))
    theta.requires_grad_("theta" in wanted)

    def step(samples):
        x = samples.detach().requires_grad_()
        torch.autograd.grad(rotate(x, theta), (x, theta) if theta.requires_grad else x, samples)

    call = on_signals(clip, dtype, step, torch.from_numpy)
    race("torch.rotate", f"{clip}, gradient in {wanted}", call)


#: Noise has few samples that can set the peak. In the others, every cycle has some.
WAVEFORMS = {
    "noise": lambda x: x,
    "sine": lambda x: np.sin(2 * np.pi * 1001 * phases(x)).astype(x.dtype),
    "square": lambda x: pf.rotate(np.sign(np.sin(200 * np.pi * phases(x))), 1).astype(x.dtype),
}


def phases(x):
    return np.broadcast_to((np.arange(x.shape[-1]) + 0.5) / x.shape[-1], x.shape)


@pytest.mark.parametrize("contender", ["phasefast", "three rotations"])
@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_min_peak_angle(race, clip, waveform, contender, dtype):
    def three_rotations(x):
        for _ in range(3):
            pf.rotate(x, THETA)

    function = pf.min_peak_angle if contender == "phasefast" else three_rotations
    call = on_signals(clip, dtype, function, WAVEFORMS[waveform])
    race("min_peak_angle", f"{clip}, {waveform}", call)
